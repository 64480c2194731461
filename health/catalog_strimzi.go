package health

import "slices"

func strimzi() []entry {
	ready := []rule{
		strimziPaused,
		ByConditions{Suspended: isTrue("ReconciliationPaused"), Progressing: trueFor("NotReady", "Creating")}.judge,
		ByConditions{Degraded: slices.Concat(isTrue("NotReady"), isFalse("Ready")), Healthy: isTrue("Ready")}.judge,
	}
	const group = "kafka.strimzi.io"
	return []entry{
		kinds(group, "Kafka", "KafkaBridge", "KafkaConnect", "KafkaMirrorMaker2", "KafkaTopic", "KafkaUser").by(ready...),
		kinds(group, "KafkaConnector").by(strimziConnectorHalted, first(ready...)),
	}
}

func strimziPaused(obj field) Result {
	const annotation = "strimzi.io/pause-reconciliation"
	if obj.get("metadata", "annotations", annotation).text() == "true" {
		return resultf(Suspended, "%s is true", annotation)
	}
	return Result{}
}

// strimziConnectorHalted reads the spec, because a connector that is halted on request is still Ready.
func strimziConnectorHalted(obj field) Result {
	if state := obj.at("spec.state").text(); state == "paused" || state == "stopped" {
		return resultf(Suspended, "spec.state is %s", state)
	}
	return suspendedBy("spec.pause")(obj)
}
