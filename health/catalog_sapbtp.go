package health

import "slices"

func sapServiceOperator() []entry {
	// Ready stays True through an update; Succeeded tells of the last operation.
	return []entry{kinds("services.cloud.sap.com", "ServiceBinding", "ServiceInstance").by(ByConditions{
		Degraded:    slices.Concat(isTrue("Failed"), falseFor("Succeeded", "*Failed")),
		Progressing: isFalse("Succeeded"),
		Healthy:     isTrue("Ready"),
	}.judge)}
}
