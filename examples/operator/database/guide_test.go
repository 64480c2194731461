package database_test

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/syncline-io/syncline/examples/operator/database"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/operator"
	"github.com/syncline-io/syncline/sync/render"
)

func TestAFailedMigrationShows(t *testing.T) {
	c, scheme := fake.New(fake.Config{CRDs: os.DirFS("../deploy"), Strict: true}), runtime.NewScheme()
	require.NoError(t, database.AddToScheme(scheme))
	mgr, err := ctrl.NewManager(c.RESTConfig(), ctrl.Options{
		Scheme: scheme, Metrics: metricsserver.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true)}, // for several managers in one process
	})
	require.NoError(t, err)
	require.NoError(t, database.Setup(mgr))
	go func() { _ = mgr.Start(t.Context()) }()

	c.Fail(cluster.Key{Group: "batch", Kind: "Job", Namespace: "default", Name: "orders-migrate"}, "no such table")
	db := &database.Database{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "orders"},
		Spec:       database.Spec{Version: "18", Storage: resource.MustParse("1Gi")},
	}
	require.NoError(t, mgr.GetClient().Create(t.Context(), db))
	require.EventuallyWithT(t, func(poll *assert.CollectT) {
		require.NoError(poll, mgr.GetAPIReader().Get(t.Context(), client.ObjectKeyFromObject(db), db))
		require.True(poll, meta.IsStatusConditionTrue(db.Status.Conditions, "Stalled"), db.Status.Conditions)
	}, time.Minute, 10*time.Millisecond)
	assert.Contains(t, meta.FindStatusCondition(db.Status.Conditions, "Ready").Message, "no such table")
}

// reconciler is the sample of docs/operator.md.
type reconciler struct {
	client.Client
	syncer *operator.Syncer
	chart  func(*database.Database) render.Renderer
}

var _ reconcile.Reconciler = (*reconciler)(nil)

func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	db := &database.Database{}
	if err := r.Get(ctx, req.NamespacedName, db); err != nil {
		r.syncer.Forget(req.NamespacedName)
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	return r.syncer.Sync(ctx, db, operator.App{Renderer: r.chart(db)})
}
