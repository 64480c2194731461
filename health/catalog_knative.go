package health

import "slices"

func knative() []entry {
	return []entry{
		kinds("serving.knative.dev", "Service", "Configuration", "Revision", "Route", "DomainMapping").by(decidedBy("Ready")),
		// The operator's Ready is False, not Unknown, while its deployments start.
		kinds("operator.knative.dev", "KnativeServing", "KnativeEventing").by(ByConditions{
			Degraded: slices.Concat(falseFor("InstallSucceeded", "Error"), isFalse("VersionMigrationEligible")),
			Healthy:  isTrue("Ready"),
		}.judge),
	}
}
