package operator_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/operator"
	"github.com/syncline-io/syncline/sync/render"
)

// unwatched is a Cluster that cannot watch, so no event makes up for a reconcile that is never queued.
type unwatched struct{ cluster.Cluster }

func TestAFailedStatusWriteIsTriedAgainAfterATerminalError(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		other := unwatched{fake.New(fake.Config{Namespaces: []string{"shop"}, Scheme: scheme})}
		w.start(operator.For(w.mgr, &Database{}, operator.Options{Cluster: other}).Complete(objects))
		restore := w.cluster.Intercept(func(req fake.Request) error {
			if req.Subresource == "status" {
				return apierrors.NewServiceUnavailable("not now")
			}
			return nil
		})
		w.create(nil)
		restore()
		w.pass(time.Minute)
		w.requireState("Stalled: InvalidSpec")
	})
}

func TestTheStatusIsStoredWithinTheReconciliationTimeout(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		syncer, err := operator.New(w.mgr, &Database{}, operator.Options{})
		require.NoError(t, err)
		hangs := operator.App{Objects: func(ctx context.Context) ([]client.Object, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}}
		w.start(syncer.Controller().WithOptions(controller.Options{ReconciliationTimeout: 30 * time.Second}).Complete(
			reconcile.AsReconciler(w.client, syncing(func(ctx context.Context, db *Database) (reconcile.Result, error) {
				return syncer.Sync(ctx, db, hangs)
			}))))
		w.create(nil)
		w.pass(30 * time.Second)
		assert.Contains(t, w.requireState("Reconciling: ComparisonFailed"), "deadline exceeded")
	})
}

type syncing func(context.Context, *Database) (reconcile.Result, error)

func (s syncing) Reconcile(ctx context.Context, db *Database) (reconcile.Result, error) {
	return s(ctx, db)
}

func TestTextThatIsNotUTF8IsStored(t *testing.T) {
	const binary = "\xff\xfe"
	for reason, app := range map[string]operator.App{
		"Ready":            {Inputs: binary, Renderer: render.Objects(settings(&Database{ObjectMeta: orders}))},
		"ComparisonFailed": {Objects: func(context.Context) ([]client.Object, error) { return nil, errors.New(binary) }},
	} {
		t.Run(reason, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.start(operator.For(w.mgr, &Database{}, operator.Options{}).CompleteWith(func(db *Database) operator.App {
					db.Status.Note = binary
					return app
				}))
				w.create(nil)
				assert.Contains(t, w.events(), " "+reason+" ", "an event follows only a status that was stored whole")
				w.cluster.ResetRequests()
				w.pass(time.Minute)
				assert.Empty(t, w.cluster.Writes())
			})
		})
	}
}
