package health_test

import (
	"testing"

	"github.com/syncline-io/syncline/health"
)

func TestCertManager(t *testing.T) {
	checkKindStates(t, "cert-manager.io/v1", "Certificate", []kindState{
		{"issued", conditions(`{type: Ready, status: "True"}`), health.Healthy, ""},
		{"issuing", conditions(`{type: Ready, status: "False"}, {type: Issuing, status: "True", reason: DoesNotExist}`), health.Progressing, "DoesNotExist"},
		{"refused", conditions(`{type: Ready, status: "False", message: no such issuer}, {type: Issuing, status: "False"}`), health.Degraded, "no such issuer"},
		{"changed", changed + conditions(`{type: Ready, status: "True", observedGeneration: 1}`), health.Progressing, "generation 2"},
	})
	checkKindStates(t, "cert-manager.io/v1", "ClusterIssuer", []kindState{
		{"registered", conditions(`{type: Ready, status: "True"}`), health.Healthy, ""},
		{"without its key", conditions(`{type: Ready, status: "False", reason: ErrGetKeyPair}`), health.Degraded, "ErrGetKeyPair"},
	})
}
