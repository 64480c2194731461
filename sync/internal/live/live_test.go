package live_test

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/clock"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/fixture"
	"github.com/syncline-io/syncline/sync/internal/live"
	"github.com/syncline-io/syncline/sync/internal/object"
)

type texts = []string

func ExampleReader_Snapshot() {
	e := fixture.Scene{Ours: texts{"Service web", "Secret token"}, Others: texts{"Service blog; app: blog"}}.Open()
	e.Cluster.Forbid(fake.VerbList, object.Secret, "prod")
	snapshot, _ := e.Reader.Snapshot(context.Background(), e.Set)
	for _, member := range snapshot.Members {
		fmt.Println("has", cluster.KeyOf(member))
	}
	for _, gap := range snapshot.Gaps {
		fmt.Println("cannot read", gap.Pair)
	}
	// Output:
	// has Service prod/web
	// cannot read Secret in prod
}

func TestSnapshotTellsWhatCannotBeReadFromWhatIsGone(t *testing.T) {
	widget := fixture.Key("Widget w")
	failLists := func(c *fake.Cluster, err error) {
		c.Intercept(func(r fake.Request) error {
			if r.Verb == fake.VerbList && r.Key.Kind == widget.Kind {
				return err
			}
			return nil
		})
	}
	for name, c := range map[string]struct {
		trouble        func(*fake.Cluster)
		gap, transient bool
	}{
		"the list is forbidden":        {trouble: func(c *fake.Cluster) { c.Forbid(fake.VerbList, widget.GroupKind(), "prod") }, gap: true},
		"the group is down":            {trouble: func(c *fake.Cluster) { c.BreakGroup(widget.Group, assert.AnError) }, gap: true},
		"only this list keeps failing": {trouble: func(c *fake.Cluster) { failLists(c, assert.AnError) }, gap: true},
		"the server goes down with it": {trouble: func(c *fake.Cluster) {
			var down atomic.Bool
			c.Intercept(func(r fake.Request) error {
				if r.Key.Kind == widget.Kind || down.Load() && r.Verb == fake.VerbGet {
					down.Store(true)
					return assert.AnError
				}
				return nil
			})
		}, gap: true, transient: true},
		"only the list says that it is gone": {trouble: func(c *fake.Cluster) { failLists(c, cluster.KindNotServed(schema.GroupVersionKind{})) }, gap: true, transient: true},
		"the kind is gone":                   {trouble: func(c *fake.Cluster) { require.NoError(t, c.Remove(fixture.Key(fixture.WidgetCRD))) }},
	} {
		t.Run(name, func(t *testing.T) {
			e := fixture.Scene{Ours: texts{"Widget w", "Secret s"}, Others: texts{fixture.WidgetCRD, "Secret original; app: shop; metadata.name: copy"}}.Open()
			c.trouble(e.Cluster)
			snapshot, err := e.Reader.Snapshot(t.Context(), nil)
			require.Nil(t, err)
			require.Len(t, snapshot.Members, 1)
			assert.Equal(t, "s", snapshot.Members[0].GetName())
			assert.Equal(t, c.gap, snapshot.HasGap(func(pair inventory.Pair) bool { return pair == inventory.PairOf(widget) }))
			assert.Equal(t, c.transient, snapshot.TransientError() != nil)
		})
	}
}

func secrets(n int) (objects texts) {
	for i := range n {
		objects = append(objects, fmt.Sprint("Secret s", i))
	}
	return objects
}

// cost counts the reads since the last count.
func cost(c *fake.Cluster) map[string]int {
	counts := map[string]int{}
	for _, r := range slices.DeleteFunc(c.Requests(), func(r fake.Request) bool { return r.Verb == fake.VerbDiscover }) {
		if r.MetadataOnly {
			r.Verb += " names"
		}
		counts[string(r.Verb)]++
	}
	c.ResetRequests()
	return counts
}

func TestObserveTakesFewRequests(t *testing.T) {
	for name, c := range map[string]struct {
		scene  fixture.Scene
		wanted int
		cost   map[string]int
	}{
		"all are ours":        {fixture.Scene{Ours: secrets(20)}, 20, map[string]int{"list": 1}},
		"a few are missing":   {fixture.Scene{Ours: secrets(12)}, 20, map[string]int{"list": 1, "get": 8}},
		"many are missing":    {fixture.Scene{Ours: secrets(11)}, 20, map[string]int{"list": 1, "list names": 1}},
		"two have no marks":   {fixture.Scene{Others: secrets(2)}, 20, map[string]int{"list": 1, "list names": 1, "get": 2}},
		"one of many is read": {fixture.Scene{Ours: secrets(20)}, 1, map[string]int{"get": 1}},
	} {
		t.Run(name, func(t *testing.T) {
			c.scene.Desired = secrets(20)
			e := c.scene.Open()
			for range 2 { // the second time costs nothing
				for i, seen := range e.Reader.Observe(t.Context(), e.Set, e.Set.Targets[:c.wanted]) {
					assert.Equal(t, live.Observation{Live: e.Cluster.Object(e.Set.Targets[i].Key)}, seen)
				}
			}
			assert.Equal(t, c.cost, cost(e.Cluster))
		})
	}
}

func TestALaterCallReadsOnlyWhatHasChanged(t *testing.T) {
	e := fixture.Scene{Desired: secrets(32), Ours: secrets(32)}.Open()
	observe := func() map[string]int {
		e.NextCall()
		for i, seen := range e.Reader.Observe(t.Context(), e.Set, e.Set.Targets) {
			assert.Equal(t, e.Cluster.Object(e.Set.Targets[i].Key), seen.Live)
		}
		return cost(e.Cluster)
	}
	assert.Equal(t, map[string]int{"list": 1}, observe())
	require.NoError(t, e.Cluster.Edit(fixture.Key("Secret s7"), "someone", func(obj *unstructured.Unstructured) { obj.Object["immutable"] = true }))
	assert.Equal(t, map[string]int{"list names": 1, "get": 1}, observe())
	e.Config.Memory.Clear()
	assert.Equal(t, map[string]int{"list": 1}, observe())
}

func TestAKindThatIsNotServedIsUnreadableUnlessItIsExpected(t *testing.T) {
	for _, c := range []struct {
		desired  texts
		expected bool
	}{
		{texts{"Widget w"}, false},
		{texts{"Widget w", fixture.WidgetCRD}, true},
		{texts{"Widget w; apiVersion: example.com/v2", fixture.WidgetCRD}, false},
		{texts{"Widget w; options: SkipDryRunOnMissingResource=true"}, true},
	} {
		e := fixture.Scene{Desired: c.desired}.Open()
		seen := e.Reader.Observe(t.Context(), e.Set, e.Set.Targets[:1])[0]
		assert.Equal(t, c.expected, seen.Unserved != nil, c.desired)
		assert.Equal(t, c.expected, seen.Unreadable == nil, c.desired)
	}
}

// discoveries answers with each of its answers in turn, and then always with the last.
type discoveries struct {
	cluster.Cluster
	answers   []*cluster.Discovery
	refreshes []bool
}

func (d *discoveries) Discover(_ context.Context, req cluster.DiscoverRequest) (*cluster.Discovery, error) {
	d.refreshes = append(d.refreshes, req.Refresh)
	return d.answers[min(len(d.refreshes), len(d.answers))-1], nil
}

func TestKindsAsksAgainBeforeItSaysThatAKindIsMissing(t *testing.T) {
	type answers = []*cluster.Discovery
	gvk := fixture.Object("Widget w").GroupVersionKind()
	served, missing := &cluster.Discovery{Resources: []cluster.Resource{{GVK: gvk}}}, &cluster.Discovery{}
	down := &cluster.Discovery{Failed: map[schema.GroupVersion]error{gvk.GroupVersion(): assert.AnError}}
	for name, c := range map[string]struct {
		answers   answers
		refreshes []bool
		code      fault.Code
	}{
		"remembered":      {answers{served}, []bool{false}, ""},
		"newly installed": {answers{missing, served}, []bool{false, true}, ""},
		"missing":         {answers{missing}, []bool{false, true}, fault.KindNotServed},
		"briefly down":    {answers{down, down, served}, []bool{false, true, true}, ""},
		"down":            {answers{down}, []bool{false, true, true, true, true}, fault.Unavailable},
	} {
		server := &discoveries{answers: c.answers}
		kinds := live.NewKinds(server)
		for range 2 { // the second time costs nothing
			var code fault.Code
			if _, err := kinds.Find(t.Context(), gvk); err != nil {
				code = err.Code
			}
			assert.Equal(t, c.code, code, name)
		}
		assert.Equal(t, c.refreshes, server.refreshes, name)
	}
}

func TestWatchTellsAChangeOfStatusFromAnyOther(t *testing.T) {
	e, key := fixture.Scene{Ours: texts{"Deployment web"}}.Open(), fixture.Key("Deployment web")
	ctx, stop := context.WithCancel(t.Context())
	changes, ended := make(chan live.Change, 8), make(chan error)
	go func() {
		ended <- live.NewWatcher(e.Config, clock.RealClock{}, logr.Discard(), func(c live.Change) { changes <- c }).Run(ctx)
	}()
	for range 2 { // the watches of the inventory and of Deployments each say when they have begun
		require.Equal(t, live.Change{}, <-changes)
	}
	for _, edit := range []struct {
		field    string
		replicas int64
	}{{"spec", 2}, {"status", 1}, {"spec", 3}} {
		require.NoError(t, e.Cluster.Edit(key, "someone", func(obj *unstructured.Unstructured) {
			object.Field[map[string]any](obj.Object, edit.field)["replicas"] = edit.replicas
		}))
		assert.Equal(t, live.Change{Object: key, StatusOnly: edit.field == "status"}, <-changes)
	}
	stop()
	assert.NoError(t, <-ended)
}
