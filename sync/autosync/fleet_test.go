package autosync_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	gosync "sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/testkit/flaky"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/cache"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
)

// tenObjects are five ConfigMaps of 1 KB, two Services, two Deployments and a Secret.
func tenObjects(app string) fstest.MapFS {
	var docs []string
	for i := range 5 {
		docs = append(docs, configMap(fmt.Sprint("settings-", i), strings.Repeat(fmt.Sprint(app, i), 1024)[:1024]))
	}
	for i := range 2 {
		name := fmt.Sprint(app, "-", i)
		docs = append(docs,
			`{apiVersion: v1, kind: Service, metadata: {name: `+name+`}, spec: {selector: {app: `+name+`}, ports: [{port: 80}]}}`,
			`{apiVersion: apps/v1, kind: Deployment, metadata: {name: `+name+`}, spec: {replicas: 0, selector: {matchLabels: {app: `+name+`}},
  template: {metadata: {labels: {app: `+name+`}}, spec: {containers: [{name: web, image: `+name+`, env: [{name: APP, value: `+name+`}]}]}}}}`)
	}
	docs = append(docs, `{apiVersion: v1, kind: Secret, metadata: {name: password}, stringData: {key: `+app+`}}`)
	return fstest.MapFS{"app.yaml": {Data: []byte(strings.Join(docs, "\n---\n"))}}
}

// rememberedKinds asks for discovery once, as package kube does.
type rememberedKinds struct {
	cluster.Wrapper
	known atomic.Pointer[cluster.Discovery]
}

func (c *rememberedKinds) Discover(ctx context.Context, req cluster.DiscoverRequest) (*cluster.Discovery, error) {
	if known := c.known.Load(); known != nil && !req.Refresh {
		return known, nil
	}
	found, err := c.Cluster.Discover(ctx, req)
	c.known.Store(found)
	return found, err
}

// fleet is many looping applications on one cache, each in a namespace of its own.
type fleet struct {
	t      testing.TB
	server *fake.Cluster
	cache  *cache.Cluster
	loops  []*autosync.Loop
	// files stand for a disk, and outlast the loops.
	files   []fstest.MapFS
	ctx     context.Context
	cancel  context.CancelFunc
	running gosync.WaitGroup
	onEvent func(autosync.Event)
	options []string
}

func appName(i int) string { return fmt.Sprint("app-", i) }

func newFleet(t testing.TB, size int) *fleet {
	namespaces := make([]string, size)
	for i := range namespaces {
		namespaces[i] = appName(i)
	}
	f := &fleet{t: t, server: fake.New(fake.Config{Namespaces: namespaces})}
	f.cache = cache.New(&rememberedKinds{Wrapper: cluster.Wrapper{Cluster: flaky.New(f.server, flaky.Config{})}}, cache.Options{})
	f.ctx, f.cancel = context.WithCancel(t.Context())
	t.Cleanup(f.stop)
	return f
}

// grow starts more loops, and returns when all are synced and at rest.
func (f *fleet) grow(more int) {
	for range more {
		name := appName(len(f.loops))
		files := tenObjects(name)
		f.files = append(f.files, files)
		loop, err := autosync.NewLoop(autosync.Config{
			Sync:   sync.Config{App: sync.App{Name: name, Namespace: name, Options: f.options}, Cluster: f.cache, Renderer: render.Dir(files, render.DirOptions{})},
			Policy: autosync.Policy{Prune: true, SelfHeal: true}, OnEvent: f.onEvent,
		})
		require.NoError(f.t, err)
		f.loops = append(f.loops, loop)
		f.running.Go(func() { assert.NoError(f.t, loop.Run(f.ctx)) })
	}
	for _, loop := range f.loops {
		for began := time.Now(); loop.Status().Decision.Reason != autosync.ReasonSynced; time.Sleep(time.Second) {
			require.Less(f.t, time.Since(began), 10*time.Minute, loop.Status().Decision.Message)
		}
	}
	time.Sleep(3 * time.Second)
}

func (f *fleet) stop() {
	f.cancel()
	f.running.Wait()
	if f.cache != nil {
		f.cache.Close()
	}
	f.loops, f.cache = nil, nil
}

// requests returns those since the last call.
func (f *fleet) requests() (watches, others []string) {
	for _, r := range f.server.Requests() {
		if r.Verb == fake.VerbWatch {
			watches = append(watches, r.String())
		} else {
			others = append(others, r.String())
		}
	}
	f.server.ResetRequests()
	return watches, others
}

func TestAnApplicationComesUpInFewRequestsAndThenMakesNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFleet(t, 6)
		var compared atomic.Int64
		f.onEvent = func(event autosync.Event) {
			if event.Type == autosync.EventCompared {
				compared.Add(1)
			}
		}
		f.grow(4)
		watches, _ := f.requests()
		assert.Len(t, watches, 6, "four kinds, the inventories and the histories")

		for _, option := range []string{"ServerSideApply=false", "ServerSideApply=true"} {
			f.options = []string{option}
			f.grow(1)
			watches, others := f.requests()
			assert.Empty(t, watches)
			// Most often it is 24. Depending on when the watches deliver, the ConfigMaps are listed once more.
			assert.LessOrEqual(t, len(others), 25, strings.Join(others, "\n"))
		}

		time.Sleep(5 * time.Minute) // the cache's marks of what it has not found go with its first watches
		f.requests()
		compared.Store(0)
		time.Sleep(30 * time.Minute)
		_, others := f.requests()
		assert.Empty(t, others)
		assert.GreaterOrEqual(t, compared.Load(), int64(6*9))
	})
}

func TestAHandEditIsDecidedOnWithinASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFleet(t, 2)
		decided := make(chan time.Time, 10)
		f.onEvent = func(event autosync.Event) {
			if event.Type == autosync.EventDecided && event.Status.Decision.Reason == autosync.ReasonSelfHeal {
				decided <- event.Time
			}
		}
		f.grow(2)
		f.loops[1].Refresh() // the worst moment for an edit is just after a comparison
		synctest.Wait()
		key, edited := cluster.Key{Kind: "ConfigMap", Namespace: appName(1), Name: "settings-0"}, time.Now()
		require.NoError(t, f.server.Edit(key, "kubectl-edit", func(obj *unstructured.Unstructured) { obj.Object["data"] = map[string]any{"value": "by hand"} }))
		assert.Less(t, (<-decided).Sub(edited), time.Second/2)
		time.Sleep(10 * time.Second) // the pause of Policy.HealBackoff
		assert.NotContains(t, fmt.Sprint(f.server.Object(key).Object["data"]), "by hand")
	})
}

// memoryInUse is the heap and the stacks, after enough collections for idle stacks to shrink.
func memoryInUse() int64 {
	var stats runtime.MemStats
	for range 4 {
		runtime.GC()
	}
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc + stats.StackInuse)
}

func TestALoopingApplicationTakesLittleMemoryAndFewGoroutines(t *testing.T) {
	const apps = 100
	synctest.Test(t, func(t *testing.T) {
		f := newFleet(t, apps)
		before := runtime.NumGoroutine()
		f.grow(apps)
		time.Sleep(4 * time.Minute)
		goroutines, running := runtime.NumGoroutine()-before, memoryInUse()
		f.stop()
		each := (running - memoryInUse()) / apps // what stays is the fake's
		t.Logf("%d bytes and %.1f goroutines an application", each, float64(goroutines)/apps)
		assert.Less(t, each, int64(80_000))
		assert.Less(t, goroutines, 3*apps)
	})
}

// At the default interval, 5,000 applications poll 28 times a second. So 2% of a core is 720 µs for each poll.
func BenchmarkIdlePoll(b *testing.B) {
	const apps = 100
	f, compared := newFleet(b, apps), make(chan struct{}, 1)
	f.onEvent = func(event autosync.Event) {
		if event.Type == autosync.EventCompared {
			select {
			case compared <- struct{}{}:
			default:
			}
		}
	}
	f.grow(apps)
	<-compared
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		f.loops[i%apps].Refresh()
		<-compared
	}
}
