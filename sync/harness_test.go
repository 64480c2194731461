package sync_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// app is an application on the fake. Every call makes a new SyncContext, as after a restart.
type app struct {
	t       testing.TB
	cluster *fake.Cluster
	clock   *clocktesting.FakeClock
	cfg     sync.Config
	docs    []string
	events  []sync.Event
}

func newApp(t testing.TB, docs ...string) *app {
	clock := clocktesting.NewFakeClock(time.Now().Add(time.Hour))
	return newAppOn(t, fake.New(fake.Config{Namespaces: []string{"shop", "other"}}), clock, docs...)
}

func newAppOn(t testing.TB, c *fake.Cluster, clock *clocktesting.FakeClock, docs ...string) *app {
	a := &app{t: t, cluster: c, clock: clock, docs: docs}
	a.cfg = sync.Config{
		App: sync.App{Name: "shop", Namespace: "shop"}, Cluster: c, Clock: clock, SettleTime: -1,
		OnEvent: func(e sync.Event) { a.events = append(a.events, e) },
		Renderer: render.Func(func(ctx context.Context, req render.Request) (render.Result, error) {
			return render.Bytes("app.yaml", []byte(strings.Join(a.docs, "\n---\n"))).Render(ctx, req)
		}),
	}
	return a
}

// neighbour is another application on the same cluster.
func (a *app) neighbour(name, namespace string, docs ...string) *app {
	b := newAppOn(a.t, a.cluster, a.clock, docs...)
	b.cfg.App = sync.App{Name: name, Namespace: namespace}
	return b
}

func (a *app) options(list ...string) *app { a.cfg.App.Options = list; return a }
func (a *app) desire(docs ...string) *app  { a.docs = docs; return a }

func (a *app) context() *sync.SyncContext {
	a.t.Helper()
	sc, err := sync.NewSyncContext(a.cfg)
	require.NoError(a.t, err)
	return sc
}

func (a *app) plan(req sync.Request) sync.Plan {
	a.t.Helper()
	plan, err := a.context().Plan(a.t.Context(), req)
	require.NoError(a.t, err)
	return plan
}

func (a *app) compare() sync.Status {
	a.t.Helper()
	status, err := a.context().Compare(a.t.Context())
	require.NoError(a.t, err)
	return status
}

// refusal returns why the request cannot start, having checked that nothing was written.
func (a *app) refusal(req sync.Request) error {
	a.t.Helper()
	a.cluster.ResetRequests()
	_, err := a.context().Sync(a.t.Context(), req)
	require.Error(a.t, err)
	require.Empty(a.t, a.cluster.Writes())
	return err
}

func (a *app) start(req sync.Request) sync.State {
	a.t.Helper()
	a.cluster.ResetRequests()
	a.events = nil
	state, err := a.context().Start(a.t.Context(), req)
	require.NoError(a.t, err)
	require.Empty(a.t, a.cluster.Writes())
	return state
}

// advance steps until the operation waits or ends.
func (a *app) advance(state sync.State) sync.State {
	a.t.Helper()
	for range 100 {
		result, err := a.context().Step(a.t.Context(), stored(a.t, state))
		require.NoError(a.t, err)
		require.Equal(a.t, result.State.Done(), result.RequeueAfter == 0)
		if state = result.State; state.Done() || len(state.Waiting) > 0 && result.RequeueAfter > time.Millisecond {
			return state
		}
	}
	require.FailNow(a.t, "the operation neither waits nor ends", state.Message)
	return state
}

func (a *app) run(req sync.Request) sync.State {
	a.t.Helper()
	return a.advance(a.start(req))
}

func (a *app) sync(req sync.Request) sync.State {
	a.t.Helper()
	return a.succeeded(a.run(req))
}

func (a *app) succeeded(state sync.State) sync.State {
	a.t.Helper()
	require.Equal(a.t, sync.Succeeded, state.Phase, state.Message)
	return state
}

func (a *app) failed(state sync.State, code sync.Code) {
	a.t.Helper()
	require.Equal(a.t, sync.Failed, state.Phase, state.Message)
	require.ErrorIs(a.t, state.Err(), code)
}

func (a *app) waiting(state sync.State, what sync.WaitFor, object cluster.Key) sync.Wait {
	a.t.Helper()
	require.NotEmpty(a.t, state.Waiting, state.Message)
	require.Equal(a.t, what, state.Waiting[0].For)
	require.Equal(a.t, object, state.Waiting[0].Object)
	return state.Waiting[0]
}

// writes lists the verbs and names of the writes since the operation started, without those to the inventory.
func (a *app) writes(verbs ...fake.Verb) []string {
	var writes []string
	for _, w := range a.cluster.Writes() {
		if !strings.HasPrefix(w.Key.Name, "syncline-") && (len(verbs) == 0 || slices.Contains(verbs, w.Verb)) {
			writes = append(writes, fmt.Sprint(w.Verb, " ", w.Key.Name))
		}
	}
	return writes
}

func (a *app) exists(key cluster.Key) bool { return a.cluster.Object(key) != nil }

func (a *app) add(docs ...string) {
	a.t.Helper()
	for _, doc := range docs {
		obj := &unstructured.Unstructured{}
		require.NoError(a.t, yaml.Unmarshal([]byte(doc), obj))
		if obj.GetNamespace() == "" && obj.GetKind() != "StorageClass" && obj.GetKind() != "CustomResourceDefinition" {
			obj.SetNamespace("shop")
		}
		require.NoError(a.t, a.cluster.Add(obj))
	}
}

func (a *app) set(key cluster.Key, value any, path ...string) {
	a.t.Helper()
	require.NoError(a.t, a.cluster.Edit(key, "editor", func(obj *unstructured.Unstructured) {
		require.NoError(a.t, unstructured.SetNestedField(obj.Object, value, path...))
	}))
}

func (a *app) field(key cluster.Key, path ...string) any {
	a.t.Helper()
	obj := a.cluster.Object(key)
	require.NotNil(a.t, obj, key)
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, path...)
	return value
}

func (a *app) pin(key cluster.Key)   { a.set(key, []any{"example.com/pin"}, "metadata", "finalizers") }
func (a *app) unpin(key cluster.Key) { a.set(key, []any{}, "metadata", "finalizers") }

func (a *app) inventory() string {
	a.t.Helper()
	text, _ := a.field(inventoryKey, "data", "inventory.json").(string)
	return text
}

// fail makes matching requests fail until the returned function is called.
func (a *app) fail(verb fake.Verb, key cluster.Key, err error) (stop func()) {
	return a.cluster.Intercept(func(r fake.Request) error {
		if r.Verb == verb && r.Key == key {
			return err
		}
		return nil
	})
}

// before runs do once, just before the first matching write.
func (a *app) before(verb fake.Verb, key cluster.Key, do func()) {
	var stop func()
	stop = a.cluster.Intercept(func(r fake.Request) error {
		if r.Verb == verb && r.Key == key && !r.DryRun {
			stop()
			do()
		}
		return nil
	})
}

func stored(t testing.TB, state sync.State) (out sync.State) {
	t.Helper()
	data, err := json.Marshal(state)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &out))
	return out
}

var (
	prune        = sync.Request{Prune: true}
	inventoryKey = configMapKey("syncline-shop")
	widgetCRDKey = cluster.Key{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition", Name: "widgets.example.com"}
)

func keyIn(group, kind string) func(string) cluster.Key {
	return func(name string) cluster.Key {
		return cluster.Key{Group: group, Kind: kind, Namespace: "shop", Name: name}
	}
}

var (
	configMapKey  = keyIn("", "ConfigMap")
	deploymentKey = keyIn("apps", "Deployment")
	jobKey        = keyIn("batch", "Job")
	widgetKey     = keyIn("example.com", "Widget")
)

func namespaceKey(name string) cluster.Key { return cluster.Key{Kind: "Namespace", Name: name} }

func wave(n int) string         { return fmt.Sprintf(`argocd.argoproj.io/sync-wave: "%d"`, n) }
func opts(list string) string   { return fmt.Sprintf(`argocd.argoproj.io/sync-options: %q`, list) }
func hook(phases string) string { return fmt.Sprintf(`argocd.argoproj.io/hook: %q`, phases) }
func policy(list string) string {
	return fmt.Sprintf(`argocd.argoproj.io/hook-delete-policy: %q`, list)
}

// manifest takes "namespace/name" for another namespace, and "prefix-" for a generated name.
func manifest(apiVersion, kind, name string, annotations []string, body string) string {
	identity := "name: " + name
	if namespace, name, ok := strings.Cut(name, "/"); ok {
		identity = fmt.Sprintf("namespace: %s, name: %s", namespace, name)
	} else if strings.HasSuffix(namespace, "-") {
		identity = "generateName: " + namespace
	}
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {%s, annotations: {%s}}\n%s",
		apiVersion, kind, identity, strings.Join(annotations, ", "), body)
}

func configMap(name, value string, annotations ...string) string {
	return manifest("v1", "ConfigMap", name, annotations, fmt.Sprintf("data: {value: %q}", value))
}

func namespace(name string, annotations ...string) string {
	return manifest("v1", "Namespace", name, annotations, "")
}

func deployment(name string, replicas int, annotations ...string) string {
	return manifest("apps/v1", "Deployment", name, annotations, fmt.Sprintf(`spec:
  replicas: %d
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: web}]}`, replicas))
}

func job(name, image string, annotations ...string) string {
	return manifest("batch/v1", "Job", name, annotations,
		fmt.Sprintf("spec: {template: {spec: {restartPolicy: Never, containers: [{name: job, image: %s}]}}}", image))
}

func widget(name, spec string, annotations ...string) string {
	return manifest("example.com/v1", "Widget", name, annotations, "spec: "+spec)
}

func widgetCRD(scope string, annotations ...string) string {
	return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", annotations, `spec:
  group: example.com
  scope: `+scope+`
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {size: {type: integer}, paused: {type: boolean}}}
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}`)
}
