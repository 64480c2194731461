package health_test

import (
	"testing"

	"github.com/syncline-io/syncline/health"
)

func TestArgoApplication(t *testing.T) {
	const automated, outOfSync = "spec: {syncPolicy: {automated: {}}}, ", "health: {status: Healthy}, sync: {status: OutOfSync, revision: b}"
	checkKindStates(t, "argoproj.io/v1alpha1", "Application", []kindState{
		{"healthy", "status: {health: {status: Healthy}, sync: {status: Synced}}", health.Healthy, ""},
		{"degraded", "status: {health: {status: Degraded, message: pods crash}}", health.Degraded, "pods crash"},
		{"suspended", "status: {health: {status: Suspended}}", health.Suspended, ""},
		{"unknown", "status: {health: {status: Unknown}}", health.Unknown, ""},
		{"not deployed", "status: {health: {status: Missing}}", health.Progressing, "Missing"},
		{"syncing", "status: {health: {status: Healthy}, operationState: {phase: Running, message: hook}}", health.Progressing, "hook"},
		{"not rendered", "status: {health: {status: Healthy}, conditions: [{type: ComparisonError, message: no such path}]}", health.Degraded, "no such path"},
		{"warned", "status: {health: {status: Healthy}, conditions: [{type: OrphanedResourceWarning}]}", health.Healthy, ""},
		{"sync failed", "status: {" + outOfSync + ", operationState: {phase: Failed, message: refused}}", health.Degraded, "refused"},
		{"in sync after a failure", "status: {health: {status: Healthy}, sync: {status: Synced}, operationState: {phase: Failed}}", health.Healthy, ""},
		{"new target", "spec: {source: {targetRevision: v2}}, status: {health: {status: Healthy}, sync: {comparedTo: {source: {targetRevision: v1}}}}", health.Progressing, "v2"},
		{"synced by hand", "status: {" + outOfSync + "}", health.Healthy, ""},
		{"automation off", "spec: {syncPolicy: {automated: {enabled: false}}}, status: {" + outOfSync + "}", health.Healthy, ""},
		{"sync due", automated + "status: {" + outOfSync + ", operationState: {syncResult: {revision: a}}}", health.Progressing, "automated sync"},
		{"sync done", automated + "status: {" + outOfSync + ", operationState: {syncResult: {revision: b}}}", health.Healthy, ""},
	})
}

func TestArgoRollout(t *testing.T) {
	const up = "observedGeneration: 5fd7, updatedReplicas: 1, availableReplicas: 1, currentPodHash: b, "
	const blueGreen = "spec: {strategy: {blueGreen: {}}}, "
	checkKindStates(t, "argoproj.io/v1alpha1", "Rollout", []kindState{
		{"healthy", changed + `status: {observedGeneration: "2", phase: Healthy}`, health.Healthy, ""},
		{"changed", changed + `status: {observedGeneration: "1", phase: Healthy}`, health.Progressing, "generation 2"},
		{"paused", "status: {phase: Paused, message: CanaryPauseStep}", health.Suspended, "CanaryPauseStep"},
		{"aborted", "status: {phase: Degraded, message: RolloutAborted}", health.Degraded, "RolloutAborted"},
		{"workload changed", `metadata: {annotations: {rollout.argoproj.io/workload-generation: "4"}}, spec: {workloadRef: {}}, status: {phase: Healthy, workloadObservedGeneration: "3"}`, health.Progressing, "generation 4"},
		{"old, promoted", "status: {" + up + "stableRS: b}", health.Healthy, ""},
		{"old, between steps", "status: {" + up + "stableRS: a}", health.Progressing, "promoted"},
		{"old, invalid", conditions(`{type: InvalidSpec, status: "True"}`), health.Degraded, "InvalidSpec"},
		{"old, switched", blueGreen + "status: {" + up + "replicas: 2, blueGreen: {activeSelector: b}}", health.Healthy, ""},
		{"old, not switched", blueGreen + "status: {" + up + "blueGreen: {activeSelector: a}}", health.Progressing, "promoted"},
	})
}
