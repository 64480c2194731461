package health

func assessDeployment(obj field) Result {
	if obj.get("spec", "paused").isTrue() {
		return resultf(Suspended, "the rollout is paused")
	}
	if result, stale := unobserved(obj); stale {
		return result
	}
	all := conditionsOf(obj)
	status := obj.get("status")
	desired := obj.get("spec", "replicas").count()
	total := status.get("replicas").count()
	updated := status.get("updatedReplicas").count()
	available := status.get("availableReplicas").count()

	var failure string
	if c := all.find("ReplicaFailure"); c.isTrue() {
		failure = c.why()
	}
	switch progress := all.find("Progressing"); {
	case progress.reason == "ProgressDeadlineExceeded":
		return failedf("the rollout is stuck with %d of %d replicas updated and %d available",
			updated, desired, available).because(progress.why(), failure)
	case updated < desired:
		return replicas(Progressing, updated, desired, "updated").because(failure)
	case total > updated:
		return resultf(Progressing, "%d of %d replicas are old and still to be replaced", total-updated, total).because(failure)
	case available < updated:
		return replicas(Progressing, available, updated, "available").because(failure)
	}
	return replicas(Healthy, available, updated, "available")
}

func assessStatefulSet(obj field) Result {
	if result, stale := unobserved(obj); stale {
		return result
	}
	status := obj.get("status")
	if observed, _ := status.get("observedGeneration").generation(); observed == 0 {
		return awaitingStatus()
	}
	desired, ready := obj.get("spec", "replicas").count(), status.get("readyReplicas").count()
	if ready < desired {
		return replicas(Progressing, ready, desired, "ready")
	}
	strategy := obj.get("spec", "updateStrategy")
	updated := status.get("updatedReplicas").count()
	switch rolling := strategy.get("rollingUpdate"); {
	case strategy.get("type").text() == "OnDelete":
		// Pods are replaced only when someone deletes them, so there is no rollout to wait for.
	case rolling.present():
		partition := rolling.get("partition")
		if due := desired - partition.count(); partition.present() && updated < due {
			return replicas(Progressing, updated, due, "updated")
		}
	case status.get("updateRevision").text() != status.get("currentRevision").text():
		return replicas(Progressing, updated, desired, "at revision "+status.get("updateRevision").text())
	}
	return replicas(Healthy, ready, desired, "ready")
}

func assessDaemonSet(obj field) Result {
	if result, stale := unobserved(obj); stale {
		return result
	}
	status := obj.get("status")
	desired := status.get("desiredNumberScheduled").count()
	updated := status.get("updatedNumberScheduled").count()
	available := status.get("numberAvailable").count()
	switch {
	case obj.get("spec", "updateStrategy", "type").text() == "OnDelete":
		// Pods are replaced only when someone deletes them, so there is no rollout to wait for.
	case updated < desired:
		return resultf(Progressing, "%d of %d pods are updated", updated, desired)
	case available < desired:
		return resultf(Progressing, "%d of %d pods are available", available, desired)
	}
	return resultf(Healthy, "%d of %d pods are available", available, desired)
}

func assessReplicaSet(obj field) Result {
	if result, stale := unobserved(obj); stale {
		return result
	}
	desired, available := obj.get("spec", "replicas").count(), obj.get("status", "availableReplicas").count()
	if failure := conditionsOf(obj).find("ReplicaFailure"); failure.isTrue() {
		return replicas(Degraded, available, desired, "available").because(failure.why())
	}
	if available < desired {
		return replicas(Progressing, available, desired, "available")
	}
	return replicas(Healthy, available, desired, "available")
}

func replicas(status Status, have, want int64, state string) Result {
	return resultf(status, "%d of %d replicas are %s", have, want, state)
}
