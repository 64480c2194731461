package kustomize_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/kustomize"
)

func ExampleNew() {
	repository := fstest.MapFS{
		"base/kustomization.yaml": {Data: []byte("resources: [service.yaml]")},
		"base/service.yaml":       {Data: []byte("{apiVersion: v1, kind: Service, metadata: {name: web}}")},
		"prod/kustomization.yaml": {Data: []byte("resources: [../base]\nconfigMapGenerator: [{name: settings, options: {disableNameSuffixHash: true}}]")},
	}
	renderer := kustomize.New(repository, "prod", kustomize.Options{NamePrefix: "shop-"})
	result, err := renderer.Render(context.Background(), render.Request{})
	if err != nil {
		log.Fatal(err)
	}
	for _, m := range result.Manifests {
		fmt.Println(m.Origin, m.Object.GetKind(), m.Object.GetName())
	}
	// Output:
	// prod/kustomization.yaml ConfigMap shop-settings
	// base/service.yaml Service shop-web
}
