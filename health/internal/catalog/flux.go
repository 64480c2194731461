package catalog

import (
	"slices"

	"github.com/syncline-io/syncline/health/internal/check"
)

// fluxToolkit covers the kinds of Flux that have no entry of their own.
func fluxToolkit() []entry {
	return []entry{kinds("*").by(fluxRule("Progressing")).observing(latestGeneration)}
}

func fluxHelm() []entry { return fluxDeployer("HelmRelease") }

func fluxKustomize() []entry { return fluxDeployer("Kustomization") }

// fluxDeployer is for a kind with spec.dependsOn. Waiting for a dependency is no failure.
func fluxDeployer(kind string) []entry {
	return []entry{kinds(kind).by(fluxRule("Progressing", "DependencyNotReady")).observing(latestGeneration)}
}

func fluxNotifications() []entry {
	return []entry{
		kinds("Alert", "Provider").by(suspendedBy("spec.suspend"), assessStaticNotifier, fluxRule("Progressing")).observing(latestGeneration),
	}
}

func fluxSources() []entry {
	return []entry{kinds("HelmRepository").by(assessOCIHelmRepository, fluxRule("Progressing")).observing(helmRepositoryGeneration)}
}

// fluxRule judges by Flux's conditions. Ready False is Progressing for one of the waiting reasons. For any other reason
// it is Degraded, even if Reconciling is True, which then means that the controller is retrying.
func fluxRule(waiting ...string) check.Rule {
	return check.First(
		suspendedBy("spec.suspend"),
		check.ByConditions{Failed: isTrue("Stalled"), Progressing: falseFor("Ready", waiting...)}.Judge,
		check.ByConditions{
			Degraded:    slices.Concat(isFalse("Ready"), isTrue("FetchFailed")),
			Progressing: isTrue("Reconciling"),
			Healthy:     isTrue("Ready"),
		}.Judge,
	)
}

// assessStaticNotifier gives Healthy for the API versions of Alert and Provider that have no status. It passes on for
// the other versions, whose objects get a default status when they are created.
func assessStaticNotifier(obj check.Field) check.Result {
	if len(obj.Get("status").Mapping()) > 0 {
		return check.Result{}
	}
	return check.Resultf(check.Healthy, "it is configuration, and has no status")
}

// isOCIHelmRepository recognises a HelmRepository of type oci that no controller reconciles. It may still have a
// default status, but it has no conditions.
func isOCIHelmRepository(obj check.Field) bool {
	return obj.At("spec.type").Text() == "oci" && len(check.ConditionsOf(obj)) == 0
}

func assessOCIHelmRepository(obj check.Field) check.Result {
	if !isOCIHelmRepository(obj) {
		return check.Result{}
	}
	return check.First(suspendedBy("spec.suspend"), always(check.Healthy, "an OCI repository is configuration, and has no status"))(obj)
}

func helmRepositoryGeneration(obj check.Field) (generation int64, reported bool) {
	if isOCIHelmRepository(obj) {
		return 0, false
	}
	return latestGeneration(obj)
}
