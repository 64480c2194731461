package check

import (
	"cmp"
	"slices"
	"strings"
)

// ByConditions judges an object by its conditions. It mirrors health.ByConditions, which documents the fields.
type ByConditions struct {
	Path        string
	Suspended   []ConditionPattern
	Failed      []ConditionPattern
	Degraded    []ConditionPattern
	Progressing []ConditionPattern
	Healthy     []ConditionPattern
}

// Judge assesses obj as b describes. It can be used as a [Rule].
func (b ByConditions) Judge(obj Field) Result {
	if result, stale := ReportedBehind(obj); stale {
		return result
	}
	return b.JudgeList(obj, ReadConditions(obj.At(cmp.Or(b.Path, "status.conditions"))))
}

// JudgeList judges conditions that the caller has read from obj. It does not look at status.observedGeneration.
func (b ByConditions) JudgeList(obj Field, all Conditions) Result {
	for _, list := range []struct {
		wanted []ConditionPattern
		result Result
	}{
		{b.Suspended, Result{Status: Suspended}},
		{b.Failed, Result{Status: Degraded, Final: true}},
		{b.Degraded, Result{Status: Degraded}},
		{b.Progressing, Result{Status: Progressing}},
	} {
		if c, found := all.Match(list.wanted...); found {
			return ifCurrent(obj, c.Generation, list.result.Because(c.Describe()))
		}
	}
	if len(b.Healthy) == 0 {
		return Result{}
	}
	var newest int64
	for _, want := range b.Healthy {
		c, found := all.Match(want)
		if !found {
			return all.await(want)
		}
		newest = max(newest, c.Generation)
	}
	leading, _ := all.Match(b.Healthy[0])
	return ifCurrent(obj, newest, Result{Status: Healthy, Message: leading.Describe()})
}

// await gives Progressing for a condition that is absent or not yet as wanted.
func (all Conditions) await(want ConditionPattern) Result {
	if c, found := all.Match(ConditionPattern{Type: want.Type, Status: "*"}); found {
		return Result{Status: Progressing, Message: c.Describe()}
	}
	return Resultf(Progressing, "waiting for the condition %s", want.Type)
}

// ifCurrent returns result, unless the condition that gave it is of an older generation.
func ifCurrent(obj Field, generation int64, result Result) Result {
	if generation <= 0 {
		return result
	}
	if waiting, stale := Behind(obj, generation); stale {
		return waiting
	}
	return result
}

// ByPhase judges an object by a field that names its state. It mirrors health.ByPhase, which documents the fields.
type ByPhase struct {
	Path                                      string
	MessagePath                               string
	Healthy, Suspended, Progressing, Degraded []string
	Failed                                    []string
	Otherwise                                 Status
}

// Judge assesses obj as b describes. It can be used as a [Rule].
func (b ByPhase) Judge(obj Field) Result {
	if result, stale := ReportedBehind(obj); stale {
		return result
	}
	path := cmp.Or(b.Path, "status.phase")
	phase := obj.At(path).Text()
	result := b.Verdict(phase)
	switch {
	case result.Status == "":
		return result
	case phase == "":
		result.Message = "the controller has not reported " + path
	default:
		result.Message = path + " is " + phase
	}
	// An explanation of the wrong type is left out, and does not make the object Unknown.
	obj = obj.Lenient()
	if b.MessagePath != "" {
		return result.Because(obj.At(b.MessagePath).Text())
	}
	return result.Because(obj.At("status.reason").Text(), obj.At("status.message").Text())
}

// Verdict returns the status of a phase that the caller has read, without a message.
func (b ByPhase) Verdict(phase string) Result {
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

// ByReplicas judges an object by counts of its replicas. It mirrors health.ByReplicas, which documents the fields.
type ByReplicas struct {
	DesiredPath string
	CountPaths  []string
	TotalPath   string
}

// Judge assesses obj as b describes. It can be used as a [Rule].
func (b ByReplicas) Judge(obj Field) Result {
	if result := First(NeedsStatus, Staleness)(obj); result.Status != "" {
		return result
	}
	desired := int64(1)
	if asked := obj.At(cmp.Or(b.DesiredPath, "spec.replicas")); asked.Present() {
		desired = asked.Count()
	}
	paths := b.CountPaths
	if len(paths) == 0 {
		paths = []string{"status.readyReplicas"}
	}
	for _, path := range paths {
		if count := obj.At(path).Count(); count < desired {
			return Resultf(Progressing, "%s is %d of %d", path, count, desired).Because(explanation(obj))
		}
	}
	if b.TotalPath != "" {
		if total := obj.At(b.TotalPath).Count(); total > desired {
			return Resultf(Progressing, "%d of %d replicas are still to be removed", total-desired, total).Because(explanation(obj))
		}
	}
	return ReplicaResult(Healthy, desired, desired, "ready")
}

// ReplicaResult returns a Result with a message such as "1 of 3 replicas are ready".
func ReplicaResult(status Status, have, want int64, state string) Result {
	return Resultf(status, "%d of %d replicas are %s", have, want, state)
}

// explanation looks for the controller's own words on why an object is not ready.
func explanation(obj Field) string {
	obj = obj.Lenient()
	all := ConditionsOf(obj)
	for _, c := range []Condition{all.Find("Ready"), all.Find("Available")} {
		if !c.IsTrue() && c.Why() != "" {
			return c.Why()
		}
	}
	return Join(obj.At("status.reason").Text(), obj.At("status.message").Text())
}

// BySuspended judges an object by a flag that suspends it. It mirrors health.BySuspended, which documents the fields.
type BySuspended struct {
	Path        string
	EvenIfStale bool
}

// Judge assesses obj as b describes. It can be used as a [Rule].
func (b BySuspended) Judge(obj Field) Result {
	path := cmp.Or(b.Path, "spec.suspend")
	result, stale := ReportedBehind(obj)
	if obj.At(path).IsTrue() && (b.EvenIfStale || !stale) {
		return Resultf(Suspended, "%s is true", path)
	}
	return result
}
