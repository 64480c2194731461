package health

import "slices"

// catalogAToJ lists the projects whose first API group sorts from a to j.
func catalogAToJ() []entry {
	return slices.Concat(
		apacheFlink(),
		argo(),
		atlas(),
		camelK(),
		certManager(),
		clickHouse(),
		clusterAPI(),
		configConnectorOperator(),
		coralogix(),
		crossplane(),
		dataImporter(),
		datadog(),
		elasticCloud(),
		externalSecrets(),
		flagger(),
		flux(),
		gardener(),
		gatewayAPI(),
		glooEdge(),
		grafana(),
		humio(),
		iamManager(),
		istioOperator(),
		jaeger(),
		kruiseWorkloads(),
		netAppAstra(),
		openShiftApps(),
		rookStorage(),
		sealedSecrets(),
		spinKube(),
		threeScale(),
		zalandoPostgres(),
	)
}
