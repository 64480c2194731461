package health

func pulumi() []entry {
	return []entry{kinds("pulumi.com", "Stack").by(
		ByConditions{Degraded: isTrue("Stalled"), Progressing: isTrue("Reconciling"), Healthy: isTrue("Ready")}.judge,
	)}
}
