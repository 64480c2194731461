package health

func assessService(obj field) Result {
	if obj.get("spec", "type").text() == "LoadBalancer" {
		return assessLoadBalancer(obj)
	}
	return Result{Status: Healthy}
}

func assessLoadBalancer(obj field) Result {
	entries := obj.get("status", "loadBalancer", "ingress").items()
	if len(entries) == 0 {
		return resultf(Progressing, "waiting for a load balancer address")
	}
	return resultf(Healthy, "the load balancer is assigned").
		because(entries[0].get("hostname").text(), entries[0].get("ip").text())
}
