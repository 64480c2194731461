package health

func contour() []entry {
	return []entry{kinds("projectcontour.io", "HTTPProxy", "ExtensionService").by(contourValidity)}
}

// contourValidity adds the errors, to which the condition's own message only points.
func contourValidity(obj field) Result {
	// An orphan is sound, and waits for a parent to include it.
	result := first(ByConditions{Progressing: falseFor("Valid", "Orphaned")}.judge, decidedBy("Valid"))(obj)
	if result.Status != Degraded {
		return result
	}
	for _, c := range obj.at("status.conditions").items() {
		for _, detail := range readConditions(c.get("errors")) {
			result = result.because(detail.why())
		}
	}
	return result
}
