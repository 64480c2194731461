package sync_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strings"
	stdsync "sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
)

// inVirtualTime runs a blocking call on the system clock of a bubble, where time passes only when all is idle.
func inVirtualTime(t *testing.T, name string, test func(*testing.T, *app)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			a := newApp(t, deployment("web", 1), next)
			a.cfg.Clock, a.cfg.PollInterval = nil, time.Hour
			test(t, a)
		})
	})
}

func TestSyncBlocksUntilTheOperationEnds(t *testing.T) {
	web := deploymentKey("web")
	releasedAfter := func(t *testing.T, a *app) time.Duration {
		a.cluster.Hold(web)
		time.AfterFunc(time.Minute, func() { a.cluster.Release(web) })
		began := time.Now()
		_, err := a.context().Sync(t.Context(), prune)
		require.NoError(t, err)
		return time.Since(began)
	}
	inVirtualTime(t, "a watch wakes it", func(t *testing.T, a *app) {
		assert.Equal(t, time.Minute, releasedAfter(t, a))
	})
	inVirtualTime(t, "it polls a cluster that cannot watch", func(t *testing.T, a *app) {
		a.cfg.Cluster = struct{ cluster.Cluster }{a.cluster}
		assert.Equal(t, time.Hour, releasedAfter(t, a))
	})
	inVirtualTime(t, "it polls when watching is refused", func(t *testing.T, a *app) {
		a.fail(fake.VerbWatch, deploymentKey(""), errForbidden)
		assert.Equal(t, time.Hour, releasedAfter(t, a))
	})
	inVirtualTime(t, "it retries what may pass", func(t *testing.T, a *app) {
		time.AfterFunc(5*time.Second, a.fail(fake.VerbCreate, web, errDown))
		_, err := a.context().Sync(t.Context(), prune)
		assert.NoError(t, err)
	})
	inVirtualTime(t, "it pauses when retrying does not help", func(t *testing.T, a *app) {
		a.fail(fake.VerbCreate, web, errDown)
		result, err := a.context().Sync(t.Context(), prune)
		assert.ErrorIs(t, err, sync.ErrUnavailable)
		assert.Equal(t, sync.Running, result.State.Phase)
	})
	inVirtualTime(t, "so does a dry run, which begins again", func(t *testing.T, a *app) {
		a.fail(fake.VerbCreate, configMapKey("next"), errDown)
		result, err := a.context().Sync(t.Context(), sync.Request{DryRun: true})
		assert.ErrorIs(t, err, sync.ErrUnavailable)
		assert.Empty(t, result.Objects)
	})
	inVirtualTime(t, "it retries until its timeout, and names the cause", func(t *testing.T, a *app) {
		a.fail(fake.VerbCreate, web, errDown)
		_, err := a.context().Sync(t.Context(), sync.Request{Timeout: 10 * time.Minute})
		assert.ErrorIs(t, err, sync.ErrTimedOut)
		assert.ErrorContains(t, err, "down")
	})
	inVirtualTime(t, "cancelling only pauses it", func(t *testing.T, a *app) {
		a.cluster.Hold(web)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		result, err := a.context().Sync(ctx, prune)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		a.cluster.Release(web)
		result, err = a.context().Resume(t.Context(), stored(t, result.State))
		require.NoError(t, err)
		assert.Equal(t, sync.Counts{Created: 2}, result.State.Counts)
	})
	inVirtualTime(t, "nothing is written before the first checkpoint", func(t *testing.T, a *app) {
		full := errors.New("disk full")
		a.cfg.Checkpoint = func(context.Context, sync.State) error { return full }
		assert.ErrorIs(t, a.refusal(prune), full)
	})
}

func TestWaitReturnsOnceSyncedAndHealthy(t *testing.T) {
	inVirtualTime(t, "success", func(t *testing.T, a *app) {
		a.sync(prune)
		a.cluster.Hold(deploymentKey("web"))
		time.AfterFunc(time.Minute, func() { a.cluster.Release(deploymentKey("web")) })
		began := time.Now()
		status, err := a.context().Wait(t.Context())
		require.NoError(t, err)
		assert.Equal(t, health.Healthy, status.Health)
		assert.Equal(t, time.Minute, time.Since(began))
	})
	inVirtualTime(t, "timeout", func(t *testing.T, a *app) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := a.context().Wait(ctx)
		assert.ErrorIs(t, err, sync.ErrTimedOut)
		assert.ErrorContains(t, err, "sync of apps/Deployment shop/web: missing (and 1 more)")
		assert.Empty(t, a.cluster.Writes())
	})
}

func (a *app) captureLogs() *[]string {
	var mu stdsync.Mutex
	lines := &[]string{}
	a.cfg.Logger = funcr.New(func(_, args string) {
		mu.Lock()
		defer mu.Unlock()
		*lines = append(*lines, args)
	}, funcr.Options{Verbosity: 10})
	return lines
}

func TestProgressIsReportedUnderOneID(t *testing.T) {
	a := newApp(t, stays, next)
	lines := a.captureLogs()
	state := a.sync(prune)
	var types []sync.EventType
	for _, event := range a.events {
		types = append(types, event.Type)
		assert.Equal(t, state.ID, event.SyncID)
	}
	assert.Equal(t, "[Started WaveStarted Object WaveFinished WaveStarted Object WaveFinished Finished]", fmt.Sprint(types))
	require.NotEmpty(t, *lines)
	for _, line := range *lines {
		assert.Contains(t, line, fmt.Sprintf(`"syncID"=%q`, state.ID))
	}
}

func TestASecretsValueReachesNoOutput(t *testing.T) {
	const old, desired = "old-marker-4711", "new-marker-0815"
	secret := func(value string) string {
		return manifest("v1", "Secret", "s", nil, "stringData: {password: "+value+"}")
	}
	for _, option := range []string{"ServerSideApply=false", "ServerSideApply=true", "Replace=true"} {
		a := newApp(t, secret(old)).options(option)
		lines := a.captureLogs()
		a.sync(prune)
		a.cluster.Intercept(func(r fake.Request) error {
			if r.Key.Name == "s" && r.Verb != fake.VerbGet {
				return apierrors.NewBadRequest("a webhook dislikes " + old + " and " + base64.StdEncoding.EncodeToString([]byte(desired)))
			}
			return nil
		})
		sc := a.desire(secret(desired)).context()
		status, plan := a.compare(), a.plan(prune)
		manifests, _, err := sc.Manifests(t.Context())
		require.NoError(t, err)
		result, syncErr := sc.Sync(t.Context(), prune)
		require.ErrorIs(t, syncErr, sync.ErrRefused)
		extraneous := a.desire(stays).compare()
		_, pruneErr := a.context().Sync(t.Context(), prune)
		require.ErrorIs(t, pruneErr, sync.ErrRefused)

		outputs := []any{status, plan, manifests, result, a.events, lines, extraneous}
		data, err := json.Marshal(outputs)
		require.NoError(t, err)
		text := fmt.Sprintf("%s %+v %v %v", data, outputs, syncErr, pruneErr) +
			status.Objects[0].Diff.Unified("s") + extraneous.Objects[1].Diff.Unified("s")
		require.Contains(t, text, "/data/password")
		for _, value := range []string{old, desired} {
			assert.NotContains(t, text, value)
			assert.NotContains(t, text, base64.StdEncoding.EncodeToString([]byte(value)))
		}
	}
}

func TestStateDoesNotGrowWithTheApplication(t *testing.T) {
	var docs []string
	for i := range 300 {
		docs = append(docs, configMap(fmt.Sprint("c", i), ""))
	}
	a := newApp(t, docs...)
	a.cluster.Intercept(func(r fake.Request) error {
		if r.Verb == fake.VerbCreate && r.Key != inventoryKey {
			return apierrors.NewBadRequest(strings.Repeat("no ", 2000))
		}
		return nil
	})
	result, err := a.context().Sync(t.Context(), prune)
	assert.Len(t, sync.Errors(err), 300)
	assert.Equal(t, 300, result.State.Counts.Failed)
	data, err := json.Marshal(result.State)
	require.NoError(t, err)
	assert.Less(t, len(data), 16<<10)
}

func TestStepRefusesAStateThatIsNotItsOwn(t *testing.T) {
	for says, spoil := range map[string]func(*sync.State){
		"begin with Start":      func(s *sync.State) { *s = sync.State{} },
		"has format 2":          func(s *sync.State) { s.Version = 2 },
		"application other/app": func(s *sync.State) { s.App = "other/app" },
		"inventory in other":    func(s *sync.State) { s.InventoryNamespace = "other" },
		"damaged":               func(s *sync.State) { s.Cursor.Applied = -1 },
	} {
		a := newApp(t, stays)
		state := a.start(prune)
		spoil(&state)
		_, err := a.context().Step(t.Context(), state)
		assert.ErrorIs(t, err, sync.ErrInvalidInput)
		assert.ErrorIs(t, err, sync.ErrUnusableState)
		assert.ErrorContains(t, err, says)
		assert.Empty(t, a.cluster.Writes())
	}
}

func TestStepLeavesItsInputAlone(t *testing.T) {
	a := newApp(t, job("h", "v1", hook("PreSync")), stays)
	a.cluster.Hold(jobKey("h"))
	state := a.run(prune)
	a.cluster.Release(jobKey("h"))
	_, err := a.context().Step(t.Context(), state)
	require.NoError(t, err)
	assert.Equal(t, sync.HookRunning, state.Hooks[0].Outcome)
}

func TestAConfigIsCheckedWhole(t *testing.T) {
	_, err := sync.NewSyncContext(sync.Config{App: sync.App{Name: "a,b=c", Options: []string{"replace=true"}}})
	require.ErrorIs(t, err, sync.ErrInvalidInput)
	for _, want := range []string{`"a,b=c"`, `namespace ""`, "Cluster", "Renderer", "Replace=true"} {
		assert.ErrorContains(t, err, want)
	}
}

func TestAnErrorIsNeverSynced(t *testing.T) {
	for name, spoil := range map[string]func(*app){
		"render":    func(a *app) { a.desire("not: [yaml") },
		"discovery": func(a *app) { a.fail(fake.VerbDiscover, cluster.Key{}, errDown) },
		"inventory": func(a *app) { a.fail(fake.VerbGet, inventoryKey, errForbidden) },
		"a dry run over quota": func(a *app) {
			a.cfg.App.ServerSideDiff = true
			a.fail(fake.VerbPatch, configMapKey("stays"), errForbidden)
		},
		"listing": func(a *app) { a.fail(fake.VerbList, configMapKey(""), errForbidden) },
	} {
		a := newApp(t, stays)
		a.sync(prune)
		spoil(a)
		status, err := a.context().Compare(t.Context())
		assert.Len(t, sync.Errors(err), 1, name)
		assert.Equal(t, sync.Unknown, status.Sync, name)
	}
}

func TestTheServersVerdictIsRememberedUntilEitherSideChanges(t *testing.T) {
	doc := func(value string) string {
		return manifest("v1", "ConfigMap", "c", []string{opts("Validate=false")}, "dropped: "+value)
	}
	a := newApp(t, doc("a"))
	a.sync(prune)
	sc := a.context()
	dryRuns := func() int {
		a.cluster.ResetRequests()
		status, err := sc.Compare(t.Context())
		require.NoError(t, err)
		require.Equal(t, sync.Synced, status.Sync)
		return strings.Count(fmt.Sprint(a.cluster.Requests()), "dry run")
	}
	assert.Equal(t, 1, dryRuns())
	assert.Equal(t, 0, dryRuns())
	a.set(configMapKey("c"), "x", "data", "foreign")
	assert.Equal(t, 1, dryRuns())
}

func TestApplicationHealthIsTheWorstOfWhatIsWatched(t *testing.T) {
	a := newApp(t, deployment("web", 1), deployment("extra", 1), deployment("unwatched", 1, `argocd.argoproj.io/ignore-healthcheck: "true"`))
	a.sync(prune)
	a.cluster.Fail(deploymentKey("unwatched"), "broken")
	assert.Equal(t, health.Healthy, a.compare().Health)
	a.cluster.Hold(deploymentKey("extra"))
	assert.Equal(t, health.Progressing, a.desire(deployment("web", 1)).compare().Health)
	assert.Equal(t, health.Missing, a.desire(deployment("web", 1), stays).compare().Health)
}

func TestListingManifestsWarnsOfAKindThatIsNotServed(t *testing.T) {
	_, warnings, err := newApp(t, widget("w", "{}"), configMap("a", "")).context().Manifests(t.Context())
	require.NoError(t, err)
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0].Message, "does not serve the kind Widget")
}

func TestASourceThatIsDownIsNoFaultOfTheInput(t *testing.T) {
	for cause, want := range map[error]sync.Code{
		errors.New("no such path"):                           sync.ErrInvalidInput,
		&net.OpError{Op: "dial", Err: errors.New("refused")}: sync.ErrUnavailable,
		fmt.Errorf("git: %w", render.ErrUnreachable):         sync.ErrUnavailable,
		fmt.Errorf("the store: %w", sync.ErrUnavailable):     sync.ErrUnavailable,
	} {
		a := newApp(t)
		a.cfg.Renderer = render.Func(func(context.Context, render.Request) (render.Result, error) { return render.Result{}, cause })
		require.Equal(t, want, sync.Errors(a.refusal(prune))[0].Code, cause)
	}
}
