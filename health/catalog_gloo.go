package health

func glooEdge() []entry {
	return []entry{
		kinds("gateway.solo.io", "Gateway", "MatchableHttpGateway", "RouteOption", "RouteTable", "VirtualHostOption", "VirtualService").by(needsStatus, assessGloo),
		kinds("gloo.solo.io", "Proxy", "Settings", "Upstream", "UpstreamGroup").by(needsStatus, assessGloo),
	}
}

// assessGloo takes the worst report: newer releases keep one for each installation, by its namespace.
func assessGloo(obj field) Result {
	reports := obj.at("status.statuses")
	if !reports.present() {
		return judgeGlooReport(obj.get("status"))
	}
	var result Result
	for _, namespace := range reports.keys() {
		result = worseOf(result, namespace, judgeGlooReport(reports.get(namespace)))
	}
	if result.Status == "" {
		return awaitingStatus()
	}
	return result
}

func judgeGlooReport(report field) Result {
	state := report.get("state").enumerated("Pending", "Accepted", "Rejected", "Warning")
	if state == "" {
		return awaitingStatus()
	}
	return ByPhase{
		Healthy:   []string{"Accepted"},
		Suspended: []string{"Pending"}, // not in effect; Gloo's users know it as Suspended from Argo CD, and a wave waits for it
		Degraded:  []string{"Rejected", "Warning"},
	}.verdict(state).because("the state is "+state, report.get("reason").text())
}
