package health

import "cmp"

func gardener() []entry {
	operation := ByPhase{
		Path:        "status.lastOperation.state",
		MessagePath: "status.lastOperation.description",
		Progressing: []string{"Pending", "Processing", "Aborted"},
		Degraded:    []string{"Error"}, // tried again
		Failed:      []string{"Failed"},
	}
	return []entry{kinds("core.gardener.cloud", "Shoot").by(needsStatus, operation.judge, assessShootSummary)}
}

// assessShootSummary reads the label in which Gardener sums up the conditions, with its own tolerance for brief failures.
func assessShootSummary(obj field) Result {
	summary := obj.get("metadata", "labels", "shoot.gardener.cloud/status").text()
	failing, _ := conditionsOf(obj).match(isFalse("*")...)
	return ByPhase{
		Healthy:     []string{"healthy"},
		Progressing: []string{"progressing"},
		Degraded:    []string{"unhealthy"},
		Otherwise:   Unknown,
	}.verdict(summary).because("the cluster is "+cmp.Or(summary, "not checked yet"), failing.why())
}
