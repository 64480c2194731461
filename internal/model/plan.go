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
	ruleDryReport   = "a dry run reports the action of each task"
	ruleNamesHook   = "plan and status name a hook that has left the manifests"
	ruleTakesAlong  = "the plan says that a CRD takes others' objects along"
	ruleKeptInUse   = "an object that is kept for its users draws a warning and is not OutOfSync"
	ruleStagePrunes = "a stage of the plan prunes a kind before it creates objects of that kind"

	ruleNamesCleanUp    = "the plan says that a hook which does not run is cleaned up"
	ruleCreatedIsPruned = "an object that is only created is pruned like any other"
	ruleRestores        = "a sync back to an earlier revision restores its objects"
	ruleRollbackPrunes  = "a sync back to an earlier revision prunes what the failed one added"
)

var planRules = []string{
	rulePlanned, ruleInOrder, ruleCarriedOut, ruleDryOnly, ruleDrySame, ruleDryReport,
	ruleNamesHook, ruleTakesAlong, ruleKeptInUse, ruleStagePrunes, ruleNamesCleanUp, ruleCreatedIsPruned,
	ruleRestores, ruleRollbackPrunes, ruleOwnDigest, ruleStalePlan, ruleOnlyAsShown,
}

// verbsOf has the requests that an action stands for.
var verbsOf = map[sync.Action][]judge.Verb{
	sync.ActionCreate: {judge.Create}, sync.ActionUpdate: {judge.Patch}, sync.ActionMark: {judge.Patch},
	sync.ActionReplace: {judge.Update}, sync.ActionRecreate: {judge.Delete, judge.Create},
	sync.ActionDelete: {judge.Delete}, sync.ActionRelease: {judge.Patch},
}

type stageID struct {
	phase string
	wave  int
}

// expected is a write that a plan announces.
type expected struct {
	task sync.Task
	verb judge.Verb
	// batch numbers the runs of tasks that are of one kind and stage, and all prunes or all not. Within one, order is free.
	batch int
	stageID
	made bool
}

func expectedWrites(plan sync.Plan) []*expected {
	var all []*expected
	batch := 0
	for _, stage := range plan.Stages {
		branching := false // from the first write that has dependencies on, each is made when those are ready
		for i, task := range stage.Tasks {
			waits := len(task.DependsOn) > 0 && task.Action != sync.ActionDelete
			if !branching && (i == 0 || !sameBatch(stage.Tasks[i-1], task)) {
				batch++
			}
			branching = branching || waits
			for _, verb := range verbsOf[task.Action] {
				all = append(all, &expected{task: task, verb: verb, batch: batch, stageID: stageID{string(stage.Phase), stage.Wave}})
			}
		}
	}
	return all
}

func sameBatch(a, b sync.Task) bool {
	return a.Object.GroupKind() == b.Object.GroupKind() && (a.Action == sync.ActionDelete) == (b.Action == sync.ActionDelete)
}

func (e *expected) isFor(key cluster.Key) bool {
	planned := e.task.Object
	if prefix, generated := strings.CutSuffix(planned.Name, "*"); generated && strings.HasPrefix(key.Name, prefix) {
		planned.Name = key.Name
	}
	return planned == key
}

func (e *expected) matches(w judge.Write) bool { return e.isFor(w.Key) && e.verb == w.Verb }

func (e *expected) onFailure() bool { return e.phase == "SyncFail" }

// matchesDry allows for a hook of several phases. Its first run was dry, so a later one can only try to create it too.
func (e *expected) matchesDry(w judge.Write) bool {
	if e.task.Hook && w.Verb == judge.Create && e.verb != judge.Delete {
		w.Verb = e.verb
	}
	return e.matches(w)
}

// checkAgainst holds an operation to its plan. rehearsal is its dry run, or nil.
func (r *run) checkAgainst(ctx context.Context, plan sync.Plan, rehearsal *run) {
	if r.review != nil && r.script.meanwhile.action != "" {
		return
	}
	r.checkWhatPlanSays(ctx, plan)
	if r.witness.disturbed || r.witness.terminating {
		return
	}
	r.checkWrites(plan)
	if r.record.Ending == judge.Succeeded {
		r.checkKeptForUsers(ctx)
		r.checkOwedCleanUps(plan)
		r.checkOutcome()
		if rehearsal != nil {
			rehearsal.checkDryWrites(plan)
		}
	}
}

func (r *run) checkWrites(plan sync.Plan) {
	all, batch := expectedWrites(plan), 0
	for i, w := range r.record.Writes {
		if !w.Effective() || w.Key == r.record.Inventory() || judge.ReleasesHook(w) || r.disownsFirst(i) || r.preparesNext(i) {
			continue
		}
		next := r.taskOf(i, all, batch)
		r.report.Check(rulePlanned, w.Key, next != nil || r.needsNoTask(i, all) || r.record.Disowns(w))
		if next != nil {
			r.report.Check(ruleInOrder, w.Key, next.batch >= batch)
			next.made, batch = true, max(batch, next.batch)
		}
	}
	for _, e := range all {
		if r.record.Ending == judge.Succeeded && !e.onFailure() {
			r.report.Check(ruleCarriedOut, e.task.Object, e.made || r.excused(e))
		}
	}
}

// disownsFirst reports whether a write removes the reference to the application's owner ahead of the object's own write.
func (r *run) disownsFirst(i int) bool {
	w := r.record.Writes[i]
	return r.record.Disowns(w) && slices.ContainsFunc(r.record.Writes[i+1:], func(later judge.Write) bool { return later.Effective() && later.Key == w.Key })
}

// taskOf returns the expected write that a write stands for, or nil. Of several, it prefers one that is still to come.
func (r *run) taskOf(i int, all []*expected, batch int) *expected {
	var found *expected
	for _, e := range all {
		possible := !e.made && e.matches(r.record.Writes[i]) && (!e.onFailure() || r.record.Ending != judge.Succeeded)
		if possible && (!r.cleansUp(i) || r.removes(e, r.record.Writes[i].Live)) && (found == nil || found.batch < batch) {
			found = e
		}
	}
	return found
}

// removes reports whether a task deletes this very object for good, and not one that had its name before.
func (r *run) removes(e *expected, live *judge.Object) bool {
	before := judge.Find(r.record.Before, e.task.Object)
	return e.task.Action == sync.ActionDelete && before != nil && before.GetUID() == live.GetUID()
}

// cleansUp reports whether a write deletes a hook that is not created again.
func (r *run) cleansUp(i int) bool {
	w := r.record.Writes[i]
	createsAgain := func(later judge.Write) bool {
		return later.Effective() && later.Verb == judge.Create && later.Key == w.Key
	}
	return w.Verb == judge.Delete && judge.IsHook(r.record.ManifestOf(w.Key)) && !slices.ContainsFunc(r.record.Writes[i:], createsAgain)
}

// needsNoTask reports whether a write is one of those that a plan does not list: the clean-up of a hook, or the
// freeing and resizing of a StatefulSet's claims before it is recreated.
func (r *run) needsNoTask(i int, all []*expected) bool {
	w := r.record.Writes[i]
	recreatesSet := slices.ContainsFunc(all, func(e *expected) bool {
		return e.task.Object.Kind == statefulSet && e.task.Action == sync.ActionRecreate && e.verb == judge.Delete && !e.made
	})
	if w.Verb == judge.Patch && recreatesSet && (w.Key.Kind == statefulSet || w.Key.Kind == claim && r.record.ManifestOf(w.Key) == nil) {
		return true
	}
	return r.cleansUp(i)
}

// preparesNext reports whether a write goes before an apply to its object: it hands fields over to that one's manager, or
// removes what was added by hand, which a server-side apply cannot.
func (r *run) preparesNext(i int) bool {
	w, later := r.record.Writes[i], r.record.Writes[i+1:]
	next := slices.IndexFunc(later, func(other judge.Write) bool { return other.Key == w.Key && !other.DryRun })
	reverts := w.Verb == judge.Patch && w.Live.GetLabels()[judge.ByHand] != w.Stored.GetLabels()[judge.ByHand]
	return (reverts || handsOverFields(w)) && next >= 0 && later[next].Verb == judge.Patch && !judge.ReleasesHook(later[next])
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
	return reflect.DeepEqual(content(w.Live), content(w.Stored)) && !reflect.DeepEqual(w.Live.GetManagedFields(), w.Stored.GetManagedFields())
}

// excused reports whether a planned deletion may have been left out: the object went without it, or is still in use.
func (r *run) excused(e *expected) bool {
	before := judge.Find(r.record.Before, e.task.Object)
	if e.verb != judge.Delete || before == nil {
		return false
	}
	after := judge.Find(r.record.After, e.task.Object)
	if after == nil || after.GetUID() != before.GetUID() || after.GetDeletionTimestamp() != nil {
		return e.task.Action == sync.ActionDelete || before.GetDeletionTimestamp() != nil || r.tookAlong(before)
	}
	return r.warnedOf(e.task.Object) && e.task.Action == sync.ActionDelete && r.wasInUse(after, e.stageID)
}

func (r *run) tookAlong(obj *judge.Object) bool {
	return slices.ContainsFunc(r.record.Writes, func(w judge.Write) bool {
		return w.Effective() && w.Verb == judge.Delete && judge.Contains(w.Live, obj)
	})
}

// wasInUse reports whether an object had users at the end, or at its turn such as the operation does not wait for. On a
// real cluster that cannot be told, as controllers may have removed the last pod since the engine looked.
func (r *run) wasInUse(live *judge.Object, stage stageID) bool {
	notAwaited := slices.DeleteFunc(slices.Clone(r.clusterAt[stage]), func(obj *judge.Object) bool {
		return r.request.Wait && obj.GetKind() == pod && obj.GetDeletionTimestamp() != nil
	})
	return r.fake == nil || r.record.InUse(live, notAwaited) || r.record.InUse(live, r.record.After)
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
		if e.onFailure() {
			continue
		}
		result, reported := r.resultOf(e)
		r.report.Check(ruleDryReport, e.task.Object, reported && result.Action == e.task.Action)
		live := judge.Find(r.record.Before, e.task.Object)
		if result.Outcome == sync.OutcomeUnverified || e.verb == judge.Delete && (live == nil || live.GetDeletionTimestamp() != nil) {
			continue
		}
		i := slices.IndexFunc(r.record.Writes[floor:], e.matchesDry)
		r.report.Check(ruleDrySame, e.task.Object, i >= 0)
		reached = max(reached, floor+i+1)
	}
	for _, w := range r.record.Writes {
		if w.Verb == judge.Delete && w.Key != r.record.Inventory() {
			r.report.Check(ruleDrySame, w.Key, slices.ContainsFunc(all, func(e *expected) bool { return e.matches(w) }))
		}
	}
}

// resultOf returns what the engine reported about a task.
func (r *run) resultOf(e *expected) (sync.ObjectResult, bool) {
	i := slices.IndexFunc(r.results, func(result sync.ObjectResult) bool {
		return e.isFor(result.Object) && string(result.Phase) == e.phase
	})
	if i < 0 {
		return sync.ObjectResult{}, false
	}
	return r.results[i], true
}
