package health_test

// knownMissesAToJ gives, for each corpus file of the other groups whose label is not met, the reason.
func knownMissesAToJ() map[string]string {
	const (
		noStatus = "the controller has not written a status yet, which is Progressing"
		starting = "pods that are not available yet, with no failure reported, are Progressing, as for the built-in workloads"
	)
	return map[string]string{
		"apps.kruise.io/AdvancedCronJob/notScheduled.yaml":              noStatus,
		"apps.kruise.io/DaemonSet/degraded.yaml":                        starting,
		"apps.kruise.io/DaemonSet/no-update-strategy-partition.yaml":    "it selects no node, so there is nothing to wait for",
		"apps.openshift.io/DeploymentConfig/degraded.yaml":              starting,
		"apps.openshift.io/DeploymentConfig/healthy_zero_replicas.yaml": "its spec asks for three replicas, and it has none",
		"astra.netapp.io/ExecHook/progressing_nostatus.yaml":            "the kind never has a status, and is enabled by default",
		"astra.netapp.io/ResticVolumeBackup/degraded.yaml":              "it is being deleted, which is Progressing for every kind",
		"beat.k8s.elastic.co/Beat/unknown.yaml":                         noStatus,
		"core.spinkube.dev/SpinApp/progressing.yaml":                    "NewReplicaSetAvailable with all replicas ready is a finished rollout",
		"elasticsearch.k8s.elastic.co/Elasticsearch/unknown.yaml":       noStatus,
		"game.kruise.io/GameServer/unknown.yaml":                        noStatus,
	}
}
