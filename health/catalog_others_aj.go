package health

import (
	"cmp"
	"slices"
)

// The projects from a to j that have one rule each.

func zalandoPostgres() []entry {
	return []entry{kinds("acid.zalan.do", "postgresql").by(ByPhase{
		Path:     "status.PostgresClusterStatus",
		Healthy:  []string{"Running"},
		Degraded: []string{"CreateFailed", "UpdateFailed", "SyncFailed", "Invalid"},
	}.judge)}
}

func openShiftApps() []entry {
	rollout := ByConditions{Failed: isFalse("Progressing"), Degraded: isTrue("ReplicaFailure"), Healthy: trueFor("Progressing", "NewReplicationControllerAvailable")}
	return []entry{kinds("apps.openshift.io", "DeploymentConfig").by(suspendedBy("spec.paused"),
		passOn(Healthy, rollout.judge), ByReplicas{CountPaths: []string{"status.availableReplicas"}}.judge)}
}

func sealedSecrets() []entry {
	return []entry{kinds("bitnami.com", "SealedSecret").by(decidedBy("Synced"))}
}

func camelK() []entry {
	return []entry{kinds("camel.apache.org", "Integration").by(
		ByConditions{Degraded: falseFor("Ready", "Error")}.judge,
		ByPhase{Degraded: []string{"Error"}}.judge,
		ByConditions{Healthy: isTrue("Ready")}.judge,
	)}
}

func dataImporter() []entry {
	return []entry{kinds("cdi.kubevirt.io", "DataVolume").by(
		passOn(Progressing, ByPhase{
			// Like a claim, it is filled only once a later wave uses it.
			Healthy:   []string{"Succeeded", "WaitForFirstConsumer", "PendingPopulation"},
			Suspended: []string{"Paused"},
			Failed:    []string{"Failed"},
		}.judge),
		ByConditions{Degraded: falseFor("Running", "*Error*", "*BackOff", "*Failed"), Healthy: isTrue("Ready")}.judge,
	)}
}

func clickHouse() []entry {
	state := ByPhase{Path: "status.status", MessagePath: "status.error", Healthy: []string{"Completed"}, Degraded: []string{"Aborted", "Failed"}}
	return []entry{
		kinds("clickhouse.altinity.com", "ClickHouseInstallation").by(state.judge),
		kinds("clickhouse-keeper.altinity.com", "ClickHouseKeeperInstallation").by(state.judge),
	}
}

func coralogix() []entry {
	return []entry{kinds("coralogix.com", "Alert", "RecordingRuleGroupSet").by(decidedBy("RemoteSynced"))}
}

// spinKube reads the conditions that a SpinApp copies from its Deployment.
func spinKube() []entry {
	rollout := ByConditions{
		Failed:      falseFor("Progressing", "ProgressDeadlineExceeded"),
		Progressing: trueFor("Progressing", "NewReplicaSetCreated", "FoundNewReplicaSet", "ReplicaSetUpdated"),
		Healthy:     isTrue("Available"),
	}
	return []entry{kinds("core.spinkube.dev", "SpinApp").by(passOn(Healthy, rollout.judge), ByReplicas{}.judge)}
}

func datadog() []entry {
	return []entry{kinds("datadoghq.com", "DatadogMetric").by(
		ByConditions{Degraded: isTrue("Error")}.judge,
		// The query is not run, and so is not Valid, until an autoscaler uses it.
		passOn(Progressing, ByConditions{Healthy: isFalse("Active")}.judge),
		decidedBy("Valid"),
	)}
}

func atlas() []entry {
	return []entry{kinds("db.atlasgo.io", "AtlasMigration", "AtlasSchema").by(
		ByConditions{Progressing: falseFor("Ready", "Reconciling", "GettingDevDB", "ApprovalPending")}.judge,
		ByConditions{Degraded: slices.Concat(isTrue("Stalled"), isFalse("Ready")), Healthy: isTrue("Ready")}.judge,
	)}
}

func flagger() []entry {
	// Failed is not final: the analysis starts again by itself when the same sync changes the workload.
	phase := ByPhase{Healthy: []string{"Initialized", "Succeeded"}, Suspended: []string{"Waiting", "WaitingPromotion"}, Degraded: []string{"Failed"}}
	return []entry{kinds("flagger.app", "Canary").by(suspendedBy("spec.suspend"), func(obj field) Result {
		return phase.judge(obj).because(conditionsOf(obj).find("Promoted").message)
	})}
}

func iamManager() []entry {
	return []entry{kinds("iammanager.keikoproj.io", "Iamrole").by(ByPhase{
		Path:        "status.state",
		MessagePath: "status.errorDescription",
		Healthy:     []string{"Ready"},
		Degraded:    []string{"Error", "PolicyNotAllowed", "RoleNameNotAvailable", "RolesMaxLimitReached"},
	}.judge)}
}

func istioOperator() []entry {
	states := ByPhase{Healthy: []string{"HEALTHY"}, Degraded: []string{"ERROR", "ACTION_REQUIRED"}}
	return []entry{kinds("install.istio.io", "IstioOperator").by(needsStatus, func(obj field) Result {
		state := obj.at("status.status").enumerated("NONE", "UPDATING", "RECONCILING", "HEALTHY", "ERROR", "ACTION_REQUIRED")
		return states.verdict(state).because("the installation is "+cmp.Or(state, "NONE"), obj.at("status.message").text())
	})}
}

func jaeger() []entry {
	return []entry{kinds("jaegertracing.io", "Jaeger").by(ByPhase{Healthy: []string{"Running"}, Degraded: []string{"Failed"}}.judge)}
}
