package health

func threeScale() []entry {
	const group = "capabilities.3scale.net"
	failures := isTrue("Failed", "Invalid", "Orphan")
	// Waiting is an account that someone has yet to approve or complete.
	ready := ByConditions{Suspended: isTrue("Waiting"), Degraded: failures, Healthy: isTrue("Ready")}
	suspendedAt := func(path string) rule { return ByPhase{Path: path, Suspended: []string{"suspended"}}.judge }
	manager := ByConditions{Degraded: falseFor("Available", "MissingWatchedSecrets"), Healthy: isTrue("Available")}
	return []entry{
		kinds("apps.3scale.net", "APIManager").by(manager.judge),
		kinds(group, "ActiveDoc", "ApplicationAuth", "CustomPolicyDefinition", "OpenAPI", "ProxyConfigPromote").by(ready.judge),
		kinds(group, "Application").by(suspendedAt("status.state"), decidedBy("Ready")),
		kinds(group, "Backend", "Product").by(ByConditions{Degraded: failures, Healthy: isTrue("Synced")}.judge),
		kinds(group, "DeveloperAccount").by(suspendedAt("status.accountState"), ready.judge),
		kinds(group, "DeveloperUser").by(suspendedAt("status.developerUserState"), ready.judge),
		kinds(group, "Tenant").by(decidedBy("Ready")),
	}
}
