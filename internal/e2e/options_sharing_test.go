package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync"
)

func optReplicasOnly(replicas int) string {
	return optObject("apps/v1", "Deployment", "web", fmt.Sprintf("spec: {replicas: %d}", replicas), optSync("ServerSideApply=true,Validate=false"))
}

func TestOptionsPatchADeploymentThatSomeoneElseMade(t *testing.T) {
	t.Parallel()
	makers := map[string]func(*testApp){
		"kubectl": func(app *testApp) { app.kubectl(optDeployment("replicas: 1"), "apply", "-f", "-") },
		"another application": func(app *testApp) {
			other := newAppIn(app.t, app.namespace, optDeployment(""))
			other.config.App.Name = "other"
			other.sync(sync.Request{})
		},
	}
	for maker, makeDeployment := range makers {
		for ending, request := range map[string]sync.Request{"pruned": {Prune: true, Wait: true}, "deleted": {Delete: true}} {
			t.Run("made by "+maker+" and "+ending, func(t *testing.T) {
				t.Parallel()
				app := newApp(t, optAnchor(), optReplicasOnly(2))
				app.setOptions("FailOnSharedResource=true")
				makeDeployment(app)
				key := app.key("apps/Deployment", "web")
				before, template := app.live(key), app.field(key, "spec", "template")

				app.sync(sync.Request{Force: true, Wait: true})
				assert.EqualValues(t, 2, app.field(key, "spec", "replicas"))
				assert.Equal(t, before.GetLabels(), app.live(key).GetLabels(), "it is not marked")
				app.requireSettled()

				if request.Prune {
					app.setManifests(optAnchor())
				}
				assert.Equal(t, sync.ActionRelease, optResult(t, app.sync(request), key).Action)

				assert.True(t, optIntact(app, key))
				assert.Equal(t, before.GetUID(), app.live(key).GetUID())
				assert.Equal(t, template, app.field(key, "spec", "template"))
				assert.NotContains(t, fmt.Sprint(optManagers(app, key)), "/Apply")
				assert.NotContains(t, app.live(key).GetAnnotations(), options.SyncAnnotation)
				assert.Empty(t, app.plan(request).Changes())
			})
		}
	}
}

func TestOptionsPatchFailsWithoutTheDeployment(t *testing.T) {
	t.Parallel()
	app := newApp(t, optReplicasOnly(2))

	_, err := app.trySync(sync.Request{})
	require.ErrorIs(t, err, sync.ErrRefused)

	app.kubectl(optDeployment("replicas: 0"), "apply", "-f", "-")
	app.sync(sync.Request{})
	app.sync(sync.Request{Delete: true})
	assert.True(t, optIntact(app, app.key("apps/Deployment", "web")))
}

func TestOptionFailOnSharedResource(t *testing.T) {
	t.Parallel()
	owner := newApp(t, optAnchor(), optConfigMap("shared", "a: one"))
	owner.config.App.Name = "owner"
	owner.sync(sync.Request{})
	app := newAppIn(t, owner.namespace, optConfigMap("own", "", optWave(-1)), optConfigMap("shared", "a: two"))
	key := app.key("ConfigMap", "shared")

	app.setOptions("FailOnSharedResource=true")
	_, err := app.trySync(sync.Request{})
	require.ErrorIs(t, err, sync.ErrNotOwned)
	assert.Equal(t, sync.LayerSharedResource, sync.Errors(err)[0].Layer)
	assert.Contains(t, sync.Errors(err)[0].Err.Error(), "owner")
	assert.Empty(t, app.recorder.Writes())

	app.setOptions()
	assert.Contains(t, optWarnings(app.compare().Warnings, key), "owner")
	assert.Contains(t, optWarnings(app.sync(sync.Request{}).Warnings, key), "owner")
	assert.Equal(t, "two", app.field(key, "data", "a"))

	owner.sync(sync.Request{Delete: true})
	assert.True(t, optIntact(app, key), "it has been taken over")
	app.requireSettled()
}

func TestOptionCreateNamespace(t *testing.T) {
	t.Parallel()
	t.Run("without metadata", func(t *testing.T) {
		t.Parallel()
		app := newAppIn(t, plane.NamespaceName(t), optAnchor(), optConfigMap("early", "", hookIn("PreSync"), optWave(-5)))
		namespace := objectKey("Namespace", "", app.namespace)

		_, err := app.trySync(sync.Request{})
		require.ErrorContains(t, err, "CreateNamespace=true")
		assert.False(t, app.exists(namespace))

		app.setOptions("CreateNamespace=true")
		app.sync(sync.Request{})
		assert.Equal(t, map[string]string{corev1.LabelMetadataName: app.namespace}, app.live(namespace).GetLabels())
		app.setManifests(optAnchor())
		app.requireSettled()

		app.sync(sync.Request{Delete: true})
		assert.True(t, optIntact(app, namespace), "it is not tracked")
	})
	for name, newNamespace := range map[string]func(testing.TB) string{"new": plane.NamespaceName, "existing": plane.Namespace} {
		t.Run("with metadata, "+name, func(t *testing.T) {
			t.Parallel()
			app := newAppIn(t, newNamespace(t), optAnchor())
			namespace := objectKey("Namespace", "", app.namespace)
			app.setOptions("CreateNamespace=true")
			app.config.App.NamespaceMetadata = &sync.NamespaceMetadata{
				Labels: map[string]string{"team": "shop", "dropped": "x"}, Annotations: map[string]string{"contact": "shop"},
			}
			app.sync(sync.Request{})
			assert.Equal(t, "shop", app.live(namespace).GetAnnotations()["contact"])
			app.edit(namespace, `{"metadata": {"labels": {"foreign": "x"}}}`)
			app.requireSettled()

			app.config.App.NamespaceMetadata = &sync.NamespaceMetadata{Labels: map[string]string{"team": "sales"}}
			assert.Equal(t, sync.OutOfSync, app.compare().Sync)
			app.sync(sync.Request{})

			assert.Equal(t, map[string]string{corev1.LabelMetadataName: app.namespace, "team": "sales", "foreign": "x"},
				app.live(namespace).GetLabels())
			assert.NotContains(t, app.live(namespace).GetAnnotations(), "contact")
			app.requireSettled()
		})
	}
	t.Run("metadata without the option", func(t *testing.T) {
		t.Parallel()
		app := newApp(t, optAnchor())
		app.config.App.NamespaceMetadata = &sync.NamespaceMetadata{Labels: map[string]string{"team": "shop"}}
		app.sync(sync.Request{})
		assert.NotContains(t, app.live(objectKey("Namespace", "", app.namespace)).GetLabels(), "team")
	})
}
