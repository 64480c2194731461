package health

import (
	"cmp"
	"slices"
)

// catalogKToZ lists the projects whose API groups sort from k to z.
func catalogKToZ() []entry {
	return slices.Concat(
		airlock(),
		ansibleTower(),
		awsControllers(),
		cloudNativePG(),
		cloudSQL(),
		confluent(),
		contour(),
		gitOpsPromoter(),
		gkeNetworking(),
		karmada(),
		karpenter(),
		keda(),
		keptn(),
		keycloak(),
		kiali(),
		knative(),
		koperator(),
		kserve(),
		kubernetesExternalSecrets(),
		kubeVirt(),
		kyverno(),
		logstash(),
		mariaDB(),
		minIO(),
		nmState(),
		numaproj(),
		objectBucket(),
		onePassword(),
		openClusterManagement(),
		openFaaS(),
		openKruise(),
		openShift(),
		openTelemetry(),
		operatorLifecycleManager(),
		percona(),
		pravegaZookeeper(),
		proclaim(),
		prometheusOperator(),
		pulumi(),
		rabbitMQ(),
		sapServiceOperator(),
		solr(),
		sparkOperator(),
		spot(),
		strimzi(),
		trident(),
		victoriaMetrics(),
		volumeSnapshots(),
	)
}

// healthyUnless gives the result of lead, except that the objections may overrule a Healthy one.
func healthyUnless(lead rule, objections ...rule) rule {
	return func(obj field) Result {
		result := lead(obj)
		if result.Status != Healthy {
			return result
		}
		return cmp.Or(first(objections...)(obj), result)
	}
}

// worstListed gives the worst result among the items of a list. While there are none, it waits for what is awaited.
func worstListed(path, awaited string, judge func(obj, item field) Result) rule {
	return func(obj field) Result {
		worst := resultf(Progressing, "waiting for %s", awaited)
		for i, item := range obj.at(path).items() {
			if result := judge(obj, item); i == 0 || Worst(worst.Status, result.Status) != worst.Status {
				worst = result
			}
		}
		return worst
	}
}
