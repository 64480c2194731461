package apptest_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/apptest"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
)

const web = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, annotations: {argocd.argoproj.io/sync-options: Delete=confirm}}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}
`

func newApp(t *testing.T, c *fake.Cluster, text string) *sync.SyncContext {
	sc, err := sync.NewSyncContext(sync.Config{
		App: sync.App{Name: "shop", Namespace: "shop"}, Cluster: c, Renderer: render.Bytes("shop.yaml", []byte(text)),
	})
	require.NoError(t, err)
	return sc
}

func TestCheckPlanShowsTheDifference(t *testing.T) {
	plan, err := newApp(t, fake.New(fake.Config{Namespaces: []string{"shop"}}), web).Plan(t.Context(), sync.Request{})
	require.NoError(t, err)
	err = apptest.CheckPlan(plan, "Sync wave 0: Create Secret shop/password")
	require.ErrorContains(t, err, "\n-Sync wave 0: Create Secret shop/password\n+Sync wave 0: Create apps/Deployment shop/web\n")
	require.ErrorContains(t, err, "missing")
	require.Error(t, apptest.CheckPlan(plan))
	require.NoError(t, apptest.CheckPlan(sync.Plan{}, []string{}...))
}

func TestObjectsTakesASliceOfAnyType(t *testing.T) {
	result, err := apptest.Objects([]*corev1.Secret{{ObjectMeta: metav1.ObjectMeta{Name: "token"}}}).Render(t.Context(), render.Request{})
	require.NoError(t, err)
	require.Len(t, result.Manifests, 1)
	require.Equal(t, cluster.Key{Kind: "Secret", Name: "token"}, cluster.KeyOf(result.Manifests[0].Object))
}

func TestSettleSaysWhatKeepsAnApplicationFromRest(t *testing.T) {
	deployment := cluster.Key{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"}
	for name, tt := range map[string]struct {
		manifests string
		request   sync.Request
		prepare   func(*fake.Cluster)
		want      string
	}{
		"nothing":               {manifests: manifests, request: sync.Request{Prune: true}},
		"a deletion":            {manifests: web, request: sync.Request{Delete: true, Confirmed: true}},
		"a dry run":             {manifests: manifests, request: sync.Request{DryRun: true}},
		"an unconfirmed delete": {manifests: web, request: sync.Request{Delete: true}, want: "confirmation"},
		"an extraneous object":  {manifests: manifests, want: "shop/web"},
		"a refusal":             {manifests: "kind: 1", want: "shop.yaml"},
		"a rollout":             {manifests: web, prepare: func(c *fake.Cluster) { c.Hold(deployment) }, want: "shop/web"},
		"a failed hook":         {manifests: manifests, prepare: func(c *fake.Cluster) { c.Fail(migration, "no such table") }, want: "no such table"},
		"an outage": {manifests: manifests, want: "unplugged", prepare: func(c *fake.Cluster) {
			c.Intercept(func(fake.Request) error { return errors.New("unplugged") })
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c := fake.New(fake.Config{Namespaces: []string{"shop"}})
			_, err := apptest.Settle(t.Context(), newApp(t, c, web), sync.Request{})
			require.NoError(t, err)
			if tt.prepare != nil {
				tt.prepare(c)
			}
			if _, err = apptest.Settle(t.Context(), newApp(t, c, tt.manifests), tt.request); tt.want == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, tt.want)
			}
		})
	}
}
