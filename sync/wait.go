package sync

import (
	"context"
	"errors"
	"fmt"

	"github.com/syncline-io/syncline/sync/internal/live"
)

// Wait compares until the application is [Status.Ready], and writes nothing. It reports what it waits for as
// events. If ctx ends first, it returns the last Status and an error that says the same.
//
// It gives up at once only if the first comparison yields nothing: the manifests or the cluster cannot be read.
func (sc *SyncContext) Wait(ctx context.Context) (Status, error) {
	events := sc.newEmitter(newID())
	status, err := sc.compareAs(ctx, events.id)
	if err != nil && len(status.Objects) == 0 {
		return status, err
	}
	waker := live.NewWaker(ctx, sc.live, sc.cfg.Clock, events.log)
	defer waker.Stop()
	var noted []Wait
	for !status.Ready() {
		waits := status.Unmet()
		var news bool
		if noted, news = firstWaits(noted, waits, sc.now()); news && len(waits) > 0 {
			events.emit(Event{Type: EventWaiting, Message: "waiting for " + describeWaits(waits), Waiting: noted})
		}
		if _, stopped := waker.Sleep(ctx, sc.cfg.PollInterval, status.scopesOf(waits)); stopped != nil {
			return status, errors.Join(waitEnded(stopped, waits), err)
		}
		if next, nextErr := sc.compareAs(ctx, events.id); nextErr == nil || ctx.Err() == nil {
			status, err = next, nextErr
		}
	}
	return status, nil
}

// scopesOf returns what to watch for the objects of the waits, which are in the order of the Status.
func (s Status) scopesOf(waits []Wait) (scopes []live.Interest) {
	for _, o := range s.Objects {
		if len(scopes) < len(waits) && waits[len(scopes)].Object == o.Object {
			scopes = append(scopes, live.Interest{Scope: live.ScopeOf(o.Object, o.version)})
		}
	}
	return scopes
}

func waitEnded(cause error, waits []Wait) error {
	code := ErrUnavailable
	if errors.Is(cause, context.DeadlineExceeded) {
		code = ErrTimedOut
	}
	if len(waits) > 0 {
		cause = fmt.Errorf("%w while waiting for %s", cause, describeWaits(waits))
	}
	return &Error{Layer: LayerHealth, Code: code, Err: cause}
}
