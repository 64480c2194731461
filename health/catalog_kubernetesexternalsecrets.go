package health

import "strings"

// kubernetesExternalSecrets is the forerunner of the External Secrets Operator.
func kubernetesExternalSecrets() []entry {
	return []entry{kinds("kubernetes-client.io", "ExternalSecret").by(staleness, func(obj field) Result {
		switch outcome := obj.at("status.status").text(); {
		case outcome == "SUCCESS":
			return resultf(Healthy, "the Secret is in sync")
		case strings.HasPrefix(outcome, "ERROR"):
			return Result{Status: Degraded, Message: outcome}
		}
		return awaitingStatus()
	})}
}
