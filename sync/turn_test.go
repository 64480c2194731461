package sync_test

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
)

// rival is the same application as another process sees it, with manifests of its own.
func (a *app) rival(docs ...string) *app {
	b := newAppOn(a.t, a.cluster, a.clock, docs...)
	b.cfg.App, b.cfg.Holder = a.cfg.App, "rival"
	return b
}

// migrating returns an operation that has claimed the application and waits for its hook. It would go on to write
// version 1 and to prune.
func migrating(t *testing.T) (*app, sync.State) {
	clock := clocktesting.NewFakeClock(time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC))
	a := newAppOn(t, fake.New(fake.Config{Namespaces: []string{"shop"}, Clock: clock}), clock, configMap("version", "0"), configMap("gone", ""))
	a.cfg.Holder = "first"
	a.sync(prune)
	a.cluster.Hold(jobKey("migrate"))
	state := a.desire(configMap("version", "1"), job("migrate", "v1", hook("PreSync"), policy("HookFailed"))).run(prune)
	a.waiting(state, sync.WaitForHook, jobKey("migrate"))
	return a, state
}

var newer = []string{configMap("version", "2"), configMap("new", "")}

func (a *app) requireNewer() {
	a.t.Helper()
	require.Equal(a.t, "2", a.field(configMapKey("version"), "data", "value"))
	require.True(a.t, a.exists(configMapKey("new")))
	require.False(a.t, a.exists(configMapKey("gone")))
}

func TestAnOperationWaitsForAnotherHolders(t *testing.T) {
	a, first := migrating(t)
	b := a.rival(newer...)
	assert.Equal(t, sync.Claim{Operation: first.ID, Holder: "first", Since: a.clock.Now().Local(), RenewedAt: a.clock.Now().Local()}, b.compare().Claim)
	second := b.run(sync.Request{Prune: true, WaveTimeout: time.Second})
	assert.Contains(t, b.waiting(second, sync.WaitForOperation, inventoryKey).Reason, first.ID+" of first has held the application since 2027-01-04T12:00:00Z")
	assert.Empty(t, b.cluster.Writes())

	for range 10 { // far longer than a claim lasts
		a.clock.Step(10 * time.Second)
		first = a.advance(first)
		second = b.advance(second)
		b.waiting(second, sync.WaitForOperation, inventoryKey)
	}
	a.cluster.Release(jobKey("migrate"))
	a.succeeded(a.advance(first))
	assert.Equal(t, sync.Counts{Created: 1, Updated: 1}, b.succeeded(b.advance(second)).Counts, "it has planned afresh")
	b.requireNewer()
	assert.Zero(t, b.compare().Claim)
}

func TestAnOperationThatIsTakenOverWritesNothingMore(t *testing.T) {
	for name, takeOver := range map[string]func(a, b *app, first sync.State){
		"by Preempt":         func(_, b *app, _ sync.State) { b.sync(sync.Request{Prune: true, Preempt: true}) },
		"by the same holder": func(_, b *app, _ sync.State) { b.cfg.Holder = "first"; b.sync(prune) },
		"after it has lapsed": func(a, b *app, _ sync.State) {
			a.clock.Step(31 * time.Second)
			b.sync(prune)
		},
		"after a pause": func(a, b *app, first sync.State) {
			_, err := a.context().Pause(a.t.Context(), first)
			require.NoError(a.t, err)
			b.sync(prune)
		},
		"by one whose clock is a day behind": func(a, b *app, _ sync.State) {
			a.clock.Step(31 * time.Second)
			b.cfg.Clock = clocktesting.NewFakeClock(a.clock.Now().Add(-24 * time.Hour))
			b.sync(prune)
		},
	} {
		t.Run(name, func(t *testing.T) {
			a, first := migrating(t)
			b := a.rival(newer...)
			takeOver(a, b, first)
			assert.Empty(t, a.cluster.Object(jobKey("migrate")).GetFinalizers())

			a.cluster.Release(jobKey("migrate"))
			a.cluster.ResetRequests()
			first = a.advance(first)
			a.failed(first, sync.ErrSuperseded)
			assert.Contains(t, first.Message, "has taken over")
			assert.Empty(t, a.cluster.Writes())
			a.requireNewer()
		})
	}
}

func TestAClockThatIsAheadDoesNotMakeALiveClaimLapse(t *testing.T) {
	a, _ := migrating(t)
	b := a.rival(newer...)
	ahead := clocktesting.NewFakeClock(a.clock.Now().Add(24 * time.Hour))
	b.cfg.Clock = ahead
	second := b.run(prune)
	b.waiting(second, sync.WaitForOperation, inventoryKey)
	ahead.Step(30 * time.Second) // it has watched the claim for that long, and seen no renewal
	b.succeeded(b.advance(second))
}

func TestOperationsThatHaveNotWrittenKeepTheOrderOfTheirStarts(t *testing.T) {
	started := func(t *testing.T) (a, b *app, first, second sync.State) {
		a = newApp(t, configMap("version", "0"), configMap("gone", ""))
		a.sync(prune)
		b = a.rival(newer...)
		return a, b, a.desire(configMap("version", "1"), configMap("old", "")).start(prune), b.start(prune)
	}
	t.Run("the later one runs first", func(t *testing.T) {
		a, b, first, second := started(t)
		b.succeeded(b.advance(second))
		a.failed(a.advance(first), sync.ErrSuperseded)
		a.requireNewer()
	})
	t.Run("the earlier one does", func(t *testing.T) {
		a, b, first, second := started(t)
		a.succeeded(a.advance(first))
		b.succeeded(b.advance(second))
		a.requireNewer()
		assert.False(t, a.exists(configMapKey("old")))
	})
}

func TestALaterOperationsObjectsSurviveInTheMiddleOfAStep(t *testing.T) {
	a := newApp(t, configMap("version", "0"), configMap("gone", "", wave(1)), configMap("first", ""))
	a.sync(prune)
	b := a.rival(newer...)
	a.before(fake.VerbPatch, configMapKey("first"), func() {
		_, err := b.context().Sync(t.Context(), sync.Request{Prune: true, Preempt: true})
		assert.NoError(t, err)
	})
	_, err := a.desire(configMap("first", "changed"), configMap("version", "1", wave(1))).context().Sync(t.Context(), prune)
	require.ErrorIs(t, err, sync.ErrSuperseded)
	a.requireNewer()
}

func TestAnOperationThatIsPreemptedJustBeforeAWriteDoesNotSucceed(t *testing.T) {
	for name, tt := range map[string]struct {
		manifests []string
		options   []string
		verb      fake.Verb
		key       cluster.Key
		then      func(*app)
	}{
		"a server-side apply": {
			manifests: []string{configMap("version", "1")}, options: []string{"ServerSideApply=true"}, verb: fake.VerbPatch, key: configMapKey("version"),
		},
		"its last write": {manifests: []string{configMap("late", "")}, verb: fake.VerbCreate, key: configMapKey("late")},
		"its last write, with a hook to clean up": {
			manifests: []string{configMap("late", ""), job("h", "v1", hook("PreSync"), policy("HookSucceeded"))}, verb: fake.VerbCreate, key: configMapKey("late"),
		},
		"its last write, if the claim cannot be given up": {
			manifests: []string{configMap("late", "")}, verb: fake.VerbCreate, key: configMapKey("late"),
			then: func(a *app) { a.fail(fake.VerbUpdate, inventoryKey, errDown) },
		},
		"the last write before a hook": {
			manifests: []string{configMap("late", ""), job("never", "v1", hook("PostSync"))}, verb: fake.VerbCreate, key: configMapKey("late"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, configMap("version", "0"), configMap("gone", "")).options(tt.options...)
			a.sync(prune)
			b := a.rival(newer...)
			a.before(tt.verb, tt.key, func() {
				_, err := b.context().Sync(t.Context(), sync.Request{Prune: true, Preempt: true})
				if assert.NoError(t, err); tt.then != nil {
					tt.then(a)
				}
			})
			a.failed(a.desire(tt.manifests...).run(sync.Request{}), sync.ErrSuperseded)
			a.requireNewer()
			assert.False(t, a.exists(jobKey("never")))
		})
	}
}

func TestPreemptDoesNothingUntilItHasTheClaim(t *testing.T) {
	a, _ := migrating(t)
	b := a.rival(newer...)
	second := b.start(sync.Request{Prune: true, Preempt: true})
	repair := a.fail(fake.VerbUpdate, inventoryKey, errDown)
	second = b.stumble(second, 3)
	assert.Empty(t, b.writes())
	repair()
	b.succeeded(b.advance(second))
	b.requireNewer()
}

func TestADeletionWhoseLastStateWasLostSucceedsAgain(t *testing.T) {
	a := newApp(t, configMap("version", "0"))
	a.sync(prune)
	state := a.start(deletion)
	a.succeeded(a.advance(state))
	a.cluster.ResetRequests()
	a.succeeded(a.advance(state))
	assert.Empty(t, a.cluster.Writes())
}

func TestAnOperationThatOnlyWaitsForAConfirmationYields(t *testing.T) {
	a := newApp(t, configMap("version", "0"), configMap("gone", "", opts("Prune=confirm,PruneLast=true")))
	a.sync(prune)
	held := a.desire(configMap("version", "1")).run(prune)
	a.waiting(held, sync.WaitForConfirmation, configMapKey("gone"))
	assert.True(t, a.compare().Claim.Paused)

	a.rival(newer...).sync(sync.Request{Prune: true, Confirmed: true})
	a.failed(a.advance(held), sync.ErrSuperseded)
}

func TestASyncThatChangesNothingStillSupersedesAnUnfinishedOne(t *testing.T) {
	a, first := migrating(t)
	a.rival(configMap("version", "0"), configMap("gone", "")).sync(sync.Request{Preempt: true})
	a.cluster.Release(jobKey("migrate"))
	a.failed(a.advance(first), sync.ErrSuperseded)
	assert.True(t, a.exists(configMapKey("gone")))
}

func TestADeletionSupersedesASync(t *testing.T) {
	a, first := migrating(t)
	a.rival().sync(sync.Request{Delete: true, Preempt: true})
	a.cluster.ResetRequests()
	a.failed(a.advance(first), sync.ErrSuperseded)
	assert.Empty(t, a.cluster.Writes())
}

func TestASyncThatWaitsForADeletionInstallsTheApplicationAgain(t *testing.T) {
	for name, tt := range map[string]struct {
		away    time.Duration
		outcome sync.Phase
	}{
		"as soon as that has ended":               {time.Second, sync.Succeeded},
		"but not if it has lost sight of matters": {time.Hour, sync.Failed},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, stays, job("pre", "v1", hook("PreDelete")))
			a.sync(prune)
			a.cluster.Hold(jobKey("pre"))
			first, b := a.run(deletion), a.rival(newer...)
			second := b.run(prune)
			b.waiting(second, sync.WaitForOperation, inventoryKey)
			a.cluster.Release(jobKey("pre"))
			a.succeeded(a.advance(first))

			a.clock.Step(tt.away)
			assert.Equal(t, tt.outcome, b.advance(second).Phase)
			assert.Equal(t, tt.outcome == sync.Succeeded, b.exists(configMapKey("new")) && b.exists(inventoryKey))
		})
	}
}

func TestSyncsThatWaitForADeletionKeepTheirOrderAndAreInstalls(t *testing.T) {
	helmHooks := []string{job("install", "v1", "helm.sh/hook: pre-install"), job("upgrade", "v1", "helm.sh/hook: pre-upgrade")}
	a := newApp(t, stays, job("pre", "v1", hook("PreDelete"))).options("HelmHooks=helm")
	a.sync(prune)
	a.cluster.Hold(jobKey("pre"))
	removal, b, c := a.run(deletion), a.rival(append(helmHooks, configMap("version", "1"))...), a.rival(newer...)
	c.cfg.Holder = "third"
	older, later := b.run(prune), c.run(prune)
	a.cluster.Release(jobKey("pre"))
	a.succeeded(a.advance(removal))

	b.succeeded(b.advance(older))
	assert.True(t, a.exists(jobKey("install")))
	assert.False(t, a.exists(jobKey("upgrade")))
	c.succeeded(c.advance(later))
	c.requireNewer()
}

func TestADeletionThatALaterOneHasFinishedDoesNotBringTheInventoryBack(t *testing.T) {
	a := newApp(t, stays, job("pre", "v1", hook("PreDelete")), job("post", "v1", hook("PostDelete")))
	a.sync(prune)
	a.cluster.Hold(jobKey("pre"))
	first := a.run(deletion)
	a.rival().sync(sync.Request{Delete: true, Preempt: true})
	a.clock.Step(time.Minute)
	a.failed(a.advance(first), sync.ErrSuperseded)
	assert.False(t, a.exists(inventoryKey) || a.exists(jobKey("post")))
}

func TestTheLaterOfTwoFirstSyncsWaitsIfItLosesTheRaceForTheInventory(t *testing.T) {
	a := newApp(t, configMap("version", "1"), configMap("gone", ""))
	b := a.rival(newer...)
	first, second := a.start(prune), b.start(prune)
	a.before(fake.VerbCreate, inventoryKey, func() { a.succeeded(a.advance(first)) })
	b.succeeded(b.advance(second))
	b.requireNewer()
}

func TestAWaitThatMovesToAnotherProcessDoesNotCompareTheirClocks(t *testing.T) {
	a, _ := migrating(t)
	second := a.rival(newer...).run(prune)
	c := a.rival(newer...)
	c.cfg.Holder, c.cfg.Clock = "third", clocktesting.NewFakeClock(a.clock.Now().Add(time.Hour))
	c.waiting(c.advance(second), sync.WaitForOperation, inventoryKey)
}

func TestAnyProcessMayStepTheClaimingOperation(t *testing.T) {
	a, first := migrating(t)
	a.cluster.Release(jobKey("migrate"))
	b := a.rival(a.docs...)
	b.succeeded(b.advance(first))
}

func TestTerminatingAQueuedOperationLeavesTheOtherAlone(t *testing.T) {
	a, first := migrating(t)
	b := a.rival(newer...)
	b.failed(b.advance(b.context().Terminate(b.run(prune))), sync.ErrTerminated)
	assert.Empty(t, a.cluster.Writes())
	a.cluster.Release(jobKey("migrate"))
	a.succeeded(a.advance(first))
}

func TestAClaimIsKeptAliveWhateverThePollInterval(t *testing.T) {
	t.Run("by Step", func(t *testing.T) {
		a, first := migrating(t)
		a.cfg.PollInterval = time.Hour
		result, err := a.context().Step(t.Context(), first)
		require.NoError(t, err)
		assert.Equal(t, 10*time.Second, result.RequeueAfter)
	})
	inVirtualTime(t, "by Sync, which gives it up when it is paused", func(t *testing.T, a *app) {
		a.cluster.Hold(deploymentKey("web"))
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(95*time.Second, func() {
			defer cancel()
			assert.Equal(t, 5*time.Second, time.Since(a.compare().Claim.RenewedAt))
		})
		_, err := a.context().Sync(ctx, prune)
		require.ErrorIs(t, err, context.Canceled)
		assert.True(t, a.compare().Claim.Paused)
	})
}

func TestAStateIsBoundToItsCluster(t *testing.T) {
	a, running := migrating(t)
	for name, state := range map[string]sync.State{"before its first write": newApp(t, a.docs...).start(prune), "while it waits": running} {
		t.Run(name, func(t *testing.T) {
			elsewhere := newApp(t, a.docs...)
			elsewhere.cfg.Clock = a.clock
			result, err := elsewhere.context().Step(t.Context(), state)
			require.ErrorIs(t, err, sync.ErrUnusableState)
			assert.ErrorContains(t, err, "another cluster")
			assert.Equal(t, state, result.State)
			assert.Empty(t, elsewhere.cluster.Writes())
		})
	}
}

func TestAResumedSyncDoesNotSucceedOverAManifestThatHasChanged(t *testing.T) {
	passed := func(t *testing.T) (*app, sync.State) {
		a := newApp(t, manifest("v1", "Secret", "s", nil, "stringData: {a: broken}"), deployment("web", 1, wave(1)), configMap("last", "", wave(2)))
		a.cluster.Hold(deploymentKey("web"))
		defer a.cluster.Release(deploymentKey("web"))
		return a, a.run(prune)
	}
	t.Run("an edit", func(t *testing.T) {
		a, state := passed(t)
		a.docs[0] = strings.Replace(a.docs[0], "broken", "fixed", 1)
		state = a.advance(state)
		a.failed(state, sync.ErrInputChanged)
		assert.Equal(t, secretKey("s"), state.Failures[0].Object)
	})
	t.Run("an edit of a field that was also changed by hand", func(t *testing.T) {
		a, state := passed(t)
		a.set(secretKey("s"), "eA==", "data", "a")
		a.docs[0] = strings.Replace(a.docs[0], "broken", "fixed", 1)
		result, _ := a.context().Resume(t.Context(), state)
		a.failed(result.State, sync.ErrInputChanged)
	})
	t.Run("an edit of a hook that has run", func(t *testing.T) {
		a := newApp(t, job("migrate", "v1", hook("PreSync")), deployment("web", 1), configMap("last", "", wave(1)))
		a.cluster.Hold(deploymentKey("web"))
		state := a.run(prune)
		a.cluster.Release(deploymentKey("web"))
		a.docs[0] = job("migrate", "v2", hook("PreSync"))
		state = a.advance(state)
		a.failed(state, sync.ErrInputChanged)
		assert.Equal(t, jobKey("migrate"), state.Failures[0].Object)
	})
	for name, drift := range map[string]func(*app){
		"Resume restores what was edited":  func(a *app) { a.set(secretKey("s"), "eA==", "data", "a") },
		"Resume restores what was deleted": func(a *app) { require.NoError(a.t, a.cluster.Remove(secretKey("s"))) },
	} {
		t.Run(name, func(t *testing.T) {
			a, state := passed(t)
			drift(a)
			_, err := a.context().Resume(t.Context(), state)
			require.NoError(t, err)
			assert.Equal(t, sync.Synced, a.compare().Sync)
		})
	}
	t.Run("but not what its own hook may have filled in", func(t *testing.T) {
		a := newApp(t, configMap("token", "", wave(-1)), job("fill", "v1", hook("Sync")), deployment("web", 1, wave(1)), configMap("last", "", wave(2)))
		a.cluster.Hold(deploymentKey("web"))
		state := a.run(prune)
		a.set(configMapKey("token"), "generated", "data", "value")
		a.cluster.Release(deploymentKey("web"))
		_, err := a.context().Resume(t.Context(), state)
		require.NoError(t, err)
		assert.Equal(t, "generated", a.field(configMapKey("token"), "data", "value"))
	})
	t.Run("nor a workload that would only roll for a manifest that has changed", func(t *testing.T) {
		a := newApp(t, configMap("used", "1"), using(mounts("used")), configMap("last", "", wave(1))).options("Replace=true", restartOnChange)
		a.cluster.Hold(deploymentKey("web"))
		state := a.run(prune)
		a.cluster.Release(deploymentKey("web"))
		a.docs[0] = configMap("used", "2")
		a.cluster.ResetRequests()
		_, _ = a.context().Resume(t.Context(), state)
		assert.Equal(t, []string{"create last"}, a.writes())
	})
	t.Run("but one that rolls for a Secret that it has restored", func(t *testing.T) {
		a := newApp(t, configMap("used", "1"), password("1"), using(mountsBoth), configMap("last", "", wave(1))).options(restartOnChange)
		a.cluster.Hold(deploymentKey("web"))
		state := a.run(prune)
		a.cluster.Release(deploymentKey("web"))
		require.NoError(t, a.cluster.Remove(passwordKey))
		_, err := a.context().Resume(t.Context(), state)
		require.NoError(t, err)
		assert.Equal(t, sync.Synced, a.compare().Sync)
	})
	t.Run("and fails if it cannot", func(t *testing.T) {
		a, state := passed(t)
		require.NoError(t, a.cluster.Remove(secretKey("s")))
		a.fail(fake.VerbCreate, secretKey("s"), errForbidden)
		result, _ := a.context().Resume(t.Context(), state)
		assert.Equal(t, sync.Failed, result.State.Phase, result.State.Message)
		assert.False(t, a.exists(configMapKey("last")))
	})
	t.Run("someone else's apply is drift", func(t *testing.T) {
		a, state := passed(t)
		require.NoError(t, a.cluster.Edit(secretKey("s"), "kubectl-client-side-apply", func(obj *unstructured.Unstructured) {
			annotations := obj.GetAnnotations()
			annotations["kubectl.kubernetes.io/last-applied-configuration"] = `{"apiVersion":"v1","kind":"Secret","data":{"a":"eA=="}}`
			obj.SetAnnotations(annotations)
			obj.Object["data"] = map[string]any{"a": "eA=="}
		}))
		_, err := a.context().Resume(t.Context(), state)
		require.NoError(t, err)
		assert.Equal(t, sync.Synced, a.compare().Sync)
	})
	t.Run("a value that the Renderer calls random is no edit", func(t *testing.T) {
		a, state := passed(t)
		inner := a.cfg.Renderer
		a.docs[0] = strings.Replace(a.docs[0], "broken", "another", 1)
		a.cfg.Renderer = render.Func(func(ctx context.Context, req render.Request) (render.Result, error) {
			result, err := inner.Render(ctx, req)
			result.Manifests[0].Random = true
			return result, err
		})
		a.succeeded(a.advance(state))
	})
	t.Run("nor is the time in a hook's annotation", func(t *testing.T) {
		a := newApp(t, job("migrate", "v1", hook("PreSync"), "at: noon"), deployment("web", 1), configMap("last", "", wave(1)))
		a.cluster.Hold(deploymentKey("web"))
		state := a.run(prune)
		a.cluster.Release(deploymentKey("web"))
		a.docs[0] = job("migrate", "v1", hook("PreSync"), "at: midnight")
		a.succeeded(a.advance(state))
	})
	t.Run("but drift is no such change", func(t *testing.T) {
		a, state := passed(t)
		a.set(secretKey("s"), "eA==", "data", "a")
		a.succeeded(a.advance(state))
	})
	t.Run("nor is a value that is random", func(t *testing.T) {
		a, state := passed(t)
		inner, template := a.cfg.Renderer, a.docs[0]
		a.cfg.Renderer = render.Func(func(ctx context.Context, req render.Request) (render.Result, error) {
			a.docs[0] = strings.Replace(template, "broken", rand.Text(), 1)
			return inner.Render(ctx, req)
		})
		a.succeeded(a.advance(state))
	})
}

func TestReleaseHooksSparesOnlyThoseThatAreNeeded(t *testing.T) {
	pause := func(a *app, state sync.State) {
		_, err := a.context().Pause(a.t.Context(), state)
		require.NoError(a.t, err)
	}
	for name, tt := range map[string]struct {
		happen   func(*app, sync.State)
		released bool
	}{
		"a live operation's": {func(*app, sync.State) {}, false},
		"a paused one's":     {pause, false},
		"a paused one's that is being deleted": {func(a *app, state sync.State) {
			pause(a, state)
			require.NoError(t, a.cluster.Remove(jobKey("migrate")))
		}, true},
		"a killed one's":       {func(a *app, _ sync.State) { a.clock.Step(time.Minute) }, true},
		"without an inventory": {func(a *app, _ sync.State) { require.NoError(t, a.cluster.Remove(inventoryKey)) }, true},
	} {
		t.Run(name, func(t *testing.T) {
			a, state := migrating(t)
			tt.happen(a, state)
			require.True(t, a.compare().HoldsHooks)
			require.NoError(t, a.context().ReleaseHooks(t.Context()))
			assert.Equal(t, tt.released, !a.compare().HoldsHooks)
		})
	}
}

func TestAKilledOperationsHookDoesNotHoldItsNamespace(t *testing.T) {
	a := newApp(t, namespace("shop"), job("migrate", "v1", hook("PreSync")), stays)
	a.cluster.Hold(jobKey("migrate"))
	a.run(prune)
	require.NoError(t, a.cluster.Remove(namespaceKey("shop")))
	require.True(t, a.exists(namespaceKey("shop")) && !a.exists(inventoryKey))
	a.cluster.Release(jobKey("migrate"))
	assert.Equal(t, 2, a.rival(a.docs...).sync(prune).Counts.Created)
}
