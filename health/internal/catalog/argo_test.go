package catalog_test

func argoTables() tables {
	const automated, outOfSync = "spec: {syncPolicy: {automated: {}}}, ", "health: {status: Healthy}, sync: {status: OutOfSync, revision: b}"
	const up = "observedGeneration: 5fd7, updatedReplicas: 1, availableReplicas: 1, currentPodHash: b, "
	const blueGreen = "spec: {strategy: {blueGreen: {}}}, "
	return tables{
		"argoproj.io": {
			{"Application", "healthy", "status: {health: {status: Healthy}, sync: {status: Synced}}", healthy, ""},
			{"Application", "degraded", "status: {health: {status: Degraded, message: pods crash}}", degraded, "pods crash"},
			{"Application", "suspended", "status: {health: {status: Suspended}}", suspended, ""},
			{"Application", "unknown", "status: {health: {status: Unknown}}", unknown, ""},
			{"Application", "not deployed", "status: {health: {status: Missing}}", progressing, "Missing"},
			{"Application", "syncing", "status: {health: {status: Healthy}, operationState: {phase: Running, message: hook}}", progressing, "hook"},
			{"Application", "not rendered", "status: {health: {status: Healthy}, conditions: [{type: ComparisonError, message: no such path}]}", degraded, "no such path"},
			{"Application", "warned", "status: {health: {status: Healthy}, conditions: [{type: OrphanedResourceWarning}]}", healthy, ""},
			{"Application", "sync failed", "status: {" + outOfSync + ", operationState: {phase: Failed, message: refused}}", degraded, "refused"},
			{"Application", "in sync after a failure", "status: {health: {status: Healthy}, sync: {status: Synced}, operationState: {phase: Failed}}", healthy, ""},
			{"Application", "new target", "spec: {source: {targetRevision: v2}}, status: {health: {status: Healthy}, sync: {comparedTo: {source: {targetRevision: v1}}}}", progressing, "v2"},
			{"Application", "synced by hand", "status: {" + outOfSync + "}", healthy, ""},
			{"Application", "automation off", "spec: {syncPolicy: {automated: {enabled: false}}}, status: {" + outOfSync + "}", healthy, ""},
			{"Application", "sync due", automated + "status: {" + outOfSync + ", operationState: {syncResult: {revision: a}}}", progressing, "automated sync"},
			{"Application", "sync done", automated + "status: {" + outOfSync + ", operationState: {syncResult: {revision: b}}}", healthy, ""},
			{"Application", "sync requested", "operation: {sync: {}}, status: {health: {status: Healthy}}", progressing, "being synced"},
			{"Application", "one of its sources moved", "spec: {syncPolicy: {automated: {}}}, status: {health: {status: Healthy}, sync: {status: OutOfSync, revisions: [a, c]}, operationState: {syncResult: {revisions: [a, b]}}}", progressing, "automated sync"},
			{"Rollout", "healthy", changed + `status: {observedGeneration: "2", phase: Healthy}`, healthy, ""},
			{"Rollout", "changed", changed + `status: {observedGeneration: "1", phase: Healthy}`, progressing, "generation 2"},
			{"Rollout", "paused", "status: {phase: Paused, message: CanaryPauseStep}", suspended, "CanaryPauseStep"},
			{"Rollout", "aborted", "status: {phase: Degraded, message: RolloutAborted}", degraded, "RolloutAborted"},
			{"Rollout", "workload changed", `metadata: {annotations: {rollout.argoproj.io/workload-generation: "4"}}, spec: {workloadRef: {}}, status: {phase: Healthy, workloadObservedGeneration: "3"}`, progressing, "generation 4"},
			{"Rollout", "old, promoted", "status: {" + up + "stableRS: b}", healthy, ""},
			{"Rollout", "old, between steps", "status: {" + up + "stableRS: a}", progressing, "promoted"},
			{"Rollout", "old, invalid", conditions(`{type: InvalidSpec, status: "True"}`), degraded, "InvalidSpec"},
			{"Rollout", "old, switched", blueGreen + "status: {" + up + "replicas: 2, blueGreen: {activeSelector: b}}", healthy, ""},
			{"Rollout", "old, not switched", blueGreen + "status: {" + up + "blueGreen: {activeSelector: a}}", progressing, "promoted"},
			{"Rollout", "past its deadline", `status: {phase: Degraded, conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}`, failed, "Degraded"},
			{"Rollout", "old, at a pause step", "status: {pauseConditions: [{reason: BlueGreenPause}]}", suspended, "BlueGreenPause"},
			{"ApplicationSet", "generated", conditions(`{type: ResourcesUpToDate, status: "True"}`), healthy, "ResourcesUpToDate is True"},
			{"ApplicationSet", "rolling out", conditions(`{type: ResourcesUpToDate, status: "True"}, {type: RolloutProgressing, status: "True"}`), progressing, "RolloutProgressing"},
			{"ApplicationSet", "generator broken", conditions(`{type: ParametersGenerated, status: "False", reason: NoSuchRepository}`), degraded, "NoSuchRepository"},
			{"AnalysisRun", "passed", "status: {phase: Successful}", healthy, "Successful"},
			{"AnalysisRun", "inconclusive", "status: {phase: Inconclusive}", unknown, "Inconclusive"},
			{"Experiment", "errored", "status: {phase: Error, message: no metrics}", failed, "no metrics"},
			{"CronWorkflow", "new", "spec: {}", healthy, "no error"},
			{"CronWorkflow", "suspended", "spec: {suspend: true}", suspended, "spec.suspend"},
			{"CronWorkflow", "bad schedule", conditions(`{type: SpecError, status: "True", reason: BadCron}`), degraded, "BadCron"},
			{"Sensor", "deployed", conditions(`{type: Deployed, status: "True"}`), healthy, "Deployed is True"},
			{"EventBus", "misconfigured", conditions(`{type: Deployed, status: "True"}, {type: Configured, status: "False", reason: NoBus}`), degraded, "NoBus"},
		},
	}
}
