package catalog_test

func gatewayAPITables() tables {
	const programmed = `conditions: [{type: Accepted, status: "True"}, {type: Programmed, status: "True"}]`
	const accepted = `{parentRef: {name: edge}, conditions: [{type: Accepted, status: "True", observedGeneration: 2}]}`
	route := func(parents, reports string) string {
		return changed + "spec: {parentRefs: [" + parents + "]}, status: {parents: [" + reports + "]}"
	}
	const one, two = "{name: edge}", "{name: edge}, {name: inner}"
	return tables{
		"gateway.networking.k8s.io": {
			{"Gateway", "programmed", "status: {" + programmed + `, listeners: [{name: web, conditions: [{type: Conflicted, status: "False"}]}]}`, healthy, ""},
			{"Gateway", "without a controller", conditions(`{type: Accepted, status: "Unknown", reason: Pending}`), progressing, "Pending"},
			{"Gateway", "without an address", conditions(`{type: Accepted, status: "True"}, {type: Programmed, status: "False", reason: AddressNotAssigned}`), progressing, "AddressNotAssigned"},
			{"Gateway", "listeners in conflict", "status: {" + programmed + `, listeners: [{name: web, conditions: [{type: Conflicted, status: "True"}]}]}`, degraded, "listener web: Conflicted"},
			{"HTTPRoute", "accepted", route(one, accepted), healthy, "parent edge"},
			{"HTTPRoute", "no backend", route(one, `{parentRef: {name: edge}, conditions: [{type: Accepted, status: "True"}, {type: ResolvedRefs, status: "False", reason: BackendNotFound}]}`), degraded, "BackendNotFound"},
			{"HTTPRoute", "one parent silent", route(two, accepted), progressing, "parent inner"},
			{"HTTPRoute", "one parent behind", route(two, accepted+`, {parentRef: {name: inner}, conditions: [{type: Accepted, status: "True", observedGeneration: 1}]}`), progressing, "generation 2"},
			{"HTTPRoute", "former parent", route(one, accepted+`, {parentRef: {name: inner}, conditions: [{type: Accepted, status: "False", observedGeneration: 1}]}`), healthy, ""},
			{"HTTPRoute", "former listener", route(one, accepted+`, {parentRef: {name: edge, sectionName: old}, conditions: [{type: Accepted, status: "False", observedGeneration: 1}]}`), healthy, ""},
			{"GatewayClass", "accepted", conditions(`{type: Accepted, status: "True"}`), healthy, "Accepted is True"},
			{"GatewayClass", "waiting", conditions(`{type: Accepted, status: "False", reason: Waiting}`), progressing, "Waiting"},
			{"GatewayClass", "refused", conditions(`{type: Accepted, status: "False", reason: InvalidParameters}`), degraded, "InvalidParameters"},
			{"BackendTLSPolicy", "accepted", `status: {ancestors: [{ancestorRef: {name: edge}, conditions: [{type: Accepted, status: "True"}]}]}`, healthy, "ancestor edge"},
			{"BackendTLSPolicy", "without its certificate", `status: {ancestors: [{ancestorRef: {name: edge}, conditions: [{type: ResolvedRefs, status: "False", reason: NoCA}]}]}`, degraded, "NoCA"},
		},
	}
}
