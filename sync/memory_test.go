package sync_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/syncline-io/syncline/internal/testkit"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
)

func configMaps(n int, annotations ...string) (docs []string) {
	for i := range n {
		docs = append(docs, configMap(fmt.Sprint("c", i), "1", annotations...))
	}
	return docs
}

// reads lists the requests for the application's ConfigMaps since the last call.
func (a *app) reads() (reads []string) {
	for _, r := range a.cluster.Requests() {
		if r.Key.Kind == "ConfigMap" && r.Key != inventoryKey {
			reads = append(reads, map[bool]string{true: "metadata "}[r.MetadataOnly]+r.String())
		}
	}
	a.cluster.ResetRequests()
	return reads
}

func TestAContextReadsOnlyWhatHasChanged(t *testing.T) {
	a := newApp(t, configMaps(40)...)
	sc := a.context()
	_, err := sc.Sync(t.Context(), prune)
	require.NoError(t, err)
	verdict := func() sync.Verdict {
		a.cluster.ResetRequests()
		status, err := sc.Compare(t.Context())
		require.NoError(t, err)
		return status.Sync
	}

	require.Equal(t, sync.Synced, verdict())
	require.Equal(t, []string{"metadata list ConfigMap shop"}, a.reads())

	a.set(configMapKey("c7"), "edited", "data", "value")
	require.Equal(t, sync.OutOfSync, verdict())
	require.Equal(t, []string{"metadata list ConfigMap shop", "get ConfigMap shop/c7"}, a.reads()[:2])

	sc.HardRefresh()
	require.Equal(t, sync.OutOfSync, verdict())
	require.Equal(t, "list ConfigMap shop", a.reads()[0])
}

func TestAContextWithAMemoryJudgesAsANewOneDoes(t *testing.T) {
	const n = 48
	testkit.Check(t, func(rt *rapid.T) {
		a := newApp(t, configMaps(n)...)
		sc := a.context()
		_, err := sc.Sync(t.Context(), prune)
		require.NoError(rt, err)
		for range 3 {
			i := rapid.IntRange(0, n-1).Draw(rt, "object")
			key := configMapKey(fmt.Sprint("c", i))
			switch edit := rapid.IntRange(0, 5).Draw(rt, "edit"); {
			case edit == 0:
				a.docs[i] = configMap(key.Name, "new")
			case edit == 1:
				a.docs[i] = ""
			case edit == 2:
				_, err = sc.Sync(t.Context(), sync.Request{Prune: true, DryRun: rapid.Bool().Draw(rt, "dry run")})
				require.NoError(rt, err)
			case !a.exists(key):
			case edit == 3:
				a.set(key, "edited", "data", "value")
			case edit == 4:
				a.set(key, map[string]any{}, "metadata", "labels")
			default:
				require.NoError(rt, a.cluster.Remove(key))
			}
			remembering, err := sc.Plan(t.Context(), prune)
			require.NoError(rt, err)
			require.Equal(rt, a.plan(prune).String(), remembering.String())
		}
	})
}

// expiring loses its snapshot between any two pages that a caller asks for.
type expiring struct{ cluster.Cluster }

func (e expiring) List(ctx context.Context, req cluster.ListRequest) (*unstructured.UnstructuredList, error) {
	if req.Options.Continue != "" {
		return nil, apierrors.NewResourceExpired("the token is too old")
	}
	return e.Cluster.List(ctx, req)
}

func TestAListOfSeveralPagesIsCompleteEvenIfItExpires(t *testing.T) {
	a := newApp(t, configMaps(520)...)
	a.sync(prune)
	a.desire(a.docs[0])
	require.Len(t, a.plan(prune).Changes(), 519)
	a.cfg.Cluster = expiring{a.cluster}
	require.Len(t, a.plan(prune).Changes(), 519)
}

func TestAWaitingStepReadsOnlyItsWave(t *testing.T) {
	a := newApp(t, slices.Concat(configMaps(100, wave(1)), []string{configMap("early", "1"), deployment("web", 1)})...)
	a.cluster.Hold(deploymentKey("web"))
	state := a.run(sync.Request{})
	a.reads()
	a.waiting(a.advance(state), sync.WaitForHealth, deploymentKey("web"))
	require.Equal(t, []string{"get ConfigMap shop/early"}, a.reads())
}

func TestAHardRefreshReachesTheRendererOnce(t *testing.T) {
	a := newApp(t, configMap("a", "1"))
	inner, failure := a.cfg.Renderer, errors.New("the repository is down")
	var asked []bool
	a.cfg.Renderer = render.Func(func(ctx context.Context, req render.Request) (render.Result, error) {
		if asked = append(asked, req.HardRefresh); len(asked) == 1 {
			return render.Result{}, failure
		}
		return inner.Render(ctx, req)
	})
	sc := a.context()
	sc.HardRefresh()
	for _, want := range []error{failure, nil, nil} {
		_, err := sc.Compare(t.Context())
		require.ErrorIs(t, err, want)
	}
	require.Equal(t, []bool{true, true, false}, asked)
}

func TestListedManifestsShareNoMemory(t *testing.T) {
	manifests, _, err := newApp(t, configMaps(2)...).context().Manifests(t.Context())
	require.NoError(t, err)
	require.NoError(t, unstructured.SetNestedField(manifests[0].Object.Object, "changed", "data", "value"))
	require.Equal(t, map[string]any{"value": "1"}, manifests[1].Object.Object["data"])
}
