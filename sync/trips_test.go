package sync_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/testkit"
	"github.com/syncline-io/syncline/internal/testkit/network"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
)

var waysOfApplying = map[string][]string{"three-way": nil, "server-side": {"ServerSideApply=true"}}

// distantCluster sends over a link what the fake does not intercept. Like kube, it remembers discovery.
type distantCluster struct {
	cluster.Wrapper
	link       *network.Link
	discovered atomic.Bool
}

func (c *distantCluster) Discover(ctx context.Context, req cluster.DiscoverRequest) (*cluster.Discovery, error) {
	if !c.discovered.Swap(true) || req.Refresh {
		c.link.Send("discover")()
	}
	return c.Wrapper.Discover(ctx, req)
}

func (c *distantCluster) Authorize(ctx context.Context, req cluster.AuthorizeRequest) (bool, error) {
	c.link.Send("authorize")()
	return c.Wrapper.Authorize(ctx, req)
}

// trips syncs as a new process would, and returns the round trips in a row.
func (a *app) trips(req sync.Request) network.Trips {
	link := &network.Link{}
	defer a.cluster.Intercept(func(r fake.Request) error {
		if r.Verb != fake.VerbDiscover {
			link.Send(r.String())()
		}
		return nil
	})()
	a.cfg.Cluster = &distantCluster{Wrapper: cluster.Wrapper{Cluster: a.cluster}, link: link}
	a.cfg.Checkpoint = func(context.Context, sync.State) error { return nil } // a stored State is bound to its cluster
	return link.Trips(func() {
		_, err := a.context().Sync(a.t.Context(), req)
		require.NoError(a.t, err)
	})
}

func TestKubePrometheusTakesFewRoundTrips(t *testing.T) {
	files := render.Dir(os.DirFS(testkit.Corpus(t, "apps", "kube-prometheus")), render.DirOptions{Recurse: true})
	source := render.Transform(files, func(_ context.Context, _ render.Request, result *render.Result) error {
		for _, m := range result.Manifests {
			if m.Object.GetKind() == "CustomResourceDefinition" { // they are too large for a client-side apply
				m.Object.SetAnnotations(map[string]string{"argocd.argoproj.io/sync-options": "ServerSideApply=true"})
			}
		}
		return nil
	})
	for way, options := range waysOfApplying {
		t.Run(way, func(t *testing.T) {
			a := newApp(t).options(options...)
			a.cfg.App.Namespace, a.cfg.Renderer = "monitoring", source
			first, unchanged := a.trips(prune), a.trips(prune)
			a.cfg.Renderer = render.Objects()
			pruned := a.trips(sync.Request{Prune: true, AllowEmpty: true})
			assert.LessOrEqual(t, len(first), 33, first)
			assert.LessOrEqual(t, len(unchanged), 4, unchanged)
			assert.LessOrEqual(t, len(pruned), 29, pruned)
		})
	}
}

func TestASmallFirstSyncTakesFewRequests(t *testing.T) {
	for way, options := range waysOfApplying {
		t.Run(way, func(t *testing.T) {
			a := newApp(t, oneOfEach()...).options(options...)
			trips := a.trips(prune)
			assert.LessOrEqual(t, len(trips), 11, trips)
			assert.LessOrEqual(t, len(slices.Concat(trips...)), 19, trips)
		})
	}
}

func oneOfEach() []string {
	return []string{
		configMap("web", "1"), deployment("web", 0), manifest("v1", "Secret", "web", nil, "stringData: {key: value}"),
		manifest("v1", "Service", "web", nil, "spec: {ports: [{port: 80}]}"),
	}
}

func BenchmarkSmallFirstSync(b *testing.B) {
	for way, options := range waysOfApplying {
		b.Run(way, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				b.StopTimer()
				sc := newApp(b, oneOfEach()...).options(options...).context()
				b.StartTimer()
				_, err := sc.Sync(b.Context(), prune)
				require.NoError(b, err)
			}
		})
	}
}

func TestNewObjectsOfManyKindsAreNotReadOneByOne(t *testing.T) {
	var docs []string
	for i := range 8 {
		for _, kind := range []string{"ConfigMap", "Secret", "ServiceAccount"} {
			docs = append(docs, manifest("v1", kind, fmt.Sprint("o", i), nil, ""), manifest("v1", kind, fmt.Sprint("other/o", i), nil, ""))
		}
	}
	a := newApp(t, docs...)
	a.add(configMap("o1", "theirs"), configMap("other/o7", "theirs"))
	for i := range 200 { // one short list does not show all of these
		a.add(configMap(fmt.Sprint("other/a", i), "theirs"))
	}
	counts := a.sync(prune).Counts
	assert.Equal(t, 46, counts.Created)
	a = newApp(t, docs...)
	a.plan(prune)
	assert.False(t, slices.ContainsFunc(a.cluster.Requests(), func(r fake.Request) bool { return r.Verb == fake.VerbGet && r.Key.Name == "o1" }))
}

func asGadget(doc string) string {
	return strings.NewReplacer("Widget", "Gadget", "widgets", "gadgets").Replace(doc)
}

var (
	gadgetKey = keyIn("example.com", "Gadget")
	// bothKinds has the CRDs of alternating.
	bothKinds = []string{widgetCRD("Namespaced"), asGadget(widgetCRD("Namespaced"))}
	// alternating has another kind at each step in the order of names.
	alternating = []string{widget("a", "{}"), asGadget(widget("b", "{}")), widget("c", "{}"), asGadget(widget("d", "{}"))}
)

// tripsWith returns the sizes of the round trips in which a verb is sent for custom objects.
func tripsWith(trips network.Trips, verb fake.Verb) (sizes []int) {
	for _, requests := range trips {
		if strings.HasPrefix(requests[0], string(verb)+" example.com/") {
			sizes = append(sizes, len(requests))
		}
	}
	return sizes
}

func TestCustomObjectsOfSeveralKindsGoAtOnce(t *testing.T) {
	a := newApp(t, slices.Concat(bothKinds, alternating)...)
	assert.Equal(t, []int{4}, tripsWith(a.trips(prune), fake.VerbCreate))
	assert.Equal(t, []int{4}, tripsWith(a.desire(bothKinds...).trips(prune), fake.VerbDelete))
}

func TestABuiltInKindKeepsItsTurnAmongCustomOnes(t *testing.T) {
	between := manifest("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "bb", nil, "")
	a := newApp(t, slices.Concat(bothKinds, alternating, []string{between})...)
	assert.Equal(t, []int{2, 2}, tripsWith(a.trips(prune), fake.VerbCreate))
}

func TestAKindThatIsNotServedHoldsNoObjectBeforeIt(t *testing.T) {
	a := newApp(t, alternating...).options("SkipDryRunOnMissingResource=true")
	a.add(bothKinds[0])
	state := a.run(prune)
	a.waiting(state, sync.WaitForKind, gadgetKey("b"))
	require.True(t, a.exists(widgetKey("a")))
	a.cluster.ResetRequests()
	state = a.advance(state)
	assert.NotContains(t, fmt.Sprint(a.cluster.Requests()), "Widget", "a step that waits reads nothing behind the kind")
	a.add(bothKinds[1])
	assert.Equal(t, 4, a.succeeded(a.advance(state)).Counts.Created)
}

func TestAnObjectThatIsRefusedForWantOfAnEarlierOneIsSentAgain(t *testing.T) {
	a := newApp(t, slices.Concat(bothKinds, alternating)...)
	a.cluster.Intercept(func(r fake.Request) error {
		if r.Verb == fake.VerbCreate && r.Key == gadgetKey("b") && !a.exists(widgetKey("a")) {
			return apierrors.NewForbidden(schema.GroupResource{Resource: "gadgets"}, "b", errors.New("admission webhook denied the request"))
		}
		return nil
	})
	refused := make(chan struct{})
	a.before(fake.VerbCreate, widgetKey("a"), func() { <-refused })
	a.cfg.Cluster = &createObserver{Cluster: a.cluster, failed: func() { close(refused) }}
	assert.Equal(t, 6, a.sync(prune).Counts.Created)
}

// A stored State may end a batch anywhere, as when an earlier release has written one kind at a time.
func TestAStateFromTheMiddleOfTiedObjectsCountsEachOnce(t *testing.T) {
	a := newApp(t, alternating...)
	a.add(bothKinds...)
	a.sync(prune)
	state := a.start(prune)
	state.Cursor.Activity, state.Cursor.Applied, state.Cursor.Tried, state.Counts.Unchanged = "Applying", 1, 2, 2
	assert.Equal(t, 4, a.succeeded(a.advance(state)).Counts.Unchanged)
}

// createObserver tells when a create has failed.
type createObserver struct {
	cluster.Cluster
	failed func()
}

func (c *createObserver) Create(ctx context.Context, req cluster.CreateRequest) (*unstructured.Unstructured, error) {
	obj, err := c.Cluster.Create(ctx, req)
	if err != nil {
		c.failed()
	}
	return obj, err
}
