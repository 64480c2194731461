package main

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

// signalled returns a tool whose next run gets a signal once it waits.
func (x *tool) signalled() *tool {
	ctx, cancel := context.WithCancelCause(x.ctx)
	signalled := *x
	signalled.ctx = ctx
	whenBlocked(func() { cancel(errInterrupted) })
	return &signalled
}

func (x *tool) interrupted(manifests, verbAndFlags string) outcome {
	return x.signalled().expect(1, manifests, verbAndFlags)
}

func storedState(t *testing.T, path string) (state sync.State) {
	require.NoError(t, json.Unmarshal([]byte(readFile(t, path)), &state))
	return state
}

// pausedOnHook leaves an operation in a state file, with its hook still running.
func pausedOnHook(t *testing.T, flags string) (x *tool, path string) {
	x, path = newTool(t), filepath.Join(t.TempDir(), "state.json")
	x.fake.Hold(migrateKey)
	got := x.interrupted(migrateHook+web(1), "sync -o json --state "+path+" "+flags)
	require.Equal(t, []sync.Code{codeInterrupted}, got.document(t).codes())
	require.Equal(t, sync.Running, storedState(t, path).Phase)
	return x, path
}

func TestRefusalsNameTheFlagThatHelps(t *testing.T) {
	x := newTool(t)
	x.expect(0, web(1)+configMap("a", "sync-options: Prune=confirm"), "sync")
	assert.Contains(t, x.expect(0, web(1), "sync").stderr, "--prune")
	assert.Contains(t, x.expect(1, "", "sync --prune").stderr, "--allow-empty")
	assert.Contains(t, x.expect(1, web(1), "sync --prune").stderr, "--confirm")
	require.NotNil(t, x.fake.Object(configMapKey("a")))

	assert.Contains(t, x.expect(0, "", "sync --prune --confirm --allow-empty").stdout, "! Delete ConfigMap shop/a")
	assert.Nil(t, x.fake.Object(configMapKey("a")))
}

func TestDeleteWorksWithoutManifests(t *testing.T) {
	x := newTool(t)
	x.expect(0, web(1), "sync")
	got := x.run("", "delete --app shop")
	assert.Equal(t, 0, got.code)
	assert.Contains(t, got.stderr, "hooks cannot run")
	assert.Nil(t, x.fake.Object(webKey))
}

func TestDryRunShowsWhatItCouldNotVerify(t *testing.T) {
	x := newTool(t)
	const dryRun = "sync --dry-run -n fresh --option CreateNamespace=true"
	shown := x.expect(0, web(1), dryRun).stdout
	assert.Contains(t, shown, "apps/Deployment fresh/web is unverified")
	assert.Contains(t, shown, "; 1 unverified\n")
	assert.Equal(t, sync.OutcomeUnverified, x.expect(0, web(1), dryRun+" -o json").document(t).Objects[1].Outcome)
	assert.Empty(t, x.fake.Writes())
}

func TestATimeoutFailsTheOperationAndSaysWhy(t *testing.T) {
	for _, flag := range []string{"--timeout", "--wave-timeout"} {
		synctest.Test(t, func(t *testing.T) {
			x := newTool(t)
			x.fake.Hold(webKey)
			doc := x.expect(1, web(1), "sync --wait -o json "+flag+" 1m").document(t)
			assert.Equal(t, sync.Failed, doc.State.Phase)
			require.Equal(t, []sync.Code{sync.ErrTimedOut}, doc.codes())
			assert.Equal(t, webKey, doc.Errors[0].Object)
			assert.Contains(t, doc.Errors[0].Message, "after 1m0s")
		})
	}
}

func TestStateIsStoredPrivatelyBeforeTheFirstWrite(t *testing.T) {
	x, dir := newTool(t), t.TempDir()
	path := filepath.Join(dir, "state.json")
	x.fake.Intercept(func(r fake.Request) error {
		if r.Verb == fake.VerbCreate {
			assert.FileExists(t, path)
		}
		return nil
	})
	first := x.expect(0, web(1), "sync -o json --state "+path).document(t)
	assert.Equal(t, first.State, withoutInternals(storedState(t, path)))
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, entries, 1)
	info, err := entries[0].Info()
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())

	second := x.expect(0, web(1), "delete -o json --state "+path).document(t)
	assert.False(t, second.Resumed)
	assert.NotEqual(t, first.State.ID, second.State.ID)

	require.NoError(t, os.WriteFile(path, nil, 0o600))
	x.expect(0, web(1), "sync --state "+path)
}

func TestAPausedOperationIsResumed(t *testing.T) {
	for _, tt := range []struct {
		name, flags string
		code        int
	}{
		{"with a new timeout, counted from now", "--timeout 1m", 0},
		{"with its timeout lifted", "--timeout 0", 0},
		{"under the old timeout", "", 1},
	} {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				x, path := pausedOnHook(t, "--timeout 1m")
				id, hook := storedState(t, path).ID, x.fake.Object(migrateKey).GetUID()
				time.Sleep(time.Hour) // on the bubble's clock
				x.fake.Release(migrateKey)

				got := x.expect(tt.code, migrateHook+web(1), "sync --state "+path+" "+tt.flags)
				assert.Contains(t, got.stdout, "Resuming sync "+id)
				assert.NotContains(t, got.stderr, "flags differ")
				assert.Equal(t, id, storedState(t, path).ID)
				assert.Equal(t, hook, x.fake.Object(migrateKey).GetUID())
				assert.Equal(t, tt.code == 0, x.fake.Object(webKey) != nil)
			})
		})
	}
}

func TestConfirmAppliesToTheStoredOperation(t *testing.T) {
	x, path := newTool(t), filepath.Join(t.TempDir(), "state.json")
	x.expect(0, web(1)+configMap("a", "sync-options: Prune=confirm"), "sync")
	held := x.expect(1, web(1), "sync --prune -o json --state "+path).document(t)
	require.Equal(t, []sync.Code{sync.ErrNeedsConfirmation}, held.codes())

	done := x.expect(0, web(1), "sync --confirm -o json --state "+path).document(t)
	assert.True(t, done.Resumed)
	assert.Equal(t, held.State.ID, done.State.ID)
	require.Len(t, done.Warnings, 1)
	assert.Contains(t, done.Warnings[0].Message, "flags differ")
	assert.Nil(t, x.fake.Object(configMapKey("a")))
}

func TestAStateFileThatDoesNotFitIsLeftAlone(t *testing.T) {
	const running = `{"version": 1, "id": "x", "app": "shop/shop", "phase": "Running", "cursor": {"activity": "Applying"}}`
	for _, tt := range []struct{ name, content, commandLine string }{
		{"another application", running, "sync - --app other"},
		{"another namespace", running, "sync - --app shop -n default"},
		{"a deletion", running, "delete - --app shop"},
		{"a dry run", running, "sync - --app shop --dry-run"},
		{"terminating another application", running, "terminate --app other"},
		{"terminating as a dry run", running, "terminate --dry-run"},
		{"terminating nothing", "", "terminate"},
		{"cut short", running[:40], "sync - --app shop"},
		{"other JSON", `{"kind": "ConfigMap"}`, "sync - --app shop"},
		{"a later format", `{"version": 99, "id": "x", "app": "shop/shop", "phase": "Running"}`, "sync - --app shop"},
		{"an unknown phase", `{"version": 1, "id": "x", "app": "shop/shop", "phase": "Odd"}`, "terminate"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			x, path := newTool(t), filepath.Join(writeFiles(t, map[string]string{"state": tt.content}), "state")
			got := x.run(web(1), tt.commandLine+" --state "+path)
			assert.Equal(t, 2, got.code)
			assert.Contains(t, got.stderr, "error: state: "+path)
			assert.Equal(t, tt.content, readFile(t, path))
			assert.Empty(t, x.fake.Writes())
		})
	}
}

func TestAStateFileThatCannotBeWrittenStopsEverything(t *testing.T) {
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "missing", "state")} {
		x := newTool(t)
		x.expect(2, web(1), "sync --state "+path)
		assert.Empty(t, x.fake.Writes())
	}
}

func TestASignalWithoutAStateFileTerminates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := newTool(t)
		x.fake.Hold(migrateKey)
		doc := x.interrupted(migrateHook+web(1), "sync -o json").document(t)
		assert.Equal(t, []sync.Code{sync.ErrTerminated}, doc.codes())
		assert.Equal(t, sync.Failed, doc.State.Phase)
		assert.Len(t, doc.Objects, 1)
		assert.Nil(t, x.fake.Object(migrateKey))
	})
}

func TestTerminateNeedsOnlyTheStateFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x, path := pausedOnHook(t, "")
		for _, want := range []string{"Terminated sync", "has already ended"} {
			got := x.run("", "terminate --state "+path)
			assert.Equal(t, 0, got.code, got.stderr)
			assert.Contains(t, got.stdout, want)
			assert.ErrorIs(t, storedState(t, path).Err(), sync.ErrTerminated)
			assert.Nil(t, x.fake.Object(migrateKey))
		}
	})
}
