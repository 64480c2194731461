package health

func humio() []entry {
	const group = "core.humio.com"
	state := ByPhase{
		Path:        "status.state",
		Healthy:     []string{"Exists", "Running"},
		Progressing: []string{"Pending", "Bootstrapping", "Restarting", "Upgrading"},
		Degraded:    []string{"ConfigError"},
		Otherwise:   Unknown,
	}
	return []entry{
		kinds(group, "HumioCluster").by(state.judge).observing(plausibleGeneration),
		kinds(group, "HumioAction", "HumioAlert", "HumioIngestToken", "HumioParser", "HumioRepository", "HumioView").
			by(staleness, assessHumioAbsence, state.judge),
	}
}

func assessHumioAbsence(obj field) Result {
	if obj.at("status.state").text() == "NotFound" {
		return resultf(Missing, "it does not exist in the Humio cluster")
	}
	return Result{}
}
