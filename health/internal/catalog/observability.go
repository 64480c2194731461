package catalog

import (
	"fmt"
	"slices"

	"github.com/syncline-io/syncline/health/internal/check"
)

// Metrics, logs and traces: Coralogix, Datadog, Grafana, Humio, Jaeger, Kiali, OpenTelemetry, Prometheus and
// VictoriaMetrics.

func coralogix() []entry {
	return []entry{kinds("Alert", "RecordingRuleGroupSet").by(decidedBy("RemoteSynced"))}
}

func datadog() []entry {
	return []entry{kinds("DatadogMetric").by(
		check.ByConditions{Degraded: isTrue("Error")}.Judge,
		// The query is not run, and so is not Valid, until an autoscaler uses it.
		passOn(check.Progressing, check.ByConditions{Healthy: isFalse("Active")}.Judge),
		decidedBy("Valid"),
	)}
}

func grafana() []entry {
	return []entry{
		kinds("Grafana").by(suspendedBy("spec.suspend"), check.Staleness, assessGrafana),
		kinds("GrafanaAlertRuleGroup", "GrafanaContactPoint", "GrafanaDashboard", "GrafanaDatasource", "GrafanaFolder",
			"GrafanaNotificationPolicy").by(suspendedBy("spec.suspend"), assessGrafanaContent),
	}
}

func grafanaOrganizations() []entry { return []entry{kinds("*").by(decidedBy("Ready"))} }

func assessGrafana(obj check.Field) check.Result {
	stage, message := obj.At("status.stage").Text(), obj.At("status.lastMessage").Text()
	switch outcome := obj.At("status.stageStatus").Text(); {
	case outcome == "failed":
		return check.Resultf(check.Degraded, "the stage %q has failed", stage).Because(message)
	case outcome == "success" && stage == "complete":
		return check.Resultf(check.Healthy, "all stages are complete")
	}
	return check.Resultf(check.Progressing, "the instance is being set up").Because(stage, message)
}

func assessGrafanaContent(obj check.Field) check.Result {
	status := obj.Get("status")
	switch message := status.Get("lastMessage").Text(); {
	case len(check.ConditionsOf(obj)) > 0:
		return check.ByConditions{
			Degraded: slices.Concat(isTrue("InvalidSpec", "NoMatching*"), isFalse("*Synchronized")),
			Healthy:  isTrue("*Synchronized"),
		}.Judge(obj)
	// Older operators write no conditions.
	case status.Get("NoMatchingInstances").IsTrue():
		return check.Resultf(check.Degraded, "no Grafana instance matches")
	case message != "":
		return check.Resultf(check.Degraded, "it could not be applied").Because(message)
	case status.Get("hash").Text() != "":
		return check.Resultf(check.Healthy, "it is applied")
	}
	return check.AwaitingStatus()
}

func humio() []entry {
	state := check.ByPhase{
		Path:        "status.state",
		Healthy:     []string{"Exists", "Running"},
		Progressing: []string{"Pending", "Bootstrapping", "Restarting", "Upgrading"},
		Degraded:    []string{"ConfigError"},
		Otherwise:   check.Unknown,
	}
	return []entry{
		kinds("HumioCluster").by(state.Judge).observing(plausibleGeneration),
		kinds("HumioAction", "HumioAlert", "HumioIngestToken", "HumioParser", "HumioRepository", "HumioView").
			by(check.Staleness, assessHumioAbsence, state.Judge),
	}
}

func assessHumioAbsence(obj check.Field) check.Result {
	if obj.At("status.state").Text() == "NotFound" {
		return check.Resultf(check.Missing, "it does not exist in the Humio cluster")
	}
	return check.Result{}
}

func jaeger() []entry {
	return []entry{kinds("Jaeger").by(check.ByPhase{Healthy: []string{"Running"}, Degraded: []string{"Failed"}}.Judge)}
}

func kiali() []entry {
	return []entry{kinds("Kiali").by(check.ByConditions{
		Degraded:    isTrue("Failure"),
		Progressing: trueFor("Running", "Running"),
		// The Ansible operator's Running stays True between runs, with this reason if the last one went well.
		Healthy: []check.ConditionPattern{{Type: "*", Reasons: []string{"Successful"}}},
	}.Judge)}
}

func openTelemetry() []entry {
	return []entry{kinds("OpenTelemetryCollector").by(check.Staleness, openTelemetryCollector)}
}

func openTelemetryCollector(obj check.Field) check.Result {
	mode := obj.At("spec.mode").Text()
	if mode == "sidecar" {
		return check.Resultf(check.Healthy, "a sidecar has no pods of its own")
	}
	counts := obj.At("status.scale.statusReplicas")
	if counts.Text() == "" {
		return check.AwaitingStatus()
	}
	var ready, total int64
	if _, err := fmt.Sscanf(counts.Text(), "%d/%d", &ready, &total); err != nil {
		counts.Expected("of the form ready/total")
	}
	if asked := obj.At("spec.replicas"); total == 0 && mode != "daemonset" && (!asked.Present() || asked.Count() > 0) {
		return check.Resultf(check.Progressing, "waiting for the first replica")
	}
	switch {
	case ready >= total:
		return check.ReplicaResult(check.Healthy, ready, total, "ready")
	case ready == 0:
		return check.ReplicaResult(check.Degraded, ready, total, "ready")
	}
	return check.ReplicaResult(check.Progressing, ready, total, "ready")
}

func prometheusOperator() []entry {
	return []entry{
		// Available has a third status, Degraded, while only some pods are ready, as in every rollout.
		kinds("Prometheus", "PrometheusAgent", "Alertmanager", "ThanosRuler").by(
			suspendedBy("spec.paused"),
			check.ByConditions{Degraded: isFalse("Reconciled", "Available"), Healthy: isTrue("Available")}.Judge,
		),
	}
}

func victoriaMetrics() []entry {
	return []entry{
		kinds("VMAgent", "VMAlert", "VMAlertmanager", "VMAuth", "VMCluster", "VMSingle").by(
			suspendedBy("spec.paused"),
			victoriaMetricsState,
		),
	}
}

func victoriaMetricsState(obj check.Field) check.Result {
	state := check.ByPhase{Healthy: []string{"operational"}, Suspended: []string{"paused"}, Degraded: []string{"failed"}}
	// The first path is the present one. Older releases use the others.
	for _, path := range []string{"status.updateStatus", "status.clusterStatus", "status.singleStatus", "status.status"} {
		if obj.At(path).Text() != "" {
			state.Path = path
			return state.Judge(obj)
		}
	}
	return check.AwaitingStatus()
}
