package sync_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/testkit"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
)

const (
	whenChanged = "syncline.io/hook-when: changed"
	asHelm      = "HelmHooks=helm"
)

func helmHook(name, events string, annotations ...string) string {
	return job(name, "v1", append(annotations, fmt.Sprintf("helm.sh/hook: %q", events))...)
}

var releaseHooks = []string{
	configMap("settings", "1"), helmHook("install", "pre-install,post-install"), helmHook("upgrade", "pre-upgrade"), helmHook("both", "post-install,post-upgrade"),
}

var (
	ranInInstall = []string{"PreSync install", "PostSync both", "PostSync install"}
	ranInUpgrade = []string{"PreSync upgrade", "PostSync both"}
)

func hooksRun(state sync.State) (runs []string) {
	for _, run := range state.Hooks {
		runs = append(runs, fmt.Sprint(run.Phase, " ", anonymous(run.Object.Name)))
	}
	return runs
}

// ran syncs, and returns the hooks that took.
func (a *app) ran() []string {
	a.t.Helper()
	return hooksRun(a.sync(prune))
}

func (a *app) outcomes() string {
	a.t.Helper()
	text, _ := a.field(inventoryKey, "binaryData", "outcomes.json").(string)
	data, err := base64.StdEncoding.DecodeString(text)
	require.NoError(a.t, err)
	return string(data)
}

func (a *app) plannedFor(key cluster.Key) string {
	a.t.Helper()
	task, found := a.plan(prune).Task(key)
	require.True(a.t, found, key)
	return fmt.Sprint(task.Action, ": ", task.Reason)
}

func TestAHookRunsOnlyWhenItHasChanged(t *testing.T) {
	for name, tt := range map[string]struct {
		name        string
		annotations []string
		runs        []string
	}{
		"one that stays":   {"migrate", []string{hook("PreSync")}, []string{"PreSync migrate"}},
		"cleaned up":       {"migrate", []string{hook("Sync"), policy("HookSucceeded")}, []string{"Sync migrate"}},
		"a generated name": {"migrate-", []string{hook("PreSync")}, []string{"PreSync migrate-presync"}},
		"two phases":       {"migrate", []string{hook("PreSync,PostSync")}, []string{"PreSync migrate", "PostSync migrate"}},
	} {
		t.Run(name, func(t *testing.T) {
			a, key := newApp(t), jobKey(strings.Replace(tt.name, "-", "-*", 1))
			desire := func(value, image string) {
				a.desire(configMap("settings", value), job(tt.name, image, append(tt.annotations, whenChanged)...))
			}
			desire("1", "v1")
			require.Equal(t, tt.runs, a.ran())
			require.Empty(t, a.ran())
			require.Empty(t, a.cluster.Writes())

			desire("2", "v1")
			require.Equal(t, "Unchanged: it does not run, as its manifest is that of its last success", a.plannedFor(key))
			require.Empty(t, a.compare().ChangedHooks)
			require.Empty(t, a.ran())

			for _, image := range []string{"v2", "v1"} {
				desire("2", image)
				require.Contains(t, a.plannedFor(key), "has changed since its last success")
				status := a.compare()
				require.Equal(t, []cluster.Key{key}, status.ChangedHooks)
				require.Equal(t, sync.Synced, status.Sync)
				require.Len(t, status.Objects, 1)
				a.sync(sync.Request{DryRun: true})
				a.sync(sync.Request{Resources: []cluster.Key{configMapKey("settings")}})
				require.Equal(t, tt.runs, a.ran())
			}

			a.desire(configMap("settings", "2")).sync(prune)
			require.Empty(t, a.outcomes())
		})
	}
}

func TestASuccessCountsAlthoughItsOperationFails(t *testing.T) {
	a := newApp(t, deployment("web", 1),
		job("first", "v1", hook("PreSync,PostSync"), whenChanged), job("tidy", "v1", hook("PreSync"), whenChanged, policy("HookSucceeded")),
		job("second", "v1", hook("Sync"), whenChanged), job("page", "v1", hook("SyncFail"), whenChanged))
	a.cluster.Fail(jobKey("second"), "broken")
	require.Equal(t, []string{"PreSync first", "PreSync tidy", "Sync second", "SyncFail page"}, hooksRun(a.run(prune)))
	require.Equal(t, []string{"Sync second"}, hooksRun(a.run(prune)))
	require.True(t, a.exists(jobKey("tidy")))

	a.cluster.Release(jobKey("second"))
	require.Equal(t, []string{"Sync second", "PostSync first"}, a.ran())
	require.False(t, a.exists(jobKey("tidy")), "its policy holds for the operation that has succeeded")
}

func TestHooksOfOnePrefixAreRecordedApart(t *testing.T) {
	step := func(image string) string { return job("step-", image, hook("PreSync"), whenChanged) }
	a := newApp(t, configMap("settings", "1"), step("a"), step("b"))
	require.Len(t, a.ran(), 2)
	require.Len(t, a.desire(configMap("settings", "1"), step("a"), step("c")).ran(), 1)
	require.Empty(t, a.ran())
}

func TestAHookThatDoesNotRunHoldsNothingUp(t *testing.T) {
	docs := []string{
		job("migrate", "v1", hook("Sync"), whenChanged, policy("HookSucceeded")), job("smoke", "v1", hook("PostSync"), whenChanged),
	}
	a := newApp(t, append(docs, deployment("web", 1, needs(jobKey("migrate"))))...)
	require.Len(t, a.ran(), 2)
	a.cluster.Hold(deploymentKey("web"))
	require.Empty(t, a.desire(append(docs, deployment("web", 2, needs(jobKey("migrate"))))...).ran())
}

func TestTheRecordOfASecretHookSaysNothingOfItsValues(t *testing.T) {
	secretKey := cluster.Key{Kind: "Secret", Namespace: "shop", Name: "login"}
	login := func(password, note string) string {
		return manifest("v1", "Secret", "login", []string{hook("PreSync"), whenChanged, "note: " + note}, "stringData: {password: "+password+"}")
	}
	a := newApp(t, login("hunter2", "a"))
	a.cfg.SensitiveAnnotations = []string{"note"}
	require.Len(t, a.ran(), 1)
	record := a.outcomes()
	require.Empty(t, a.ran())

	for _, changed := range []string{login("tr0ub4dor", "a"), login("tr0ub4dor", "b")} {
		require.Equal(t, []cluster.Key{secretKey}, a.desire(changed).compare().ChangedHooks)
		require.Len(t, a.ran(), 1)
		require.Equal(t, record, a.outcomes())
	}

	require.NoError(t, a.cluster.Remove(secretKey))
	require.Empty(t, a.compare().ChangedHooks)
	require.Len(t, a.ran(), 1, "nothing is left to compare its values with")
}

func TestAHookThatNoSyncWouldWriteCallsForNone(t *testing.T) {
	theirs := namespace("other", hook("PreSync"), whenChanged)
	once := func(value string) string {
		return configMap("once", value, hook("PreSync"), whenChanged, opts("CreateOnly=true"))
	}
	a := newApp(t, configMap("settings", "1"), theirs, once("1"))
	require.Equal(t, []string{"PreSync once"}, a.ran())
	require.Empty(t, a.desire(configMap("settings", "1"), theirs, once("2")).compare().ChangedHooks)
}

func TestAWorkloadDoesNotRollForAHookThatDoesNotRun(t *testing.T) {
	web := strings.Replace(deployment("web", 1, opts("RestartOnChange=true")), "image: web", "image: web, envFrom: [{configMapRef: {name: first}}]", 1)
	first := func(value string) string { return configMap("first", value, "helm.sh/hook: pre-install") }
	a := newApp(t, web, first("1")).options(asHelm)
	a.sync(prune)
	require.Equal(t, sync.Synced, a.desire(web, first("2")).compare().Sync)
	require.Empty(t, a.plan(prune).Changes())
}

func TestADeletionThatIsRepeatedSparesTheHookThatHasSucceeded(t *testing.T) {
	a := newApp(t, configMap("settings", "1"), job("backup", "v1", hook("PreDelete"), whenChanged), job("notify", "v1", hook("PreDelete"), wave(1)))
	a.sync(prune)
	a.cluster.Fail(jobKey("notify"), "broken")
	a.failed(a.run(deletion), sync.ErrDegraded)
	a.cluster.Release(jobKey("notify"))
	require.Equal(t, []string{"PreDelete notify"}, hooksRun(a.sync(deletion)))
	require.False(t, a.exists(jobKey("backup")))
}

func TestHelmsHooksFollowWhetherASyncHasSucceeded(t *testing.T) {
	a := newApp(t, append(releaseHooks, configMap("kept", "", opts("Delete=false")))...).options(asHelm)
	require.Contains(t, a.plannedFor(jobKey("upgrade")), "Unchanged: it runs only in an upgrade")
	require.Contains(t, a.plannedFor(jobKey("install")), "Create: this is an install")

	a.sync(sync.Request{Resources: []cluster.Key{configMapKey("settings")}})
	a.cluster.Fail(jobKey("both"), "broken")
	a.failed(a.run(prune), sync.ErrDegraded)
	a.cluster.Release(jobKey("both"))
	require.Equal(t, ranInInstall, a.ran())

	require.Contains(t, a.plannedFor(jobKey("install")), "Unchanged: it runs only in an install")
	a.cluster.Fail(jobKey("upgrade"), "broken")
	a.failed(a.run(prune), sync.ErrDegraded)
	a.cluster.Release(jobKey("upgrade"))
	require.Equal(t, ranInUpgrade, a.ran())

	a.sync(deletion)
	require.Equal(t, ranInInstall, a.ran())
	require.Len(t, a.options().ran(), 4, "by default all of them run")
}

func TestATakeoverIsAnUpgrade(t *testing.T) {
	const byHelm, byArgo = "meta.helm.sh/release-name: shop", "argocd.argoproj.io/tracking-id: 'shop:/ConfigMap:shop/settings'"
	existing := func(annotations ...string) func(*app) {
		return func(a *app) { a.add(configMap("settings", "0", annotations...)) }
	}
	for name, tt := range map[string]struct {
		prepare func(*app)
		runs    []string
	}{
		"from Helm":                  {existing(byHelm), ranInUpgrade},
		"from Argo CD":               {existing(byArgo), ranInUpgrade},
		"an object made by hand":     {existing(), ranInUpgrade},
		"what an uninstall has left": {existing(byHelm, "helm.sh/resource-policy: keep"), ranInInstall},
		"a Secret that was prepared": {func(a *app) {
			a.desire(append([]string{dbSecret("hunter2")}, releaseHooks...)...).add(dbSecret("hunter2"))
		}, ranInInstall},
		"an inventory of the first release": {func(a *app) {
			a.sync(sync.Request{Resources: []cluster.Key{configMapKey("settings")}})
			require.NoError(a.t, a.cluster.Edit(inventoryKey, "editor", func(obj *unstructured.Unstructured) { delete(obj.Object, "binaryData") }))
		}, ranInUpgrade},
		"one that has failed without the option": {func(a *app) {
			existing(byArgo)(a)
			a.cluster.Fail(jobKey("both"), "broken")
			a.failed(a.run(prune), sync.ErrDegraded)
			a.cluster.Release(jobKey("both"))
		}, ranInUpgrade},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, releaseHooks...)
			tt.prepare(a)
			require.Equal(t, tt.runs, a.options(asHelm).ran())
		})
	}
}

// asChart has the application render a ConfigMap that is named after the kind of release.
func (a *app) asChart() *app {
	a.cfg.Renderer = render.Func(func(ctx context.Context, req render.Request) (render.Result, error) {
		docs := append([]string{configMap(fmt.Sprint("upgrade-", req.Upgrade), "")}, a.docs...)
		return render.Bytes("app.yaml", []byte(strings.Join(docs, "\n---\n"))).Render(ctx, req)
	})
	return a
}

func TestTheRendererIsToldOfAnUpgradeOnlyWithTheOption(t *testing.T) {
	a := newApp(t).asChart()
	a.sync(prune)
	require.Equal(t, sync.Synced, a.compare().Sync)
	a.options(asHelm).sync(prune)
	require.Equal(t, []string{"delete upgrade-false", "create upgrade-true"}, a.writes())
}

func TestAnUpgradeHookThatIsAsAtTheInstallCallsForNoSync(t *testing.T) {
	a := newApp(t, configMap("settings", "1"), helmHook("migrate", "pre-upgrade", whenChanged)).options(asHelm)
	require.Empty(t, a.ran())
	require.Empty(t, a.compare().ChangedHooks)
	require.Len(t, a.ran(), 1)
	require.Empty(t, a.ran())
}

func TestAnOperationThatHasWaitedGoesByTheOneBeforeIt(t *testing.T) {
	docs := append([]string{job("migrate", "v1", hook("PreSync"), whenChanged), configMap("late", "", needs(configMapKey("settings")))}, releaseHooks...)
	a := newApp(t, docs...).options(asHelm).asChart()
	b := a.neighbour("shop", "shop", docs...).options(asHelm).asChart()
	b.cfg.Holder = "someone else"
	a.cluster.Hold(jobKey("migrate"))
	first := a.run(prune)
	second := b.run(prune)
	b.waiting(second, sync.WaitForOperation, inventoryKey)

	a.cluster.Release(jobKey("migrate"))
	a.succeeded(a.advance(first))
	require.Equal(t, ranInUpgrade, hooksRun(b.succeeded(b.advance(second))))
	require.True(t, b.exists(configMapKey("upgrade-true")))
}

func TestWhatHasRunIsRecordedTheSameWhereverAnOperationIsInterrupted(t *testing.T) {
	docs := func(image string) []string {
		return append([]string{
			job("migrate-", image, hook("PreSync"), whenChanged, policy("HookSucceeded")), job("same", "v1", hook("Sync"), whenChanged),
			shortLived(image, 0), deployment("web", 1, needs(jobKey("same"), jobKey(image))),
		}, releaseHooks...)
	}
	for name, prepare := range map[string]func(*app){
		"an install": func(*app) {},
		"a failure":  func(a *app) { a.cluster.Fail(jobKey("both"), "broken") },
		"an upgrade": func(a *app) { a.desire(docs("v1")...).sync(prune) },
		"a takeover": func(a *app) { a.add(configMap("settings", "0", "meta.helm.sh/release-name: shop")) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run := func(c crash) (_ ending, next []string, requests int) {
				a := newApp(t).options(asHelm).asChart()
				a.cfg.Concurrency = 1
				prepare(a)
				end, requests := a.desire(docs("v2")...).runInterrupted(c)
				require.Contains(t, a.outcomes(), `"shop/v2"`)
				return end, a.plan(prune).Summary(), requests
			}
			want, wantNext, requests := run(crash{request: -1})
			require.Contains(t, want.Created, "migrate-presync")
			require.NotContains(t, fmt.Sprint(wantNext), "migrate")
			stride := testkit.CrashStride()
			for request := 0; request < requests; request += stride {
				for _, c := range []crash{{request, true, true}, {request, false, true}, {request, true, false}} {
					got, next, _ := run(c)
					require.Equal(t, want, got, "%+v", c)
					require.Equal(t, wantNext, next, "%+v", c)
				}
			}
		})
	}
}

// runInterrupted syncs with a process that dies, and then with one that goes on from the last State that was stored.
func (a *app) runInterrupted(c crash) (end ending, requests int) {
	state, dead := a.start(prune), false
	revive := a.cluster.Intercept(func(fake.Request) error {
		if dead = dead || requests == c.request && !c.after; dead {
			return errors.New("the process is dead")
		}
		dead = requests == c.request
		requests++
		return nil
	})
	a.cluster.InterceptReply(func(r fake.Request) error {
		if r.Verb == fake.VerbCreate && r.Key.Kind == "Job" && !r.DryRun {
			end.Created = append(end.Created, anonymous(r.Key.Name))
		}
		if dead {
			return errors.New("the reply is lost")
		}
		return nil
	})
	for steps := 0; !state.Done() && !dead; steps++ {
		result, err := a.context().Step(a.t.Context(), stored(a.t, state))
		require.True(a.t, dead || err == nil && steps < 100, "%v: %s", err, state.Message)
		if !dead || !c.lose {
			state = result.State
		}
	}
	revive()
	dead = false
	end.Phase, end.Objects = a.advance(state).Phase, describeCluster(a.t.(*testing.T), a.cluster)
	return end, requests
}
