package sync_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/windows"
)

// within puts the application in a project that permits the namespace shop, and what spec adds.
func (a *app) within(spec string) *app {
	project := &permissions.Project{Name: "team"}
	require.NoError(a.t, yaml.UnmarshalStrict([]byte("destinations: [{name: prod, server: '*', namespace: shop}]\n"+spec), project))
	a.cfg.Project, a.cfg.App.DestinationCluster = project, permissions.Cluster{Name: "prod", Server: "https://prod.example.com"}
	return a
}

const noJobs = "namespaceResourceBlacklist: [{group: batch, kind: Job}]"

// denyAt closes 19:59 to 07:01 in Berlin, and sets the clock on a Monday in winter, when that is 18:59 to 06:01 UTC.
func (a *app) denyAt(utc string, change func(*windows.Window)) *app {
	w := windows.Window{Kind: windows.Deny, Schedule: "59 19 * * 1-5", Duration: "11h2m", TimeZone: "Europe/Berlin", Applications: []string{"*"}}
	change(&w)
	now, err := time.Parse(time.DateTime, "2027-01-04 "+utc)
	require.NoError(a.t, err)
	a.clock.SetTime(now)
	a.cfg.Windows = []windows.Window{w}
	return a
}

func TestEveryViolationIsListedAndNothingIsWritten(t *testing.T) {
	a := newApp(t, stays, job("old", "v1"))
	a.sync(prune)
	a.desire(stays, configMap("other/x", "", wave(9)), namespace("new"), job("h-", "v1", hook("SyncFail")), widgetCRD("Cluster"), widget("w", "{}"))
	err := a.within(noJobs).denyAt("20:00:00", func(*windows.Window) {}).refusal(prune)

	var refused []string
	for _, e := range sync.Errors(err) {
		refused = append(refused, string(e.Code)+" "+e.Object.Kind)
	}
	assert.ElementsMatch(t, []string{
		"Window ", "NotPermitted Job", "NotPermitted Job", "NotPermitted ConfigMap", "NotPermitted Namespace",
		"NotPermitted CustomResourceDefinition", "NotPermitted Widget",
	}, refused)
	_, denied := errors.AsType[*permissions.Denial](err)
	assert.True(t, denied)
}

func TestWhatAProjectForbids(t *testing.T) {
	for name, tt := range map[string]struct {
		prepare func(*app)
		refused bool
	}{
		"nothing":                   {func(*app) {}, false},
		"the destination":           {func(a *app) { a.cfg.App.Namespace = "other" }, true},
		"a repository":              {func(a *app) { a.cfg.App.Repositories = []string{"https://example.com/shop"} }, true},
		"no namespace that exists":  {func(a *app) { a.options("CreateNamespace=true") }, false},
		"a namespace to be created": {func(a *app) { _ = a.options("CreateNamespace=true").cluster.Remove(namespaceKey("shop")) }, true},
		"the caller's own check": {func(a *app) {
			a.cfg.Check = func(req sync.CheckRequest) error {
				return errors.New("no " + string(req.Action) + " of " + req.Desired.GetName())
			}
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, deployment("web", 1)).within("namespaceResourceBlacklist: [{group: '', kind: ConfigMap}]") // the inventory is exempt
			tt.prepare(a)
			if tt.refused {
				assert.ErrorIs(t, a.refusal(prune), sync.ErrNotPermitted)
			} else {
				a.sync(prune)
			}
		})
	}
}

func TestAForbiddenObjectIsUnknown(t *testing.T) {
	a := newApp(t, stays, job("j", "v1"))
	a.sync(prune)
	status, err := a.within(noJobs).context().Compare(t.Context())
	require.ErrorIs(t, err, sync.ErrNotPermitted)
	assert.Equal(t, []sync.Verdict{sync.Unknown, sync.Synced, sync.Unknown}, []sync.Verdict{status.Sync, status.Objects[0].Sync, status.Objects[1].Sync})
}

func TestAProjectThatChangesStopsTheOperation(t *testing.T) {
	for name, later := range map[string][]string{"an apply": {job("new", "v1", wave(2)), job("old", "v1", wave(1))}, "a prune": nil} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, job("old", "v1", wave(1)))
			a.sync(prune)
			a.cluster.Hold(deploymentKey("web"))
			state := a.desire(append(later, deployment("web", 1))...).run(prune)
			a.cluster.Release(deploymentKey("web"))
			a.failed(a.within(noJobs).advance(state), sync.ErrNotPermitted)
			assert.Equal(t, []string{"create web"}, a.writes())
		})
	}
}

func TestARepositoryThatBecomesForbiddenIsNotReadAgain(t *testing.T) {
	a := newApp(t, deployment("web", 1))
	state := a.start(prune)
	a.within("").cfg.App.Repositories = []string{"https://example.com/forbidden"}
	a.cfg.Project.SourceRepos = nil
	a.cfg.Renderer = render.Func(func(context.Context, render.Request) (render.Result, error) {
		return render.Result{}, errors.New("it was asked")
	})
	a.failed(a.advance(state), sync.ErrNotPermitted)
	assert.ErrorIs(t, a.refusal(prune), sync.ErrNotPermitted)
}

func TestWritesAreMadeAsTheProjectsServiceAccount(t *testing.T) {
	const account = "destinationServiceAccounts: [{server: '*', namespace: shop, defaultServiceAccount: deployer}]"
	a := newApp(t, configMap("old", ""))
	a.sync(prune)
	a.desire(stays, job("h", "v1", hook("PreSync"))).within(account).sync(prune)
	require.NotEmpty(t, a.writes())
	for _, w := range a.cluster.Writes() {
		assert.Equal(t, w.Key != inventoryKey, w.User == "system:serviceaccount:shop:deployer", w)
	}

	assert.ErrorIs(t, a.within("destinationServiceAccounts: [{server: '*', namespace: x, defaultServiceAccount: y}]").refusal(prune), sync.ErrNotPermitted)
	a.cfg.Cluster = struct{ cluster.Cluster }{a.cluster}
	_, err := sync.NewSyncContext(a.within(account).cfg)
	assert.ErrorContains(t, err, "Impersonator")
}

func TestAWindowBlocksAutomatedSyncsAndManualOnesUnlessAllowed(t *testing.T) {
	a := newApp(t, stays).denyAt("23:00:00", func(*windows.Window) {})
	blocked, ok := errors.AsType[*sync.WindowError](a.refusal(prune))
	require.True(t, ok)
	assert.Equal(t, "2027-01-05 06:01:00", blocked.Decision.NextChange.UTC().Format(time.DateTime))

	a.denyAt("23:00:00", func(w *windows.Window) { w.ManualSync = true })
	assert.ErrorIs(t, a.refusal(sync.Request{Automated: true}), sync.ErrWindow)
	a.sync(prune)
	assert.Equal(t, 1, a.denyAt("23:00:00", func(*windows.Window) {}).sync(deletion).Counts.Deleted)
}

func TestAWindowThatClosesDuringASync(t *testing.T) {
	closing := func(t *testing.T, overrun bool) (*app, sync.Result) {
		a := newApp(t, deployment("web", 1), next).denyAt("18:58:30", func(w *windows.Window) { w.SyncOverrun = overrun })
		a.cluster.Hold(deploymentKey("web"))
		state := a.run(sync.Request{WaveTimeout: time.Hour, Wait: true})
		a.clock.Step(30 * time.Second)
		a.cluster.Release(deploymentKey("web"))
		result, err := a.context().Step(t.Context(), state)
		require.NoError(t, err)
		return a, result
	}
	t.Run("goes on with overrun", func(t *testing.T) {
		a, result := closing(t, true)
		a.succeeded(result.State)
	})
	t.Run("pauses until it opens", func(t *testing.T) {
		a, result := closing(t, false)
		a.waiting(result.State, sync.WaitForWindow, cluster.Key{})
		assert.Equal(t, 11*time.Hour+2*time.Minute, result.RequeueAfter)
		a.clock.Step(result.RequeueAfter - time.Second)
		state := a.advance(result.State)
		assert.Equal(t, []string{"create web"}, a.writes(fake.VerbCreate))
		a.clock.Step(time.Second)
		a.succeeded(a.advance(state))
	})
	t.Run("can be terminated", func(t *testing.T) {
		a, result := closing(t, false)
		a.failed(a.advance(a.context().Terminate(result.State)), sync.ErrTerminated)
	})
}
