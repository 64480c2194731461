package catalog

import (
	"cmp"
	"slices"

	"github.com/syncline-io/syncline/health/internal/check"
)

// Proxies, meshes, node networks, DNS and API management: Airlock, Contour, Gloo, Istio, NMState, Proclaim and 3scale.

func airlock() []entry {
	return []entry{
		kinds(
			"AccessControlPolicy", "ContentSecurityPolicy", "CustomResponsePolicy", "DenyRules", "EnvoyExtensionPolicy",
			"ICAPPolicy", "RateLimitPolicy",
		).by(worstListed("status.ancestors", "a gateway to accept the policy", func(obj, ancestor check.Field) check.Result {
			accepted := check.ByConditions{Degraded: isFalse("Accepted", "ResolvedRefs"), Healthy: isTrue("Accepted")}
			result := accepted.JudgeList(obj, check.ReadConditions(ancestor.Get("conditions")))
			result.Message = check.Join(ancestor.At("ancestorRef.name").Text(), result.Message)
			return result
		})),
	}
}

func contour() []entry {
	return []entry{kinds("HTTPProxy", "ExtensionService").by(contourValidity)}
}

// contourValidity adds the errors listed in the conditions to the message, since a condition's own message only refers
// to them.
func contourValidity(obj check.Field) check.Result {
	// An orphaned HTTPProxy is valid in itself, and waits for another one to include it.
	result := check.First(check.ByConditions{Progressing: falseFor("Valid", "Orphaned")}.Judge, decidedBy("Valid"))(obj)
	if result.Status != check.Degraded {
		return result
	}
	for _, c := range obj.At("status.conditions").Items() {
		for _, detail := range check.ReadConditions(c.Get("errors")) {
			result = result.Because(detail.Why())
		}
	}
	return result
}

func glooGateways() []entry {
	return []entry{
		kinds("Gateway", "MatchableHttpGateway", "RouteOption", "RouteTable", "VirtualHostOption", "VirtualService").by(check.NeedsStatus, assessGloo),
	}
}

func glooEdge() []entry {
	return []entry{kinds("Proxy", "Settings", "Upstream", "UpstreamGroup").by(check.NeedsStatus, assessGloo)}
}

// assessGloo gives the worst of the reports in status.statuses, where newer releases keep one for each namespace in
// which Gloo is installed. Older releases write a single report into the status itself.
func assessGloo(obj check.Field) check.Result {
	reports := obj.At("status.statuses")
	if !reports.Present() {
		return judgeGlooReport(obj.Get("status"))
	}
	var result check.Result
	for _, namespace := range reports.Keys() {
		result = worseOf(result, namespace, judgeGlooReport(reports.Get(namespace)))
	}
	if result.Status == "" {
		return check.AwaitingStatus()
	}
	return result
}

func judgeGlooReport(report check.Field) check.Result {
	state := report.Get("state").Enumerated("Pending", "Accepted", "Rejected", "Warning")
	if state == "" {
		return check.AwaitingStatus()
	}
	return check.ByPhase{
		Healthy:   []string{"Accepted"},
		Suspended: []string{"Pending"}, // not in effect yet; Argo CD also calls this Suspended, and a wave waits for it
		Degraded:  []string{"Rejected", "Warning"},
	}.Verdict(state).Because("the state is "+state, report.Get("reason").Text())
}

func istioOperator() []entry {
	states := check.ByPhase{Healthy: []string{"HEALTHY"}, Degraded: []string{"ERROR", "ACTION_REQUIRED"}}
	return []entry{kinds("IstioOperator").by(check.NeedsStatus, func(obj check.Field) check.Result {
		state := obj.At("status.status").Enumerated("NONE", "UPDATING", "RECONCILING", "HEALTHY", "ERROR", "ACTION_REQUIRED")
		return states.Verdict(state).Because("the installation is "+cmp.Or(state, "NONE"), obj.At("status.message").Text())
	})}
}

func nmState() []entry {
	return []entry{kinds("NodeNetworkConfigurationPolicy").by(check.ByConditions{
		// A policy that selects no node has nothing to do.
		Suspended:   slices.Concat(isTrue("Ignored"), falseFor("Available", "NoMatchingNode")),
		Degraded:    isTrue("Degraded"),
		Progressing: isTrue("Progressing"),
		Healthy:     isTrue("Available"),
	}.Judge)}
}

func proclaim() []entry {
	return []entry{kinds("DNSSDServiceInstance").by(
		check.ByConditions{Degraded: slices.Concat(isFalse("Adopted"), falseFor("Advertised", "*Error"))}.Judge,
		proclaimCannotTell,
		check.ByConditions{Healthy: isTrue("Discoverable")}.Judge,
	)}
}

// proclaimCannotTell gives Unknown if the controller's own DNS queries fail, since the records may still be right.
func proclaimCannotTell(obj check.Field) check.Result {
	if c := check.ConditionsOf(obj).Find("Discoverable"); c.Reason == "DiscoveryError" {
		return check.Result{Status: check.Unknown, Message: c.Describe()}
	}
	return check.Result{}
}

func threeScaleApps() []entry {
	return []entry{kinds("APIManager").by(check.ByConditions{Degraded: falseFor("Available", "MissingWatchedSecrets"), Healthy: isTrue("Available")}.Judge)}
}

func threeScaleCapabilities() []entry {
	failures := isTrue("Failed", "Invalid", "Orphan")
	// Waiting is True for an account that someone has yet to approve or complete.
	ready := check.ByConditions{Suspended: isTrue("Waiting"), Degraded: failures, Healthy: isTrue("Ready")}
	suspendedAt := func(path string) check.Rule { return check.ByPhase{Path: path, Suspended: []string{"suspended"}}.Judge }
	return []entry{
		kinds("ActiveDoc", "ApplicationAuth", "CustomPolicyDefinition", "OpenAPI", "ProxyConfigPromote").by(ready.Judge),
		kinds("Application").by(suspendedAt("status.state"), decidedBy("Ready")),
		kinds("Backend", "Product").by(check.ByConditions{Degraded: failures, Healthy: isTrue("Synced")}.Judge),
		kinds("DeveloperAccount").by(suspendedAt("status.accountState"), ready.Judge),
		kinds("DeveloperUser").by(suspendedAt("status.developerUserState"), ready.Judge),
		kinds("Tenant").by(decidedBy("Ready")),
	}
}
