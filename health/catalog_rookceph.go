package health

func rookStorage() []entry {
	const group = "ceph.rook.io"
	phase := ByPhase{Healthy: []string{"Ready", "Connected"}, Degraded: []string{"Failure", "ReconcileFailed"}}
	return []entry{
		kinds(group, "CephCluster").by(assessCephCluster),
		kinds(group, "CephBlockPool", "CephFilesystem", "CephObjectStore", "CephObjectStoreUser").by(phase.judge),
		kinds("cassandra.rook.io", "Cluster").by(needsStatus, assessCassandraRacks),
	}
}

// assessCephCluster asks the operator first: Ceph warns throughout its creation and its upgrades.
func assessCephCluster(obj field) Result {
	operator := ByPhase{Healthy: []string{"Ready", "Connected", "Created"}, Degraded: []string{"Failure", "Error"}}
	if !obj.at("status.phase").present() {
		operator.Path = "status.state"
	}
	if result := operator.judge(obj); result.Status != Healthy {
		return result
	}
	return ByPhase{
		Path:     "status.ceph.health",
		Healthy:  []string{"HEALTH_OK"},
		Degraded: []string{"HEALTH_WARN", "HEALTH_ERR"},
	}.judge(obj)
}

func assessCassandraRacks(obj field) Result {
	for _, rack := range obj.at("spec.datacenter.racks").items() {
		name, desired := rack.get("name").text(), rack.get("members").count()
		if ready := obj.get("status", "racks", name, "readyMembers").count(); ready < desired {
			return resultf(Progressing, "%d of %d members of the rack %s are ready", ready, desired, name)
		}
	}
	return resultf(Healthy, "the members of all racks are ready")
}
