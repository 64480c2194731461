package catalog_test

func securityTables() tables {
	return tables{
		"cert-manager.io": {
			{"Certificate", "issued", conditions(`{type: Ready, status: "True"}`), healthy, ""},
			{"Certificate", "issuing", conditions(`{type: Ready, status: "False"}, {type: Issuing, status: "True", reason: DoesNotExist}`), progressing, "DoesNotExist"},
			{"Certificate", "refused", conditions(`{type: Ready, status: "False", message: no such issuer}, {type: Issuing, status: "False"}`), degraded, "no such issuer"},
			{"Certificate", "changed", changed + conditions(`{type: Ready, status: "True", observedGeneration: 1}`), progressing, "generation 2"},
			{"ClusterIssuer", "registered", conditions(`{type: Ready, status: "True"}`), healthy, ""},
			{"ClusterIssuer", "without its key", conditions(`{type: Ready, status: "False", reason: ErrGetKeyPair}`), degraded, "ErrGetKeyPair"},
			{"CertificateRequest", "signed", conditions(`{type: Ready, status: "True", reason: Issued}`), healthy, "Issued"},
			{"CertificateRequest", "pending", conditions(`{type: Ready, status: "False", reason: Pending}`), progressing, "Pending"},
			{"CertificateRequest", "denied", conditions(`{type: Denied, status: "True"}`), failed, "Denied is True"},
		},
		"certmanager.k8s.io": {
			{"Certificate", "issued", conditions(`{type: Ready, status: "True"}`), healthy, "Ready is True"},
			{"Certificate", "renewing", conditions(`{type: Ready, status: "False"}, {type: Issuing, status: "True"}`), progressing, "Issuing is True"},
			{"Issuer", "without its key", conditions(`{type: Ready, status: "False", reason: NoKey}`), degraded, "NoKey"},
		},
		"networking.gke.io": {
			{"ManagedCertificate", "active", "status: {certificateStatus: Active}", healthy, "Active"},
			{"ManagedCertificate", "provisioning", "status: {certificateStatus: Provisioning}", progressing, "Provisioning"},
			{"ManagedCertificate", "one domain fails", "status: {certificateStatus: Provisioning, domainStatus: [{domain: shop.example, status: FailedNotVisible}]}", degraded, "shop.example is FailedNotVisible"},
			{"ManagedCertificate", "given up", "status: {certificateStatus: ProvisioningFailedPermanently}", failed, "Permanently"},
		},
		"external-secrets.io": {
			{"ExternalSecret", "synced", conditions(`{type: Ready, status: "True"}`), healthy, ""},
			{"ExternalSecret", "denied", conditions(`{type: Ready, status: "False", reason: SecretSyncedError}`), degraded, "SecretSyncedError"},
			{"ClusterExternalSecret", "recovered", conditions(`{type: NotReady, status: "True"}, {type: Ready, status: "True"}`), healthy, ""},
			{"ClusterExternalSecret", "relapsed", conditions(`{type: Ready, status: "True"}, {type: PartiallyReady, status: "True"}`), degraded, "PartiallyReady"},
			{"ClusterExternalSecret", "not ready", conditions(`{type: Ready, status: "False"}`), degraded, ""},
			{"SecretStore", "validating", conditions(`{type: Ready, status: "Unknown"}`), progressing, "Ready is Unknown"},
		},
		"kubernetes-client.io": {
			{"ExternalSecret", "synced", "status: {status: SUCCESS}", healthy, "in sync"},
			{"ExternalSecret", "changed", "metadata: {generation: 2}, status: {status: SUCCESS, observedGeneration: 1}", progressing, "generation 2"},
			{"ExternalSecret", "denied", `status: {status: "ERROR, no access"}`, degraded, "no access"},
		},
		"onepassword.com": {
			{"OnePasswordItem", "synced", conditions(`{type: Ready, status: "True"}`), healthy, "Ready is True"},
			{"OnePasswordItem", "syncing", conditions(`{type: Ready, status: "Unknown"}`), progressing, "Ready is Unknown"},
			{"OnePasswordItem", "not found", conditions(`{type: Ready, status: "False", reason: NoItem}`), degraded, "NoItem"},
		},
		"bitnami.com": {
			{"SealedSecret", "unsealed", conditions(`{type: Synced, status: "True"}`), healthy, "Synced is True"},
			{"SealedSecret", "changed", `metadata: {generation: 2}, status: {observedGeneration: 1, conditions: [{type: Synced, status: "True"}]}`, progressing, "generation 2"},
			{"SealedSecret", "sealed with another key", conditions(`{type: Synced, status: "False", reason: WrongKey}`), degraded, "WrongKey"},
		},
		"k8s.keycloak.org": {
			{"Keycloak", "ready", conditions(`{type: Ready, status: "True"}, {type: HasErrors, status: "False"}`), healthy, "Ready is True"},
			{"Keycloak", "rolling", conditions(`{type: Ready, status: "True"}, {type: RollingUpdate, status: "True"}`), progressing, "RollingUpdate"},
			{"Keycloak", "with errors", conditions(`{type: Ready, status: "True"}, {type: HasErrors, status: "True"}`), degraded, "HasErrors"},
		},
		"iammanager.keikoproj.io": {
			{"Iamrole", "ready", "status: {state: Ready}", healthy, "Ready"},
			{"Iamrole", "creating", "status: {state: CreateInProgress}", progressing, "CreateInProgress"},
			{"Iamrole", "refused", "status: {state: PolicyNotAllowed, errorDescription: too broad}", degraded, "too broad"},
		},
		"kyverno.io": {
			{"ClusterPolicy", "ready", conditions(`{type: Ready, status: "True"}`), healthy, "Ready is True"},
			{"Policy", "ready in an older release", "status: {ready: true}", healthy, "status.ready"},
			{"Policy", "without its webhooks", `status: {ready: true, conditions: [{type: Ready, status: "False"}]}`, progressing, "Ready is False"},
		},
		"policy.open-cluster-management.io": {
			{"Policy", "compliant", "status: {compliant: Compliant}", healthy, "Compliant"},
			{"Policy", "disabled", "spec: {disabled: true}", healthy, "no cluster"},
			{"Policy", "placed on no cluster", "status: {placement: [{placement: edge}]}", healthy, "no cluster"},
			{"Policy", "being evaluated", "status: {placement: [{placement: edge}], status: [{clustername: north}]}", progressing, "status.compliant"},
			{"CertificatePolicy", "violated", "status: {compliant: NonCompliant}", degraded, "NonCompliant"},
			{"ConfigurationPolicy", "changed", "metadata: {generation: 2}, status: {compliant: Compliant, lastEvaluatedGeneration: 1}", progressing, "generation 2"},
			{"OperatorPolicy", "violated", conditions(`{type: Compliant, status: "False"}`), degraded, "Compliant is False"},
		},
	}
}
