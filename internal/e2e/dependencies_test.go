package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/internal/dependson"
	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

func dependingOn(keys ...cluster.Key) string {
	return fmt.Sprintf("%s: %q", dependson.Annotation, dependson.Format(keys...))
}

func TestDependenciesOrderWritesAndDeletions(t *testing.T) {
	t.Parallel()
	eachWayToWrite(t, func(t *testing.T, app *testApp) {
		db, held, free := app.key("apps/Deployment", "db"), app.key("ConfigMap", "held"), app.key("ConfigMap", "z-free")
		app.setManifests(coreDeployment("db", 0, controlplane.PodUnready), optConfigMap("z-free", "a: one"),
			optConfigMap("held", "a: one", dependingOn(db, app.key("Secret", "theirs"))), optConfigMap("independent", "a: one", dependingOn(free)))
		state := app.stepUntilWaiting(app.start(sync.Request{}), sync.WaitForDependency, db)
		independent := app.live(app.key("ConfigMap", "independent"))

		plane.SetPods(t, app.namespace, "app=db", controlplane.PodReady)
		state = app.stepUntil(state, func(s sync.State) bool { return len(s.Waiting) == 1 && s.Waiting[0].Object.Kind == "Secret" })
		assert.False(t, app.exists(held))

		app.kubectl("", "create", "secret", "generic", "theirs")
		coreFinish(app, state)
		assert.Equal(t, independent, app.live(app.key("ConfigMap", "independent")))
		assert.Equal(t, sync.Synced, app.compare().Sync)
		if app.config.App.Options[0] != "Replace=true" {
			app.requireSettled()
		}

		app.edit(held, coreHold)
		state = app.stepUntilWaiting(app.start(sync.Request{Delete: true}), sync.WaitForDeletion, held)
		coreRequireIntact(app, db, free)
		app.edit(held, coreRelease)
		coreFinish(app, state)
		assert.True(t, app.exists(app.key("Secret", "theirs")))
	})
}

func TestDependenciesBetweenApplications(t *testing.T) {
	t.Parallel()
	base, app := newApp(t, coreDeployment("db", 0, controlplane.PodUnready)), newApp(t, optAnchor())
	app.config.App.DependsOn = []sync.AppRef{{Namespace: base.namespace, Name: base.config.App.Name}}
	waits := func(reason string) func(sync.State) bool {
		return func(s sync.State) bool { return len(s.Waiting) == 1 && strings.Contains(s.Waiting[0].Reason, reason) }
	}
	state := app.stepUntil(app.start(sync.Request{}), waits("has never been synced"))
	base.sync(sync.Request{})
	state = app.stepUntil(state, waits("is not ready"))
	assert.Empty(t, app.recorder.Writes())

	plane.SetPods(t, base.namespace, "app=db", controlplane.PodReady)
	coreFinish(app, state)
}
