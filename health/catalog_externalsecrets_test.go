package health_test

import (
	"testing"

	"github.com/syncline-io/syncline/health"
)

func TestExternalSecrets(t *testing.T) {
	checkKindStates(t, "external-secrets.io/v1", "ExternalSecret", []kindState{
		{"synced", conditions(`{type: Ready, status: "True"}`), health.Healthy, ""},
		{"denied", conditions(`{type: Ready, status: "False", reason: SecretSyncedError}`), health.Degraded, "SecretSyncedError"},
	})
	checkKindStates(t, "external-secrets.io/v1", "ClusterExternalSecret", []kindState{
		{"recovered", conditions(`{type: NotReady, status: "True"}, {type: Ready, status: "True"}`), health.Healthy, ""},
		{"relapsed", conditions(`{type: Ready, status: "True"}, {type: PartiallyReady, status: "True"}`), health.Degraded, "PartiallyReady"},
		{"not ready", conditions(`{type: Ready, status: "False"}`), health.Degraded, ""},
	})
}
