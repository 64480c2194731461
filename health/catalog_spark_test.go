package health_test

import (
	"testing"

	"github.com/syncline-io/syncline/health"
)

func TestSparkOperator(t *testing.T) {
	checkKindStates(t, "sparkoperator.k8s.io/v1beta2", "SparkApplication", []kindState{
		{"short of executors", "spec: {executor: {instances: 2}}, status: {applicationState: {state: RUNNING}, executorState: {a: RUNNING, b: PENDING}}", health.Progressing, "1 of 2"},
		{"at its dynamic minimum", "spec: {executor: {instances: 2}, dynamicAllocation: {enabled: true, minExecutors: 1}}, status: {applicationState: {state: RUNNING}, executorState: {a: RUNNING, b: PENDING}}", health.Healthy, ""},
		{"completed", "spec: {executor: {instances: 2}}, status: {applicationState: {state: COMPLETED}}", health.Healthy, ""},
		{"failed", "status: {applicationState: {state: FAILED, errorMessage: out of memory}}", health.Degraded, "out of memory"},
	})
}
