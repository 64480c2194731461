package sync

import (
	"context"
	"errors"
	"fmt"

	"github.com/syncline-io/syncline/health"
)

// Wait compares until the application is Synced and Healthy, and writes nothing. It reports what it waits for as
// events. If ctx ends first, it returns the last Status and an error that says the same.
//
// It gives up at once only if the first comparison yields nothing: the manifests or the cluster cannot be read.
func (sc *SyncContext) Wait(ctx context.Context) (Status, error) {
	p, err := sc.newPass(newID(), Request{}, sc.cfg.Clock.Now())
	if err != nil {
		return Status{Sync: Unknown, Health: health.Unknown}, err
	}
	status, err := sc.compareAs(ctx, p.id)
	if err != nil && len(status.Objects) == 0 {
		return status, err
	}
	waker := sc.newWaker(ctx, p.log)
	defer waker.stop()
	var noted []Wait
	for status.Sync != Synced || status.Health != health.Healthy {
		waits, scopes := status.unmet()
		var news bool
		if noted, news = sc.firstWaits(noted, waits); news && len(waits) > 0 {
			p.emit(Event{Type: EventWaiting, Message: "waiting for " + describeWaits(waits), Waiting: noted})
		}
		if stopped := waker.sleep(ctx, sc.cfg.PollInterval, scopes); stopped != nil {
			return status, errors.Join(waitEnded(stopped, waits), err)
		}
		if next, nextErr := sc.compareAs(ctx, p.id); nextErr == nil || ctx.Err() == nil {
			status, err = next, nextErr
		}
	}
	return status, nil
}

func (s Status) unmet() (waits []Wait, scopes []listScope) {
	for _, o := range s.Objects {
		switch {
		case o.Sync != Synced && !o.Tolerated:
			waits = append(waits, Wait{For: WaitForSync, Object: o.Object, Reason: o.Reason})
		case o.Health.Status != "" && o.Health.Status != health.Healthy && !o.unwatched:
			waits = append(waits, Wait{For: WaitForHealth, Object: o.Object, Reason: reasonOf(o.Health)})
		default:
			continue
		}
		scopes = append(scopes, scopeOf(o.Object, o.version))
	}
	return waits, scopes
}

func waitEnded(cause error, waits []Wait) error {
	code := ErrUnavailable
	if errors.Is(cause, context.DeadlineExceeded) {
		code = ErrTimedOut
	}
	if len(waits) > 0 {
		cause = fmt.Errorf("%w while waiting for %s", cause, describeWaits(waits))
	}
	return newError(LayerHealth, code, cause)
}
