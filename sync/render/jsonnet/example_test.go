package jsonnet_test

import (
	"context"
	"fmt"
	"testing/fstest"

	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/jsonnet"
)

func ExampleNew() {
	repository := fstest.MapFS{
		"shop/main.jsonnet": {Data: []byte(`function(stage) {apiVersion: 'v1', kind: 'Namespace', metadata: {name: 'shop-' + stage}}`)},
	}
	renderer := jsonnet.New(repository, "shop", jsonnet.Options{TLAs: []jsonnet.Variable{{Name: "stage", Value: "prod"}}})
	result, err := renderer.Render(context.Background(), render.Request{})
	if err != nil {
		panic(err)
	}
	fmt.Println(result.Manifests[0].Origin, result.Manifests[0].Object.GetName())
	// Output: shop/main.jsonnet shop-prod
}
