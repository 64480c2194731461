package health_test

import (
	"testing"

	"github.com/syncline-io/syncline/health"
)

func TestCrossplane(t *testing.T) {
	for _, apiVersion := range []string{"s3.aws.upbound.io/v1beta1", "storage.gcp.crossplane.io/v1alpha3"} {
		checkKindStates(t, apiVersion, "Bucket", []kindState{
			{"available", conditions(`{type: Ready, status: "True"}, {type: Synced, status: "True"}`), health.Healthy, ""},
			{"creating", conditions(`{type: Ready, status: "False", reason: Creating}, {type: Synced, status: "True"}`), health.Progressing, "Creating"},
			{"change refused", changed + conditions(`{type: Ready, status: "True", observedGeneration: 1}, {type: Synced, status: "False", message: denied, observedGeneration: 2}`), health.Degraded, "denied"},
			{"failed in the background", conditions(`{type: Ready, status: "True"}, {type: LastAsyncOperation, status: "False"}`), health.Degraded, "LastAsyncOperation"},
			{"paused", `metadata: {annotations: {crossplane.io/paused: "true"}}`, health.Suspended, ""},
		})
	}
	checkKindStates(t, "eks.aws.upbound.io/v1beta1", "IdentityProviderConfig", nil)
	checkKindStates(t, "pkg.crossplane.io/v1", "Provider", []kindState{
		{"running", conditions(`{type: Installed, status: "True"}, {type: Healthy, status: "True"}`), health.Healthy, ""},
		{"installed", conditions(`{type: Installed, status: "True"}, {type: Healthy, status: "Unknown"}`), health.Progressing, "Healthy is Unknown"},
	})
	checkKindStates(t, "apiextensions.crossplane.io/v1", "CompositeResourceDefinition", []kindState{
		{"established", conditions(`{type: Established, status: "True"}`), health.Healthy, ""},
	})
}
