package catalog

import "github.com/syncline-io/syncline/health/internal/check"

// Storage and backups: Astra, MinIO, bucket claims, Rook Ceph, Trident and volume snapshots.

func netAppAstra() []entry {
	vault := check.ByPhase{Path: "status.state", MessagePath: "status.error", Healthy: []string{"Available"}, Degraded: []string{"Failed", "Error"}}
	run := check.ByPhase{
		Path:        "status.state",
		MessagePath: "status.error",
		Healthy:     []string{"Completed"},
		Degraded:    []string{"Error"}, // not final: the controller tries again
		Failed:      []string{"Failed"},
	}
	return []entry{
		kinds("AppVault").by(vault.Judge),
		kinds("Application").by(decidedBy("Ready")),
		kinds("Backup", "ExecHooksRun", "ResourceBackup", "ResticVolumeBackup", "Snapshot").by(run.Judge),
		kinds("ExecHook", "Schedule").by(assessAstraSwitch),
	}
}

// assessAstraSwitch judges a kind that has no status by spec.enabled, which is true by default.
func assessAstraSwitch(obj check.Field) check.Result {
	if enabled := obj.At("spec.enabled"); enabled.Present() && !enabled.IsTrue() {
		return check.Resultf(check.Suspended, "spec.enabled is false")
	}
	return check.Resultf(check.Healthy, "it is enabled")
}

func minIO() []entry {
	// The operator's states are sentences. Those not listed are Progressing: steps of provisioning, updating and restarting.
	state := check.ByPhase{
		Path:    "status.currentState",
		Healthy: []string{"Initialized"},
		Degraded: []string{
			"Another MinIO Tenant already exists in the namespace",
			"Different versions across MinIO Pools",
			"Pool Decommissioning Not Allowed",
			"Statefulset not controlled by operator",
			"Tenant credentials are not set properly",
		},
	}
	quorum := check.ByPhase{Path: "status.healthStatus", MessagePath: "status.healthMessage", Degraded: []string{"red"}}
	return []entry{kinds("Tenant").by(healthyUnless(state.Judge, quorum.Judge))}
}

func objectBucket() []entry {
	return []entry{kinds("ObjectBucketClaim").by(check.ByPhase{Healthy: []string{"Bound"}, Degraded: []string{"Failed"}}.Judge)}
}

func rookCeph() []entry {
	phase := check.ByPhase{Healthy: []string{"Ready", "Connected"}, Degraded: []string{"Failure", "ReconcileFailed"}}
	return []entry{
		kinds("CephCluster").by(assessCephCluster),
		kinds("CephBlockPool", "CephFilesystem", "CephObjectStore", "CephObjectStoreUser").by(phase.Judge),
	}
}

// assessCephCluster reads Ceph's own health only once the operator is done, because Ceph reports warnings throughout
// its creation and its upgrades.
func assessCephCluster(obj check.Field) check.Result {
	operator := check.ByPhase{Healthy: []string{"Ready", "Connected", "Created"}, Degraded: []string{"Failure", "Error"}}
	if !obj.At("status.phase").Present() {
		operator.Path = "status.state"
	}
	if result := operator.Judge(obj); result.Status != check.Healthy {
		return result
	}
	return check.ByPhase{
		Path:     "status.ceph.health",
		Healthy:  []string{"HEALTH_OK"},
		Degraded: []string{"HEALTH_WARN", "HEALTH_ERR"},
	}.Judge(obj)
}

func trident() []entry {
	return []entry{
		kinds("TridentBackendConfig").by(
			check.ByPhase{Degraded: []string{"Lost"}}.Judge,
			healthyUnless(
				check.ByPhase{Path: "status.lastOperationStatus", Healthy: []string{"Success"}, Degraded: []string{"Failed"}}.Judge,
				check.ByPhase{Healthy: []string{"Bound"}}.Judge,
			),
		),
		kinds("TridentOrchestrator").by(
			check.ByPhase{Path: "status.status", Healthy: []string{"Installed"}, Degraded: []string{"Failed", "Error"}}.Judge,
		),
	}
}

func volumeSnapshots() []entry {
	return []entry{kinds("VolumeSnapshot", "VolumeSnapshotContent").by(func(obj check.Field) check.Result {
		switch failure := obj.At("status.error"); {
		case obj.At("status.readyToUse").IsTrue():
			return check.Resultf(check.Healthy, "ready to use")
		case failure.Present():
			return check.Resultf(check.Degraded, "the snapshot failed").Because(failure.Get("message").Text())
		}
		return check.Resultf(check.Progressing, "waiting for the snapshot to be ready to use")
	})}
}
