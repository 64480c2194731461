package render

import (
	"cmp"
	"container/list"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/syncline-io/syncline/internal/renderscope"
)

const (
	defaultCacheEntries = 256
	defaultCacheSize    = 256 << 20
)

// Cache remembers results by revision, and forgets the least recently used. Many renderers and goroutines may share
// one. The zero value is ready for use; its fields must not change afterwards, and it must not be copied.
type Cache struct {
	// MaxEntries is the most results. The default is 256.
	MaxEntries int
	// MaxSize is roughly the most bytes of memory. A larger result is not kept. The default is 256 MiB.
	MaxSize int64

	mu      sync.Mutex
	entries map[cacheID]*list.Element
	recent  list.List // of *rendering, the most recently used first
	size    int64
	running map[cacheID]*rendering
	started uint64
}

type cacheID struct {
	key, revision string
	upgrade       bool
}

// rendering is one call of a source. It does not change once done is closed.
type rendering struct {
	key     string
	upgrade bool
	order   uint64
	at      time.Time
	done    chan struct{}
	// operation is the ID of the operation that asked for the render, or "".
	operation string

	// answered is false if the caller was cancelled or panicked, which says nothing about the source.
	answered bool
	result   Result
	err      error
	size     int64
}

// Wrap returns source with its results kept under key. Renderers may share a key only if they render each revision
// alike, so it should name the repository, the path and every option. It is a [Resolver] if source is.
//
// A [Resolver] is asked which revision a request means. For any other source, the cache answers only requests that name a
// revision exactly as the source returned it. Errors are not kept, nor results that have no revision or join a part without
// one. A result with a ValidUntil serves requests from the Time it was rendered for until then. A hard refresh replaces
// what was kept. Concurrent requests for a revision share one render, and each gets its own copy. An install and an upgrade
// are kept apart. A result with ReadsCluster serves only the operation that it was rendered for.
func (c *Cache) Wrap(key string, source Renderer) Renderer {
	if c == nil || source == nil {
		return failing("Wrap needs a cache and a renderer, and one is nil")
	}
	shared := cached(func(ctx context.Context, req Request) (Result, error) {
		if resolver, ok := source.(Resolver); ok && (req.HardRefresh || !c.has(cacheID{key, req.Revision, req.Upgrade})) {
			revision, err := resolver.Resolve(ctx, req)
			if err != nil {
				return Result{}, err
			}
			// Render the resolved revision, so that a branch that moves meanwhile cannot have its new objects cached under
			// the old one.
			if revision != "" {
				req.Revision = revision
			}
		}
		return c.render(ctx, key, source, req)
	})
	if resolver, ok := source.(Resolver); ok {
		return resolvingCached{shared, resolver}
	}
	return shared
}

// cached is a Renderer whose function returns the Cache's own Result, which callers must not change.
type cached Func

func (f cached) Render(ctx context.Context, req Request) (Result, error) {
	result, err := f(ctx, req)
	return cloneResult(result), err
}

// RenderShared is Render without the copy. It is for the engine, which changes no Result.
func (f cached) RenderShared(ctx context.Context, req Request) (Result, error) { return f(ctx, req) }

type resolvingCached struct {
	cached
	Resolver
}

func (c *Cache) has(id cacheID) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries[id] != nil
}

func (c *Cache) render(ctx context.Context, key string, source Renderer, req Request) (Result, error) {
	operation := renderscope.Of(ctx).Operation
	for ctx.Err() == nil {
		r, mine := c.claim(key, operation, req)
		if mine {
			c.run(ctx, r, source, req)
			return r.result, r.err
		}
		select {
		case <-ctx.Done():
		case <-r.done:
			if r.answered && r.holdsAt(req.Time) && r.holdsFor(operation) {
				return r.result, r.err
			}
		}
	}
	return Result{}, ctx.Err()
}

// claim returns a rendering that is kept or under way, or else a new one that the caller must run.
func (c *Cache) claim(key, operation string, req Request) (r *rendering, mine bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries, c.running = map[cacheID]*list.Element{}, map[cacheID]*rendering{}
	}
	id := cacheID{key, req.Revision, req.Upgrade}
	switch kept := c.entries[id]; {
	case req.HardRefresh:
		c.forget(kept)
		c.forget(c.entries[cacheID{key, req.Revision, !req.Upgrade}])
	case kept != nil && renderingIn(kept).holdsAt(req.Time) && renderingIn(kept).holdsFor(operation):
		c.recent.MoveToFront(kept)
		return renderingIn(kept), false
	case c.running[id] != nil:
		return c.running[id], false
	}
	c.started++
	r = &rendering{key: key, upgrade: req.Upgrade, order: c.started, at: req.Time, operation: operation, done: make(chan struct{})}
	// A render of "the latest" is not shared: it may have read the source before the change that a later request is meant
	// to see.
	if pinsEverything(req.Revision) {
		c.running[id] = r
	}
	return r, true
}

func (c *Cache) run(ctx context.Context, r *rendering, source Renderer, req Request) {
	defer c.finish(r, cacheID{r.key, req.Revision, r.upgrade})
	result, err := source.Render(ctx, req)
	if err == nil {
		err = validateResult(result)
	}
	if err == nil {
		r.result, r.size = cloneResult(result), sizeOfResult(result)
	}
	r.err, r.answered = err, err == nil || ctx.Err() == nil
}

func (c *Cache) finish(r *rendering, asked cacheID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer close(r.done)
	if c.running[asked] == r {
		delete(c.running, asked)
	}
	id := cacheID{r.key, r.result.Revision, r.upgrade}
	kept := c.entries[id]
	// A slow render must not replace the hard refresh that overtook it.
	if !pinsEverything(id.revision) || !r.holdsFor(r.operation) || kept != nil && renderingIn(kept).order > r.order {
		return
	}
	c.forget(kept)
	maxSize := cmp.Or(max(c.MaxSize, 0), defaultCacheSize)
	if r.size > maxSize {
		return
	}
	c.entries[id] = c.recent.PushFront(r)
	c.size += r.size
	for c.size > maxSize || len(c.entries) > cmp.Or(max(c.MaxEntries, 0), defaultCacheEntries) {
		c.forget(c.recent.Back())
	}
}

func (c *Cache) forget(kept *list.Element) {
	if kept == nil {
		return
	}
	r := renderingIn(kept)
	c.recent.Remove(kept)
	delete(c.entries, cacheID{r.key, r.result.Revision, r.upgrade})
	c.size -= r.size
}

func renderingIn(element *list.Element) *rendering { return element.Value.(*rendering) }

func (r *rendering) holdsAt(t time.Time) bool {
	return r.result.ValidUntil.IsZero() || !t.IsZero() && !t.Before(r.at) && t.Before(r.result.ValidUntil)
}

func (r *rendering) holdsFor(operation string) bool {
	return !r.result.ReadsCluster || operation != "" && operation == r.operation
}

// Roughly what Go spends on a value of an unstructured object beside its text, and on a map beside its entries.
const (
	valueOverhead = 32
	mapOverhead   = 256
)

func sizeOfResult(result Result) (size int64) {
	for _, m := range slices.Concat(result.Manifests, result.Withheld) {
		size += sizeOfValue(m.Object.Object) + sizeOfValue(m.Origin.File)
	}
	for _, skipped := range result.Skipped {
		size += sizeOfValue(skipped.File) + sizeOfValue(skipped.Reason)
	}
	for _, warning := range result.Warnings {
		size += sizeOfValue(warning.Origin.File) + sizeOfValue(warning.Message)
	}
	for _, text := range slices.Concat(result.Empty, result.Placeholders) {
		size += sizeOfValue(text)
	}
	return size
}

func sizeOfValue(value any) int64 {
	size := int64(valueOverhead)
	switch value := value.(type) {
	case string:
		size += int64(len(value))
	case []any:
		for _, item := range value {
			size += sizeOfValue(item)
		}
	case map[string]any:
		size += mapOverhead
		for key, item := range value {
			size += int64(len(key)) + sizeOfValue(item)
		}
	}
	return size
}
