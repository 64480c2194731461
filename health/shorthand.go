package health

// Shorthand for the catalogue's rules.

// isTrue lists conditions of the given types that are True.
func isTrue(types ...string) []Condition { return withStatus("True", types) }

// isFalse lists conditions of the given types that are False.
func isFalse(types ...string) []Condition { return withStatus("False", types) }

func withStatus(status string, types []string) []Condition {
	list := make([]Condition, len(types))
	for i, kind := range types {
		list[i] = Condition{Type: kind, Status: status}
	}
	return list
}

// trueFor lists one condition that is True for one of the reasons.
func trueFor(kind string, reasons ...string) []Condition {
	return []Condition{{Type: kind, Reasons: reasons}}
}

// falseFor lists one condition that is False for one of the reasons.
func falseFor(kind string, reasons ...string) []Condition {
	return []Condition{{Type: kind, Status: "False", Reasons: reasons}}
}

// decidedBy is the rule of a controller whose condition is True for success, False for failure, and else undecided.
func decidedBy(kind string) rule {
	return ByConditions{Degraded: isFalse(kind), Healthy: isTrue(kind)}.judge
}

// suspendedBy is the rule of a flag that stops the controller from even updating the status.
func suspendedBy(path string) rule { return BySuspended{Path: path, EvenIfStale: true}.judge }

// needsStatus passes on once the controller has written anything.
func needsStatus(obj field) Result {
	if len(obj.get("status").mapping()) == 0 {
		return awaitingStatus()
	}
	return Result{}
}

// always ends a list of rules that have looked for everything else.
func always(status Status, message string) rule {
	return func(field) Result { return Result{Status: status, Message: message} }
}

// worseOf returns the part's result, under the part's name, if it is worse than the result so far.
func worseOf(sofar Result, name string, part Result) Result {
	if part.Status == "" || sofar.Status != "" && Worst(sofar.Status, part.Status) == sofar.Status {
		return sofar
	}
	part.Message = join(name, part.Message)
	return part
}

// passOn leaves an object to the next rule where r would give the status.
func passOn(status Status, r rule) rule {
	return func(obj field) Result {
		if result := r(obj); result.Status != status {
			return result
		}
		return Result{}
	}
}
