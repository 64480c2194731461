package live

import (
	"maps"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/builtin"
	"github.com/syncline-io/syncline/internal/jsonvalue"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/lists"
)

// Memory is what one application's Readers remember between calls. The zero Memory is empty.
type Memory struct {
	DryRuns DryRuns
	Jobs    Jobs

	seen      seenObjects
	reviews   reviews
	vacancies atomic.Pointer[vacancies]
	cluster   atomic.Pointer[knownCluster]
	schemas   lists.Memo[schema.GroupVersion, parsedSchemas]
}

// Clear forgets all live objects and dry runs.
func (m *Memory) Clear() {
	m.DryRuns.Drop(func(cluster.Key) bool { return true })
	m.DropObjects()
	m.vacancies.Store(nil)
}

// DropObjects forgets the live objects, so that the next call lists them in full.
func (m *Memory) DropObjects() { m.seen.keepOnly(func(Scope) bool { return false }) }

// seenObjects remembers the application's live objects. An object is used again only after the server has listed the
// same resource version. Custom kinds are left out: their CRD's defaults and conversion can change what is read while
// the resource version stays.
type seenObjects struct {
	mu     sync.Mutex
	scopes map[Scope]objectsByName
	latest map[string]any
}

func (s *seenObjects) recall(scope Scope) objectsByName {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.scopes[scope])
}

func (s *seenObjects) replace(scope Scope, objects objectsByName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.scopes == nil {
		s.scopes = map[Scope]objectsByName{}
	}
	if !builtin.IsCustom(scope.GVK()) {
		s.scopes[scope] = maps.Clone(objects)
	}
}

// forget drops what is remembered of a scope.
func (s *seenObjects) forget(scope Scope) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.scopes, scope)
	s.latest = nil
}

// note remembers the object that the server has returned for a write. It compacts obj in place, so
// nobody else may hold it yet.
func (s *seenObjects) note(scope Scope, obj *unstructured.Unstructured) {
	s.mu.Lock()
	defer s.mu.Unlock()
	jsonvalue.Share(obj.Object, s.latest)
	s.latest = obj.Object
	if objects := s.scopes[scope]; objects != nil {
		objects[obj.GetName()] = obj
	}
}

func (s *seenObjects) keepOnly(keep func(Scope) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.scopes, func(scope Scope, _ objectsByName) bool { return !keep(scope) })
}

// DryRuns remembers the result of each object's latest dry run, so that an object which only the server can compare
// costs one request until the manifest or the live object changes.
type DryRuns struct {
	mu      sync.Mutex
	answers map[cluster.Key]dryRunAnswer
}

type dryRunAnswer struct {
	question string
	object   *unstructured.Unstructured
}

// Get returns the remembered result of an object's dry run, or nil. question is a digest of the request, and must match.
func (c *DryRuns) Get(key cluster.Key, question string) *unstructured.Unstructured {
	c.mu.Lock()
	defer c.mu.Unlock()
	if answer := c.answers[key]; answer.question == question {
		return answer.object
	}
	return nil
}

// Put replaces what is remembered about the object.
func (c *DryRuns) Put(key cluster.Key, question string, answer *unstructured.Unstructured) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.answers == nil {
		c.answers = map[cluster.Key]dryRunAnswer{}
	}
	c.answers[key] = dryRunAnswer{question: question, object: answer}
}

// Drop forgets the answers about the objects that are obsolete.
func (c *DryRuns) Drop(obsolete func(cluster.Key) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.answers, func(key cluster.Key, _ dryRunAnswer) bool { return obsolete(key) })
}
