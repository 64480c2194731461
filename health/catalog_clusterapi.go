package health

import "cmp"

func clusterAPI() []entry {
	const group = "cluster.x-k8s.io"
	common := first(assessClusterAPIPause, needsStatus, staleness, assessClusterAPIFailure)
	changing := ByConditions{Progressing: isTrue("RollingOut", "ScalingUp", "ScalingDown", "EKSControlPlaneCreating", "EKSControlPlaneUpdating")}
	inPhase := func(healthy ...string) rule {
		phases := ByPhase{Healthy: healthy, Degraded: []string{"Failed"}}
		return func(obj field) Result {
			if result := phases.judge(obj); result.Status != Healthy {
				return result
			}
			return first(changing.judge, assessClusterAPIReadiness, phases.judge)(obj)
		}
	}
	return []entry{
		kinds(group, "Cluster").by(common, inPhase("Provisioned")),
		kinds(group, "Machine").by(common, inPhase("Running")),
		kinds(group, "MachineDeployment").by(common, assessOutdatedMachines, inPhase("Running")),
		// Scaling, without a direction, is an external autoscaler at work on a running pool.
		kinds(group, "MachinePool").by(common, inPhase("Running", "Scaling")),
		kinds(group, "MachineSet").by(common, ByReplicas{TotalPath: "status.replicas"}.judge),
		kinds(group, "MachineHealthCheck").by(common, assessMachineHealthCheck),
		kinds("addons."+group, "ClusterResourceSet").by(common, assessClusterResourceSet),
		kinds("controlplane."+group, "*ControlPlane").by(common, changing.judge, assessOutdatedMachines, assessControlPlane),
	}
}

func assessClusterAPIPause(obj field) Result {
	if obj.get("metadata", "annotations", "cluster.x-k8s.io/paused").present() {
		return resultf(Suspended, "it has the annotation cluster.x-k8s.io/paused")
	}
	return first(suspendedBy("spec.paused"), ByConditions{Suspended: isTrue("Paused")}.judge)(obj)
}

// assessClusterAPIFailure goes by severity, because conditions are False throughout provisioning.
func assessClusterAPIFailure(obj field) Result {
	status := obj.get("status")
	if why := join(status.get("failureReason").text(), status.get("failureMessage").text()); why != "" {
		return failedf("the controller reports a terminal failure").because(why)
	}
	items := status.get("conditions").items()
	for i, c := range conditionsOf(obj) {
		if c.isFalse() && items[i].get("severity").text() == "Error" {
			return Result{Status: Degraded, Message: c.describe()}
		}
	}
	return Result{}
}

// assessClusterAPIReadiness reads the summary, which version v1beta2 renamed for most kinds. It passes on if there is none.
func assessClusterAPIReadiness(obj field) Result {
	all := conditionsOf(obj)
	summary := cmp.Or(all.find("Ready"), all.find("Available"))
	if !summary.present() {
		return Result{}
	}
	return ByConditions{Healthy: isTrue(summary.kind)}.judge(obj)
}

func assessOutdatedMachines(obj field) Result {
	total := obj.at("status.replicas").count()
	for _, updated := range []field{obj.at("status.upToDateReplicas"), obj.at("status.updatedReplicas")} {
		if updated.present() && updated.count() < total {
			return replicas(Progressing, updated.count(), total, "updated")
		}
	}
	return Result{}
}

func assessControlPlane(obj field) Result {
	ready := obj.at("status.ready")
	if result := assessClusterAPIReadiness(obj); result.Status != "" && (result.Status != Healthy || !ready.present()) {
		return result
	}
	if !ready.isTrue() {
		return resultf(Progressing, "the control plane is not ready")
	}
	return resultf(Healthy, "the control plane is ready")
}

func assessMachineHealthCheck(obj field) Result {
	healthy, expected := obj.at("status.currentHealthy").count(), obj.at("status.expectedMachines").count()
	result := resultf(Healthy, "%d of %d machines are healthy", healthy, expected)
	if healthy < expected {
		result.Status = Degraded
	}
	return result
}

func assessClusterResourceSet(obj field) Result {
	if _, observed := observedGeneration(obj); observed && len(conditionsOf(obj)) == 0 {
		return resultf(Healthy, "no cluster is selected")
	}
	return decidedBy("ResourcesApplied")(obj)
}
