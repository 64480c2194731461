package sync_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/testkit"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
)

func TestARandomGraphIsNeverWrittenOrDeletedOutOfOrder(t *testing.T) {
	t.Parallel()
	size := 5000
	if testing.Short() {
		size = 300
	}
	docs, edges := randomGraph(size)
	a := newApp(t, docs...)
	rendered, err := a.cfg.Renderer.Render(t.Context(), render.Request{})
	require.NoError(t, err)
	a.cfg.Renderer = render.Func(func(context.Context, render.Request) (render.Result, error) { return rendered, nil })
	unready := map[cluster.Key]bool{}
	for _, m := range rendered.Manifests {
		if m.Object.GetKind() == "Deployment" {
			unready[deploymentKey(m.Object.GetName())] = true
			a.cluster.Hold(deploymentKey(m.Object.GetName()))
		}
	}

	created := map[cluster.Key]bool{}
	for state := a.start(prune); !state.Done(); {
		a.cluster.ResetRequests()
		state = a.advance(state)
		for _, w := range a.cluster.Writes() {
			if w.Key != inventoryKey {
				require.False(t, created[w.Key], "%s is written twice", w.Key)
				require.False(t, slices.ContainsFunc(edges[w.Key], func(key cluster.Key) bool { return !created[key] || unready[key] }), w.Key)
				created[w.Key] = true
			}
		}
		for key, needed := range edges {
			due := !slices.ContainsFunc(needed, func(key cluster.Key) bool { return !created[key] || unready[key] })
			require.Equal(t, due, created[key], "%s is held although all that it depends on is ready", key)
		}
		stored, err := json.Marshal(state)
		require.NoError(t, err)
		require.Less(t, len(stored), 5000)
		for _, w := range state.Waiting {
			a.cluster.Release(w.Object)
			delete(unready, w.Object)
		}
	}
	require.Len(t, created, size)

	a.sync(deletion)
	for _, w := range a.cluster.Writes() {
		if w.Verb == fake.VerbDelete {
			require.False(t, slices.ContainsFunc(edges[w.Key], func(key cluster.Key) bool { return !created[key] }), w.Key)
			delete(created, w.Key)
		}
	}
	require.Empty(t, created)
}

// planningGraphs are a random graph, and a chain, which is the deepest.
func planningGraphs() map[string]testkit.Work {
	plan := func(t testing.TB, docs []string) func() {
		a := newApp(t, docs...)
		return func() { a.plan(sync.Request{}) }
	}
	return map[string]testkit.Work{
		"random": func(t testing.TB, size int) func() {
			docs, _ := randomGraph(size)
			return plan(t, docs)
		},
		"chain": func(t testing.TB, size int) func() {
			docs := []string{configMap("o0", "")}
			for i := 1; i < size; i++ {
				docs = append(docs, configMap(fmt.Sprint("o", i), "", needs(configMapKey(fmt.Sprint("o", i-1)))))
			}
			return plan(t, docs)
		},
	}
}

func TestPlanningIsLinearInDependencies(t *testing.T) {
	for name, work := range planningGraphs() {
		t.Run(name, func(t *testing.T) { testkit.RequireLinear(t, 50, work) })
	}
}

func BenchmarkGrowthOfAGraph(b *testing.B) {
	for name, work := range planningGraphs() {
		b.Run(name, func(b *testing.B) { testkit.Growth(b, 500, work) })
	}
}
