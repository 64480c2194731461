package source_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/source"
)

func ExampleLocal() {
	checkout := fstest.MapFS{
		"base/kustomization.yaml": {Data: []byte("resources: [settings.yaml]")},
		"base/settings.yaml":      {Data: []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}")},
		"prod/kustomization.yaml": {Data: []byte("resources: [../base]")},
	}
	renderer, err := source.Local(checkout, source.Spec{Path: "prod", Kustomize: &source.Kustomize{
		NamePrefix:   "prod-",
		CommonLabels: map[string]string{"app": "$ARGOCD_APP_NAME"},
	}}, source.Options{App: "shop"})
	if err != nil {
		log.Fatal(err)
	}
	result, err := renderer.Render(context.Background(), render.Request{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Manifests[0].Object.GetName(), result.Manifests[0].Object.GetLabels())
	// Output: prod-settings map[app:shop]
}

func ExampleNew_tenant() {
	_, err := source.New([]source.Spec{{RepoURL: "/srv/git/private", Path: ".", Plugin: &source.Plugin{Name: "sh"}}},
		source.Options{Plugins: map[string]source.Command{"cue": {Args: []string{"cue", "export"}}}})
	fmt.Println(err)
	// Output:
	// sources[0].repoURL: is on the local disk, which is not allowed: give an https:// or SSH address
	// sources[0].plugin.name: "sh" is not among the configured plugins ["cue"]
}

func ExampleRecord() {
	shown, whole, err := source.Record([]source.Spec{{
		RepoURL: "https://token@git.example.com/shop", Path: "chart",
		Helm: &source.Helm{Parameters: []source.Parameter{{Name: "password", Value: "hunter2"}}},
	}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(shown))

	restored, err := source.Restore(shown, whole)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(restored[0].Helm.Parameters[0].Value)
	// Output:
	// {"sources":[{"repoURL":"https://git.example.com/shop","path":"chart","helm":{"parameters":[{"name":"password","value":"(hidden)"}]}}],"hidden":true}
	// hunter2
}
