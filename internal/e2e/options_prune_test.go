package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

func TestOptionsGuardAnObjectAgainstPruneAndDeletion(t *testing.T) {
	t.Parallel()
	prune, deletion := sync.Request{Prune: true}, sync.Request{Delete: true}
	const gone, kept, held = "gone", "kept", "held"
	tests := []struct {
		name, application, annotation string
		request                       sync.Request
		want, explanation             string
	}{
		{"prune by default", "", "", prune, gone, ""},
		{"Prune=true does not turn pruning on", "", optSync("Prune=true"), sync.Request{}, kept, "pruning is off"},
		{"Prune=false on the resource", "", optSync("Prune=false"), prune, kept, "Prune=false on the resource"},
		{"Prune=false on the application", "Prune=false", "", prune, kept, "Prune=false on the application"},
		{"Prune=false over true", "Prune=true", optSync("Prune=false"), prune, kept, "overrides Prune=true on the application"},
		{"Prune=true over false", "Prune=false", optSync("Prune=true"), prune, gone, "overrides Prune=false on the application"},
		{"Prune=confirm on the application", "Prune=confirm", "", prune, held, "Prune=confirm on the application"},
		{"Prune=confirm over false", "Prune=false", optSync("Prune=confirm"), prune, held, "Prune=confirm on the resource"},
		{"Prune=true over confirm", "Prune=confirm", optSync("Prune=true"), prune, gone, "Prune=true on the resource"},
		{"Prune=confirm holds no sync without pruning", "", optSync("Prune=confirm"), sync.Request{}, kept, "pruning is off"},
		{"Delete=false does not stop a prune", "", optSync("Delete=false"), prune, gone, ""},
		{"Helm's keep stops a prune", "", optHelmKeep, prune, kept, "resource-policy"},
		{"a misspelt option stops a prune", "", optSync("Prun=false"), prune, kept, "unknown"},
		{"a forgiven spelling stops a prune", "", optSync("prune = False"), prune, kept, "Prune=false"},

		{"delete by default", "", "", deletion, gone, ""},
		{"Delete=false on the resource", "", optSync("Delete=false"), deletion, kept, "Delete=false on the resource"},
		{"Delete=false on the application", "Delete=false", "", deletion, kept, "Delete=false on the application"},
		{"Delete=false over true", "Delete=true", optSync("Delete=false"), deletion, kept, "overrides Delete=true on the application"},
		{"Delete=true over false", "Delete=false", optSync("Delete=true"), deletion, gone, "overrides Delete=false on the application"},
		{"Delete=confirm on the application", "Delete=confirm", "", deletion, held, "Delete=confirm on the application"},
		{"Delete=confirm on the resource", "", optSync("Delete=confirm"), deletion, held, "Delete=confirm on the resource"},
		{"Prune=confirm holds a deletion", "", optSync("Prune=confirm"), deletion, held, ""},
		{"Helm's keep stops a deletion", "", optHelmKeep, deletion, kept, "resource-policy"},
		{"a misspelt option stops a deletion", "", optSync("Delet=false"), deletion, kept, "unknown"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			app := newApp(t, optAnchor(), optConfigMap("old", "a: one", tt.annotation))
			app.setOptions(strings.Fields(tt.application)...)
			app.sync(sync.Request{})
			app.setManifests(optAnchor())
			old := app.key("ConfigMap", "old")

			task := optTask(t, app.plan(tt.request), old)
			result, err := app.trySync(tt.request)

			assert.Contains(t, task.String(), tt.explanation)
			assert.Equal(t, tt.want == kept, task.Action == sync.ActionKeep, task.String())
			assert.Equal(t, tt.want == held, task.NeedsConfirmation)
			assert.Equal(t, tt.want != gone, optIntact(app, old))
			if tt.want == held {
				require.ErrorIs(t, err, sync.ErrNeedsConfirmation)
				assert.Equal(t, sync.Running, result.State.Phase)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, task.Action, optResult(t, result, old).Action)
		})
	}
}

func TestOptionConfirmIsApprovedInEachWay(t *testing.T) {
	t.Parallel()
	approvals := map[string]func(*testApp, sync.State) sync.State{
		"by the request": func(app *testApp, held sync.State) sync.State {
			held.Request.Confirmed = true
			return app.start(held.Request)
		},
		"by Confirm": func(app *testApp, held sync.State) sync.State { return app.syncContext().Confirm(held) },
		"by the time of approval": func(app *testApp, held sync.State) sync.State {
			app.config.App.DeletionApproved = held.StartedAt.Time
			return held
		},
		"by an approval in whole seconds": func(app *testApp, held sync.State) sync.State {
			app.config.App.DeletionApproved = held.StartedAt.Truncate(time.Second).Add(time.Second)
			return held
		},
	}
	for option, request := range map[string]sync.Request{"Prune": {Prune: true}, "Delete": {Delete: true}} {
		for name, approve := range approvals {
			t.Run(option+" "+name, func(t *testing.T) {
				t.Parallel()
				app := newApp(t, optAnchor(), optConfigMap("plain", ""), optConfigMap("guarded", "", optSync(option+"=confirm")))
				app.config.App.DeletionApproved = time.Now().Add(-time.Hour)
				app.sync(sync.Request{})
				app.setManifests(optConfigMap("anchor", "a: two"))
				app.forget()

				held, err := app.trySync(request)
				require.ErrorIs(t, err, sync.ErrNeedsConfirmation, "an old approval does not count")
				assert.Equal(t, app.key("ConfigMap", "guarded"), sync.Errors(err)[0].Object)
				assert.Empty(t, app.recorder.Writes(), "the whole wave is held")

				approved := approve(app, held.State)
				_, err = app.syncContext().Resume(app.context(), approved)
				require.NoError(t, err)
				optAwaitGone(t, app.key("ConfigMap", "guarded"), app.key("ConfigMap", "plain"))
			})
		}
	}
}

func TestOptionOnTheLiveObjectAloneProtectsIt(t *testing.T) {
	t.Parallel()
	for _, list := range []string{"Prune=false", "Prune=no", "KeepForever=true"} {
		t.Run(list, func(t *testing.T) {
			t.Parallel()
			app := newApp(t, optAnchor(), optConfigMap("early", ""), optConfigMap("late", ""))
			app.sync(sync.Request{})
			app.setManifests(optAnchor())
			early, late := app.key("ConfigMap", "early"), app.key("ConfigMap", "late")
			patch := fmt.Sprintf(`{"metadata": {"annotations": {%q: %q}}}`, options.SyncAnnotation, list)
			app.edit(early, patch)
			app.before("delete", late, func() { app.edit(late, patch) })

			result := app.sync(sync.Request{Prune: true})

			assert.True(t, optIntact(app, early))
			assert.True(t, optIntact(app, late), "protected just before the request to delete it")
			assert.Equal(t, 2, result.State.Counts.Kept)
			assert.Equal(t, sync.OutOfSync, app.compare().Sync)
		})
	}
}

func TestOptionPruneLastWaitsForTheOtherWaves(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name, application, onFirst, onLast string
	}{
		{"on the resource", "", "", "PruneLast=true"},
		{"on the application, unless the resource declines", "PruneLast=true", "PruneLast=false", ""},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			app := newApp(t, optConfigMap("first", "", optSync(tt.onFirst)), optConfigMap("last", "", optSync(tt.onLast)))
			app.setOptions(strings.Fields(tt.application)...)
			app.sync(sync.Request{})
			app.setManifests(optDeployment("", optWave(3)), optConfigMap("after", "", hookIn("PostSync")))
			plane.SetPods(t, app.namespace, "", controlplane.PodUnready)
			trace := optTrace(app)

			state := app.stepUntilWaiting(app.start(sync.Request{Prune: true}), sync.WaitForHealth, app.key("apps/Deployment", "web"))
			assert.True(t, optIntact(app, app.key("ConfigMap", "last")))
			plane.SetPods(t, app.namespace, "", controlplane.PodReady)

			require.NoError(t, app.stepUntil(state, sync.State.Done).Err())
			assert.Equal(t, []string{"delete first", "create web", "delete last", "create after"}, trace())
		})
	}
}

func TestOptionPrunePropagationPolicyDecidesOnDependents(t *testing.T) {
	t.Parallel()
	// prune returns an application whose ConfigMap "owner" has been pruned. A finalizer holds its dependent.
	prune := func(t *testing.T, list ...string) (app *testApp, owner, dependent cluster.Key) {
		app = newApp(t, optAnchor(), optConfigMap("owner", ""))
		app.setOptions(list...)
		app.sync(sync.Request{})
		owner, dependent = app.key("ConfigMap", "owner"), app.key("ConfigMap", "dependent")
		_, err := plane.Clientset().CoreV1().ConfigMaps(app.namespace).Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
			Name: dependent.Name, Finalizers: []string{"example.com/hold"},
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: "v1", Kind: "ConfigMap", Name: owner.Name, UID: app.live(owner).GetUID(), BlockOwnerDeletion: new(true),
			}},
		}}, metav1.CreateOptions{})
		require.NoError(t, err)
		app.setManifests(optAnchor())
		app.sync(sync.Request{Prune: true})
		return app, owner, dependent
	}
	const release = `{"metadata": {"finalizers": null}}`

	for name, list := range map[string][]string{"default": nil, "foreground": {"PrunePropagationPolicy=foreground"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			app, owner, dependent := prune(t, list...)
			assert.Equal(t, []string{metav1.FinalizerDeleteDependents}, app.live(owner).GetFinalizers())
			app.edit(dependent, release)
			optAwaitGone(t, owner, dependent)
		})
	}
	t.Run("background", func(t *testing.T) {
		t.Parallel()
		app, owner, dependent := prune(t, "PrunePropagationPolicy=background")
		assert.False(t, app.exists(owner))
		app.edit(dependent, release)
		optAwaitGone(t, dependent)
	})
	t.Run("orphan", func(t *testing.T) {
		t.Parallel()
		app, owner, dependent := prune(t, "PrunePropagationPolicy=orphan")
		optAwaitGone(t, owner)
		assert.True(t, optIntact(app, dependent))
		assert.Empty(t, app.live(dependent).GetOwnerReferences())
		app.edit(dependent, release)
	})
}

func TestOptionIgnoreExtraneousHidesAnObjectButDoesNotKeepIt(t *testing.T) {
	t.Parallel()
	app := newApp(t, optAnchor(), optConfigMap("plain", ""), optConfigMap("ignored", "", options.CompareAnnotation+": IgnoreExtraneous"))
	app.setOptions("PrunePropagationPolicy=background")
	app.sync(sync.Request{})

	app.setManifests(optAnchor(), optConfigMap("plain", ""))
	assert.Equal(t, sync.Synced, app.compare().Sync)
	app.setManifests(optAnchor())
	assert.Equal(t, sync.OutOfSync, app.compare().Sync)

	app.sync(sync.Request{Prune: true})
	assert.False(t, app.exists(app.key("ConfigMap", "ignored")))
}

func TestOptionPruneDeletesACRDOnlyOnItsOwnWord(t *testing.T) {
	t.Parallel()
	for list, stays := range map[string]bool{"": true, "Prune=true": false} {
		t.Run(list, func(t *testing.T) {
			t.Parallel()
			widgets := newOptWidgets(t)
			app := newApp(t, optAnchor(), widgets.crd("Namespaced", "", optSync(list)))
			app.setOptions("Prune=true")
			app.sync(sync.Request{})
			app.setManifests(optAnchor())

			result := app.sync(sync.Request{Prune: true, Wait: true})

			assert.Equal(t, stays, app.exists(widgets.key))
			assert.Equal(t, stays, optWarnings(result.Warnings, widgets.key) != "")
			app.requireSettled()
		})
	}
}
