package apptest_test

import (
	"context"
	"fmt"
	"log"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/apptest"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
)

const manifests = `
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {argocd.argoproj.io/hook: PreSync}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: migrate, image: shop}]}}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
`

var migration = cluster.Key{Group: "batch", Kind: "Job", Namespace: "shop", Name: "migrate"}

func Example() {
	ctx, c := context.Background(), fake.New(fake.Config{Namespaces: []string{"shop"}})
	sc, err := sync.NewSyncContext(sync.Config{
		App: sync.App{Name: "shop", Namespace: "shop"}, Cluster: c, Renderer: render.Bytes("shop.yaml", []byte(manifests)),
	})
	if err != nil {
		log.Fatal(err)
	}
	plan, err := sc.Plan(ctx, sync.Request{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(apptest.CheckPlan(plan,
		"PreSync wave 0: Create batch/Job shop/migrate",
		"Sync wave 0: Create ConfigMap shop/settings",
	))

	c.Hold(migration)
	_, err = apptest.Settle(ctx, sc, sync.Request{})
	fmt.Println(err)

	c.Release(migration)
	state, err := apptest.Settle(ctx, sc, sync.Request{})
	fmt.Println(state.Phase, err)
	// Output:
	// <nil>
	// the operation waits for
	//   completion of batch/Job shop/migrate: the job has not completed (pods: 1 active, 0 succeeded, 0 failed)
	// Succeeded <nil>
}
