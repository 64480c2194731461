package catalog_test

func networkingTables() tables {
	return tables{
		"microgateway.airlock.com": {
			{"DenyRules", "accepted", `status: {ancestors: [{ancestorRef: {name: edge}, conditions: [{type: Accepted, status: "True"}]}]}`, healthy, "edge: Accepted is True"},
			{"DenyRules", "not answered", "status: {ancestors: [{ancestorRef: {name: edge}}]}", progressing, "edge: waiting"},
			{"RateLimitPolicy", "refused by one gateway", `status: {ancestors: [{conditions: [{type: Accepted, status: "True"}]}, {ancestorRef: {name: inner}, conditions: [{type: Accepted, status: "False"}]}]}`, degraded, "inner: Accepted is False"},
		},
		"projectcontour.io": {
			{"HTTPProxy", "valid", conditions(`{type: Valid, status: "True"}`), healthy, "Valid is True"},
			{"HTTPProxy", "orphaned", conditions(`{type: Valid, status: "False", reason: Orphaned}`), progressing, "Orphaned"},
			{"HTTPProxy", "invalid", `status: {conditions: [{type: Valid, status: "False", errors: [{reason: NoService, message: shop is absent}]}]}`, degraded, "NoService: shop is absent"},
		},
		"gateway.solo.io": {
			{"VirtualService", "accepted, by number", "status: {state: 1}", healthy, "Accepted"},
			{"VirtualService", "rejected by one installation", "status: {statuses: {a: {state: Accepted}, b: {state: Rejected, reason: domain taken}}}", degraded, "b: the state is Rejected: domain taken"},
			{"VirtualService", "no such state", "status: {state: 9}", unknown, "status.state"},
			{"RouteTable", "pending", "status: {state: Pending}", suspended, "Pending"},
			{"RouteTable", "no report yet", "status: {statuses: {}}", progressing, "report a status"},
		},
		"gloo.solo.io": {
			{"Upstream", "accepted", "status: {statuses: {edge: {state: Accepted}}}", healthy, "edge: the state is Accepted"},
			{"Upstream", "no state yet", "status: {reportedBy: gloo}", progressing, "report a status"},
			{"Proxy", "pending, by number", "status: {state: 0}", suspended, "Pending"},
			{"Settings", "warned", "status: {state: Warning, reason: unused option}", degraded, "unused option"},
		},
		"install.istio.io": {
			{"IstioOperator", "installed", "status: {status: HEALTHY}", healthy, "HEALTHY"},
			{"IstioOperator", "reconciling, by number", "status: {status: 2}", progressing, "RECONCILING"},
			{"IstioOperator", "broken", "status: {status: ERROR, message: no such profile}", degraded, "no such profile"},
		},
		"nmstate.io": {
			{"NodeNetworkConfigurationPolicy", "configured", conditions(`{type: Available, status: "True"}`), healthy, "Available is True"},
			{"NodeNetworkConfigurationPolicy", "configuring", conditions(`{type: Available, status: "True"}, {type: Progressing, status: "True"}`), progressing, "Progressing is True"},
			{"NodeNetworkConfigurationPolicy", "selects no node", conditions(`{type: Available, status: "False", reason: NoMatchingNode}`), suspended, "NoMatchingNode"},
			{"NodeNetworkConfigurationPolicy", "rolled back", conditions(`{type: Degraded, status: "True", reason: FailedToConfigure}`), degraded, "FailedToConfigure"},
		},
		"proclaim.dogmatiq.io": {
			{"DNSSDServiceInstance", "discoverable", conditions(`{type: Discoverable, status: "True"}`), healthy, "Discoverable is True"},
			{"DNSSDServiceInstance", "propagating", conditions(`{type: Advertised, status: "True"}, {type: Discoverable, status: "False"}`), progressing, "Discoverable is False"},
			{"DNSSDServiceInstance", "not advertised", conditions(`{type: Advertised, status: "False", reason: AdvertiseError}`), degraded, "AdvertiseError"},
			{"DNSSDServiceInstance", "queries fail", conditions(`{type: Discoverable, status: "Unknown", reason: DiscoveryError}`), unknown, "DiscoveryError"},
		},
		"apps.3scale.net": {
			{"APIManager", "available", conditions(`{type: Available, status: "True"}`), healthy, "Available is True"},
			{"APIManager", "starting", conditions(`{type: Available, status: "False"}`), progressing, "Available is False"},
			{"APIManager", "without its Secrets", conditions(`{type: Available, status: "False", reason: MissingWatchedSecrets}`), degraded, "MissingWatchedSecrets"},
		},
		"capabilities.3scale.net": {
			{"Product", "synced", conditions(`{type: Synced, status: "True"}`), healthy, "Synced is True"},
			{"Backend", "syncing", conditions(`{type: Synced, status: "False"}`), progressing, "Synced is False"},
			{"OpenAPI", "invalid", conditions(`{type: Invalid, status: "True"}`), degraded, "Invalid is True"},
			{"ActiveDoc", "orphaned", conditions(`{type: Ready, status: "True"}, {type: Orphan, status: "True"}`), degraded, "Orphan is True"},
			{"Tenant", "not ready", conditions(`{type: Ready, status: "False"}`), degraded, "Ready is False"},
			{"Application", "suspended", "status: {state: suspended}", suspended, "status.state"},
			{"DeveloperAccount", "awaiting approval", conditions(`{type: Waiting, status: "True"}`), suspended, "Waiting is True"},
			{"DeveloperAccount", "suspended", "status: {accountState: suspended}", suspended, "status.accountState"},
			{"DeveloperUser", "suspended", "status: {developerUserState: suspended}", suspended, "status.developerUserState"},
		},
	}
}
