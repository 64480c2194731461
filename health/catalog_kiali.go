package health

func kiali() []entry {
	return []entry{kinds("kiali.io", "Kiali").by(ByConditions{
		Degraded:    isTrue("Failure"),
		Progressing: trueFor("Running", "Running"),
		// The Ansible operator's Running stays True between runs, with this reason if the last one went well.
		Healthy: []Condition{{Type: "*", Reasons: []string{"Successful"}}},
	}.judge)}
}
