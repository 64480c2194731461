package autosync_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	gosync "sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	noon       = time.Date(2030, time.March, 4, 12, 0, 0, 0, time.UTC)
	settings   = configMapKey("settings")
	historyKey = configMapKey("syncline.history-shop")
	secretKey  = cluster.Key{Kind: "Secret", Namespace: "shop", Name: historyKey.Name}
	migrate    = cluster.Key{Group: "batch", Kind: "Job", Namespace: "shop", Name: "migrate"}
	web        = cluster.Key{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"}
)

func configMapKey(name string) cluster.Key {
	return cluster.Key{Kind: "ConfigMap", Namespace: "shop", Name: name}
}

func configMap(name, value string, annotations ...string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, annotations: {%s}}\ndata: {value: %q}",
		name, strings.Join(annotations, ", "), value)
}

func setting(value string) string { return configMap("settings", value) }

func hook(phase string) string {
	return `apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {argocd.argoproj.io/hook: ` + phase + `}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: migrate, image: shop}]}}}`
}

// deployment is in the wave before the ConfigMaps.
func deployment(image string) string {
	return `apiVersion: apps/v1
kind: Deployment
metadata: {name: web, annotations: {argocd.argoproj.io/sync-wave: "-1"}}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: ` + image + `}]}}`
}

// repository is a source whose revisions are "r1", "r2" and so on, unless it is plain and has none.
type repository struct {
	mu       gosync.Mutex
	commits  []string
	plain    bool
	broken   bool
	requests []render.Request
}

func (r *repository) change(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func (r *repository) commit(manifests ...string) {
	r.change(func() { r.commits = append(r.commits, strings.Join(manifests, "\n---\n")) })
}

func (r *repository) renders() (requests []render.Request) {
	r.change(func() { requests = slices.Clone(r.requests) })
	return requests
}

func (r *repository) Render(ctx context.Context, req render.Request) (render.Result, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests = append(r.requests, req)
	n := len(r.commits)
	if r.broken || r.plain && req.Revision != "" {
		return render.Result{}, errors.New("the source does not answer")
	}
	if req.Revision != "" {
		if _, err := fmt.Sscanf(req.Revision, "r%d", &n); err != nil {
			return render.Result{}, err
		}
	}
	result, err := render.Bytes("app.yaml", []byte(r.commits[n-1])).Render(ctx, render.Request{})
	if !r.plain {
		result.Revision = fmt.Sprint("r", n)
	}
	return result, err
}

// world is an application on a fake cluster, with a clock that only the test moves.
type world struct {
	*repository
	t       *testing.T
	clock   *clocktesting.FakeClock
	cluster *fake.Cluster
	cfg     autosync.Config
	loop    *autosync.Loop
	stop    func()

	eventMu gosync.Mutex
	events  []autosync.Event
}

func newWorld(t *testing.T) *world {
	w := &world{repository: &repository{}, t: t, clock: clocktesting.NewFakeClock(noon)}
	w.cluster = fake.New(fake.Config{Namespaces: []string{"shop"}, Clock: w.clock})
	w.cfg.Sync = sync.Config{App: sync.App{Name: "shop", Namespace: "shop"}, Cluster: w.cluster, Renderer: w.repository, Clock: w.clock}
	w.cfg.OnEvent = func(event autosync.Event) {
		w.eventMu.Lock()
		defer w.eventMu.Unlock()
		w.events = append(w.events, event)
	}
	return w
}

// inWorld runs a test in a bubble, which can tell when a loop has nothing more to do.
func inWorld(t *testing.T, policy autosync.Policy, test func(t *testing.T, w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.cfg.Policy = policy
		test(t, w)
	})
}

// start runs a new Loop, as a new process would.
func (w *world) start() {
	loop, err := autosync.NewLoop(w.cfg)
	require.NoError(w.t, err)
	ctx, cancel := context.WithCancel(w.t.Context())
	var running gosync.WaitGroup
	running.Go(func() { assert.NoError(w.t, loop.Run(ctx)) })
	w.loop, w.stop = loop, func() { cancel(); running.Wait() }
	w.t.Cleanup(w.stop)
	synctest.Wait()
}

func (w *world) restart() {
	w.stop()
	w.start()
}

func (w *world) pass(d time.Duration) {
	const tick = 200 * time.Millisecond
	for synctest.Wait(); d > 0; d -= tick {
		w.clock.Step(min(d, tick))
		synctest.Wait()
	}
}

// until passes time until the condition holds, and returns how much that took.
func (w *world) until(reached func() bool) time.Duration {
	w.t.Helper()
	began := w.clock.Now()
	for synctest.Wait(); !reached(); w.pass(200 * time.Millisecond) {
		require.Less(w.t, w.clock.Since(began), time.Hour, "the loop says: %s", w.loop.Status().Decision.Message)
	}
	return w.clock.Since(began)
}

func (w *world) untilValue(want string) time.Duration {
	w.t.Helper()
	return w.until(func() bool { return w.value(settings) == want })
}

// push commits and tells the loop.
func (w *world) push(manifests ...string) {
	w.commit(manifests...)
	w.loop.Refresh()
	synctest.Wait()
}

// value is empty for a ConfigMap that does not exist.
func (w *world) value(key cluster.Key) (value string) {
	if obj := w.cluster.Object(key); obj != nil {
		value, _, _ = unstructured.NestedString(obj.Object, "data", "value")
	}
	return value
}

func (w *world) set(key cluster.Key, manager string, value any, path ...string) {
	w.t.Helper()
	require.NoError(w.t, w.cluster.Edit(key, manager, func(obj *unstructured.Unstructured) {
		require.NoError(w.t, unstructured.SetNestedField(obj.Object, value, path...))
	}))
}

func (w *world) edit(key cluster.Key, value string) {
	w.set(key, "kubectl-edit", value, "data", "value")
}

func (w *world) reason() autosync.Reason { return w.loop.Status().Decision.Reason }

func (w *world) eventsOf(wanted autosync.EventType) []autosync.Event {
	w.eventMu.Lock()
	defer w.eventMu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.events), func(event autosync.Event) bool { return event.Type != wanted })
}

// attempts returns when the loop decided to sync, from noon.
func (w *world) attempts() (times []time.Duration) {
	for _, event := range w.eventsOf(autosync.EventDecided) {
		if event.Status.Decision.Action == autosync.ActionSync {
			times = append(times, event.Time.Sub(noon))
		}
	}
	return times
}

func (w *world) hookRuns() int {
	return len(slices.DeleteFunc(w.cluster.Writes(), func(r fake.Request) bool { return r.Verb != fake.VerbCreate || r.Key != migrate }))
}

// forbid refuses the writes of an object until the returned function is called.
func (w *world) forbid(key cluster.Key) (permit func()) {
	return w.cluster.Intercept(func(req fake.Request) error {
		if req.Key == key && req.Verb != fake.VerbGet && !req.DryRun {
			return apierrors.NewForbidden(schema.GroupResource{Resource: key.Kind}, key.Name, errors.New("no role allows it"))
		}
		return nil
	})
}

// once calls f before the first request that matches.
func (w *world) once(matches func(fake.Request) bool, f func()) {
	var called atomic.Bool
	w.cluster.Intercept(func(req fake.Request) error {
		if matches(req) && called.CompareAndSwap(false, true) {
			f()
		}
		return nil
	})
	w.t.Cleanup(func() { assert.True(w.t, called.Load(), "no request matched") })
}

func (w *world) ledger() *autosync.Ledger {
	ledger, err := autosync.NewLedger(w.cfg)
	require.NoError(w.t, err)
	return ledger
}

func (w *world) syncContext() *sync.SyncContext {
	sc, err := sync.NewSyncContext(w.cfg.Sync)
	require.NoError(w.t, err)
	return sc
}

// syncByHand is what a one-off command does.
func (w *world) syncByHand(req sync.Request) (sync.State, autosync.Entry) {
	w.t.Helper()
	result, _ := w.syncContext().Sync(w.t.Context(), req)
	require.True(w.t, result.State.Done())
	entry, err := w.ledger().Record(w.t.Context(), autosync.RecordRequest{State: result.State, InitiatedBy: "ada"})
	require.NoError(w.t, err)
	return result.State, entry
}

func (w *world) history() autosync.History {
	w.t.Helper()
	history, err := w.ledger().History(w.t.Context())
	require.NoError(w.t, err)
	return history
}

func (w *world) revisions() (revisions []string) {
	for _, entry := range w.history().Entries {
		revisions = append(revisions, entry.Revision)
	}
	return revisions
}

func seconds(counts ...int) (durations []time.Duration) {
	for _, n := range counts {
		durations = append(durations, time.Duration(n)*time.Second)
	}
	return durations
}
