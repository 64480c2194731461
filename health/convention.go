package health

// assessByConvention judges a custom kind by the signals that controllers share, known as kstatus.
func assessByConvention(obj field) Result {
	// Before the generation, which a suspended controller may never observe.
	for _, key := range []string{"paused", "suspend"} {
		// A custom kind is free to give these names another type and meaning.
		if obj.lenient().get("spec", key).isTrue() {
			return resultf(Suspended, "spec.%s is true", key)
		}
	}
	if result, stale := reportedBehind(obj); stale {
		return result
	}
	all := conditionsOf(obj)
	for _, c := range all {
		switch {
		case c.kind == "Reconciling" && c.isTrue():
			return resultf(Progressing, "reconciling").because(c.why())
		case c.kind == "Stalled" && c.isTrue():
			return failedf("stalled").because(c.why())
		}
	}
	if ready := all.find("Ready"); ready.present() {
		return assessReady(obj, ready)
	}
	if isSettled(obj, all) {
		return resultf(Healthy, "the controller reports nothing left to do")
	}
	return Result{}
}

// isSettled recognises controllers that signal success by the absence of Reconciling and Stalled. A current generation
// beside conditions of other types does not count: those hold the verdict, and may well report a failure.
func isSettled(obj field, all conditions) bool {
	_, reported := observedGeneration(obj)
	return reported && len(all) == 0 || all.find("Reconciling").isFalse() || all.find("Stalled").isFalse()
}

func assessReady(obj field, ready condition) Result {
	if generation, _ := conditionGenerations(obj); generation > 0 {
		if result, stale := behind(obj, generation); stale {
			return result
		}
	}
	switch ready.status {
	case "True":
		return resultf(Healthy, "ready").because(ready.message)
	case "False", "Unknown", "":
		return resultf(Progressing, "not ready").because(ready.why())
	}
	return resultf(Unknown, "the Ready condition is not True, False or Unknown").because(ready.why())
}
