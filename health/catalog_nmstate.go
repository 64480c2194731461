package health

import "slices"

func nmState() []entry {
	return []entry{kinds("nmstate.io", "NodeNetworkConfigurationPolicy").by(ByConditions{
		// A policy that selects no node lies idle.
		Suspended:   slices.Concat(isTrue("Ignored"), falseFor("Available", "NoMatchingNode")),
		Degraded:    isTrue("Degraded"),
		Progressing: isTrue("Progressing"),
		Healthy:     isTrue("Available"),
	}.judge)}
}
