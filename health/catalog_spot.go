package health

func spot() []entry {
	return []entry{kinds("spot.io", "SpotDeployment").by(
		suspendedBy("spec.paused"),
		ByPhase{Healthy: []string{"Healthy"}, Suspended: []string{"Paused"}, Degraded: []string{"Degraded"}}.judge,
	).observing(noGeneration)} // its observedGeneration is a hash
}
