package operator_test

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/operator"
)

func Example() {
	c := fake.New(fake.Config{Scheme: scheme})
	mgr, err := ctrl.NewManager(c.RESTConfig(), ctrl.Options{
		Scheme: scheme, Metrics: metricsserver.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
	})
	utilruntime.Must(err)

	utilruntime.Must(operator.For(mgr, &Database{}, operator.Options{}).Complete(func(_ context.Context, db *Database) ([]client.Object, error) {
		return []client.Object{&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: db.Name}, Data: db.Spec}}, nil
	}))

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	go func() { utilruntime.Must(mgr.Start(ctx)) }()
	db := &Database{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "accounts"}}
	utilruntime.Must(mgr.GetClient().Create(ctx, db))
	utilruntime.Must(wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		err := mgr.GetAPIReader().Get(ctx, client.ObjectKeyFromObject(db), db)
		return meta.IsStatusConditionTrue(db.Status.Conditions, "Ready"), err
	}))
	fmt.Println(db.Status.Operation.Message, db.Finalizers)
	// Output: 1 created [example.com/delete]
}
