package catalog

import (
	"slices"
	"strings"

	"github.com/syncline-io/syncline/health/internal/check"
)

// Certificates, secrets, identity and policy: cert-manager, GKE certificates, External Secrets, 1Password, Sealed
// Secrets, Keycloak, IAM Manager, Kyverno and Open Cluster Management.

func certManager() []entry {
	request := check.ByConditions{
		Failed:  slices.Concat(isTrue("Denied", "InvalidRequest"), falseFor("Ready", "Failed", "Denied")),
		Healthy: isTrue("Ready"),
	}
	return append(certManagerLegacy(), kinds("CertificateRequest").by(request.Judge))
}

// certManagerLegacy has the kinds that cert-manager also served in its former API group.
func certManagerLegacy() []entry {
	return []entry{
		// While a certificate is being issued, Ready is False and still describes the previous one.
		kinds("Certificate").by(check.ByConditions{Progressing: isTrue("Issuing")}.Judge, decidedBy("Ready")),
		kinds("Issuer", "ClusterIssuer").by(decidedBy("Ready")),
	}
}

func gkeNetworking() []entry {
	return []entry{kinds("ManagedCertificate").by(gkeFailedDomain, check.ByPhase{
		Path:     "status.certificateStatus",
		Healthy:  []string{"Active"},
		Degraded: []string{"ProvisioningFailed", "RenewalFailed"},
		Failed:   []string{"ProvisioningFailedPermanently"},
	}.Judge)}
}

func gkeFailedDomain(obj check.Field) check.Result {
	for _, domain := range obj.At("status.domainStatus").Items() {
		if state := domain.Get("status").Text(); strings.HasPrefix(state, "Failed") {
			return check.Resultf(check.Degraded, "domain %s is %s", domain.Get("domain").Text(), state)
		}
	}
	return check.Result{}
}

func externalSecrets() []entry {
	return []entry{
		kinds("ExternalSecret", "PushSecret", "SecretStore", "ClusterSecretStore").by(decidedBy("Ready")),
		kinds("ClusterExternalSecret", "ClusterPushSecret").by(assessClusterExternalSecret),
	}
}

// assessClusterExternalSecret reads the last condition only: older releases append one for every change of state.
func assessClusterExternalSecret(obj check.Field) check.Result {
	all := check.ConditionsOf(obj)
	return check.ByConditions{
		Degraded: append(isTrue("NotReady", "PartiallyReady"), isFalse("Ready")...),
		Healthy:  isTrue("Ready"),
	}.JudgeList(obj, all[max(len(all)-1, 0):])
}

// kubernetesExternalSecrets is the forerunner of the External Secrets Operator.
func kubernetesExternalSecrets() []entry {
	return []entry{kinds("ExternalSecret").by(check.Staleness, func(obj check.Field) check.Result {
		switch outcome := obj.At("status.status").Text(); {
		case outcome == "SUCCESS":
			return check.Resultf(check.Healthy, "the Secret is in sync")
		case strings.HasPrefix(outcome, "ERROR"):
			return check.Result{Status: check.Degraded, Message: outcome}
		}
		return check.AwaitingStatus()
	})}
}

func onePassword() []entry {
	return []entry{kinds("OnePasswordItem").by(decidedBy("Ready"))}
}

func sealedSecrets() []entry {
	return []entry{kinds("SealedSecret").by(decidedBy("Synced"))}
}

func keycloak() []entry {
	return []entry{
		kinds("Keycloak").by(check.ByConditions{
			Degraded: isTrue("HasErrors"), Progressing: isTrue("RollingUpdate"), Healthy: isTrue("Ready"),
		}.Judge),
	}
}

func iamManager() []entry {
	return []entry{kinds("Iamrole").by(check.ByPhase{
		Path:        "status.state",
		MessagePath: "status.errorDescription",
		Healthy:     []string{"Ready"},
		Degraded:    []string{"Error", "PolicyNotAllowed", "RoleNameNotAvailable", "RolesMaxLimitReached"},
	}.Judge)}
}

func kyverno() []entry {
	// Ready is False until the webhooks are configured. Older releases have only status.ready.
	return []entry{kinds("Policy", "ClusterPolicy").by(func(obj check.Field) check.Result {
		if !check.ConditionsOf(obj).Find("Ready").Present() && obj.At("status.ready").IsTrue() {
			return check.Resultf(check.Healthy, "status.ready is true")
		}
		return check.ByConditions{Healthy: isTrue("Ready")}.Judge(obj)
	})}
}

func openClusterManagement() []entry {
	compliance := check.ByPhase{Path: "status.compliant", Healthy: []string{"Compliant"}, Degraded: []string{"NonCompliant"}}.Judge
	return []entry{
		kinds("Policy").by(ocmNowhereInForce, compliance),
		kinds("CertificatePolicy").by(compliance),
		kinds("ConfigurationPolicy").by(compliance).observing(func(obj check.Field) (int64, bool) {
			return obj.At("status.lastEvaluatedGeneration").Generation()
		}),
		kinds("OperatorPolicy").by(decidedBy("Compliant")),
	}
}

// ocmNowhereInForce gives Healthy for a policy that is disabled or placed on no cluster, which never gets a
// status.compliant.
func ocmNowhereInForce(obj check.Field) check.Result {
	if obj.At("status.compliant").Text() != "" {
		return check.Result{}
	}
	placed := len(obj.At("status.placement").Items()) > 0
	if obj.At("spec.disabled").IsTrue() || placed && len(obj.At("status.status").Items()) == 0 {
		return check.Resultf(check.Healthy, "the policy applies to no cluster")
	}
	return check.Result{}
}
