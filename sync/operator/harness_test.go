package operator_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/operator"
)

func init() {
	ctrl.SetLogger(logr.Discard())
	utilruntime.ErrorHandlers = nil // one of them compares real time with simulated time, and sleeps for the difference
}

// resource is the Go type of each kind below, which differ only in their type argument.
type resource[Kind any] struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   map[string]string `json:"spec,omitempty"`
	Status struct {
		operator.Status `json:",inline"`

		Note string `json:"note,omitempty"`
	} `json:"status,omitzero"`
}

type list[Kind any] struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []resource[Kind] `json:"items"`
}

type (
	Database = resource[int]
	Cache    = resource[string]
	// Tenant is cluster-scoped.
	Tenant = resource[bool]
)

func (r *resource[Kind]) DeepCopyObject() runtime.Object {
	out := *r
	r.DeepCopyInto(&out.ObjectMeta)
	out.Spec = maps.Clone(r.Spec)
	r.Status.DeepCopyInto(&out.Status.Status)
	return &out
}

func (l *list[Kind]) DeepCopyObject() runtime.Object {
	out := &list[Kind]{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for _, item := range l.Items {
		out.Items = append(out.Items, *item.DeepCopyObject().(*resource[Kind]))
	}
	return out
}

var scheme = func() *runtime.Scheme {
	s, version := runtime.NewScheme(), schema.GroupVersion{Group: "example.com", Version: "v1"}
	utilruntime.Must(clientscheme.AddToScheme(s))
	for kind, obj := range map[string]runtime.Object{
		"Database": &Database{}, "DatabaseList": &list[int]{}, "Cache": &Cache{}, "CacheList": &list[string]{}, "Tenant": &Tenant{}, "TenantList": &list[bool]{},
	} {
		s.AddKnownTypeWithName(version.WithKind(kind), obj)
	}
	metav1.AddToGroupVersion(s, version)
	return s
}()

var (
	orders      = metav1.ObjectMeta{Namespace: "shop", Name: "orders"}
	settingsKey = cluster.Key{Kind: "ConfigMap", Namespace: "shop", Name: "orders"}
	jobKey      = cluster.Key{Group: "batch", Kind: "Job", Namespace: "shop", Name: "job"}
	errBroke    = errors.New("broken on purpose")
)

func settings(db *Database) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: db.Name}, Data: maps.Clone(db.Spec)}
}

// objects has the spec in a ConfigMap, and a hook of the phase that the spec names. A spec can also break it.
func objects(_ context.Context, db *Database) ([]client.Object, error) {
	if db.Spec["broken"] != "" {
		return nil, errBroke
	}
	if db.Spec["hook"] == "" {
		return []client.Object{settings(db)}, nil
	}
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "job", Annotations: map[string]string{hooks.HookAnnotation: db.Spec["hook"]}}}
	job.Spec.Template.Spec = corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "job", Image: "job"}}}
	return []client.Object{settings(db), job}, nil
}

// world is a manager on the fake, in simulated time.
type world struct {
	t       *testing.T
	cluster *fake.Cluster
	client  client.Client
	mgr     ctrl.Manager
	stop    func()
}

func inWorld(t *testing.T, test func(*testing.T, *world)) {
	inWorldOf(t, fake.Config{}, test)
}

func inWorldOf(t *testing.T, cfg fake.Config, test func(*testing.T, *world)) {
	cfg.Namespaces, cfg.Scheme, cfg.ClusterScoped = []string{"shop", "system"}, scheme, []runtime.Object{&Tenant{}}
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, cluster: fake.New(cfg), stop: func() {}}
		var err error
		w.client, err = client.New(w.cluster.RESTConfig(), client.Options{Scheme: scheme})
		require.NoError(t, err)
		w.newManager()
		defer func() {
			w.stop()
			time.Sleep(time.Minute) // for the manager's last timers
		}()
		test(t, w)
	})
}

func (w *world) newManager() {
	var err error
	w.mgr, err = ctrl.NewManager(w.cluster.RESTConfig(), ctrl.Options{
		Scheme: scheme, Metrics: metricsserver.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
	})
	require.NoError(w.t, err)
}

// start takes the outcome of setting up the controllers.
func (w *world) start(setups ...error) {
	require.NoError(w.t, errors.Join(setups...))
	ctx, cancel := context.WithCancel(w.t.Context())
	ended := make(chan error)
	go func(mgr ctrl.Manager) { ended <- mgr.Start(ctx) }(w.mgr)
	w.stop = func() {
		cancel()
		assert.NoError(w.t, <-ended)
		w.stop = func() {}
		w.newManager()
	}
	w.pass(time.Second)
}

func (w *world) startPlain() {
	w.start(operator.For(w.mgr, &Database{}, operator.Options{}).Complete(objects))
}

func (w *world) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// did gives the operator a second to act on a request of the test's.
func (w *world) did(err error) {
	w.t.Helper()
	require.NoError(w.t, err)
	w.pass(time.Second)
}

func (w *world) create(spec map[string]string) {
	w.did(w.client.Create(w.t.Context(), &Database{ObjectMeta: orders, Spec: spec}))
}

// db returns nil once the Database is gone.
func (w *world) db() *Database {
	db := &Database{}
	err := w.client.Get(w.t.Context(), client.ObjectKey{Namespace: "shop", Name: "orders"}, db)
	if apierrors.IsNotFound(err) {
		return nil
	}
	require.NoError(w.t, err)
	return db
}

func (w *world) set(field, value string) {
	db := w.db()
	db.Spec[field] = value
	w.did(w.client.Update(w.t.Context(), db))
}

func (w *world) annotate(name, value string) {
	db := w.db()
	metav1.SetMetaDataAnnotation(&db.ObjectMeta, "example.com/"+name, value)
	w.did(w.client.Update(w.t.Context(), db))
}

func (w *world) delete(options ...client.DeleteOption) {
	w.did(w.client.Delete(w.t.Context(), w.db(), options...))
}

func (w *world) value() any {
	return w.cluster.Object(settingsKey).Object["data"].(map[string]any)["value"]
}

// requireState checks the conditions that kstatus reads, as in "Stalled: Failed" or "Ready: Ready", and returns the message.
func (w *world) requireState(want string) string {
	w.t.Helper()
	db := w.db()
	require.Equal(w.t, db.Generation, db.Status.ObservedGeneration)
	var got []string
	for _, name := range []string{"Ready", "Reconciling", "Stalled"} {
		if c := meta.FindStatusCondition(db.Status.Conditions, name); c != nil && c.Status == metav1.ConditionTrue {
			require.Equal(w.t, db.Generation, c.ObservedGeneration)
			got = append(got, c.Type+": "+c.Reason)
		}
	}
	require.Equal(w.t, []string{want}, got, "%v", db.Status.Conditions)
	return meta.FindStatusCondition(db.Status.Conditions, "Ready").Message
}

// jobRuns counts the creations of the hook.
func (w *world) jobRuns() (count int) {
	for _, r := range w.cluster.Writes() {
		if r.Verb == fake.VerbCreate && r.Key == jobKey {
			count++
		}
	}
	return count
}

func (w *world) events() string {
	var events eventsv1.EventList
	require.NoError(w.t, w.client.List(w.t.Context(), &events))
	var text strings.Builder
	for _, e := range events.Items {
		fmt.Fprintln(&text, e.Type, e.Reason, e.Note)
	}
	return text.String()
}
