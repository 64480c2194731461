package health_test

import (
	"testing"

	"github.com/syncline-io/syncline/health"
)

func TestOpenShift(t *testing.T) {
	checkKindStates(t, "route.openshift.io/v1", "Route", []kindState{
		{"admitted", "status: {ingress: [{conditions: [{type: Admitted, status: 'True'}]}, {conditions: [{type: Admitted, status: 'True'}]}]}", health.Healthy, ""},
		{"one router is silent", "status: {ingress: [{conditions: [{type: Admitted, status: 'True'}]}, {conditions: [{type: Admitted, status: 'Unknown'}]}]}", health.Progressing, ""},
		{"one router refuses", "status: {ingress: [{conditions: [{type: Admitted, status: 'False'}]}, {conditions: [{type: Admitted, status: 'True'}]}]}", health.Degraded, ""},
	})
}
