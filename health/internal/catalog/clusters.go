package catalog

import (
	"cmp"

	"github.com/syncline-io/syncline/health/internal/check"
)

// Clusters and their nodes: Gardener, Karmada and Karpenter.

func gardener() []entry {
	operation := check.ByPhase{
		Path:        "status.lastOperation.state",
		MessagePath: "status.lastOperation.description",
		Progressing: []string{"Pending", "Processing", "Aborted"},
		Degraded:    []string{"Error"}, // not final: the controller tries again
		Failed:      []string{"Failed"},
	}
	return []entry{kinds("Shoot").by(check.NeedsStatus, operation.Judge, assessShootSummary)}
}

// assessShootSummary reads the label in which Gardener sums up a Shoot's conditions. The label already allows for brief
// failures.
func assessShootSummary(obj check.Field) check.Result {
	summary := obj.Get("metadata", "labels", "shoot.gardener.cloud/status").Text()
	failing, _ := check.ConditionsOf(obj).Match(isFalse("*")...)
	return check.ByPhase{
		Healthy:     []string{"healthy"},
		Progressing: []string{"progressing"},
		Degraded:    []string{"unhealthy"},
		Otherwise:   check.Unknown,
	}.Verdict(summary).Because("the cluster is "+cmp.Or(summary, "not checked yet"), failing.Why())
}

func karmada() []entry {
	placed := worstListed("status.aggregatedStatus", "a member cluster to report", karmadaMember)
	return []entry{kinds("ResourceBinding", "ClusterResourceBinding").by(
		suspendedBy("spec.suspension.dispatching"),
		healthyUnless(placed, check.ByConditions{Healthy: isTrue("FullyApplied", "Scheduled")}.Judge),
	)}
}

// karmadaMember accepts the health Unknown, which Karmada gives to every kind that it has no check for.
func karmadaMember(_, member check.Field) check.Result {
	cluster := member.Get("clusterName").Text()
	switch {
	case !member.Get("applied").IsTrue():
		return check.Resultf(check.Degraded, "not applied in cluster %s", cluster).Because(member.Get("appliedMessage").Text())
	case member.Get("health").Text() == "Unhealthy":
		return check.Resultf(check.Degraded, "unhealthy in cluster %s", cluster)
	}
	return check.Resultf(check.Healthy, "applied in every cluster")
}

func karpenter() []entry {
	return []entry{
		kinds("NodePool").by(decidedBy("Ready")),
		kinds("NodeClaim").by(check.ByConditions{Progressing: isTrue("Disrupting", "InstanceTerminating")}.Judge, decidedBy("Ready")),
	}
}

func karpenterAWS() []entry { return []entry{kinds("EC2NodeClass").by(decidedBy("Ready"))} }
