package cache

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// historyLength is how many changes a feed keeps at least for new subscribers, unless they are minutes old.
const historyLength = 512

var errNotWatching = errors.New("the feed cannot serve the watch")

func expired(why string) error {
	return apierrors.NewResourceExpired("the cache cannot continue the watch, so list again: " + why)
}

// audience is a feed's subscribers, and the changes that a new one may have missed. The feed's lock guards it.
type audience struct {
	subscribers map[place][]*subscriber
	// history holds every change after the resource version since, which is zero until the feed has listed.
	history []change
	since   revision
	// aged is how many of the changes in history were already there at the last call of age.
	aged int
}

// subscribe serves a watch from a resource version. From zero, it begins with an Added event for each object.
func (f *feed) subscribe(ctx context.Context, q query, from revision, options metav1.ListOptions) (watch.Interface, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.store == nil || f.since == 0 || f.shared.ctx.Err() != nil {
		return nil, errNotWatching
	}
	if from != 0 && from < f.since {
		return nil, expired("the resource version " + from.String() + " is too old")
	}
	q.namespace = f.store.scoped(q.namespace)
	s := &subscriber{
		feed: f, place: q.place, from: from, byNameOnly: q.label == "", bookmarks: options.AllowWatchBookmarks,
		events: make(chan watch.Event), stopped: make(chan struct{}), forwarded: make(chan struct{}),
	}
	if f.subscribers == nil {
		f.subscribers = map[place][]*subscriber{}
	}
	f.subscribers[s.place] = append(f.subscribers[s.place], s)
	s.unbind = context.AfterFunc(ctx, s.Stop)
	if seconds := options.TimeoutSeconds; seconds != nil && *seconds > 0 {
		s.timer = time.AfterFunc(time.Duration(*seconds)*time.Second, s.timeOut)
	}
	for _, c := range f.backlog(s.place, from) {
		s.offer(c)
	}
	return s, nil
}

func (f *feed) backlog(p place, from revision) (changes []change) {
	if from != 0 {
		i, _ := slices.BinarySearchFunc(f.history, from+1, func(c change, rv revision) int { return cmp.Compare(c.after.rv, rv) })
		return f.history[i:]
	}
	for _, e := range f.store.near(p) {
		changes = append(changes, change{name: e.name, after: e.watched})
	}
	return changes
}

// publish adds a change to the history, and delivers it to the subscribers.
func (a *audience) publish(c change) {
	if len(a.history) == 2*historyLength {
		a.forget(historyLength)
	}
	a.history = append(a.history, c)
	a.deliver(c)
}

// age forgets the changes from before its last call, since they hold on to old objects.
func (a *audience) age() {
	a.forget(a.aged)
	a.aged = len(a.history)
}

func (a *audience) forget(count int) {
	if count > 0 {
		a.since, a.aged = a.history[count-1].after.rv, max(0, a.aged-count)
		a.history = append([]change(nil), a.history[count:]...)
	}
}

func (a *audience) deliver(c change) {
	if len(a.subscribers) == 0 {
		return
	}
	var concerned []*subscriber // an offer can end a subscriber, which changes the map
	for i, set := range [...]string{c.before.set, c.after.set} {
		if set == "" {
			continue
		}
		for p := range placesOf(c.name, set) {
			if i == 0 || !p.holds(c.name, c.before.set) {
				concerned = append(concerned, a.subscribers[p]...)
			}
		}
	}
	for _, s := range concerned {
		s.offer(c)
	}
}

// relisted delivers what has changed between the resource version that the watch had reached and that of a new list. It ends
// the subscribers that began between the two, as they may know of objects that neither version shows.
func (a *audience) relisted(before, at revision, changes []change) {
	for _, s := range a.all() {
		if at < before || before < s.from && s.from < at {
			s.end(expired("the shared watch has been broken"))
		}
	}
	for _, c := range changes {
		a.deliver(c)
	}
	if at != before {
		a.history, a.since, a.aged = nil, at, 0
	}
}

// dismiss ends every subscriber, with an error unless that is nil.
func (a *audience) dismiss(err error) {
	for _, s := range a.all() {
		s.end(err)
	}
	a.history, a.since, a.aged = nil, 0, 0
}

func (a *audience) all() (all []*subscriber) {
	for _, some := range a.subscribers {
		all = append(all, some...)
	}
	return all
}

func (a *audience) remove(s *subscriber) {
	a.subscribers[s.place] = slices.DeleteFunc(a.subscribers[s.place], func(other *subscriber) bool { return other == s })
	if len(a.subscribers[s.place]) == 0 {
		delete(a.subscribers, s.place)
	}
}
