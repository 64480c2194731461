package catalog

import "github.com/syncline-io/syncline/health/internal/check"

// crossplaneProviders covers the managed resources and the configuration of every provider.
func crossplaneProviders() []entry {
	return []entry{
		crossplaneKinds("*").by(crossplaneNeeds("Ready")),
		crossplaneKinds("ProviderConfig", "ClusterProviderConfig", "*ProviderConfigUsage", "StoreConfig").by(assessCrossplaneConfiguration),
	}
}

func crossplaneExtensions() []entry {
	return []entry{
		crossplaneKinds("CompositeResourceDefinition").by(crossplaneNeeds("Established")),
		crossplaneKinds("ManagedResourceActivationPolicy").by(crossplaneNeeds("Healthy")),
		crossplaneKinds("Composition", "CompositionRevision", "EnvironmentConfig", "ManagedResourceDefinition").by(assessCrossplaneConfiguration),
	}
}

func crossplaneOperations() []entry {
	operation := check.ByConditions{Failed: isFalse("Succeeded"), Healthy: isTrue("Succeeded")}
	return []entry{
		crossplaneKinds("Operation").by(assessCrossplanePause, operation.Judge),
		crossplaneKinds("CronOperation", "WatchOperation").by(assessCrossplanePause, assessCrossplaneConfiguration),
	}
}

func crossplanePackages() []entry {
	return []entry{
		crossplaneKinds("Configuration", "Function", "Provider").by(crossplaneNeeds("Installed", "Healthy")),
		crossplaneKinds("*Revision").by(crossplaneNeeds("*Healthy")),
		crossplaneKinds("*Config", "Lock").by(assessCrossplaneConfiguration),
	}
}

func crossplaneStacks() []entry {
	stack := check.ByConditions{Path: "status.conditionedStatus.conditions", Degraded: isFalse("Synced"), Healthy: isTrue("Ready")}
	return []entry{crossplaneKinds("StackInstall", "ClusterStackInstall").by(stack.Judge)}
}

func crossplaneKinds(names ...string) entry { return kinds(names...).observing(latestGeneration) }

// crossplaneNeeds is the rule of a kind that is Healthy once the conditions of the given types are True.
func crossplaneNeeds(types ...string) check.Rule {
	return check.First(assessCrossplanePause, assessCrossplaneTrouble, check.ByConditions{Healthy: isTrue(types...)}.Judge)
}

// assessCrossplaneConfiguration judges a kind that may never get a status.
func assessCrossplaneConfiguration(obj check.Field) check.Result {
	return check.First(assessCrossplaneTrouble, check.ByConditions{Progressing: isFalse("Ready")}.Judge,
		always(check.Healthy, "it is configuration, and reports no failure"))(obj)
}

func assessCrossplaneTrouble(obj check.Field) check.Result {
	return check.ByConditions{
		Suspended: falseFor("Synced", "ReconcilePaused"),
		Degraded:  isFalse("Synced", "LastAsyncOperation", "Healthy", "RevisionHealthy", "RuntimeHealthy"),
	}.Judge(obj)
}

func assessCrossplanePause(obj check.Field) check.Result {
	if obj.Get("metadata", "annotations", "crossplane.io/paused").Text() == "true" {
		return check.Resultf(check.Suspended, "the annotation crossplane.io/paused is true")
	}
	return check.Result{}
}
