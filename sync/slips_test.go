package sync_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
)

func TestASlipInAnAnnotationIsAWarning(t *testing.T) {
	for _, c := range []struct {
		annotations []string
		warning     string
		applied     bool
	}{
		{[]string{"helm.sh/hook: pre-install", `helm.sh/hook-weight: ""`}, "hook-weight", true},
		{[]string{"helm.sh/hook: Pre-Install"}, `read as "pre-install"`, true},
		{[]string{`helm.sh/hook: "pre-install,pre-sync"`}, `"pre-sync"`, true},
		{[]string{"helm.sh/hook: pre-install", "helm.sh/hook-delete-policy: never"}, `"never"`, true},
		{[]string{"helm.sh/hook: preinstall"}, "neither applied nor deleted", false},
		{[]string{hook("")}, "is empty", false},
		{[]string{"argocd.argoproj.io/sync-wave: first"}, `"first"`, true},
		{[]string{opts("Validate=no")}, "bad value", true},
		{[]string{`argocd.argoproj.io/sync-wav: "1"`}, "did you mean argocd.argoproj.io/sync-wave?", true},
		{[]string{"argocd.argoproj.io/hooks: PreSync"}, "did you mean argocd.argoproj.io/hook?", true},
		{[]string{"argocd.argoproj.oi/sync-options: Prune=false"}, "did you mean argocd.argoproj.io/sync-options?", true},
		{[]string{"example.com/unset: null"}, "has no value", true},
	} {
		t.Run(fmt.Sprint(c.annotations), func(t *testing.T) {
			a := newApp(t, configMap("fine", "1"), configMap("sloppy", "1", c.annotations...))
			assert.Contains(t, fmt.Sprint(a.plan(sync.Request{}).Warnings), c.warning)
			a.sync(sync.Request{})
			assert.Equal(t, c.applied, a.exists(configMapKey("sloppy")))
			status := a.compare()
			assert.Equal(t, sync.Synced, status.Sync)
			assert.Contains(t, fmt.Sprint(status.Warnings), c.warning)
		})
	}
}

func TestAMisspeltProtectionInAManifestDeletesNothing(t *testing.T) {
	for _, annotation := range []string{opts("Delete=flase"), opts("Delete=true,Delete=no"), hook("skip"), hook("Skipped")} {
		t.Run(annotation, func(t *testing.T) {
			a := newApp(t, configMap("fine", "1"), configMap("precious", "1"))
			a.sync(sync.Request{})
			a.desire(configMap("fine", "1"), configMap("precious", "1", annotation)).sync(sync.Request{Delete: true})
			assert.False(t, a.exists(configMapKey("fine")))
			assert.True(t, a.exists(configMapKey("precious")))
		})
	}
	for _, annotation := range []string{opts("Prune=flase"), opts("Replace=True,Force=True"), hook("skip")} {
		t.Run(annotation, func(t *testing.T) {
			a := newApp(t, configMap("fine", "1"), configMap("precious", "1"))
			a.sync(sync.Request{})
			a.desire(configMap("fine", "1"), configMap("precious", "2", annotation)).sync(sync.Request{Prune: true})
			if annotation != hook("skip") { // That never reaches the live object.
				a.desire(configMap("fine", "1")).sync(sync.Request{Prune: true})
			}
			assert.True(t, a.exists(configMapKey("precious")))
			assert.NotContains(t, fmt.Sprint(a.writes(fake.VerbDelete)), "precious")
		})
	}
}

func TestAnUnknownDeletePolicyDeletesNoData(t *testing.T) {
	for _, never := range []string{policy("Never"), "helm.sh/hook-delete-policy: never"} {
		claim := manifest("v1", "PersistentVolumeClaim", "data", []string{hook("PreSync"), never},
			"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}")
		a := newApp(t, configMap("fine", "1"), claim, configMap("state", "1", hook("PreSync"), never))
		a.sync(sync.Request{})
		a.sync(sync.Request{})
		assert.Empty(t, a.writes(fake.VerbDelete))
		a.sync(sync.Request{Delete: true})
		assert.True(t, a.exists(keyIn("", "PersistentVolumeClaim")("data")))
	}
}

func TestAMisspeltOptionOverwritesNothingOfOthers(t *testing.T) {
	a := newApp(t, configMap("theirs", "2", opts("ServerSideApply=true,ForceConflicts=flase")))
	a.applyAs("other", configMap("theirs", "1"))
	require.ErrorContains(t, a.refusal(sync.Request{}), `"other"`)

	for _, written := range []string{"ServerSideApply=true,Validate=flase", "ServerSideApply=true,Validate=false"} {
		a.desire(configMap("fine", "1"), configMap("theirs", "1", opts(written))).sync(prune)
	}
	a.desire(configMap("fine", "1")).sync(prune)
	assert.True(t, a.exists(configMapKey("theirs")))
}

func TestValidateFalseIsAdvisedOnlyWhereItHelps(t *testing.T) {
	a := newApp(t, manifest("v1", "ConfigMap", "typo", nil, "date: {a: b}"))
	require.ErrorContains(t, a.refusal(sync.Request{}), "correct the manifest, or set Validate=false")
	err := a.options("ServerSideApply=true").refusal(sync.Request{})
	require.ErrorContains(t, err, "correct the manifest")
	assert.NotContains(t, err.Error(), "Validate")
}

func TestAWithheldObjectIsNeitherWrittenNorPruned(t *testing.T) {
	a := newApp(t, configMap("fine", "1"), configMap("linked", "1"), configMap("dropped", "1"))
	a.sync(prune)
	a.desire(configMap("fine", "2"), configMap("fine", "3"), configMap("linked", "2"), configMap("new", "1"))
	a.cfg.Renderer = render.Transform(a.cfg.Renderer, func(_ context.Context, _ render.Request, result *render.Result) error {
		result.Manifests, result.Withheld = result.Manifests[:1], result.Manifests[1:]
		return nil
	})
	a.sync(prune)
	assert.ElementsMatch(t, []string{"patch fine", "delete dropped"}, a.writes(fake.VerbPatch, fake.VerbDelete, fake.VerbCreate))
	assert.Equal(t, sync.Synced, a.compare().Sync)
	a.sync(sync.Request{Delete: true})
	assert.False(t, a.exists(configMapKey("linked")))
}

func TestAJobWithAnUnknownDeletePolicyRunsAgain(t *testing.T) {
	a := newApp(t, job("migrate", "img", hook("PreSync"), policy("Never")))
	a.add(job("migrate", "img", hook("PreSync")))
	assert.Equal(t, sync.ActionRecreate, a.plan(sync.Request{}).Stages[0].Tasks[0].Action)
}

func TestTheWarningsOfARenderAreTheEngines(t *testing.T) {
	a := newApp(t, configMap("fine", "1"))
	a.cfg.Renderer = render.Transform(a.cfg.Renderer, func(_ context.Context, _ render.Request, result *render.Result) error {
		result.Warnings = []render.Warning{{Origin: render.Origin{File: "a.yaml"}, Message: "odd"}}
		return nil
	})
	want := sync.Warning{Origin: render.Origin{File: "a.yaml"}, Message: "odd"}
	assert.Contains(t, a.plan(sync.Request{}).Warnings, want)
	assert.Contains(t, a.compare().Warnings, want)
	result, err := a.context().Sync(t.Context(), sync.Request{})
	require.NoError(t, err)
	assert.Contains(t, result.Warnings, want)
}
