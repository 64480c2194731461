package health

import "slices"

func openShift() []entry {
	return []entry{
		kinds("ocs.openshift.io", "StorageCluster").by(ByConditions{
			Degraded: isTrue("Degraded"), Progressing: isTrue("Progressing"), Healthy: isTrue("Available"),
		}.judge),
		kinds("operator.openshift.io", "IngressController").by(ByConditions{
			Degraded:    slices.Concat(isTrue("Degraded"), isFalse("Admitted")),
			Progressing: slices.Concat(isTrue("Progressing"), isFalse("DeploymentReplicasAllAvailable")),
			Healthy:     isTrue("Available"),
		}.judge),
		kinds("route.openshift.io", "Route").by(worstListed("status.ingress", "a router to admit the route", func(obj, router field) Result {
			return ByConditions{Degraded: isFalse("Admitted"), Healthy: isTrue("Admitted")}.judgeList(obj, readConditions(router.get("conditions")))
		})),
	}
}
