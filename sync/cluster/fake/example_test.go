package fake_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func Example() {
	c := fake.New(fake.Config{Namespaces: []string{"shop"}})
	web := cluster.Key{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"}

	c.Hold(web)
	if err := c.Add(&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"}}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(health.Assess(c.Object(web)).Status)

	c.Release(web)
	fmt.Println(health.Assess(c.Object(web)).Status)
	// Output:
	// Progressing
	// Healthy
}

func ExampleCluster_InterceptReply() {
	c := fake.New(fake.Config{})
	settings := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1",
		"kind":       "ConfigMap",
		"metadata":   map[string]any{"namespace": "default", "name": "settings"},
	}}
	remove := c.InterceptReply(func(fake.Request) error { return errors.New("connection reset") })

	_, err := c.Create(context.Background(), cluster.CreateRequest{Object: settings})
	fmt.Println(err)
	remove()
	_, err = c.Create(context.Background(), cluster.CreateRequest{Object: settings})
	fmt.Println(err)
	fmt.Println(c.Writes())
	// Output:
	// connection reset
	// configmaps "settings" already exists
	// [create ConfigMap default/settings create ConfigMap default/settings]
}

func ExampleCluster_RESTConfig() {
	c := fake.New(fake.Config{Namespaces: []string{"shop"}})
	api, err := client.New(c.RESTConfig(), client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	web := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"}}
	if err := api.Create(context.Background(), web); err != nil {
		log.Fatal(err)
	}
	fmt.Println(web.Status.ReadyReplicas)

	c.Forbid(fake.VerbDelete, appsv1.SchemeGroupVersion.WithKind("Deployment").GroupKind(), "shop")
	fmt.Println(api.Delete(context.Background(), web))
	fmt.Println(c.Writes())
	// Output:
	// 1
	// deployments.apps "web" is forbidden: the user cannot delete resource "deployments" in API group "apps" in the namespace "shop"
	// [create apps/Deployment shop/web delete apps/Deployment shop/web]
}
