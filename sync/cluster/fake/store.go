package fake

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/syncline-io/syncline/sync/cluster"
)

// historyLength is the least number of changes that a watch or a continued list can reach back.
const historyLength = 10_000

// record is a stored object. It never changes, so history and watches share it.
type record struct {
	key    cluster.Key
	object *unstructured.Unstructured
	labels labels.Set
}

// change is one revision of the store. before is nil for a creation, and after for a removal.
type change struct {
	revision      int64
	key           cluster.Key
	before, after *record
}

// store holds the objects and their recent history, and tells watches of changes.
type store struct {
	revision int64
	records  map[cluster.Key]*record
	history  []change
	watches  sets.Set[*stream]

	byUID       map[types.UID]cluster.Key
	byKind      index[schema.GroupKind]
	byNamespace index[string]
	byOwner     index[types.UID]
}

func newStore() *store {
	return &store{
		records:     map[cluster.Key]*record{},
		watches:     sets.New[*stream](),
		byUID:       map[types.UID]cluster.Key{},
		byKind:      index[schema.GroupKind]{},
		byNamespace: index[string]{},
		byOwner:     index[types.UID]{},
	}
}

// get returns the stored object itself, which must not be changed, or nil.
func (s *store) get(key cluster.Key) *unstructured.Unstructured {
	if r := s.records[key]; r != nil {
		return r.object
	}
	return nil
}

// put takes ownership of obj and gives it the next resource version.
func (s *store) put(obj *unstructured.Unstructured) {
	obj.SetResourceVersion(formatRevision(s.revision + 1))
	key := cluster.KeyOf(obj)
	s.advance(key, &record{key: key, object: obj, labels: obj.GetLabels()})
}

func (s *store) remove(key cluster.Key) {
	s.advance(key, nil)
}

func (s *store) advance(key cluster.Key, after *record) {
	s.revision++
	ch := change{revision: s.revision, key: key, before: s.records[key], after: after}
	if ch.before != nil {
		s.unlink(ch.before)
	}
	if after != nil {
		s.link(after)
	}
	if len(s.history) == 2*historyLength {
		s.history = slices.Delete(s.history, 0, historyLength)
	}
	s.history = append(s.history, ch)
	for w := range s.watches {
		w.offer(ch)
	}
}

func (s *store) link(r *record) {
	s.records[r.key] = r
	s.byUID[r.object.GetUID()] = r.key
	s.byKind.add(r.key.GroupKind(), r.key)
	s.byNamespace.add(r.key.Namespace, r.key)
	for _, owner := range r.object.GetOwnerReferences() {
		s.byOwner.add(owner.UID, r.key)
	}
}

func (s *store) unlink(r *record) {
	delete(s.records, r.key)
	delete(s.byUID, r.object.GetUID())
	s.byKind.remove(r.key.GroupKind(), r.key)
	s.byNamespace.remove(r.key.Namespace, r.key)
	for _, owner := range r.object.GetOwnerReferences() {
		s.byOwner.remove(owner.UID, r.key)
	}
}

// since returns the changes after a revision. The result is valid until the next change.
func (s *store) since(revision int64) ([]change, error) {
	behind := s.revision - revision
	switch {
	case behind < 0:
		return nil, apierrors.NewTimeoutError(fmt.Sprintf("resource version %d is ahead of the cluster's %d", revision, s.revision), 1)
	case behind > int64(len(s.history)):
		return nil, apierrors.NewResourceExpired(fmt.Sprintf("resource version %d is too old", revision))
	}
	return s.history[int64(len(s.history))-behind:], nil
}

// snapshot returns the selected records as they were at a revision, in key order.
func (s *store) snapshot(sel selection, revision int64) ([]*record, error) {
	later, err := s.since(revision)
	if err != nil {
		return nil, err
	}
	past := map[cluster.Key]*record{}
	for _, ch := range slices.Backward(later) {
		past[ch.key] = ch.before
	}
	candidates := s.byKind[sel.kind.gvk.GroupKind()]
	if neighbours := s.byNamespace[sel.namespace]; sel.namespace != "" && len(neighbours) < len(candidates) {
		candidates = neighbours
	}
	var found []*record
	for key := range candidates {
		if _, changed := past[key]; !changed && sel.matches(s.records[key]) {
			found = append(found, s.records[key])
		}
	}
	for _, r := range past {
		if sel.matches(r) {
			found = append(found, r)
		}
	}
	slices.SortFunc(found, func(a, b *record) int { return a.key.Compare(b.key) })
	return found, nil
}

func formatRevision(revision int64) string {
	return strconv.FormatInt(revision, 10)
}

func parseRevision(text string) (int64, error) {
	revision, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, apierrors.NewBadRequest(fmt.Sprintf("invalid resource version %q", text))
	}
	return revision, nil
}

// index finds the keys that share a property.
type index[P comparable] map[P]sets.Set[cluster.Key]

func (i index[P]) add(property P, key cluster.Key) {
	if i[property] == nil {
		i[property] = sets.New[cluster.Key]()
	}
	i[property].Insert(key)
}

func (i index[P]) remove(property P, key cluster.Key) {
	delete(i[property], key)
	if len(i[property]) == 0 {
		delete(i, property)
	}
}

// sorted returns the keys with a property, in order. They are a copy, so that the caller can change the store while ranging
// over them.
func (i index[P]) sorted(property P) []cluster.Key {
	return slices.SortedFunc(maps.Keys(i[property]), cluster.Key.Compare)
}
