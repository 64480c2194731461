package health

import "cmp"

func kruiseWorkloads() []entry {
	const apps, game = "apps.kruise.io", "game.kruise.io"
	const cloning, rolling = "spec.updateStrategy", "spec.updateStrategy.rollingUpdate"
	broadcast := ByPhase{Healthy: []string{"completed"}, Suspended: []string{"paused"}, Failed: []string{"failed"}}
	return []entry{
		kinds(apps, "CloneSet").by(kruiseWorkload(cloning, kruiseReplicas)),
		kinds(apps, "StatefulSet").by(kruiseWorkload(rolling, kruiseReplicas)),
		kinds(apps, "DaemonSet").by(kruiseWorkload(rolling, kruiseDaemons)),
		kinds(apps, "BroadcastJob").by(suspendedBy("spec.paused"), broadcast.judge),
		kinds(apps, "AdvancedCronJob").by(suspendedBy("spec.paused"), assessAdvancedCronJob),
		kinds(game, "GameServerSet").by(kruiseWorkload(rolling, kruiseReplicas)),
		kinds(game, "GameServer").by(assessGameServer),
	}
}

// kruiseCounts are a workload's pods: those asked for, existing, updated, and both updated and ready.
type kruiseCounts struct{ desired, total, updated, ready int64 }

func kruiseReplicas(obj field) kruiseCounts {
	status := obj.get("status")
	counts := kruiseCounts{1, status.get("replicas").count(), status.get("updatedReplicas").count(), status.get("updatedReadyReplicas").count()}
	if desired := obj.at("spec.replicas"); desired.present() {
		counts.desired = desired.count()
	}
	return counts
}

func kruiseDaemons(obj field) kruiseCounts {
	desired, updated := obj.at("status.desiredNumberScheduled").count(), obj.at("status.updatedNumberScheduled").count()
	return kruiseCounts{desired, desired, updated, min(updated, obj.at("status.numberAvailable").count())}
}

func kruiseWorkload(strategy string, count func(field) kruiseCounts) rule {
	failure := ByConditions{Degraded: isTrue("Failed*")}
	return first(suspendedBy(strategy+".paused"), needsStatus, staleness, func(obj field) Result {
		pods := count(obj)
		// A partition in per cent is worked out by the controller, as expectedUpdatedReplicas.
		partition, _ := toInteger(obj.at(strategy + ".partition").value)
		due := pods.desired - partition
		if expected := obj.at("status.expectedUpdatedReplicas"); expected.present() {
			due = expected.count()
		}
		onDelete := obj.at("spec.updateStrategy.type").text() == "OnDelete"
		switch {
		case pods.ready >= max(pods.desired, pods.total):
			return replicas(Healthy, pods.ready, pods.desired, "updated and ready")
		case onDelete && cmp.Or(obj.at("status.readyReplicas").count(), obj.at("status.numberReady").count()) >= pods.desired:
			return resultf(Healthy, "the replicas are ready, and are updated only when deleted")
		case due < pods.desired && pods.updated >= due && pods.updated < pods.total:
			return resultf(Suspended, "the partition holds the rollout at %d of %d replicas", pods.updated, pods.desired)
		}
		return cmp.Or(failure.judge(obj), replicas(Progressing, pods.ready, max(pods.desired, pods.total), "updated and ready"))
	})
}

func assessAdvancedCronJob(obj field) Result {
	switch status := obj.get("status"); {
	case len(status.get("active").items()) > 0:
		return resultf(Progressing, "a job is running")
	case status.get("type").present() || status.get("lastScheduleTime").present():
		return resultf(Healthy, "the schedule is active")
	}
	return awaitingStatus()
}

func assessGameServer(obj field) Result {
	result := ByPhase{
		Path:     "status.currentState",
		Healthy:  []string{"Ready"},
		Degraded: []string{"Crash"},
	}.judge(obj)
	if result.Status != Healthy {
		return result
	}
	return cmp.Or(
		ByConditions{Degraded: isFalse("*")}.judge(obj),
		ByConditions{Path: "status.podStatus.conditions", Degraded: isFalse("*")}.judge(obj),
		result,
	)
}
