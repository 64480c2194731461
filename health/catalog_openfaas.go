package health

func openFaaS() []entry {
	ready := ByConditions{Degraded: isTrue("Stalled"), Progressing: isTrue("Reconciling"), Healthy: isTrue("Ready")}
	return []entry{kinds("openfaas.com", "Function").by(healthyUnless(ready.judge, openFaaSReplicas))}
}

func openFaaSReplicas(obj field) Result {
	available := conditionsOf(obj).find("Healthy")
	switch {
	case !available.isFalse():
		return Result{}
	case obj.at("status.replicas").count() == 0:
		return resultf(Suspended, "scaled to zero")
	}
	return resultf(Progressing, "no replica is available")
}
