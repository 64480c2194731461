package manual_test

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"testing"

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
