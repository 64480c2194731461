package sync

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/internal/secret"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/object"
	"github.com/syncline-io/syncline/sync/internal/schedule"
)

// This file has what earlier operations mean for a new one: whether it is an upgrade, and which of its hooks have not
// changed. An operation stores both in its State, so that its own writes to the inventory cannot change its schedule.

// past answers what follows from the application's earlier syncs.
type past struct{ *pass }

func pastOf(p *pass) past { return past{p} }

// loadSetWithPast is loadSet for a call without a State. It finds out from the cluster whether the sync is an upgrade,
// and which hooks are unchanged.
func (p past) loadSetWithPast(ctx context.Context) error {
	if err := p.loadRelease(ctx); err != nil {
		return err
	}
	var unchanged []string
	for _, o := range lists.Filter(p.set.Targets, runsWhenChanged) {
		change, err := p.changeOf(ctx, o)
		if err != nil {
			return err
		}
		if change == hookUnchanged {
			unchanged = append(unchanged, o.Occasion.ID)
		}
	}
	p.asked.UnchangedHooks = lists.SortedSet(unchanged)
	p.set = p.set.SetAside(p.asked)
	p.groundwork.set = p.set
	return nil
}

// loadRelease loads the set, rendered as an install or as an upgrade. Taking over from another tool is an upgrade, but
// that shows only once the objects have been rendered as an install and read.
func (p past) loadRelease(ctx context.Context) error {
	if !p.asked.FollowsHelm() || p.asked.Upgrade {
		return p.resolveSet(ctx)
	}
	recorded, err := p.reader.Inventory(ctx)
	if err != nil {
		return err
	}
	if !recorded.Installed() {
		if err := p.resolveSet(ctx); err != nil {
			return err
		}
		p.reader.Observe(ctx, p.set, lists.Filter(p.set.Objects, (*desired.Object).Ordinary))
		if !p.takesOver() {
			return p.unreadObjects()
		}
	}
	p.asked.Upgrade, p.source, *p.groundwork = true, nil, groundwork{}
	return p.resolveSet(ctx)
}

// takesOver reports whether an object that the pass has read shows that another tool has installed the application.
func (p past) takesOver() bool {
	return slices.ContainsFunc(p.set.Objects, func(o *desired.Object) bool {
		seen, _ := p.reader.Observed(o)
		return o.Ordinary() && seen.Current() != nil && p.sc.app.InstalledByOthers(o, seen.Live)
	})
}

// unreadObjects returns the error of an object that could not be read just now, so that a takeover is not
// mistaken for an install.
func (p past) unreadObjects() error {
	for _, o := range p.set.Objects {
		if seen, _ := p.reader.Observed(o); seen.Unreadable != nil && seen.Unreadable.Code == fault.Unavailable && !fault.IsBrokenWebhook(seen.Unreadable) {
			return seen.Unreadable
		}
	}
	return nil
}

// pinPast stores Upgrade and UnchangedHooks in a new operation's State. A takeover is noted under any options, as the
// marks that show it are about to be overwritten.
func (p past) pinPast(state *State, recorded inventory.Inventory) {
	p.asked.Upgrade = p.asked.Upgrade || !recorded.Installed() && p.takesOver()
	state.Upgrade, state.UnchangedHooks = p.asked.Upgrade, p.asked.UnchangedHooks
}

// usePinned takes Upgrade and UnchangedHooks from the State, in the steps after the first.
func (p past) usePinned(state State) {
	p.pastIsPinned, p.asked.Upgrade, p.asked.UnchangedHooks = true, state.Upgrade, state.UnchangedHooks
}

// repinPast works out Upgrade and UnchangedHooks again when an operation leaves the queue: the one before it may
// have installed the application, or run its hooks. If they differ it pauses the step, so that the State is stored
// before anything is written.
func (q queuer) repinPast(ctx context.Context) error {
	p, state := q.pass, &q.op.state
	if !p.asked.FollowsHelm() && len(p.set.Idle) == 0 && !slices.ContainsFunc(p.set.Targets, runsWhenChanged) {
		return nil
	}
	recorded, _ := p.reader.Inventory(ctx)
	if recorded.Claim.Operation == state.ID && !recorded.Claim.Unfinished() {
		return nil // the step is replayed, and the success that is recorded is the operation's own
	}
	fresh, err := p.sc.passOf(*state)
	if err != nil {
		return err
	}
	fresh.reader, fresh.source, fresh.asked.Upgrade = p.reader, p.source, state.Upgrade
	if state.Upgrade && p.asked.FollowsHelm() && !recorded.Exists() { // the operation before it may have been a deletion
		fresh.source, fresh.asked.Upgrade = nil, false
	}
	if err := fresh.loadSet(ctx); err != nil || fresh.asked.Upgrade == state.Upgrade && slices.Equal(fresh.asked.UnchangedHooks, state.UnchangedHooks) {
		return err
	}
	state.Upgrade, state.UnchangedHooks, state.Digest = fresh.asked.Upgrade, fresh.asked.UnchangedHooks, fresh.source.Digest
	state.Cursor.Order = schedule.New(fresh.set, fresh.asked, nil).Outline().Order
	p.source, p.groundwork, q.op.paused = fresh.source, fresh.groundwork, true
	return nil
}

func runsWhenChanged(o *desired.Object) bool { return o.Occasion.ID != "" }

// hookChange is how a hook's manifest compares with that of its last success.
type hookChange int

const (
	hookChanged hookChange = iota
	hookUnchanged
	// hookUnproven is for a hook that runs in the next sync, but is no reason for one: a Secret that is gone, an
	// upgrade hook that is as it was at the install, or a hook with a copy of a Secret's value.
	hookUnproven
)

func (p past) changeOf(ctx context.Context, hook *desired.Object) (hookChange, *fault.Error) {
	recorded, unread := p.reader.Inventory(ctx)
	last := recorded.Outcomes.Hooks[hook.Occasion.ID]
	switch {
	case last.Digest != hook.Occasion.Digest:
		return hookChanged, unread
	case last.Name == "", secret.FieldsOf(hook.Body) != nil: // no digest covers a copy of a Secret's value
		return hookUnproven, nil
	case !secret.Resembles(hook.Body):
		return hookUnchanged, nil
	}
	// No digest covers a Secret's values, so only the Secret itself can tell what they were.
	current, err := p.reader.Get(ctx, object.Key(hook.Key.GroupKind(), hook.Key.Namespace, last.Name), hook.GVK().Version)
	switch {
	case err != nil:
		return hookChanged, hook.Fault(fault.OfRequest(fault.Observe, err))
	case current == nil || object.IsTerminating(current) || decide.StartedBy(p.asked, current):
		return hookUnproven, nil
	case decide.HasValuesOf(current, hook.Body):
		return hookUnchanged, nil
	default:
		return hookChanged, nil
	}
}

// changedHooks returns the hooks whose change calls for a sync.
func (p past) changedHooks(ctx context.Context) (keys []cluster.Key) {
	for _, o := range lists.Filter(p.set.Targets, runsWhenChanged) {
		change, err := p.changeOf(ctx, o)
		if err != nil || change != hookChanged || o.Phase == hooks.SyncFail || p.isLeftAsItIs(ctx, o) {
			continue
		}
		keys = append(keys, object.Key(o.Key.GroupKind(), o.Key.Namespace, o.WrittenKey.Name))
	}
	slices.SortFunc(keys, cluster.Key.Compare)
	return slices.Compact(keys)
}

// isLeftAsItIs holds for a hook that no sync would write: someone else's object stands in for it, or it is only ever created.
func (p past) isLeftAsItIs(ctx context.Context, hook *desired.Object) bool {
	if !object.HoldsData(hook.Key.GroupKind()) && !hook.CreateOnly() {
		return false
	}
	d := p.decide(ctx, []*desired.Object{hook})[0]
	return d.Skipped || hook.CreateOnly() && d.Current() != nil
}

// showIdleHooks adds the hooks that do not run to a plan, each in the stage in which it would have run.
func (p past) showIdleHooks(plan *Plan, owed []*unstructured.Unstructured) {
	for _, o := range p.set.Idle {
		i, found := slices.BinarySearchFunc(plan.Stages, o.Position(), func(stage Stage, at schedule.Position) int {
			return schedule.Position{Phase: stage.Phase, Wave: stage.Wave}.Compare(at)
		})
		if !found {
			plan.Stages = slices.Insert(plan.Stages, i, Stage{Phase: o.Phase, Wave: o.Spec.Wave})
		}
		key := object.Key(o.Key.GroupKind(), o.Key.Namespace, o.WrittenKey.Name)
		plan.Stages[i].Tasks = append(plan.Stages[i].Tasks, Task{Object: key, Origin: o.Origin, Hook: true, Action: ActionUnchanged, Reason: idleReason(o, owed)})
	}
}
