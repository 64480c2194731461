package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	gosync "sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/kube"
	"github.com/syncline-io/syncline/sync/render"
)

// appPatience ends a call that hangs. It is long because the machine may be busy.
const appPatience = 2 * time.Minute

// testApp is an application on the real control plane. Each of its calls uses a new SyncContext.
type testApp struct {
	t         *testing.T
	namespace string
	// config may be changed between calls.
	config sync.Config
	// recorder has the HTTP requests of the engine, and none of the test's own.
	recorder *controlplane.Recorder
	cluster  *interceptedCluster

	mu     gosync.Mutex
	events []sync.Event
}

// newApp returns the application "shop" in a new namespace.
func newApp(t *testing.T, manifests ...string) *testApp {
	t.Helper()
	return newAppIn(t, plane.Namespace(t), manifests...)
}

// newAppIn returns the application "shop" in a namespace that need not exist.
func newAppIn(t *testing.T, namespace string, manifests ...string) *testApp {
	t.Helper()
	a := &testApp{t: t, namespace: namespace, cluster: &interceptedCluster{}}
	a.config = sync.Config{
		App:          sync.App{Name: "shop", Namespace: namespace},
		Cluster:      a.cluster,
		OnEvent:      a.collect,
		PollInterval: 200 * time.Millisecond,
		SettleTime:   200 * time.Millisecond,
	}
	a.actAs(plane.User)
	a.setManifests(manifests...)
	return a
}

// actAs gives the engine another identity and a new recorder. The test's own requests stay the administrator's.
func (a *testApp) actAs(user *controlplane.User) {
	a.cluster.Cluster, a.recorder = user.RecordedCluster(a.t, kube.Options{})
}

// setManifests replaces the source with these YAML documents, as the file app.yaml.
func (a *testApp) setManifests(manifests ...string) {
	a.config.Renderer = render.Bytes("app.yaml", []byte(strings.Join(manifests, "\n---\n")))
}

func (a *testApp) setOptions(options ...string) { a.config.App.Options = options }

func (a *testApp) collect(event sync.Event) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.events = append(a.events, event)
}

// eventsOf returns the events so far that have one of the types, or all if none is given.
func (a *testApp) eventsOf(wanted ...sync.EventType) []sync.Event {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(a.events), func(event sync.Event) bool {
		return len(wanted) > 0 && !slices.Contains(wanted, event.Type)
	})
}

// objectWrites are the recorded writes, without those of the inventory and its claim.
func (a *testApp) objectWrites() []controlplane.Request {
	return slices.DeleteFunc(a.recorder.Writes(), func(r controlplane.Request) bool { return strings.HasSuffix(r.Path, "/"+optInventory(a).Name) })
}

// forget drops the events and the recorded requests so far.
func (a *testApp) forget() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.events = nil
	a.recorder.Reset()
}

func (a *testApp) syncContext() *sync.SyncContext {
	a.t.Helper()
	sc, err := sync.NewSyncContext(a.config)
	require.NoError(a.t, err)
	return sc
}

func (a *testApp) context() context.Context {
	ctx, cancel := context.WithTimeout(a.t.Context(), appPatience)
	a.t.Cleanup(cancel)
	return ctx
}

func (a *testApp) trySync(req sync.Request) (sync.Result, error) {
	return a.syncContext().Sync(a.context(), req)
}

func (a *testApp) sync(req sync.Request) sync.Result {
	a.t.Helper()
	result, err := a.trySync(req)
	require.NoError(a.t, err)
	require.Equal(a.t, sync.Succeeded, result.State.Phase)
	return result
}

func (a *testApp) tryPlan(req sync.Request) (sync.Plan, error) {
	return a.syncContext().Plan(a.context(), req)
}

func (a *testApp) plan(req sync.Request) sync.Plan {
	a.t.Helper()
	plan, err := a.tryPlan(req)
	require.NoError(a.t, err)
	return plan
}

func (a *testApp) tryCompare() (sync.Status, error) { return a.syncContext().Compare(a.context()) }

func (a *testApp) compare() sync.Status {
	a.t.Helper()
	status, err := a.tryCompare()
	require.NoError(a.t, err)
	return status
}

// requireSettled checks that the application compares as Synced and that another sync writes nothing. It resets
// the recorder.
func (a *testApp) requireSettled() {
	a.t.Helper()
	a.recorder.Reset()
	status := a.compare()
	for _, object := range status.Objects {
		require.Equal(a.t, sync.Synced, object.Sync, "%s: %s", object.Object, object.Reason)
	}
	require.Equal(a.t, sync.Synced, status.Sync)
	a.sync(sync.Request{Prune: true})
	require.Empty(a.t, a.recorder.Writes())
}

func (a *testApp) start(req sync.Request) sync.State {
	a.t.Helper()
	state, err := a.syncContext().Start(a.context(), req)
	require.NoError(a.t, err)
	return state
}

// tryStep passes the State through JSON first, as a reconciler's storage would.
func (a *testApp) tryStep(state sync.State) (sync.Result, error) {
	a.t.Helper()
	encoded, err := json.Marshal(state)
	require.NoError(a.t, err)
	var stored sync.State
	require.NoError(a.t, json.Unmarshal(encoded, &stored))
	return a.syncContext().Step(a.context(), stored)
}

func (a *testApp) step(state sync.State) sync.State {
	a.t.Helper()
	result, err := a.tryStep(state)
	require.NoError(a.t, err)
	return result.State
}

// stepUntil steps until reached accepts the State, and fails if the operation ends otherwise. To run an operation
// to its end, pass sync.State.Done.
func (a *testApp) stepUntil(state sync.State, reached func(sync.State) bool) sync.State {
	a.t.Helper()
	controlplane.Eventually(a.t, func(context.Context) error {
		result, err := a.tryStep(state)
		state = result.State
		if err != nil || reached(state) {
			return err
		}
		require.False(a.t, state.Done(), "the operation ended as %s: %s: %v", state.Phase, state.Message, state.Err())
		return fmt.Errorf("the operation is at %q", state.Message)
	})
	return state
}

// stepUntilWaiting steps until the operation waits for this of the object.
func (a *testApp) stepUntilWaiting(state sync.State, what sync.WaitFor, object cluster.Key) sync.State {
	a.t.Helper()
	return a.stepUntil(state, func(state sync.State) bool {
		return slices.ContainsFunc(state.Waiting, func(w sync.Wait) bool { return w.For == what && w.Object == object })
	})
}

// key names an object in the application's namespace. The kind is such as "ConfigMap" or "apps/Deployment".
func (a *testApp) key(kind, name string) cluster.Key { return objectKey(kind, a.namespace, name) }

// objectKey is testApp.key for another namespace, or for none.
func objectKey(kind, namespace, name string) cluster.Key {
	if group, bare, found := strings.Cut(kind, "/"); found {
		return cluster.Key{Group: group, Kind: bare, Namespace: namespace, Name: name}
	}
	return cluster.Key{Kind: kind, Namespace: namespace, Name: name}
}

// preferredKind asks for a new discovery only if the remembered one lacks the kind.
func preferredKind(ctx context.Context, key cluster.Key) (gvk schema.GroupVersionKind, err error) {
	for _, refresh := range []bool{false, true} {
		var discovery *cluster.Discovery
		if discovery, err = plane.Cluster().Discover(ctx, cluster.DiscoverRequest{Refresh: refresh}); err != nil {
			return gvk, err
		}
		var resource cluster.Resource
		if resource, err = discovery.Find(key.GroupKind().WithVersion("")); err == nil {
			return resource.GVK, nil
		}
	}
	return gvk, err
}

// readObject reads as the administrator, in the preferred version.
func readObject(ctx context.Context, key cluster.Key) (*unstructured.Unstructured, error) {
	gvk, err := preferredKind(ctx, key)
	if err != nil {
		return nil, err
	}
	return plane.Cluster().Get(ctx, cluster.GetRequest{GVK: gvk, Namespace: key.Namespace, Name: key.Name})
}

// live returns an object that must exist.
func (a *testApp) live(key cluster.Key) *unstructured.Unstructured {
	a.t.Helper()
	obj, err := readObject(a.t.Context(), key)
	require.NoError(a.t, err)
	return obj
}

// field returns a field of a live object, or nil. Whole numbers are int64.
func (a *testApp) field(key cluster.Key, path ...string) any {
	a.t.Helper()
	value, _, err := unstructured.NestedFieldNoCopy(a.live(key).Object, path...)
	require.NoError(a.t, err)
	return value
}

func (a *testApp) exists(key cluster.Key) bool {
	a.t.Helper()
	_, err := readObject(a.t.Context(), key)
	if apierrors.IsNotFound(err) {
		return false
	}
	require.NoError(a.t, err)
	return true
}

// edit sends a JSON merge patch as the field manager "editor", to the object or to a subresource of it.
func (a *testApp) edit(key cluster.Key, patch string, subresource ...string) {
	a.t.Helper()
	gvk, err := preferredKind(a.t.Context(), key)
	require.NoError(a.t, err)
	req := cluster.PatchRequest{
		GVK: gvk, Namespace: key.Namespace, Name: key.Name, Subresource: strings.Join(subresource, "/"),
		Type: types.MergePatchType, Patch: []byte(patch),
	}
	req.Options.FieldManager = "editor"
	_, err = plane.Cluster().Patch(a.t.Context(), req)
	require.NoError(a.t, err)
}

// kubectl runs the real kubectl as the administrator, in the application's namespace.
func (a *testApp) kubectl(stdin string, args ...string) string {
	a.t.Helper()
	return plane.Kubectl(a.t, stdin, append([]string{"--namespace", a.namespace}, args...)...)
}

// clusterCall is a request that the engine is about to make.
type clusterCall struct {
	// verb is get, list, create, update, patch or delete.
	verb string
	// key has no name for a list.
	key    cluster.Key
	dryRun bool
	// patch is the body of a patch.
	patch []byte
}

// intercept calls f before each of the engine's requests, on the engine's goroutines. An error from f is the
// request's answer. The returned function ends the interception.
func (a *testApp) intercept(f func(clusterCall) error) (stop func()) {
	c := a.cluster
	c.mu.Lock()
	defer c.mu.Unlock()
	c.interceptors = append(c.interceptors, &f)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.interceptors = slices.DeleteFunc(c.interceptors, func(other *func(clusterCall) error) bool { return other == &f })
	}
}

// before runs f once, just before the engine's first request with this verb for the object that is no dry run.
// The test fails if there is no such request.
func (a *testApp) before(verb string, key cluster.Key, f func()) {
	var once gosync.Once
	a.intercept(func(call clusterCall) error {
		if call.verb == verb && call.key == key && !call.dryRun {
			once.Do(f)
		}
		return nil
	})
	a.t.Cleanup(func() { once.Do(func() { a.t.Errorf("the engine never asked to %s %s", verb, key) }) })
}

// interceptedCluster is a real cluster, watches included, that shows requests to the test before it sends them.
type interceptedCluster struct {
	*kube.Cluster

	mu           gosync.Mutex
	interceptors []*func(clusterCall) error
}

func (c *interceptedCluster) announce(call clusterCall) error {
	c.mu.Lock()
	interceptors := slices.Clone(c.interceptors)
	c.mu.Unlock()
	for _, f := range interceptors {
		if err := (*f)(call); err != nil {
			return err
		}
	}
	return nil
}

func requestKey(gvk schema.GroupVersionKind, namespace, name string) cluster.Key {
	return cluster.Key{Group: gvk.Group, Kind: gvk.Kind, Namespace: namespace, Name: name}
}

func (c *interceptedCluster) Get(ctx context.Context, req cluster.GetRequest) (*unstructured.Unstructured, error) {
	if err := c.announce(clusterCall{verb: "get", key: requestKey(req.GVK, req.Namespace, req.Name)}); err != nil {
		return nil, err
	}
	return c.Cluster.Get(ctx, req)
}

func (c *interceptedCluster) List(ctx context.Context, req cluster.ListRequest) (*unstructured.UnstructuredList, error) {
	if err := c.announce(clusterCall{verb: "list", key: requestKey(req.GVK, req.Namespace, "")}); err != nil {
		return nil, err
	}
	return c.Cluster.List(ctx, req)
}

func (c *interceptedCluster) Create(ctx context.Context, req cluster.CreateRequest) (*unstructured.Unstructured, error) {
	call := clusterCall{verb: "create", key: cluster.KeyOf(req.Object), dryRun: len(req.Options.DryRun) > 0}
	if err := c.announce(call); err != nil {
		return nil, err
	}
	return c.Cluster.Create(ctx, req)
}

func (c *interceptedCluster) Update(ctx context.Context, req cluster.UpdateRequest) (*unstructured.Unstructured, error) {
	call := clusterCall{verb: "update", key: cluster.KeyOf(req.Object), dryRun: len(req.Options.DryRun) > 0}
	if err := c.announce(call); err != nil {
		return nil, err
	}
	return c.Cluster.Update(ctx, req)
}

func (c *interceptedCluster) Patch(ctx context.Context, req cluster.PatchRequest) (*unstructured.Unstructured, error) {
	key := requestKey(req.GVK, req.Namespace, req.Name)
	call := clusterCall{verb: "patch", key: key, dryRun: len(req.Options.DryRun) > 0, patch: req.Patch}
	if err := c.announce(call); err != nil {
		return nil, err
	}
	return c.Cluster.Patch(ctx, req)
}

func (c *interceptedCluster) Delete(ctx context.Context, req cluster.DeleteRequest) error {
	key := requestKey(req.GVK, req.Namespace, req.Name)
	if err := c.announce(clusterCall{verb: "delete", key: key, dryRun: len(req.Options.DryRun) > 0}); err != nil {
		return err
	}
	return c.Cluster.Delete(ctx, req)
}
