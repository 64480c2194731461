package health

func externalSecrets() []entry {
	const group = "external-secrets.io"
	return []entry{
		kinds(group, "ExternalSecret", "PushSecret", "SecretStore", "ClusterSecretStore").by(decidedBy("Ready")),
		kinds(group, "ClusterExternalSecret", "ClusterPushSecret").by(assessClusterExternalSecret),
	}
}

// assessClusterExternalSecret reads the last condition only: older releases append one for every change of state.
func assessClusterExternalSecret(obj field) Result {
	all := conditionsOf(obj)
	return ByConditions{
		Degraded: append(isTrue("NotReady", "PartiallyReady"), isFalse("Ready")...),
		Healthy:  isTrue("Ready"),
	}.judgeList(obj, all[max(len(all)-1, 0):])
}
