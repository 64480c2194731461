package appset_test

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"testing/fstest"

	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/argocd/appset"
	"github.com/syncline-io/syncline/sync/render"
)

func ExampleExpand() {
	const set = `
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: services}
spec:
  goTemplate: true
  generators:
  - matrix:
      generators:
      - git: {repoURL: "https://git.example.com/shop.git", directories: [{path: services/*}]}
      - clusters: {selector: {matchLabels: {stage: live}}}
  template:
    metadata: {name: "{{ .path.basename }}-{{ .name }}"}
    spec:
      source: {repoURL: "https://git.example.com/shop.git", path: "{{ .path.path }}"}
      destination: {server: "{{ .server }}", namespace: shop}
`
	ctx := context.Background()
	documents, err := render.Bytes("set.yaml", []byte(set)).Render(ctx, render.Request{})
	if err != nil {
		log.Fatal(err)
	}
	expansion, err := appset.Expand(ctx, documents.Manifests[0], appset.Inputs{
		Repository: func(context.Context, string, string) (fs.FS, error) {
			return fstest.MapFS{"services/cart/app.yaml": {}, "services/search/app.yaml": {}}, nil
		},
		Clusters: []appset.Cluster{
			{Name: "oslo", Server: "https://oslo.example.com", Labels: map[string]string{"stage": "live"}},
			{Name: "lab", Server: "https://lab.example.com"},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, document := range expansion.Applications {
		data, err := document.Object.MarshalJSON()
		if err != nil {
			log.Fatal(err)
		}
		apps, err := argocd.ParseApplications(document.Origin.File, data)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(apps[0].App.Name, apps[0].Sources[0].Path, apps[0].App.DestinationCluster.Server)
	}
	// Output:
	// cart-oslo services/cart https://oslo.example.com
	// search-oslo services/search https://oslo.example.com
}
