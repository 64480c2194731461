// Package cache answers the reads and watches of any number of applications from a few shared watches.
//
// It holds only objects with the label applyset.kubernetes.io/part-of, inventories and histories. Each kind is watched once,
// or once in each namespace if the account may not watch them all. A watch starts when it is first needed, and ends
// after ten minutes without use. Where the account may not watch, every request goes to the server.
//
// Only a request that sets Cached is answered from memory. The answer may be a moment old, but no object in it is
// older than a write, a deletion or a read that has gone through the cache to the server. Whatever the cache lacks or
// doubts is read from the server, as is everything while a watch is starting or broken. A watch that hangs without a
// sign is replaced within three minutes.
package cache

import (
	"context"
	"errors"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/syncline-io/syncline/sync/cluster"
)

// Options is the argument of [New]. The zero value works.
type Options struct {
	// Logger is told at level 1 when a shared watch starts, fails or ends.
	Logger logr.Logger
}

// Cluster is a [cluster.Cluster] with a cache. It has all the optional interfaces, and answers with
// [errors.ErrUnsupported] where the wrapped Cluster lacks one.
type Cluster struct{ account }

var (
	_ cluster.Watcher      = (*Cluster)(nil)
	_ cluster.Describer    = (*Cluster)(nil)
	_ cluster.Versioner    = (*Cluster)(nil)
	_ cluster.Impersonator = (*Cluster)(nil)
	_ cluster.Authorizer   = (*Cluster)(nil)
	_ cluster.LogReader    = (*Cluster)(nil)
)

// New returns a cache in front of inner, and sends no request. Make one for each server and account, send all
// requests through it, and close it at the end.
func New(inner cluster.Cluster, options Options) *Cluster {
	return &Cluster{account{server: cluster.Wrapper{Cluster: inner}, inner: inner, feeds: newFeeds(inner, options.Logger), owner: true}}
}

// Close ends the shared watches and those that they serve, and waits until they have ended. Later requests go to the server.
func (c *Cluster) Close() { c.feeds.close() }

// Caches implements [cluster.Cacher].
func (c *Cluster) Caches() bool { return true }

// Get implements [cluster.Cluster].
func (c *Cluster) Get(ctx context.Context, req cluster.GetRequest) (*unstructured.Unstructured, error) {
	if !req.Cached || req.Options.ResourceVersion != "" || ctx.Err() != nil {
		return c.account.Get(ctx, req)
	}
	q := query{gvk: req.GVK, place: place{namespace: req.Namespace, name: req.Name}}
	if f := c.feeds.holding(q); f != nil {
		if items, _, ok := c.read(ctx, f, q.place, false); ok && len(items) == 1 {
			return &items[0], nil
		}
	}
	obj, err := c.account.Get(ctx, req)
	if err == nil {
		q.label = labelOf(obj)
		c.feeds.demand(q)
	}
	return obj, err
}

// List implements [cluster.Cluster]. A Cached list is answered from memory if it selects by the label of an ApplySet's
// members, of inventories or of histories, and at most by name beside that. It is then complete, whatever its Limit.
func (c *Cluster) List(ctx context.Context, req cluster.ListRequest) (*unstructured.UnstructuredList, error) {
	if !req.Cached || req.Options.ResourceVersion != "" || req.Options.Continue != "" || ctx.Err() != nil {
		return c.account.List(ctx, req)
	}
	q := parseQuery(req.GVK, req.Namespace, req.Options)
	f := c.feeds.serving(q)
	if f == nil {
		return c.account.List(ctx, req)
	}
	if items, at, ok := c.read(ctx, f, q.place, req.MetadataOnly && req.Brief); ok && (q.label != "" || len(items) == 1) {
		return listOf(req, items, at), nil
	}
	list, err := c.account.List(ctx, req)
	if err == nil {
		f.noteServed()
	}
	return list, err
}

// mostSettled is how many writes of unknown outcome one read looks up. If there are more, the read goes to the server.
const mostSettled = 3

// read answers from a feed, if it can. First it asks the server what became of writes whose outcome is unknown.
func (c *Cluster) read(ctx context.Context, f *feed, p place, brief bool) ([]unstructured.Unstructured, revision, bool) {
	for settled := 0; ; settled++ {
		found := f.read(p, brief)
		if found.unsettled == nil || settled == mostSettled {
			return found.items, found.at, found.ok
		}
		began := c.feeds.clock.next()
		if _, err := c.account.List(ctx, f.listRequest(*found.unsettled)); err != nil {
			return nil, 0, false
		}
		f.update(func(s *store) { s.settle(*found.unsettled, began) })
	}
}

func listOf(req cluster.ListRequest, items []unstructured.Unstructured, at revision) *unstructured.UnstructuredList {
	if req.MetadataOnly && !req.Brief {
		for i, item := range items {
			items[i].Object = map[string]any{"apiVersion": item.Object["apiVersion"], "kind": item.Object["kind"], "metadata": item.Object["metadata"]}
		}
	}
	return &unstructured.UnstructuredList{Items: items, Object: map[string]any{
		"apiVersion": req.GVK.GroupVersion().String(),
		"kind":       req.GVK.Kind + "List",
		"metadata":   map[string]any{"resourceVersion": at.String()},
	}}
}

// Watch implements [cluster.Watcher]. A shared watch serves it if it has a selector that [Cluster.List] answers from memory,
// or names an object that the cache holds. Such a watch outlasts a break of the shared one, and then gets one event for each
// object that has changed. It fails as Expired if it starts from a resource version that the cache cannot go back to, if its
// reader falls far behind, or if it only names an object which then leaves the cache.
func (c *Cluster) Watch(ctx context.Context, req cluster.WatchRequest) (watch.Interface, error) {
	q := parseQuery(req.GVK, req.Namespace, req.Options)
	from, numeric := parseRevision(req.Options.ResourceVersion)
	if !numeric && req.Options.ResourceVersion != "" || req.Options.SendInitialEvents != nil {
		return c.server.Watch(ctx, req)
	}
	var tried *feed
	// If the feed of all namespaces is refused while we wait for it, that of the namespace takes its place.
	for f := c.feeds.serving(q); f != nil && f != tried; f, tried = c.feeds.serving(q), f {
		if err := f.awaitStart(ctx); err != nil {
			return nil, err
		}
		if stream, err := f.subscribe(ctx, q, from, req.Options); !errors.Is(err, errNotWatching) {
			return stream, err
		}
	}
	return c.server.Watch(ctx, req)
}
