package main

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
)

// reviewEvery is how often an operation that waits is checked against the latest revision.
const reviewEvery = 15 * time.Second

// pass is one reconcile. It steps the stored State or makes a new one, never both: so every State is stored before
// it is used, and a status write that fails costs only a replay.
type pass struct {
	*reconciler
	*session
	app *GitApp
	// stored is the status as it was read.
	stored Status
	// released is set once the GitApp is free to go.
	released bool
}

// run changes the status in memory, and returns when to come again.
func (p *pass) run(ctx context.Context) (time.Duration, error) {
	status := &p.app.Status
	status.ObservedGeneration, status.Shard = p.app.Generation, p.shard.lease
	if inputs := inputsOf(p.app); status.Inputs != inputs {
		status.Inputs, status.InputsGeneration = inputs, p.app.Generation
		status.Operation = p.sc.Terminate(status.Operation) // one that has ended stays as it is
	}
	switch {
	case p.app.deleting():
		return p.finalize(ctx)
	case status.Operation.Active():
		return p.advance(ctx)
	case p.invalid != nil:
		status.Sync, status.Health = sync.Unknown, ""
		p.setReady(reasonInvalidSpec, p.invalid.Error())
		return 0, nil //nolint:nilerr // Only a new spec can help, and that brings a reconcile of its own.
	default:
		return p.review(ctx)
	}
}

// advance moves the running operation on. It drops a State that can never be stepped, to begin afresh.
func (p *pass) advance(ctx context.Context) (time.Duration, error) {
	after, err := p.step(ctx)
	if errors.Is(err, sync.ErrUnusableState) {
		p.app.Status.Operation = sync.State{}
		p.setCondition(conditionOperation, metav1.ConditionFalse, reasonUnusableState, err.Error())
		return atOnce, nil
	}
	p.describeOperation()
	return after, err
}

func (p *pass) step(ctx context.Context) (time.Duration, error) {
	state, stored := &p.app.Status.Operation, p.stored.Operation
	if p.app.Annotations[confirmAnnotation] == state.ID {
		*state = p.sc.Confirm(*state)
	}
	// When its turn comes, the other operation may have made an automated one needless.
	if state.Request.Automated && waitsFor(*state, sync.WaitForOperation) && p.mustEnd(ctx) {
		*state = p.sc.Terminate(*state)
	}
	if state.Phase != stored.Phase || state.Request.Confirmed != stored.Request.Confirmed || p.stored.Shard != p.shard.lease {
		return atOnce, nil
	}
	result, err := p.sc.Step(ctx, stored)
	if *state = result.State; errors.Is(err, sync.ErrUnusableState) {
		return 0, err
	}
	if state.Phase == sync.Succeeded && !state.Request.Delete {
		p.app.Status.SyncedRevision = state.Revision
	}
	if state.Phase == sync.Running && !state.Request.Delete && (len(state.Waiting) > 0 || err != nil) && p.replacedByNewer(ctx) {
		*state = p.sc.Terminate(*state)
		return atOnce, err
	}
	if len(state.Healing.Objects) > 0 {
		return atOnce, err
	}
	return max(result.RequeueAfter, atOnce), err
}

// replacedByNewer reports whether the running operation is stuck, and a newer revision may put that right.
func (p *pass) replacedByNewer(ctx context.Context) bool {
	return p.clock.Since(p.comparedAt) >= reviewEvery && p.mustEnd(ctx)
}

// mustEnd decides about the running operation. One that may go on is told what to heal.
func (p *pass) mustEnd(ctx context.Context) bool {
	comparison, compareErr := p.compare(ctx)
	var written sync.Status
	if p.selfHeals() {
		written, _ = p.sc.CompareWritten(ctx, p.app.Status.Operation) // it has the objects that could be compared
	}
	decision := p.decide(comparison, compareErr, written)
	p.app.Status.Operation.Healing = decision.Healing
	p.describeFights(decision)
	return decision.Action == autosync.ActionTerminate
}

func (p *pass) selfHeals() bool { return p.app.Spec.Automated != nil && p.app.Spec.Automated.SelfHeal }

// review compares an application that has no running operation, and starts one if it is asked for or due.
func (p *pass) review(ctx context.Context) (time.Duration, error) {
	asked := p.app.Annotations[syncAnnotation]
	manual := asked != "" && asked != p.stored.HandledSync
	if manual {
		p.sc.HardRefresh() // whoever asks has probably just pushed
	}
	comparison, compareErr := p.compare(ctx)
	decision := p.decide(comparison, compareErr, sync.Status{})
	p.describeComparison(comparison, compareErr, decision)
	// A GitApp that has never worked has nothing to delete, and must not be hard to get rid of.
	if compareErr == nil || manual || decision.Action == autosync.ActionSync {
		if err := p.setFinalizer(ctx, true); err != nil {
			return 0, err
		}
	}
	switch spec := p.app.Spec; {
	case manual:
		_, err := p.start(ctx, sync.Request{Prune: spec.Prune, AllowEmpty: spec.AllowEmpty, Timeout: spec.timeout()})
		if errors.Is(err, sync.ErrUnavailable) {
			return 0, err
		}
		p.app.Status.HandledSync = asked // in one write with the State, so a request starts one operation
		return atOnce, nil
	case decision.Action == autosync.ActionSync:
		p.app.Status.Automation = decision.Started(p.start(ctx, decision.Request))
		return atOnce, nil
	}
	if comparison.HoldsHooks && decision.Reason != autosync.ReasonOtherOperation { // left by an operation that was killed
		if err := p.sc.ReleaseHooks(ctx); err != nil {
			return 0, err
		}
	}
	after := wait.Jitter(p.interval, 0.1)
	if comparison.Sync == sync.Synced && !comparison.Ready() && comparison.Health == health.Healthy {
		after = min(after, reviewEvery) // a status that is too new to trust becomes ready without an event
	}
	if !decision.At.IsZero() {
		after = min(after, decision.At.Sub(p.clock.Now()))
	}
	return max(after, atOnce), nil
}

func (p *pass) compare(ctx context.Context) (sync.Status, error) {
	status := &p.app.Status
	if asked := p.app.Annotations[refreshAnnotation]; asked != "" && asked != status.HandledRefresh {
		p.sc.HardRefresh()
		status.HandledRefresh = asked
	}
	comparison, err := p.sc.Compare(ctx)
	status.Sync, status.Health, status.Revision = comparison.Sync, comparison.Health, comparison.Revision
	p.comparedAt = p.clock.Now()
	return comparison, err
}

func (p *pass) decide(comparison sync.Status, compareErr error, written sync.Status) autosync.Decision {
	spec, status := p.app.Spec, &p.app.Status
	decision := autosync.Decide(autosync.Input{
		Policy: autosync.Policy{
			Paused: spec.Automated == nil, SelfHeal: p.selfHeals(),
			Prune: spec.Prune, AllowEmpty: spec.AllowEmpty, Timeout: metav1.Duration{Duration: spec.timeout()},
		},
		Memory: status.Automation, Operation: status.Operation, Written: written, Generation: status.InputsGeneration,
		Status: comparison, CompareErr: compareErr, Now: p.clock.Now(), Window: p.sc.Window(sync.Request{Automated: true}),
	})
	status.Automation = decision.Memory
	return decision
}

// start writes nothing to the cluster. If its State is not stored, the operation never was.
func (p *pass) start(ctx context.Context, req sync.Request) (sync.State, error) {
	state, err := p.sc.Start(ctx, req)
	if err != nil {
		p.setCondition(conditionOperation, metav1.ConditionFalse, reasonRefused, err.Error())
		return state, err
	}
	state.Healing.Enabled = p.selfHeals() && !req.Delete
	p.app.Status.Operation = state
	p.describeOperation()
	return state, nil
}
