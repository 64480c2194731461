package health

func kyverno() []entry {
	// Ready is False until the webhooks are configured. Older releases have only status.ready.
	return []entry{kinds("kyverno.io", "Policy", "ClusterPolicy").by(func(obj field) Result {
		if !conditionsOf(obj).find("Ready").present() && obj.at("status.ready").isTrue() {
			return resultf(Healthy, "status.ready is true")
		}
		return ByConditions{Healthy: isTrue("Ready")}.judge(obj)
	})}
}
