package fleet_test

import (
	"context"
	"fmt"
	"log"

	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/argocd/fleet"
)

const exampleDocuments = `
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: shops}
spec:
  generators: [{list: {elements: [{region: east}, {region: west}]}}]
  template:
    metadata: {name: "shop-{{region}}"}
    spec:
      destination: {name: "{{region}}", namespace: shop}
      source: {repoURL: "https://git.example/shop.git", path: deploy}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: database, annotations: {argocd.argoproj.io/sync-wave: "-1"}}
spec:
  destination: {name: in-cluster, namespace: database}
  source: {repoURL: "https://git.example/database.git", path: deploy}
`

func Example() {
	applications, err := fleet.New(fleet.Config{
		Documents: func(context.Context) ([]argocd.Document, error) {
			return argocd.ParseDocuments("apps.yaml", []byte(exampleDocuments))
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	// Render would also fetch and render them, for Tree.Sync.
	tree, err := applications.List(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	for _, app := range tree.Apps {
		fmt.Println(app.Name, "on", app.Application.App.DestinationCluster.Name, "after", app.After)
	}
	// Output:
	// database on in-cluster after []
	// shop-east on east after [database]
	// shop-west on west after [database]
}
