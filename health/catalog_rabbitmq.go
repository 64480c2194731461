package health

func rabbitMQ() []entry {
	return []entry{
		kinds("rabbitmq.com", "RabbitmqCluster").by(rabbitMQPaused, ByConditions{
			Degraded: isFalse("ReconcileSuccess"), Healthy: isTrue("AllReplicasReady", "ClusterAvailable"),
		}.judge),
		kinds("rabbitmq.com",
			"Binding", "Exchange", "Federation", "OperatorPolicy", "Permission", "Policy", "Queue", "SchemaReplication",
			"Shovel", "SuperStream", "TopicPermission", "User", "Vhost",
		).by(rabbitMQTopology, decidedBy("Ready")),
	}
}

func rabbitMQPaused(obj field) Result {
	const label = "rabbitmq.com/pauseReconciliation"
	if obj.get("metadata", "labels", label).text() == "true" {
		return resultf(Suspended, "%s is true", label)
	}
	return Result{}
}

func rabbitMQTopology(obj field) Result {
	ready := conditionsOf(obj).find("Ready")
	switch {
	case ready.isFalse():
		// Before the generation, which the operator records only on success.
		return Result{Status: Degraded, Message: ready.describe()}
	case obj.get("status").present() && !ready.present():
		// The operator writes no status without it.
		return resultf(Unknown, "the status has no Ready condition")
	}
	return Result{}
}
