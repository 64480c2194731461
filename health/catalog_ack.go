package health

// awsControllers covers AWS Controllers for Kubernetes, whose kinds all share one runtime.
func awsControllers() []entry {
	return []entry{kinds("*.services.k8s.aws", "*").by(ByConditions{
		Degraded:    isTrue("ACK.Terminal"),
		Progressing: isTrue("ACK.Recoverable"),
		Healthy:     isTrue("ACK.ResourceSynced"),
	}.judge)}
}
