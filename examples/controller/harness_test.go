package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	testclock "k8s.io/utils/clock/testing"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	clientfake "sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/operator"
	"github.com/syncline-io/syncline/sync/render"
)

// What a GitApp's users rely on, spelt out so that a change in package operator shows here.
const (
	finalizer         = group + "/delete"
	syncAnnotation    = group + "/sync"
	refreshAnnotation = group + "/refresh"
	confirmAnnotation = group + "/confirm"

	conditionReady     = "Ready"
	conditionOperation = "OperationSucceeded"
	conditionContested = "Contested"

	reasonReady             = "Ready"
	reasonProgressing       = "Progressing"
	reasonNeedsConfirmation = "NeedsConfirmation"
	reasonWaitingForOther   = "WaitingForOperation"
	reasonSuperseded        = "Superseded"
	reasonOutOfSync         = "OutOfSync"
	reasonFailed            = "Failed"
	reasonRefused           = "Refused"
	reasonInvalidSpec       = "InvalidSpec"
	reasonComparisonFailed  = "ComparisonFailed"
	reasonDeletionBlocked   = "DeletionBlocked"

	atOnce        = time.Millisecond
	renewEvery    = 10 * time.Second
	deletionRetry = time.Minute
)

var (
	inventory = cluster.Key{Kind: "ConfigMap", Namespace: "team", Name: "syncline-shop"}
	shop      = types.NamespacedName{Namespace: "team", Name: "shop"}
	web       = cluster.Key{Group: "apps", Kind: "Deployment", Namespace: "team", Name: "web"}
	config    = cluster.Key{Kind: "ConfigMap", Namespace: "team", Name: "config"}
	migrate   = cluster.Key{Group: "batch", Kind: "Job", Namespace: "team", Name: "migrate"}
	backup    = cluster.Key{Group: "batch", Kind: "Job", Namespace: "team", Name: "backup"}
	errBroke  = errors.New("broken on purpose")
)

func configMap(value, annotations string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: config, annotations: {%s}}, data: {value: %s}}", annotations, value)
}

const deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, annotations: {argocd.argoproj.io/sync-wave: "-1"}},
  spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}}}`

// hook is deleted once it has succeeded, so that only the State knows that it has run.
func hook(name, phase string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s,
  annotations: {argocd.argoproj.io/hook: %s, argocd.argoproj.io/hook-delete-policy: "HookSucceeded,BeforeHookCreation"}},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: hook, image: hook}]}}}}`, name, phase)
}

// world has two fakes: controller-runtime's holds the GitApp, and Syncline's the application's objects.
type world struct {
	t        *testing.T
	clock    *testclock.FakeClock
	cluster  *fake.Cluster
	client   client.Client
	recorder *events.FakeRecorder
	// commits are the revisions "1", "2" and so on. One that is empty does not render.
	commits       []string
	hardRefreshes int
	// renderers counts those that were made: one for each SyncContext.
	renderers int
	// onStatusWrite, if set, takes the place of each status write.
	onStatusWrite func(write func() error) error

	// These belong to the present process: see restart.
	reconciler *reconciler
	queue      *queue
	stop       func()
}

// newWorld has the GitApp team/shop, automated and pruning, with a first commit.
func newWorld(t *testing.T, manifests ...string) *world {
	w := &world{t: t, clock: testclock.NewFakeClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)), recorder: events.NewFakeRecorder(1000), stop: func() {}}
	w.cluster = fake.New(fake.Config{Namespaces: []string{"team", "other"}, Clock: w.clock})
	app := &GitApp{
		ObjectMeta: metav1.ObjectMeta{Namespace: shop.Namespace, Name: shop.Name, UID: "first", Generation: 1},
		Spec:       Spec{Source: Source{RepoURL: "https://git.invalid/shop"}, Prune: true, Automated: &Automated{}},
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team", Finalizers: []string{"test/hold"}}}
	w.client = clientfake.NewClientBuilder().WithScheme(newScheme()).WithObjects(app, namespace).WithStatusSubresource(app).
		WithInterceptorFuncs(interceptor.Funcs{SubResourceUpdate: w.writeStatus}).Build()
	w.commit(manifests...)
	w.restart("")
	t.Cleanup(func() { w.stop() })
	return w
}

func (w *world) writeStatus(ctx context.Context, c client.Client, _ string, obj client.Object, _ ...client.SubResourceUpdateOption) error {
	write := func() error { return c.Status().Update(ctx, obj) }
	if w.onStatusWrite != nil {
		return w.onStatusWrite(write)
	}
	return write()
}

// restart begins a process that remembers nothing.
func (w *world) restart(selector string) {
	w.stop()
	shard, err := parseShard(selector)
	require.NoError(w.t, err)
	syncer, err := operator.New(clientOnly{client: w.client}, &GitApp{}, operator.Options{
		Cluster: w.cluster, Clock: w.clock, Recorder: w.recorder, Interval: 3 * time.Minute, TerminatedIsFailed: true,
	})
	require.NoError(w.t, err)
	w.queue = &queue{}
	require.NoError(w.t, syncer.Source().Start(w.t.Context(), w.queue))
	w.reconciler = &reconciler{
		client: w.client, syncer: syncer, handover: &handover{shard: shard, clock: w.clock},
		factory: &factory{
			accounts: &accounts{cluster: w.cluster}, repositories: []string{"https://**"},
			renderer: func(*GitApp, cluster.Cluster) (render.Renderer, error) {
				w.renderers++
				return render.Func(w.render), nil
			},
		},
	}
	w.stop = func() { syncer.Forget(shop) }
}

// clientOnly is as much of a manager as a Syncer needs whose controller is the test.
type clientOnly struct {
	ctrl.Manager
	client client.Client
}

func (m clientOnly) GetClient() client.Client    { return m.client }
func (m clientOnly) GetAPIReader() client.Reader { return m.client }
func (m clientOnly) GetScheme() *runtime.Scheme  { return m.client.Scheme() }
func (m clientOnly) GetLogger() logr.Logger      { return logr.Discard() }

// queue counts the wake-ups that renew a claim, and drops all.
type queue struct {
	workqueue.TypedRateLimitingInterface[ctrl.Request]
	renewals atomic.Int32
}

func (q *queue) AddAfter(_ ctrl.Request, after time.Duration) {
	if after == renewEvery {
		q.renewals.Add(1)
	}
}

// requireForgotten waits for the end of the GitApp's watches, with which its account is released.
func (w *world) requireForgotten() {
	all := w.reconciler.factory.accounts
	require.Eventually(w.t, func() bool {
		all.mu.Lock()
		defer all.mu.Unlock()
		return len(all.byNamespace) == 0
	}, time.Minute, time.Millisecond)
}

func (w *world) commit(manifests ...string) {
	w.commits = append(w.commits, strings.Join(manifests, "\n---\n"))
}

func (w *world) render(ctx context.Context, req render.Request) (render.Result, error) {
	if req.HardRefresh {
		w.hardRefreshes++
	}
	revision := len(w.commits)
	if req.Revision != "" {
		revision = int(req.Revision[0] - '0')
	}
	if w.commits[revision-1] == "" {
		return render.Result{}, errBroke
	}
	result, err := render.Bytes("app.yaml", []byte("---\n"+w.commits[revision-1])).Render(ctx, render.Request{})
	result.Revision = fmt.Sprint(revision)
	return result, err
}

func (w *world) reconcile() (time.Duration, error) {
	result, err := w.reconciler.Reconcile(w.t.Context(), ctrl.Request{NamespacedName: shop})
	return result.RequeueAfter, err
}

// settle reconciles until the controller would wait, and returns for how long.
func (w *world) settle() time.Duration {
	w.t.Helper()
	for range 50 {
		after, err := w.reconcile()
		require.NoError(w.t, err)
		if after != atOnce {
			return after
		}
	}
	require.FailNow(w.t, "the controller does not come to rest")
	return 0
}

// app returns nil once the GitApp is gone.
func (w *world) app() *GitApp {
	app := &GitApp{}
	err := w.client.Get(w.t.Context(), shop, app)
	if apierrors.IsNotFound(err) {
		return nil
	}
	require.NoError(w.t, err)
	return app
}

// edit also counts the generation, which controller-runtime's fake does not.
func (w *world) edit(change func(*Spec)) {
	app := w.app()
	change(&app.Spec)
	app.Generation++
	require.NoError(w.t, w.client.Update(w.t.Context(), app))
}

func (w *world) annotate(key, value string) {
	app := w.app()
	metav1.SetMetaDataAnnotation(&app.ObjectMeta, key, value)
	require.NoError(w.t, w.client.Update(w.t.Context(), app))
}

func (w *world) moveTo(shard string) {
	app := w.app()
	metav1.SetMetaDataLabel(&app.ObjectMeta, shardLabel, shard)
	require.NoError(w.t, w.client.Update(w.t.Context(), app))
}

func (w *world) delete() { require.NoError(w.t, w.client.Delete(w.t.Context(), w.app())) }

// requireReady checks the reason of the condition Ready, and returns its message.
func (w *world) requireReady(reason string) string {
	w.t.Helper()
	app := w.app()
	ready := meta.FindStatusCondition(app.Status.Conditions, conditionReady)
	require.NotNil(w.t, ready)
	require.Equal(w.t, reason, ready.Reason, ready.Message)
	require.Equal(w.t, reason == reasonReady, ready.Status == metav1.ConditionTrue)
	require.Equal(w.t, app.Generation, ready.ObservedGeneration)
	return ready.Message
}

// countCreations counts the creations of an object that succeed from now on.
func (w *world) countCreations(key cluster.Key) *int {
	count := new(int)
	w.cluster.InterceptReply(func(r fake.Request) error {
		if r.Verb == fake.VerbCreate && r.Key == key && !r.DryRun {
			*count++
		}
		return nil
	})
	return count
}

// series returns the values of the metrics, by name and label values.
func (w *world) series() map[string]float64 {
	families, err := metrics.Registry.Gather()
	require.NoError(w.t, err)
	values := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			name := family.GetName()
			for _, label := range metric.GetLabel() {
				name += " " + label.GetValue()
			}
			if strings.HasPrefix(name, "syncline_") {
				values[name] = metric.GetGauge().GetValue() + metric.GetCounter().GetValue()
			}
		}
	}
	return values
}

func (w *world) events() (recorded []string) {
	for len(w.recorder.Events) > 0 {
		recorded = append(recorded, <-w.recorder.Events)
	}
	return recorded
}
