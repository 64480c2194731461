package health

func logstash() []entry {
	return []entry{kinds("logstash.k8s.elastic.co", "Logstash").by(
		ByPhase{Path: "status.health", Healthy: []string{"green"}, Degraded: []string{"red"}}.judge,
	)}
}
