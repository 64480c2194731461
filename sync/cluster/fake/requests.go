package fake

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/sync/cluster"
)

// Verb names the method that a [Request] called.
type Verb string

// The verbs, one for each method of [cluster.Cluster] and its optional interfaces.
const (
	VerbDiscover  Verb = "discover"
	VerbGet       Verb = "get"
	VerbList      Verb = "list"
	VerbWatch     Verb = "watch"
	VerbCreate    Verb = "create"
	VerbUpdate    Verb = "update"
	VerbPatch     Verb = "patch"
	VerbDelete    Verb = "delete"
	VerbDescribe  Verb = "describe"
	VerbVersion   Verb = "version"
	VerbAuthorize Verb = "authorize"

	// VerbDeleteCollection has no method, and comes only through [Cluster.RESTConfig].
	VerbDeleteCollection Verb = "deletecollection"
)

// Request describes one call to the cluster.
type Request struct {
	Verb Verb
	// User is empty unless the request came through [Cluster.Impersonate], or a client that impersonates.
	User string
	// Key is zero for discovery, the version and authorizing, and only a group for describing. It has no name for a
	// list, a watch, or a creation under a generated name.
	Key         cluster.Key
	Subresource string
	DryRun      bool
	// PatchType and Patch are set for a patch.
	PatchType types.PatchType
	Patch     string
	// LabelSelector is set for a list, a watch or the deletion of a collection, and MetadataOnly for the first two.
	LabelSelector string
	MetadataOnly  bool
}

// String returns a form to assert on, such as "create apps/Deployment shop/web", "list Secret shop" or
// "patch Pod shop/web status (dry run)".
func (r Request) String() string {
	text := strings.TrimRight(string(r.Verb)+" "+r.Key.String(), " /")
	if r.Subresource != "" {
		text += " " + r.Subresource
	}
	if r.DryRun {
		text += " (dry run)"
	}
	return text
}

func (r Request) writes() bool {
	return !r.DryRun && slices.Contains([]Verb{VerbCreate, VerbUpdate, VerbPatch, VerbDelete, VerbDeleteCollection}, r.Verb)
}

// Requests returns the requests made so far, oldest first, those that failed included.
func (c *Cluster) Requests() []Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.requests)
}

// Writes returns those of [Cluster.Requests] that create, update, patch or delete, and are no dry run.
func (c *Cluster) Writes() []Request {
	var writes []Request
	for _, r := range c.Requests() {
		if r.writes() {
			writes = append(writes, r)
		}
	}
	return writes
}

// ResetRequests forgets the requests made so far.
func (c *Cluster) ResetRequests() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.requests = nil
}

// interceptor is a test's function that is called for each request. It is held by pointer, because functions cannot be
// compared for removal.
type interceptor func(Request) error

// Intercept calls fn before every request but Authorize, until remove is called. An error from fn fails the request,
// which then has no effect.
//
// Functions run in the order they were added, on the goroutine of the request and with no lock held. So fn may
// use the cluster, and must be safe for concurrent use if requests are concurrent.
func (c *Cluster) Intercept(fn func(Request) error) (remove func()) {
	return c.register(&c.before, fn)
}

// InterceptReply is like [Cluster.Intercept], but calls fn after each request that succeeded. An error from fn
// replaces the answer while the effect stays, as when a reply is lost.
func (c *Cluster) InterceptReply(fn func(Request) error) (remove func()) {
	return c.register(&c.after, fn)
}

// register adds an interceptor to a chain. It replaces the chain rather than changing it, since requests run it without the
// lock.
func (c *Cluster) register(chain *[]*interceptor, fn interceptor) (remove func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	*chain = append(slices.Clip(*chain), &fn)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		*chain = slices.DeleteFunc(slices.Clone(*chain), func(other *interceptor) bool { return other == &fn })
	}
}

func (c *Cluster) intercept(chain *[]*interceptor, req Request) error {
	c.mu.Lock()
	fns := *chain
	c.mu.Unlock()
	for _, fn := range fns {
		if err := (*fn)(req); err != nil {
			return err
		}
	}
	return nil
}

// record adds a request to the log, and returns it as it was logged.
func (c *Cluster) record(ctx context.Context, req Request) Request {
	req.User, _ = ctx.Value(userKey{}).(string)
	c.mu.Lock()
	defer c.mu.Unlock()
	req.Key = c.kinds.scope(req.Key)
	c.requests = append(c.requests, req)
	return req
}

// serve records, intercepts and authorizes a request, and runs handle under the lock.
func serve[T any](ctx context.Context, c *Cluster, req Request, handle func() (T, error)) (T, error) {
	var none T
	if err := ctx.Err(); err != nil {
		return none, err
	}
	req = c.record(ctx, req)
	if err := c.intercept(&c.before, req); err != nil {
		return none, err
	}
	if err := ctx.Err(); err != nil {
		return none, err
	}
	answer, err := locked(c, func() (T, error) {
		if err := c.requireRight(req.Verb, req.Key); err != nil {
			return none, err
		}
		return handle()
	})
	if err != nil {
		return none, err
	}
	if err := c.intercept(&c.after, req); err != nil {
		return none, err
	}
	return answer, nil
}

func locked[T any](c *Cluster, fn func() (T, error)) (T, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return fn()
}

func keyFor(gvk schema.GroupVersionKind, namespace, name string) cluster.Key {
	return cluster.Key{Group: gvk.Group, Kind: gvk.Kind, Namespace: namespace, Name: name}
}
