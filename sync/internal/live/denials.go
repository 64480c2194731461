package live

import (
	"context"
	"sync"
	"time"

	"github.com/syncline-io/syncline/sync/cluster"
)

// denialLasts is how long comparisons rely on a denied access review, although the right may have been granted since.
const denialLasts = time.Hour

// reviews remembers the answers to access reviews.
type reviews struct {
	mu sync.Mutex
	// deniedAt holds when each request was denied. The time is zero for a request that is allowed.
	deniedAt map[cluster.AuthorizeRequest]time.Time
}

// IsDenied is like the function [IsDenied], but a Reader that reads from a cache reuses the answer of an earlier call.
func (r *Reader) IsDenied(ctx context.Context, account cluster.Cluster, req cluster.AuthorizeRequest) bool {
	if !r.cfg.HasCache {
		return IsDenied(ctx, account, req)
	}
	known, now := &r.cfg.Memory.reviews, r.cfg.Clock.Now()
	known.mu.Lock()
	deniedAt, asked := known.deniedAt[req]
	known.mu.Unlock()
	if r.cfg.cached && asked && (deniedAt.IsZero() || now.Sub(deniedAt) < denialLasts) {
		return !deniedAt.IsZero()
	}
	denied := IsDenied(ctx, account, req)
	if !denied {
		now = time.Time{}
	}
	known.mu.Lock()
	defer known.mu.Unlock()
	if known.deniedAt == nil {
		known.deniedAt = map[cluster.AuthorizeRequest]time.Time{}
	}
	known.deniedAt[req] = now
	return denied
}
