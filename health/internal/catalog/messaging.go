package catalog

import (
	"slices"
	"strings"

	"github.com/syncline-io/syncline/health/internal/check"
)

// Brokers and what they need: Confluent, Koperator, RabbitMQ, Strimzi and ZooKeeper.

// confluentReady is the type of the condition that Confluent's operator writes in place of Ready.
const confluentReady = "platform.confluent.io/app-ready"

func confluent() []entry {
	return []entry{
		kinds("Connect", "ControlCenter", "Kafka", "KafkaRestProxy", "KRaftController", "KsqlDB", "SchemaRegistry", "Zookeeper").by(
			check.ByPhase{Healthy: []string{"RUNNING"}, Degraded: []string{"FAILED"}}.Judge,
		),
		kinds("Connector").by(
			check.ByPhase{Path: "status.connectorState", Suspended: []string{"PAUSED", "STOPPED"}, Degraded: []string{"FAILED"}}.Judge,
			confluentFailedTasks,
			check.ByConditions{Degraded: falseFor(confluentReady, "*Failed"), Healthy: isTrue(confluentReady)}.Judge,
		),
	}
}

func confluentFailedTasks(obj check.Field) check.Result {
	if failed := obj.At("status.failedTasksCount").Count(); failed > 0 {
		return check.Resultf(check.Degraded, "%d of the connector's tasks failed", failed)
	}
	if obj.At("status.state").Text() == "ERROR" {
		return check.Resultf(check.Degraded, "status.state is ERROR").Because(check.ConditionsOf(obj).Find(confluentReady).Why())
	}
	return check.Result{}
}

func koperator() []entry {
	state := check.ByPhase{Path: "status.state", Healthy: []string{"ClusterRunning"}}
	return []entry{kinds("KafkaCluster").by(healthyUnless(state.Judge, koperatorBrokers, koperatorCruiseControl))}
}

// koperatorBrokers judges the brokers of a cluster in the state ClusterRunning. No rolling upgrade is under way then,
// so a broker whose configuration is out of sync is Degraded.
func koperatorBrokers(obj check.Field) check.Result {
	brokers := obj.At("status.brokersState")
	for _, id := range brokers.Keys() {
		broker := brokers.Get(id)
		if state := broker.Get("configurationState").Text(); state != "ConfigInSync" {
			return check.Resultf(check.Degraded, "the configuration of broker %s is not in sync", id).Because(state)
		}
		switch action := broker.At("gracefulActionState.cruiseControlState").Text(); {
		case strings.HasSuffix(action, "WithError"):
			return check.Resultf(check.Degraded, "broker %s is in state %s", id, action)
		case strings.HasSuffix(action, "Required"), strings.HasSuffix(action, "Scheduled"), strings.HasSuffix(action, "Running"):
			return check.Resultf(check.Progressing, "broker %s is in state %s", id, action)
		}
	}
	return check.Result{}
}

func koperatorCruiseControl(obj check.Field) check.Result {
	if topic := obj.At("status.cruiseControlTopicStatus").Text(); topic != "" && topic != "CruiseControlTopicReady" {
		return check.Resultf(check.Progressing, "status.cruiseControlTopicStatus is %s", topic)
	}
	return check.Result{}
}

func rabbitMQ() []entry {
	return []entry{
		kinds("RabbitmqCluster").by(rabbitMQPaused, check.ByConditions{
			Degraded: isFalse("ReconcileSuccess"), Healthy: isTrue("AllReplicasReady", "ClusterAvailable"),
		}.Judge),
		kinds(
			"Binding", "Exchange", "Federation", "OperatorPolicy", "Permission", "Policy", "Queue", "SchemaReplication",
			"Shovel", "SuperStream", "TopicPermission", "User", "Vhost",
		).by(rabbitMQTopology, decidedBy("Ready")),
	}
}

func rabbitMQPaused(obj check.Field) check.Result {
	const label = "rabbitmq.com/pauseReconciliation"
	if obj.Get("metadata", "labels", label).Text() == "true" {
		return check.Resultf(check.Suspended, "%s is true", label)
	}
	return check.Result{}
}

func rabbitMQTopology(obj check.Field) check.Result {
	ready := check.ConditionsOf(obj).Find("Ready")
	switch {
	case ready.IsFalse():
		// This comes before the check for a stale status, because the operator records the generation only on success.
		return check.Result{Status: check.Degraded, Message: ready.Describe()}
	case obj.Get("status").Present() && !ready.Present():
		// The operator never writes a status without Ready.
		return check.Resultf(check.Unknown, "the status has no Ready condition")
	}
	return check.Result{}
}

func strimzi() []entry {
	ready := []check.Rule{
		strimziPaused,
		check.ByConditions{Suspended: isTrue("ReconciliationPaused"), Progressing: trueFor("NotReady", "Creating")}.Judge,
		check.ByConditions{Degraded: slices.Concat(isTrue("NotReady"), isFalse("Ready")), Healthy: isTrue("Ready")}.Judge,
	}
	return []entry{
		kinds("Kafka", "KafkaBridge", "KafkaConnect", "KafkaMirrorMaker2", "KafkaTopic", "KafkaUser").by(ready...),
		kinds("KafkaConnector").by(strimziConnectorHalted, check.First(ready...)),
	}
}

func strimziPaused(obj check.Field) check.Result {
	const annotation = "strimzi.io/pause-reconciliation"
	if obj.Get("metadata", "annotations", annotation).Text() == "true" {
		return check.Resultf(check.Suspended, "%s is true", annotation)
	}
	return check.Result{}
}

// strimziConnectorHalted reads the spec, because a connector that was paused or stopped on request is still Ready.
func strimziConnectorHalted(obj check.Field) check.Result {
	if state := obj.At("spec.state").Text(); state == "paused" || state == "stopped" {
		return check.Resultf(check.Suspended, "spec.state is %s", state)
	}
	return suspendedBy("spec.pause")(obj)
}

func pravegaZookeeper() []entry {
	return []entry{kinds("ZookeeperCluster").by(
		check.ByConditions{Degraded: isTrue("Error"), Progressing: isTrue("Upgrading")}.Judge,
		zookeeperMembers,
	)}
}

// zookeeperMembers takes the desired number from status.replicas until the operator has written its default into
// spec.replicas.
func zookeeperMembers(obj check.Field) check.Result {
	if obj.At("spec.replicas").Count() == 0 && obj.At("status.replicas").Count() > 0 {
		return check.ByReplicas{DesiredPath: "status.replicas"}.Judge(obj)
	}
	return check.ByReplicas{}.Judge(obj)
}
