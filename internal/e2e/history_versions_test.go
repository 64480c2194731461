package e2e

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
)

func TestHistoryOfAVersionThatTheCRDHasDropped(t *testing.T) {
	t.Parallel()
	for name, former := range map[string]string{"ours": "syncline", "a manager that is taken over": "helm"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, a := newCoreWidgets(t, "Namespaced"), historyServerSide(t)
			a.config.App.MigrationManager = "helm"
			key := w.key(a, "one")
			a.kubectl(w.withVersions("", historyVersion("v1", true), historyVersion("v1alpha1", false)), "apply", "--filename=-")
			a.kubectl("", "wait", "--for=condition=Established", "crd/"+w.definitionKey().Name)
			historyApply(a, former, w.in("v1alpha1", "{size: 1, old: x}"))
			historyApply(a, "operator", w.in("v1alpha1", "{note: theirs}"))
			a.kubectl(w.withVersions("", historyVersion("v1", true)), "apply", "--filename=-")
			controlplane.Eventually(t, func(context.Context) error {
				if _, err := plane.TryKubectl(t, w.in("v1", "{}"), "-n", a.namespace, "apply", "--server-side", "--dry-run=server", "--filename=-"); err == nil {
					return errors.New("a plain apply still works")
				}
				return nil
			})

			assert.Contains(t, historyStep(a, key, []string{"/spec/old", "/spec/size"}, w.in("v1", "{size: 2}")), "rewritten in the API version v1")
			assert.Equal(t, map[string]any{"size": int64(2), "note": "theirs"}, a.field(key, "spec"))
			assert.Equal(t, map[string]string{"syncline": "v1", "operator": "v1"}, historyVersionsOf(a.live(key)))
		})
	}
}

func TestHistoryOfAMoveInOneSyncWithTheCRD(t *testing.T) {
	t.Parallel()
	const extra = `mode: {type: string, default: fast}, parts: {type: array, items: {type: object, properties: {name: {type: string}, weight: {type: integer, default: 1}}}}`
	for name, storesNew := range map[string]bool{"stored as before": false, "stored in the new version": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			historyWays(t, func(t *testing.T, a *testApp, serverSide bool) {
				w := newCoreWidgets(t, "Namespaced")
				key := w.key(a, "one")
				const parts = "parts: {type: array, items: {type: object, properties: {name: {type: string}}}}"
				a.setManifests(w.withVersions("", historyVersion("v1", true, parts)), w.in("v1", "{size: 1, old: x, parts: [{name: a}]}"))
				a.sync(sync.Request{})
				historyApply(a, "operator", w.in("v1", "{note: theirs}"))

				both := w.withVersions("", historyVersion("v1", !storesNew, parts), historyVersion("v2", storesNew, extra))
				historyStep(a, key, []string{"/spec/old"}, both, w.in("v2", "{size: 1, parts: [{name: a}]}"))
				assert.Nil(t, a.field(key, "spec", "old"))
				historyStep(a, key, []string{"/spec/size"}, both, w.in("v2", "{size: 2, parts: [{name: a}]}"))
				assert.Equal(t, "theirs", a.field(key, "spec", "note"))
				if serverSide {
					assert.Equal(t, "v2", historyVersionsOf(a.live(key))["syncline"])
				}
			})
		})
	}
}

// The patch that hands the fields over is made in the new version, and so comes to own its defaults.
func TestHistoryOfATakeoverInAVersionWithNewDefaults(t *testing.T) {
	t.Parallel()
	for name, storesNew := range map[string]bool{"stored as before": false, "stored in the new version": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newCoreWidgets(t, "Namespaced")
			a := historyServerSide(t, w.withVersions("", historyVersion("v1", true)))
			a.config.App.MigrationManager = "helm"
			a.sync(sync.Request{})
			a.kubectl("", "wait", "--for=condition=Established", "crd/"+w.definitionKey().Name)
			historyApply(a, "helm", w.in("v1", "{size: 1, old: x}"))
			historyApply(a, "operator", w.in("v1", "{note: x}"))

			both := w.withVersions("", historyVersion("v1", !storesNew), historyVersion("v2", storesNew, "mode: {type: string, default: fast}"))
			historyStep(a, w.key(a, "one"), []string{"/spec/old"}, both, w.in("v2", "{size: 1}"))
			historyStep(a, w.key(a, "one"), []string{"/spec/size"}, both, w.in("v2", "{}"))
			assert.Nil(t, a.field(w.key(a, "one"), "spec", "old"))
			assert.Contains(t, historyVersionsOf(a.live(w.key(a, "one"))), "operator")
		})
	}
}

func TestHistoryOfAnAutoscalerThatChangesItsVersion(t *testing.T) {
	t.Parallel()
	autoscaler := func(version, spec string) string {
		return coreObject("autoscaling/"+version+" HorizontalPodAutoscaler", "web",
			"spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 3, "+spec+"}")
	}
	metric := func(name string, percent int) string {
		return fmt.Sprintf("metrics: [{type: Resource, resource: {name: %s, target: {type: Utilization, averageUtilization: %d}}}]", name, percent)
	}
	const annotation = "/metadata/annotations/autoscaling.alpha.kubernetes.io~1"
	for name, tt := range map[string]struct {
		from, to string
		paths    []string
		metrics  string
	}{
		"the same target": {autoscaler("v1", "targetCPUUtilizationPercentage: 50"), autoscaler("v2", metric("cpu", 50)), nil, "cpu 50"},
		"no target": {
			autoscaler("v1", "targetCPUUtilizationPercentage: 50, minReplicas: 2"), autoscaler("v2", ""),
			[]string{"/spec/metrics/0/resource/target/averageUtilization", "/spec/minReplicas"}, "cpu 80",
		},
		"back to v1": {
			autoscaler("v2", metric("memory", 40)+", behavior: {scaleDown: {stabilizationWindowSeconds: 10}}"), autoscaler("v1", "targetCPUUtilizationPercentage: 50"),
			[]string{annotation + "behavior", annotation + "metrics", "/spec/targetCPUUtilizationPercentage"}, "cpu 50",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			historyWays(t, func(t *testing.T, a *testApp, _ bool) {
				key := a.key("autoscaling/HorizontalPodAutoscaler", "web")
				a.setManifests(tt.from)
				a.sync(sync.Request{})
				historyStep(a, key, tt.paths, tt.to)
				assert.Equal(t, tt.metrics, a.kubectl("", "get", "hpa.v2.autoscaling", "web", "-o", "jsonpath={..spec..resource.name} {..spec..averageUtilization}"))
				assert.Nil(t, a.field(key, "spec", "behavior"))
			})
		})
	}
}

func TestHistoryOfNullInACustomObject(t *testing.T) {
	t.Parallel()
	historyWays(t, func(t *testing.T, a *testApp, _ bool) {
		w := newCoreWidgets(t, "Namespaced")
		key := w.key(a, "one")
		definition := w.withVersions("", historyVersion("v1", true,
			"tags: {type: array, items: {type: string}}", "labels: {type: object, additionalProperties: {type: string}}",
			"maybe: {type: string, nullable: true}", "mode: {type: string, default: fast}", "free: {type: object, x-kubernetes-preserve-unknown-fields: true}",
			"parts: {type: array, items: {type: object, properties: {name: {type: string}}}}"))
		nulls := w.in("v1", "{tags: null, labels: {a: null, b: x}, maybe: null, mode: null, free: {off1: null, inner: {a: x}}, parts: [{name: null}]}")
		a.setManifests(definition, nulls)
		a.sync(sync.Request{})
		a.requireSettled()
		assert.JSONEq(t, `{"labels":{"b":"x"},"maybe":null,"mode":"fast","free":{"off1":null,"inner":{"a":"x"}},"parts":[{}]}`, string(oracleJSON(a.field(key, "spec"))))

		a.setManifests(definition, w.in("v1", "{tags: [a], labels: {a: x, b: x}, maybe: x, free: {inner: {a: x}}, parts: [{}]}"))
		a.sync(sync.Request{})
		historyStep(a, key, []string{"/spec/labels/a", "/spec/maybe", "/spec/tags"}, definition, nulls)

		// An apply would leave null in place of a map that it empties.
		historyStep(a, key, []string{"/spec/free/inner/a"}, definition, w.in("v1", "{labels: {b: x}, free: {inner: {}}, parts: [{}]}"))
		historyStep(a, key, []string{"/spec/labels/b"}, definition, w.in("v1", "{labels: {}, free: {inner: {}}, parts: [{}]}"))
		assert.Equal(t, map[string]any{}, a.field(key, "spec", "free", "inner"))
		assert.Equal(t, map[string]any{}, a.field(key, "spec", "labels"))
	})
}
