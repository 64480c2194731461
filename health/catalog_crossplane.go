package health

func crossplane() []entry {
	trouble := ByConditions{
		Suspended: falseFor("Synced", "ReconcilePaused"),
		Degraded:  isFalse("Synced", "LastAsyncOperation", "Healthy", "RevisionHealthy", "RuntimeHealthy"),
	}
	needs := func(types ...string) rule {
		return first(assessCrossplanePause, trouble.judge, ByConditions{Healthy: isTrue(types...)}.judge)
	}
	configuration := first(trouble.judge, ByConditions{Progressing: isFalse("Ready")}.judge,
		always(Healthy, "it is configuration, and reports no failure"))
	operation := ByConditions{Failed: isFalse("Succeeded"), Healthy: isTrue("Succeeded")}
	stack := ByConditions{Path: "status.conditionedStatus.conditions", Degraded: isFalse("Synced"), Healthy: isTrue("Ready")}

	entries := []entry{
		kinds("apiextensions.crossplane.io", "CompositeResourceDefinition").by(needs("Established")),
		kinds("apiextensions.crossplane.io", "ManagedResourceActivationPolicy").by(needs("Healthy")),
		kinds("apiextensions.crossplane.io", "Composition", "CompositionRevision", "EnvironmentConfig", "ManagedResourceDefinition").by(configuration),
		kinds("ops.crossplane.io", "Operation").by(assessCrossplanePause, operation.judge),
		kinds("ops.crossplane.io", "CronOperation", "WatchOperation").by(assessCrossplanePause, configuration),
		kinds("pkg.crossplane.io", "Configuration", "Function", "Provider").by(needs("Installed", "Healthy")),
		kinds("pkg.crossplane.io", "*Revision").by(needs("*Healthy")),
		kinds("pkg.crossplane.io", "*Config", "Lock").by(configuration),
		kinds("stacks.crossplane.io", "StackInstall", "ClusterStackInstall").by(stack.judge),
	}
	for _, group := range []string{"*.crossplane.io", "*.upbound.io"} {
		entries = append(entries,
			kinds(group, "*").by(needs("Ready")),
			kinds(group, "ProviderConfig", "ClusterProviderConfig", "*ProviderConfigUsage", "StoreConfig").by(configuration))
	}
	for i := range entries {
		entries[i].generation = latestGeneration
	}
	return entries
}

func assessCrossplanePause(obj field) Result {
	if obj.get("metadata", "annotations", "crossplane.io/paused").text() == "true" {
		return resultf(Suspended, "the annotation crossplane.io/paused is true")
	}
	return Result{}
}
