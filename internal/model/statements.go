package model

import (
	"context"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/internal/model/judge"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

func (r *run) warnedOf(key cluster.Key) bool { return mentions(r.warnings, key) }

func mentions(warnings []sync.Warning, key cluster.Key) bool {
	return slices.ContainsFunc(warnings, func(w sync.Warning) bool { return strings.Contains(w.String(), key.String()) })
}

func (r *run) checkKeptForUsers(ctx context.Context) {
	for _, live := range r.record.After {
		if live.GetDeletionTimestamp() != nil || r.record.Past.LeftBehind(live) || !r.record.KeptForItsUsers(live) {
			continue
		}
		key := cluster.KeyOf(live)
		status, err := r.engine.Compare(ctx)
		object, _ := status.Object(key)
		selective := len(r.request.Resources) > 0 // a whole sync may prune its users too, and then it is OutOfSync like them
		outOfSync := err == nil && !selective && object.Sync == sync.OutOfSync && !object.Tolerated
		r.report.Check(ruleKeptInUse, key, r.warnedOf(key) && (r.fake == nil || !outOfSync))
	}
}

// checkWhatPlanSays needs no writes: it holds the plan to the cluster that it was made for.
func (r *run) checkWhatPlanSays(ctx context.Context, plan sync.Plan) {
	for _, stage := range plan.Stages {
		r.checkPrunesComeFirst(stage)
	}
	for _, live := range r.record.Before {
		key := cluster.KeyOf(live)
		task, planned := plan.Task(key)
		if planned && task.Action == sync.ActionDelete && key.Kind == crd && r.holdsOthers(live) {
			said := append([]sync.Warning{{Object: key, Message: task.Reason}}, plan.Warnings...)
			r.report.Check(ruleTakesAlong, key, slices.ContainsFunc(said, func(w sync.Warning) bool {
				return w.Object == key && strings.Contains(w.Message, widget)
			}))
		}
		if r.hasLeftManifests(live) {
			status, err := r.engine.Compare(ctx)
			_, listed := status.Object(key)
			inStatus := err != nil || listed || mentions(status.Warnings, key)
			r.report.Check(ruleNamesHook, key, inStatus && (planned || mentions(plan.Warnings, key)))
		}
	}
}

func (r *run) checkPrunesComeFirst(stage sync.Stage) {
	for i, task := range stage.Tasks {
		for j, other := range stage.Tasks {
			if task.Action == sync.ActionDelete && other.Action == sync.ActionCreate && task.Object.Kind == other.Object.Kind {
				r.report.Check(ruleStagePrunes, task.Object, i < j)
			}
		}
	}
}

func (r *run) holdsOthers(definition *judge.Object) bool {
	return slices.ContainsFunc(r.record.Before, func(obj *judge.Object) bool {
		return judge.Contains(definition, obj) && obj.GetLabels()[judge.PartOf] == "" && obj.GetDeletionTimestamp() == nil
	})
}

// hasLeftManifests reports whether a hook of the application outlived a whole sync that does not render it.
func (r *run) hasLeftManifests(live *judge.Object) bool {
	stays := slices.ContainsFunc(r.record.After, func(obj *judge.Object) bool {
		return obj.GetUID() == live.GetUID() && obj.GetDeletionTimestamp() == nil
	})
	whole := !r.request.Delete && len(r.request.Resources) == 0
	return stays && whole && !r.record.Past.LeftBehind(live) && judge.IsHook(live) && r.record.Owns(live) && r.record.ManifestOf(cluster.KeyOf(live)) == nil
}

// checkOwedCleanUps looks for the deletion of a hook that the plan shows as not running.
func (r *run) checkOwedCleanUps(plan sync.Plan) {
	for i, w := range r.record.Writes {
		if !w.Effective() || !r.cleansUp(i) || r.endsOwnRun(w) || r.request.Delete {
			continue
		}
		if !slices.ContainsFunc(expectedWrites(plan), func(e *expected) bool { return e.matches(w) }) {
			r.report.Check(ruleNamesCleanUp, w.Key, announcesCleanUp(plan, w.Live))
		}
	}
}

func announcesCleanUp(plan sync.Plan, hook *judge.Object) bool {
	return slices.ContainsFunc(plan.Stages, func(stage sync.Stage) bool {
		return slices.ContainsFunc(stage.Tasks, func(task sync.Task) bool {
			return task.Hook && strings.Contains(task.Reason, cluster.KeyOf(hook).String()) && strings.Contains(task.Reason, "HookSucceeded")
		})
	})
}

// checkOutcome is for a sync that has succeeded: what it was to write is there, and what it was to prune is not.
func (r *run) checkOutcome() {
	if r.request.Delete || len(r.request.Resources) > 0 {
		return
	}
	for _, manifest := range r.record.Manifests {
		if key := cluster.KeyOf(manifest); r.script.restores && r.record.Updates(manifest) {
			live := judge.Find(r.record.After, key)
			r.report.Check(ruleRestores, key, live != nil && live.GetLabels()["content"] == manifest.GetLabels()["content"])
		}
	}
	for _, live := range r.record.Before {
		key := cluster.KeyOf(live)
		if r.record.ManifestOf(key) != nil || !r.record.Owns(live) || !r.request.Prune || r.record.Past.LeftBehind(live) {
			continue
		}
		after := judge.Find(r.record.After, key)
		settled := after == nil || after.GetDeletionTimestamp() != nil || r.warnedOf(key) || !r.record.DueForPrune(after)
		if r.script.restores {
			r.report.Check(ruleRollbackPrunes, key, settled)
		}
		if r.record.OnlyCreates(live) {
			r.report.Check(ruleCreatedIsPruned, key, settled)
		}
	}
}
