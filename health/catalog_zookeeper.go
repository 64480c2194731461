package health

func pravegaZookeeper() []entry {
	return []entry{kinds("zookeeper.pravega.io", "ZookeeperCluster").by(
		ByConditions{Degraded: isTrue("Error"), Progressing: isTrue("Upgrading")}.judge,
		zookeeperMembers,
	)}
}

// zookeeperMembers falls back on the status until the operator has written its default into the spec.
func zookeeperMembers(obj field) Result {
	if obj.at("spec.replicas").count() == 0 && obj.at("status.replicas").count() > 0 {
		return ByReplicas{DesiredPath: "status.replicas"}.judge(obj)
	}
	return ByReplicas{}.judge(obj)
}
