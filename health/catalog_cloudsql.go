package health

func cloudSQL() []entry {
	return []entry{kinds("sql.cnrm.cloud.google.com", "*").by(ByConditions{
		Degraded: falseFor("Ready", "*Failed", "DependencyNotFound", "DependencyInvalid", "ManagementConflict"),
		Healthy:  isTrue("Ready"),
	}.judge)}
}
