package catalog

import "github.com/syncline-io/syncline/health/internal/check"

// These are for the kinds whose observed generation cannot be read in the conventional way.

// noGeneration is for kinds whose observedGeneration is not a metadata.generation, or is not kept up to date.
func noGeneration(check.Field) (generation int64, reported bool) { return 0, false }

// latestGeneration is for controllers that advance status.observedGeneration or the Ready condition only on success,
// so that a failure of the present generation shows in other conditions alone.
func latestGeneration(obj check.Field) (generation int64, reported bool) {
	generation, reported = obj.Get("status", "observedGeneration").Generation()
	if _, newest := check.ConditionGenerations(obj); newest > 0 {
		return max(generation, newest), true
	}
	return generation, reported
}

// plausibleGeneration is for kinds whose older controllers write a hash or a resource version, which can be all digits.
func plausibleGeneration(obj check.Field) (generation int64, reported bool) {
	generation, reported = obj.Lenient().Get("status", "observedGeneration").Generation()
	if !reported || generation > obj.Get("metadata", "generation").Count() {
		return 0, false
	}
	return generation, true
}
