package kube_test

import (
	"context"
	"fmt"
	"log"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	discoveryfake "k8s.io/client-go/discovery/fake"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/kube"
)

// For a real server, call kube.New(restConfig, kube.Options{}). This example brings client-go's fakes instead.
func Example() {
	settings := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1",
		"kind":       "ConfigMap",
		"metadata":   map[string]any{"namespace": "shop", "name": "settings"},
	}}
	served := []*metav1.APIResourceList{{
		GroupVersion: "v1",
		APIResources: []metav1.APIResource{{Name: "configmaps", Kind: "ConfigMap", Namespaced: true}},
	}}
	c, err := kube.NewFromClients(kube.Clients{
		Dynamic:   dynamicfake.NewSimpleDynamicClient(runtime.NewScheme(), settings),
		Discovery: &discoveryfake.FakeDiscovery{Fake: &clienttesting.Fake{Resources: served}},
	}, kube.Options{})
	if err != nil {
		log.Fatal(err)
	}

	ctx := context.Background()
	list, err := c.List(ctx, cluster.ListRequest{GVK: settings.GroupVersionKind(), Namespace: "shop"})
	if err != nil {
		log.Fatal(err)
	}
	for _, item := range list.Items {
		fmt.Println(cluster.KeyOf(&item))
	}

	widget := schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"}
	if _, err := c.List(ctx, cluster.ListRequest{GVK: widget}); meta.IsNoMatchError(err) {
		fmt.Println(err)
	}
	// Output:
	// ConfigMap shop/settings
	// the cluster does not serve the kind Widget in example.com/v1
}
