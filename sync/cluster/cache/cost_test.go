package cache_test

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/cache"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

var deployments = parse(`{apiVersion: apps/v1, kind: Deployment}`).GroupVersionKind()

// fleet is a server with ten Deployments for each application, all in one namespace. It holds none of them in memory.
type fleet struct {
	cluster.Wrapper
	sample string
	apps   int
	events *watch.FakeWatcher
}

// deployment is as a real server returns it after a client-side apply, with its managed fields and status.
func (f fleet) deployment(i, version int) *object {
	text := strings.NewReplacer(
		"sample-name", fmt.Sprint("web-", i), "sample-set", setName(i/10), "sample-uid", fmt.Sprintf("%036d", i),
		"sample-version", strconv.Itoa(version), "sample-time", fmt.Sprintf("2026-01-01T00:%02d:%02dZ", i/600%60, i/10%60),
	).Replace(f.sample)
	obj := &object{}
	if err := utiljson.Unmarshal([]byte(text), &obj.Object); err != nil {
		panic(err)
	}
	return obj
}

func setName(app int) string { return fmt.Sprintf("applyset-%043d-v1", app) }

func (f fleet) List(_ context.Context, req cluster.ListRequest) (*unstructured.UnstructuredList, error) {
	page := &unstructured.UnstructuredList{}
	page.SetResourceVersion(strconv.Itoa(10 * f.apps))
	first, _ := strconv.Atoi(req.Options.Continue)
	end := min(10*f.apps, first+int(req.Options.Limit))
	for i := first; i < end; i++ {
		page.Items = append(page.Items, *f.deployment(i, i+1))
	}
	if end < 10*f.apps {
		page.SetContinue(strconv.Itoa(end))
	}
	return page, nil
}

func (f fleet) Watch(context.Context, cluster.WatchRequest) (watch.Interface, error) {
	return f.events, nil
}

func newFleet(t testing.TB, apps int) fleet {
	sample, err := os.ReadFile("testdata/deployment.json")
	require.NoError(t, err)
	return fleet{cluster.Wrapper{Cluster: fake.New(fake.Config{})}, string(sample), apps, watch.NewFake()}
}

// serve returns a cache in which each application has a watch, and the watch of the first.
func (f fleet) serve(t testing.TB) (c *cache.Cluster, first watch.Interface) {
	c = cache.New(f, cache.Options{})
	t.Cleanup(c.Close)
	for app := f.apps - 1; app >= 0; app-- {
		options := membersOf(deployments, "a", setName(app)).Options
		options.ResourceVersion, options.TimeoutSeconds = strconv.Itoa(10*f.apps), new(int64(600))
		var err error
		first, err = c.Watch(t.Context(), cluster.WatchRequest{GVK: deployments, Namespace: "a", Options: options})
		require.NoError(t, err)
	}
	return c, first
}

func heapAfter(work func()) float64 {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the first only moves what sync.Pools hold
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	before := heap()
	work()
	return heap() - before
}

func TestEqualPartsOfObjectsAreHeldOnce(t *testing.T) {
	f := newFleet(t, 100)
	var plain []*object
	unshared := heapAfter(func() {
		for i := range 200 {
			plain = append(plain, f.deployment(i, 1))
		}
	}) / 20
	perApp := heapAfter(func() { f.serve(t) }) / float64(f.apps)
	runtime.KeepAlive(plain)
	t.Logf("ten Deployments take %.0f KB, and %.0f KB in the cache with a watch", unshared/1000, perApp/1000)
	assert.Less(t, perApp, unshared/3)
}

// BenchmarkApplication shows that one application's list and events cost the same among few and among many.
func BenchmarkApplication(b *testing.B) {
	for _, apps := range []int{50, 5000} {
		b.Run(fmt.Sprint("among ", apps), func(b *testing.B) {
			f := newFleet(b, apps)
			var c *cache.Cluster
			var stream watch.Interface
			heap := heapAfter(func() { c, stream = f.serve(b) })
			b.Run("list", func(b *testing.B) {
				req := membersOf(deployments, "a", setName(0))
				for b.Loop() {
					if list, err := c.List(b.Context(), req); err != nil || len(list.Items) != 10 {
						b.Fatal(list, err)
					}
				}
				b.ReportMetric(heap/1000/float64(apps), "KB/app")
			})
			version, obj := 10*apps, f.deployment(0, 0)
			b.Run("event", func(b *testing.B) {
				for b.Loop() {
					version++
					obj.SetResourceVersion(strconv.Itoa(version))
					f.events.Modify(obj)
					<-stream.ResultChan()
				}
			})
		})
	}
}

func TestAnObjectComesOutAsItWentIn(t *testing.T) {
	f := newFleet(t, 10)
	c, stream := f.serve(t)
	all := membersOf(deployments, "a", setName(0))
	all.Options.LabelSelector = "applyset.kubernetes.io/part-of"
	for _, req := range []cluster.ListRequest{membersOf(deployments, "a", setName(0)), all, all} { // a long list stays unpacked
		list, err := c.List(t.Context(), req)
		require.NoError(t, err)
		assert.Equal(t, f.deployment(0, 1), &list.Items[0])
	}

	f.events.Modify(f.deployment(0, 1000))
	got := (<-stream.ResultChan()).Object.(*object)
	assert.Equal(t, f.deployment(0, 1000), got)
	clear(got.Object["metadata"].(map[string]any)["managedFields"].([]any)[0].(map[string]any)) // an event is its reader's
	list, err := c.List(t.Context(), all)
	require.NoError(t, err)
	assert.Equal(t, f.deployment(0, 1000), &list.Items[0])

	all.MetadataOnly, all.Brief = true, true
	list, err = c.List(t.Context(), all)
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": map[string]any{
		"namespace": "a", "name": "web-0", "uid": string(got.GetUID()), "resourceVersion": "1000",
	}}, list.Items[0].Object)
}
