package sync

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/sync/internal/live"
)

// Result is the outcome of a step, or of a whole operation.
type Result struct {
	State State `json:"state"`
	// RequeueAfter is when Step should be called again. It is zero only when the operation has ended.
	RequeueAfter time.Duration `json:"-"`
	// Objects has what this call did with each object.
	Objects []ObjectResult `json:"objects,omitempty"`
	// Warnings are what this call has sent as EventWarning. Only Sync has those of the plan among them.
	Warnings []Warning `json:"warnings,omitempty"`

	// watches are what to watch for a change in the objects that the step waits for.
	watches []live.Interest
}

// Start plans an operation and returns its first State, or every reason to refuse it. It writes nothing: store the
// State, then pass it to [SyncContext.Step].
func (sc *SyncContext) Start(ctx context.Context, req Request) (State, error) {
	p, err := sc.newPass(newID(), req, sc.now().Time)
	if err != nil {
		return State{}, publish(err)
	}
	live.VacanciesOf(p.reader).PresumeNew()
	s, err := p.start(ctx, true)
	if err != nil {
		return State{}, publish(err)
	}
	return s.op.state, nil
}

// start plans an operation and returns its first step, ready to run on what the plan has just read. stored says whether
// the caller is going to store the State.
func (p *pass) start(ctx context.Context, stored bool) (*step, error) {
	sc := p.sc
	ctx, cancel := p.withinTimeout(ctx)
	defer cancel()
	p.startsStored = stored
	prepared, err := planner{p}.prepareAsExpected(ctx, reviewRecord{})
	if err != nil {
		return nil, err
	}
	if !p.request.DryRun {
		sc.handover.drop()
	}
	s := newStep(p, State{
		Version: stateVersion, ID: p.asked.Operation, App: sc.appID(), InventoryNamespace: sc.cfg.App.InventoryNamespace, Request: p.request,
		Revision: p.source.Revision, Pins: p.source.Pins, Digest: p.source.Digest, Review: prepared.review,
		Phase: Running, Message: "started", StartedAt: metav1.NewMicroTime(p.pinnedAt), Turn: firstTurn(ctx, p, prepared),
	})
	p.rendersOnce = true
	pastOf(p).pinPast(&s.op.state, prepared.removals.Inventory)
	s.move(toFirstStage)
	if queuer(s.crew).mustQueue(prepared) {
		s.move(toQueue)
	} else {
		s.move(queuer(s.crew).begin(prepared))
	}
	s.op.emit(Event{Type: EventStarted, Message: "started"})
	for _, warning := range prepared.warnings {
		s.op.warn(warning)
	}
	return s, nil
}

// withinTimeout bounds the planning of an operation.
func (p *pass) withinTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if p.request.Timeout == 0 {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, p.request.Timeout)
}

// Step advances an operation as far as it can without waiting. Store the Result's State before the next call.
//
// A failed operation is a phase: see [State.Err]. An error means "call again", and the Result's State, which holds
// the progress made before it, is still the one to store. The one exception is [ErrUnusableState], after which calling
// again is pointless. Cancelling ctx only pauses the operation.
//
// Each step renders the revision and the time that Start has pinned. The operation fails with [ErrInputChanged] if
// the objects' identities, waves or hook phases change, or if a manifest is edited after it was applied. With a
// [render.Cache] as the outermost Renderer, a step that waits costs only as much as its wave.
func (sc *SyncContext) Step(ctx context.Context, state State) (Result, error) {
	s, err := sc.resume(state, nil)
	if err != nil {
		return Result{State: state}, publish(err)
	}
	sc.handover.giveTo(s)
	result, err := s.run(ctx)
	sc.handover.keep(s.pass, result.State, err)
	return result, err
}

// resume prepares a step from a stored State. If before, the pass of the previous step, is not nil, the new step reuses
// its render and what it has worked out from that.
func (sc *SyncContext) resume(state State, before *pass) (*step, error) {
	if err := sc.checkState(state); err != nil {
		return nil, unusableState("%w", err)
	}
	if before == nil { // else the State is already this call's own copy
		state = *state.DeepCopy()
	}
	p, err := sc.passOf(state)
	if err != nil {
		return nil, unusableState("the State's request is invalid: %w", publish(err))
	}
	pastOf(p).usePinned(state)
	if before != nil {
		p.source, p.rendersOnce, p.groundwork = before.source, before.rendersOnce, before.groundwork
	}
	p.asked.Adopt = p.asked.Adopt && (state.Cursor.Activity == adopting || state.Request.DryRun)
	return newStep(p, state), nil
}

func (sc *SyncContext) checkState(state State) error {
	cursor := state.Cursor
	switch {
	case state.ID == "":
		return errors.New("the State is empty: begin with Start")
	case state.Version != stateVersion:
		return fmt.Errorf("the State has format %d and this release reads %d", state.Version, stateVersion)
	case state.App != sc.appID():
		return fmt.Errorf("the State belongs to the application %s, not to %s", state.App, sc.appID())
	case state.Done():
		return nil
	case state.InventoryNamespace != sc.cfg.App.InventoryNamespace:
		return fmt.Errorf("the operation began with the inventory in %s, not in %s", state.InventoryNamespace, sc.cfg.App.InventoryNamespace)
	case state.Phase != Running && state.Phase != Terminating,
		!slices.Contains([]string{queued, adopting, pruning, applying, awaiting, draining, finishing}, cursor.Activity),
		cursor.Applied < 0 || !slices.IsSorted(cursor.PruneWaves) || !slices.IsSorted(cursor.PruneIn):
		return errors.New("the State is damaged: start a new operation")
	default:
		return nil
	}
}

func (sc *SyncContext) appID() string { return sc.cfg.App.Namespace + "/" + sc.cfg.App.trackedName() }

// now returns the time with the precision of a stored time, so that a State means the same before and after it is stored.
func (sc *SyncContext) now() metav1.MicroTime {
	return metav1.NewMicroTime(sc.cfg.Clock.Now().Truncate(time.Microsecond))
}

// Terminate returns the State of an operation that is to be aborted. It writes nothing: store the State, and go on
// with Step or Resume, which delete the hooks that are still running and end the operation as Failed. What has been
// applied stays. That needs no manifests: any SyncContext with the same name, namespace and inventory will do.
func (sc *SyncContext) Terminate(state State) State {
	if state.Phase == Running {
		state.Phase, state.Message = Terminating, "terminating"
	}
	return state
}

// Confirm returns the State with its deletions approved, as [Request.Confirmed] would have from the start.
func (sc *SyncContext) Confirm(state State) State {
	state.Request.Confirmed = true
	return state
}
