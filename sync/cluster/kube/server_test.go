package kube_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/kube"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	widget  = schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"}
	widgets = cluster.Resource{GVK: widget, Plural: "widgets", Namespaced: true}
	zone    = schema.GroupVersionKind{Group: "geo.example.com", Version: "v1", Kind: "Zone"}
	zones   = cluster.Resource{GVK: zone, Plural: "zones"}
)

// server speaks aggregated discovery, and leaves all other requests to a handler.
type server struct {
	// objects answers with one widget if it is nil.
	objects http.HandlerFunc
	// afterSnapshot runs between reading the served kinds and answering with them.
	afterSnapshot func(*http.Request)

	mu          sync.Mutex
	served      []cluster.Resource
	discoveries int
	requests    []string
}

func newServer(objects http.HandlerFunc) *server {
	return &server{objects: objects, served: []cluster.Resource{widgets, zones}}
}

func (s *server) serve(resources ...cluster.Resource) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.served = resources
}

// seen returns how often discovery was read, and every other request.
func (s *server) seen() (discoveries int, requests []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.discoveries, slices.Clone(s.requests)
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/api":
		reply(w, discovery.AcceptV2, apidiscoveryv2.APIGroupDiscoveryList{})
	case "/apis":
		groups := s.snapshot()
		if s.afterSnapshot != nil {
			s.afterSnapshot(r)
		}
		reply(w, discovery.AcceptV2, groups)
	default:
		s.mu.Lock()
		s.requests = append(s.requests, r.Method+" "+r.URL.RequestURI())
		s.mu.Unlock()
		if s.objects != nil {
			s.objects(w, r)
		} else {
			succeed(w, r)
		}
	}
}

func (s *server) snapshot() (groups apidiscoveryv2.APIGroupDiscoveryList) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.discoveries++
	for _, r := range s.served {
		resource := apidiscoveryv2.APIResourceDiscovery{
			Resource: r.Plural, ResponseKind: new(metav1.GroupVersionKind(r.GVK)), Scope: apidiscoveryv2.ScopeCluster,
		}
		if r.Namespaced {
			resource.Scope = apidiscoveryv2.ScopeNamespace
		}
		version := apidiscoveryv2.APIVersionDiscovery{Version: r.GVK.Version, Resources: []apidiscoveryv2.APIResourceDiscovery{resource}}
		if r.Plural == "" {
			version.Freshness = apidiscoveryv2.DiscoveryFreshnessStale
		}
		groups.Items = append(groups.Items, apidiscoveryv2.APIGroupDiscovery{
			ObjectMeta: metav1.ObjectMeta{Name: r.GVK.Group}, Versions: []apidiscoveryv2.APIVersionDiscovery{version},
		})
	}
	return groups
}

// stale is how a server is told to report the group version of gvk as unavailable.
func stale(gvk schema.GroupVersionKind) cluster.Resource { return cluster.Resource{GVK: gvk} }

// inMemory is a transport without a network, which a synctest bubble can wait for.
type inMemory struct{ http.Handler }

func (m inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	m.ServeHTTP(recorder, r)
	return recorder.Result(), r.Context().Err()
}

func configFor(h http.Handler) *rest.Config {
	return &rest.Config{Host: "http://127.0.0.1", Transport: inMemory{h}}
}

func connect(t *testing.T, config *rest.Config, options kube.Options) *kube.Cluster {
	t.Helper()
	c, err := kube.New(config, options)
	require.NoError(t, err)
	return c
}

func listen(t *testing.T, h http.Handler) *rest.Config {
	listener := httptest.NewServer(h)
	t.Cleanup(listener.Close)
	return &rest.Config{Host: listener.URL}
}

func reply(w http.ResponseWriter, contentType string, body any) {
	w.Header().Set("Content-Type", contentType)
	_ = json.NewEncoder(w).Encode(body)
}

// succeed gives an answer that passes for an object and for an empty list.
func succeed(w http.ResponseWriter, _ *http.Request) {
	reply(w, "application/json", object(widget, "shop", "a"))
}

func refuse(w http.ResponseWriter, err *apierrors.StatusError) {
	status := err.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status)
}

func object(gvk schema.GroupVersionKind, namespace, name string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(gvk)
	obj.SetNamespace(namespace)
	obj.SetName(name)
	return obj
}

// verb sends one sort of request about an object, or about its kind and namespace.
type verb func(context.Context, *kube.Cluster, *unstructured.Unstructured) error

var verbs = map[string]verb{
	"get": func(ctx context.Context, c *kube.Cluster, o *unstructured.Unstructured) error {
		_, err := c.Get(ctx, cluster.GetRequest{GVK: o.GroupVersionKind(), Namespace: o.GetNamespace(), Name: o.GetName()})
		return err
	},
	"create": func(ctx context.Context, c *kube.Cluster, o *unstructured.Unstructured) error {
		_, err := c.Create(ctx, cluster.CreateRequest{Object: o})
		return err
	},
	"update": func(ctx context.Context, c *kube.Cluster, o *unstructured.Unstructured) error {
		_, err := c.Update(ctx, cluster.UpdateRequest{Object: o})
		return err
	},
	"patch": func(ctx context.Context, c *kube.Cluster, o *unstructured.Unstructured) error {
		_, err := c.Patch(ctx, cluster.PatchRequest{
			GVK: o.GroupVersionKind(), Namespace: o.GetNamespace(), Name: o.GetName(), Type: types.MergePatchType, Patch: []byte("{}"),
		})
		return err
	},
	"delete": func(ctx context.Context, c *kube.Cluster, o *unstructured.Unstructured) error {
		return c.Delete(ctx, cluster.DeleteRequest{GVK: o.GroupVersionKind(), Namespace: o.GetNamespace(), Name: o.GetName()})
	},
	"list": func(ctx context.Context, c *kube.Cluster, o *unstructured.Unstructured) error {
		_, err := c.List(ctx, cluster.ListRequest{GVK: o.GroupVersionKind(), Namespace: o.GetNamespace()})
		return err
	},
	"list metadata": func(ctx context.Context, c *kube.Cluster, o *unstructured.Unstructured) error {
		_, err := c.List(ctx, cluster.ListRequest{GVK: o.GroupVersionKind(), Namespace: o.GetNamespace(), MetadataOnly: true})
		return err
	},
	"watch": func(ctx context.Context, c *kube.Cluster, o *unstructured.Unstructured) error {
		stream, err := c.Watch(ctx, cluster.WatchRequest{GVK: o.GroupVersionKind(), Namespace: o.GetNamespace()})
		if err == nil {
			stream.Stop()
		}
		return err
	},
}

func get(ctx context.Context, c *kube.Cluster, gvk schema.GroupVersionKind) error {
	return verbs["get"](ctx, c, object(gvk, "shop", "a"))
}

// inBackground runs f in a goroutine, and returns where its error will arrive.
func inBackground(f func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- f() }()
	return result
}
