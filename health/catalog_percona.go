package health

func percona() []entry {
	state := ByPhase{
		Path:        "status.state",
		Healthy:     []string{"ready"},
		Suspended:   []string{"paused"},
		Progressing: []string{"initializing", "stopping"},
		Degraded:    []string{"error"},
		Otherwise:   Unknown,
	}
	rules := []rule{suspendedBy("spec.pause"), needsStatus, staleness, perconaStateless, perconaMessages(state.judge)}
	return []entry{
		kinds("psmdb.percona.com", "PerconaServerMongoDB").by(rules...),
		kinds("pxc.percona.com", "PerconaXtraDBCluster").by(rules...),
	}
}

// perconaStateless recognises a status that lacks the state, which the operators write with every one.
func perconaStateless(obj field) Result {
	if obj.at("status.state").text() == "" {
		return resultf(Unknown, "the status has no state")
	}
	return Result{}
}

// perconaMessages adds status.message where it is a list, as it is for XtraDB.
func perconaMessages(state rule) rule {
	return func(obj field) Result {
		result := state(obj)
		for _, message := range obj.lenient().at("status.message").items() {
			result = result.because(message.text())
		}
		return result
	}
}
