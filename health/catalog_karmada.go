package health

func karmada() []entry {
	placed := worstListed("status.aggregatedStatus", "a member cluster to report", karmadaMember)
	return []entry{kinds("work.karmada.io", "ResourceBinding", "ClusterResourceBinding").by(
		suspendedBy("spec.suspension.dispatching"),
		healthyUnless(placed, ByConditions{Healthy: isTrue("FullyApplied", "Scheduled")}.judge),
	)}
}

// karmadaMember accepts the health Unknown, which Karmada gives to every kind that it has no check for.
func karmadaMember(_, member field) Result {
	cluster := member.get("clusterName").text()
	switch {
	case !member.get("applied").isTrue():
		return resultf(Degraded, "not applied in cluster %s", cluster).because(member.get("appliedMessage").text())
	case member.get("health").text() == "Unhealthy":
		return resultf(Degraded, "unhealthy in cluster %s", cluster)
	}
	return resultf(Healthy, "applied in every cluster")
}
