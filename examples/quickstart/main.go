// Quickstart syncs a three-wave application to an in-memory cluster, and prints the plan and the result.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
)

const manifests = `
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations: {argocd.argoproj.io/sync-wave: "-1"}
data: {currency: EUR}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: "nginx:1.29"}]
---
apiVersion: v1
kind: Service
metadata:
  name: web
  annotations: {argocd.argoproj.io/sync-wave: "1"}
spec:
  selector: {app: web}
  ports: [{port: 80}]
`

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	sc, err := sync.NewSyncContext(sync.Config{
		App:      sync.App{Name: "shop", Namespace: "shop"},
		Cluster:  fake.New(fake.Config{Namespaces: []string{"shop"}}), // kube.New for a real one
		Renderer: render.Bytes("shop.yaml", []byte(manifests)),        // render.Dir for a directory
	})
	if err != nil {
		return err
	}
	request := sync.Request{Prune: true, Wait: true}

	plan, err := sc.Plan(ctx, request)
	if err != nil {
		return err
	}
	fmt.Print(plan)

	result, err := sc.Sync(ctx, request)
	if err != nil {
		return err
	}
	fmt.Printf("\n%s: %s\n", result.State.Phase, result.State.Message)

	status, err := sc.Compare(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("shop is %s and %s\n", status.Sync, status.Health)
	return nil
}
