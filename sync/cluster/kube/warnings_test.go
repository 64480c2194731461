package kube_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/discovery"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/kube"
)

func TestAWarningThatRepeatsASecretIsWithheld(t *testing.T) {
	secret := schema.GroupVersionKind{Version: "v1", Kind: "Secret"}
	server := newServer(func(w http.ResponseWriter, r *http.Request) {
		for _, text := range []string{"hunter2 is weak", `unknown field "a b"`, "deprecated"} {
			header, err := net.NewWarningHeader(299, "-", text)
			assert.NoError(t, err)
			w.Header().Add("Warning", header)
		}
		succeed(w, r)
	})
	var got warnings
	config := configFor(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/api" {
			server.ServeHTTP(w, r)
			return
		}
		reply(w, discovery.AcceptV2, apidiscoveryv2.APIGroupDiscoveryList{Items: []apidiscoveryv2.APIGroupDiscovery{{
			Versions: []apidiscoveryv2.APIVersionDiscovery{{Version: "v1", Resources: []apidiscoveryv2.APIResourceDiscovery{{
				Resource: "secrets", Scope: apidiscoveryv2.ScopeNamespace, ResponseKind: new(metav1.GroupVersionKind(secret)),
			}}}},
		}}})
	}))
	config.WarningHandler = &got
	c, obj := connect(t, config, kube.Options{}), object(secret, "shop", "a")
	obj.Object["data"], obj.Object["a b"] = map[string]any{"password": "aHVudGVyMg=="}, ""
	patch, err := obj.MarshalJSON()
	require.NoError(t, err)

	_, err = c.Create(t.Context(), cluster.CreateRequest{Object: obj})
	require.NoError(t, err)
	_, err = c.Update(t.Context(), cluster.UpdateRequest{Object: obj})
	require.NoError(t, err)
	_, err = c.Patch(t.Context(), cluster.PatchRequest{GVK: secret, Namespace: "shop", Name: "a", Type: types.MergePatchType, Patch: patch})
	require.NoError(t, err)
	each := warnings{"a warning's text is withheld because it shows a value of a Secret", `unknown field "***"`, "deprecated"}
	assert.Equal(t, slices.Repeat(each, 3), got)
}
