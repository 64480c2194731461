package check

import "strconv"

// GenerationReader finds the generation that an object's status describes.
type GenerationReader func(obj Field) (generation int64, reported bool)

// ObservedGeneration returns the generation that the status describes, read in the way of the object's kind.
func ObservedGeneration(obj Field) (generation int64, reported bool) { return obj.generationOf(obj) }

// conventionalGeneration reads status.observedGeneration, or else that of Ready, or else the newest of any condition.
func conventionalGeneration(obj Field) (generation int64, reported bool) {
	if generation, reported = obj.Get("status", "observedGeneration").Generation(); reported {
		return generation, true
	}
	ready, newest := ConditionGenerations(obj)
	if ready > 0 {
		return ready, true
	}
	// The newest generation counts, because controllers set some conditions once and never update them.
	return newest, newest > 0
}

// ConditionGenerations returns the observedGeneration of the Ready condition, and the newest of any condition. Each is
// zero if it is not reported.
func ConditionGenerations(obj Field) (ready, newest int64) {
	for _, item := range obj.Get("status", "conditions").Items() {
		generation, _ := item.Get("observedGeneration").Generation()
		if item.Get("type").Text() == "Ready" {
			ready = generation
		}
		newest = max(newest, generation)
	}
	return ready, newest
}

// Generation reads an integer or a string of digits.
func (f Field) Generation() (generation int64, reported bool) {
	if n, ok := f.Integer(); ok {
		return n, true
	}
	if digits, ok := f.Value.(string); ok {
		if n, err := strconv.ParseUint(digits, 10, 63); err == nil {
			return int64(n), true
		}
	}
	if f.Present() {
		f.Expected("an integer")
	}
	return 0, false
}

// Behind gives Progressing if metadata.generation is later than the observed one.
func Behind(obj Field, observed int64) (result Result, stale bool) {
	generation := obj.Get("metadata", "generation").Count()
	switch {
	case generation == 0 || observed >= generation:
		return Result{}, false
	case observed <= 0:
		return Resultf(Progressing, "waiting for the controller to observe generation %d", generation), true
	}
	return Resultf(Progressing, "waiting for the controller to observe generation %d; the status is of generation %d",
		generation, observed), true
}

// ReportedBehind gives Progressing if the status is of an older generation. It is for controllers that need not report
// a generation: a status without one counts as current.
func ReportedBehind(obj Field) (result Result, stale bool) {
	observed, reported := ObservedGeneration(obj)
	if !reported {
		return Result{}, false
	}
	return Behind(obj, observed)
}

// Staleness is [ReportedBehind] as a [Rule]. It gives the zero Result unless the status is of an older generation.
func Staleness(obj Field) Result {
	result, _ := ReportedBehind(obj)
	return result
}

// Unobserved gives Progressing until status.observedGeneration has reached metadata.generation. It is for controllers
// that always report a generation: a status without one counts as stale.
func Unobserved(obj Field) (result Result, stale bool) {
	if len(obj.Get("status").Mapping()) == 0 {
		return AwaitingStatus(), true
	}
	observed, _ := obj.Get("status", "observedGeneration").Generation()
	return Behind(obj, observed)
}

// AwaitingStatus is the result for an object whose controller has not reported on it yet.
func AwaitingStatus() Result {
	return Resultf(Progressing, "waiting for the controller to report a status")
}

// NeedsStatus is a [Rule] that gives Progressing while the status is empty, and otherwise the zero Result.
func NeedsStatus(obj Field) Result {
	if len(obj.Get("status").Mapping()) == 0 {
		return AwaitingStatus()
	}
	return Result{}
}
