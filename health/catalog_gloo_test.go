package health_test

import (
	"testing"

	"github.com/syncline-io/syncline/health"
)

func TestGloo(t *testing.T) {
	checkKindStates(t, "gateway.solo.io/v1", "VirtualService", []kindState{
		{"accepted, by number", "status: {state: 1}", health.Healthy, "Accepted"},
		{"rejected by one installation", "status: {statuses: {a: {state: Accepted}, b: {state: Rejected, reason: domain taken}}}", health.Degraded, "b: the state is Rejected: domain taken"},
		{"no such state", "status: {state: 9}", health.Unknown, "status.state"},
	})
}
