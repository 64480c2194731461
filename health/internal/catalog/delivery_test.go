package catalog_test

func deliveryTables() tables {
	return tables{
		"flagger.app": {
			{"Canary", "promoted", "status: {phase: Succeeded}", healthy, "Succeeded"},
			{"Canary", "analysing", "status: {phase: Progressing}", progressing, "Progressing"},
			{"Canary", "awaiting approval", "status: {phase: WaitingPromotion}", suspended, "WaitingPromotion"},
			{"Canary", "suspended", "spec: {suspend: true}, status: {phase: Succeeded}", suspended, "spec.suspend"},
			{"Canary", "rolled back", `status: {phase: Failed, conditions: [{type: Promoted, status: "False", message: too many errors}]}`, degraded, "too many errors"},
		},
		"spot.io": {
			{"SpotDeployment", "with a hash as its generation", "metadata: {generation: 3}, status: {phase: Healthy, observedGeneration: 6c9f}", healthy, "Healthy"},
			{"SpotDeployment", "rolling", "status: {phase: Progressing}", progressing, "Progressing"},
			{"SpotDeployment", "paused", "spec: {paused: true}", suspended, "spec.paused"},
			{"SpotDeployment", "degraded", "status: {phase: Degraded, message: no capacity}", degraded, "no capacity"},
		},
		"lifecycle.keptn.sh": {
			{"KeptnTask", "done", "status: {status: Succeeded}", healthy, "Succeeded"},
			{"KeptnTask", "running", "status: {status: Progressing}", progressing, "Progressing"},
			{"KeptnAppVersion", "superseded", "status: {status: Deprecated}", degraded, "Deprecated"},
			{"KeptnEvaluation", "failed", "status: {overallStatus: Failed}", failed, "status.overallStatus"},
		},
		"metrics.keptn.sh": {
			{"Analysis", "passed", "status: {state: Completed, pass: true}", healthy, "passed"},
			{"Analysis", "warned", "status: {state: Completed, warning: true}", healthy, "with a warning"},
			{"Analysis", "running", "status: {state: Progressing}", progressing, "Progressing"},
			{"Analysis", "missed its objectives", "status: {state: Completed}", failed, "did not pass"},
			{"KeptnMetric", "measured", `status: {value: "12"}`, healthy, "has a value"},
			{"KeptnMetric", "bad query", `status: {value: "12", errMsg: no such series}`, degraded, "no such series"},
		},
	}
}
