package health

import (
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// ObservedGeneration returns the generation of obj that its status describes, and whether it reports one. If it does
// not, a status from before the last change cannot be told from a current one.
//
// The generation is status.observedGeneration, an integer or a string of digits. Failing that, it is the
// observedGeneration of the Ready condition, or else the newest among the other conditions. A catalogued kind
// that keeps it elsewhere is read there, and one that means something else by the field reports none.
func ObservedGeneration(obj *unstructured.Unstructured) (generation int64, reported bool) {
	if obj == nil {
		return 0, false
	}
	return observedGeneration(read(obj))
}

// generationReader finds the generation that an object's status describes.
type generationReader func(obj field) (generation int64, reported bool)

func observedGeneration(obj field) (generation int64, reported bool) { return obj.generationOf(obj) }

// noGeneration is for kinds whose observedGeneration is not a metadata.generation, or is not kept up.
func noGeneration(field) (generation int64, reported bool) { return 0, false }

func conventionalGeneration(obj field) (generation int64, reported bool) {
	if generation, reported = obj.get("status", "observedGeneration").generation(); reported {
		return generation, true
	}
	ready, newest := conditionGenerations(obj)
	if ready > 0 {
		return ready, true
	}
	// Not the oldest: controllers leave behind conditions that they set once and never revisit.
	return newest, newest > 0
}

// conditionGenerations returns zero for what the conditions do not report.
func conditionGenerations(obj field) (ready, newest int64) {
	for _, item := range obj.get("status", "conditions").items() {
		generation, _ := item.get("observedGeneration").generation()
		if item.get("type").text() == "Ready" {
			ready = generation
		}
		newest = max(newest, generation)
	}
	return ready, newest
}

func (f field) generation() (generation int64, reported bool) {
	if n, ok := toInteger(f.value); ok {
		return n, true
	}
	if digits, ok := f.value.(string); ok {
		if n, err := strconv.ParseUint(digits, 10, 63); err == nil {
			return int64(n), true
		}
	}
	if f.present() {
		f.expected("an integer")
	}
	return 0, false
}

// behind reports whether the object has changed since the observed generation.
func behind(obj field, observed int64) (result Result, stale bool) {
	generation := obj.get("metadata", "generation").count()
	switch {
	case generation == 0 || observed >= generation:
		return Result{}, false
	case observed <= 0:
		return resultf(Progressing, "waiting for the controller to observe generation %d", generation), true
	}
	return resultf(Progressing, "waiting for the controller to observe generation %d; the status is of generation %d",
		generation, observed), true
}

// reportedBehind is behind for kinds whose controllers need not report a generation.
func reportedBehind(obj field) (result Result, stale bool) {
	observed, reported := observedGeneration(obj)
	if !reported {
		return Result{}, false
	}
	return behind(obj, observed)
}

// staleness is reportedBehind as a rule: it passes on unless the status is of an older generation.
func staleness(obj field) Result {
	result, _ := reportedBehind(obj)
	return result
}

// unobserved is behind for kinds whose controllers always report a generation.
func unobserved(obj field) (result Result, stale bool) {
	if len(obj.get("status").mapping()) == 0 {
		return awaitingStatus(), true
	}
	observed, _ := obj.get("status", "observedGeneration").generation()
	return behind(obj, observed)
}

func awaitingStatus() Result {
	return resultf(Progressing, "waiting for the controller to report a status")
}

// latestGeneration is for controllers that advance status.observedGeneration or the Ready condition only on success,
// so that a failure of the present generation shows in other conditions alone.
func latestGeneration(obj field) (generation int64, reported bool) {
	generation, reported = obj.get("status", "observedGeneration").generation()
	if _, newest := conditionGenerations(obj); newest > 0 {
		return max(generation, newest), true
	}
	return generation, reported
}

// plausibleGeneration is for kinds whose older controllers write a hash or a resource version, which can be all digits.
func plausibleGeneration(obj field) (generation int64, reported bool) {
	generation, reported = obj.lenient().get("status", "observedGeneration").generation()
	if !reported || generation > obj.get("metadata", "generation").count() {
		return 0, false
	}
	return generation, true
}
