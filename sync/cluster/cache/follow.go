package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/syncline-io/syncline/internal/builtin"
	"github.com/syncline-io/syncline/sync/cluster"
)

const (
	// The server is asked to end each watch after watchLifetime and up to a quarter more. One that is still open
	// after watchGrace beyond that hangs.
	watchLifetime = 2 * time.Minute
	watchGrace    = 20 * time.Second
	// longestSilence is how long watches that end early may bring nothing before the feed lists again. The server sends
	// a bookmark every minute.
	longestSilence = 90 * time.Second
	listTimeout    = 2 * time.Minute
	// objectsPerPage bounds how many objects are in memory before they are packed.
	objectsPerPage = 500

	// A pause follows each watch that ends early. It doubles while they keep doing so.
	firstPause       = 100 * time.Millisecond
	longestPause     = 30 * time.Second
	unwatchablePause = 5 * time.Minute
)

var (
	errSilent = errors.New("the watch hangs: the server has not ended it on time")
	errEarly  = errors.New("the watch has ended before its time")
	errScope  = errors.New("the kind's scope has changed")
)

// follower keeps a feed's watch going. It stands in for client-go's Reflector, which holds a whole list in memory
// before it hands over the first object, accepts a stale list, and does not tell when its watch is down.
type follower struct {
	*feed
	// at is the resource version to go on from, and zero if the feed must list first.
	at revision
	// heard is when a list or an event last came from the server.
	heard time.Time
	// last is the error that ended the last round of listing and watching, or nil.
	last error
}

func (f *feed) run() {
	log := f.shared.log.V(1).WithValues("kind", f.gvk.String(), "label", f.label, "namespace", f.namespace)
	log.Info("a shared watch starts")
	defer log.Info("a shared watch ends")
	w := follower{feed: f}
	for pause := firstPause; !f.shared.retire(f); {
		began := time.Now()
		if w.last = w.round(); w.last == nil {
			pause = firstPause
			continue
		}
		f.closed(w.last)
		if !w.canResume() {
			w.at = 0
		}
		if f.shared.ctx.Err() == nil {
			log.Info("a shared watch is down, so reads go to the server", "reason", w.last.Error())
		}
		switch {
		case isUnwatchable(w.last):
			f.sleep(unwatchablePause)
		case time.Since(began) > longestPause:
			pause = firstPause
		default:
			f.sleep(pause)
			pause = min(2*pause, longestPause)
		}
	}
}

// canResume reports whether the watch that follows a failure may go on without a list.
//
// The server ends the watches of a custom kind when its CRD changes, and the objects may then read differently. And
// a watch that has brought nothing may never have reached the server: client-go then returns an empty one, and no error.
func (w *follower) canResume() bool {
	return errors.Is(w.last, errEarly) && !builtin.IsCustom(w.gvk) && time.Since(w.heard) < longestSilence
}

func (f *feed) sleep(d time.Duration) {
	timer := time.NewTimer(wait.Jitter(d, 0.5))
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-f.wake:
	case <-f.shared.ctx.Done():
	}
}

// round lists if it has to, and then watches once. It returns nil if the watch lasts its time.
func (w *follower) round() error {
	ctx, interrupt := context.WithCancelCause(w.shared.ctx)
	defer interrupt(nil)
	w.mu.Lock()
	w.interrupt = interrupt
	if w.outdated {
		w.at, w.outdated = 0, false
	}
	w.mu.Unlock()
	if w.at == 0 {
		if err := w.list(ctx); err != nil {
			return err
		}
	}
	return w.watch(ctx)
}

func (w *follower) list(ctx context.Context) error {
	if err := w.prepare(ctx); err != nil {
		return err
	}
	began := w.shared.clock.next()
	req := w.listRequest(objectName{namespace: w.namespace})
	req.Options.Limit = objectsPerPage
	objects := map[objectName]state{}
	for {
		page, at, err := w.page(ctx, req)
		if err != nil {
			return err
		}
		for i := range page.Items {
			if objects[nameOf(&page.Items[i])], err = w.stateOf(&page.Items[i]); err != nil {
				return err
			}
		}
		switch next := page.GetContinue(); next {
		case "":
			w.at, w.heard = at, time.Now()
			w.update(func(s *store) {
				before := s.at
				w.relisted(before, at, s.replace(objects, at, began))
				s.sweep()
			})
			return nil
		case req.Options.Continue:
			return errors.New("the list would never end: the server repeats its continue token")
		default:
			req.Options.Continue = next
		}
	}
}

// prepare looks the kind up and gives the feed a store, so that replies from now on are recorded in it.
func (w *follower) prepare(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	if _, canWatch := w.shared.server.Cluster.(cluster.Watcher); !canWatch {
		return errors.ErrUnsupported
	}
	if isUnwatchable(w.last) { // an account that may only list must not download everything at each attempt
		stream, err := w.open(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		stream.Stop()
	}
	discovery, err := w.shared.server.Discover(ctx, cluster.DiscoverRequest{Refresh: errors.Is(w.last, errScope)})
	if err != nil {
		return err
	}
	resource, err := discovery.Find(w.gvk)
	if err != nil {
		return err
	}
	if !resource.Namespaced && w.namespace != "" {
		return fmt.Errorf("the kind has no namespaces: %w", errors.ErrUnsupported)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.plural = resource.Plural
	if w.store == nil || w.store.namespaced != resource.Namespaced {
		w.store = newStore(w.gvk, w.label, resource.Namespaced, w.shared)
		w.dismiss(expired("the kind has been defined anew"))
	}
	return nil
}

func (w *follower) page(ctx context.Context, req cluster.ListRequest) (*unstructured.UnstructuredList, revision, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	page, err := w.shared.server.List(ctx, req)
	if err != nil {
		return nil, 0, err
	}
	at, err := revisionOf(page)
	return page, at, err
}

func revisionOf(obj interface{ GetResourceVersion() string }) (revision, error) {
	rv, _ := parseRevision(obj.GetResourceVersion())
	if rv == 0 {
		return 0, fmt.Errorf("the resource version %q cannot be ordered: %w", obj.GetResourceVersion(), errors.ErrUnsupported)
	}
	return rv, nil
}

// stateOf packs an object from a list or an event for the store. It reads the store's scope without the lock, since only the
// follower replaces the store.
func (w *follower) stateOf(obj *unstructured.Unstructured) (state, error) {
	if w.store.namespaced != (obj.GetNamespace() != "") {
		return state{}, errScope
	}
	rv, err := revisionOf(obj)
	return state{object: newContent(obj, &w.shared.pool), rv: rv, set: setOf(obj, w.label)}, err
}

func (w *follower) open(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.LabelSelector = w.label
	return w.shared.server.Watch(ctx, cluster.WatchRequest{GVK: w.gvk, Namespace: w.namespace, Options: options})
}

func (w *follower) watch(ctx context.Context) error {
	lifetime := wait.Jitter(watchLifetime, 0.25).Truncate(time.Second)
	due := time.Now().Add(lifetime)
	ctx, cancel := context.WithDeadlineCause(ctx, due.Add(watchGrace), errSilent)
	defer cancel()
	stream, err := w.open(ctx, metav1.ListOptions{
		ResourceVersion: w.at.String(), AllowWatchBookmarks: true, TimeoutSeconds: new(int64(lifetime / time.Second)),
	})
	if err != nil {
		return err
	}
	defer stream.Stop()
	w.opened(ctx)
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case event, open := <-stream.ResultChan():
			if !open && time.Until(due) > time.Second {
				return cmp.Or(context.Cause(ctx), errEarly)
			}
			if !open {
				w.tidy(ctx)
				return context.Cause(ctx)
			}
			if err := w.take(event); err != nil {
				return err
			}
		}
	}
}

func (w *follower) take(event watch.Event) (err error) {
	obj, ok := event.Object.(*unstructured.Unstructured)
	if !ok || event.Type == watch.Error {
		return apierrors.FromObject(event.Object)
	}
	var after state
	if event.Type == watch.Bookmark || event.Type == watch.Deleted {
		after.rv, err = revisionOf(obj)
	} else {
		after, err = w.stateOf(obj)
	}
	if err != nil {
		return err
	}
	w.update(func(s *store) {
		if event.Type != watch.Bookmark {
			w.publish(s.advance(nameOf(obj), after))
		}
		s.at = max(s.at, after.rv)
		w.at, w.heard = s.at, time.Now()
	})
	return nil
}

// tidy frees memory between two watches. The mark of a deleted object has no resource version to wait for, and would
// stay for ever if nobody read the object again. One empty list gives all such marks a resource version.
func (w *follower) tidy(ctx context.Context) {
	var open bool
	w.update(func(s *store) {
		open = s.sweep()
		w.age()
	})
	if !open {
		return
	}
	began := w.shared.clock.next()
	req := w.listRequest(objectName{namespace: w.namespace, name: "none"}) // only the resource version counts
	req.MetadataOnly = true
	if _, at, err := w.page(ctx, req); err == nil {
		w.update(func(s *store) { s.bound(at, began) })
	}
}
