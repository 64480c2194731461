package catalog_test

func serverlessTables() tables {
	return tables{
		"keda.sh": {
			{"ScaledObject", "idle", "status: {conditions: [{type: Ready, status: 'True'}, {type: Active, status: 'False'}]}", healthy, ""},
			{"ScaledObject", "checking", "status: {conditions: [{type: Ready, status: 'Unknown'}]}", progressing, ""},
			{"ScaledObject", "bad trigger", "status: {conditions: [{type: Ready, status: 'False', reason: ScaledObjectCheckFailed}]}", degraded, "ScaledObjectCheckFailed"},
			{"ScaledObject", "some triggers fail", "status: {conditions: [{type: Ready, status: 'Unknown', reason: PartialTriggerError}]}", degraded, "PartialTriggerError"},
			{"ScaledObject", "falling back", "status: {conditions: [{type: Ready, status: 'True'}, {type: Fallback, status: 'True'}]}", degraded, "Fallback"},
			{"ScaledObject", "paused", "status: {conditions: [{type: Ready, status: 'True'}, {type: Paused, status: 'True'}]}", suspended, ""},
			{"ScaledObject", "asked to pause", "metadata: {annotations: {autoscaling.keda.sh/paused-replicas: '0'}}", suspended, ""},
			{"ScaledObject", "asked to go on", "metadata: {annotations: {autoscaling.keda.sh/paused: 'false'}}, status: {conditions: [{type: Ready, status: 'True'}]}", healthy, ""},
		},
		"serving.knative.dev": {
			{"Service", "ready", "status: {conditions: [{type: Ready, status: 'True'}]}", healthy, ""},
			{"Service", "deploying", "status: {conditions: [{type: Ready, status: 'Unknown'}]}", progressing, ""},
			{"Service", "failed", "status: {conditions: [{type: Ready, status: 'False', reason: RevisionMissing}]}", degraded, "RevisionMissing"},
			{"Service", "stale", "metadata: {generation: 2}, status: {observedGeneration: 1, conditions: [{type: Ready, status: 'True'}]}", progressing, "generation 2"},
		},
		"operator.knative.dev": {
			{"KnativeServing", "starting", "status: {conditions: [{type: InstallSucceeded, status: 'True'}, {type: Ready, status: 'False', reason: NotReady}]}", progressing, ""},
			{"KnativeServing", "not installed", "status: {conditions: [{type: InstallSucceeded, status: 'False', reason: Error}, {type: Ready, status: 'False'}]}", degraded, "InstallSucceeded"},
			{"KnativeEventing", "ready", conditions(`{type: Ready, status: "True"}`), healthy, "Ready is True"},
		},
		"serving.kserve.io": {
			{"InferenceService", "ready", conditions(`{type: Ready, status: "True"}`), healthy, "Ready is True"},
			{"InferenceService", "starting", conditions(`{type: Ready, status: "False", reason: MinimumReplicasUnavailable}`), progressing, "MinimumReplicasUnavailable"},
			{"InferenceService", "loading a new model", `status: {modelStatus: {transitionStatus: InProgress}, conditions: [{type: Ready, status: "True"}]}`, progressing, "InProgress"},
			{"InferenceService", "model not loaded", "status: {modelStatus: {transitionStatus: BlockedByFailedLoad, lastFailureInfo: {message: bad format}}}", degraded, "bad format"},
			{"InferenceService", "revision failed", conditions(`{type: PredictorReady, status: "False", reason: RevisionFailed}`), degraded, "RevisionFailed"},
			{"InferenceService", "asked to stop", `metadata: {annotations: {serving.kserve.io/stop: "True"}}`, suspended, "serving.kserve.io/stop"},
			{"InferenceService", "stopped", conditions(`{type: Stopped, status: "True"}`), suspended, "Stopped is True"},
		},
		"openfaas.com": {
			{"Function", "ready", conditions(`{type: Ready, status: "True"}, {type: Healthy, status: "True"}`), healthy, "Ready is True"},
			{"Function", "starting", `status: {replicas: 1, conditions: [{type: Ready, status: "True"}, {type: Healthy, status: "False"}]}`, progressing, "no replica"},
			{"Function", "scaled to zero", conditions(`{type: Ready, status: "True"}, {type: Healthy, status: "False"}`), suspended, "scaled to zero"},
			{"Function", "stalled", conditions(`{type: Stalled, status: "True", reason: NoSecret}`), degraded, "NoSecret"},
		},
		"core.spinkube.dev": {
			{"SpinApp", "ready", `spec: {replicas: 2}, status: {readyReplicas: 2, conditions: [{type: Available, status: "True"}]}`, healthy, "2 of 2"},
			{"SpinApp", "short of replicas", `spec: {replicas: 2}, status: {readyReplicas: 1, conditions: [{type: Available, status: "True"}]}`, progressing, "1 of 2"},
			{"SpinApp", "rolling", `status: {readyReplicas: 1, conditions: [{type: Available, status: "True"}, {type: Progressing, status: "True", reason: ReplicaSetUpdated}]}`, progressing, "ReplicaSetUpdated"},
			{"SpinApp", "past its deadline", conditions(`{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}`), failed, "ProgressDeadlineExceeded"},
		},
	}
}
