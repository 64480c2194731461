package catalog_test

func observabilityTables() tables {
	return tables{
		"coralogix.com": {
			{"Alert", "synced", conditions(`{type: RemoteSynced, status: "True"}`), healthy, "RemoteSynced is True"},
			{"Alert", "syncing", conditions(`{type: RemoteSynced, status: "Unknown"}`), progressing, "RemoteSynced is Unknown"},
			{"RecordingRuleGroupSet", "refused", conditions(`{type: RemoteSynced, status: "False", reason: BadRule}`), degraded, "BadRule"},
		},
		"datadoghq.com": {
			{"DatadogMetric", "in use", conditions(`{type: Active, status: "True"}, {type: Valid, status: "True"}`), healthy, "Valid is True"},
			{"DatadogMetric", "not in use", conditions(`{type: Active, status: "False"}, {type: Valid, status: "False"}`), healthy, "Active is False"},
			{"DatadogMetric", "before its first query", conditions(`{type: Active, status: "True"}`), progressing, "Valid"},
			{"DatadogMetric", "invalid", conditions(`{type: Active, status: "True"}, {type: Valid, status: "False"}`), degraded, "Valid is False"},
			{"DatadogMetric", "in error", conditions(`{type: Valid, status: "True"}, {type: Error, status: "True", reason: RateLimited}`), degraded, "RateLimited"},
		},
		"grafana.integreatly.org": {
			{"Grafana", "complete", "status: {stage: complete, stageStatus: success}", healthy, "complete"},
			{"Grafana", "between stages", "status: {stage: ingress, stageStatus: success}", progressing, "ingress"},
			{"Grafana", "a stage failed", "status: {stage: deployment, stageStatus: failed, lastMessage: over quota}", degraded, "over quota"},
			{"GrafanaFolder", "suspended", "spec: {suspend: true}", suspended, "spec.suspend"},
			{"GrafanaDashboard", "synchronized", conditions(`{type: DashboardSynchronized, status: "True"}`), healthy, "DashboardSynchronized is True"},
			{"GrafanaDashboard", "matches no instance", conditions(`{type: NoMatchingInstance, status: "True"}`), degraded, "NoMatchingInstance"},
			{"GrafanaDatasource", "old, applied", "status: {hash: 1f2e}", healthy, "applied"},
			{"GrafanaDatasource", "old, matches no instance", "status: {hash: 1f2e, NoMatchingInstances: true}", degraded, "no Grafana instance"},
			{"GrafanaDatasource", "old, refused", "status: {hash: 1f2e, lastMessage: bad URL}", degraded, "bad URL"},
		},
		"grafana-org-operator.kubitus-project.gitlab.io": {
			{"GrafanaOrg", "ready", conditions(`{type: Ready, status: "True"}`), healthy, "Ready is True"},
			{"GrafanaOrg", "reconciling", conditions(`{type: Ready, status: "Unknown"}`), progressing, "Ready is Unknown"},
			{"GrafanaOrg", "refused", conditions(`{type: Ready, status: "False", reason: NameTaken}`), degraded, "NameTaken"},
		},
		"core.humio.com": {
			{"HumioCluster", "with a resource version as its generation", `metadata: {generation: 2}, status: {state: Running, observedGeneration: "90210"}`, healthy, "Running"},
			{"HumioCluster", "changed", `metadata: {generation: 2}, status: {state: Running, observedGeneration: "1"}`, progressing, "generation 2"},
			{"HumioParser", "exists", "status: {state: Exists}", healthy, "Exists"},
			{"HumioView", "absent from Humio", "status: {state: NotFound}", missing, "does not exist"},
			{"HumioAlert", "misconfigured", "status: {state: ConfigError}", degraded, "ConfigError"},
			{"HumioAction", "in an unfamiliar state", "status: {state: Drifting}", unknown, "Drifting"},
		},
		"jaegertracing.io": {
			{"Jaeger", "running", "status: {phase: Running}", healthy, "Running"},
			{"Jaeger", "without a phase", "status: {version: 1.60.0}", progressing, "status.phase"},
			{"Jaeger", "failed", "status: {phase: Failed}", degraded, "Failed"},
		},
		"kiali.io": {
			{"Kiali", "between runs", conditions(`{type: Running, status: "True", reason: Successful}`), healthy, "Successful"},
			{"Kiali", "in a run", conditions(`{type: Successful, status: "True", reason: Successful}, {type: Running, status: "True", reason: Running}`), progressing, "Running is True"},
			{"Kiali", "last run failed", conditions(`{type: Failure, status: "True", reason: Failed}`), degraded, "Failure is True"},
		},
		"opentelemetry.io": {
			{"OpenTelemetryCollector", "sidecar", "spec: {mode: sidecar}", healthy, ""},
			{"OpenTelemetryCollector", "no pod yet", "status: {scale: {statusReplicas: 0/0}}", progressing, ""},
			{"OpenTelemetryCollector", "scaled to zero", "spec: {replicas: 0}, status: {scale: {statusReplicas: 0/0}}", healthy, ""},
			{"OpenTelemetryCollector", "unreadable counts", "status: {scale: {statusReplicas: many}}", unknown, "ready/total"},
			{"OpenTelemetryCollector", "partly ready", "status: {scale: {statusReplicas: 1/2}}", progressing, "1 of 2"},
			{"OpenTelemetryCollector", "none ready", "status: {scale: {statusReplicas: 0/2}}", degraded, "0 of 2"},
		},
		"monitoring.coreos.com": {
			{"Prometheus", "available", "status: {conditions: [{type: Available, status: 'True'}, {type: Reconciled, status: 'True'}]}", healthy, ""},
			{"Prometheus", "rolling", "status: {conditions: [{type: Available, status: 'Degraded', reason: SomePodsNotReady}]}", progressing, "SomePodsNotReady"},
			{"Prometheus", "no pod", "status: {conditions: [{type: Available, status: 'False', reason: NoPodReady}]}", degraded, "NoPodReady"},
			{"Prometheus", "bad configuration", "status: {conditions: [{type: Available, status: 'True'}, {type: Reconciled, status: 'False', reason: ReconciliationFailed}]}", degraded, "ReconciliationFailed"},
			{"Alertmanager", "paused", "spec: {paused: true}", suspended, ""},
		},
		"operator.victoriametrics.com": {
			{"VMAgent", "operational", "status: {updateStatus: operational}", healthy, "status.updateStatus"},
			{"VMCluster", "expanding in an older release", "status: {clusterStatus: expanding}", progressing, "status.clusterStatus"},
			{"VMSingle", "failed", "status: {updateStatus: failed, singleStatus: operational, reason: no disk}", degraded, "no disk"},
			{"VMAuth", "paused", "spec: {paused: true}", suspended, "spec.paused"},
		},
	}
}
