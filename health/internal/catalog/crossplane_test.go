package catalog_test

func crossplaneTables() tables {
	return tables{
		"*.crossplane.io": {
			{"Bucket", "available", conditions(`{type: Ready, status: "True"}, {type: Synced, status: "True"}`), healthy, ""},
			{"Bucket", "creating", conditions(`{type: Ready, status: "False", reason: Creating}, {type: Synced, status: "True"}`), progressing, "Creating"},
			{"Bucket", "change refused", changed + conditions(`{type: Ready, status: "True", observedGeneration: 1}, {type: Synced, status: "False", message: denied, observedGeneration: 2}`), degraded, "denied"},
			{"Bucket", "failed in the background", conditions(`{type: Ready, status: "True"}, {type: LastAsyncOperation, status: "False"}`), degraded, "LastAsyncOperation"},
			{"Bucket", "paused", `metadata: {annotations: {crossplane.io/paused: "true"}}`, suspended, ""},
			{"ProviderConfig", "new", "spec: {}", healthy, "configuration"},
			{"StoreConfig", "new", "spec: {}", healthy, "configuration"},
			{"StoreConfig", "not synced", conditions(`{type: Synced, status: "False", reason: ReconcileError}`), degraded, "ReconcileError"},
		},
		"*.upbound.io": {
			{"IdentityProviderConfig", "a managed resource despite its name", "status: {}", progressing, "Ready"},
			{"ProviderConfigUsage", "new", "spec: {}", healthy, "configuration"},
			{"Queue", "available", conditions(`{type: Ready, status: "True"}, {type: Synced, status: "True"}`), healthy, "Ready is True"},
			{"Queue", "refused", conditions(`{type: Ready, status: "True"}, {type: Synced, status: "False", reason: ReconcileError}`), degraded, "ReconcileError"},
			{"Queue", "paused", conditions(`{type: Ready, status: "True"}, {type: Synced, status: "False", reason: ReconcilePaused}`), suspended, "ReconcilePaused"},
		},
		"apiextensions.crossplane.io": {
			{"CompositeResourceDefinition", "established", conditions(`{type: Established, status: "True"}`), healthy, ""},
			{"CompositeResourceDefinition", "not established", conditions(`{type: Established, status: "False"}`), progressing, "Established is False"},
			{"CompositeResourceDefinition", "paused", `metadata: {annotations: {crossplane.io/paused: "true"}}`, suspended, "crossplane.io/paused"},
			{"ManagedResourceActivationPolicy", "unhealthy", conditions(`{type: Healthy, status: "False", reason: NoMatch}`), degraded, "NoMatch"},
			{"Composition", "new", "spec: {}", healthy, "configuration"},
		},
		"ops.crossplane.io": {
			{"Operation", "done", conditions(`{type: Succeeded, status: "True"}`), healthy, "Succeeded is True"},
			{"Operation", "running", conditions(`{type: Succeeded, status: "Unknown", reason: PipelineRunning}`), progressing, "PipelineRunning"},
			{"Operation", "failed", conditions(`{type: Succeeded, status: "False", reason: PipelineError}`), failed, "PipelineError"},
			{"CronOperation", "new", "spec: {}", healthy, "configuration"},
			{"CronOperation", "paused", `metadata: {annotations: {crossplane.io/paused: "true"}}`, suspended, "crossplane.io/paused"},
			{"CronOperation", "not synced", conditions(`{type: Synced, status: "False", reason: ReconcileError}`), degraded, "ReconcileError"},
		},
		"pkg.crossplane.io": {
			{"Provider", "running", conditions(`{type: Installed, status: "True"}, {type: Healthy, status: "True"}`), healthy, ""},
			{"Provider", "installed", conditions(`{type: Installed, status: "True"}, {type: Healthy, status: "Unknown"}`), progressing, "Healthy is Unknown"},
			{"Function", "paused", `metadata: {annotations: {crossplane.io/paused: "true"}}`, suspended, "crossplane.io/paused"},
			{"ProviderRevision", "running", conditions(`{type: RuntimeHealthy, status: "True"}, {type: RevisionHealthy, status: "True"}`), healthy, "Healthy is True"},
			{"ProviderRevision", "crashing", conditions(`{type: RevisionHealthy, status: "True"}, {type: RuntimeHealthy, status: "False"}`), degraded, "RuntimeHealthy"},
			{"DeploymentRuntimeConfig", "new", "spec: {}", healthy, "configuration"},
		},
		"stacks.crossplane.io": {
			{"StackInstall", "installed", `status: {conditionedStatus: {conditions: [{type: Ready, status: "True"}]}}`, healthy, "Ready is True"},
			{"StackInstall", "installing", `status: {conditionedStatus: {conditions: [{type: Ready, status: "False", reason: Creating}]}}`, progressing, "Creating"},
			{"ClusterStackInstall", "not synced", `status: {conditionedStatus: {conditions: [{type: Ready, status: "True"}, {type: Synced, status: "False"}]}}`, degraded, "Synced is False"},
		},
	}
}
