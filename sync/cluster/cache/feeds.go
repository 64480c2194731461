package cache

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/jsonvalue"
	"github.com/syncline-io/syncline/sync/cluster"
)

var definitionKind = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}

// feedKey is what one shared watch covers. The namespace is empty for all.
type feedKey struct {
	gvk              schema.GroupVersionKind
	label, namespace string
}

// feeds is the set of shared watches.
type feeds struct {
	server  cluster.Wrapper
	log     logr.Logger
	ctx     context.Context
	cancel  context.CancelFunc
	workers workers
	clock   ticker
	pool    jsonvalue.Pool

	// mu is taken before the lock of a feed.
	mu sync.RWMutex
	// byKind holds the feeds of each kind by namespace.
	byKind map[schema.GroupKind]map[string][]*feed
}

func newFeeds(inner cluster.Cluster, log logr.Logger) *feeds {
	ctx, cancel := context.WithCancel(context.Background())
	return &feeds{server: cluster.Wrapper{Cluster: inner}, log: log, ctx: ctx, cancel: cancel, byKind: map[schema.GroupKind]map[string][]*feed{}}
}

func (fs *feeds) close() {
	fs.cancel()
	fs.workers.close()
}

// serving returns the feed that can answer a query, or nil.
func (fs *feeds) serving(q query) *feed {
	switch {
	case q.otherFields || q.otherLabels != nil:
		return nil
	case q.label == "":
		return fs.holding(q)
	default:
		return fs.demand(q)
	}
}

// holding returns a running feed that has the one object which a query names, or nil if there is none.
func (fs *feeds) holding(q query) *feed {
	if q.name == "" {
		return nil
	}
	fs.mu.RLock()
	defer fs.mu.RUnlock()
	for _, namespace := range [...]string{"", q.namespace} {
		for _, f := range fs.byKind[q.gvk.GroupKind()][namespace] {
			if f.gvk == q.gvk && f.has(objectName{q.namespace, q.name}) {
				return f
			}
		}
	}
	return nil
}

// demand returns the feed for a query's label, and starts it if need be. It is nil if there can be none.
func (fs *feeds) demand(q query) *feed {
	if q.label == "" || q.gvk.Version == "" {
		return nil
	}
	f := fs.use(feedKey{q.gvk, q.label, ""})
	if f != nil && q.namespace != "" && f.isForbidden() {
		return fs.use(feedKey{q.gvk, q.label, q.namespace})
	}
	return f
}

func (fs *feeds) use(key feedKey) *feed {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	kind := key.gvk.GroupKind()
	for _, f := range fs.byKind[kind][key.namespace] {
		if f.feedKey == key {
			f.touch()
			return f
		}
	}
	f := newFeed(fs, key)
	if fs.ctx.Err() != nil || !fs.workers.start(f.run) {
		return nil
	}
	if fs.byKind[kind] == nil {
		fs.byKind[kind] = map[string][]*feed{}
	}
	fs.byKind[kind][key.namespace] = append(fs.byKind[kind][key.namespace], f)
	return f
}

// retire removes a feed if it is unused or the cache is closed, and reports whether it did.
func (fs *feeds) retire(f *feed) bool {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if !f.stopIfUnused() {
		return false
	}
	ofKind := fs.byKind[f.gvk.GroupKind()]
	ofKind[f.namespace] = slices.DeleteFunc(ofKind[f.namespace], func(other *feed) bool { return other == f })
	if len(ofKind[f.namespace]) == 0 {
		delete(ofKind, f.namespace)
	}
	if len(ofKind) == 0 {
		delete(fs.byKind, f.gvk.GroupKind())
	}
	return true
}

// tell calls update on the store of every feed that a request for the kind in the namespace may concern.
func (fs *feeds) tell(kind schema.GroupKind, namespace string, update func(*store)) {
	for _, f := range fs.concerned(kind, namespace) {
		f.update(update)
	}
}

// concerned returns the feeds of a kind, in any version, that overlap a namespace, which is empty for all.
func (fs *feeds) concerned(kind schema.GroupKind, namespace string) (all []*feed) {
	fs.mu.RLock()
	defer fs.mu.RUnlock()
	if namespace != "" {
		return slices.Concat(fs.byKind[kind][""], fs.byKind[kind][namespace])
	}
	for _, inNamespace := range fs.byKind[kind] {
		all = append(all, inNamespace...)
	}
	return all
}

// unserve restarts the feeds of a kind, after the server has answered a list of that kind with NotFound.
func (fs *feeds) unserve(gvk schema.GroupVersionKind) {
	for _, f := range fs.concerned(gvk.GroupKind(), "") {
		if f.gvk == gvk {
			f.restart("")
		}
	}
}

// redefine restarts the feeds of a CRD that has been written to. The write can remove the kind, or change its objects'
// defaults and pruned fields while their resource versions stay.
func (fs *feeds) redefine(definition string) {
	plural, group, _ := strings.Cut(definition, ".")
	fs.mu.RLock()
	kinds := slices.Collect(maps.Keys(fs.byKind))
	fs.mu.RUnlock()
	for _, kind := range kinds {
		if kind.Group == group {
			for _, f := range fs.concerned(kind, "") {
				f.restart(plural)
			}
		}
	}
}
