package cache

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/builtin"
	"github.com/syncline-io/syncline/internal/jsonvalue"
)

// store holds the objects of one shared watch as its events have shown them. What replies to other requests show is kept
// apart, in marks, which only decide what may be served. So the store always converges on the server's state.
type store struct {
	gvk                schema.GroupVersionKind
	apiVersion, label  string
	namespaced, custom bool
	clock              *ticker
	pool               *jsonvalue.Pool

	// at is the resource version that the watch has reached.
	at      revision
	entries map[objectName]*entry
	// index holds the entries in order of their names, both by the value of the feed's label and by namespace.
	index map[place][]*entry

	// previews holds, by label value and name, the objects from replies that the cache may have served before the watch
	// delivered them. If the watch breaks, subscribers must still be told whether these have changed or been deleted.
	previews map[place]state
	// lost has the objects of the writes whose outcome is unknown, each with the tick since which it is. The name is empty
	// for an object with a generated name.
	lost map[objectName]tick
	// listed holds the latest complete list of each selection, until the watch reaches that list's resource version.
	listed map[place]reply
	// paging holds the lists that are being read in pages.
	paging map[pageKey]*pagedList
}

// state is an object at one resource version. Its object is shared, and never changes.
type state struct {
	object *content
	rv     revision
	// set is the value of the feed's label, and empty if the object lacks it or does not exist.
	set string
}

type entry struct {
	name    objectName
	watched state
	mark    *mark
}

func newStore(gvk schema.GroupVersionKind, label string, namespaced bool, shared *feeds) *store {
	return &store{
		gvk: gvk, apiVersion: gvk.GroupVersion().String(), label: label, namespaced: namespaced, custom: builtin.IsCustom(gvk),
		clock: &shared.clock, pool: &shared.pool,
		entries: map[objectName]*entry{}, index: map[place][]*entry{}, previews: map[place]state{},
		lost: map[objectName]tick{}, listed: map[place]reply{}, paging: map[pageKey]*pagedList{},
	}
}

// scoped returns the namespace, or "" if the kind is cluster-scoped.
func (s *store) scoped(namespace string) string {
	if s.namespaced {
		return namespace
	}
	return ""
}

// entry returns what is known of an object, which may be nothing.
func (s *store) entry(name objectName) entry {
	if e := s.entries[name]; e != nil {
		return *e
	}
	return entry{name: name}
}

// put stores an entry, or removes it if it holds nothing.
func (s *store) put(next entry) {
	e := s.entries[next.name]
	if e == nil {
		e = &entry{name: next.name}
	}
	if others := s.index[place{set: next.watched.set}]; len(others) > 0 && others[0].watched.set == next.watched.set {
		next.watched.set = others[0].watched.set // entries share one copy of the string
	}
	before, after := e.places(), next.places()
	for _, p := range before {
		if !slices.Contains(after, p) {
			i := position(s.index[p], e.name)
			if s.index[p] = slices.Delete(s.index[p], i, i+1); len(s.index[p]) == 0 {
				delete(s.index, p)
			}
		}
	}
	for _, p := range after {
		if !slices.Contains(before, p) {
			s.index[p] = slices.Insert(s.index[p], position(s.index[p], e.name), e)
		}
	}
	e.watched, e.mark = next.watched, next.mark
	if e.watched.set == "" && e.mark == nil {
		delete(s.entries, e.name)
	} else {
		s.entries[e.name] = e
	}
}

func position(entries []*entry, name objectName) int {
	i, _ := slices.BinarySearchFunc(entries, name, func(e *entry, name objectName) int { return e.name.compare(name) })
	return i
}

// places returns the keys under which the index has the entry: its namespace, and its label's value as the watch and
// as its mark show it.
func (e entry) places() (places []place) {
	sets := [2]string{e.watched.set}
	if e.mark != nil {
		sets[1] = e.mark.set
	}
	for _, set := range sets {
		for _, p := range [...]place{{set: set}, {namespace: e.name.namespace}} {
			if set != "" && p != (place{}) && !slices.Contains(places, p) {
				places = append(places, p)
			}
		}
	}
	return places
}

// near returns the entries that p may select, in order of their names. The result is valid until the next put.
func (s *store) near(p place) []*entry {
	switch {
	case p.name != "" && (p.namespace != "" || !s.namespaced):
		if e := s.entries[objectName{p.namespace, p.name}]; e != nil {
			return []*entry{e}
		}
		return nil
	case p.set == "" && p.namespace == "":
		return slices.SortedFunc(maps.Values(s.entries), func(a, b *entry) int { return a.name.compare(b.name) })
	}
	ofSet, inNamespace := s.index[place{set: p.set}], s.index[place{namespace: p.namespace}]
	if p.set == "" || p.namespace != "" && len(inNamespace) < len(ofSet) {
		return inNamespace
	}
	return ofSet
}

// view returns an entry's current state, which has an object only if the cache may serve it, and whether p selects or
// may select the entry.
func (s *store) view(e *entry, p place) (shown state, held bool) {
	switch m := e.mark; {
	case m == nil || s.reached(m):
		return e.watched, p.holds(e.name, e.watched.set)
	case m.seen:
		return m.state, p.holds(e.name, m.set)
	default:
		return state{}, p.holds(e.name, e.watched.set) || p.holds(e.name, m.set)
	}
}

// reading is the result of a read from a store. Unless ok is set, the server must be asked.
type reading struct {
	items []unstructured.Unstructured
	at    revision
	ok    bool
	// unsettled names the object whose write has an unknown outcome, if that keeps the store from answering.
	unsettled *objectName
}

// read returns the objects that p selects, unless any is in doubt. With brief it returns only their identities and resource
// versions, and so unpacks none.
func (s *store) read(p place, brief bool) reading {
	p.namespace = s.scoped(p.namespace)
	for name := range s.lost {
		if (p.namespace == "" || p.namespace == name.namespace) && (p.name == "" || name.name == "" || p.name == name.name) {
			return reading{unsettled: &name}
		}
	}
	items := []unstructured.Unstructured{}
	var contents []*content
	for _, e := range s.near(p) {
		switch shown, held := s.view(e, p); {
		case !held:
		case shown.object == nil:
			return reading{}
		case brief:
			items = append(items, s.briefOf(e.name, shown))
		default:
			items, contents = append(items, unstructured.Unstructured{Object: shown.object.shared()}), append(contents, shown.object)
		}
	}
	for i, c := range contents {
		if len(contents) >= longList && c.unpacked == nil {
			c.unpacked = items[i].Object
		}
	}
	return reading{items: items, at: s.at, ok: true}
}

func (s *store) briefOf(name objectName, shown state) unstructured.Unstructured {
	metadata := map[string]any{"name": name.name, "uid": shown.object.uid, "resourceVersion": shown.rv.String()}
	if s.namespaced {
		metadata["namespace"] = name.namespace
	}
	return unstructured.Unstructured{Object: map[string]any{"apiVersion": s.apiVersion, "kind": s.gvk.Kind, "metadata": metadata}}
}

// change is an object's step from one state to the next. If it left the feed, after has only a resource version.
type change struct {
	name          objectName
	before, after state
}

// advance applies an event of the watch to the store, and returns the change.
func (s *store) advance(name objectName, after state) change {
	e := s.entry(name)
	before := e.watched
	listedAt := s.missedByList(&e, after, 0)
	s.at = max(s.at, after.rv)
	e.watched, e.mark = after, e.mark.after(s.at)
	if listedAt > s.at && (e.mark == nil || !e.mark.seen) {
		e.mark = e.mark.until(listedAt, s.clock.next())
	}
	s.put(e)
	if p := (place{after.set, name.namespace, name.name}); s.previews[p].rv <= after.rv {
		delete(s.previews, p)
	}
	return change{name, before, after}
}

// replace sets the store to a complete list, and returns what has changed, in order of resource version.
func (s *store) replace(objects map[objectName]state, at revision, began tick) (changes []change) {
	s.at = at
	maps.DeleteFunc(s.lost, func(_ objectName, since tick) bool { return since < began })
	maps.DeleteFunc(s.listed, func(_ place, list reply) bool { return list.began < began })
	for name := range s.entries {
		if _, listed := objects[name]; !listed {
			objects[name] = state{rv: at}
		}
	}
	for _, name := range slices.SortedFunc(maps.Keys(objects), objectName.compare) {
		e, after := s.entry(name), objects[name]
		before := e.watched
		if e.mark != nil && e.mark.raised < began {
			s.put(entry{name: name, watched: e.watched})
		}
		s.advance(name, after)
		if before.set != after.set || after.set != "" && before.rv != after.rv {
			changes = append(changes, change{name, before, after})
		}
	}
	for p, preview := range s.previews { // advance has removed those whose label is unchanged
		if name := (objectName{p.namespace, p.name}); preview.rv <= at {
			after := objects[name]
			after.rv = cmp.Or(after.rv, at)
			changes = append(changes, change{name, preview, after})
			delete(s.previews, p)
		}
	}
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Compare(a.after.rv, b.after.rv) })
	return changes
}
