package e2e

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/render"
)

// coreMeasuredSync logs what a sync costs, for `go test -v`.
func coreMeasuredSync(a *testApp, title string) sync.Result {
	a.t.Helper()
	a.recorder.Reset()
	began := time.Now()
	result := a.sync(sync.Request{Prune: true})
	methods := map[string]int{}
	for _, request := range a.recorder.Requests() {
		methods[request.Method]++
	}
	a.t.Logf("%s: %s in %s, %d requests %v, %d writes", title, result.State.Counts,
		time.Since(began).Round(time.Millisecond), len(a.recorder.Requests()), methods, len(a.recorder.Writes()))
	return result
}

func TestPublishedApplicationsSyncAndStaySynced(t *testing.T) {
	t.Parallel()
	for name, deployment := range map[string]string{"guestbook": "guestbook-ui", "microservices-demo": "frontend"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := render.Dir(os.DirFS(controlplane.Corpus(t, "apps", name)), render.DirOptions{})
			coreForEachAccount(t, func(t *testing.T, a *testApp) {
				a.config.Renderer = source
				plane.ServeLoadBalancers(a.namespace)
				before := a.compare()
				require.Equal(t, sync.OutOfSync, before.Sync)
				require.Equal(t, health.Missing, before.Health)

				first := coreMeasuredSync(a, "first sync")
				assert.Equal(t, sync.Counts{Created: len(before.Objects)}, first.State.Counts)
				assert.Equal(t, sync.Synced, a.compare().Sync)
				status, err := a.syncContext().Wait(a.context())
				require.NoError(t, err)
				assert.Equal(t, health.Healthy, status.Health)

				second := coreMeasuredSync(a, "second sync")
				assert.Equal(t, sync.Counts{Unchanged: len(before.Objects)}, second.State.Counts)
				assert.Empty(t, a.recorder.Writes())

				edited := a.key("apps/Deployment", deployment)
				a.kubectl("", "set", "image", "deployment/"+deployment, "*=edited:1")
				assert.Equal(t, []string{"/spec/template/spec/containers/0/image"}, coreChangedPaths(coreStatusOf(t, a.compare(), edited)))
				assert.Equal(t, []string{deployment}, coreNamesDone(a.sync(sync.Request{}), sync.ActionUpdate))
				a.requireSettled()
			})
		})
	}
}

func TestHandEditShowsWithItsPathAndIsRepaired(t *testing.T) {
	t.Parallel()
	coreForEachAccount(t, func(t *testing.T, a *testApp) {
		a.setManifests(coreConfigMap("settings", 0, "right"), coreConfigMap("deleted", 0, "x"), coreDeployment("web", 0, ""))
		settings, deleted, web := a.key("ConfigMap", "settings"), a.key("ConfigMap", "deleted"), a.key("apps/Deployment", "web")
		a.sync(sync.Request{})

		a.edit(settings, `{"data": {"value": "wrong", "added": "theirs"}}`)
		a.edit(web, `{"spec": {"replicas": 2}}`)
		a.kubectl("", "delete", "configmap", "deleted")
		a.recorder.Reset()
		status := a.compare()
		assert.Equal(t, sync.OutOfSync, status.Sync)
		assert.Equal(t, []string{"/data/value"}, coreChangedPaths(coreStatusOf(t, status, settings)))
		assert.Equal(t, []string{"/spec/replicas"}, coreChangedPaths(coreStatusOf(t, status, web)))
		assert.Contains(t, coreStatusOf(t, status, web).Reason, "/spec/replicas")
		assert.Equal(t, health.Missing, coreStatusOf(t, status, deleted).Health.Status)
		assert.Len(t, a.plan(sync.Request{}).Changes(), 3)
		assert.Empty(t, a.recorder.Writes())

		assert.Equal(t, sync.Counts{Created: 1, Updated: 2}, a.sync(sync.Request{}).State.Counts)
		assert.Equal(t, map[string]any{"value": "right", "added": "theirs"}, a.field(settings, "data"))
		assert.EqualValues(t, 1, a.field(web, "spec", "replicas"))
		a.requireSettled()
	})
}
