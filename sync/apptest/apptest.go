// Package apptest helps to test an application on the in-memory cluster of package fake. Its functions return errors
// that are written to be read in a test's output, so they suit any assertion library.
package apptest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/render"
)

// Objects is [render.Objects] for a slice of any type, such as the []client.Object that an operator's function returns.
func Objects[T runtime.Object](objects []T) render.Renderer {
	all := make([]runtime.Object, len(objects))
	for i, obj := range objects {
		all[i] = obj
	}
	return render.Objects(all...)
}

// CheckPlan returns nil if the plan's changes are the wanted lines of [sync.Plan.Summary], in order, such as
// "Sync wave 1: Create ConfigMap shop/settings". Otherwise the error shows the difference, and the plan with its reasons.
func CheckPlan(plan sync.Plan, want ...string) error {
	text := func(lines []string) string { return strings.Join(slices.Concat(lines, []string{""}), "\n") }
	if difference := udiff.Unified("want", "got", text(want), text(plan.Summary())); difference != "" {
		return fmt.Errorf("the plan is not as expected:\n%s\nThe whole plan:\n%s", difference, plan)
	}
	return nil
}

// Settle runs an operation to its end, and checks that the application is then [sync.Status.Ready]. That check is left
// out after a deletion, a dry run or a sync of single resources.
//
// It never sleeps, so it is for a cluster that reacts at once. If the operation would have to wait, the error says for
// what, and [sync.SyncContext.Resume] can go on with the State. Set [sync.Config.SettleTime] to -1 for custom objects
// whose status has no observed generation.
func Settle(ctx context.Context, sc *sync.SyncContext, req sync.Request) (sync.State, error) {
	state, err := sc.Start(ctx, req)
	if err != nil {
		return state, err
	}
	if state, err = finish(ctx, sc, state); err != nil || req.Delete || req.DryRun || len(req.Resources) > 0 {
		return state, err
	}
	status, err := sc.Compare(ctx)
	if err == nil && !status.Ready() {
		err = waitsFor("the sync has succeeded, but the application", status.Unmet())
	}
	return state, err
}

func finish(ctx context.Context, sc *sync.SyncContext, state sync.State) (sync.State, error) {
	// A step may wait for what its own last write has already brought about, which only the next step sees.
	const mostIdleSteps = 3
	for idle := 0; !state.Done(); {
		before := state.Counts
		result, err := sc.Step(ctx, state)
		state = result.State
		if err != nil {
			return state, err
		}
		idle++
		if len(state.Waiting) == 0 || state.Counts != before {
			idle = 0
		}
		if idle == mostIdleSteps {
			return state, waitsFor("the operation", state.Waiting)
		}
	}
	return state, state.Err()
}

func waitsFor(who string, waits []sync.Wait) error {
	lines := make([]string, len(waits))
	for i, wait := range waits {
		lines[i] = "\n  " + wait.String()
	}
	return fmt.Errorf("%s waits for%s", who, strings.Join(lines, ""))
}
