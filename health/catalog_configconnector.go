package health

func configConnectorOperator() []entry {
	return []entry{kinds("core.cnrm.cloud.google.com", "ConfigConnector", "ConfigConnectorContext").by(staleness, assessConfigConnectorOperator)}
}

func assessConfigConnectorOperator(obj field) Result {
	switch healthy := obj.at("status.healthy"); {
	case !healthy.present():
		return awaitingStatus()
	case healthy.isTrue():
		return resultf(Healthy, "status.healthy is true")
	}
	result := resultf(Degraded, "status.healthy is false")
	for _, failure := range obj.at("status.errors").items() {
		result = result.because(failure.text())
	}
	return result
}
