package catalog_test

func cloudTables() tables {
	return tables{
		"tower.ansible.com": {
			{"AnsibleJob", "successful", "status: {ansibleJobResult: {status: successful}}", healthy, "successful"},
			{"AnsibleJob", "running", "status: {ansibleJobResult: {status: running}}", progressing, "running"},
			{"AnsibleJob", "canceled", "status: {ansibleJobResult: {status: canceled}}", failed, "canceled"},
		},
		"*.services.k8s.aws": {
			{"Bucket", "synced", conditions(`{type: ACK.ResourceSynced, status: "True"}`), healthy, "ACK.ResourceSynced is True"},
			{"Bucket", "being retried", conditions(`{type: ACK.ResourceSynced, status: "True"}, {type: ACK.Recoverable, status: "True"}`), progressing, "ACK.Recoverable"},
			{"Table", "refused", conditions(`{type: ACK.Terminal, status: "True", reason: BadKey}`), degraded, "BadKey"},
		},
		"sql.cnrm.cloud.google.com": {
			{"SQLInstance", "up to date", conditions(`{type: Ready, status: "True", reason: UpToDate}`), healthy, "UpToDate"},
			{"SQLDatabase", "after its instance", conditions(`{type: Ready, status: "False", reason: DependencyNotReady}`), progressing, "DependencyNotReady"},
			{"SQLUser", "refused", conditions(`{type: Ready, status: "False", reason: UpdateFailed}`), degraded, "UpdateFailed"},
		},
		"core.cnrm.cloud.google.com": {
			{"ConfigConnector", "healthy", "status: {healthy: true}", healthy, "status.healthy is true"},
			{"ConfigConnector", "changed", "metadata: {generation: 2}, status: {healthy: true, observedGeneration: 1}", progressing, "generation 2"},
			{"ConfigConnectorContext", "with errors", "status: {healthy: false, errors: [no account, wrong mode]}", degraded, "no account: wrong mode"},
		},
		"pulumi.com": {
			{"Stack", "ready", conditions(`{type: Ready, status: "True"}`), healthy, "Ready is True"},
			{"Stack", "updating", conditions(`{type: Ready, status: "True"}, {type: Reconciling, status: "True"}`), progressing, "Reconciling is True"},
			{"Stack", "stalled", conditions(`{type: Stalled, status: "True", reason: SpecInvalid}`), degraded, "SpecInvalid"},
		},
		"services.cloud.sap.com": {
			{"ServiceInstance", "provisioned", conditions(`{type: Ready, status: "True"}, {type: Succeeded, status: "True"}`), healthy, "Ready is True"},
			{"ServiceInstance", "updating", conditions(`{type: Ready, status: "True"}, {type: Succeeded, status: "False", reason: UpdateInProgress}`), progressing, "UpdateInProgress"},
			{"ServiceBinding", "refused", conditions(`{type: Succeeded, status: "False", reason: CreateFailed}`), degraded, "CreateFailed"},
		},
	}
}
