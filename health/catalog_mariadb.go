package health

func mariaDB() []entry {
	ready := ByConditions{Suspended: falseFor("Ready", "Suspended"), Degraded: falseFor("Ready", "*Failed"), Healthy: isTrue("Ready")}
	// Complete is True for a job that has failed, too.
	complete := ByConditions{
		Suspended: falseFor("Complete", "*Suspended"),
		Failed:    trueFor("Complete", "JobFailed"),
		Degraded:  []Condition{{Type: "Complete", Status: "*", Reasons: []string{"*Failed"}}},
		Healthy:   isTrue("Complete"),
	}
	var all []entry
	for _, group := range []string{"k8s.mariadb.com", "mariadb.mmontes.io"} {
		all = append(all,
			kinds(group, "MariaDB").by(suspendedBy("spec.suspend"), ready.judge),
			kinds(group, "Database", "Grant", "User").by(ready.judge),
			kinds(group, "Backup", "Restore", "SqlJob").by(suspendedBy("spec.schedule.suspend"), complete.judge),
		)
	}
	return all
}
