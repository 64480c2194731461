package sync_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

var passwordKey = keyIn("", "Secret")("password")

func password(value string, annotations ...string) string {
	return manifest("v1", "Secret", "password", annotations, fmt.Sprintf("stringData: {value: %q}", value))
}

func inEachWayToWrite(t *testing.T, option string, test func(*testing.T, *app)) {
	for _, way := range []string{"ServerSideApply=false", "ServerSideApply=true", "Replace=true"} {
		t.Run(way, func(t *testing.T) { test(t, newApp(t).options(way, option)) })
	}
}

func (a *app) plannedTask(req sync.Request, key cluster.Key) sync.Task {
	a.t.Helper()
	task, found := a.plan(req).Task(key)
	require.True(a.t, found, key)
	return task
}

func TestCreateOnlyCreatesAndThenLeavesAlone(t *testing.T) {
	inEachWayToWrite(t, "CreateOnly=true", func(t *testing.T, a *app) {
		a.desire(password("first", opts("Force=true")))
		assert.Equal(t, sync.OutOfSync, a.compare().Sync)
		a.sync(prune)

		a.desire(password("second", opts("Force=true")))
		assert.Equal(t, sync.Synced, a.compare().Sync)
		task := a.plannedTask(prune, passwordKey)
		assert.Equal(t, sync.ActionUnchanged, task.Action)
		assert.Regexp(t, "CreateOnly=true on the application takes .* over Force=true on the resource", task.String())
		a.sync(sync.Request{Force: true})
		assert.Empty(t, a.writes())

		require.NoError(t, a.cluster.Remove(passwordKey))
		a.before(fake.VerbCreate, passwordKey, func() { a.add(password("theirs")) })
		a.sync(prune)
		assert.Equal(t, inBase64("theirs"), a.field(passwordKey, "data", "value"))
		assert.Nil(t, a.field(passwordKey, "metadata", "labels"), "someone else's object gets no marks")

		a.desire(password("third", opts("CreateOnly=false")))
		assert.Contains(t, a.plannedTask(prune, passwordKey).String(), "CreateOnly=false on the resource overrides")
		a.sync(prune)
		assert.Equal(t, inBase64("third"), a.field(passwordKey, "data", "value"))
	})
}

func TestCreateOnlyFollowsProtectionsAndIsPruned(t *testing.T) {
	a := newApp(t, configMap("kept", "1"), configMap("pruned", "1"), configMap("anchor", "1")).options("CreateOnly=true")
	a.sync(prune)
	a.desire(configMap("kept", "2", opts("Prune=false")), configMap("anchor", "1")).sync(prune)
	a.desire(configMap("anchor", "1")).sync(prune)
	assert.Equal(t, "1", a.field(configMapKey("kept"), "data", "value"))
	assert.False(t, a.exists(configMapKey("pruned")))
}

func TestWhatCreateOnlyHasFollowedGoesOnceTheOptionIsLifted(t *testing.T) {
	inEachWayToWrite(t, "", func(t *testing.T, a *app) {
		a.desire(configMap("c", "1"), stays).sync(prune)
		a.desire(configMap("c", "1", opts("CreateOnly=true,Prune=false"), wave(2)), stays).sync(prune)
		a.desire(configMap("c", "1"), stays).sync(prune)
		assert.Nil(t, a.field(configMapKey("c"), "metadata", "annotations", "argocd.argoproj.io/sync-wave"))
		assert.Equal(t, sync.Synced, a.compare().Sync)
		a.desire(stays).sync(prune)
		assert.False(t, a.exists(configMapKey("c")))
	})
}

func TestCreateOnlyOnHooks(t *testing.T) {
	hooks := func(value string) []string {
		return []string{
			password(value, hook("PreSync,PostSync"), opts("CreateOnly=true")), configMap("plain", value, hook("PreSync")),
			job("migrate", "v1", hook("PreSync"), opts("CreateOnly=true")),
		}
	}
	a := newApp(t, hooks("first")...).options("CreateOnly=true")
	plan := a.plan(prune)
	assert.Equal(t, sync.ActionUnchanged, plan.Stages[len(plan.Stages)-1].Tasks[0].Action)
	assert.Contains(t, fmt.Sprint(plan.Warnings), "ignored on a hook that runs pods")
	a.sync(prune)
	a.desire(hooks("second")...).sync(prune)
	assert.Equal(t, []string{"create plain", "create migrate"}, a.writes(fake.VerbCreate))
	assert.Equal(t, inBase64("first"), a.field(passwordKey, "data", "value"))
}

func TestAMisspeltLifeCycleOptionStillProtects(t *testing.T) {
	a := newApp(t, configMap("c", "ours", opts("CreateOnly=yes")))
	a.add(configMap("c", "theirs"))
	a.sync(prune)
	assert.Equal(t, "theirs", a.field(configMapKey("c"), "data", "value"))
	assert.ErrorIs(t, a.desire(configMap("c", "ours", opts("TakeOver=no"))).refusal(prune), sync.ErrNotOwned)
}

func TestTakeOver(t *testing.T) {
	key := configMapKey("c")
	for name, tt := range map[string]struct {
		lay     func(*app)
		allowed []string
	}{
		"missing":  {func(*app) {}, []string{"always", "unowned", "never"}},
		"ours":     {func(a *app) { a.neighbour("shop", "shop", configMap("c", "1")).sync(prune) }, []string{"always", "unowned", "never"}},
		"nobody's": {func(a *app) { a.add(configMap("c", "1")) }, []string{"always", "unowned"}},
		"Argo CD's": {
			func(a *app) { argo{instance: "shop", tracking: "annotation"}.lay(a, configMap("c", "1")) }, []string{"always", "unowned"},
		},
		"controlled": {
			func(a *app) { a.add(configMap("c", "1"), configMap("boss", "")); a.own(configMapKey("boss"), key) }, []string{"always"},
		},
		"another's": {func(a *app) { a.neighbour("rival", "shop", configMap("c", "1")).sync(prune) }, []string{"always"}},
	} {
		for _, value := range []string{"always", "unowned", "never"} {
			t.Run(name+"/"+value, func(t *testing.T) {
				inEachWayToWrite(t, "TakeOver="+value, func(t *testing.T, a *app) {
					tt.lay(a)
					a.desire(configMap("before", "", wave(-1)), configMap("c", "2"))
					for _, allowed := range tt.allowed {
						if allowed == value {
							a.sync(prune)
							assert.Equal(t, "2", a.field(key, "data", "value"))
							return
						}
					}
					err := a.refusal(prune)
					assert.ErrorIs(t, err, sync.ErrNotOwned)
					assert.ErrorContains(t, err, "TakeOver="+value+" on the application")
				})
			})
		}
	}
}

func TestTakeOverHoldsOnEveryPath(t *testing.T) {
	for name, tt := range map[string]struct{ theirs, ours string }{
		"recreation": {job("j", "v1"), job("j", "v2", opts("Force=true"))},
		"rebinding":  {binding("view"), binding("edit")},
		"a hook":     {job("j", "v1", hook("PreSync")), job("j", "v2", hook("PreSync"))},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, tt.ours).options("TakeOver=never")
			a.add(tt.theirs)
			assert.ErrorIs(t, a.refusal(prune), sync.ErrNotOwned)
			assert.Contains(t, a.options("TakeOver=unowned").plan(prune).String(), "TakeOver=unowned on the application")
			a.sync(prune)
		})
	}
	t.Run("adoption", func(t *testing.T) {
		a := newApp(t, configMap("anchor", "")).options("TakeOver=never")
		a.cfg.App.Adopt = true
		argo{instance: "shop", tracking: "annotation"}.lay(a, configMap("stray", ""))
		assert.ErrorIs(t, a.refusal(prune), sync.ErrNotOwned)
		a.options("TakeOver=unowned").sync(prune)
		assert.False(t, a.exists(configMapKey("stray")))
	})
	t.Run("a race", func(t *testing.T) {
		inEachWayToWrite(t, "TakeOver=never", func(t *testing.T, a *app) {
			key, verb := configMapKey("c"), fake.VerbCreate
			if a.cfg.App.Options[0] == "ServerSideApply=true" {
				verb = fake.VerbPatch
			}
			a.before(verb, key, func() { a.add(configMap("c", "theirs")) })
			a.failed(a.desire(configMap("c", "ours")).run(prune), sync.ErrNotOwned)
			assert.Equal(t, "theirs", a.field(key, "data", "value"))
		})
	})
	t.Run("a patch takes nothing over", func(t *testing.T) {
		a := newApp(t, configMap("c", "ours", opts("ServerSideApply=true,Validate=false"))).options("TakeOver=never")
		a.add(configMap("c", "theirs"))
		a.sync(prune)
		assert.Nil(t, a.field(configMapKey("c"), "metadata", "labels"))
	})
}

func TestAnImmutableFieldsErrorNamesTheOption(t *testing.T) {
	for name, tt := range map[string]struct{ before, after, want string }{
		"a Job":           {job("j", "v1"), job("j", "v2"), "Force=true on it to delete it and create it anew, or CreateOnly=true"},
		"a CRD":           {widgetCRD("Namespaced"), widgetCRD("Cluster"), "which loses its data"},
		"a larger claim":  {claiming("1Gi"), claiming("2Gi"), "ExpandClaims=true"},
		"a smaller claim": {claiming("2Gi"), claiming("1Gi"), "Force=true"},
	} {
		t.Run(name, func(t *testing.T) {
			inEachWayToWrite(t, "Validate=true", func(t *testing.T, a *app) {
				a.desire(tt.before).sync(prune)
				if a.desire(tt.after); a.cfg.App.Options[0] != "Replace=true" {
					assert.Contains(t, fmt.Sprint(a.plan(prune).Warnings), tt.want)
				}
				assert.ErrorContains(t, a.attempt(prune), tt.want)
				assert.ErrorContains(t, a.desire(configMap("first", "", wave(-1)), tt.after).refusal(prune), tt.want)
			})
		})
	}
}
