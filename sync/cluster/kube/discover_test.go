package kube_test

import (
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery/cached/memory"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/kube"
)

// legacyServer has no aggregated discovery. It lists the groups, and serves widgets besides what routes add.
func legacyServer(routes map[string]http.HandlerFunc, groups ...metav1.APIGroup) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/apis", answer(metav1.APIGroupList{Groups: groups}))
	mux.HandleFunc("/apis/example.com/v1", answer(resourceList(widgets)))
	mux.HandleFunc(widgetsPath+"/", succeed)
	for path, handler := range routes {
		mux.HandleFunc(path, handler)
	}
	return mux
}

func answer(body any) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { reply(w, "application/json", body) }
}

// group prefers the last of its versions.
func group(name string, versions ...string) metav1.APIGroup {
	g := metav1.APIGroup{Name: name}
	for _, v := range versions {
		g.PreferredVersion = metav1.GroupVersionForDiscovery{GroupVersion: name + "/" + v, Version: v}
		g.Versions = append(g.Versions, g.PreferredVersion)
	}
	return g
}

func TestDiscoverListsEachKindOncePreferredVersionFirst(t *testing.T) {
	c := connect(t, configFor(legacyServer(map[string]http.HandlerFunc{
		"/apis/example.com/v2": answer(metav1.APIResourceList{APIResources: []metav1.APIResource{
			{Name: "processedwidgets", Kind: "Widget", Verbs: []string{"create"}},
			{Name: "widgets", Kind: "Widget", Verbs: []string{"create", "list"}},
			{Name: "widgets/scale", Kind: "Scale"},
		}}),
		"/apis/geo.example.com/v1": answer(resourceList(zones)),
	}, group(zone.Group, "v1"), group(widget.Group, "v1", "v2"))), kube.Options{})

	found, err := c.Discover(t.Context(), cluster.DiscoverRequest{})
	require.NoError(t, err)
	preferred := cluster.Resource{GVK: widget.GroupKind().WithVersion("v2"), Plural: "widgets"}
	assert.Equal(t, &cluster.Discovery{Resources: []cluster.Resource{preferred, widgets, zones}}, found)
}

func TestBrokenGroupHarmsNothingElse(t *testing.T) {
	aggregated := newServer(nil)
	aggregated.serve(widgets, stale(zone))
	legacy := func(zones http.HandlerFunc) http.Handler {
		return legacyServer(map[string]http.HandlerFunc{"/apis/geo.example.com/v1": zones}, group(widget.Group, "v1"), group(zone.Group, "v1"))
	}
	for name, handler := range map[string]http.Handler{
		"stale":       aggregated,
		"unavailable": legacy(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }),
		"not found":   legacy(http.NotFound),
		"hanging":     legacy(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := connect(t, configFor(handler), kube.Options{MaxInFlight: 1})
				found, err := c.Discover(t.Context(), cluster.DiscoverRequest{})
				require.NoError(t, err)
				assert.Equal(t, []cluster.Resource{widgets}, found.Resources)
				assert.Len(t, found.Failed, 1)
				assert.Error(t, found.Failed[zone.GroupVersion()])

				assert.NoError(t, get(t.Context(), c, widget))
				assert.True(t, apierrors.IsServiceUnavailable(get(t.Context(), c, zone)))
				assert.True(t, meta.IsNoMatchError(get(t.Context(), c, widget.GroupVersion().WithKind("Gadget"))))
			})
		})
	}
}

func TestLegacyDiscoveryKeepsTheBound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var held atomic.Int32
		release := make(chan struct{})
		c := connect(t, configFor(legacyServer(map[string]http.HandlerFunc{
			"/apis/many/": func(w http.ResponseWriter, r *http.Request) {
				held.Add(1)
				<-release
				answer(metav1.APIResourceList{})(w, r)
			},
		}, group("many", "v1", "v2", "v3", "v4"))), kube.Options{MaxInFlight: 2})
		result := inBackground(func() error { return refresh(t.Context(), c) })
		synctest.Wait()
		assert.EqualValues(t, 2, held.Load())
		close(release)
		require.NoError(t, <-result)
	})
}

func TestFailedDiscoveryIsNeitherNotFoundNorRemembered(t *testing.T) {
	for status, outcome := range map[int]func(error) bool{
		http.StatusNotFound:     apierrors.IsServiceUnavailable,
		http.StatusUnauthorized: apierrors.IsUnauthorized,
	} {
		healthy, broken := newServer(nil), true
		c := connect(t, configFor(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if broken {
				w.WriteHeader(status)
			} else {
				healthy.ServeHTTP(w, r)
			}
		})), kube.Options{})
		err := get(t.Context(), c, widget)
		assert.True(t, outcome(err), err)
		assert.False(t, apierrors.IsNotFound(err))
		broken = false
		require.NoError(t, get(t.Context(), c, widget))

		broken = true
		require.Error(t, refresh(t.Context(), c))
		found, err := c.Discover(t.Context(), cluster.DiscoverRequest{})
		require.NoError(t, err)
		assert.Len(t, found.Resources, 2, "the last good answer stays")
	}
}

func TestCachedDiscoveryClientIsInvalidated(t *testing.T) {
	uncached := fakeDiscovery(resourceList(widgets))
	clients := fakeClients(object(zone, "", "a"))
	clients.Discovery = memory.NewMemCacheClient(uncached)
	c := fromClients(t, clients)
	require.True(t, meta.IsNoMatchError(get(t.Context(), c, zone)))
	uncached.Resources = append(uncached.Resources, resourceList(zones))
	assert.NoError(t, get(t.Context(), c, zone))
}

func TestDiscoveryTakesOneRoundTrip(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		distant := newServer(nil)
		c := connect(t, configFor(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(time.Second)
			distant.ServeHTTP(w, r)
		})), kube.Options{})
		began := time.Now()
		require.NoError(t, refresh(t.Context(), c))
		assert.Equal(t, time.Second, time.Since(began))
	})
}
