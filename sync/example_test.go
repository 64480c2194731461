package sync_test

import (
	"context"
	"fmt"
	"log"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
)

const shop = `
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {argocd.argoproj.io/hook: PreSync}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: migrate, image: shop}]}}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {currency: EUR}
`

func Example() {
	ctx := context.Background()
	sc, err := sync.NewSyncContext(sync.Config{
		App:      sync.App{Name: "shop", Namespace: "shop", Options: []string{"CreateNamespace=true"}},
		Cluster:  fake.New(fake.Config{}),
		Renderer: render.Bytes("shop.yaml", []byte(shop)),
	})
	if err != nil {
		log.Fatal(err)
	}
	plan, err := sc.Plan(ctx, sync.Request{Prune: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(plan)

	result, err := sc.Sync(ctx, sync.Request{Prune: true})
	fmt.Println(result.State.Phase, result.State.Counts, err)
	// Output:
	// PreSync wave 0
	//   Create Namespace shop by server-side apply: missing [CreateNamespace=true on the application]
	//   Create batch/Job shop/migrate (hook) by client-side apply: runs in every operation
	// Sync wave 0
	//   Create ConfigMap shop/settings by client-side apply: missing
	// Succeeded 2 created <nil>
}

// A reconciler keeps the State in its resource's status, and returns RequeueAfter instead of looping.
func ExampleSyncContext_Step() {
	ctx := context.Background()
	c := fake.New(fake.Config{Namespaces: []string{"shop"}})
	migrate := cluster.Key{Group: "batch", Kind: "Job", Namespace: "shop", Name: "migrate"}
	c.Hold(migrate)
	sc, err := sync.NewSyncContext(sync.Config{
		App: sync.App{Name: "shop", Namespace: "shop"}, Cluster: c, Renderer: render.Bytes("shop.yaml", []byte(shop)),
	})
	if err != nil {
		log.Fatal(err)
	}

	state, err := sc.Start(ctx, sync.Request{})
	for err == nil && !state.Done() {
		var result sync.Result
		result, err = sc.Step(ctx, state)
		state = result.State
		for _, wait := range state.Waiting {
			fmt.Println("waiting for", wait.For, "of", wait.Object)
			c.Release(wait.Object)
		}
	}
	fmt.Println(state.Phase, err)
	// Output:
	// waiting for completion of batch/Job shop/migrate
	// Succeeded <nil>
}
