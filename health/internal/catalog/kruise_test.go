package catalog_test

func kruiseTables() tables {
	const partitioned = "spec: {replicas: 4, updateStrategy: {partition: 50%}}, status: {replicas: 4, expectedUpdatedReplicas: 2, "
	return tables{
		"apps.kruise.io": {
			{"CloneSet", "ready", "spec: {replicas: 2}, status: {replicas: 2, updatedReplicas: 2, updatedReadyReplicas: 2}", healthy, "2 of 2"},
			{"CloneSet", "short of the partition", partitioned + "updatedReplicas: 1}", progressing, ""},
			{"CloneSet", "at the partition", partitioned + "updatedReplicas: 2}", suspended, "2 of 4"},
			{"CloneSet", "over quota", conditions(`{type: FailedScale, status: "True", message: quota}`), degraded, "quota"},
			{"StatefulSet", "updated on deletion", "spec: {updateStrategy: {type: OnDelete}}, status: {replicas: 1, readyReplicas: 1}", healthy, ""},
			{"StatefulSet", "paused", "spec: {updateStrategy: {rollingUpdate: {paused: true}}}", suspended, "rollingUpdate.paused"},
			{"DaemonSet", "on every node", "status: {desiredNumberScheduled: 3, updatedNumberScheduled: 3, numberAvailable: 3}", healthy, "3 of 3"},
			{"DaemonSet", "rolling", "status: {desiredNumberScheduled: 3, updatedNumberScheduled: 1, numberAvailable: 3}", progressing, "1 of 3"},
			{"BroadcastJob", "completed", "status: {phase: completed}", healthy, "completed"},
			{"BroadcastJob", "failed", "status: {phase: failed}", failed, "failed"},
			{"AdvancedCronJob", "idle", "status: {type: Job}", healthy, "schedule is active"},
			{"AdvancedCronJob", "running", "status: {type: Job, active: [{name: sweep}]}", progressing, "a job is running"},
		},
		"game.kruise.io": {
			{"GameServerSet", "ready", "spec: {replicas: 2}, status: {replicas: 2, updatedReplicas: 2, updatedReadyReplicas: 2}", healthy, "2 of 2"},
			{"GameServerSet", "at the partition", "spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}, status: {replicas: 3, updatedReplicas: 1}", suspended, "1 of 3"},
			{"GameServer", "ready", "status: {currentState: Ready}", healthy, "Ready"},
			{"GameServer", "updating", "status: {currentState: Updating}", progressing, "Updating"},
			{"GameServer", "crashed", "status: {currentState: Crash}", degraded, "Crash"},
			{"GameServer", "on a bad node", `status: {currentState: Ready, conditions: [{type: NodeNormal, status: "False"}]}`, degraded, "NodeNormal"},
			{"GameServer", "with an unready pod", `status: {currentState: Ready, podStatus: {conditions: [{type: ContainersReady, status: "False"}]}}`, degraded, "ContainersReady"},
		},
		"rollouts.kruise.io": {
			{"Rollout", "done", "status: {phase: Healthy, canaryStatus: {currentStepState: StepPaused}}", healthy, "Healthy"},
			{"Rollout", "in a step", "status: {phase: Progressing, canaryStatus: {currentStepState: StepUpgrade}}", progressing, "Progressing"},
			{"Rollout", "between canary steps", "status: {phase: Progressing, canaryStatus: {currentStepState: StepPaused}}", suspended, "canaryStatus"},
			{"Rollout", "between blue-green steps", "status: {phase: Progressing, blueGreenStatus: {currentStepState: StepPaused}}", suspended, "blueGreenStatus"},
			{"Rollout", "disabled", "spec: {disabled: true}", suspended, "spec.disabled"},
		},
	}
}
