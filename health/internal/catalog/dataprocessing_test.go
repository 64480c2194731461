package catalog_test

func dataProcessingTables() tables {
	return tables{
		"camel.apache.org": {
			{"Integration", "running", conditions(`{type: Ready, status: "True"}`), healthy, "Ready is True"},
			{"Integration", "deploying", conditions(`{type: Ready, status: "False", reason: DeploymentProgressing}`), progressing, "DeploymentProgressing"},
			{"Integration", "crashing", conditions(`{type: Ready, status: "False", reason: Error}`), degraded, "Ready is False: Error"},
			{"Integration", "not built", "status: {phase: Error}", degraded, "status.phase is Error"},
		},
		"flink.apache.org": {
			{"FlinkDeployment", "running", "spec: {job: {}}, status: {jobManagerDeploymentStatus: READY, jobStatus: {state: RUNNING}}", healthy, "RUNNING"},
			{"FlinkDeployment", "a session cluster", "status: {jobManagerDeploymentStatus: READY}", healthy, "READY"},
			{"FlinkDeployment", "finished", "spec: {job: {}}, status: {jobManagerDeploymentStatus: MISSING, jobStatus: {state: FINISHED}}", healthy, "FINISHED"},
			{"FlinkDeployment", "stopped on request", "spec: {job: {state: suspended}}, status: {lifecycleState: SUSPENDED}", healthy, "as its spec asks"},
			{"FlinkDeployment", "resuming", "spec: {job: {state: running}}, status: {lifecycleState: SUSPENDED, jobManagerDeploymentStatus: MISSING}", progressing, "MISSING"},
			{"FlinkDeployment", "upgrading", "status: {reconciliationStatus: {state: UPGRADING}}", progressing, "UPGRADING"},
			{"FlinkDeployment", "rolled back", "status: {lifecycleState: ROLLED_BACK, error: no savepoint}", degraded, "no savepoint"},
			{"FlinkDeployment", "not reconciled", "status: {reconciliationStatus: {success: false, error: bad image}}", degraded, "bad image"},
		},
		"numaflow.numaproj.io": {
			{"Pipeline", "running", "status: {phase: Running}", healthy, "Running"},
			{"Pipeline", "asked to pause", "spec: {lifecycle: {desiredPhase: Paused}}", suspended, "desiredPhase"},
			{"Pipeline", "a failed upgrade", "metadata: {labels: {numaplane.numaproj.io/progressive-result-state: failed}}, status: {phase: Running}", degraded, "progressive upgrade"},
			{"Vertex", "pending", "status: {phase: Pending}", progressing, "Pending"},
			{"MonoVertex", "with unhealthy pods", `status: {phase: Running, conditions: [{type: PodsHealthy, status: "False"}]}`, degraded, "PodsHealthy"},
		},
		"numaplane.numaproj.io": {
			{"PipelineRollout", "deployed", `status: {phase: Deployed, conditions: [{type: ChildResourcesHealthy, status: "True"}]}`, healthy, "ChildResourcesHealthy is True"},
			{"PipelineRollout", "upgrading", `status: {phase: Deployed, upgradeInProgress: Progressive, conditions: [{type: ChildResourcesHealthy, status: "True"}]}`, progressing, "upgradeInProgress"},
			{"PipelineRollout", "pausing", `status: {phase: Deployed, conditions: [{type: PipelinePausingOrPaused, status: "True"}]}`, suspended, "PausingOrPaused"},
			{"MonoVertexRollout", "asked to pause", "spec: {monoVertex: {spec: {lifecycle: {desiredPhase: Paused}}}}", suspended, "spec.monoVertex"},
			{"ISBServiceRollout", "upgrade failed", `status: {phase: Deployed, conditions: [{type: ProgressiveUpgradeSucceeded, status: "False"}]}`, degraded, "ProgressiveUpgradeSucceeded"},
		},
		"sparkoperator.k8s.io": {
			{"SparkApplication", "short of executors", "spec: {executor: {instances: 2}}, status: {applicationState: {state: RUNNING}, executorState: {a: RUNNING, b: PENDING}}", progressing, "1 of 2"},
			{"SparkApplication", "at its dynamic minimum", "spec: {executor: {instances: 2}, dynamicAllocation: {enabled: true, minExecutors: 1}}, status: {applicationState: {state: RUNNING}, executorState: {a: RUNNING, b: PENDING}}", healthy, ""},
			{"SparkApplication", "completed", "spec: {executor: {instances: 2}}, status: {applicationState: {state: COMPLETED}}", healthy, ""},
			{"SparkApplication", "failed", "status: {applicationState: {state: FAILED, errorMessage: out of memory}}", failed, "out of memory"},
			{"SparkApplication", "short of the minimum in sparkConf", `spec: {sparkConf: {spark.dynamicAllocation.enabled: "true", spark.dynamicAllocation.minExecutors: "3"}}, status: {applicationState: {state: RUNNING}}`, progressing, "0 of 3"},
			{"SparkApplication", "not submitted", "status: {applicationState: {state: SUBMISSION_FAILED}}", degraded, "SUBMISSION_FAILED"},
			{"SparkApplication", "suspended", "spec: {suspend: true}", suspended, "spec.suspend"},
		},
	}
}
