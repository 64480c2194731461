package health

func assessAPIService(obj field) Result {
	available := conditionsOf(obj).find("Available")
	if available.isTrue() {
		return resultf(Healthy, "the API is available")
	}
	return resultf(Progressing, "the API is not available").because(available.why())
}

func assessCRD(obj field) Result {
	all := conditionsOf(obj)
	for _, c := range all {
		switch {
		case c.kind == "Terminating" && c.isTrue():
			return resultf(Progressing, "the definition is being deleted").because(c.why())
		case c.kind == "NamesAccepted" && c.isFalse():
			return failedf("the names are not accepted").because(c.why())
		case c.kind == "NonStructuralSchema" && c.isTrue():
			return resultf(Degraded, "the schema is not structural").because(c.why())
		case c.kind == "Established" && !c.isTrue() && c.reason == "Installing":
			return resultf(Progressing, "the definition is being installed")
		}
	}
	switch established := all.find("Established"); {
	case established.isTrue():
		return resultf(Healthy, "the definition is established")
	case established.present():
		return resultf(Degraded, "the definition is not established").because(established.why())
	}
	// Several controllers write the conditions, and this one's need not come first.
	return resultf(Progressing, "waiting for the definition to be established")
}
