package sync_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

const (
	restartOnChange = "RestartOnChange=true"
	mountsBoth      = "volumes: [{name: c, configMap: {name: used}}, {name: s, secret: {secretName: password}}]"
)

var restarted, usedKey = deploymentKey("web"), configMapKey("used")

func (a *app) configDigest(key cluster.Key) any {
	a.t.Helper()
	return a.field(key, "spec", "template", "metadata", "annotations", "syncline.io/config-digest")
}

// rolls syncs, and reports whether the workload's digest has changed. The comparison, the plan and a dry run must have
// foreseen that, and the sync must settle.
func (a *app) rolls(key cluster.Key) bool {
	a.t.Helper()
	before, task := a.configDigest(key), a.plannedTask(prune, key)
	status, _ := a.compare().Object(key)
	dry, err := a.context().Sync(a.t.Context(), sync.Request{DryRun: true})
	require.NoError(a.t, err)
	a.sync(prune)
	rolled := before != a.configDigest(key)
	assert.Equal(a.t, rolled, status.Sync == sync.OutOfSync, "the comparison")
	assert.Equal(a.t, rolled, strings.Contains(task.Reason, "it rolls"), "the plan")
	if rolled && !strings.Contains(fmt.Sprint(task.Diff.Changes), "known once") {
		assert.Equal(a.t, fmt.Sprintf("%q", a.configDigest(key)), string(task.Diff.Changes[0].Desired))
	}
	for _, o := range dry.Objects {
		assert.True(a.t, o.Object != key || o.Action == task.Action, "the dry run: %s", o.Action)
	}
	assert.Equal(a.t, sync.Synced, a.compare().Sync)
	return rolled
}

func TestAWorkloadRollsWhenItsConfigurationChangesAndOnlyThen(t *testing.T) {
	inEachWayToWrite(t, restartOnChange, func(t *testing.T, a *app) {
		release := func(used, other, secret string, annotations ...string) *app {
			return a.desire(configMap("used", used, annotations...), configMap("other", other), password(secret, annotations...), using(mountsBoth))
		}
		release("1", "1", "1").sync(prune)
		assert.False(t, a.rolls(restarted), "a first sync needs no second")
		assert.False(t, release("1", "2", "1").rolls(restarted))
		assert.False(t, release("1", "2", "1", "note: new").rolls(restarted))
		assert.Contains(t, release("2", "2", "1").plannedTask(prune, restarted).String(), "it rolls, as "+usedKey.String()+" changes")
		assert.Contains(t, a.plannedTask(prune, restarted).String(), "RestartOnChange=true on the application")
		assert.True(t, a.rolls(restarted))
		assert.True(t, release("2", "2", "2").rolls(restarted))

		a.set(usedKey, "edited", "data", "value")
		a.set(passwordKey, inBase64("edited"), "data", "value")
		assert.False(t, a.rolls(restarted), "the sync undoes the edits")
		require.NoError(t, a.cluster.Remove(usedKey))
		assert.False(t, a.rolls(restarted), "the ConfigMap is restored")

		a.set(usedKey, "added", "data", "extra")
		assert.Equal(t, a.cfg.App.Options[0] != "Replace=true", a.rolls(restarted), "only a replace removes the key")
		assert.True(t, release("3", "2", "2").rolls(restarted))
		require.NoError(t, a.cluster.Remove(passwordKey))
		assert.True(t, a.rolls(restarted), "a new Secret has a new key")
	})
}

func TestRestartFollowsObjectsThatAreOnlyInTheCluster(t *testing.T) {
	a := newApp(t, using(mountsBoth+", imagePullSecrets: [{name: missing}]", opts(restartOnChange)))
	a.add(configMap("used", "1"), password("1"))
	a.sync(prune)
	a.set(passwordKey, "x", "metadata", "labels", "unrelated")
	assert.False(t, a.rolls(restarted))

	a.set(passwordKey, inBase64("2"), "data", "value")
	status, _ := a.compare().Object(restarted)
	assert.Equal(t, diff.CauseLive, status.Diff.Changes[0].Cause, "a loop takes it for drift")
	assert.True(t, a.rolls(restarted))

	require.NoError(t, a.cluster.Remove(usedKey))
	assert.False(t, a.rolls(restarted), "new pods could not start")
	a.add(configMap("used", "2"))
	assert.True(t, a.rolls(restarted))

	a.cluster.Forbid(fake.VerbGet, passwordKey.GroupKind(), "shop")
	assert.ErrorContains(t, a.refusal(prune), "RestartOnChange=true needs to read Secret shop/")
}

func TestARestartForAChangedManifestIsNotBlamedOnTheCluster(t *testing.T) {
	workload := using(mounts("used"), opts(restartOnChange))
	a := newApp(t, configMap("used", "1"), workload)
	a.sync(prune)
	status, _ := a.desire(configMap("used", "2"), workload).compare().Object(restarted)
	require.Len(t, status.Diff.Changes, 1)
	assert.Empty(t, status.Diff.Changes[0].Cause)
}

func TestRestartCoversEveryKindThatRolls(t *testing.T) {
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"} {
		workload := strings.NewReplacer("Deployment", kind, "replicas: 1", "").Replace(using(mounts("used"), opts(restartOnChange)))
		a := newApp(t, configMap("used", "1"), workload)
		a.sync(prune)
		assert.Equal(t, kind != "ReplicaSet", a.desire(configMap("used", "2"), workload).rolls(keyIn("apps", kind)("web")), kind)
		assert.Equal(t, kind == "ReplicaSet", strings.Contains(fmt.Sprint(a.plan(prune).Warnings), "RestartOnChange=true is ignored"), kind)
	}
	once := strings.Replace(job("j", "v1"), "restartPolicy", mounts("used")+", restartPolicy", 1)
	a := newApp(t, configMap("used", "1"), once).options(restartOnChange)
	a.sync(prune)
	assert.False(t, a.desire(configMap("used", "2"), once).rolls(jobKey("j")))
}

func TestRestartCoversACustomKindWithAPodTemplate(t *testing.T) {
	definition := strings.Replace(widgetCRD("Namespaced"), "size: {type: integer}", "template: {type: object, x-kubernetes-preserve-unknown-fields: true}", 1)
	workload := widget("w", "{template: {spec: {containers: [{name: c, image: web}], "+mounts("used")+"}}}", opts(restartOnChange))
	a := newApp(t, definition, configMap("used", "1"), workload)
	a.sync(prune)
	assert.False(t, a.rolls(widgetKey("w")))
	assert.True(t, a.desire(definition, configMap("used", "2"), workload).rolls(widgetKey("w")))
}

func TestRestartSkipsACustomKindThatCannotHoldTheDigest(t *testing.T) {
	template := "template: {type: object, properties: {metadata: {type: object}, spec: {type: object, x-kubernetes-preserve-unknown-fields: true}}}"
	workload := widget("w", "{template: {spec: {containers: [{name: c, image: web}], "+mounts("used")+"}}}")
	a := newApp(t, strings.Replace(widgetCRD("Namespaced"), "size: {type: integer}", template, 1), configMap("used", "1"), workload).options(restartOnChange)
	assert.Contains(t, fmt.Sprint(a.plan(prune).Warnings), "RestartOnChange=true is ignored")
	a.sync(prune)
	assert.Equal(t, sync.Synced, a.compare().Sync)
}

func TestAWorkloadRollsInTheSyncThatPrunesItsOptionalConfigMap(t *testing.T) {
	workload := using("volumes: [{name: v, configMap: {name: used, optional: true}}]", opts(restartOnChange))
	a := newApp(t, configMap("used", "1"), workload)
	a.sync(prune)
	assert.Equal(t, sync.ActionUnchanged, a.desire(workload).plannedTask(sync.Request{}, restarted).Action)
	assert.Equal(t, sync.ActionUnchanged, a.plannedTask(sync.Request{Prune: true, AddOptions: []string{"PruneLast=true"}}, restarted).Action)
	assert.Contains(t, a.plannedTask(prune, restarted).Reason, "it rolls")
	_, err := a.context().Sync(t.Context(), prune)
	require.NoError(t, err)
	assert.Equal(t, sync.Synced, a.compare().Sync)
}

func TestConfigurationIsWrittenBeforeTheWorkloadThatRestartsForIt(t *testing.T) {
	const optional = "volumes: [{name: c, configMap: {name: used, optional: true}}]"
	for _, annotation := range []string{wave(5), needs(configMapKey("base")), hook("PreSync")} {
		release := func(value string) []string {
			return []string{configMap("base", ""), configMap("used", value, annotation), using(optional, opts(restartOnChange))}
		}
		a := newApp(t, release("1")...)
		a.sync(prune)
		assert.False(t, a.rolls(restarted), annotation)
		assert.True(t, a.desire(release("2")...).rolls(restarted), annotation)
	}
}

func TestTheDigestNeverGetsAheadOfTheConfigMap(t *testing.T) {
	changed := func(t *testing.T) (a *app, digest any) {
		a = newApp(t, configMap("used", "1"), using(mounts("used"))).options(restartOnChange)
		a.sync(prune)
		return a.desire(configMap("used", "2"), using(mounts("used"))), a.configDigest(restarted)
	}
	t.Run("selective syncs", func(t *testing.T) {
		a, digest := changed(t)
		a.sync(sync.Request{Resources: []cluster.Key{restarted}})
		a.sync(sync.Request{Resources: []cluster.Key{usedKey}})
		assert.Equal(t, digest, a.configDigest(restarted))
		a.sync(sync.Request{Resources: []cluster.Key{restarted}})
		assert.NotEqual(t, digest, a.configDigest(restarted))
		assert.Equal(t, sync.Synced, a.compare().Sync)
	})
	t.Run("a refused write", func(t *testing.T) {
		a, digest := changed(t)
		a.set(usedKey, "edited", "data", "value")
		stop := a.cluster.Intercept(func(r fake.Request) error {
			if r.Verb == fake.VerbPatch && r.Key == usedKey && !r.DryRun {
				return apierrors.NewForbidden(schema.GroupResource{}, "used", errors.New("no"))
			}
			return nil
		})
		_, err := a.context().Sync(t.Context(), prune)
		require.ErrorIs(t, err, sync.ErrRefused)
		assert.Equal(t, digest, a.configDigest(restarted))
		stop()
		assert.True(t, a.rolls(restarted))
	})
	t.Run("CreateOnly", func(t *testing.T) {
		a, _ := changed(t)
		assert.False(t, a.desire(configMap("used", "2", opts("CreateOnly=true")), using(mounts("used"))).rolls(restarted))
	})
}

// Self-heal syncs only what is OutOfSync, which the ConfigMap is not.
func TestHealingAWorkloadSettlesBesideAnIgnoredEdit(t *testing.T) {
	a := newApp(t, configMap("used", "1"), using(mounts("used"))).options(restartOnChange)
	a.cfg.App.IgnoreDifferences = []diff.IgnoreRule{{Kind: "ConfigMap", JSONPointers: []string{"/data/value"}}}
	a.sync(prune)
	a.set(usedKey, "edited", "data", "value")
	assert.Equal(t, sync.Synced, a.compare().Sync)
	a.sync(sync.Request{Resources: []cluster.Key{restarted}})
	assert.Equal(t, sync.Synced, a.compare().Sync)
}

func TestTheDigestOfASecretNeedsItsUID(t *testing.T) {
	a := newApp(t, configMap("used", "1"), password("1"), using(mountsBoth)).options(restartOnChange)
	_, err := a.context().Sync(t.Context(), prune)
	require.NoError(t, err)
	first := a.configDigest(restarted)
	assert.Regexp(t, "^[0-9a-f]{32}$", first)
	require.NoError(t, a.cluster.Remove(passwordKey))
	a.sync(prune)
	assert.NotEqual(t, first, a.configDigest(restarted), "the same names and values give another digest")

	a.desire(configMap("used", "1"), password("2"), using(mountsBoth))
	shown := fmt.Sprintf("%#v %+v %+v %+v %v", a.plan(prune), a.compare(), a.sync(prune), a.events, a.cluster.Object(restarted))
	assert.NotContains(t, shown, a.uid(passwordKey))

	a.desire(configMap("used", "1"), password("2", hook("PreSync")), using(mountsBoth))
	assert.Contains(t, fmt.Sprint(a.plan(prune).Warnings), "does not follow "+passwordKey.String())
}

// Another way to compute the digest would roll every workload after an upgrade.
func TestTheDigestIsAStoredFormat(t *testing.T) {
	a := newApp(t, using(mountsBoth, opts(restartOnChange)))
	a.add(configMap("used", "1"), strings.Replace(password("1"), "{name:", "{uid: fixed, name:", 1))
	a.sync(prune)
	assert.Equal(t, "0626d1b063071674a892fa0bd90f9b38", a.configDigest(restarted))
}
