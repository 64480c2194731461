package sync

import (
	"errors"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/render"
)

// handover keeps what one call of Step has worked out from the manifests for the next, until the operation ends, is paused,
// or another starts. The next step still renders and asks discovery, and reuses the work only if both answers are unchanged.
type handover struct{ kept atomic.Pointer[heritage] }

// heritage is what one Step leaves for the next. It holds nothing that was read from the application's objects, so a
// replayed step can use it too.
type heritage struct {
	// state is the one that the step has returned.
	state      State
	source     *desired.Source
	receipt    desired.Receipt
	groundwork groundwork
}

// giveTo moves what the last Step has left to s, if s has the same operation and request. Nothing is left behind, so
// that concurrent steps share nothing.
func (h *handover) giveTo(s *step) {
	if s.pass.heritage = h.kept.Swap(nil); s.pass.heritage == nil || !asksTheSame(s.pass.heritage.state, s.op.state) {
		s.pass.heritage = &heritage{}
	}
}

func asksTheSame(a, b State) bool {
	return a.ID == b.ID && a.Upgrade == b.Upgrade && slices.Equal(a.UnchangedHooks, b.UnchangedHooks) && reflect.DeepEqual(a.Request, b.Request)
}

// keep stores, for the next Step, the parts of a pass that follow from the manifests alone.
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
