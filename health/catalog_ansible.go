package health

func ansibleTower() []entry {
	return []entry{kinds("tower.ansible.com", "AnsibleJob").by(ByPhase{
		Path: "status.ansibleJobResult.status", Healthy: []string{"successful"}, Failed: []string{"failed", "error", "canceled"},
	}.judge)}
}
