package cache_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/internal/testkit/flaky"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/cache"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type object = unstructured.Unstructured

var (
	secrets    = schema.GroupVersionKind{Version: "v1", Kind: "Secret"}
	configMaps = schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}
	widgets    = schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"}
	widgetCRD  = cluster.Key{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition", Name: "widgets.example.com"}
)

func parse(text string) *object {
	obj := &object{}
	if err := yaml.Unmarshal([]byte(text), obj); err != nil {
		panic(err)
	}
	return obj
}

func definition(scope string) *object {
	return parse(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: ` + scope + `
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v1, served: true, storage: true, schema: &s {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}}
  - {name: v2, served: true, storage: false, schema: *s}`)
}

// member returns an object of a set, or without the label if that is empty.
func member(gvk schema.GroupVersionKind, namespace, name, set string) *object {
	obj := &object{}
	obj.SetGroupVersionKind(gvk)
	obj.SetNamespace(namespace)
	obj.SetName(name)
	if set != "" {
		obj.SetLabels(map[string]string{tracking.SetLabel: set})
	}
	return obj
}

func membersOf(gvk schema.GroupVersionKind, namespace, set string) cluster.ListRequest {
	return cluster.ListRequest{GVK: gvk, Namespace: namespace, Cached: true, Options: metav1.ListOptions{LabelSelector: tracking.SetLabel + "=" + set}}
}

func patchOf(obj *object, patch string) cluster.PatchRequest {
	return cluster.PatchRequest{GVK: obj.GroupVersionKind(), Namespace: obj.GetNamespace(), Name: obj.GetName(), Type: types.MergePatchType, Patch: []byte(patch)}
}

func deletionOf(obj *object) cluster.DeleteRequest {
	return cluster.DeleteRequest{GVK: obj.GroupVersionKind(), Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

// shop selects the Secrets of the application that most tests use.
var shop = membersOf(secrets, "a", "shop")

// rig is a cache on unreliable watches on the fake, with the namespaces a and b. Its time is synctest's.
type rig struct {
	*testing.T
	ctx     context.Context
	server  *fake.Cluster
	watches *flaky.Cluster
	cache   *cache.Cluster
}

func withRig(t *testing.T, test func(r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, ctx: t.Context(), server: fake.New(fake.Config{Namespaces: []string{"a", "b"}})}
		r.watches = flaky.New(r.server, flaky.Config{})
		r.cache = cache.New(r.watches, cache.Options{})
		defer r.cache.Close()
		test(r)
	})
}

func (r *rig) replaceCache(inner cluster.Cluster) {
	r.cache = cache.New(inner, cache.Options{})
	r.Cleanup(r.cache.Close)
}

func (r *rig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// add creates objects as someone else would.
func (r *rig) add(objs ...*object) {
	r.Helper()
	for _, obj := range objs {
		require.NoError(r, r.server.Add(obj))
	}
	synctest.Wait()
}

func (r *rig) addToShop(names ...string) {
	r.Helper()
	for _, name := range names {
		r.add(member(secrets, "a", name, "shop"))
	}
}

func (r *rig) addInventory(app string) inventory.Store {
	r.Helper()
	store := inventory.Store{Cluster: r.server, App: app, Destination: "a", Namespace: "a", FieldManager: "test"}
	_, err := store.Change(r.ctx, inventory.Inventory{}, inventory.Contents{Pairs: []inventory.Pair{inventory.PairOf(cluster.Key{Kind: "Secret", Namespace: "a"})}}, inventory.Contents{})
	require.NoError(r, err)
	return store
}

func (r *rig) remove(name string) {
	r.Helper()
	require.NoError(r, r.server.Remove(cluster.Key{Kind: "Secret", Namespace: "a", Name: name}))
	synctest.Wait()
}

// names returns those that a list through the cache gives.
func (r *rig) names(req cluster.ListRequest) string {
	r.Helper()
	list, err := r.cache.List(r.ctx, req)
	require.NoError(r, err)
	var names []string
	for _, item := range list.Items {
		names = append(names, item.GetName())
	}
	synctest.Wait()
	return strings.Join(names, " ")
}

// requests returns what the server is asked during some work.
func (r *rig) requests(work func()) (sent []string) {
	synctest.Wait()
	r.server.ResetRequests()
	work()
	synctest.Wait()
	for _, req := range r.server.Requests() {
		sent = append(sent, req.String())
	}
	return sent
}

// remembers expects a list to be answered without the server.
func (r *rig) remembers(want string, req cluster.ListRequest) {
	r.Helper()
	require.Empty(r, r.requests(func() { require.Equal(r, want, r.names(req)) }))
}

// asks expects a list to go to the server.
func (r *rig) asks(want string, req cluster.ListRequest) {
	r.Helper()
	require.NotEmpty(r, r.requests(func() { require.Equal(r, want, r.names(req)) }))
}

// watch begins at the resource version of a list, once the cache has started.
func (r *rig) watch(req cluster.ListRequest) watch.Interface {
	r.Helper()
	r.names(req)
	list, err := r.cache.List(r.ctx, req)
	require.NoError(r, err)
	req.Options.ResourceVersion = list.GetResourceVersion()
	stream, err := r.cache.Watch(r.ctx, cluster.WatchRequest{GVK: req.GVK, Namespace: req.Namespace, Options: req.Options})
	require.NoError(r, err)
	r.Cleanup(stream.Stop)
	return stream
}

// arrived describes the events that a watch has ready.
func arrived(stream watch.Interface) (events []string) {
	for {
		synctest.Wait()
		select {
		case event, open := <-stream.ResultChan():
			if obj, ok := event.Object.(*object); ok {
				events = append(events, strings.TrimSpace(fmt.Sprint(event.Type, " ", obj.GetName())))
			} else if open {
				events = append(events, string(apierrors.ReasonForError(apierrors.FromObject(event.Object))))
			} else {
				return append(events, "end")
			}
		default:
			return events
		}
	}
}
