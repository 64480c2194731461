package live

import (
	"context"
	"errors"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync/cluster"
)

// HasCache reports whether a Cluster can answer Cached requests from memory.
func HasCache(c cluster.Cluster) bool {
	cacher, ok := c.(cluster.Cacher)
	return ok && cacher.Caches()
}

// FromCache returns a Config whose reads may be a moment old, and whose inventory cannot be written. What is read with
// it must never lead to a write, a deletion or a failure. Without a cache it returns cfg.
func (cfg Config) FromCache() Config {
	if cfg.HasCache && !cfg.cached {
		view := NewView(cfg.Cluster)
		cfg.Cluster, cfg.Store.Cluster, cfg.cached = view, view, true
	}
	return cfg
}

var errReadOnly = errors.New("a write was refused, because it rests on objects that were read from a cache")

// View is a Cluster whose every read is Cached. It sends dry runs, and refuses writes.
type View struct {
	cluster.Wrapper
	refused atomic.Bool
}

// NewView returns a View of c.
func NewView(c cluster.Cluster) *View { return &View{Wrapper: cluster.Wrapper{Cluster: c}} }

// HasRefused reports whether anyone has tried to write.
func (v *View) HasRefused() bool { return v.refused.Load() }

func (v *View) refuses(dryRun []string) bool {
	if len(dryRun) == 0 {
		v.refused.Store(true)
	}
	return len(dryRun) == 0
}

// Get implements [cluster.Cluster].
func (v *View) Get(ctx context.Context, req cluster.GetRequest) (*unstructured.Unstructured, error) {
	req.Cached = true
	return v.Cluster.Get(ctx, req)
}

// List implements [cluster.Cluster].
func (v *View) List(ctx context.Context, req cluster.ListRequest) (*unstructured.UnstructuredList, error) {
	req.Cached = true
	return v.Cluster.List(ctx, req)
}

// Create implements [cluster.Cluster].
func (v *View) Create(ctx context.Context, req cluster.CreateRequest) (*unstructured.Unstructured, error) {
	if v.refuses(req.Options.DryRun) {
		return nil, errReadOnly
	}
	return v.Cluster.Create(ctx, req)
}

// Update implements [cluster.Cluster].
func (v *View) Update(ctx context.Context, req cluster.UpdateRequest) (*unstructured.Unstructured, error) {
	if v.refuses(req.Options.DryRun) {
		return nil, errReadOnly
	}
	return v.Cluster.Update(ctx, req)
}

// Patch implements [cluster.Cluster].
func (v *View) Patch(ctx context.Context, req cluster.PatchRequest) (*unstructured.Unstructured, error) {
	if v.refuses(req.Options.DryRun) {
		return nil, errReadOnly
	}
	return v.Cluster.Patch(ctx, req)
}

// Delete implements [cluster.Cluster].
func (v *View) Delete(ctx context.Context, req cluster.DeleteRequest) error {
	if v.refuses(req.Options.DryRun) {
		return errReadOnly
	}
	return v.Cluster.Delete(ctx, req)
}
