package health

func elasticCloud() []entry {
	colour := ByPhase{
		Path:        "status.health",
		Healthy:     []string{"green"},
		Progressing: []string{"yellow", "unknown"},
		Degraded:    []string{"red"},
		Otherwise:   Unknown,
	}
	// The colour dips while nodes are replaced, so it counts only once the operator is done.
	phase := ByPhase{Progressing: []string{"ApplyingChanges", "MigratingData"}, Degraded: []string{"Invalid", "Stalled"}}
	return []entry{
		kinds("beat.k8s.elastic.co", "Beat").by(colour.judge),
		kinds("elasticsearch.k8s.elastic.co", "Elasticsearch").by(phase.judge, assessElasticsearchNodes, colour.judge),
	}
}

func assessElasticsearchNodes(obj field) Result {
	var desired int64
	for _, set := range obj.at("spec.nodeSets").items() {
		desired += set.get("count").count()
	}
	if available := obj.at("status.availableNodes").count(); available < desired {
		return resultf(Progressing, "%d of %d nodes are available", available, desired)
	}
	return Result{}
}
