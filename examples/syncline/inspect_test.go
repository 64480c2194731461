package main

import (
	"errors"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/render"
)

// ownChange has the time at which a synctest bubble starts.
const ownChange = "the manifest changed; live value written by syncline at 2000-01-01T00:00:00Z"

func TestExitCodesOfTheVerbsThatOnlyRead(t *testing.T) {
	unmark := func(x *tool) {
		require.NoError(x.t, x.fake.Edit(webKey, "someone", func(obj *unstructured.Unstructured) { obj.SetLabels(nil) }))
	}
	for _, tt := range []struct {
		name, synced, desired string
		disturb               func(*tool)
		plan, status          int
	}{
		{name: "in sync", synced: web(1), desired: web(1)},
		{name: "only a hook", synced: web(1), desired: web(1) + migrateHook},
		{name: "only a mark", synced: web(1), desired: web(1), disturb: unmark},
		{name: "degraded", synced: web(1), desired: web(1), disturb: func(x *tool) { x.fake.Fail(webKey, "broken") }},
		{name: "changed", synced: web(1), desired: web(2), plan: 1, status: 1},
		{name: "extraneous", synced: web(1) + configMap("a"), desired: web(1), plan: 1, status: 1},
		{name: "all extraneous", synced: web(1), plan: 1, status: 1},
		{name: "protected", synced: web(1) + configMap("a", "sync-options: Prune=false"), desired: web(1), status: 1},
		{name: "unknown kind", synced: web(1), desired: web(1) + "---\n{apiVersion: a.io/v1, kind: A, metadata: {name: a}}", plan: 1, status: 1},
		{name: "group down", synced: web(1), desired: web(1), disturb: func(x *tool) { x.fake.BreakGroup("apps", errors.New("down")) }, plan: 1, status: 1},
	} {
		t.Run(tt.name, func(t *testing.T) {
			x := newTool(t)
			x.expect(0, tt.synced, "sync")
			if tt.disturb != nil {
				tt.disturb(x)
			}
			x.fake.ResetRequests()
			x.expect(tt.plan, tt.desired, "plan")
			x.expect(tt.status, tt.desired, "status")
			assert.Equal(t, tt.status == 0, x.expect(tt.status, tt.desired, "diff").stdout == "")
			assert.Empty(t, x.fake.Writes())
		})
	}
}

func TestADifferenceShowsItsPathInEveryForm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := newTool(t)
		x.expect(0, web(1)+configMap("a"), "sync")
		desired := web(3) + configMap("a")

		assert.Equal(t, `OBJECT                    SYNC       HEALTH   REASON
ConfigMap shop/a          Synced     -
apps/Deployment shop/web  OutOfSync  Healthy  /spec/replicas differs
    /spec/replicas: 1 -> 3
      `+ownChange+`
Overall: OutOfSync, Healthy
`, x.expect(1, desired, "status").stdout)

		const hunk = "-  replicas: 1\n+  replicas: 3\n"
		shown := x.expect(1, desired, "diff").stdout
		assert.Contains(t, shown, "  /spec/replicas: 1 -> 3\n    "+ownChange+"\n--- live/apps/Deployment/shop/web\n")
		assert.Contains(t, shown, hunk)
		assert.NotContains(t, shown, "ConfigMap")

		for _, got := range []printedDiff{
			x.expect(1, desired, "diff -o json").document(t).Objects[1].Diff,
			x.expect(1, desired, "plan -o json").document(t).Stages[0].Tasks[1].Diff,
		} {
			require.Len(t, got.Changes, 1)
			assert.Equal(t, "/spec/replicas", got.Changes[0].Path)
			assert.Contains(t, got.Unified, hunk)
		}
	})
}

func TestPlanSaysWhatHowWhyAndByWhichOption(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := newTool(t)
		x.expect(0, web(1)+configMap("asks", "sync-options: Prune=confirm")+configMap("stays", "sync-options: Prune=false"), "sync")
		assert.Equal(t, `Sync wave 0
! Delete ConfigMap shop/asks by delete: no longer desired
      option Prune=confirm on the resource overrides Prune=true on the application
      needs confirmation: --confirm
! Replace apps/Deployment shop/web by replace: /spec/replicas differs
      option Replace=true on the application
      /spec/replicas: 1 -> 2
        `+ownChange+`
Not desired, but kept
  Keep ConfigMap shop/stays: its deletion is switched off
      option Prune=false on the resource overrides Prune=true on the application
Plan: 1 to delete, 1 to replace, 1 to confirm
`, x.expect(1, web(2), "plan --prune --option Replace=true --option Prune=true").stdout)

		assert.Contains(t, x.expect(1, web(1), "plan").stdout, "Plan: 1 that --prune would remove\n")
		assert.ElementsMatch(t, []printedKept{{configMapKey("asks"), true}, {configMapKey("stays"), false}}, x.expect(1, web(1), "plan -o json").document(t).Kept)
	})
}

func TestPlanShowsDependencies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := newTool(t)
		docs := web(1) + "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c, annotations: {config.kubernetes.io/depends-on: apps/Deployment/web}}}\n"
		text := x.expect(1, docs, "plan --depends-on shop/base").stdout
		assert.Contains(t, text, "Once the application shop/base is ready\n")
		assert.Contains(t, text, "      after apps/Deployment shop/web\n")
		assert.Contains(t, x.expect(1, docs, "plan --depends-on shop/base -o json").stdout, `"name": "base"`)
		assert.Regexp(t, `(?s)^flowchart TD\n.*  task0 --> task1\n$`, x.expect(1, docs, "plan -o mermaid").stdout)
		assert.Contains(t, x.expect(2, docs, "sync -o mermaid").stderr, "-o must be")
		assert.Contains(t, x.expect(2, docs, "sync --depends-on base").stderr, "NAMESPACE/APP")
		assert.Contains(t, x.expect(1, docs, "sync --depends-on shop/base --timeout 1m").stderr, "shop/base has never been synced")
	})
}

func TestWaitEndsWithHealthOrTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := newTool(t)
		x.fake.Hold(webKey)
		x.expect(0, web(1), "sync")

		got := x.expect(1, web(1), "wait --timeout 1m -o json")
		assert.Equal(t, []sync.Code{sync.ErrTimedOut}, got.document(t).codes())
		assert.Equal(t, health.Progressing, got.document(t).Health)
		assert.Contains(t, got.stderr, "waiting for health of apps/Deployment shop/web")

		whenBlocked(func() { x.fake.Release(webKey) })
		assert.Contains(t, x.expect(0, web(1), "wait").stdout, "Overall: Synced, Healthy")
		x.expect(1, web(1), "wait --offline")
	})
}

// whenBlocked calls do once everything else in the synctest bubble waits.
func whenBlocked(do func()) {
	go func() {
		synctest.Wait()
		do()
	}()
}

func TestManifestsCanBeReadBack(t *testing.T) {
	const awkward = `---
apiVersion: v1
kind: ConfigMap
metadata: {name: a, namespace: shop}
data: {"on": "no", octal: "0123", time: "12:30:45", date: "2024-01-02", empty: "", lines: " a\n\tb\n\n", controls: "\e[2J\x7f\x9b\r"}
`
	objectsOf := func(text string) (objects []map[string]any) {
		result, err := render.Bytes("printed", []byte(text)).Render(t.Context(), render.Request{})
		require.NoError(t, err)
		for _, m := range result.Manifests {
			m.Object.SetNamespace("shop")
			objects = append(objects, m.Object.Object)
		}
		return objects
	}
	for _, format := range []string{"text", "yaml", "json"} {
		x := newTool(t)
		got := x.run(awkward+web(1), "manifests - -o "+format)
		assert.Equal(t, objectsOf(awkward+web(1)), objectsOf(got.stdout), format)
		assert.Empty(t, x.fake.Requests())
	}
}

func TestSecretValuesNeverShow(t *testing.T) {
	x, state := newTool(t), filepath.Join(t.TempDir(), "state")
	x.expect(0, secret("old-hunter2"), "sync")
	for _, verb := range []string{"manifests", "plan", "diff", "status", "sync --dry-run", "sync", "delete"} {
		for _, format := range []string{"text", "json"} {
			got := x.run(secret("new-hunter2"), verb+" - --app shop -v --state "+state+" -o "+format)
			require.Less(t, got.code, 2, got.stderr)
			assert.NotRegexp(t, "hunter2|aHVudGVy|bnRlcj|dW50ZXI", got.stdout+got.stderr, verb)
		}
	}
}
