package health

func confluent() []entry {
	const group = "platform.confluent.io"
	connector := ByConditions{
		Degraded: falseFor(group+"/app-ready", "*Failed"),
		Healthy:  isTrue(group + "/app-ready"),
	}
	return []entry{
		kinds(group, "Connect", "ControlCenter", "Kafka", "KafkaRestProxy", "KRaftController", "KsqlDB", "SchemaRegistry", "Zookeeper").by(
			ByPhase{Healthy: []string{"RUNNING"}, Degraded: []string{"FAILED"}}.judge,
		),
		kinds(group, "Connector").by(
			ByPhase{Path: "status.connectorState", Suspended: []string{"PAUSED", "STOPPED"}, Degraded: []string{"FAILED"}}.judge,
			confluentFailedTasks, connector.judge,
		),
	}
}

func confluentFailedTasks(obj field) Result {
	if failed := obj.at("status.failedTasksCount").count(); failed > 0 {
		return resultf(Degraded, "%d of the connector's tasks failed", failed)
	}
	if obj.at("status.state").text() == "ERROR" {
		return resultf(Degraded, "status.state is ERROR").because(conditionsOf(obj).find("platform.confluent.io/app-ready").why())
	}
	return Result{}
}
