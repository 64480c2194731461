package model

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/internal/model/judge"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

const (
	rulePlanned     = "each write is a task of the plan"
	ruleInOrder     = "the writes are made in the order of the plan"
	ruleCarriedOut  = "an operation that succeeds has made the writes of each task"
	ruleDryOnly     = "a dry run changes nothing"
	ruleDrySame     = "a dry run makes the writes of the plan, in its order, or says that it could not"
	ruleNamesHook   = "plan and status name a hook that has left the manifests"
	ruleTakesAlong  = "the plan says that a CRD takes others' objects along"
	ruleKeptInUse   = "an object that is kept for its users draws a warning and is not OutOfSync"
	ruleStagePrunes = "a stage of the plan prunes a kind before it creates objects of that kind"
)

var planRules = []string{
	rulePlanned, ruleInOrder, ruleCarriedOut, ruleDryOnly, ruleDrySame, ruleNamesHook, ruleTakesAlong, ruleKeptInUse, ruleStagePrunes,
}

// verbsOf has the requests that an action stands for.
var verbsOf = map[sync.Action][]judge.Verb{
	sync.ActionCreate: {judge.Create}, sync.ActionUpdate: {judge.Patch}, sync.ActionMark: {judge.Patch},
	sync.ActionReplace: {judge.Update}, sync.ActionRecreate: {judge.Delete, judge.Create},
	sync.ActionDelete: {judge.Delete}, sync.ActionRelease: {judge.Patch},
}

// expected is a write that a plan announces.
type expected struct {
	task sync.Task
	verb judge.Verb
	// batch numbers the runs of tasks that are of one kind and stage, and all prunes or all not. Within one, order is free.
	batch int
	// onFailure is set in the phase SyncFail.
	onFailure bool
	made      bool
}

func expectedWrites(plan sync.Plan) []*expected {
	var all []*expected
	batch := 0
	for _, stage := range plan.Stages {
		for i, task := range stage.Tasks {
			if i == 0 || !sameBatch(stage.Tasks[i-1], task) {
				batch++
			}
			for _, verb := range verbsOf[task.Action] {
				all = append(all, &expected{task: task, verb: verb, batch: batch, onFailure: stage.Phase == "SyncFail"})
			}
		}
	}
	return all
}

func sameBatch(a, b sync.Task) bool {
	return a.Object.GroupKind() == b.Object.GroupKind() && (a.Action == sync.ActionDelete) == (b.Action == sync.ActionDelete)
}

func (e *expected) matches(w judge.Write) bool {
	key := e.task.Object
	if prefix, generated := strings.CutSuffix(key.Name, "*"); generated && strings.HasPrefix(w.Key.Name, prefix) {
		key.Name = w.Key.Name
	}
	return key == w.Key && e.verb == w.Verb
}

// checkAgainst holds an operation to its plan. rehearsal is its dry run, or nil.
func (r *run) checkAgainst(ctx context.Context, plan sync.Plan, rehearsal *run) {
	r.checkWhatPlanSays(ctx, plan)
	if r.witness.disturbed || r.witness.terminating {
		return
	}
	r.checkWrites(plan)
	if r.record.Ending == judge.Succeeded {
		r.checkKeptForUsers(ctx)
		if rehearsal != nil {
			rehearsal.checkDryWrites(plan)
		}
	}
}

func (r *run) checkWrites(plan sync.Plan) {
	all, batch := expectedWrites(plan), 0
	for i, w := range r.record.Writes {
		if !w.Effective() || w.Key == r.record.Inventory() || judge.ReleasesHook(w) {
			continue
		}
		next := slices.IndexFunc(all, func(e *expected) bool {
			return !e.made && e.matches(w) && (!e.onFailure || r.record.Ending != judge.Succeeded)
		})
		if next < 0 {
			r.report.Check(rulePlanned, w.Key, r.needsNoTask(i))
			continue
		}
		// A hook of several phases may have been skipped in one of them because of a failure.
		if later := slices.IndexFunc(all, func(e *expected) bool { return !e.made && e.matches(w) && e.batch >= batch }); later >= 0 {
			next = later
		}
		r.report.Check(rulePlanned, w.Key, true)
		r.report.Check(ruleInOrder, w.Key, all[next].batch >= batch)
		all[next].made, batch = true, max(batch, all[next].batch)
	}
	for _, e := range all {
		if r.record.Ending == judge.Succeeded && !e.onFailure {
			r.report.Check(ruleCarriedOut, e.task.Object, e.made || r.excused(e))
		}
	}
}

// needsNoTask reports whether a write is one of those that a plan does not list: the clean-up of a hook, the removal
// of a recreated StatefulSet's pod, or the handing over of fields just before an object's own write.
func (r *run) needsNoTask(i int) bool {
	w := r.record.Writes[i]
	if w.Verb == judge.Delete {
		createsAgain := func(later judge.Write) bool {
			return later.Effective() && later.Verb == judge.Create && later.Key == w.Key
		}
		cleanUp := judge.IsHook(r.record.ManifestOf(w.Key)) && !slices.ContainsFunc(r.record.Writes[i:], createsAgain)
		return cleanUp || w.Key.Kind == pod
	}
	// The earlier patch has been counted as the task's.
	return w.Verb == judge.Patch && slices.ContainsFunc(r.record.Writes[:i], func(earlier judge.Write) bool {
		return earlier.Key == w.Key && handsOverFields(earlier)
	})
}

func handsOverFields(w judge.Write) bool {
	if !w.Effective() || w.Verb != judge.Patch {
		return false
	}
	content := func(obj *judge.Object) fields {
		obj = obj.DeepCopy()
		obj.SetManagedFields(nil)
		obj.SetResourceVersion("")
		delete(obj.Object, "status")
		return obj.Object
	}
	return reflect.DeepEqual(content(w.Live), content(w.Stored))
}

// excused reports whether a planned deletion may have been left out: the object went with another, or is still in use.
func (r *run) excused(e *expected) bool {
	if e.verb != judge.Delete {
		return false
	}
	i := slices.IndexFunc(r.record.After, func(obj *judge.Object) bool { return cluster.KeyOf(obj) == e.task.Object })
	if i < 0 || r.record.After[i].GetDeletionTimestamp() != nil {
		return true
	}
	return r.warnedOf(e.task.Object) && e.task.Action == sync.ActionDelete && r.wasInUse(r.record.After[i])
}

// wasInUse allows for real controllers, which may have removed the last pod since the engine looked.
func (r *run) wasInUse(live *judge.Object) bool {
	return r.fake == nil || r.record.KeptForItsUsers(live)
}

func (r *run) checkNothingChanged() {
	r.report.Check(ruleDryOnly, r.record.Inventory(), r.fake == nil || reflect.DeepEqual(r.record.Before, r.record.After))
	for _, w := range r.record.Writes {
		r.report.Check(ruleDryOnly, w.Key, w.DryRun)
	}
}

// checkDryWrites looks for the planned writes among those of a dry run, which also sends some only to compare.
func (r *run) checkDryWrites(plan sync.Plan) {
	all := expectedWrites(plan)
	// A batch must begin at or after floor, which is just behind the last write of the batch before it.
	floor, reached, batch := 0, 0, 0
	for _, e := range all {
		if e.batch != batch {
			floor, batch = reached, e.batch
		}
		if e.onFailure || r.unverified(e.task.Object) {
			continue
		}
		i := slices.IndexFunc(r.record.Writes[floor:], e.matches)
		r.report.Check(ruleDrySame, e.task.Object, i >= 0)
		reached = max(reached, floor+i+1)
	}
	for _, w := range r.record.Writes {
		if w.Verb == judge.Delete && w.Key != r.record.Inventory() {
			r.report.Check(ruleDrySame, w.Key, slices.ContainsFunc(all, func(e *expected) bool { return e.matches(w) }))
		}
	}
}

func (r *run) unverified(key cluster.Key) bool {
	return slices.ContainsFunc(r.results, func(result sync.ObjectResult) bool {
		named := strings.HasPrefix(result.Object.Name, strings.TrimSuffix(key.Name, "*"))
		return named && result.Object.Kind == key.Kind && result.Outcome == sync.OutcomeUnverified
	})
}
