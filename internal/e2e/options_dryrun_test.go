package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
)

// optDryRun runs a dry run and checks that it changed nothing. No controller may be at work in the namespace.
func optDryRun(app *testApp, request sync.Request) (sync.Result, error) {
	app.t.Helper()
	versions := func() string {
		return app.kubectl("", "get", "configmaps,secrets,serviceaccounts,jobs,pods,roles,rolebindings",
			"-o", "custom-columns=KIND:.kind,NAME:.metadata.name,VERSION:.metadata.resourceVersion")
	}
	before := versions()
	app.forget()
	request.DryRun = true

	result, err := app.trySync(request)

	assert.Equal(app.t, before, versions())
	assert.Empty(app.t, app.recorder.Writes())
	return result, err
}

func optOutcomes(result sync.Result) map[string]string {
	outcomes := map[string]string{}
	for _, object := range result.Objects {
		outcomes[object.Object.Name] = fmt.Sprint(object.Action, " ", object.Outcome)
	}
	return outcomes
}

func TestDryRunOfEveryKindOfWriteChangesNothing(t *testing.T) {
	t.Parallel()
	changing := func(data string) []string {
		return []string{
			optAnchor(), optConfigMap("updated", data), optConfigMap("applied", data, optSync("ServerSideApply=true")),
			optConfigMap("replaced", data, optSync("Replace=true")), optImmutable("forced", data, optSync("Force=true")),
			optConfigMap("rerun", data, hookIn("PreSync")),
		}
	}
	patch := optSync("ServerSideApply=true,Validate=false")
	app := newApp(t, append(changing("a: one"),
		optObject("v1", "Secret", "pruned", ""), optConfigMap("kept", "", optSync("Prune=false")),
		optConfigMap("unconfirmed", "", optSync("Prune=confirm")), optConfigMap("released", "b: two", patch))...)
	app.kubectl(optConfigMap("released", "a: one")+"\n---\n"+optConfigMap("migrated", "a: one, b: two")+"\n---\n"+
		optConfigMap("patched", "a: one")+"\n---\n"+optConfigMap("marked", "a: one"), "apply", "-f", "-")
	app.sync(sync.Request{})
	app.setManifests(append(changing("a: two"),
		optObject("v1", "ServiceAccount", "created", "", optWave(1)), hookJob("job", controlplane.PodDefault, hookIn("PostSync")),
		hookJob("on-failure", controlplane.PodDefault, hookIn("SyncFail")), optConfigMap("marked", "a: one"),
		optConfigMap("migrated", "a: one", optSync("ServerSideApply=true")), optConfigMap("patched", "b: two", patch))...)

	result, err := optDryRun(app, sync.Request{Prune: true, Wait: true})

	require.NoError(t, err)
	assert.Equal(t, map[string]string{
		"anchor": "Unchanged Done", "created": "Create Done", "updated": "Update Done", "applied": "Update Done",
		"replaced": "Replace Done", "forced": "Recreate Unverified", "migrated": "Update Done", "marked": "Mark Done",
		"patched": "Update Done", "released": "Release Done", "pruned": "Delete Done", "unconfirmed": "Delete Done",
		"kept": "Keep Done", "rerun": "Recreate Unverified", "job": "Create Done",
	}, optOutcomes(result))
}

func TestDryRunReportsWhatItCannotTryAsUnverified(t *testing.T) {
	t.Parallel()
	t.Run("in a new namespace", func(t *testing.T) {
		t.Parallel()
		app := newAppIn(t, plane.NamespaceName(t), optAnchor(), optConfigMap("applied", "", optSync("ServerSideApply=true")),
			hookJob("job", controlplane.PodDefault, hookIn("PreSync")))
		app.setOptions("CreateNamespace=true")

		result, err := optDryRun(app, sync.Request{})

		require.NoError(t, err)
		assert.Equal(t, map[string]string{
			app.namespace: "Create Done", "anchor": "Create Unverified", "applied": "Create Unverified", "job": "Create Unverified",
		}, optOutcomes(result))
		assert.False(t, app.exists(objectKey("Namespace", "", app.namespace)))
	})
	t.Run("of a new kind", func(t *testing.T) {
		t.Parallel()
		widgets := newOptWidgets(t)
		app := newApp(t, widgets.crd("Namespaced", ""), widgets.object("gear", "size: 1"))

		result, err := optDryRun(app, sync.Request{})

		require.NoError(t, err)
		assert.Equal(t, map[string]string{widgets.key.Name: "Create Done", "gear": "Create Unverified"}, optOutcomes(result))
		assert.False(t, app.exists(widgets.key))
	})
	for _, class := range []struct{ group, kind, body, field string }{
		{"node.k8s.io", "RuntimeClass", "handler: sandbox", "runtimeClassName"},
		{"scheduling.k8s.io", "PriorityClass", "value: 10", "priorityClassName"},
	} {
		t.Run("of a new "+class.kind, func(t *testing.T) {
			t.Parallel()
			name := controlplane.UniqueName(t)
			app := newApp(t, optObject(class.group+"/v1", class.kind, name, class.body, optWave(-1)),
				optObject("v1", "Pod", "pod", fmt.Sprintf(`spec: {%s: %s, containers: [{name: main, image: "shop:1"}]}`, class.field, name)))

			result, err := optDryRun(app, sync.Request{})

			require.NoError(t, err)
			assert.Equal(t, map[string]string{name: "Create Done", "pod": "Create Unverified"}, optOutcomes(result))
		})
	}
}

func TestDryRunReportsEveryRefusalOfTheServer(t *testing.T) {
	t.Parallel()
	app := newApp(t, optImmutable("frozen", "a: one"))
	app.sync(sync.Request{})
	app.setManifests(optAnchor(), optImmutable("frozen", "a: two"), optRefused("invalid", optWave(1)),
		optConfigMap("on-failure", "", hookIn("SyncFail")))

	result, err := optDryRun(app, sync.Request{})

	require.ErrorIs(t, err, sync.ErrRefused)
	assert.Equal(t, map[string]string{"anchor": "Create Done", "frozen": "Update Failed", "invalid": "Create Failed"}, optOutcomes(result))
}

func TestDryRunOfADeletionChangesNothing(t *testing.T) {
	t.Parallel()
	namespace := plane.Namespace(t)
	app := newAppIn(t, namespace, optNamespace(namespace), optAnchor(),
		hookJob("before", controlplane.PodDefault, hookIn("PreDelete")), hookJob("after", controlplane.PodDefault, hookIn("PostDelete")))
	app.sync(sync.Request{})

	result, err := optDryRun(app, sync.Request{Delete: true})

	require.NoError(t, err)
	assert.Equal(t, map[string]string{
		"before": "Create Done", "anchor": "Delete Done", "after": "Create Done", namespace: "Delete Done",
	}, optOutcomes(result))
	assert.True(t, optIntact(app, objectKey("Namespace", "", namespace)))
}
