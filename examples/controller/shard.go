package main

import (
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	handoverPoll = time.Second
	// longestStep is the time to which package operator limits a reconcile.
	longestStep = 5 * time.Minute
)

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

// handover keeps two shards from stepping one operation. Leader election cannot, as each shard has its own lease.
type handover struct {
	shard shard
	clock clock.PassiveClock
	// awaitedSince has, by key, the time.Time since which each GitApp has waited for another shard.
	awaitedSince sync.Map
}

// isAwaited reports whether another shard may still be in a step of the running operation.
func (h *handover) isAwaited(app *GitApp) bool {
	key := client.ObjectKeyFromObject(app)
	if holder := app.Status.Shard; !app.Status.Operation.Active() || holder == "" || holder == h.shard.lease {
		h.forget(key)
		return false
	}
	since, _ := h.awaitedSince.LoadOrStore(key, h.clock.Now())
	return h.clock.Since(since.(time.Time)) <= longestStep
}

func (h *handover) forget(key client.ObjectKey) { h.awaitedSince.Delete(key) }
