package kube

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync/cluster"
)

// failureLifetime is how long a discovery result with a failed group is remembered. It must expire, because a caller that
// gives up on seeing the failure sends no request that would refresh it.
const failureLifetime = 30 * time.Second

// kindIndex is one answer from discovery, indexed for lookup. It never changes.
type kindIndex struct {
	discovery *cluster.Discovery
	// byGVK also holds each kind's preferred resource, under an empty version.
	byGVK map[schema.GroupVersionKind]cluster.Resource
	at    time.Time
}

func newKindIndex(found *cluster.Discovery) *kindIndex {
	byGVK := make(map[schema.GroupVersionKind]cluster.Resource, 2*len(found.Resources))
	for _, r := range found.Resources {
		byGVK[r.GVK] = r
		anyVersion := r.GVK.GroupKind().WithVersion("")
		if _, taken := byGVK[anyVersion]; !taken {
			byGVK[anyVersion] = r
		}
	}
	return &kindIndex{discovery: found, byGVK: byGVK, at: time.Now()}
}

// kindCache remembers discovery. At most one fetch runs at a time, and all who need a newer one share the next.
type kindCache struct {
	discover func(context.Context) (*cluster.Discovery, error)
	latest   atomic.Pointer[kindIndex]

	mu      sync.Mutex
	running *fetch
	queued  *fetch
}

// fetch is one round of discovery. It belongs to no single caller, and is cancelled when the last one leaves.
type fetch struct {
	ctx     context.Context
	cancel  context.CancelFunc
	waiters int // guarded by kindCache.mu

	done  chan struct{}
	index *kindIndex
	err   error
}

// find returns the resource for gvk, asking the server again before it says that there is none.
func (c *kindCache) find(ctx context.Context, gvk schema.GroupVersionKind) (cluster.Resource, error) {
	index := c.latest.Load()
	if index == nil {
		var current bool
		var err error
		if index, current, err = c.await(ctx, true); err != nil {
			return cluster.Resource{}, err
		}
		if current {
			return index.discovery.Find(gvk)
		}
	}
	if resource, ok := index.byGVK[gvk]; ok {
		return resource, nil
	}
	return c.findAnew(ctx, gvk)
}

// findAnew returns the resource for gvk as the server has it now.
func (c *kindCache) findAnew(ctx context.Context, gvk schema.GroupVersionKind) (cluster.Resource, error) {
	index, err := c.refresh(ctx)
	if err != nil {
		return cluster.Resource{}, err
	}
	return index.discovery.Find(gvk)
}

// load returns the remembered discovery, and fetches it if there is none or it has a failed group and is too old.
func (c *kindCache) load(ctx context.Context) (*kindIndex, error) {
	if index := c.latest.Load(); index != nil && (len(index.discovery.Failed) == 0 || time.Since(index.at) < failureLifetime) {
		return index, ctx.Err()
	}
	index, _, err := c.await(ctx, true)
	return index, err
}

// refresh returns the answer of a fetch that begins after the call does.
func (c *kindCache) refresh(ctx context.Context) (*kindIndex, error) {
	index, _, err := c.await(ctx, false)
	return index, err
}

// await waits for a round of discovery, and reports whether that round began after the call did.
func (c *kindCache) await(ctx context.Context, acceptRunning bool) (index *kindIndex, current bool, err error) {
	if err := ctx.Err(); err != nil {
		return nil, false, err
	}
	f, current := c.join(ctx, acceptRunning)
	defer c.leave(f)
	select {
	case <-f.done:
		return f.index, current, f.err
	case <-ctx.Done():
		return nil, false, ctx.Err()
	}
}

func (c *kindCache) join(ctx context.Context, acceptRunning bool) (f *fetch, current bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if acceptRunning && c.running != nil && c.running.waiters > 0 {
		c.running.waiters++
		return c.running, false
	}
	if c.queued == nil {
		c.queued = &fetch{done: make(chan struct{})}
		c.queued.ctx, c.queued.cancel = context.WithCancel(context.WithoutCancel(ctx))
	}
	f = c.queued
	f.waiters++
	c.startQueued()
	return f, true
}

func (c *kindCache) leave(f *fetch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f.waiters--
	if f.waiters > 0 {
		return
	}
	f.cancel()
	if c.queued == f {
		c.queued = nil
	}
}

// startQueued starts the queued fetch unless one is running. The caller holds c.mu.
func (c *kindCache) startQueued() {
	if c.running == nil && c.queued != nil {
		c.running, c.queued = c.queued, nil
		go c.run(c.running)
	}
}

func (c *kindCache) run(f *fetch) {
	var found *cluster.Discovery
	if found, f.err = c.discover(f.ctx); f.err == nil {
		f.index = newKindIndex(found)
		c.latest.Store(f.index)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	close(f.done)
	c.running = nil
	c.startQueued()
}
