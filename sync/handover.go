package sync

import (
	"errors"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/render"
)

// handover keeps what one call of Step has worked out from the manifests for the next, until the operation ends, is
// paused, or another starts. The next still renders and asks discovery, and takes it only if both say the same.
type handover struct{ kept atomic.Pointer[heritage] }

// heritage holds nothing that was read from the application's objects, so it is as good for a step that is replayed.
type heritage struct {
	// state is the one that the step has returned.
	state      State
	source     *desired.Source
	receipt    desired.Receipt
	groundwork groundwork
}

// giveTo leaves nothing behind, so that concurrent steps share nothing.
func (h *handover) giveTo(s *step) {
	if s.pass.heritage = h.kept.Swap(nil); s.pass.heritage == nil || !asksTheSame(s.pass.heritage.state, s.op.state) {
		s.pass.heritage = &heritage{}
	}
}

func asksTheSame(a, b State) bool {
	return a.ID == b.ID && a.Upgrade == b.Upgrade && slices.Equal(a.UnchangedHooks, b.UnchangedHooks) && reflect.DeepEqual(a.Request, b.Request)
}

// keep takes only what follows from the manifests.
func (h *handover) keep(p *pass, state State, stepErr error) {
	if state.Done() || p.set == nil || errors.Is(stepErr, ErrUnusableState) {
		return
	}
	known := p.groundwork
	next := &heritage{state: *state.DeepCopy(), source: p.source, groundwork: groundwork{set: known.set, scopes: known.scopes, schedule: known.schedule}}
	if state.Upgrade == p.asked.Upgrade { // else the source is of a second render
		next.receipt = p.heritage.receipt
	}
	h.kept.Store(next)
}

func (h *handover) drop() { h.kept.Store(nil) }

func (h *handover) dropOf(state State) {
	if kept := h.kept.Load(); kept != nil && kept.state.ID == state.ID {
		h.kept.CompareAndSwap(kept, nil)
	}
}

// passOn returns the source of the step before, and fills in its groundwork, if the render is the same. Otherwise it
// returns nil.
func (h *heritage) passOn(result render.Result, into *groundwork) *desired.Source {
	if h == nil {
		return nil
	}
	if h.source == nil || !h.receipt.IsFor(result) && !h.source.Repeats(result) {
		*h = heritage{}
	}
	h.receipt, *into = desired.ReceiptFor(result), h.groundwork
	return h.source
}
