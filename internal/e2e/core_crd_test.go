package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync"
)

func TestCRDAndItsObjectsSyncTogether(t *testing.T) {
	t.Parallel()
	for _, scope := range []string{"Namespaced", "Cluster"} {
		t.Run(scope, func(t *testing.T) {
			t.Parallel()
			widgets := newCoreWidgets(t, scope)
			a := newApp(t, widgets.object("one", "{size: 1}"), widgets.object("two", "{size: 2}"), widgets.definition())
			a.setOptions(corePromptPruning)
			a.config.PollInterval = time.Hour
			one := widgets.key(a, "one")
			assert.Equal(t, sync.OutOfSync, coreStatusOf(t, a.compare(), one).Sync)

			assert.Equal(t, []string{widgets.definitionKey().Name, "one", "two"}, coreNamesDone(a.sync(sync.Request{}), sync.ActionCreate))
			a.requireSettled()

			a.setManifests(widgets.object("one", "{size: 1}"), widgets.definition())
			assert.Equal(t, []string{"two"}, coreNamesDone(a.sync(sync.Request{Prune: true}), sync.ActionDelete))

			a.setManifests(coreConfigMap("settings", 0, "x"))
			assert.Equal(t, []string{"one"}, coreNamesDone(a.sync(sync.Request{Prune: true}), sync.ActionDelete))
			coreRequireIntact(a, widgets.definitionKey())
			a.requireSettled()
		})
	}
}

func TestCRDGainsAFieldThatAnObjectUsesInTheSameSync(t *testing.T) {
	t.Parallel()
	widgets := newCoreWidgets(t, "Namespaced")
	a := newApp(t, widgets.definition(), widgets.object("old", "{size: 1}"))
	old := widgets.key(a, "old")
	a.sync(sync.Request{})

	var properties []string
	spec := "size: 1"
	// The server takes up a new schema a moment after it is stored, so one round could pass by luck.
	for _, field := range []string{"colour", "shape", "finish", "owner"} {
		properties, spec = append(properties, field+": {type: string}"), spec+", "+field+": x"
		a.setManifests(widgets.definition(properties...), widgets.object("old", "{"+spec+"}"), widgets.object(field, "{"+spec+"}"))
		assert.Equal(t, []string{"/spec/" + field}, coreChangedPaths(coreStatusOf(t, a.compare(), old)))
		a.sync(sync.Request{})
		assert.Equal(t, "x", a.field(old, "spec", field))
		assert.Equal(t, "x", a.field(widgets.key(a, field), "spec", field))
	}
}

func TestCRDGainsAVersionThatAnObjectMovesTo(t *testing.T) {
	t.Parallel()
	widgets := newCoreWidgets(t, "Namespaced")
	a := newApp(t, widgets.definition(), widgets.object("one", "{size: 1}"))
	key := widgets.key(a, "one")
	a.sync(sync.Request{})
	uid := a.live(key).GetUID()

	a.setManifests(widgets.definition()+`
  - {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}`,
		coreObject(widgets.group+"/v2 Widget", "one", "spec: {size: 2}"))
	a.sync(sync.Request{Prune: true})
	assert.Equal(t, uid, a.live(key).GetUID())
	assert.EqualValues(t, 2, a.field(key, "spec", "size"))
	a.requireSettled()
}

func TestObjectAgainstItsSchemaIsRefusedBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	installed, coming := newCoreWidgets(t, "Namespaced"), newCoreWidgets(t, "Namespaced")
	installed.install(t)
	web := coreDeployment("bad", 1, "")
	for name, test := range map[string]struct {
		manifests []string
		names     string
	}{
		"custom: unknown field":        {[]string{coming.definition(), coming.object("bad", "{size: 1, colour: red}")}, "colour"},
		"custom: wrong type":           {[]string{coming.definition(), coming.object("bad", "{size: large}")}, "size"},
		"custom: required field":       {[]string{coming.definition(), coming.object("bad", "{paused: true}")}, "size"},
		"custom: below the minimum":    {[]string{coming.definition(), coming.object("bad", "{size: 0}")}, "size"},
		"custom: CRD already there":    {[]string{installed.object("bad", "{size: 1, colour: red}")}, "colour"},
		"custom: no CRD":               {[]string{coming.object("bad", "{size: 1}")}, "Widget"},
		"built-in: unknown field":      {[]string{web + "\n  replcas: 2"}, "replcas"},
		"built-in: unknown in a list":  {[]string{strings.Replace(web, "image:", "imagePullPolcy: Never, image:", 1)}, "imagePullPolcy"},
		"built-in: wrong type":         {[]string{strings.Replace(web, "replicas: 1", "replicas: many", 1)}, "replicas"},
		"built-in: version not served": {[]string{strings.Replace(web, "apps/v1", "apps/v1beta2", 1)}, "v1beta2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, append(test.manifests, coreConfigMap("early", -1, "x"))...)
			_, err := a.trySync(sync.Request{})
			require.ErrorContains(t, err, test.names)
			failure := sync.Errors(err)[0]
			assert.Equal(t, "bad", failure.Object.Name)
			assert.Equal(t, "app.yaml", failure.Origin.File)
			assert.Empty(t, a.recorder.Writes())
		})
	}
	for name, manifest := range map[string]string{
		"built-in: limited account": web + "\n  colour: red",
		"custom: limited account":   installed.object("bad", "{size: 1, colour: red}"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, coreConfigMap("early", -1, "x"), manifest)
			a.actAs(coreLimitedAccount(t, a.namespace))
			_, err := a.trySync(sync.Request{})
			require.ErrorContains(t, err, "colour")
			assert.Empty(t, a.recorder.Writes())
		})
	}
}

func TestTerminatingCRDIsAwaitedAndCreatedAnewWithItsObjects(t *testing.T) {
	t.Parallel()
	widgets := newCoreWidgets(t, "Namespaced")
	a := newApp(t, widgets.definition(), widgets.object("held", "{size: 1}"), widgets.object("gone", "{size: 1}"))
	held := widgets.key(a, "held")
	a.sync(sync.Request{})
	old := a.live(held).GetUID()
	a.edit(held, coreHold)
	a.kubectl(widgets.definition(), "delete", "--wait=false", "--filename=-")
	coreAwaitGone(a, widgets.key(a, "gone"))

	coreOnFirstWait(a, func() { a.edit(held, coreRelease) })
	assert.Equal(t, sync.Counts{Created: 3}, a.sync(sync.Request{}).State.Counts)
	assert.NotEqual(t, old, a.live(held).GetUID())
	a.requireSettled()
}
