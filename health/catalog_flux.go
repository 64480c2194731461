package health

import "slices"

func flux() []entry {
	toolkit := fluxRule("Progressing")
	// These wait for what their dependsOn names, which is no failure.
	deployer := fluxRule("Progressing", "DependencyNotReady")
	entries := []entry{
		kinds("*.toolkit.fluxcd.io", "*").by(toolkit),
		kinds("helm.toolkit.fluxcd.io", "HelmRelease").by(deployer),
		kinds("kustomize.toolkit.fluxcd.io", "Kustomization").by(deployer),
		kinds("notification.toolkit.fluxcd.io", "Alert", "Provider").by(suspendedBy("spec.suspend"), assessStaticNotifier, toolkit),
	}
	for i := range entries {
		entries[i].generation = latestGeneration
	}
	return append(entries,
		kinds("source.toolkit.fluxcd.io", "HelmRepository").by(assessOCIHelmRepository, toolkit).observing(helmRepositoryGeneration))
}

// fluxRule takes the reasons for which Ready is False without a failure. For any other it is Degraded, though
// Reconciling is True as well: that is the controller trying again.
func fluxRule(waiting ...string) rule {
	return first(
		suspendedBy("spec.suspend"),
		ByConditions{Failed: isTrue("Stalled"), Progressing: falseFor("Ready", waiting...)}.judge,
		ByConditions{
			Degraded:    slices.Concat(isFalse("Ready"), isTrue("FetchFailed")),
			Progressing: isTrue("Reconciling"),
			Healthy:     isTrue("Ready"),
		}.judge,
	)
}

// assessStaticNotifier passes on the versions that have a status, which the server gives them on creation.
func assessStaticNotifier(obj field) Result {
	if len(obj.get("status").mapping()) > 0 {
		return Result{}
	}
	return resultf(Healthy, "it is configuration, and has no status")
}

// isOCIHelmRepository recognises a repository that no controller reconciles, whatever status is left on it.
func isOCIHelmRepository(obj field) bool {
	return obj.at("spec.type").text() == "oci" && len(conditionsOf(obj)) == 0
}

func assessOCIHelmRepository(obj field) Result {
	if !isOCIHelmRepository(obj) {
		return Result{}
	}
	return first(suspendedBy("spec.suspend"), always(Healthy, "an OCI repository is configuration, and has no status"))(obj)
}

func helmRepositoryGeneration(obj field) (generation int64, reported bool) {
	if isOCIHelmRepository(obj) {
		return 0, false
	}
	return latestGeneration(obj)
}
