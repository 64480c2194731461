package main

import (
	"encoding/json"
	"os"
	"regexp"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/render"
)

// besidePipeline returns a tool on an application whose claim another process has just taken, for a hook.
func besidePipeline(t *testing.T) *tool {
	x := newTool(t)
	x.fake.Hold(migrateKey)
	sc, err := sync.NewSyncContext(sync.Config{
		App: sync.App{Name: "shop", Namespace: "shop"}, Cluster: x.fake, Holder: "pipeline", Renderer: render.Bytes("app.yaml", []byte(migrateHook+web(1))),
	})
	require.NoError(t, err)
	state, err := sc.Start(t.Context(), sync.Request{})
	require.NoError(t, err)
	for len(state.Waiting) == 0 {
		result, err := sc.Step(t.Context(), state)
		require.NoError(t, err)
		state = result.State
	}
	return x
}

func (x *tool) claim() sync.Claim {
	var doc struct{ Claim sync.Claim }
	require.NoError(x.t, json.Unmarshal([]byte(x.run(web(1), "status - --app shop -o json").stdout), &doc))
	return doc.Claim
}

func TestAnOperationWaitsForAnotherUnlessItPreempts(t *testing.T) {
	for _, verb := range []string{"sync", "delete"} {
		t.Run(verb, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				x, began := besidePipeline(t), time.Now()
				assert.Regexp(t, `Claim: the operation \S+ of pipeline, since 2000-01-01T00:00:00Z, last renewed`, x.expect(1, web(2), "status").stdout)
				got := x.expect(1, web(2), verb+" --timeout 5s")
				assert.Regexp(t, `waiting for its turn: the operation \S+ of pipeline`, got.stdout)
				assert.Contains(t, got.stderr, "--preempt")
				x.interrupted(web(2), verb)
				assert.Equal(t, "pipeline", x.claim().Holder)
				assert.NotEmpty(t, x.fake.Object(migrateKey).GetFinalizers(), "giving up leaves the other's hook alone")

				x.expect(0, web(2), verb+" --preempt")
				assert.Less(t, time.Since(began), 20*time.Second)
				assert.Zero(t, x.claim())
			})
		})
	}
}

func TestAQueuedOperationCanBeResumedWithPreempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x, began, resume := besidePipeline(t), time.Now(), "sync --state "+t.TempDir()+"/state"
		x.interrupted(web(2), resume)
		assert.Empty(t, x.expect(0, web(2), resume+" --preempt").stderr)
		assert.Less(t, time.Since(began), 20*time.Second)
	})
}

func TestRunRefusesToPreempt(t *testing.T) {
	assert.Contains(t, newTool(t).expect(2, web(1), "run --preempt").stderr, "run does not take --preempt")
}

func TestAnInterruptGivesUpTheClaim(t *testing.T) {
	for verb, code := range map[string]int{"sync": 1, "terminate": 0} {
		t.Run("and after another sync, "+verb+" writes nothing", func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				x, path := pausedOnHook(t, "")
				assert.True(t, x.claim().Paused)
				x.expect(0, web(2), "sync")
				x.fake.Release(migrateKey)
				got := x.expect(code, migrateHook+web(1), verb+" --state "+path)
				assert.Equal(t, code == 1, regexp.MustCompile(`(?m)^Superseded: `).MatchString(got.stdout), got.stdout)
				x.expect(0, web(2), "status")
			})
		})
	}
	synctest.Test(t, func(t *testing.T) {
		x := newTool(t)
		x.fake.Hold(migrateKey)
		x.interrupted(migrateHook+web(1), "sync")
		assert.Zero(t, x.claim(), "without a state file the operation ends")
	})
}

func TestAStateOfTheLibraryIsBoundToItsClusterToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, path := pausedOnHook(t, "")
		plain, err := json.Marshal(storedState(t, path))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, plain, 0o600))
		assert.Contains(t, newTool(t).expect(2, migrateHook+web(1), "sync --state "+path).stderr, "--context")
		assert.Equal(t, string(plain), readFile(t, path))
	})
}

func TestAStoredOperationNamesItsInventoryNamespace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x, path := pausedOnHook(t, "--inventory-namespace default")
		for _, verb := range []string{"sync", "terminate"} {
			assert.Contains(t, x.expect(2, migrateHook+web(1), verb+" --state "+path).stderr, "give --inventory-namespace default")
		}
	})
}

func TestAnAddedOptionReplacesOnlyItsNamesake(t *testing.T) {
	x := newTool(t)
	x.expect(0, web(1)+configMap("a"), "sync")
	const own = " --prune --option Prune=confirm --option Validate=false"
	assert.Contains(t, x.expect(1, web(1), "sync"+own+" --add-option ServerSideApply=true").stderr, "--confirm")
	doc := x.expect(0, web(1), "sync -o json"+own+" --add-option Prune=false").document(t)
	assert.Equal(t, []string{"Validate=false", "Prune=false"}, doc.State.Request.Options)
	assert.NotNil(t, x.fake.Object(configMapKey("a")))
	x.expect(2, web(1), "sync --add-option Prune=perhaps")
}

func TestADeletionWithoutAnInventoryWarns(t *testing.T) {
	x := newTool(t)
	x.expect(0, web(1), "sync")
	assert.Contains(t, x.run("", "delete --app shpo").stderr, "there are inventories of shop in shop")
	require.NoError(t, x.fake.Remove(configMapKey("syncline-shop")))
	got := x.run("", "delete --app shop -o json")
	assert.Equal(t, 0, got.code)
	assert.Contains(t, got.stdout, "--adopt")
	require.NotNil(t, x.fake.Object(webKey))
	assert.Equal(t, 0, x.run("", "delete --app shop --adopt").code)
	assert.Nil(t, x.fake.Object(webKey))
}

func TestWaitAcceptsWhatAGateAccepts(t *testing.T) {
	const suspended = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {paused: true, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}}}`
	synctest.Test(t, func(t *testing.T) {
		x := newTool(t)
		x.expect(0, "---\n"+suspended, "sync --wait --timeout 1m")
		assert.Contains(t, x.expect(0, "---\n"+suspended, "wait --timeout 1m").stdout, "Synced, Suspended")
	})
}
