package health

func solr() []entry {
	return []entry{kinds("solr.apache.org", "SolrCloud").by(
		ByReplicas{CountPaths: []string{"status.readyReplicas", "status.upToDateNodes"}, TotalPath: "status.replicas"}.judge,
	)}
}
