package builtin

import "github.com/syncline-io/syncline/health/internal/check"

// The rules for what workloads rely on: Services, Ingresses, PersistentVolumeClaims, APIServices and CRDs.

func assessService(obj check.Field) check.Result {
	if obj.Get("spec", "type").Text() == "LoadBalancer" {
		return assessLoadBalancer(obj)
	}
	return check.Result{Status: check.Healthy}
}

func assessLoadBalancer(obj check.Field) check.Result {
	entries := obj.Get("status", "loadBalancer", "ingress").Items()
	if len(entries) == 0 {
		return check.Resultf(check.Progressing, "waiting for a load balancer address")
	}
	return check.Resultf(check.Healthy, "the load balancer is assigned").
		Because(entries[0].Get("hostname").Text(), entries[0].Get("ip").Text())
}

func assessClaim(obj check.Field) check.Result {
	switch phase := obj.Get("status", "phase").Text(); phase {
	case "Bound":
		return check.Resultf(check.Healthy, "the claim is bound")
	case "", "Pending":
		return check.Resultf(check.Progressing, "the claim is not bound to a volume yet")
	case "Lost":
		return check.Failedf("the claim has lost its volume").Because(obj.Get("spec", "volumeName").Text())
	default:
		return check.Resultf(check.Unknown, "the claim is in phase %q", phase)
	}
}

func assessAPIService(obj check.Field) check.Result {
	available := check.ConditionsOf(obj).Find("Available")
	if available.IsTrue() {
		return check.Resultf(check.Healthy, "the API is available")
	}
	return check.Resultf(check.Progressing, "the API is not available").Because(available.Why())
}

func assessCRD(obj check.Field) check.Result {
	all := check.ConditionsOf(obj)
	for _, c := range all {
		switch {
		case c.Type == "Terminating" && c.IsTrue():
			return check.Resultf(check.Progressing, "the definition is being deleted").Because(c.Why())
		case c.Type == "NamesAccepted" && c.IsFalse():
			return check.Failedf("the names are not accepted").Because(c.Why())
		case c.Type == "NonStructuralSchema" && c.IsTrue():
			return check.Resultf(check.Degraded, "the schema is not structural").Because(c.Why())
		case c.Type == "Established" && !c.IsTrue() && c.Reason == "Installing":
			return check.Resultf(check.Progressing, "the definition is being installed")
		}
	}
	switch established := all.Find("Established"); {
	case established.IsTrue():
		return check.Resultf(check.Healthy, "the definition is established")
	case established.Present():
		return check.Resultf(check.Degraded, "the definition is not established").Because(established.Why())
	}
	// Several controllers write a CRD's conditions, so others may be there before Established is.
	return check.Resultf(check.Progressing, "waiting for the definition to be established")
}
