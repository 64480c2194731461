package health

func keycloak() []entry {
	return []entry{
		kinds("k8s.keycloak.org", "Keycloak").by(ByConditions{
			Degraded: isTrue("HasErrors"), Progressing: isTrue("RollingUpdate"), Healthy: isTrue("Ready"),
		}.judge),
	}
}
