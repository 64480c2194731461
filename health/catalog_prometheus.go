package health

func prometheusOperator() []entry {
	return []entry{
		// Available has a third status, Degraded, while only some pods are ready, as in every rollout.
		kinds("monitoring.coreos.com", "Prometheus", "PrometheusAgent", "Alertmanager", "ThanosRuler").by(
			suspendedBy("spec.paused"),
			ByConditions{Degraded: isFalse("Reconciled", "Available"), Healthy: isTrue("Available")}.judge,
		),
	}
}
