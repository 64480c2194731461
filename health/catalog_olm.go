package health

func operatorLifecycleManager() []entry {
	return []entry{kinds("operators.coreos.com", "Subscription").by(
		ByConditions{Degraded: isTrue("ResolutionFailed", "InstallPlanFailed", "BundleUnpackFailed", "CatalogSourcesUnhealthy")}.judge,
		olmUpgradeOnOffer,
		ByConditions{Progressing: isTrue("InstallPlanPending", "BundleUnpacking")}.judge,
		// InstallPlanMissing alone is no fault: a plan may be deleted once it has been carried out.
		ByPhase{Path: "status.state", Healthy: []string{"AtLatestKnown"}, Degraded: []string{"UpgradeFailed"}}.judge,
	)}
}

// olmUpgradeOnOffer recognises an installed operator that manual approval holds at its version.
func olmUpgradeOnOffer(obj field) Result {
	installed := obj.at("status.installedCSV").text()
	if _, held := conditionsOf(obj).match(trueFor("InstallPlanPending", "RequiresApproval")...); held && installed != "" {
		return resultf(Healthy, "%s is installed; an upgrade awaits approval", installed)
	}
	return Result{}
}
