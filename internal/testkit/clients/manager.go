package clients

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func managerScenarios() []scenario {
	return []scenario{
		{"a manager reconciles, heals and records events", managerReconciles},
		{"a leader hands over its Lease", leaderHandsOver},
	}
}

// StartOperator starts a manager that competes for the Lease "widgets". As the leader, it gives each Widget of the
// namespace a ConfigMap with its color, and then a status. It has stopped when stop returns, or the test ends.
func StartOperator(t testing.TB, cluster *rest.Config, namespace string) (elected <-chan struct{}, stop func()) {
	mgr, err := manager.New(cluster, manager.Options{
		Scheme:     Scheme(),
		Cache:      cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}},
		Metrics:    server.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true)},

		LeaderElection:                true,
		LeaderElectionID:              "widgets",
		LeaderElectionNamespace:       namespace,
		LeaderElectionReleaseOnCancel: true,
		RetryPeriod:                   new(100 * time.Millisecond),
	})
	require.NoError(t, err)
	operator := widgetReconciler{mgr.GetClient(), mgr.GetEventRecorderFor("widgets")}
	require.NoError(t, builder.ControllerManagedBy(mgr).For(&Widget{}).Owns(&corev1.ConfigMap{}).Complete(operator))

	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- mgr.Start(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		assert.NoError(t, <-done)
	})
	t.Cleanup(stop)
	return mgr.Elected(), stop
}

type widgetReconciler struct {
	client client.Client
	events record.EventRecorder
}

func (r widgetReconciler) Reconcile(ctx context.Context, req reconcile.Request) (none reconcile.Result, _ error) {
	widget := &Widget{}
	if err := r.client.Get(ctx, req.NamespacedName, widget); err != nil {
		return none, client.IgnoreNotFound(err)
	}
	child := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: req.Namespace, Name: req.Name}}
	result, err := controllerutil.CreateOrPatch(ctx, r.client, child, func() error {
		child.Data = map[string]string{"color": widget.Spec.Color}
		return controllerutil.SetControllerReference(widget, child, r.client.Scheme())
	})
	if err != nil {
		return none, err
	}
	if result == controllerutil.OperationResultCreated {
		r.events.Event(widget, corev1.EventTypeNormal, "Painted", "made the ConfigMap")
	}
	if widget.Status.Replicas == widget.Spec.Replicas {
		return none, nil
	}
	widget.Status.Replicas = widget.Spec.Replicas
	return none, r.client.Status().Update(ctx, widget)
}

func (s *scene) awaitColor(name, color string) *corev1.ConfigMap {
	s.t.Helper()
	child := &corev1.ConfigMap{ObjectMeta: s.meta(name)}
	s.eventually(func(c *assert.CollectT) {
		assert.NoError(c, s.reread(child))
		assert.Equal(c, color, child.Data["color"])
	})
	return child
}

func managerReconciles(s *scene) {
	widget := s.widget("a")
	s.create(widget)
	StartOperator(s.t, s.config, s.namespace)
	s.NoError(s.client.Delete(s.ctx, s.awaitColor("a", "red")))
	s.awaitColor("a", "red")
	s.NoError(s.client.Patch(s.ctx, widget, mergePatch(`{"spec": {"color": "blue", "replicas": 2}}`)))
	s.awaitColor("a", "blue")

	s.eventually(func(c *assert.CollectT) {
		assert.NoError(c, s.reread(widget))
		assert.Equal(c, int32(2), widget.Status.Replicas)
		var events corev1.EventList
		assert.NoError(c, s.client.List(s.ctx, &events, client.InNamespace(s.namespace), client.MatchingFields{"involvedObject.uid": string(widget.UID)}))
		if assert.Len(c, events.Items, 1) {
			assert.Equal(c, int32(2), events.Items[0].Count, "the recorder patches an event that recurs")
		}
	})
}

func leaderHandsOver(s *scene) {
	holder := func(elected <-chan struct{}) string {
		select {
		case <-elected:
		case <-time.After(patience):
			s.FailNow("the manager was not elected")
		}
		lease := &coordinationv1.Lease{ObjectMeta: s.meta("widgets")}
		s.NoError(s.reread(lease))
		return *lease.Spec.HolderIdentity
	}
	firstElected, stopFirst := StartOperator(s.t, s.config, s.namespace)
	first := holder(firstElected)
	secondElected, _ := StartOperator(s.t, s.config, s.namespace)
	s.create(s.widget("a"))
	s.awaitColor("a", "red")
	s.Equal(first, holder(firstElected))

	stopFirst()
	s.NotEqual(first, holder(secondElected))
	s.create(s.widget("b"))
	s.awaitColor("b", "red")
}
