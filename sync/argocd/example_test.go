package argocd_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
)

const documents = `
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop, namespace: argocd}
spec:
  project: retail
  destination: {name: prod, namespace: shop}
  source: {repoURL: "https://git.example.com/retail/shop", path: .}
  syncPolicy:
    automated: {prune: true}
    syncOptions: [CreateNamespace=true]
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: retail}
spec:
  sourceRepos: ["https://git.example.com/retail/*"]
  destinations: [{name: prod, namespace: shop}]
  clusterResourceWhitelist: [{group: "", kind: Namespace}]
`

func Example() {
	apps, err := argocd.ParseApplications("shop.yaml", []byte(documents))
	if err != nil {
		log.Fatal(err)
	}
	projects, err := argocd.ParseProjects("shop.yaml", []byte(documents))
	if err != nil {
		log.Fatal(err)
	}

	// Without a Renderer of its own, the application would be rendered from its repository.
	checkout := fstest.MapFS{"settings.yaml": {Data: []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}")}}
	base := sync.Config{Cluster: fake.New(fake.Config{}), Renderer: render.Dir(checkout, render.DirOptions{})}
	setup, err := argocd.Configure(base, apps[0], &projects[0], argocd.Options{})
	if err != nil {
		log.Fatal(err)
	}

	sc, err := sync.NewSyncContext(setup.Config)
	if err != nil {
		log.Fatal(err)
	}
	result, err := sc.Sync(context.Background(), setup.Request)
	fmt.Println(setup.Request.Prune, result.State.Phase, err)
	// Output: true Succeeded <nil>
}
