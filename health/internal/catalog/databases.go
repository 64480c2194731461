package catalog

import (
	"slices"

	"github.com/syncline-io/syncline/health/internal/check"
)

// Databases: Atlas, ClickHouse, CloudNativePG, MariaDB, Percona, Rook Cassandra, Solr and Zalando Postgres.

func atlas() []entry {
	return []entry{kinds("AtlasMigration", "AtlasSchema").by(
		check.ByConditions{Progressing: falseFor("Ready", "Reconciling", "GettingDevDB", "ApprovalPending")}.Judge,
		check.ByConditions{Degraded: slices.Concat(isTrue("Stalled"), isFalse("Ready")), Healthy: isTrue("Ready")}.Judge,
	)}
}

func clickHouse() []entry { return []entry{kinds("ClickHouseInstallation").by(assessClickHouse)} }

func clickHouseKeeper() []entry {
	return []entry{kinds("ClickHouseKeeperInstallation").by(assessClickHouse)}
}

func assessClickHouse(obj check.Field) check.Result {
	return check.ByPhase{Path: "status.status", MessagePath: "status.error", Healthy: []string{"Completed"}, Degraded: []string{"Aborted", "Failed"}}.Judge(obj)
}

func cloudNativePG() []entry {
	// The operator's phases are sentences. Those not listed are Progressing: steps of setting up, scaling and upgrading.
	phase := check.ByPhase{
		MessagePath: "status.phaseReason",
		Healthy:     []string{"Cluster in healthy state"},
		Suspended:   []string{"Waiting for user action"},
		Failed:      []string{"Cluster is unrecoverable and needs manual intervention", "Cluster is in an unrecoverable state, needs manual intervention"},
		Degraded: []string{
			"Failing over",
			"Unable to create required cluster objects",
			"Invalid cluster definition",
			"Cluster has incomplete or invalid image catalog",
			"Cluster cannot proceed to reconciliation due to an unknown plugin being required",
			"Cluster cannot proceed to reconciliation due to an error while interacting with plugins",
			"Cluster cannot execute instance online upgrade due to missing architecture binary",
		},
	}
	// The phase alone is not enough: it has no generation to show that it is stale, and stays healthy during hibernation.
	instances := check.ByReplicas{DesiredPath: "spec.instances", CountPaths: []string{"status.readyInstances"}}
	return []entry{kinds("Cluster").by(cloudNativePGHalted, healthyUnless(phase.Judge, instances.Judge))}
}

func cloudNativePGHalted(obj check.Field) check.Result {
	annotations := obj.At("metadata.annotations")
	switch {
	case annotations.Get("cnpg.io/reconciliationLoop").Text() == "disabled":
		return check.Resultf(check.Suspended, "cnpg.io/reconciliationLoop is disabled")
	case annotations.Get("cnpg.io/hibernation").Text() == "on":
		return check.Resultf(check.Suspended, "cnpg.io/hibernation is on")
	}
	return check.Result{}
}

func mariaDB() []entry {
	ready := check.ByConditions{Suspended: falseFor("Ready", "Suspended"), Degraded: falseFor("Ready", "*Failed"), Healthy: isTrue("Ready")}
	// Complete is also True for a job that has failed.
	complete := check.ByConditions{
		Suspended: falseFor("Complete", "*Suspended"),
		Failed:    trueFor("Complete", "JobFailed"),
		Degraded:  []check.ConditionPattern{{Type: "Complete", Status: "*", Reasons: []string{"*Failed"}}},
		Healthy:   isTrue("Complete"),
	}
	return []entry{
		kinds("MariaDB").by(suspendedBy("spec.suspend"), ready.Judge),
		kinds("Database", "Grant", "User").by(ready.Judge),
		kinds("Backup", "Restore", "SqlJob").by(suspendedBy("spec.schedule.suspend"), complete.Judge),
	}
}

func perconaMongoDB() []entry { return percona("PerconaServerMongoDB") }

func perconaXtraDB() []entry { return percona("PerconaXtraDBCluster") }

func percona(kind string) []entry {
	return []entry{kinds(kind).by(suspendedBy("spec.pause"), check.NeedsStatus, check.Staleness, assessPerconaState)}
}

func assessPerconaState(obj check.Field) check.Result {
	// The operators never write a status without the state.
	if obj.At("status.state").Text() == "" {
		return check.Resultf(check.Unknown, "the status has no state")
	}
	result := check.ByPhase{
		Path:        "status.state",
		Healthy:     []string{"ready"},
		Suspended:   []string{"paused"},
		Progressing: []string{"initializing", "stopping"},
		Degraded:    []string{"error"},
		Otherwise:   check.Unknown,
	}.Judge(obj)
	// For XtraDB, status.message is a list.
	for _, message := range obj.Lenient().At("status.message").Items() {
		result = result.Because(message.Text())
	}
	return result
}

func rookCassandra() []entry {
	return []entry{kinds("Cluster").by(check.NeedsStatus, assessCassandraRacks)}
}

func assessCassandraRacks(obj check.Field) check.Result {
	for _, rack := range obj.At("spec.datacenter.racks").Items() {
		name, desired := rack.Get("name").Text(), rack.Get("members").Count()
		if ready := obj.Get("status", "racks", name, "readyMembers").Count(); ready < desired {
			return check.Resultf(check.Progressing, "%d of %d members of the rack %s are ready", ready, desired, name)
		}
	}
	return check.Resultf(check.Healthy, "the members of all racks are ready")
}

func solr() []entry {
	return []entry{kinds("SolrCloud").by(
		check.ByReplicas{CountPaths: []string{"status.readyReplicas", "status.upToDateNodes"}, TotalPath: "status.replicas"}.Judge,
	)}
}

func zalandoPostgres() []entry {
	return []entry{kinds("postgresql").by(check.ByPhase{
		Path:     "status.PostgresClusterStatus",
		Healthy:  []string{"Running"},
		Degraded: []string{"CreateFailed", "UpdateFailed", "SyncFailed", "Invalid"},
	}.Judge)}
}
