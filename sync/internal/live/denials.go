package live

import (
	"context"
	"sync"
	"time"

	"github.com/syncline-io/syncline/sync/cluster"
)

// denialLasts is how long comparisons go on without a right that may have been granted since.
const denialLasts = time.Hour

// reviews remembers the answers to access reviews.
type reviews struct {
	mu sync.Mutex
	// deniedAt is zero for a request that is allowed.
	deniedAt map[cluster.AuthorizeRequest]time.Time
}

// IsDenied is the function [IsDenied]. A Reader that reads from a cache makes do with the answer that an earlier call got.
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
