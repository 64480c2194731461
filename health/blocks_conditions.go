package health

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Condition describes the conditions of an object that [ByConditions] looks for. In each field, "*" stands for any text.
type Condition struct {
	// Type is the condition's type, such as "Ready".
	Type string
	// Status is its status, compared without regard to case. The default is "True".
	Status string
	// Reasons, if there are any, narrow the match to conditions with one of them.
	Reasons []string
}

func (want Condition) matches(c condition) bool {
	fitsReason := func(reason string) bool { return fits(reason, c.reason) }
	return fits(want.Type, c.kind) &&
		fits(strings.ToLower(cmp.Or(want.Status, "True")), strings.ToLower(c.status)) &&
		(len(want.Reasons) == 0 || slices.ContainsFunc(want.Reasons, fitsReason))
}

// ByConditions judges an object by its conditions. It tries its lists in the order of its fields.
//
// A status or a deciding condition of an older generation is Progressing. If no list matches, a block with Healthy
// conditions gives Progressing, and one without passes on, so that it can lead a [Chain].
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
func (b ByConditions) Assess(obj *unstructured.Unstructured) Result { return rule(b.judge).apply(obj) }

func (b ByConditions) judge(obj field) Result {
	if result, stale := reportedBehind(obj); stale {
		return result
	}
	return b.judgeList(obj, readConditions(obj.at(cmp.Or(b.Path, "status.conditions"))))
}

// judgeList judges conditions that obj keeps anywhere.
func (b ByConditions) judgeList(obj field, all conditions) Result {
	for _, list := range []struct {
		wanted []Condition
		result Result
	}{
		{b.Suspended, Result{Status: Suspended}},
		{b.Failed, Result{Status: Degraded, Final: true}},
		{b.Degraded, Result{Status: Degraded}},
		{b.Progressing, Result{Status: Progressing}},
	} {
		if c, found := all.match(list.wanted...); found {
			return ifCurrent(obj, c.generation, list.result.because(c.describe()))
		}
	}
	if len(b.Healthy) == 0 {
		return Result{}
	}
	var newest int64
	for _, want := range b.Healthy {
		c, found := all.match(want)
		if !found {
			return all.await(want)
		}
		newest = max(newest, c.generation)
	}
	leading, _ := all.match(b.Healthy[0])
	return ifCurrent(obj, newest, Result{Status: Healthy, Message: leading.describe()})
}

// match returns the condition that fits the earliest of the wanted ones.
func (all conditions) match(wanted ...Condition) (c condition, found bool) {
	for _, want := range wanted {
		if i := slices.IndexFunc(all, want.matches); i >= 0 {
			return all[i], true
		}
	}
	return condition{}, false
}

func (all conditions) await(want Condition) Result {
	if c, found := all.match(Condition{Type: want.Type, Status: "*"}); found {
		return Result{Status: Progressing, Message: c.describe()}
	}
	return resultf(Progressing, "waiting for the condition %s", want.Type)
}

// ifCurrent returns result, unless the condition that gave it is of an older generation.
func ifCurrent(obj field, generation int64, result Result) Result {
	if generation <= 0 {
		return result
	}
	if waiting, stale := behind(obj, generation); stale {
		return waiting
	}
	return result
}
