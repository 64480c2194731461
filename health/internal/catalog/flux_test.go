package catalog_test

func fluxTables() tables {
	return tables{
		"*.toolkit.fluxcd.io": {
			{"GitRepository", "fetched", conditions(`{type: Ready, status: "True"}`), healthy, ""},
			{"GitRepository", "cloning", conditions(`{type: Ready, status: "False", reason: Progressing}`), progressing, "Progressing"},
			{"GitRepository", "retrying", conditions(`{type: Reconciling, status: "True"}, {type: Ready, status: "False", reason: AuthenticationFailed}`), degraded, "AuthenticationFailed"},
			{"GitRepository", "stalled", conditions(`{type: Stalled, status: "True", reason: URLInvalid}`), failed, "URLInvalid"},
			{"ImagePolicy", "suspended", "spec: {suspend: true}", suspended, "spec.suspend"},
			{"ImagePolicy", "has no dependsOn to wait for", conditions(`{type: Ready, status: "False", reason: DependencyNotReady}`), degraded, "DependencyNotReady"},
		},
		"helm.toolkit.fluxcd.io": {
			{"HelmRelease", "installed", conditions(`{type: Ready, status: "True", reason: InstallSucceeded}`), healthy, "InstallSucceeded"},
			{"HelmRelease", "after another", conditions(`{type: Ready, status: "False", reason: DependencyNotReady}`), progressing, "DependencyNotReady"},
			{"HelmRelease", "upgrade failed", conditions(`{type: Ready, status: "False", reason: UpgradeFailed}`), degraded, "UpgradeFailed"},
			{"HelmRelease", "out of retries", conditions(`{type: Ready, status: "False"}, {type: Stalled, status: "True", reason: RetriesExceeded}`), failed, "RetriesExceeded"},
			{"HelmRelease", "suspended", "spec: {suspend: true}", suspended, "spec.suspend"},
		},
		"kustomize.toolkit.fluxcd.io": {
			{"Kustomization", "applied", changed + `status: {observedGeneration: 2, conditions: [{type: Ready, status: "True", observedGeneration: 2}]}`, healthy, ""},
			{"Kustomization", "changed", changed + `status: {observedGeneration: 1, conditions: [{type: Ready, status: "True", observedGeneration: 1}]}`, progressing, "generation 2"},
			{"Kustomization", "applying", conditions(`{type: Ready, status: "Unknown"}, {type: Reconciling, status: "True"}`), progressing, "Reconciling"},
			{"Kustomization", "after another", conditions(`{type: Ready, status: "False", reason: DependencyNotReady}`), progressing, "DependencyNotReady"},
			{"Kustomization", "never applied", changed + `status: {observedGeneration: -1, conditions: [{type: Reconciling, status: "True"}, {type: Ready, status: "False", reason: BuildFailed, observedGeneration: 2}]}`, degraded, "BuildFailed"},
			{"Kustomization", "created suspended", changed + "spec: {suspend: true}, status: {observedGeneration: -1}", suspended, ""},
			{"Kustomization", "stalled", conditions(`{type: Stalled, status: "True", reason: InvalidExpression}`), failed, "InvalidExpression"},
		},
		"notification.toolkit.fluxcd.io": {
			{"Alert", "new", "spec: {}", healthy, "configuration"},
			{"Alert", "suspended", "spec: {suspend: true}", suspended, "spec.suspend"},
			{"Alert", "old version, not observed", "metadata: {generation: 1}, status: {observedGeneration: -1}", progressing, "generation 1"},
			{"Alert", "old version, without its provider", conditions(`{type: Ready, status: "False", reason: ProviderNotFound}`), degraded, "ProviderNotFound"},
			{"Alert", "old version, stalled", conditions(`{type: Stalled, status: "True"}`), failed, "Stalled"},
		},
		"source.toolkit.fluxcd.io": {
			{"HelmRepository", "OCI", changed + "spec: {type: oci}, status: {observedGeneration: -1}", healthy, "OCI"},
			{"HelmRepository", "unreachable", conditions(`{type: FetchFailed, status: "True", message: timeout}`), degraded, "timeout"},
			{"HelmRepository", "fetching", conditions(`{type: Reconciling, status: "True"}`), progressing, "Reconciling"},
			{"HelmRepository", "stalled", conditions(`{type: Stalled, status: "True", reason: URLInvalid}`), failed, "URLInvalid"},
			{"HelmRepository", "OCI, suspended", "spec: {type: oci, suspend: true}", suspended, "spec.suspend"},
		},
	}
}
