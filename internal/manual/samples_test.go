package manual_test

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/cache"
	"github.com/syncline-io/syncline/sync/cluster/clustertest"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/cluster/kube"
	"github.com/syncline-io/syncline/sync/render"
)

// The samples that stand in no Example. Those named _ are only compiled.

func _(ctx context.Context, restConfig *rest.Config) error {
	c, err := kube.New(restConfig, kube.Options{}) // or fake.New(fake.Config{}) in a test
	if err != nil {
		return err
	}
	sc, err := sync.NewSyncContext(sync.Config{
		App:      sync.App{Name: "shop", Namespace: "shop", Options: []string{"CreateNamespace=true"}},
		Cluster:  c,
		Renderer: render.Dir(os.DirFS("manifests"), render.DirOptions{Recurse: true}),
	})
	if err != nil {
		return err
	}
	result, err := sc.Sync(ctx, sync.Request{Prune: true}) // or Compare, Plan, or Start and Step in a reconciler
	fmt.Println(result.State.Message)                      // 3 created, 1 deleted
	return err
}

func _(config *sync.Config, c cluster.Cluster) {
	shared := cache.New(c, cache.Options{})
	defer shared.Close()
	config.Cluster = shared
}

func _(config *sync.Config) {
	config.KnownTypes = []diff.KnownType{{Group: "example.com", Kind: "Worker", Field: "spec.pools.resources", Type: "core/v1/ResourceRequirements"}}
	config.Health = health.Registry{}.With(schema.GroupKind{Group: "example.com", Kind: "Database"}, health.Chain(
		health.BySuspended{Path: "spec.hibernate"},
		health.ByPhase{MessagePath: "status.detail", Healthy: []string{"Online"}, Degraded: []string{"Failed"}},
	))
}

type bundleStore interface {
	Fetch(ctx context.Context, revision string) ([]byte, string, error)
}

func _(store bundleStore) render.Renderer {
	renderer := render.Func(func(ctx context.Context, req render.Request) (render.Result, error) {
		data, revision, err := store.Fetch(ctx, req.Revision) // an empty revision asks for the latest
		if err != nil {
			return render.Result{}, err
		}
		result, err := render.Bytes("bundle.yaml", data).Render(ctx, render.Request{})
		result.Revision = revision
		return result, err
	})
	return renderer
}

func _(c *fake.Cluster) {
	c.Intercept(func(r fake.Request) error {
		if r.Verb != fake.VerbDelete {
			return nil
		}
		return c.Edit(r.Key, "rival", func(obj *unstructured.Unstructured) { obj.SetLabels(nil) })
	})
}

var (
	before = []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: old}}")
	after  = []byte(`
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {argocd.argoproj.io/hook: PreSync}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: new, annotations: {argocd.argoproj.io/sync-wave: "1"}}`)
)

func TestAFailedMigrationHoldsTheRelease(t *testing.T) {
	c, files := fake.New(fake.Config{Namespaces: []string{"shop"}}), fstest.MapFS{"shop.yaml": {Data: before}}
	sc, err := sync.NewSyncContext(sync.Config{
		App: sync.App{Name: "shop", Namespace: "shop"}, Cluster: c, Renderer: render.Dir(files, render.DirOptions{}),
	})
	require.NoError(t, err)
	_, err = sc.Sync(t.Context(), sync.Request{})
	require.NoError(t, err)

	files["shop.yaml"].Data = after
	plan, err := sc.Plan(t.Context(), sync.Request{Prune: true})
	require.NoError(t, err)
	require.Equal(t, []string{
		"PreSync wave 0: Create batch/Job shop/migrate",
		"Sync wave 0: Delete ConfigMap shop/old",
		"Sync wave 1: Create ConfigMap shop/new",
	}, plan.Summary())

	c.Fail(cluster.Key{Group: "batch", Kind: "Job", Namespace: "shop", Name: "migrate"}, "no such table")
	_, err = sc.Sync(t.Context(), sync.Request{Prune: true})
	require.ErrorIs(t, err, sync.ErrDegraded)
	require.NotNil(t, c.Object(cluster.Key{Kind: "ConfigMap", Namespace: "shop", Name: "old"}))
}

type metered struct {
	cluster.Wrapper
	deletions atomic.Int64
}

func (m *metered) Delete(ctx context.Context, req cluster.DeleteRequest) error {
	m.deletions.Add(1)
	return m.Cluster.Delete(ctx, req)
}

func TestConformance(t *testing.T) {
	clustertest.Run(t, clustertest.Config{Cluster: &metered{Wrapper: cluster.Wrapper{Cluster: fake.New(fake.Config{})}}})
}
