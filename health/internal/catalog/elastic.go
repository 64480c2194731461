package catalog

import "github.com/syncline-io/syncline/health/internal/check"

func elasticBeats() []entry { return []entry{kinds("Beat").by(assessElasticColour)} }

func elasticsearch() []entry {
	// status.health turns yellow or red while nodes are replaced, so it counts only once the operator is done.
	phase := check.ByPhase{Progressing: []string{"ApplyingChanges", "MigratingData"}, Degraded: []string{"Invalid", "Stalled"}}
	return []entry{kinds("Elasticsearch").by(phase.Judge, assessElasticsearchNodes, assessElasticColour)}
}

func assessElasticColour(obj check.Field) check.Result {
	return check.ByPhase{
		Path:        "status.health",
		Healthy:     []string{"green"},
		Progressing: []string{"yellow", "unknown"},
		Degraded:    []string{"red"},
		Otherwise:   check.Unknown,
	}.Judge(obj)
}

func assessElasticsearchNodes(obj check.Field) check.Result {
	var desired int64
	for _, set := range obj.At("spec.nodeSets").Items() {
		desired += set.Get("count").Count()
	}
	if available := obj.At("status.availableNodes").Count(); available < desired {
		return check.Resultf(check.Progressing, "%d of %d nodes are available", available, desired)
	}
	return check.Result{}
}

func logstash() []entry {
	return []entry{kinds("Logstash").by(
		check.ByPhase{Path: "status.health", Healthy: []string{"green"}, Degraded: []string{"red"}}.Judge,
	)}
}
