package catalog

import (
	"slices"

	"github.com/syncline-io/syncline/health/internal/check"
)

func openShiftApps() []entry {
	rollout := check.ByConditions{Failed: isFalse("Progressing"), Degraded: isTrue("ReplicaFailure"), Healthy: trueFor("Progressing", "NewReplicationControllerAvailable")}
	return []entry{kinds("DeploymentConfig").by(suspendedBy("spec.paused"),
		passOn(check.Healthy, rollout.Judge), check.ByReplicas{CountPaths: []string{"status.availableReplicas"}}.Judge)}
}

func openShiftOperators() []entry {
	return []entry{kinds("IngressController").by(check.ByConditions{
		Degraded:    slices.Concat(isTrue("Degraded"), isFalse("Admitted")),
		Progressing: slices.Concat(isTrue("Progressing"), isFalse("DeploymentReplicasAllAvailable")),
		Healthy:     isTrue("Available"),
	}.Judge)}
}

func openShiftRoutes() []entry {
	return []entry{kinds("Route").by(worstListed("status.ingress", "a router to admit the route", func(obj, router check.Field) check.Result {
		return check.ByConditions{Degraded: isFalse("Admitted"), Healthy: isTrue("Admitted")}.JudgeList(obj, check.ReadConditions(router.Get("conditions")))
	}))}
}

func openShiftStorage() []entry {
	return []entry{kinds("StorageCluster").by(check.ByConditions{
		Degraded: isTrue("Degraded"), Progressing: isTrue("Progressing"), Healthy: isTrue("Available"),
	}.Judge)}
}

func operatorLifecycleManager() []entry {
	return []entry{kinds("Subscription").by(
		check.ByConditions{Degraded: isTrue("ResolutionFailed", "InstallPlanFailed", "BundleUnpackFailed", "CatalogSourcesUnhealthy")}.Judge,
		olmUpgradeOnOffer,
		check.ByConditions{Progressing: isTrue("InstallPlanPending", "BundleUnpacking")}.Judge,
		// InstallPlanMissing alone is no fault: a plan may be deleted once it has been carried out.
		check.ByPhase{Path: "status.state", Healthy: []string{"AtLatestKnown"}, Degraded: []string{"UpgradeFailed"}}.Judge,
	)}
}

// olmUpgradeOnOffer gives Healthy for an installed operator whose upgrade waits for manual approval.
func olmUpgradeOnOffer(obj check.Field) check.Result {
	installed := obj.At("status.installedCSV").Text()
	if _, held := check.ConditionsOf(obj).Match(trueFor("InstallPlanPending", "RequiresApproval")...); held && installed != "" {
		return check.Resultf(check.Healthy, "%s is installed; an upgrade awaits approval", installed)
	}
	return check.Result{}
}
