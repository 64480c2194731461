package health_test

import (
	"testing"

	"github.com/syncline-io/syncline/health"
)

func TestFlux(t *testing.T) {
	checkKindStates(t, "kustomize.toolkit.fluxcd.io/v1", "Kustomization", []kindState{
		{"applied", changed + `status: {observedGeneration: 2, conditions: [{type: Ready, status: "True", observedGeneration: 2}]}`, health.Healthy, ""},
		{"changed", changed + `status: {observedGeneration: 1, conditions: [{type: Ready, status: "True", observedGeneration: 1}]}`, health.Progressing, "generation 2"},
		{"applying", conditions(`{type: Ready, status: "Unknown"}, {type: Reconciling, status: "True"}`), health.Progressing, "Reconciling"},
		{"after another", conditions(`{type: Ready, status: "False", reason: DependencyNotReady}`), health.Progressing, "DependencyNotReady"},
		{"never applied", changed + `status: {observedGeneration: -1, conditions: [{type: Reconciling, status: "True"}, {type: Ready, status: "False", reason: BuildFailed, observedGeneration: 2}]}`, health.Degraded, "BuildFailed"},
		{"created suspended", changed + "spec: {suspend: true}, status: {observedGeneration: -1}", health.Suspended, ""},
	})
	checkKindStates(t, "source.toolkit.fluxcd.io/v1", "HelmRepository", []kindState{
		{"OCI", changed + "spec: {type: oci}, status: {observedGeneration: -1}", health.Healthy, "OCI"},
		{"unreachable", conditions(`{type: FetchFailed, status: "True", message: timeout}`), health.Degraded, "timeout"},
	})
	checkKindStates(t, "source.toolkit.fluxcd.io/v1", "GitRepository", []kindState{
		{"fetched", conditions(`{type: Ready, status: "True"}`), health.Healthy, ""},
	})
}
