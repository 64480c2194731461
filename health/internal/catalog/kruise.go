package catalog

import (
	"cmp"

	"github.com/syncline-io/syncline/health/internal/check"
)

// kruiseRollingUpdate is where every workload but the CloneSet keeps its partition and its pause.
const kruiseRollingUpdate = "spec.updateStrategy.rollingUpdate"

func kruiseWorkloads() []entry {
	broadcast := check.ByPhase{Healthy: []string{"completed"}, Suspended: []string{"paused"}, Failed: []string{"failed"}}
	return []entry{
		kinds("CloneSet").by(kruiseWorkload("spec.updateStrategy", kruiseReplicas)),
		kinds("StatefulSet").by(kruiseWorkload(kruiseRollingUpdate, kruiseReplicas)),
		kinds("DaemonSet").by(kruiseWorkload(kruiseRollingUpdate, kruiseDaemons)),
		kinds("BroadcastJob").by(suspendedBy("spec.paused"), broadcast.Judge),
		kinds("AdvancedCronJob").by(suspendedBy("spec.paused"), assessAdvancedCronJob),
	}
}

func kruiseGames() []entry {
	return []entry{
		kinds("GameServerSet").by(kruiseWorkload(kruiseRollingUpdate, kruiseReplicas)),
		kinds("GameServer").by(assessGameServer),
	}
}

// kruiseCounts are the numbers of a workload's pods that are desired, that exist, that are updated, and that are both
// updated and ready.
type kruiseCounts struct{ desired, total, updated, ready int64 }

func kruiseReplicas(obj check.Field) kruiseCounts {
	status := obj.Get("status")
	counts := kruiseCounts{1, status.Get("replicas").Count(), status.Get("updatedReplicas").Count(), status.Get("updatedReadyReplicas").Count()}
	if desired := obj.At("spec.replicas"); desired.Present() {
		counts.desired = desired.Count()
	}
	return counts
}

func kruiseDaemons(obj check.Field) kruiseCounts {
	desired, updated := obj.At("status.desiredNumberScheduled").Count(), obj.At("status.updatedNumberScheduled").Count()
	return kruiseCounts{desired, desired, updated, min(updated, obj.At("status.numberAvailable").Count())}
}

// kruiseWorkload returns the rule of a workload that keeps its partition and its pause below the path strategy.
func kruiseWorkload(strategy string, count func(check.Field) kruiseCounts) check.Rule {
	failure := check.ByConditions{Degraded: isTrue("Failed*")}
	return check.First(suspendedBy(strategy+".paused"), check.NeedsStatus, check.Staleness, func(obj check.Field) check.Result {
		pods := count(obj)
		// If the partition is a percentage, the controller reports the resulting number in expectedUpdatedReplicas.
		partition, _ := obj.At(strategy + ".partition").Integer()
		due := pods.desired - partition
		if expected := obj.At("status.expectedUpdatedReplicas"); expected.Present() {
			due = expected.Count()
		}
		onDelete := obj.At("spec.updateStrategy.type").Text() == "OnDelete"
		switch {
		case pods.ready >= max(pods.desired, pods.total):
			return check.ReplicaResult(check.Healthy, pods.ready, pods.desired, "updated and ready")
		case onDelete && cmp.Or(obj.At("status.readyReplicas").Count(), obj.At("status.numberReady").Count()) >= pods.desired:
			return check.Resultf(check.Healthy, "the replicas are ready, and are updated only when deleted")
		case due < pods.desired && pods.updated >= due && pods.updated < pods.total:
			return check.Resultf(check.Suspended, "the partition holds the rollout at %d of %d replicas", pods.updated, pods.desired)
		}
		return cmp.Or(failure.Judge(obj), check.ReplicaResult(check.Progressing, pods.ready, max(pods.desired, pods.total), "updated and ready"))
	})
}

func assessAdvancedCronJob(obj check.Field) check.Result {
	switch status := obj.Get("status"); {
	case len(status.Get("active").Items()) > 0:
		return check.Resultf(check.Progressing, "a job is running")
	case status.Get("type").Present() || status.Get("lastScheduleTime").Present():
		return check.Resultf(check.Healthy, "the schedule is active")
	}
	return check.AwaitingStatus()
}

func assessGameServer(obj check.Field) check.Result {
	result := check.ByPhase{
		Path:     "status.currentState",
		Healthy:  []string{"Ready"},
		Degraded: []string{"Crash"},
	}.Judge(obj)
	if result.Status != check.Healthy {
		return result
	}
	return cmp.Or(
		check.ByConditions{Degraded: isFalse("*")}.Judge(obj),
		check.ByConditions{Path: "status.podStatus.conditions", Degraded: isFalse("*")}.Judge(obj),
		result,
	)
}

func kruiseRollouts() []entry {
	return []entry{kinds("Rollout").by(
		suspendedBy("spec.disabled"), suspendedBy("spec.strategy.paused"), check.Staleness, kruiseStepPaused,
		check.ByPhase{Healthy: []string{"Healthy"}, Suspended: []string{"Disabled"}}.Judge,
	)}
}

func kruiseStepPaused(obj check.Field) check.Result {
	if obj.At("status.phase").Text() != "Progressing" {
		return check.Result{}
	}
	paused := []string{"StepPaused"}
	return check.First(
		check.ByPhase{Path: "status.canaryStatus.currentStepState", Suspended: paused}.Judge,
		check.ByPhase{Path: "status.blueGreenStatus.currentStepState", Suspended: paused}.Judge,
	)(obj)
}
