package database

import (
	"context"
	"errors"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/annotate"
	"github.com/syncline-io/syncline/sync/operator"
)

// Setup adds the operator to a manager.
func Setup(mgr ctrl.Manager) error {
	opts := operator.Options{SyncOptions: []string{"RestartOnChange=true", "ExpandClaims=true"}}
	return operator.For(mgr, &Database{}, opts).Complete(func(_ context.Context, db *Database) ([]client.Object, error) {
		secret, job := password(db), migration(db)
		err := errors.Join(
			annotate.Set(secret, annotate.Option(options.CreateOnly, options.True)),  // keeps the first random value
			annotate.Set(job, annotate.Hook(hooks.PostSync), annotate.WhenChanged()), // runs once for each version
		)
		db.Status.Endpoint = db.Name + "." + db.Namespace + ".svc:5432"
		return append(services(db), secret, config(db), statefulSet(db), job), err
	})
}
