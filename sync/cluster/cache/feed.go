package cache

import (
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/syncline-io/syncline/sync/cluster"
)

// unusedAfter is how long a feed outlasts its last read or subscriber.
const unusedAfter = 10 * time.Minute

var errRestart = errors.New("the kind's definition has changed")

// feed is one shared watch, with its objects and subscribers.
type feed struct {
	feedKey
	shared *feeds
	// wake cuts short the pause after a failure.
	wake chan struct{}

	mu sync.Mutex
	// store holds the objects. It is nil until the kind is known to be served, and while it cannot be watched.
	store  *store
	plural string
	// live is set while the watch is open or is being renewed. Only then does the store answer.
	live bool
	// starting is closed, and set to nil, when the attempt to start has succeeded or failed.
	starting chan struct{}
	// failure is why the last attempt failed.
	failure error
	// interrupt ends the current list or watch.
	interrupt context.CancelCauseFunc
	// outdated is set if the next round must list.
	outdated bool
	lastUsed time.Time
	audience
}

func newFeed(shared *feeds, key feedKey) *feed {
	return &feed{feedKey: key, shared: shared, wake: make(chan struct{}, 1), starting: make(chan struct{}), lastUsed: time.Now()}
}

func (f *feed) touch() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lastUsed = time.Now()
}

func (f *feed) isForbidden() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return apierrors.IsForbidden(f.failure)
}

func (f *feed) update(update func(*store)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.store != nil {
		update(f.store)
	}
}

func (f *feed) has(name objectName) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.store == nil {
		return false
	}
	name.namespace = f.store.scoped(name.namespace)
	e := f.store.entries[name]
	if e == nil {
		return false
	}
	_, held := f.store.view(e, place{})
	return held
}

func (f *feed) read(p place, brief bool) reading {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lastUsed = time.Now()
	if !f.live {
		return reading{}
	}
	return f.store.read(p, brief)
}

// listRequest returns a request for the feed's objects with a namespace and a name. Either may be empty, for all.
func (f *feed) listRequest(name objectName) cluster.ListRequest {
	req := cluster.ListRequest{GVK: f.gvk, Namespace: name.namespace, Options: metav1.ListOptions{LabelSelector: f.label}}
	if name.name != "" {
		req.Options.FieldSelector = fields.OneTermEqualSelector("metadata.name", name.name).String()
	}
	return req
}

// awaitStart waits until the feed has started, or has failed to.
func (f *feed) awaitStart(ctx context.Context) error {
	f.mu.Lock()
	starting := f.starting
	f.mu.Unlock()
	if starting != nil {
		select {
		case <-starting:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// noteServed is called when a list of the kind has succeeded. A feed that had failed with NotFound then tries again at once.
func (f *feed) noteServed() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if apierrors.IsNotFound(f.failure) {
		f.failure, f.starting = nil, make(chan struct{})
		select {
		case f.wake <- struct{}{}:
		default:
		}
	}
}

// restart stops the feed answering until it has listed again. If plural is not empty, it does so only for a
// feed of that resource.
func (f *feed) restart(plural string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.interrupt != nil && (plural == "" || plural == f.plural) {
		f.live, f.outdated = false, true
		f.interrupt(errRestart)
	}
}

// opened lets the store answer, unless the watch has been interrupted meanwhile.
func (f *feed) opened(ctx context.Context) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.live, f.failure = ctx.Err() == nil, nil
	f.started()
}

// closed stops the store answering. After a failure that will last, it also drops the objects and the subscribers.
func (f *feed) closed(failure error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.live, f.failure = false, failure
	if isUnwatchable(failure) || apierrors.IsNotFound(failure) {
		f.store = nil
		f.dismiss(failure)
	}
	f.started()
}

func (f *feed) started() {
	if f.starting != nil {
		close(f.starting)
		f.starting = nil
	}
}

// isUnwatchable reports whether a kind cannot be watched until someone changes rights or servers.
func isUnwatchable(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err) || errors.Is(err, errors.ErrUnsupported)
}

func (f *feed) stopIfUnused() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.subscribers) > 0 {
		f.lastUsed = time.Now()
	}
	if f.shared.ctx.Err() == nil && time.Since(f.lastUsed) < unusedAfter {
		return false
	}
	f.live, f.store, f.failure = false, nil, nil
	f.dismiss(nil)
	f.started()
	return true
}
