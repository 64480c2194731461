package catalog

import (
	"cmp"

	"github.com/syncline-io/syncline/health/internal/check"
)

func clusterAPI() []entry {
	return []entry{
		kinds("Cluster").by(assessClusterAPIObject, clusterAPIPhase("Provisioned")),
		kinds("Machine").by(assessClusterAPIObject, clusterAPIPhase("Running")),
		kinds("MachineDeployment").by(assessClusterAPIObject, assessOutdatedMachines, clusterAPIPhase("Running")),
		// The phase Scaling, unlike ScalingUp and ScalingDown, means that an external autoscaler resizes a running pool.
		kinds("MachinePool").by(assessClusterAPIObject, clusterAPIPhase("Running", "Scaling")),
		kinds("MachineSet").by(assessClusterAPIObject, check.ByReplicas{TotalPath: "status.replicas"}.Judge),
		kinds("MachineHealthCheck").by(assessClusterAPIObject, assessMachineHealthCheck),
	}
}

func clusterAPIAddons() []entry {
	return []entry{kinds("ClusterResourceSet").by(assessClusterAPIObject, assessClusterResourceSet)}
}

func clusterAPIControlPlanes() []entry {
	return []entry{kinds("*ControlPlane").by(assessClusterAPIObject, assessClusterAPIChange, assessOutdatedMachines, assessControlPlane)}
}

// assessClusterAPIObject looks for what all kinds of Cluster API share: a pause, an absent or stale status, a failure.
func assessClusterAPIObject(obj check.Field) check.Result {
	return check.First(assessClusterAPIPause, check.NeedsStatus, check.Staleness, assessClusterAPIFailure)(obj)
}

func assessClusterAPIChange(obj check.Field) check.Result {
	return check.ByConditions{Progressing: isTrue("RollingOut", "ScalingUp", "ScalingDown", "EKSControlPlaneCreating", "EKSControlPlaneUpdating")}.Judge(obj)
}

// clusterAPIPhase gives Healthy in one of the healthy phases, unless the conditions report a change or a lack of readiness.
func clusterAPIPhase(healthy ...string) check.Rule {
	return healthyUnless(check.ByPhase{Healthy: healthy, Degraded: []string{"Failed"}}.Judge, assessClusterAPIChange, assessClusterAPIReadiness)
}

func assessClusterAPIPause(obj check.Field) check.Result {
	if obj.Get("metadata", "annotations", "cluster.x-k8s.io/paused").Present() {
		return check.Resultf(check.Suspended, "it has the annotation cluster.x-k8s.io/paused")
	}
	return check.First(suspendedBy("spec.paused"), check.ByConditions{Suspended: isTrue("Paused")}.Judge)(obj)
}

// assessClusterAPIFailure counts a False condition as a failure only if its severity is Error, because conditions are
// False throughout provisioning.
func assessClusterAPIFailure(obj check.Field) check.Result {
	status := obj.Get("status")
	if why := check.Join(status.Get("failureReason").Text(), status.Get("failureMessage").Text()); why != "" {
		return check.Failedf("the controller reports a terminal failure").Because(why)
	}
	items := status.Get("conditions").Items()
	for i, c := range check.ConditionsOf(obj) {
		if c.IsFalse() && items[i].Get("severity").Text() == "Error" {
			return check.Result{Status: check.Degraded, Message: c.Describe()}
		}
	}
	return check.Result{}
}

// assessClusterAPIReadiness judges by Ready, or by Available, which replaces it for most kinds in v1beta2. It passes on
// if the object has neither.
func assessClusterAPIReadiness(obj check.Field) check.Result {
	all := check.ConditionsOf(obj)
	summary := cmp.Or(all.Find("Ready"), all.Find("Available"))
	if !summary.Present() {
		return check.Result{}
	}
	return check.ByConditions{Healthy: isTrue(summary.Type)}.Judge(obj)
}

func assessOutdatedMachines(obj check.Field) check.Result {
	total := obj.At("status.replicas").Count()
	for _, updated := range []check.Field{obj.At("status.upToDateReplicas"), obj.At("status.updatedReplicas")} {
		if updated.Present() && updated.Count() < total {
			return check.ReplicaResult(check.Progressing, updated.Count(), total, "updated")
		}
	}
	return check.Result{}
}

func assessControlPlane(obj check.Field) check.Result {
	ready := obj.At("status.ready")
	if result := assessClusterAPIReadiness(obj); result.Status != "" && (result.Status != check.Healthy || !ready.Present()) {
		return result
	}
	if !ready.IsTrue() {
		return check.Resultf(check.Progressing, "the control plane is not ready")
	}
	return check.Resultf(check.Healthy, "the control plane is ready")
}

func assessMachineHealthCheck(obj check.Field) check.Result {
	healthy, expected := obj.At("status.currentHealthy").Count(), obj.At("status.expectedMachines").Count()
	result := check.Resultf(check.Healthy, "%d of %d machines are healthy", healthy, expected)
	if healthy < expected {
		result.Status = check.Degraded
	}
	return result
}

func assessClusterResourceSet(obj check.Field) check.Result {
	if _, observed := check.ObservedGeneration(obj); observed && len(check.ConditionsOf(obj)) == 0 {
		return check.Resultf(check.Healthy, "no cluster is selected")
	}
	return decidedBy("ResourcesApplied")(obj)
}
