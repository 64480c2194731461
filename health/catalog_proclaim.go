package health

import "slices"

func proclaim() []entry {
	return []entry{kinds("proclaim.dogmatiq.io", "DNSSDServiceInstance").by(
		ByConditions{Degraded: slices.Concat(isFalse("Adopted"), falseFor("Advertised", "*Error"))}.judge,
		proclaimCannotTell,
		ByConditions{Healthy: isTrue("Discoverable")}.judge,
	)}
}

// proclaimCannotTell recognises a controller whose own DNS queries fail, which says nothing of the records.
func proclaimCannotTell(obj field) Result {
	if c := conditionsOf(obj).find("Discoverable"); c.reason == "DiscoveryError" {
		return Result{Status: Unknown, Message: c.describe()}
	}
	return Result{}
}
