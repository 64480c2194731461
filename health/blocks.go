package health

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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

// ByPhase judges an object by a text field that names its state. Phases are compared without regard to case.
//
// A status of an older generation is Progressing. If no list has the phase, a block with Healthy phases gives
// Progressing, and one without passes on, so that it can lead a [Chain].
type ByPhase struct {
	// Path is the field, with dots between its keys. The default is "status.phase".
	Path string
	// MessagePath is the controller's explanation. The default is "status.reason" and "status.message".
	MessagePath string
	// The phases that give each status.
	Healthy, Suspended, Progressing, Degraded []string
	// Failed are the phases that give a final Degraded.
	Failed []string
	// Otherwise, if set, is the status for a phase that is not empty and in no list.
	Otherwise Status
}

// Assess implements [Assessor].
func (b ByPhase) Assess(obj *unstructured.Unstructured) Result { return rule(b.judge).apply(obj) }

func (b ByPhase) judge(obj field) Result {
	if result, stale := reportedBehind(obj); stale {
		return result
	}
	path := cmp.Or(b.Path, "status.phase")
	phase := obj.at(path).text()
	result := b.verdict(phase)
	switch {
	case result.Status == "":
		return result
	case phase == "":
		result.Message = "the controller has not reported " + path
	default:
		result.Message = path + " is " + phase
	}
	// Lenient, because an explanation in an odd form does not change the phase.
	if obj = obj.lenient(); b.MessagePath != "" {
		return result.because(obj.at(b.MessagePath).text())
	}
	return result.because(obj.at("status.reason").text(), obj.at("status.message").text())
}

func (b ByPhase) verdict(phase string) Result {
	in := func(phases []string) bool {
		return slices.ContainsFunc(phases, func(p string) bool { return strings.EqualFold(p, phase) })
	}
	switch {
	case in(b.Suspended):
		return Result{Status: Suspended}
	case in(b.Failed):
		return Result{Status: Degraded, Final: true}
	case in(b.Degraded):
		return Result{Status: Degraded}
	case in(b.Progressing):
		return Result{Status: Progressing}
	case in(b.Healthy):
		return Result{Status: Healthy}
	case phase != "" && b.Otherwise != "":
		return Result{Status: b.Otherwise}
	case len(b.Healthy) > 0:
		return Result{Status: Progressing}
	}
	return Result{}
}

// ByReplicas judges an object by counts of its replicas. Paths have dots between their keys.
//
// It gives Healthy when every count has reached the desired one. Until then it gives Progressing, as it does for no
// status or one of an older generation.
type ByReplicas struct {
	// DesiredPath is the number asked for, taken as 1 if the field is absent. The default is "spec.replicas".
	DesiredPath string
	// CountPaths are the counts that must reach it. The default is "status.readyReplicas".
	CountPaths []string
	// TotalPath, if set, counts old replicas too, and must come down to the desired number.
	TotalPath string
}

// Assess implements [Assessor].
func (b ByReplicas) Assess(obj *unstructured.Unstructured) Result { return rule(b.judge).apply(obj) }

func (b ByReplicas) judge(obj field) Result {
	if result := first(needsStatus, staleness)(obj); result.Status != "" {
		return result
	}
	desired := int64(1)
	if asked := obj.at(cmp.Or(b.DesiredPath, "spec.replicas")); asked.present() {
		desired = asked.count()
	}
	paths := b.CountPaths
	if len(paths) == 0 {
		paths = []string{"status.readyReplicas"}
	}
	for _, path := range paths {
		if count := obj.at(path).count(); count < desired {
			return resultf(Progressing, "%s is %d of %d", path, count, desired).because(explanation(obj))
		}
	}
	if b.TotalPath != "" {
		if total := obj.at(b.TotalPath).count(); total > desired {
			return resultf(Progressing, "%d of %d replicas are still to be removed", total-desired, total).because(explanation(obj))
		}
	}
	return replicas(Healthy, desired, desired, "ready")
}

// explanation looks for the controller's own words on why an object is not ready.
func explanation(obj field) string {
	obj = obj.lenient()
	all := conditionsOf(obj)
	for _, c := range []condition{all.find("Ready"), all.find("Available")} {
		if !c.isTrue() && c.why() != "" {
			return c.why()
		}
	}
	return join(obj.at("status.reason").text(), obj.at("status.message").text())
}

// BySuspended gives Suspended for an object whose flag is true, and passes on for others, so that it can lead a
// [Chain]. A status of an older generation is Progressing.
type BySuspended struct {
	// Path is the flag, with dots between its keys. The default is "spec.suspend".
	Path string
	// EvenIfStale puts the flag before the generation, for a controller that does not update the status of a
	// suspended object.
	EvenIfStale bool
}

// Assess implements [Assessor].
func (b BySuspended) Assess(obj *unstructured.Unstructured) Result { return rule(b.judge).apply(obj) }

func (b BySuspended) judge(obj field) Result {
	path := cmp.Or(b.Path, "spec.suspend")
	result, stale := reportedBehind(obj)
	if obj.at(path).isTrue() && (b.EvenIfStale || !stale) {
		return resultf(Suspended, "%s is true", path)
	}
	return result
}
