// Package flaky wraps a Cluster so that its watches lag, drop and expire. Put it below a cache, to test what runs on
// that. All other requests pass unchanged, and a watch never skips or reorders events, as a server's never does.
//
// The seed decides the fate of the n-th event of the m-th watch of each selection, and a lag is counted in requests.
// What remains to the scheduler is when a cache takes in an event: for that, use testing/synctest.
package flaky

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/syncline-io/syncline/sync/cluster"
)

// Config says what befalls the events. With the zero Config, only the controls of a [Cluster] do anything.
type Config struct {
	Seed uint64
	// Lag is the chance that an event, and all behind it, wait for up to eight further requests or for LongestLag.
	Lag        float64
	LongestLag time.Duration
	// Drop is the chance that a watch closes in place of an event, and Expire that it fails as too old.
	Drop, Expire float64
}

// Rough returns a Config under which even a short test meets all three faults.
func Rough(seed uint64) Config {
	return Config{Seed: seed, Lag: 0.5, LongestLag: 50 * time.Millisecond, Drop: 0.05, Expire: 0.05}
}

// Counts says how many faults there have been.
type Counts struct{ Lagged, Dropped, Expired int }

// Cluster is a [cluster.Cluster] with unreliable watches. Unlike the fake's, they end after their TimeoutSeconds.
type Cluster struct {
	cluster.Wrapper
	*weather
}

// weather is what a Cluster shares with its impersonated users.
type weather struct {
	mu       sync.Mutex
	config   Config
	counts   Counts
	requests int
	opened   map[string]uint64
	streams  map[*stream]bool
	held     bool
}

// New wraps a Cluster.
func New(inner cluster.Cluster, config Config) *Cluster {
	return &Cluster{cluster.Wrapper{Cluster: inner}, &weather{config: config, opened: map[string]uint64{}, streams: map[*stream]bool{}}}
}

// change alters the weather, and has each watch look at it again.
func (w *weather) change(all func(), each func(*stream)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if all != nil {
		all()
	}
	for s := range w.streams {
		if each != nil {
			each(s)
		}
		select {
		case s.wake <- struct{}{}:
		default:
		}
	}
}

// Hold makes all watches hang, new ones too. They send nothing, and neither time out nor pass on their end.
func (w *weather) Hold() { w.change(func() { w.held = true }, func(s *stream) { s.allowed = 0 }) }

// Step lets each open watch that is held send so many events more.
func (w *weather) Step(events int) { w.change(nil, func(s *stream) { s.allowed += events }) }

// Release undoes Hold.
func (w *weather) Release() { w.change(func() { w.held = false }, nil) }

// Calm ends all faults for good, so that a test can check where things settle.
func (w *weather) Calm() { w.change(func() { w.held, w.config = false, Config{} }, nil) }

// Drop closes the open watches.
func (w *weather) Drop() { w.change(nil, func(s *stream) { s.fate = dropped }) }

// Expire fails the open watches as too old.
func (w *weather) Expire() { w.change(nil, func(s *stream) { s.fate = expired }) }

// Counts returns the faults so far, so that a test can tell that it has met some.
func (w *weather) Counts() Counts {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.counts
}

// Open returns the number of open watches.
func (w *weather) Open() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.streams)
}

func (w *weather) count() { w.change(func() { w.requests++ }, nil) }

// Watch implements [cluster.Watcher].
func (c *Cluster) Watch(ctx context.Context, req cluster.WatchRequest) (watch.Interface, error) {
	inner, err := c.Wrapper.Watch(ctx, req)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	s := &stream{weather: c.weather, inner: inner, cancel: cancel, events: make(chan watch.Event), wake: make(chan struct{}, 1), done: make(chan struct{})}
	if seconds := req.Options.TimeoutSeconds; seconds != nil && *seconds > 0 {
		s.timeout = time.After(time.Duration(*seconds) * time.Second)
	}
	selection := fmt.Sprintln(req.GVK, req.Namespace, req.Options.LabelSelector, req.Options.FieldSelector)
	hash := fnv.New64a()
	hash.Write([]byte(selection))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.opened[selection]++
	s.dice = rand.New(rand.NewPCG(c.config.Seed, hash.Sum64()+c.opened[selection]))
	c.streams[s] = true
	go s.run(ctx)
	return s, nil
}

// Impersonate implements [cluster.Impersonator].
func (c *Cluster) Impersonate(req cluster.ImpersonateRequest) (cluster.Cluster, error) {
	inner, ok := c.Cluster.(cluster.Impersonator)
	if !ok {
		return nil, errors.ErrUnsupported
	}
	as, err := inner.Impersonate(req)
	if err != nil {
		return nil, err
	}
	return &Cluster{cluster.Wrapper{Cluster: as}, c.weather}, nil
}

// Get implements [cluster.Cluster].
func (c *Cluster) Get(ctx context.Context, req cluster.GetRequest) (*unstructured.Unstructured, error) {
	c.count()
	return c.Cluster.Get(ctx, req)
}

// List implements [cluster.Cluster].
func (c *Cluster) List(ctx context.Context, req cluster.ListRequest) (*unstructured.UnstructuredList, error) {
	c.count()
	return c.Cluster.List(ctx, req)
}

// Create implements [cluster.Cluster].
func (c *Cluster) Create(ctx context.Context, req cluster.CreateRequest) (*unstructured.Unstructured, error) {
	c.count()
	return c.Cluster.Create(ctx, req)
}

// Update implements [cluster.Cluster].
func (c *Cluster) Update(ctx context.Context, req cluster.UpdateRequest) (*unstructured.Unstructured, error) {
	c.count()
	return c.Cluster.Update(ctx, req)
}

// Patch implements [cluster.Cluster].
func (c *Cluster) Patch(ctx context.Context, req cluster.PatchRequest) (*unstructured.Unstructured, error) {
	c.count()
	return c.Cluster.Patch(ctx, req)
}

// Delete implements [cluster.Cluster].
func (c *Cluster) Delete(ctx context.Context, req cluster.DeleteRequest) error {
	c.count()
	return c.Cluster.Delete(ctx, req)
}
