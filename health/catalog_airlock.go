package health

func airlock() []entry {
	return []entry{
		kinds("microgateway.airlock.com",
			"AccessControlPolicy", "ContentSecurityPolicy", "CustomResponsePolicy", "DenyRules", "EnvoyExtensionPolicy",
			"ICAPPolicy", "RateLimitPolicy",
		).by(worstListed("status.ancestors", "a gateway to accept the policy", func(obj, ancestor field) Result {
			accepted := ByConditions{Degraded: isFalse("Accepted", "ResolvedRefs"), Healthy: isTrue("Accepted")}
			result := accepted.judgeList(obj, readConditions(ancestor.get("conditions")))
			result.Message = join(ancestor.at("ancestorRef.name").text(), result.Message)
			return result
		})),
	}
}
