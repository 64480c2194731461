package live

import (
	"context"
	"hash/maphash"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/builtin"
	"github.com/syncline-io/syncline/internal/jsonvalue"
	"github.com/syncline-io/syncline/sync/cluster"
)

// Trail records the reads that a call has made, with a hash of each answer. Repeating them shows whether the call would
// see the same, at little cost and without keeping any object. It is safe for concurrent use.
type Trail struct {
	discovery atomic.Pointer[cluster.Discovery]
	// broken is set by a read that has failed, or that cannot be made again.
	broken atomic.Bool

	mu    sync.Mutex
	reads []trailRead
}

// trailRead is one read of a Trail: a get if it has a name, and otherwise a list.
type trailRead struct {
	gvk                             schema.GroupVersionKind
	namespace, name, labels, fields string
	answer                          uint64
}

// WithTrail returns a Config like that of [Config.FromCache], whose reads are noted in a new Trail.
func (cfg Config) WithTrail() (Config, *Trail) {
	trail := &Trail{}
	cfg.Cluster = trailing{Wrapper: cluster.Wrapper{Cluster: cfg.Cluster}, trail: trail}
	return cfg.FromCache(), trail
}

// IsComplete reports whether all reads have succeeded and can be made again.
func (t *Trail) IsComplete() bool { return !t.broken.Load() && t.discovery.Load() != nil }

// Holds repeats the reads of a call that has ended, from the cache where it can, and reports whether all answers are the same.
func (t *Trail) Holds(ctx context.Context, c cluster.Cluster) bool {
	discovery, err := c.Discover(ctx, cluster.DiscoverRequest{})
	if before := t.discovery.Load(); err != nil || discovery != before && !reflect.DeepEqual(discovery, before) {
		return false
	}
	t.discovery.Store(discovery)
	return !slices.ContainsFunc(t.reads, func(r trailRead) bool { return !r.holds(ctx, c) })
}

func (r trailRead) holds(ctx context.Context, c cluster.Cluster) bool {
	if r.name != "" {
		obj, err := c.Get(ctx, cluster.GetRequest{GVK: r.gvk, Namespace: r.namespace, Name: r.name, Cached: true})
		return err == nil && hashOfAnswer(r.gvk, *obj) == r.answer
	}
	brief := !builtin.IsCustom(r.gvk)
	list, err := c.List(ctx, cluster.ListRequest{
		GVK: r.gvk, Namespace: r.namespace, MetadataOnly: brief, Brief: brief, Cached: true,
		Options: metav1.ListOptions{LabelSelector: r.labels, FieldSelector: r.fields},
	})
	return err == nil && hashOfAnswer(r.gvk, list.Items...) == r.answer
}

var hashSeed = maphash.MakeSeed()

// hashOfAnswer hashes the identities and resource versions of objects. A custom object is hashed whole, as its CRD can
// change what is read while the resource version stays.
func hashOfAnswer(gvk schema.GroupVersionKind, objects ...unstructured.Unstructured) (sum uint64) {
	custom := builtin.IsCustom(gvk)
	for i := range objects {
		if obj := &objects[i]; custom {
			sum += jsonvalue.Hash(obj.Object)
		} else {
			sum += maphash.Comparable(hashSeed, [...]string{obj.GetNamespace(), obj.GetName(), string(obj.GetUID()), obj.GetResourceVersion()})
		}
	}
	return sum
}

func (t *Trail) note(r trailRead, objects ...unstructured.Unstructured) {
	if slices.ContainsFunc(objects, func(obj unstructured.Unstructured) bool { return obj.GetResourceVersion() == "" }) {
		t.broken.Store(true)
	}
	r.answer = hashOfAnswer(r.gvk, objects...)
	t.mu.Lock()
	defer t.mu.Unlock()
	if last := len(t.reads) - 1; last >= 0 && t.reads[last].labels == r.labels {
		r.labels = t.reads[last].labels // the same text, in memory only once
	}
	t.reads = append(t.reads, r)
}

// trailing is a Cluster that records its reads in a Trail.
type trailing struct {
	cluster.Wrapper
	trail *Trail
}

func (c trailing) Discover(ctx context.Context, req cluster.DiscoverRequest) (*cluster.Discovery, error) {
	discovery, err := c.Cluster.Discover(ctx, req)
	if before := c.trail.discovery.Swap(discovery); err != nil || req.Refresh || before != nil && before != discovery {
		c.trail.broken.Store(true)
	}
	return discovery, err
}

func (c trailing) Get(ctx context.Context, req cluster.GetRequest) (*unstructured.Unstructured, error) {
	obj, err := c.Cluster.Get(ctx, req)
	if err != nil || !req.Cached {
		c.trail.broken.Store(true)
	} else {
		c.trail.note(trailRead{gvk: req.GVK, namespace: req.Namespace, name: req.Name}, *obj)
	}
	return obj, err
}

func (c trailing) List(ctx context.Context, req cluster.ListRequest) (*unstructured.UnstructuredList, error) {
	list, err := c.Cluster.List(ctx, req)
	if err != nil || !req.Cached || req.MetadataOnly || list.GetContinue() != "" {
		c.trail.broken.Store(true)
	} else {
		c.trail.note(trailRead{gvk: req.GVK, namespace: req.Namespace, labels: req.Options.LabelSelector, fields: req.Options.FieldSelector}, list.Items...)
	}
	return list, err
}
