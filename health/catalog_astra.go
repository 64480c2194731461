package health

func netAppAstra() []entry {
	const group = "astra.netapp.io"
	vault := ByPhase{Path: "status.state", MessagePath: "status.error", Healthy: []string{"Available"}, Degraded: []string{"Failed", "Error"}}
	run := ByPhase{
		Path:        "status.state",
		MessagePath: "status.error",
		Healthy:     []string{"Completed"},
		Degraded:    []string{"Error"}, // tried again
		Failed:      []string{"Failed"},
	}
	return []entry{
		kinds(group, "AppVault").by(vault.judge),
		kinds(group, "Application").by(decidedBy("Ready")),
		kinds(group, "Backup", "ExecHooksRun", "ResourceBackup", "ResticVolumeBackup", "Snapshot").by(run.judge),
		kinds(group, "ExecHook", "Schedule").by(assessAstraSwitch),
	}
}

// assessAstraSwitch judges configuration that has no status, and is on by default.
func assessAstraSwitch(obj field) Result {
	if enabled := obj.at("spec.enabled"); enabled.present() && !enabled.isTrue() {
		return resultf(Suspended, "spec.enabled is false")
	}
	return resultf(Healthy, "it is enabled")
}
