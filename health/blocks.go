package health

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/health/internal/check"
)

// Chain returns an Assessor that asks the assessors in order, until one gives a status. It skips nil ones.
func Chain(assessors ...Assessor) Assessor {
	assessors = slices.DeleteFunc(slices.Clone(assessors), func(a Assessor) bool { return a == nil })
	return AssessorFunc(func(obj *unstructured.Unstructured) Result {
		for _, assessor := range assessors {
			if result := assessor.Assess(obj); result.Status != "" {
				return result
			}
		}
		return Result{}
	})
}

// Condition describes the conditions of an object that [ByConditions] looks for. In each field, "*" stands for any text.
type Condition struct {
	// Type is the condition's type, such as "Ready".
	Type string
	// Status is its status, compared without regard to case. The default is "True".
	Status string
	// Reasons, if there are any, narrow the match to conditions with one of them.
	Reasons []string
}

// ByConditions judges an object by its conditions. It tries its lists in the order of its fields.
//
// The object is Progressing if its status, or the condition that decides, is of an older generation. If no list matches, the
// result is Progressing if Healthy has entries. Otherwise it is the zero Result, so that a [Chain] asks its next Assessor.
type ByConditions struct {
	// Path is the list of conditions, with dots between its keys. The default is "status.conditions".
	Path string
	// Suspended gives Suspended if any of its conditions is there.
	Suspended []Condition
	// Failed gives a final Degraded if any of its conditions is there.
	Failed []Condition
	// Degraded gives Degraded if any of its conditions is there.
	Degraded []Condition
	// Progressing gives Progressing if any of its conditions is there.
	Progressing []Condition
	// Healthy gives Healthy if all of its conditions are there.
	Healthy []Condition
}

// Assess implements [Assessor].
func (b ByConditions) Assess(obj *unstructured.Unstructured) Result {
	return apply(check.ByConditions{
		Path:        b.Path,
		Suspended:   patterns(b.Suspended),
		Failed:      patterns(b.Failed),
		Degraded:    patterns(b.Degraded),
		Progressing: patterns(b.Progressing),
		Healthy:     patterns(b.Healthy),
	}.Judge, obj)
}

func patterns(conditions []Condition) []check.ConditionPattern {
	all := make([]check.ConditionPattern, len(conditions))
	for i, c := range conditions {
		all[i] = check.ConditionPattern(c)
	}
	return all
}

// ByPhase judges an object by a text field that names its state. Phases are compared without regard to case.
//
// A status of an older generation is Progressing. If no list has the phase, the result is Progressing if Healthy has
// entries. Otherwise it is the zero Result, so that a [Chain] asks its next Assessor.
type ByPhase struct {
	// Path is the field, with dots between its keys. The default is "status.phase".
	Path string
	// MessagePath is the field with the controller's explanation. The default is "status.reason" and "status.message".
	MessagePath string
	// The phases that give each status.
	Healthy, Suspended, Progressing, Degraded []string
	// Failed are the phases that give a final Degraded.
	Failed []string
	// Otherwise, if set, is the status for a phase that is not empty and in no list.
	Otherwise Status
}

// Assess implements [Assessor].
func (b ByPhase) Assess(obj *unstructured.Unstructured) Result {
	return apply(check.ByPhase{
		Path:        b.Path,
		MessagePath: b.MessagePath,
		Healthy:     b.Healthy,
		Suspended:   b.Suspended,
		Progressing: b.Progressing,
		Degraded:    b.Degraded,
		Failed:      b.Failed,
		Otherwise:   check.Status(b.Otherwise),
	}.Judge, obj)
}

// ByReplicas judges an object by counts of its replicas. Paths have dots between their keys.
//
// It gives Healthy when every count has reached the desired one. Until then it gives Progressing, as it does for no
// status or one of an older generation.
type ByReplicas struct {
	// DesiredPath is the field with the desired number, which is 1 if the field is absent. The default is "spec.replicas".
	DesiredPath string
	// CountPaths are the fields with counts that must reach the desired number. The default is "status.readyReplicas".
	CountPaths []string
	// TotalPath, if set, is the field that counts old replicas too. That count must come down to the desired number.
	TotalPath string
}

// Assess implements [Assessor].
func (b ByReplicas) Assess(obj *unstructured.Unstructured) Result {
	return apply(check.ByReplicas(b).Judge, obj)
}

// BySuspended gives Suspended for an object whose flag is true. For other objects it gives the zero Result, so that a
// [Chain] asks its next Assessor. A status of an older generation is Progressing.
type BySuspended struct {
	// Path is the flag, with dots between its keys. The default is "spec.suspend".
	Path string
	// EvenIfStale gives Suspended even if the status is of an older generation. It is for a controller that does not update
	// the status of a suspended object.
	EvenIfStale bool
}

// Assess implements [Assessor].
func (b BySuspended) Assess(obj *unstructured.Unstructured) Result {
	return apply(check.BySuspended(b).Judge, obj)
}
