package autosync_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/windows"
)

func TestWhenAnOperationIsStuck(t *testing.T) {
	waitFor := func(what sync.WaitFor, reason string) []sync.Wait { return []sync.Wait{{For: what, Reason: reason}} }
	running := func(in *autosync.Input, hooks ...cluster.Key) {
		in.Operation.Hooks, in.Operation.Waiting = nil, nil
		for _, key := range hooks {
			in.Operation.Hooks = append(in.Operation.Hooks, sync.HookRun{Object: key, Outcome: sync.HookRunning})
			in.Operation.Waiting = append(in.Operation.Waiting, sync.Wait{For: sync.WaitForHook, Object: key, PodTrouble: key == migrate})
		}
	}
	const never = time.Hour
	for name, c := range map[string]struct {
		each  func(in *autosync.Input, minute int)
		after time.Duration
	}{
		"confirmation": {func(in *autosync.Input, _ int) { in.Operation.Waiting = waitFor(sync.WaitForConfirmation, "") }, 0},
		"a window": {func(in *autosync.Input, _ int) {
			in.Operation.Waiting, in.Window = waitFor(sync.WaitForWindow, ""), windows.Decision{Reason: "closed"}
		}, 0},
		"errors":                      {func(in *autosync.Input, n int) { in.Operation.Message = fmt.Sprint("retrying after: ", n) }, time.Minute},
		"changing reasons":            {func(in *autosync.Input, n int) { in.Operation.Waiting = waitFor(sync.WaitForHealth, fmt.Sprint(n)) }, time.Minute},
		"a hook in trouble":           {func(in *autosync.Input, _ int) { running(in, migrate) }, time.Minute},
		"one of two hooks in trouble": {func(in *autosync.Input, _ int) { running(in, migrate, web) }, 10 * time.Minute},
		"wave after wave":             {func(in *autosync.Input, n int) { in.Operation.Cursor.Wave = n }, never},
		"a person's":                  {func(in *autosync.Input, _ int) { in.Operation.Request.Automated = false }, never},
		"overrunning":                 {func(in *autosync.Input, _ int) { in.Window = windows.Decision{Reason: "closed"} }, never},
		"a broken revision":           {func(in *autosync.Input, _ int) { in.Status.Sync = sync.Unknown }, never},
	} {
		t.Run(name, func(t *testing.T) {
			in := autosync.Input{Now: noon, Status: compared("r1", rewritten)}
			attempt(&in, autosync.Decide(in), sync.Running)
			in.Status = compared("r2", rewritten)
			for minute := 0; in.Now.Sub(noon) < never; minute++ {
				c.each(&in, minute)
				decision := autosync.Decide(in)
				if decision.Action == autosync.ActionTerminate {
					break
				}
				in.Memory, in.Now = decision.Memory, in.Now.Add(time.Minute)
			}
			assert.Equal(t, c.after, in.Now.Sub(noon))
		})
	}
}
