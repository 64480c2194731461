package cache

import (
	"maps"
	"reflect"
	"slices"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
)

// tick is a moment in the order of this process's requests and replies. Zero is before all others.
type tick uint64

type ticker struct{ last atomic.Uint64 }

func (t *ticker) next() tick { return tick(t.last.Add(1)) }

// mark records that an object is, or may be, newer than the watch has shown. It lasts until the watch reaches its resource
// version, or a later reply replaces it. A mark never changes.
type mark struct {
	// state is what the reply showed. Its object is nil unless the cache may serve it.
	state
	// seen is set if a reply showed the object in this state. Otherwise the state is unknown, and set is only the label
	// value that the object was last seen with.
	seen bool
	// open is set if the resource version to wait for is unknown, as after a deletion.
	open bool
	// raised is when the mark was made. The reply to a request that began later overrides the mark.
	raised tick
}

func (s *store) reached(m *mark) bool { return !m.open && m.rv <= s.at }

// after returns what is left of a mark, which may be nil, when the watch has reached a resource version.
func (m *mark) after(at revision) *mark {
	switch {
	case m == nil || m.rv > at:
		return m
	case m.open:
		return &mark{open: true, raised: m.raised}
	default:
		return nil
	}
}

// until returns a mark of unknown state that lasts as long as m, which may be nil, and at least until the watch reaches rv.
func (m *mark) until(rv revision, now tick) *mark {
	if m == nil {
		m = &mark{}
	}
	return &mark{state: state{rv: max(rv, m.rv), set: m.set}, open: m.open, raised: now}
}

// pending returns an object's entry, without the part of its mark that the watch has caught up with.
func (s *store) pending(name objectName) entry {
	e := s.entry(objectName{s.scoped(name.namespace), name.name})
	e.mark = e.mark.after(s.at)
	return e
}

// doubt notes that an object may have changed or gone, at an unknown resource version.
func (s *store) doubt(name objectName) {
	e := s.pending(name)
	e.mark = e.mark.until(0, s.clock.next())
	e.mark.open = true
	s.put(e)
}

// lose notes that the outcome of a write to an object is unknown. The object could now have any value of the feed's label.
func (s *store) lose(name objectName) {
	s.lost[objectName{s.scoped(name.namespace), name.name}] = s.clock.next()
}

// settle notes that a request has shown an object's state, which resolves any earlier write of unknown outcome.
func (s *store) settle(name objectName, began tick) {
	if s.lost[name] < began {
		delete(s.lost, name)
	}
}

func (s *store) sawNotFound(name objectName, began tick) {
	e := s.pending(name)
	if e.mark != nil && e.mark.raised > began {
		s.doubt(name)
		return
	}
	e.mark = &mark{open: true, raised: s.clock.next()}
	s.put(e)
	s.settle(e.name, began)
}

// sawObject records an object from a reply, in a mark if it is ahead of the watch.
func (s *store) sawObject(obj *unstructured.Unstructured, how reply) {
	rv, numeric := parseRevision(obj.GetResourceVersion())
	if !numeric {
		s.doubt(nameOf(obj))
		return
	}
	e := s.pending(nameOf(obj))
	if !how.brief {
		s.settle(e.name, how.began)
	}
	next := &mark{state: state{rv: rv, set: setOf(obj, s.label)}, seen: !how.brief, raised: s.clock.next()}
	if old := e.mark; old != nil {
		switch {
		case old.seen && (old.rv > rv || old.rv == rv && (old.object != nil || !how.whole)):
			return
		case old.raised > how.began && (old.open || old.rv > max(rv, how.listedAt)):
			s.doubt(e.name) // the two replies crossed, and either may be the later
			s.lose(e.name)
			return
		case how.brief:
			next.set = old.set
		}
	}
	s.remark(e, next, obj, how)
}

// remark replaces an entry's mark with that of a later reply.
func (s *store) remark(e entry, next *mark, obj *unstructured.Unstructured, how reply) {
	rv := next.rv
	listedAt := s.missedByList(&e, state{rv: max(rv, how.listedAt), set: next.set}, how.began)
	servable := how.whole && next.set != "" && obj.GroupVersionKind() == s.gvk
	switch {
	case rv <= s.at:
		next = nil
		// A changed CRD changes how an object reads, but not its resource version.
		if servable && s.custom && rv == e.watched.rv && (e.watched.object == nil || !reflect.DeepEqual(obj.Object, e.watched.object.shared())) {
			e.watched.object = newContent(obj, s.pool)
		}
	case listedAt != 0:
		next = next.until(listedAt, next.raised)
	case servable:
		next.object = newContent(obj, s.pool)
		s.previews[place{next.set, e.name.namespace, e.name.name}] = next.state
	}
	e.mark = next
	if next != nil || s.entries[e.name] != nil {
		s.put(e)
	}
}

// missedByList returns the resource version of the latest list that lacked the object although it selects the state
// entering, and is newer than that state. The object has then changed again. The result is zero if there is no such list.
func (s *store) missedByList(e *entry, entering state, began tick) (latest revision) {
	if len(s.listed) == 0 || entering.set == "" {
		return 0
	}
	for p := range placesOf(e.name, entering.set) {
		if list := s.listed[p]; list.listedAt > entering.rv && list.began > began && !s.shows(e, p) {
			latest = max(latest, list.listedAt)
		}
	}
	return latest
}

// shows reports whether p selects an object whose state is known for certain.
func (s *store) shows(e *entry, p place) bool {
	_, held := s.view(e, p)
	return held && (e.mark == nil || e.mark.seen || s.reached(e.mark))
}

// pageKey identifies the next page of a list. Lists of different objects can have the same token.
type pageKey struct{ token, namespace, labels, fields string }

// pagedList is what the pages of a list have shown so far.
type pagedList struct {
	began tick
	names sets.Set[objectName]
	// partial is set if the list's first pages were not seen.
	partial bool
	// abandoned is set by one sweep, so that the next forgets the list.
	abandoned bool
}

// sawPage records one page of a list. After the last page it also marks the objects that the list lacked.
func (s *store) sawPage(q query, options metav1.ListOptions, page *unstructured.UnstructuredList, how reply) {
	key := pageKey{options.Continue, q.namespace, options.LabelSelector, options.FieldSelector}
	list := s.paging[key]
	delete(s.paging, key)
	if list == nil {
		list = &pagedList{began: how.began, partial: key.token != "", names: make(sets.Set[objectName], len(page.Items))}
	}
	how.began = list.began
	how.listedAt, _ = parseRevision(page.GetResourceVersion())
	for i := range page.Items {
		s.sawItem(q, &page.Items[i], how)
		list.names.Insert(nameOf(&page.Items[i]))
	}
	if key.token = page.GetContinue(); key.token != "" {
		s.paging[key] = list
	} else if !q.otherFields {
		s.sawAllOf(q, list, how)
	}
}

// sawItem records an item of a list. A brief item has no labels, so it is first given the label by which the list selected it.
func (s *store) sawItem(q query, item *unstructured.Unstructured, how reply) {
	if how.brief && q.label == s.label && q.set != "" {
		how.brief = false
		item = &unstructured.Unstructured{Object: map[string]any{"metadata": map[string]any{
			"namespace": item.GetNamespace(), "name": item.GetName(), "resourceVersion": item.GetResourceVersion(),
			"labels": map[string]any{s.label: q.set},
		}}}
	}
	s.sawObject(item, how)
}

// sawAllOf marks the cached objects that a complete list selects but did not return.
func (s *store) sawAllOf(q query, list *pagedList, how reply) {
	if q.label != "" && q.label != s.label {
		return
	}
	q.namespace = s.scoped(q.namespace)
	for _, e := range slices.Clone(s.near(q.place)) {
		shown, held := s.view(e, q.place)
		if !held || list.names.Has(e.name) {
			continue
		}
		if shown.object == nil || q.otherLabels == nil ||
			q.otherLabels.Matches(labels.Set((&unstructured.Unstructured{Object: shown.object.shared()}).GetLabels())) {
			s.sawAbsent(s.pending(e.name), q.place, q.otherLabels == nil && !list.partial, how)
		}
	}
	if how.listedAt > s.at {
		// Any request that began before now may show an earlier moment than this list.
		s.listed[q.place] = reply{began: s.clock.next(), listedAt: max(how.listedAt, s.listed[q.place].listedAt)}
	}
}

// sawAbsent marks an object that a list of p did not return. Only if sure is set does that prove that p no longer selects
// it: the list then had no other selector, and all its pages were seen.
func (s *store) sawAbsent(e entry, p place, sure bool, how reply) {
	next := &mark{state: state{rv: how.listedAt}, raised: s.clock.next()}
	if old := e.mark; old != nil {
		if old.seen && old.rv > how.listedAt {
			return
		}
		next.open = old.open && old.raised > how.began
		if next.open || old.rv > how.listedAt || !sure || !p.holds(e.name, old.set) {
			next.rv, next.set = max(next.rv, old.rv), old.set
		}
	}
	e.mark = next.after(s.at)
	s.put(e)
}

// sweep drops the marks and lists that the watch has caught up with, and the objects that long lists have unpacked. It
// reports whether any mark still lacks a resource version to wait for.
func (s *store) sweep() (open bool) {
	for _, e := range s.entries {
		e.watched.object.shrink()
		if e.mark != nil {
			open = open || e.mark.open
			s.put(s.pending(e.name))
		}
	}
	maps.DeleteFunc(s.previews, func(_ place, preview state) bool { return preview.rv <= s.at })
	maps.DeleteFunc(s.listed, func(_ place, list reply) bool { return list.listedAt <= s.at })
	maps.DeleteFunc(s.paging, func(_ pageKey, list *pagedList) bool { return list.abandoned })
	for _, list := range s.paging {
		list.abandoned = true
	}
	return open
}

// bound makes rv, the resource version of a list, the one to wait for in each mark that has none and is older than the list.
func (s *store) bound(rv revision, began tick) {
	for _, e := range s.entries {
		if m := e.mark; m != nil && m.open && m.raised < began {
			e.mark = &mark{state: state{rv: rv, set: m.set}, raised: m.raised}
		}
	}
}
