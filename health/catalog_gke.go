package health

import "strings"

func gkeNetworking() []entry {
	return []entry{kinds("networking.gke.io", "ManagedCertificate").by(gkeFailedDomain, ByPhase{
		Path:     "status.certificateStatus",
		Healthy:  []string{"Active"},
		Degraded: []string{"ProvisioningFailed", "RenewalFailed"},
		Failed:   []string{"ProvisioningFailedPermanently"},
	}.judge)}
}

func gkeFailedDomain(obj field) Result {
	for _, domain := range obj.at("status.domainStatus").items() {
		if state := domain.get("status").text(); strings.HasPrefix(state, "Failed") {
			return resultf(Degraded, "domain %s is %s", domain.get("domain").text(), state)
		}
	}
	return Result{}
}
