package sync_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

var (
	errWebhook   = apierrors.NewInternalError(errors.New(`failed calling webhook "dead.example.com": connection refused`))
	errConverter = apierrors.NewInternalError(errors.New("conversion webhook for example.com/v1, Kind=Widget failed: connection refused"))
)

// stumble takes steps that each end in an error that may pass, and returns the State after them.
func (a *app) stumble(state sync.State, steps int) sync.State {
	a.t.Helper()
	for range steps {
		result, err := a.context().Step(a.t.Context(), stored(a.t, state))
		require.ErrorIs(a.t, err, sync.ErrUnavailable)
		state = result.State
	}
	return state
}

func TestAKindThatCannotBeReadHoldsOnlyItsWave(t *testing.T) {
	for name, breakIt := range map[string]func(*app) func(){
		"a dead conversion webhook": func(a *app) func() { return a.fail(fake.VerbList, widgetKey(""), errConverter) },
		"a list that keeps failing": func(a *app) func() { return a.fail(fake.VerbList, widgetKey(""), errDown) },
		"a group that is down":      func(a *app) func() { return a.cluster.BreakGroup("example.com", errDown) },
	} {
		broken := func(t *testing.T) (*app, func()) {
			a := newApp(t, widget("w", "{}"), deployment("converter", 1), configMap("old", ""))
			a.add(widgetCRD("Namespaced"))
			a.sync(prune)
			return a.desire(widget("w", "{}"), deployment("converter", 2), next), breakIt(a)
		}
		t.Run(name, func(t *testing.T) {
			a, repair := broken(t)
			assert.Contains(t, a.plan(prune).String(), "Widget shop/w: it cannot be compared now")
			state := a.stumble(a.start(prune), 2)
			assert.Equal(t, []string{"delete old", "patch converter"}, a.writes())
			assert.Contains(t, state.Message, "Widget shop/w")
			repair()
			a.succeeded(a.advance(state))
			assert.True(t, a.exists(configMapKey("next")))
		})
		t.Run(name+", and not a selective sync", func(t *testing.T) {
			a, _ := broken(t)
			a.sync(sync.Request{Resources: []cluster.Key{deploymentKey("converter")}})
		})
	}
}

func TestABuiltInKindThatCannotBeListed(t *testing.T) {
	broken := func(t *testing.T) (*app, func()) {
		a := newApp(t, configMap("first", ""), deployment("second", 1, wave(1)))
		a.sync(prune)
		return a, a.fail(fake.VerbList, deploymentKey(""), errDown)
	}
	t.Run("holds its wave of a deletion", func(t *testing.T) {
		a, repair := broken(t)
		repair()
		state := a.start(deletion)
		repair = a.fail(fake.VerbList, deploymentKey(""), errDown)
		state = a.stumble(state, 3)
		assert.Empty(t, a.writes())
		repair()
		a.succeeded(a.advance(state))
		assert.Equal(t, []string{"delete second", "delete first"}, a.writes())
	})
	t.Run("does not keep a terminated operation from ending", func(t *testing.T) {
		a, _ := broken(t)
		state := a.desire(configMap("first", "changed"), deployment("second", 2, wave(1))).start(sync.Request{})
		a.failed(a.advance(a.context().Terminate(a.stumble(state, 1))), sync.ErrTerminated)
	})
}

func TestAWriteThatKeepsFailingDoesNotHoldBackItsWave(t *testing.T) {
	for name, tt := range map[string]struct {
		verb  fake.Verb
		key   cluster.Key
		err   error
		steps int
	}{
		"a dead webhook":    {fake.VerbPatch, configMapKey("cert"), errWebhook, 1},
		"any other error":   {fake.VerbPatch, configMapKey("cert"), errDown, 2},
		"a prune that does": {fake.VerbDelete, configMapKey("old"), errWebhook, 1},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, configMap("cert", "1"), configMap("old", ""), deployment("webhook", 1))
			a.sync(prune)
			repair := a.fail(tt.verb, tt.key, tt.err)
			state := a.desire(configMap("cert", "2"), deployment("webhook", 2), job("h", "v1", hook("Sync")), next).start(prune)
			state = a.stumble(state, tt.steps-1)
			assert.EqualValues(t, 1, a.field(deploymentKey("webhook"), "spec", "replicas"), "one error does not change the order")
			state = a.stumble(state, 2)
			assert.EqualValues(t, 2, a.field(deploymentKey("webhook"), "spec", "replicas"))
			assert.False(t, a.exists(configMapKey("next")) || a.exists(jobKey("h")))
			repair()
			assert.Equal(t, sync.Counts{Created: 1, Updated: 2, Deleted: 1}, a.succeeded(a.advance(state)).Counts)
		})
	}
}

func TestWithoutItsInventoryAnOperationWritesOnlyWhatIsNamedThere(t *testing.T) {
	broken := func(t *testing.T, err error) (*app, func()) {
		a := newApp(t, deployment("webhook", 1), deployment("old", 1))
		a.sync(prune)
		return a, a.fail(fake.VerbUpdate, inventoryKey, err)
	}
	t.Run("which may be all", func(t *testing.T) {
		a, _ := broken(t, errWebhook)
		a.desire(deployment("webhook", 2), deployment("later", 1, wave(1))).sync(sync.Request{})
		assert.Equal(t, []string{"patch webhook", "create later"}, a.writes())
	})
	manifests := []string{configMap("new", ""), deployment("webhook", 2), deployment("h", 1, hook("Sync"))}
	t.Run("and tries the rest again", func(t *testing.T) {
		a, repair := broken(t, errWebhook)
		state := a.stumble(a.desire(manifests...).start(prune), 2)
		assert.Equal(t, []string{"patch webhook"}, a.writes())
		assert.Contains(t, state.Message, "syncline-shop")
		repair()
		a.succeeded(a.advance(state))
		assert.Equal(t, sync.Synced, a.compare().Sync)
	})
	t.Run("or fails once if that is refused", func(t *testing.T) {
		a, _ := broken(t, errForbidden)
		state := a.desire(manifests...).run(prune)
		a.failed(state, sync.ErrRefused)
		assert.Len(t, state.Failures, 1)
		assert.Equal(t, []string{"patch webhook"}, a.writes())
	})
	t.Run("and does not wait for a claim that nobody can give up", func(t *testing.T) {
		a, _ := migrating(t)
		a.fail(fake.VerbUpdate, inventoryKey, errWebhook)
		a.rival(configMap("version", "2")).sync(sync.Request{})
	})
}

// hanging never answers the creation of a Deployment.
type hanging struct{ cluster.Wrapper }

func (h hanging) Create(ctx context.Context, req cluster.CreateRequest) (*unstructured.Unstructured, error) {
	if req.Object.GetKind() == "Deployment" {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return h.Cluster.Create(ctx, req)
}

func TestAWriteThatHangsIsNamed(t *testing.T) {
	for name, req := range map[string]sync.Request{"with a timeout": {Timeout: time.Minute}, "without": {}} {
		inVirtualTime(t, name, func(t *testing.T, a *app) {
			a.cfg.Cluster = hanging{cluster.Wrapper{Cluster: a.cluster}}
			_, err := a.context().Sync(t.Context(), req)
			require.Error(t, err)
			assert.Equal(t, deploymentKey("web"), sync.Errors(err)[0].Object)
		})
	}
}

func TestWhatAskingAgainCannotCureFailsAtOnce(t *testing.T) {
	for name, tt := range map[string]struct {
		happen func(*app)
		code   sync.Code
	}{
		"an object that is too large": {func(a *app) {
			a.fail(fake.VerbCreate, configMapKey("next"), apierrors.NewInternalError(errors.New("etcdserver: request is too large")))
		}, sync.ErrRefused},
		"a manifest that has become invalid": {func(a *app) { a.desire("not: [yaml") }, sync.ErrInvalidInput},
		"an inventory that has been damaged": {func(a *app) { a.set(inventoryKey, "{", "data", "inventory.json") }, sync.ErrNotOwned},
		"an inventory that may not be read":  {func(a *app) { a.fail(fake.VerbGet, inventoryKey, errForbidden) }, sync.ErrRefused},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, deployment("web", 1), next)
			a.cluster.Hold(deploymentKey("web"))
			state := a.run(sync.Request{Timeout: time.Hour})
			a.cluster.Release(deploymentKey("web"))
			tt.happen(a)
			a.failed(a.advance(state), tt.code)
		})
	}
}

func TestWaitAndTheGateAgreeOnWhatIsReady(t *testing.T) {
	cronJob := manifest("batch/v1", "CronJob", "c", nil,
		"spec: {suspend: true, schedule: '@daily', jobTemplate: {spec: {template: {spec: {containers: [{name: c, image: c}]}}}}}")
	class := manifest("storage.k8s.io/v1", "StorageClass", "disks", nil, "provisioner: none\nvolumeBindingMode: WaitForFirstConsumer")
	for name, tt := range map[string]struct {
		docs   []string
		happen func(*app)
		ready  bool
	}{
		"suspended by its manifest":  {[]string{cronJob}, func(*app) {}, true},
		"suspended by someone else":  {[]string{deployment("web", 1)}, func(a *app) { a.set(deploymentKey("web"), true, "spec", "paused") }, false},
		"a claim without a consumer": {[]string{class, manifest("v1", "PersistentVolumeClaim", "data", nil, "spec: {storageClassName: disks}")}, func(a *app) { a.cluster.Hold(claimKey("data")) }, true},
		"not to be checked":          {[]string{deployment("web", 1, `argocd.argoproj.io/ignore-healthcheck: "true"`)}, func(a *app) { a.cluster.Hold(deploymentKey("web")) }, true},
		"a status of an old generation": {[]string{widgetCRD("Namespaced"), widget("w", "{}")}, func(a *app) {
			a.set(widgetKey("w"), int64(0), "status", "observedGeneration")
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, tt.docs...)
			a.sync(prune)
			tt.happen(a)
			status := a.compare()
			assert.Equal(t, tt.ready, status.Ready(), status.Unmet())
			assert.Equal(t, tt.ready, a.run(sync.Request{Wait: true}).Done())
		})
	}
}

func TestAConditionFromBeforeOurWriteFailsNothing(t *testing.T) {
	a := newApp(t, deployment("web", 1))
	a.sync(prune)
	a.cluster.Hold(deploymentKey("web"))
	state := a.desire(deployment("web", 2)).run(sync.Request{Wait: true})
	stuck := func(at time.Time) {
		a.set(deploymentKey("web"), []any{map[string]any{
			"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded", "lastUpdateTime": at.UTC().Format(time.RFC3339),
		}}, "status", "conditions")
	}
	stuck(time.Now().Add(-time.Minute))
	state = a.advance(state)
	assert.Contains(t, a.waiting(state, sync.WaitForHealth, deploymentKey("web")).Reason, "older than the last change")
	stuck(time.Now().Add(time.Minute))
	a.failed(a.advance(state), sync.ErrDegraded)
}

func TestADeletionLeavesNoDeleteHook(t *testing.T) {
	a := newApp(t, stays, job("pre", "v1", hook("PreDelete")), job("post-", "v1", hook("PostDelete")), configMap("kept", "", hook("PostDelete"), helmKeep))
	a.sync(prune)
	for _, run := range a.sync(deletion).Hooks {
		assert.Equal(t, run.Object.Name == "kept", a.exists(run.Object), run.Object)
	}
}

func TestWhatMayBeStrandedIsReported(t *testing.T) {
	for name, tt := range map[string]struct {
		happen  func(*app)
		request sync.Request
		says    string
	}{
		"a lost inventory":               {func(a *app) { _ = a.cluster.Remove(inventoryKey) }, prune, "inventory is missing.*--adopt"},
		"a deletion without one":         {func(a *app) { _ = a.desire().cluster.Remove(inventoryKey) }, deletion, "nothing is deleted.*--adopt"},
		"a deletion of a mistyped name":  {func(a *app) { a.cfg.App.Name = "shpo" }, deletion, "there are inventories of shop in shop"},
		"a destination that has moved":   {func(a *app) { a.cfg.App.Namespace, a.cfg.App.InventoryNamespace = "other", "shop" }, prune, "has ConfigMap shop/stays.*-n shop"},
		"options that drop a protection": {func(a *app) { a.options("Prune=confirm") }, sync.Request{Options: []string{"Replace=true"}}, "Prune=confirm .* does not hold.*--add-option"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, stays)
			a.sync(prune)
			assert.Empty(t, a.plan(tt.request).Warnings)
			tt.happen(a)
			assert.Regexp(t, tt.says, fmt.Sprint(a.plan(tt.request).Warnings))
		})
	}
}

func TestAddedOptionsReplaceOnlyThoseOfTheirName(t *testing.T) {
	a := newApp(t, stays).options("Prune=confirm", "PrunePropagationPolicy=background")
	state := a.start(sync.Request{AddOptions: []string{"PrunePropagationPolicy=foreground"}})
	assert.Equal(t, []string{"Prune=confirm", "PrunePropagationPolicy=foreground"}, state.Request.Options)
}

func TestAnEmptyRenderIsRefusedOnlyIfItWouldPrune(t *testing.T) {
	a := newApp(t, configMap("note", "", hook("Sync")))
	a.sync(prune)
	a.desire().sync(prune)
}
