package kube_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/kube"
)

const widgetsPath = "/apis/example.com/v1/namespaces/shop/widgets"

func TestRequestsReachTheRightURL(t *testing.T) {
	generated := object(widget, "shop", "")
	generated.SetGenerateName("a-")
	for _, tc := range []struct {
		verb   string
		object *unstructured.Unstructured
		want   string
	}{
		{"get", object(widget, "shop", "a"), "GET " + widgetsPath + "/a"},
		{"get", object(widget, "shop", "a:b c?d#e"), "GET " + widgetsPath + "/a:b%20c%3Fd%23e"},
		{"get", object(widget.GroupKind().WithVersion(""), "shop", "a"), "GET " + widgetsPath + "/a"},
		{"create", generated, "POST " + widgetsPath},
		{"update", object(widget, "shop", "a"), "PUT " + widgetsPath + "/a"},
		{"patch", object(widget, "shop", "a"), "PATCH " + widgetsPath + "/a"},
		{"delete", object(zone, "ignored/anyway", "a"), "DELETE /apis/geo.example.com/v1/zones/a"},
		{"list", object(widget, "", ""), "GET /apis/example.com/v1/widgets?limit=500"},
		{"list metadata", object(zone, "ignored", ""), "GET /apis/geo.example.com/v1/zones?limit=500"},
		{"watch", object(widget, "shop", ""), "GET " + widgetsPath + "?watch=true"},
	} {
		t.Run(tc.want, func(t *testing.T) {
			s := newServer(nil)
			require.NoError(t, verbs[tc.verb](t.Context(), connect(t, configFor(s), kube.Options{}), tc.object))
			_, requests := s.seen()
			assert.Equal(t, []string{tc.want}, requests)
		})
	}
}

func TestSubresourcesAndOptionsArePassedOn(t *testing.T) {
	s := newServer(nil)
	c := connect(t, configFor(s), kube.Options{})
	_, err := c.Update(t.Context(), cluster.UpdateRequest{
		Object: object(widget, "shop", "a"), Subresource: "status", Options: metav1.UpdateOptions{DryRun: []string{"All"}},
	})
	require.NoError(t, err)
	patch := cluster.PatchRequest{
		GVK: widget, Namespace: "shop", Name: "a", Subresource: "scale", Type: types.ApplyPatchType, Patch: []byte("{}"),
		Options: metav1.PatchOptions{FieldManager: "me", FieldValidation: "Strict"},
	}
	_, err = c.Patch(t.Context(), patch)
	require.NoError(t, err)
	patch.Subresource = "../b"
	_, err = c.Patch(t.Context(), patch)
	assert.ErrorContains(t, err, `the subresource "../b"`)

	_, requests := s.seen()
	assert.Equal(t, []string{
		"PUT " + widgetsPath + "/a/status?dryRun=All",
		"PATCH " + widgetsPath + "/a/scale?fieldManager=me&fieldValidation=Strict",
	}, requests)
}

func TestMalformedRequestsAreNotSent(t *testing.T) {
	const named, all = "get,update,patch,delete", "get,create,update,patch,delete,list,list metadata,watch"
	for _, tc := range []struct {
		verbs  string
		object *unstructured.Unstructured
		want   string
	}{
		{named + ",create", object(widget, "", "a"), "names no namespace"},
		{named, object(widget, "shop", ""), "has no name"},
		{named, object(zone, "", ""), "has no name"},
		{"create", object(widget, "shop", ""), "a name or a generateName"},
		{named, object(widget, "shop", ".."), `the name ".."`},
		{named, object(widget, "shop", "a/status"), `the name "a/status"`},
		{named, object(widget, "shop", "a%2Fb"), `the name "a%2Fb"`},
		{all, object(widget, "shop/../other", "a"), `the namespace "shop/../other"`},
		{all, object(widget.GroupVersion().WithKind(""), "shop", "a"), "kind"},
		{"create,update", object(schema.GroupVersionKind{Kind: "Widget"}, "shop", "a"), "apiVersion"},
		{"create,update", nil, "no object"},
	} {
		for name := range strings.SplitSeq(tc.verbs, ",") {
			t.Run(name+"/"+tc.want, func(t *testing.T) {
				s := newServer(nil)
				err := verbs[name](t.Context(), connect(t, configFor(s), kube.Options{}), tc.object)
				assert.ErrorContains(t, err, tc.want)
				assert.True(t, apierrors.IsBadRequest(err) || apierrors.IsInvalid(err))
				_, requests := s.seen()
				assert.Empty(t, requests)
			})
		}
	}
}

func TestClusterScopedObjectIsSentWithoutNamespaceAndLeftAsItIs(t *testing.T) {
	for _, name := range []string{"create", "update"} {
		var sent unstructured.Unstructured
		c := connect(t, configFor(newServer(func(w http.ResponseWriter, r *http.Request) {
			assert.NoError(t, json.NewDecoder(r.Body).Decode(&sent))
			succeed(w, r)
		})), kube.Options{})
		given := object(zone, "shop", "a")
		require.NoError(t, verbs[name](t.Context(), c, given))
		assert.Equal(t, object(zone, "", "a"), &sent)
		assert.Equal(t, object(zone, "shop", "a"), given)
	}
}

func TestNotFoundIsExplained(t *testing.T) {
	missing := func(resource, name string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			refuse(w, apierrors.NewNotFound(schema.GroupResource{Resource: resource}, name))
		}
	}
	plainNotFound := func(err error) bool { return apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) }
	for name, tc := range map[string]struct {
		answer      http.HandlerFunc
		nowServed   []cluster.Resource
		outcome     func(error) bool
		discoveries int
	}{
		"object missing":        {missing("widgets", "a"), nil, plainNotFound, 1},
		"namespace missing":     {missing("namespaces", "shop"), nil, plainNotFound, 1},
		"group gone":            {http.NotFound, nil, meta.IsNoMatchError, 2},
		"kind gone from group":  {missing("", ""), nil, meta.IsNoMatchError, 2},
		"group now unavailable": {http.NotFound, []cluster.Resource{stale(widget)}, apierrors.IsServiceUnavailable, 2},
		"kind still listed":     {http.NotFound, []cluster.Resource{widgets}, plainNotFound, 2},
		"kind defined anew": {
			func(w http.ResponseWriter, r *http.Request) {
				if strings.HasPrefix(r.URL.Path, "/apis/example.com/v1/widgetries") {
					succeed(w, r)
				} else {
					http.NotFound(w, r)
				}
			},
			[]cluster.Resource{{GVK: widget, Plural: "widgetries"}}, func(err error) bool { return err == nil }, 2,
		},
	} {
		for verbName, send := range verbs {
			t.Run(name+"/"+verbName, func(t *testing.T) {
				s := newServer(tc.answer)
				c := connect(t, configFor(s), kube.Options{MaxInFlight: 1})
				_, err := c.Discover(t.Context(), cluster.DiscoverRequest{})
				require.NoError(t, err)
				s.serve(tc.nowServed...)
				err = send(t.Context(), c, object(widget, "shop", "a"))
				assert.True(t, tc.outcome(err), "error: %v", err)
				discoveries, _ := s.seen()
				assert.Equal(t, tc.discoveries, discoveries)
			})
		}
	}
}
