package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
)

// reviewEvery is how often an operation that waits is checked against the latest desired state.
const reviewEvery = 15 * time.Second

// pass is one reconcile. It steps the stored State or makes a new one, never both: so every State is stored before
// it is used, and a status write that fails costs only a replay.
type pass struct {
	*Syncer
	*session
	app    App
	policy autosync.Policy
	// resource is what the pass changes, and status points into it. storedResource and stored are both as they were read.
	resource, storedResource client.Object
	status, stored           *Status
	// doomed is set if the resource's namespace is being deleted, and released once the finalizer has been removed.
	doomed, released bool
}

// newPass prepares one reconcile. It returns nil for a resource that is being deleted and lacks the operator's finalizer.
func (s *Syncer) newPass(resource, stored client.Object, app App) (p *pass, err error) {
	p = &pass{
		Syncer: s, app: app, policy: *cmp.Or(app.Policy, DefaultPolicy()),
		resource: resource, status: s.kind.status(resource), storedResource: stored, stored: s.kind.status(stored),
	}
	if p.deleting() && !controllerutil.ContainsFinalizer(resource, s.kind.qualified(finalizerName)) {
		s.Forget(client.ObjectKeyFromObject(resource))
		return nil, nil
	}
	p.status.restore(p.stored.DeepCopy())
	if p.session, err = s.sessionFor(resource, app, p.currentInputs()); err != nil {
		return nil, err
	}
	p.atRest, p.source = nil, p.fullSource()
	p.operating.Store(p.status.Operation.Active())
	return p, nil
}

func (p *pass) currentInputs() inputs {
	current := inputs{stored: cmp.Or(p.app.Inputs, fmt.Sprint("generation ", p.resource.GetGeneration()))}
	if !utf8.ValidString(current.stored) { // a raw hash would be stored as other text, and look new in every pass
		current.stored = strconv.Quote(current.stored)
	}
	if p.deleting() {
		current.deletion = p.deletionPolicy()
		if p.app.Inputs == "" || p.app.Deletion == "" { // an App that sets both changes its own Inputs with the policy
			current.stored += ", deleted by the policy " + string(current.deletion)
		}
	}
	return current
}

func (p *pass) deleting() bool { return p.resource.GetDeletionTimestamp() != nil }

func (p *pass) annotation(name string) string {
	return p.resource.GetAnnotations()[p.kind.qualified(name)]
}

// run does the work of the pass and changes the status in memory. It returns the time until the next reconcile.
func (p *pass) run(ctx context.Context) (time.Duration, error) {
	status := p.status
	status.ObservedGeneration = p.resource.GetGeneration()
	if p.deleting() && !status.Operation.Request.Delete {
		p.terminate()
	}
	if status.Inputs != p.inputs.stored {
		status.Inputs, status.InputsGeneration = p.inputs.stored, max(status.ObservedGeneration, status.InputsGeneration+1)
		status.Automation.Resyncs = 0 // the back-off between resyncs is for manifests that change by themselves
		// The running operation would go on with objects that it was not planned for, such as a new migration
		// after an old workload.
		p.terminate()
	}
	invalid := errors.Join(p.invalid, p.policy.Validate())
	switch {
	case p.sc != nil && p.deleting():
		return p.finalize(ctx)
	case p.deleting() && p.deletionPolicy() == Orphan:
		return 0, p.release(ctx)
	case p.unconfigured:
		status.Sync, status.Health = sync.Unknown, ""
		p.setReady(reasonComparisonFailed, p.invalid.Error())
		return 0, p.invalid
	case p.sc != nil && status.Operation.Active():
		return p.advance(ctx)
	case invalid != nil:
		if p.deleting() {
			invalid = fmt.Errorf("%w; correct that to have the objects deleted, or use the deletion policy %s", invalid, Orphan)
		}
		status.Sync, status.Health = sync.Unknown, ""
		p.setReady(reasonInvalidSpec, invalid.Error())
		return 0, nil // Only a new spec can help, and that brings a reconcile of its own.
	}
	if err := p.findOwner(ctx); err != nil {
		p.describeComparison(sync.Status{}, err, autosync.Decision{})
		return 0, err
	}
	return p.review(ctx)
}

// terminate marks the running operation as Terminating. It leaves one that has ended as it is.
func (p *pass) terminate() {
	if p.sc != nil {
		p.status.Operation = p.sc.Terminate(p.status.Operation)
	}
}

// advance moves the running operation on. It drops a State that can never be stepped, to begin afresh.
func (p *pass) advance(ctx context.Context) (time.Duration, error) {
	after, err := p.step(ctx)
	if errors.Is(err, sync.ErrUnusableState) {
		p.status.Operation = sync.State{}
		p.setCondition(conditionOperation, metav1.ConditionFalse, reasonUnusableState, err.Error())
		return atOnce, nil
	}
	p.describeOperation()
	return after, err
}

func (p *pass) step(ctx context.Context) (time.Duration, error) {
	state, stored := &p.status.Operation, p.stored.Operation
	if p.annotation(confirmAnnotation) == state.ID {
		*state = p.sc.Confirm(*state)
	}
	// An automated operation that waits for another one's claim may have been made needless by that operation.
	if state.Request.Automated && waitsFor(*state, sync.WaitForOperation) && p.mustEnd(ctx) {
		p.terminate()
	}
	if state.Phase != stored.Phase || state.Request.Confirmed != stored.Request.Confirmed {
		return atOnce, nil
	}
	result, err := p.sc.Step(ctx, stored)
	*state = result.State
	if errors.Is(err, sync.ErrUnusableState) {
		return 0, err
	}
	if state.Phase == sync.Succeeded && !state.Request.Delete {
		p.status.SyncedRevision = state.Revision
	}
	held := state.Phase == sync.Running && !state.Request.Delete && (len(state.Waiting) > 0 || err != nil)
	if held && p.reviewIsDue() && p.mustEnd(ctx) {
		p.terminate()
		return atOnce, err
	}
	if len(state.Healing.Objects) > 0 {
		return atOnce, err
	}
	return max(result.RequeueAfter, atOnce), err
}

// reviewIsDue reports whether to look for drift, or for newer desired state, beside an operation that waits.
func (p *pass) reviewIsDue() bool {
	return p.options.Clock.Since(p.comparedAt) >= reviewEvery || p.selfHeals() && p.policy.HealAtOnce && p.touched.Load()
}

// mustEnd compares, and reports whether the running operation must be terminated. It also records in the State which objects
// the operation is to heal if it goes on.
func (p *pass) mustEnd(ctx context.Context) bool {
	comparison, compareErr := p.compare(ctx)
	var written sync.Status
	if p.selfHeals() {
		written, _ = p.sc.CompareWritten(ctx, p.status.Operation) // after an error, it has what could be compared
	}
	decision := p.decide(comparison, compareErr, written)
	p.status.Operation.Healing = decision.Healing
	p.describeFights(decision)
	return decision.Action == autosync.ActionTerminate
}

func (p *pass) selfHeals() bool { return p.policy.SelfHeal && !p.policy.Paused }

// review compares an application that has no running operation, and starts one if it is asked for or due.
func (p *pass) review(ctx context.Context) (time.Duration, error) {
	asked := p.annotation(syncAnnotation)
	manual := asked != "" && asked != p.stored.HandledSync
	if manual {
		p.sc.HardRefresh() // whoever asks has probably just changed the source
	}
	comparison, compareErr := p.compare(ctx)
	decision := p.decide(comparison, compareErr, sync.Status{})
	p.describeComparison(comparison, compareErr, decision)
	// A resource that has never worked has nothing to delete, and must not be hard to get rid of.
	if compareErr == nil || manual || decision.Action == autosync.ActionSync {
		if err := p.setFinalizer(ctx, true); err != nil {
			return 0, err
		}
	}
	switch policy := p.policy; {
	case manual:
		_, err := p.start(ctx, sync.Request{
			Prune: policy.Prune, AllowEmpty: policy.AllowEmpty,
			Wait: policy.Wait, Timeout: policy.Timeout.Duration, WaveTimeout: policy.WaveTimeout.Duration,
		})
		if errors.Is(err, sync.ErrUnavailable) {
			return 0, err
		}
		p.status.HandledSync = asked // in one write with the State, so a request starts one operation
		return atOnce, nil
	case decision.Action == autosync.ActionSync:
		p.status.Automation = decision.Started(p.start(ctx, decision.Request))
		return atOnce, nil
	}
	if comparison.HoldsHooks && decision.Reason != autosync.ReasonOtherOperation { // left by an operation that was killed
		if err := p.sc.ReleaseHooks(ctx); err != nil {
			return 0, err
		}
	}
	return p.restFor(comparison, decision), nil
}

// restFor returns the time until the next comparison, if no change comes first.
func (p *pass) restFor(comparison sync.Status, decision autosync.Decision) time.Duration {
	after := wait.Jitter(p.options.Interval, 0.1)
	if comparison.Sync == sync.Synced && !comparison.Ready() && comparison.Health == health.Healthy {
		after = min(after, reviewEvery) // a status that is too new to trust becomes ready without an event
	}
	if !decision.At.IsZero() {
		after = min(after, decision.At.Sub(p.options.Clock.Now()))
	}
	return max(after, atOnce)
}

func (p *pass) compare(ctx context.Context) (sync.Status, error) {
	status := p.status
	if asked := p.annotation(refreshAnnotation); asked != "" && asked != status.HandledRefresh {
		p.sc.HardRefresh()
		status.HandledRefresh = asked
	}
	p.touched.Store(false)
	comparison, err := p.sc.Compare(ctx)
	status.Sync, status.Health, status.Revision = comparison.Sync, comparison.Health, comparison.Revision
	p.comparedAt = p.options.Clock.Now()
	return comparison, err
}

func (p *pass) decide(comparison sync.Status, compareErr error, written sync.Status) autosync.Decision {
	status, policy := p.status, p.policy
	policy.RollbackOnFailure = false
	decision := autosync.Decide(autosync.Input{
		Policy: policy, Memory: status.Automation, Operation: status.Operation, Written: written, Generation: status.InputsGeneration,
		Status: comparison, CompareErr: compareErr, Now: p.options.Clock.Now(), Window: p.sc.Window(sync.Request{Automated: true}),
	})
	status.Automation = decision.Memory
	return decision
}

// start begins an operation in the status. It writes nothing to the cluster, so the operation has no effect unless
// its State is stored.
func (p *pass) start(ctx context.Context, req sync.Request) (sync.State, error) {
	state, err := p.sc.Start(ctx, req)
	if err != nil {
		p.setCondition(conditionOperation, metav1.ConditionFalse, reasonRefused, err.Error())
		return state, err
	}
	state.Healing.Enabled = p.selfHeals() && !req.Delete
	p.status.Operation = state
	p.describeOperation()
	return state, nil
}
