package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync/render"
)

func TestMergeSettlesOnPublishedApplications(t *testing.T) {
	t.Parallel()
	// The other plain applications have hooks, which every sync writes, or reach beyond one namespace.
	for _, name := range []string{"guestbook", "microservices-demo"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := controlplane.Corpus(t, "apps", name)
			mergeModes(t, func(t *testing.T, app *mergeApp) {
				app.source = render.Dir(os.DirFS(dir), render.DirOptions{})
				app.sync()
				app.assertSettled()
				assert.Empty(t, app.differences(app.reader()))
			})
		})
	}
}

func TestMergeSettlesOnObjectsThatTheServerRewrites(t *testing.T) {
	t.Parallel()
	mergeModes(t, func(t *testing.T, app *mergeApp) {
		app.desire(mergeAwkward)
		app.sync()
		plane.Kubectl(t, "", "-n", app.namespace, "patch", "configmap/filled-by-others", "-p", `{"data":{"theirs":"1"}}`)
		plane.Kubectl(t, "", "-n", app.namespace, "rollout", "restart", "statefulset/db")
		app.assertSettled()
		assert.Empty(t, app.differences(app.reader()))

		app.serverSide = !app.serverSide
		assert.Empty(t, app.differences(app.cluster), "the other way of applying sees no difference either")
		app.sync()
		app.assertSettled()
		assert.Equal(t, "1", plane.Kubectl(t, "", "-n", app.namespace, "get", "configmap/filled-by-others", "-o", "jsonpath={.data.theirs}"))
	})
}

func TestMergeSettlesOnDefaultsInsideCustomLists(t *testing.T) {
	t.Parallel()
	mergeModes(t, func(t *testing.T, app *mergeApp) {
		owner := *app
		owner.namespace = plane.Namespace(t)
		custom := strings.ReplaceAll(mergeCustom, "GROUP", mergeDefine(t, &owner))
		owner.assertSettled()

		app.desire(custom)
		app.sync()
		app.assertSettled()
		assert.Empty(t, app.differences(app.reader()))

		for _, edit := range [][2]string{{"9007199254740993", "9007199254740992"}, {", conversion: Unicode", ""}, {", zone: north", ""}} {
			custom = strings.Replace(custom, edit[0], edit[1], 1)
			app.desire(custom)
			assert.NotEmpty(t, app.differences(app.cluster), edit[0])
			app.sync()
			app.assertSettled()
		}
	})
}
