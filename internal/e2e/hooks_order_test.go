package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
)

func TestHooksRunByPhaseAndWaveAndHoldWhatFollows(t *testing.T) {
	t.Parallel()
	app := newApp(t,
		hookJob("post", hookRuns, hookIn("PostSync"), optWave(-9)),
		optConfigMap("late", "", optWave(2)),
		hookJob("during", hookRuns, hookIn("Sync"), optWave(1)),
		optConfigMap("early", "", optWave(-20)),
		hookJob("pre-a", hookRuns, hookIn("PreSync"), optWave(10)),
		hookJob("pre-b", hookRuns, hookIn("PreSync"), optWave(2)),
		optConfigMap("on-failure", "", hookIn("SyncFail")),
		optConfigMap("on-deletion", "", hookIn("PreDelete,PostDelete")))
	trace := optTrace(app)

	state := app.start(sync.Request{})
	var want []string
	for _, created := range [][]string{{"pre-b"}, {"pre-a"}, {"early", "during"}, {"late", "post"}} {
		for _, name := range created {
			want = append(want, "create "+name)
		}
		job := created[len(created)-1]
		state = app.step(hookAwait(app, state, job))
		require.Equal(t, want, trace())
		hookEnd(app, job, controlplane.PodSucceed)
	}
	state = app.stepUntil(state, sync.State.Done)

	require.NoError(t, state.Err())
	assert.Equal(t, want, trace())
	assert.Equal(t, []string{"PreSync pre-b Succeeded", "PreSync pre-a Succeeded", "Sync during Succeeded", "PostSync post Succeeded"},
		hookOutcomes(state))
	hookAssertReleased(t, state)
	status := app.compare()
	assert.Equal(t, sync.Synced, status.Sync)
	assert.Len(t, status.Objects, 2, "hooks have no status")
}

func TestHookAfterSyncWaitsForHealth(t *testing.T) {
	t.Parallel()
	app := newApp(t, optDeployment(""), optConfigMap("post", "", hookIn("PostSync")))
	plane.SetPods(t, app.namespace, "", controlplane.PodUnready)

	state := app.stepUntilWaiting(app.start(sync.Request{}), sync.WaitForHealth, app.key("apps/Deployment", "web"))
	assert.False(t, app.exists(app.key("ConfigMap", "post")))
	plane.SetPods(t, app.namespace, "", controlplane.PodReady)

	assert.Equal(t, []string{"PostSync post Succeeded"}, hookOutcomes(app.stepUntil(state, sync.State.Done)))
}

func TestHooksForFailureRunInWavesAfterEachKindOfFailure(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name, culprit string
		code          sync.Code
		layer         sync.Layer
	}{
		{"a hook before the sync", hookJob("culprit", controlplane.PodFail, hookIn("PreSync")), sync.ErrDegraded, sync.LayerHook},
		{"a hook after the sync", hookPod("culprit", controlplane.PodFail, hookIn("PostSync")), sync.ErrDegraded, sync.LayerHook},
		{"a refused hook", optRefused("culprit", hookIn("Sync")), sync.ErrRefused, sync.LayerHook},
		{"a refused object", optRefused("culprit"), sync.ErrRefused, sync.LayerApply},
		{"a degraded object", hookJob("culprit", controlplane.PodFail), sync.ErrDegraded, sync.LayerHealth},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			app := newApp(t, tt.culprit, optConfigMap("never", "", hookIn("PostSync"), optWave(1)),
				optConfigMap("alert", "", hookIn("SyncFail"), optWave(1)), hookPod("undo", controlplane.PodSucceed, hookIn("SyncFail")))
			trace := optTrace(app)

			result, err := app.trySync(sync.Request{})

			require.ErrorIs(t, err, tt.code)
			assert.Equal(t, tt.layer, sync.Errors(err)[0].Layer)
			assert.Equal(t, sync.Failed, result.State.Phase)
			assert.Equal(t, []string{"create culprit", "create undo", "create alert"}, trace())
			assert.Subset(t, hookOutcomes(result.State), []string{"SyncFail undo Succeeded", "SyncFail alert Succeeded"})
			hookAssertReleased(t, result.State)
		})
	}
}

func TestHookForFailureThatFailsKeepsTheFirstCause(t *testing.T) {
	t.Parallel()
	app := newApp(t, optRefused("culprit"), hookPod("undo", controlplane.PodFail, hookIn("SyncFail")))

	result, err := app.trySync(sync.Request{})

	require.Len(t, sync.Errors(err), 2)
	assert.Contains(t, result.State.Message, "culprit")
	assert.Equal(t, []string{"SyncFail undo Failed"}, hookOutcomes(result.State))
}

func TestHookSkipIsNeitherAppliedNorPruned(t *testing.T) {
	t.Parallel()
	app := newApp(t, optAnchor(), optConfigMap("retired", "a: one"))
	app.sync(sync.Request{})

	app.setManifests(optAnchor(), optConfigMap("retired", "a: two", hookIn("Skip")), optConfigMap("absent", "", hookIn("Skip")))

	app.requireSettled()
	assert.Equal(t, "one", app.field(app.key("ConfigMap", "retired"), "data", "a"))
	assert.False(t, app.exists(app.key("ConfigMap", "absent")))
}

func TestHookInTwoPhasesRunsInEach(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"check", "check-"} {
		for _, option := range []string{"ServerSideApply=false", "ServerSideApply=true", "Replace=true"} {
			t.Run(name+" "+option, func(t *testing.T) {
				t.Parallel()
				app := newApp(t, optAnchor(), hookJob(name, controlplane.PodSucceed, hookIn("PreSync, PostSync")))
				app.setOptions(option)

				state := app.sync(sync.Request{}).State

				require.Len(t, state.Hooks, 2)
				assert.Equal(t, []hooks.Phase{hooks.PreSync, hooks.PostSync}, []hooks.Phase{state.Hooks[0].Phase, state.Hooks[1].Phase})
				assert.NotEqual(t, state.Hooks[0].UID, state.Hooks[1].UID)
				hookAssertReleased(t, state)
			})
		}
	}
}

func TestHookNamesAreGeneratedDistinctValidAndRepeatable(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("migrate-", 10)
	job := func(prefix string) string { return hookJob(prefix, controlplane.PodSucceed, hookIn("PreSync")) }
	app := newApp(t, optAnchor(), job("migrate-"), job("migrate-"), job(long+"one-"), job(long+"two-"))
	jobs := func() []string {
		return strings.Fields(app.kubectl("", "get", "jobs", "-o", "jsonpath={.items[*].metadata.name}"))
	}

	started := app.start(sync.Request{})
	app.step(started) // its State is lost
	require.NoError(t, app.stepUntil(started, sync.State.Done).Err())

	require.Len(t, jobs(), 4)
	for _, name := range jobs() {
		assert.Empty(t, validation.IsDNS1123Label(name))
		assert.True(t, strings.HasPrefix(name, "migrate-"), name)
	}
	app.sync(sync.Request{Prune: true})
	assert.Len(t, jobs(), 8, "another operation has other names, and prunes no hook")
}

func TestHooksFollowHelmsAnnotations(t *testing.T) {
	t.Parallel()
	helm := func(name, phases string, more ...string) string {
		return optConfigMap(name, "", append(more, fmt.Sprintf("helm.sh/hook: %q", phases))...)
	}
	app := newApp(t, optAnchor(),
		helm("post", "post-upgrade", "helm.sh/hook-delete-policy: hook-succeeded"),
		helm("a-heavy", "pre-install,pre-upgrade", `helm.sh/hook-weight: "5"`),
		helm("b-light", "pre-upgrade", `helm.sh/hook-weight: "-5"`),
		helm("overruled", "pre-install", hookIn("Sync"), optWave(1)),
		helm("test", "test"), helm("rollback", "pre-rollback"), helm("farewell", "pre-delete"))
	trace := optTrace(app)

	app.sync(sync.Request{})

	assert.Equal(t, []string{"create b-light", "create a-heavy", "create anchor", "create overruled", "create post", "delete post"}, trace())
	assert.Equal(t, []string{"PreDelete farewell Succeeded"}, hookOutcomes(app.sync(sync.Request{Delete: true}).State))
}

func TestHooksDoNotRunInASelectiveSync(t *testing.T) {
	t.Parallel()
	app := newApp(t, optConfigMap("pruned", ""), optConfigMap("spared", ""))
	app.sync(sync.Request{})
	app.setManifests(optConfigMap("a-second", "", optWave(1)), optConfigMap("b-first", ""), optConfigMap("other", ""),
		optConfigMap("hook", "", hookIn("PreSync,Sync,PostSync,SyncFail")), optRefused("invalid"))
	trace := optTrace(app)

	app.sync(sync.Request{Prune: true, Resources: []cluster.Key{
		app.key("ConfigMap", "a-second"), {Kind: "ConfigMap", Name: "b-first"}, app.key("ConfigMap", "pruned"),
	}})
	_, err := app.trySync(sync.Request{Resources: []cluster.Key{app.key("ConfigMap", "invalid")}})

	require.ErrorIs(t, err, sync.ErrRefused)
	assert.Equal(t, []string{"delete pruned", "create b-first", "create a-second", "create invalid"}, trace())
	spared, _ := app.compare().Object(app.key("ConfigMap", "spared"))
	assert.True(t, spared.Extraneous)
}

func TestHooksOfTheCorpusRunInOrder(t *testing.T) {
	t.Parallel()
	tests := map[string][]string{
		"sync-waves": {
			"Job upgrade-sql-schema", "Service backend", "ReplicaSet backend", "Job maint-page-up",
			"Service frontend", "ReplicaSet frontend", "Job maint-page-down",
		},
		"helm-hooks": {"Job upgrade-sql-schema", "Job maint-page-up", "ReplicaSet frontend", "Service frontend", "Job maint-page-down"},
	}
	for name, want := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			app := newApp(t)
			app.config.Renderer = render.Dir(os.DirFS(controlplane.Corpus(t, "apps", name)), render.DirOptions{})
			var created []cluster.Key
			stop := app.intercept(func(call clusterCall) error {
				if call.verb == "create" && !call.dryRun && call.key != optInventory(app) {
					for _, earlier := range created {
						obj, err := readObject(t.Context(), earlier)
						if assert.NoError(t, err) {
							assert.Equal(t, health.Healthy, health.Assess(obj).Status, "%s, when %s is created", earlier, call.key)
						}
					}
					created = append(created, call.key)
				}
				return nil
			})

			app.sync(sync.Request{})
			stop()

			var order []string
			for _, key := range created {
				name, _, _ := strings.Cut(key.Name, "presync-")
				order = append(order, key.Kind+" "+name)
			}
			assert.Equal(t, want, order)
			assert.Equal(t, sync.Synced, app.compare().Sync)
			assert.Len(t, app.sync(sync.Request{Prune: true}).State.Hooks, 3, "every sync runs them")
		})
	}
}
