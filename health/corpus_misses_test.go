package health_test

// knownMisses gives the reason for each corpus file whose label is not met.
func knownMisses() map[string]string {
	const (
		noStatus     = "the controller has not written a status yet, which is Progressing"
		starting     = "pods that are not available yet, with no failure reported, are Progressing, as for the built-in workloads"
		deleting     = "the object has a deletionTimestamp, which is Progressing for every kind"
		unanswered   = "a gateway has not said whether it accepts the policy, which is neither success nor failure"
		madeUpStatus = "Ready has a made-up status that reports no failure"
	)
	return map[string]string{
		"apps.kruise.io/AdvancedCronJob/notScheduled.yaml":                          noStatus,
		"apps.kruise.io/DaemonSet/degraded.yaml":                                    starting,
		"apps.kruise.io/DaemonSet/no-update-strategy-partition.yaml":                "it selects no node, so there is nothing to wait for",
		"apps.openshift.io/DeploymentConfig/degraded.yaml":                          starting,
		"apps.openshift.io/DeploymentConfig/healthy_zero_replicas.yaml":             "its spec asks for three replicas, and it has none",
		"astra.netapp.io/ExecHook/progressing_nostatus.yaml":                        "the kind never has a status, and is enabled by default",
		"astra.netapp.io/ResticVolumeBackup/degraded.yaml":                          "it is being deleted, which is Progressing for every kind",
		"beat.k8s.elastic.co/Beat/unknown.yaml":                                     noStatus,
		"core.spinkube.dev/SpinApp/progressing.yaml":                                "NewReplicaSetAvailable with all replicas ready is a finished rollout",
		"elasticsearch.k8s.elastic.co/Elasticsearch/unknown.yaml":                   noStatus,
		"game.kruise.io/GameServer/unknown.yaml":                                    noStatus,
		"k8s.mariadb.com/Backup/failed.yaml":                                        "the reason says that the backup is scheduled; only the free text says that it failed",
		"kafka.strimzi.io/KafkaBridge/degraded.yaml":                                deleting,
		"kafka.strimzi.io/KafkaBridge/healthy.yaml":                                 deleting,
		"kafka.strimzi.io/KafkaConnect/degraded.yaml":                               deleting,
		"kafka.strimzi.io/KafkaConnect/healthy.yaml":                                deleting,
		"kafka.strimzi.io/KafkaConnector/degraded.yaml":                             deleting,
		"kafka.strimzi.io/KafkaConnector/healthy.yaml":                              deleting,
		"karpenter.sh/NodeClaim/suspended_disrupting.yaml":                          "a node that is being replaced waits for nobody to resume it",
		"kubevirt.io/VirtualMachineInstance/suspended_succeeded.yaml":               deleting,
		"microgateway.airlock.com/DenyRules/unknown.yaml":                           unanswered,
		"microgateway.airlock.com/RateLimitPolicy/degraded_multiple_ancestors.yaml": unanswered,
		"numaflow.numaproj.io/MonoVertex/paused.yaml":                               "it is paused while its spec asks it to run",
		"numaplane.numaproj.io/MonoVertexRollout/paused.yaml":                       "paused on request is Suspended",
		"operator.knative.dev/KnativeEventing/degraded.yaml":                        madeUpStatus,
		"operator.knative.dev/KnativeServing/degraded.yaml":                         madeUpStatus,
		"projectcontour.io/HTTPProxy/parent_child.yaml":                             "Contour calls the proxy invalid, because one that it includes is missing",
		"pxc.percona.com/PerconaXtraDBCluster/paused.yaml":                          "paused is Suspended, as it is labelled for Percona's MongoDB",
		"pxc.percona.com/PerconaXtraDBCluster/stopping.yaml":                        "stopping is Progressing, as it is labelled for Percona's MongoDB",
		"rabbitmq.com/Exchange/healthy.yaml":                                        "the status is of an older generation",
		"rollouts.kruise.io/Rollout/degraded.yaml":                                  "a rollout is Disabled on request, which is no failure",
		"sql.cnrm.cloud.google.com/SQLInstance/dependency_not_ready.yaml":           "it goes on by itself once its dependency is ready",
	}
}
