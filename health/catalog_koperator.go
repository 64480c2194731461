package health

import "strings"

func koperator() []entry {
	state := ByPhase{Path: "status.state", Healthy: []string{"ClusterRunning"}}
	return []entry{kinds("kafka.banzaicloud.io", "KafkaCluster").by(healthyUnless(state.judge, koperatorBrokers, koperatorCruiseControl))}
}

// koperatorBrokers judges a cluster that is running, so that no rollout is about to bring a broker in line.
func koperatorBrokers(obj field) Result {
	brokers := obj.at("status.brokersState")
	for _, id := range brokers.keys() {
		broker := brokers.get(id)
		if state := broker.get("configurationState").text(); state != "ConfigInSync" {
			return resultf(Degraded, "the configuration of broker %s is not in sync", id).because(state)
		}
		switch action := broker.at("gracefulActionState.cruiseControlState").text(); {
		case strings.HasSuffix(action, "WithError"):
			return resultf(Degraded, "broker %s is in state %s", id, action)
		case strings.HasSuffix(action, "Required"), strings.HasSuffix(action, "Scheduled"), strings.HasSuffix(action, "Running"):
			return resultf(Progressing, "broker %s is in state %s", id, action)
		}
	}
	return Result{}
}

func koperatorCruiseControl(obj field) Result {
	if topic := obj.at("status.cruiseControlTopicStatus").text(); topic != "" && topic != "CruiseControlTopicReady" {
		return resultf(Progressing, "status.cruiseControlTopicStatus is %s", topic)
	}
	return Result{}
}
