package cache

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/jsonvalue"
)

var definitionKind = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}

// feedKey is what one shared watch covers. The namespace is empty for all.
type feedKey struct {
	gvk              schema.GroupVersionKind
	label, namespace string
}

// feeds is the set of shared watches.
type feeds struct {
	server  server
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

func newFeeds(server server, log logr.Logger) *feeds {
	ctx, cancel := context.WithCancel(context.Background())
	return &feeds{server: server, log: log, ctx: ctx, cancel: cancel, byKind: map[schema.GroupKind]map[string][]*feed{}}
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

// holding returns a running feed that has the one object which a query names, or nil.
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
	// The slice is replaced, since tell ranges over it without the lock.
	ofKind[f.namespace] = slices.DeleteFunc(slices.Clone(ofKind[f.namespace]), func(other *feed) bool { return other == f })
	if len(ofKind[f.namespace]) == 0 {
		delete(ofKind, f.namespace)
	}
	if len(ofKind) == 0 {
		delete(fs.byKind, f.gvk.GroupKind())
	}
	return true
}

// tell updates every store of a kind, in any version, that a request in a namespace may concern.
func (fs *feeds) tell(kind schema.GroupKind, namespace string, update func(*store)) {
	fs.mu.RLock()
	concerned := fs.byKind[kind][""]
	if namespace != "" {
		concerned = append(slices.Clip(concerned), fs.byKind[kind][namespace]...)
	} else if len(fs.byKind[kind]) > 1 || concerned == nil {
		concerned = nil
		for _, inNamespace := range fs.byKind[kind] {
			concerned = append(concerned, inNamespace...)
		}
	}
	fs.mu.RUnlock()
	for _, f := range concerned {
		f.update(update)
	}
}

// redefine follows a write to a CRD. That can end its kind, or change how objects read while their resource versions
// stay.
func (fs *feeds) redefine(definition string) {
	_, group, _ := strings.Cut(definition, ".")
	plural := strings.TrimSuffix(definition, "."+group)
	fs.each(func(gvk schema.GroupVersionKind) bool { return gvk.Group == group }, func(f *feed) { f.restart(plural) })
}

// restart has the feeds of the kinds that match list again. Until then they answer nothing.
func (fs *feeds) restart(match func(schema.GroupVersionKind) bool) {
	fs.each(match, func(f *feed) { f.restart("") })
}

func (fs *feeds) each(match func(schema.GroupVersionKind) bool, do func(*feed)) {
	fs.mu.RLock()
	defer fs.mu.RUnlock()
	for _, ofKind := range fs.byKind {
		for _, inNamespace := range ofKind {
			for _, f := range inNamespace {
				if match(f.gvk) {
					do(f)
				}
			}
		}
	}
}
