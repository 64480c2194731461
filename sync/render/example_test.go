package render_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/sync/render"
)

func ExampleDir() {
	fsys := fstest.MapFS{
		"app.yaml":    {Data: []byte("# The shop.\napiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n")},
		"values.yaml": {Data: []byte("replicas: 3\n")},
	}
	result, err := render.Dir(fsys, render.DirOptions{Name: "deploy"}).Render(context.Background(), render.Request{})
	if err != nil {
		log.Fatal(err)
	}
	for _, m := range result.Manifests {
		fmt.Println(m.Origin, m.Object.GetKind(), m.Object.GetName())
	}
	for _, skipped := range result.Skipped {
		fmt.Printf("skipped %s: %s\n", skipped.File, skipped.Reason)
	}
	// Output:
	// deploy/app.yaml:2 Namespace shop
	// skipped deploy/values.yaml: it does not look like a manifest
}

func ExampleBytes() {
	_, err := render.Bytes("stdin", []byte(`apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    monitored: true
`)).Render(context.Background(), render.Request{})
	fmt.Println(err)
	// Output: stdin:6: Namespace/shop: metadata.labels["monitored"] is a boolean, not a string: put it in quotes
}

func ExampleObjects() {
	renderer := render.Objects(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "settings"}})
	result, err := renderer.Render(context.Background(), render.Request{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Manifests[0].Object.Object)
	// Output: map[apiVersion:v1 kind:ConfigMap metadata:map[name:settings]]
}
