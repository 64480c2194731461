package health

import "slices"

func grafana() []entry {
	const group = "grafana.integreatly.org"
	return []entry{
		kinds(group, "Grafana").by(suspendedBy("spec.suspend"), staleness, assessGrafana),
		kinds(group, "GrafanaAlertRuleGroup", "GrafanaContactPoint", "GrafanaDashboard", "GrafanaDatasource", "GrafanaFolder",
			"GrafanaNotificationPolicy").by(suspendedBy("spec.suspend"), assessGrafanaContent),
		kinds("grafana-org-operator.kubitus-project.gitlab.io", "*").by(decidedBy("Ready")),
	}
}

func assessGrafana(obj field) Result {
	stage, message := obj.at("status.stage").text(), obj.at("status.lastMessage").text()
	switch outcome := obj.at("status.stageStatus").text(); {
	case outcome == "failed":
		return resultf(Degraded, "the stage %q has failed", stage).because(message)
	case outcome == "success" && stage == "complete":
		return resultf(Healthy, "all stages are complete")
	}
	return resultf(Progressing, "the instance is being set up").because(stage, message)
}

func assessGrafanaContent(obj field) Result {
	status := obj.get("status")
	switch message := status.get("lastMessage").text(); {
	case len(conditionsOf(obj)) > 0:
		return ByConditions{
			Degraded: slices.Concat(isTrue("InvalidSpec", "NoMatching*"), isFalse("*Synchronized")),
			Healthy:  isTrue("*Synchronized"),
		}.judge(obj)
	// Older operators write no conditions.
	case status.get("NoMatchingInstances").isTrue():
		return resultf(Degraded, "no Grafana instance matches")
	case message != "":
		return resultf(Degraded, "it could not be applied").because(message)
	case status.get("hash").text() != "":
		return resultf(Healthy, "it is applied")
	}
	return awaitingStatus()
}
