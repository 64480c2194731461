package health_test

import (
	"testing"

	"github.com/syncline-io/syncline/health"
)

func TestGateway(t *testing.T) {
	const programmed = `conditions: [{type: Accepted, status: "True"}, {type: Programmed, status: "True"}]`
	checkKindStates(t, "gateway.networking.k8s.io/v1", "Gateway", []kindState{
		{"programmed", "status: {" + programmed + `, listeners: [{name: web, conditions: [{type: Conflicted, status: "False"}]}]}`, health.Healthy, ""},
		{"without a controller", conditions(`{type: Accepted, status: "Unknown", reason: Pending}`), health.Progressing, "Pending"},
		{"without an address", conditions(`{type: Accepted, status: "True"}, {type: Programmed, status: "False", reason: AddressNotAssigned}`), health.Progressing, "AddressNotAssigned"},
		{"listeners in conflict", "status: {" + programmed + `, listeners: [{name: web, conditions: [{type: Conflicted, status: "True"}]}]}`, health.Degraded, "listener web: Conflicted"},
	})
}

func TestGatewayRoute(t *testing.T) {
	const accepted = `{parentRef: {name: edge}, conditions: [{type: Accepted, status: "True", observedGeneration: 2}]}`
	route := func(parents, reports string) string {
		return changed + "spec: {parentRefs: [" + parents + "]}, status: {parents: [" + reports + "]}"
	}
	const one, two = "{name: edge}", "{name: edge}, {name: inner}"
	checkKindStates(t, "gateway.networking.k8s.io/v1", "HTTPRoute", []kindState{
		{"accepted", route(one, accepted), health.Healthy, "parent edge"},
		{"no backend", route(one, `{parentRef: {name: edge}, conditions: [{type: Accepted, status: "True"}, {type: ResolvedRefs, status: "False", reason: BackendNotFound}]}`), health.Degraded, "BackendNotFound"},
		{"one parent silent", route(two, accepted), health.Progressing, "parent inner"},
		{"one parent behind", route(two, accepted+`, {parentRef: {name: inner}, conditions: [{type: Accepted, status: "True", observedGeneration: 1}]}`), health.Progressing, "generation 2"},
		{"former parent", route(one, accepted+`, {parentRef: {name: inner}, conditions: [{type: Accepted, status: "False", observedGeneration: 1}]}`), health.Healthy, ""},
		{"former listener", route(one, accepted+`, {parentRef: {name: edge, sectionName: old}, conditions: [{type: Accepted, status: "False", observedGeneration: 1}]}`), health.Healthy, ""},
	})
}
