package catalog

import (
	"slices"

	"github.com/syncline-io/syncline/health/internal/check"
)

// Resources outside the cluster: Ansible jobs, AWS, Google Cloud, Pulumi and SAP BTP.

func ansibleTower() []entry {
	return []entry{kinds("AnsibleJob").by(check.ByPhase{
		Path: "status.ansibleJobResult.status", Healthy: []string{"successful"}, Failed: []string{"failed", "error", "canceled"},
	}.Judge)}
}

// awsControllers covers AWS Controllers for Kubernetes, whose kinds all share one runtime.
func awsControllers() []entry {
	return []entry{kinds("*").by(check.ByConditions{
		Degraded:    isTrue("ACK.Terminal"),
		Progressing: isTrue("ACK.Recoverable"),
		Healthy:     isTrue("ACK.ResourceSynced"),
	}.Judge)}
}

func cloudSQL() []entry {
	return []entry{kinds("*").by(check.ByConditions{
		Degraded: falseFor("Ready", "*Failed", "DependencyNotFound", "DependencyInvalid", "ManagementConflict"),
		Healthy:  isTrue("Ready"),
	}.Judge)}
}

func configConnectorOperator() []entry {
	return []entry{kinds("ConfigConnector", "ConfigConnectorContext").by(check.Staleness, assessConfigConnectorOperator)}
}

func assessConfigConnectorOperator(obj check.Field) check.Result {
	switch healthy := obj.At("status.healthy"); {
	case !healthy.Present():
		return check.AwaitingStatus()
	case healthy.IsTrue():
		return check.Resultf(check.Healthy, "status.healthy is true")
	}
	result := check.Resultf(check.Degraded, "status.healthy is false")
	for _, failure := range obj.At("status.errors").Items() {
		result = result.Because(failure.Text())
	}
	return result
}

func pulumi() []entry {
	return []entry{kinds("Stack").by(
		check.ByConditions{Degraded: isTrue("Stalled"), Progressing: isTrue("Reconciling"), Healthy: isTrue("Ready")}.Judge,
	)}
}

func sapServiceOperator() []entry {
	// Ready stays True during an update. Succeeded has the outcome of the last operation.
	return []entry{kinds("ServiceBinding", "ServiceInstance").by(check.ByConditions{
		Degraded:    slices.Concat(isTrue("Failed"), falseFor("Succeeded", "*Failed")),
		Progressing: isFalse("Succeeded"),
		Healthy:     isTrue("Ready"),
	}.Judge)}
}
