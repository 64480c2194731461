package health

import "fmt"

func openTelemetry() []entry {
	return []entry{kinds("opentelemetry.io", "OpenTelemetryCollector").by(staleness, openTelemetryCollector)}
}

func openTelemetryCollector(obj field) Result {
	mode := obj.at("spec.mode").text()
	if mode == "sidecar" {
		return resultf(Healthy, "a sidecar has no pods of its own")
	}
	counts := obj.at("status.scale.statusReplicas")
	if counts.text() == "" {
		return awaitingStatus()
	}
	var ready, total int64
	if _, err := fmt.Sscanf(counts.text(), "%d/%d", &ready, &total); err != nil {
		counts.expected("of the form ready/total")
	}
	if asked := obj.at("spec.replicas"); total == 0 && mode != "daemonset" && (!asked.present() || asked.count() > 0) {
		return resultf(Progressing, "waiting for the first replica")
	}
	switch {
	case ready >= total:
		return replicas(Healthy, ready, total, "ready")
	case ready == 0:
		return replicas(Degraded, ready, total, "ready")
	}
	return replicas(Progressing, ready, total, "ready")
}
