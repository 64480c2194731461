package sync

import (
	"maps"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/builtin"
	"github.com/syncline-io/syncline/internal/jsonvalue"
	"github.com/syncline-io/syncline/sync/cluster"
)

// seenObjects remembers the application's live objects between calls. One is used again only after the server has
// said that its resource version stands. Custom kinds are left out: their CRD's defaults and conversion can change
// what is read while the version stays.
type seenObjects struct {
	mu     sync.Mutex
	scopes map[listScope]objectsByName
	latest map[string]any
}

func (s *seenObjects) recall(scope listScope) objectsByName {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.scopes[scope])
}

func (s *seenObjects) replace(scope listScope, objects objectsByName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.scopes == nil {
		s.scopes = map[listScope]objectsByName{}
	}
	if !builtin.IsCustom(scope.gvk()) {
		s.scopes[scope] = maps.Clone(objects)
	}
}

// note takes the server's answer to a write, which nobody else may hold yet.
func (s *seenObjects) note(obj *unstructured.Unstructured) {
	s.mu.Lock()
	defer s.mu.Unlock()
	jsonvalue.Share(obj.Object, s.latest)
	s.latest = obj.Object
	if objects := s.scopes[scopeOf(cluster.KeyOf(obj), obj.GroupVersionKind().Version)]; objects != nil {
		objects[obj.GetName()] = obj
	}
}

func (s *seenObjects) keepOnly(keep func(listScope) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.scopes, func(scope listScope, _ objectsByName) bool { return !keep(scope) })
}
