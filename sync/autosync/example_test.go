package autosync_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
)

// shop has a source in which each revision is a currency, and the latest is USD.
func shop() sync.Config {
	source := func(ctx context.Context, req render.Request) (render.Result, error) {
		if req.Revision == "" {
			req.Revision = "USD"
		}
		manifest := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {currency: " + req.Revision + "}"
		result, err := render.Bytes("shop.yaml", []byte(manifest)).Render(ctx, render.Request{})
		result.Revision = req.Revision
		return result, err
	}
	return sync.Config{
		App: sync.App{Name: "shop", Namespace: "shop"}, Cluster: fake.New(fake.Config{Namespaces: []string{"shop"}}), Renderer: render.Func(source),
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	loop, err := autosync.NewLoop(autosync.Config{
		Sync:   shop(),
		Policy: autosync.Policy{Prune: true, SelfHeal: true},
		OnEvent: func(event autosync.Event) {
			if event.Type == autosync.EventFinished {
				fmt.Println(event.Status.Operation.Revision, event.Message)
				stop()
			}
		},
	})
	check(err)
	check(loop.Run(ctx))
	// Output: USD Succeeded: 1 created
}

func ExampleNewLoop() {
	cfg := shop()
	loop, err := autosync.NewLoop(autosync.Config{
		Sync:   cfg,
		Policy: autosync.Policy{Prune: true, SelfHeal: true},
	})
	check(err)
	check(loop.Run(context.Background()))
}

// A reconciler does one round of this loop in each pass, and keeps memory and operation in its resource's status.
func ExampleDecide() {
	ctx := context.Background()
	cfg := shop()
	sc, err := sync.NewSyncContext(cfg)
	check(err)
	ledger, err := autosync.NewLedger(autosync.Config{Sync: cfg})
	check(err)
	var memory autosync.Memory
	var operation sync.State
	for range 3 {
		status, _ := sc.Compare(ctx) // after an error the status is Unknown
		history, err := ledger.History(ctx)
		check(err)
		decision := autosync.Decide(autosync.Input{
			Policy: autosync.Policy{SelfHeal: true}, Memory: memory, Now: time.Now(), Status: status,
			Operation: operation, History: history, Window: sc.Window(sync.Request{Automated: true}),
		})
		memory = decision.Memory
		switch {
		case decision.Action == autosync.ActionSync:
			operation, err = sc.Start(ctx, decision.Request)
			memory = decision.Started(operation, err)
		case decision.Action == autosync.ActionTerminate:
			operation = sc.Terminate(operation)
		case operation.ID != "" && !operation.Done():
			result, _ := sc.Step(ctx, operation) // after an error the next pass steps again
			operation = result.State
		}
		_, err = ledger.Record(ctx, autosync.RecordRequest{State: operation}) // it ignores one that has not ended
		check(err)
		fmt.Println(decision.Action, decision.Reason)
	}
	// Output:
	// Sync NewRevision
	// Wait Running
	// Wait Synced
}

func ExampleLedger_Rollback() {
	ctx, cfg := context.Background(), shop()
	sc, err := sync.NewSyncContext(cfg)
	check(err)
	ledger, err := autosync.NewLedger(autosync.Config{Sync: cfg})
	check(err)
	for _, revision := range []string{"EUR", "USD"} {
		result, err := sc.Sync(ctx, sync.Request{Revision: revision})
		check(err)
		_, err = ledger.Record(ctx, autosync.RecordRequest{State: result.State, InitiatedBy: "ada"})
		check(err)
	}

	_, err = ledger.Rollback(ctx, autosync.RollbackRequest{ID: 1, InitiatedBy: "grace", Request: sync.Request{Prune: true}})
	check(err)
	history, err := ledger.History(ctx)
	check(err)
	for _, entry := range history.Entries {
		fmt.Println(entry.ID, entry.Revision, entry.InitiatedBy)
	}
	fmt.Println("held back:", history.Hold.Revision)
	// Output:
	// 1 EUR ada
	// 2 USD ada
	// 3 EUR grace
	// held back: USD
}
