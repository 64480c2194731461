package catalog_test

func elasticTables() tables {
	return tables{
		"beat.k8s.elastic.co": {
			{"Beat", "green", "status: {health: green}", healthy, "green"},
			{"Beat", "yellow", "status: {health: yellow}", progressing, "yellow"},
			{"Beat", "red", "status: {health: red}", degraded, "red"},
			{"Beat", "in an unfamiliar colour", "status: {health: mauve}", unknown, "mauve"},
		},
		"elasticsearch.k8s.elastic.co": {
			{"Elasticsearch", "green", "spec: {nodeSets: [{count: 1}]}, status: {phase: Ready, health: green, availableNodes: 1}", healthy, "green"},
			{"Elasticsearch", "short of nodes", "spec: {nodeSets: [{count: 1}, {count: 2}]}, status: {health: green, availableNodes: 2}", progressing, "2 of 3 nodes"},
			{"Elasticsearch", "red during a change", "status: {phase: ApplyingChanges, health: red}", progressing, "ApplyingChanges"},
			{"Elasticsearch", "red", "status: {phase: Ready, health: red}", degraded, "red"},
			{"Elasticsearch", "invalid", "status: {phase: Invalid, health: green}", degraded, "Invalid"},
			{"Elasticsearch", "in an unfamiliar colour", "status: {health: mauve}", unknown, "mauve"},
		},
		"logstash.k8s.elastic.co": {
			{"Logstash", "green", "status: {health: green}", healthy, "green"},
			{"Logstash", "yellow", "status: {health: yellow}", progressing, "yellow"},
			{"Logstash", "red", "status: {health: red}", degraded, "red"},
		},
	}
}
