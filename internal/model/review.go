package model

import (
	"context"
	"errors"
	"slices"

	"github.com/syncline-io/syncline/internal/model/judge"
	"github.com/syncline-io/syncline/sync"
)

const (
	ruleOwnDigest   = "an undisturbed operation passes the digest of its own plan"
	ruleStalePlan   = "an operation whose plan has changed writes nothing"
	ruleOnlyAsShown = "an operation whose plan was reviewed before a change deletes only what that showed"
)

// review is a plan that an operation is held to, and the objects that it was made for.
type review struct {
	plan    sync.Plan
	objects []*judge.Object
}

// interfere makes the script's change between the plan and the operation, if this is its moment.
func (r *run) interfere(ctx context.Context, started bool) (err error) {
	c := r.script.meanwhile
	if r.review == nil || c.action == "" || started != r.script.afterStart {
		return nil
	}
	r.witness.disturbed = true
	if c.action == withdraw {
		withdrawn := r.record.ManifestOf(r.site.key(c.object.name))
		r.record.Manifests = slices.DeleteFunc(r.record.Manifests, func(manifest *judge.Object) bool { return manifest == withdrawn })
		return r.newEngine()
	}
	if err := r.apply(ctx, c); err != nil {
		return err
	}
	r.record.Before, err = r.snapshot(ctx)
	return err
}

// checkReview holds an operation to the plan whose digest it was given.
func (r *run) checkReview() {
	key := r.record.Inventory()
	stale := errors.Is(r.refusal, sync.ErrPlanChanged)
	stopped := slices.ContainsFunc(r.state.Failures, func(f sync.Failure) bool { return f.Code == sync.ErrPlanChanged })
	switch {
	case !r.witness.disturbed:
		// A real cluster's controllers do not hold still, and nor need an application that is waited for.
		r.report.Check(ruleOwnDigest, key, r.fake == nil || !stale && (!stopped || r.record.Waited))
		return
	case stale:
		r.report.Check(ruleStalePlan, key, !slices.ContainsFunc(r.record.Writes, judge.Write.Effective))
	}
	for _, w := range r.record.Writes {
		if !w.Effective() || w.Verb != judge.Delete || w.Live.GetDeletionTimestamp() != nil {
			continue
		}
		if before := judge.Find(r.record.Before, w.Key); before != nil && before.GetUID() == w.Live.GetUID() && !r.endsOwnRun(w) {
			r.report.Check(ruleOnlyAsShown, w.Key, r.review.showsRemovalOf(w.Live) || w.Key.Kind == pod)
		}
	}
}

// endsOwnRun reports whether a write deletes a hook that the operation has run.
func (r *run) endsOwnRun(w judge.Write) bool {
	return slices.ContainsFunc(r.state.Hooks, func(run sync.HookRun) bool { return run.UID == w.Live.GetUID() })
}

func (v *review) showsRemovalOf(live *judge.Object) bool {
	reviewed := slices.ContainsFunc(v.objects, func(obj *judge.Object) bool { return obj.GetUID() == live.GetUID() })
	return reviewed && (announcesCleanUp(v.plan, live) || slices.ContainsFunc(expectedWrites(v.plan), func(e *expected) bool {
		return e.matches(judge.Write{Verb: judge.Delete, Key: keyOf(live.GroupVersionKind(), live.GetNamespace(), live.GetName())})
	}))
}
