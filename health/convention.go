package health

import "github.com/syncline-io/syncline/health/internal/check"

// assessByConvention judges a custom kind by the signals that controllers share, known as kstatus.
func assessByConvention(obj check.Field) check.Result {
	// This comes before the check for a stale status, because a suspended controller may never observe the generation.
	for _, key := range []string{"paused", "suspend"} {
		// A custom kind is free to give these names another type and meaning.
		if obj.Lenient().Get("spec", key).IsTrue() {
			return check.Resultf(check.Suspended, "spec.%s is true", key)
		}
	}
	if result, stale := check.ReportedBehind(obj); stale {
		return result
	}
	all := check.ConditionsOf(obj)
	for _, c := range all {
		switch {
		case c.Type == "Reconciling" && c.IsTrue():
			return check.Resultf(check.Progressing, "reconciling").Because(c.Why())
		case c.Type == "Stalled" && c.IsTrue():
			return check.Failedf("stalled").Because(c.Why())
		}
	}
	if ready := all.Find("Ready"); ready.Present() {
		return assessReady(obj, ready)
	}
	if isSettled(obj, all) {
		return check.Resultf(check.Healthy, "the controller reports nothing left to do")
	}
	return check.Result{}
}

// isSettled recognises controllers that signal success by the absence of Reconciling and Stalled. A current generation
// does not count if there are conditions of other types, since one of those may report a failure.
func isSettled(obj check.Field, all check.Conditions) bool {
	_, reported := check.ObservedGeneration(obj)
	return reported && len(all) == 0 || all.Find("Reconciling").IsFalse() || all.Find("Stalled").IsFalse()
}

func assessReady(obj check.Field, ready check.Condition) check.Result {
	if generation, _ := check.ConditionGenerations(obj); generation > 0 {
		if result, stale := check.Behind(obj, generation); stale {
			return result
		}
	}
	switch ready.Status {
	case "True":
		return check.Resultf(check.Healthy, "ready").Because(ready.Message)
	case "False", "Unknown", "":
		return check.Resultf(check.Progressing, "not ready").Because(ready.Why())
	}
	return check.Resultf(check.Unknown, "the Ready condition is not True, False or Unknown").Because(ready.Why())
}
