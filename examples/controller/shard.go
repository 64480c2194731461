package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/labels"
)

const handoverPoll = time.Second

// shard is the GitApps that match a selector. Processes with the same selector compete for one lease.
type shard struct {
	selector labels.Selector
	lease    string
}

func parseShard(text string) (shard, error) {
	selector, err := labels.Parse(text)
	if err != nil {
		return shard{}, fmt.Errorf("--selector: %w", err)
	}
	sum := sha256.Sum256([]byte(selector.String()))
	return shard{selector: selector, lease: fmt.Sprintf("syncline-controller-%x", sum[:6])}, nil
}

// handOver tells the next shard that no step of this one is under way. The objects and the finalizer stay.
func (r *reconciler) handOver(ctx context.Context, app *GitApp) error {
	if app.Status.Shard != r.shard.lease {
		return nil
	}
	app.Status.Shard = ""
	return overtaken(r.client.Status().Update(ctx, app))
}

// awaitsHandover reports whether another shard may still be in a step of the running operation. The two hold
// different leases, so nothing else keeps them apart. One that stays silent is past its step after passTimeout.
func (p *pass) awaitsHandover() bool {
	if holder := p.app.Status.Shard; !p.app.Status.Operation.Active() || holder == "" || holder == p.shard.lease {
		p.awaitedSince = time.Time{}
		return false
	}
	if p.awaitedSince.IsZero() {
		p.awaitedSince = p.clock.Now()
	}
	return p.clock.Since(p.awaitedSince) <= passTimeout
}
