package sync_test

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/testkit"
	"github.com/syncline-io/syncline/internal/testkit/flaky"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

var (
	crashBefore = []string{
		configMap("changed", "1"), configMap("old1", "", wave(1)), deployment("old2", 1, wave(2)), binding("view"),
		namespace("oldspace"), configMap("oldspace/x", ""), configMap("migrated", "1"),
		job("always", "v1", opts("Replace=true,Force=true")), job("both", "v1", hook("PreSync,PostSync")),
		configMap("theirs", "ours", opts("ServerSideApply=true,Validate=false")),
	}
	crashAfter = []string{
		configMap("changed", "2"), binding("edit"), deployment("web", 1, wave(1)), configMap("migrated", "2", opts("ServerSideApply=true")),
		widgetCRD("Namespaced"), widget("w", "{}", wave(2)),
		job("always", "v1", opts("Replace=true,Force=true")), job("both", "v1", hook("PreSync,PostSync")),
		job("migrate-", "v1", hook("PreSync"), wave(1), policy("HookSucceeded")), configMap("helper", "", hook("Sync"), policy("HookFailed")),
		job("page", "v1", hook("SyncFail")),
	}
	crashDependent = []string{
		deployment("web", 1), configMap("changed", "2", needs(deploymentKey("web"), configMapKey("theirs"))),
		job("migrate", "v1", hook("Sync"), needs(configMapKey("changed"))), configMap("migrated", "2", needs(jobKey("migrate"))),
		job("always", "v1", opts("Replace=true,Force=true"), needs(deploymentKey("web"))),
	}
	crashDeleted = append([]string{
		job("pre", "v1", hook("PreDelete"), policy("HookSucceeded")), job("post-", "v1", hook("PostDelete")),
	}, crashBefore...)
)

type crashCase struct {
	docs    []string
	request sync.Request
	prepare func(*app)
	phase   sync.Phase
}

// withCache has the engine read through a cache whose watches lag, drop and expire. It needs a bubble.
func (tt crashCase) withCache(seed int) crashCase {
	prepare := tt.prepare
	tt.prepare = func(a *app) {
		a.throughCache(flaky.Rough(uint64(seed)))
		a.compare() // which starts the watches
		synctest.Wait()
		prepare(a)
	}
	return tt
}

// crash is the point at which the process dies: around which request, and whether the State of the step that it
// interrupts is still stored.
type crash struct {
	request     int
	after, lose bool
}

// ending is all that must not depend on a crash.
type ending struct {
	Phase   sync.Phase
	Objects []string
	// Created has an entry for every Job that ever came into being.
	Created []string
}

func TestAnOperationEndsTheSameWhereverItIsInterrupted(t *testing.T) {
	for name, tt := range map[string]crashCase{
		"a sync":                       {crashAfter, prune, func(*app) {}, sync.Succeeded},
		"a failure":                    {crashAfter, prune, func(a *app) { a.cluster.Fail(deploymentKey("web"), "broken") }, sync.Failed},
		"dependencies":                 {crashDependent, sync.Request{}, func(*app) {}, sync.Succeeded},
		"a deletion with dependencies": {crashDependent, deletion, func(a *app) { a.sync(prune) }, sync.Succeeded},
		"a deletion":                   {crashDeleted, deletion, func(*app) {}, sync.Succeeded},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want, requests := runWithCrash(t, tt, crash{request: -1})
			require.Equal(t, tt.phase, want.Phase)
			require.NotContains(t, fmt.Sprint(want.Objects), "finalizer")
			stride := testkit.CrashStride()
			for request := 0; request < requests; request += stride {
				for _, c := range []crash{{request, false, false}, {request, false, true}, {request, true, false}, {request, true, true}} {
					got, _ := runWithCrash(t, tt, c)
					require.Equal(t, want, got, "%+v", c)
				}
			}
			for i, request := 0, 0; request < requests; i, request = i+1, request+3*stride {
				synctest.Test(t, func(t *testing.T) {
					c := crash{request: request, after: i&1 != 0, lose: i&2 != 0}
					got, _ := runWithCrash(t, tt.withCache(request), c)
					require.Equal(t, want, got, "%+v", c)
				})
			}
			t.Logf("%d requests, interrupted in four ways at every %d", requests, stride)
		})
	}
}

func runWithCrash(t *testing.T, tt crashCase, c crash) (end ending, requests int) {
	return runWithCrashFrom(t, tt, c, func(a *app) sync.State { return a.start(tt.request) })
}

func runWithCrashFrom(t *testing.T, tt crashCase, c crash, start func(*app) sync.State) (end ending, requests int) {
	a := newApp(t, crashBefore...)
	a.cfg.Concurrency = 1
	a.add(configMap("theirs", "theirs"))
	_, err := a.context().Sync(t.Context(), prune)
	require.NoError(t, err)
	tt.prepare(a.desire(tt.docs...))
	state := start(a)
	_, cached := a.cfg.Cluster.(cluster.Cacher)

	var dead atomic.Bool // a cache sends requests of its own
	var sent atomic.Int64
	revive := a.cluster.Intercept(func(fake.Request) error {
		fatal := !dead.Load() && sent.Add(1)-1 == int64(c.request)
		if dead.Load() || fatal && !c.after {
			dead.Store(true)
			return errors.New("the process is dead")
		}
		dead.CompareAndSwap(false, fatal)
		return nil
	})
	a.cluster.InterceptReply(func(r fake.Request) error {
		if r.Verb == fake.VerbCreate && r.Key.Kind == "Job" && !r.DryRun {
			end.Created = append(end.Created, anonymous(r.Key.Name))
		}
		if dead.Load() {
			return errors.New("the reply is lost")
		}
		return nil
	})
	for steps := 0; !state.Done() && !dead.Load(); steps++ {
		result, err := a.context().Step(t.Context(), stored(t, state))
		require.True(t, dead.Load() || err == nil && steps < 100, "%v: %s", err, state.Message)
		if !dead.Load() || !c.lose {
			state = result.State
		}
		if cached {
			time.Sleep(10 * time.Millisecond)
		}
	}
	revive()
	if cached {
		synctest.Wait()
	}
	dead.Store(false)
	state = a.advance(state)
	for tries := 0; cached && !state.Done() && tries < 100; tries++ { // a gate waits for as long as the cache lags
		time.Sleep(10 * time.Millisecond)
		state = a.advance(state)
	}
	end.Phase, end.Objects = state.Phase, describeCluster(t, a.cluster)
	return end, int(sent.Load())
}

var operationSpecific = regexp.MustCompile(`(presync|postdelete)-[0-9a-f]{10}`)

func anonymous(text string) string { return operationSpecific.ReplaceAllString(text, "$1") }

func describeCluster(t *testing.T, c *fake.Cluster) (objects []string) {
	for _, gvk := range []schema.GroupVersionKind{
		{Version: "v1", Kind: "ConfigMap"}, {Version: "v1", Kind: "Namespace"}, {Group: "apps", Version: "v1", Kind: "Deployment"},
		{Group: "batch", Version: "v1", Kind: "Job"}, {Group: "rbac.authorization.k8s.io", Version: "v1", Kind: "RoleBinding"},
		widgetCRDKey.GroupKind().WithVersion("v1"),
	} {
		list, err := c.List(t.Context(), cluster.ListRequest{GVK: gvk})
		require.NoError(t, err)
		for _, obj := range list.Items {
			objects = append(objects, anonymous(fmt.Sprint(
				cluster.KeyOf(&obj), obj.GetFinalizers(), obj.GetLabels(), obj.Object["data"], obj.Object["roleRef"])))
		}
	}
	objects = append(objects, fmt.Sprint("widget ", c.Object(widgetKey("w")) != nil))
	slices.Sort(objects)
	return objects
}
