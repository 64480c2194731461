package helm_test

import (
	"context"
	"fmt"
	"testing/fstest"

	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/helm"
)

// Inputs are checked before Helm runs.
func ExampleNew() {
	repository := fstest.MapFS{
		"charts/shop/Chart.yaml": {Data: []byte("{apiVersion: v2, name: shop, version: 1.0.0}")},
		"envs/prod.yaml":         {Data: []byte("replicas: 3")},
	}
	renderer := helm.New(repository, "charts/shop", helm.Options{
		ReleaseName: "shop",
		Namespace:   "shop",
		ValueFiles:  []helm.File{{Path: "/envs/prod.yaml"}, {Path: "../../envs/europe.yaml"}},
		Parameters:  []helm.Parameter{{Name: "image.tag", Value: "1.10"}},
	})
	_, err := renderer.Render(context.Background(), render.Request{})
	fmt.Println(err)
	// Output: charts/shop: values file: read envs/europe.yaml: file does not exist
}
