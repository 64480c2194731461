package sync_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func (a *app) applyAs(manager, doc string) {
	a.t.Helper()
	obj := &unstructured.Unstructured{}
	require.NoError(a.t, yaml.Unmarshal([]byte(doc), obj))
	_, err := a.cluster.Patch(a.t.Context(), cluster.PatchRequest{
		GVK: obj.GroupVersionKind(), Namespace: "shop", Name: obj.GetName(), Type: types.ApplyPatchType, Patch: []byte(doc),
		Options: metav1.PatchOptions{FieldManager: manager, Force: new(true)},
	})
	require.NoError(a.t, err)
}

// versionedCRD stores the first of its versions.
func versionedCRD(versions ...string) string {
	body := "spec:\n  group: example.com\n  scope: Namespaced\n  names: {kind: Widget, plural: widgets}\n  versions:"
	for i, version := range versions {
		body += fmt.Sprintf(`
  - {name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {
      a: {type: string}, b: {type: string}, maybe: {type: string, nullable: true}, free: {type: object, x-kubernetes-preserve-unknown-fields: true},
      plain: {type: object, additionalProperties: {type: string}},
      tls: {type: object, required: [host], properties: {host: {type: string}, key: {type: string}}}}}}}}}`, version, i == 0)
	}
	return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", nil, body)
}

func widgetIn(version, spec string) string {
	return manifest("example.com/"+version, "Widget", "w", nil, "spec: "+spec)
}

func TestAnObjectsPastDoesNotKeepItFromItsManifest(t *testing.T) {
	synced := func(spec string, then func(*app)) func(*app) {
		return func(a *app) {
			a.desire(versionedCRD("v1", "v0"), widgetIn("v1", spec)).sync(prune)
			then(a)
		}
	}
	madeBy := func(manager string, then func(*app)) func(*app) {
		return func(a *app) {
			a.desire(versionedCRD("v1", "v0")).sync(prune)
			a.applyAs(manager, widgetIn("v0", "{a: x, b: x}"))
			then(a)
		}
	}
	theirs := func(manager, spec string) func(*app) {
		return func(a *app) { a.applyAs(manager, widgetIn("v1", spec)) }
	}
	for name, tt := range map[string]struct {
		past                  func(*app)
		desired, want, reason string
	}{
		"a named manager": {
			madeBy("old", func(a *app) { a.cfg.App.MigrationManager = "old" }), "{a: x}", "{a: x}", `takes over the fields of "old"`,
		},
		"a named manager, client-side": {
			madeBy("old", func(a *app) { a.options().sync(prune); a.cfg.App.MigrationManager = "old" }), "{a: x}", "{a: x}", `takes over the fields of "old"`,
		},
		"a known tool":       {synced("{a: x, b: x}", theirs("helm", "{b: x, maybe: x}")), "{a: x}", "{a: x, maybe: x}", `also owned by "helm"`},
		"an unknown manager": {synced("{a: x, b: x}", theirs("other", "{b: x}")), "{a: z}", "{a: z, b: x}", "/spec/a differs"},
		"a dropped version": {
			madeBy("other", func(a *app) { a.desire(versionedCRD("v1")).sync(prune) }), "{a: z}", "{a: z, b: x}", "rewritten in the API version v1",
		},
		"an invalid leftover": {
			synced("{tls: {host: x}, plain: {a: x}}", theirs("injector", "{tls: {key: x}, plain: {b: x}}")), "{a: x}", "{a: x, plain: {b: x}}",
			`.spec.tls is removed with what "injector" left in it`,
		},
		"an injected bundle": {
			synced("{plain: {url: x}}", theirs("injector", "{plain: {caBundle: x}}")), "{a: x}", "{a: x}", ".spec.plain is removed with",
		},
		"null": {
			synced("{a: x, b: x}", func(*app) {}), "{a: x, b: null, plain: null, maybe: null, free: {any: null}}", "{a: x, maybe: null, free: {any: null}}", "differ",
		},
		"an emptied map": {synced("{plain: {a: x}, free: {in: {a: x}}}", func(*app) {}), "{plain: {}, free: {in: {}}}", "{plain: {}, free: {in: {}}}", "differ"},
	} {
		t.Run(name, func(t *testing.T) {
			want, err := yaml.YAMLToJSON([]byte(tt.want))
			require.NoError(t, err)
			// The process dies before each write to the object in turn, and at last not at all.
			for dies, died := 0, true; died; dies++ {
				a := newApp(t).options("ServerSideApply=true")
				tt.past(a)
				a.desire(a.docs[0], widgetIn("v1", tt.desired))
				changes := a.plan(prune).Changes()
				require.Len(t, changes, 1)
				assert.Contains(t, changes[0].Reason, tt.reason)
				a.sync(sync.Request{DryRun: true})

				died = syncUntilWrite(a, widgetKey("w"), dies)
				got, err := yaml.Marshal(a.field(widgetKey("w"), "spec"))
				require.NoError(t, err)
				assert.YAMLEq(t, string(want), string(got), "dying before write %d", dies)
				assert.Empty(t, a.plan(prune).Changes())
			}
		})
	}
}

// syncUntilWrite syncs, and loses the step in which the object gets its write of this number. It reports whether there was one.
func syncUntilWrite(a *app, key cluster.Key, number int) (died bool) {
	state := a.start(prune)
	revive := a.cluster.Intercept(func(r fake.Request) error {
		if r.Verb == fake.VerbPatch && r.Key == key && !r.DryRun {
			died, number = died || number == 0, number-1
		}
		if died {
			return errors.New("the process is dead")
		}
		return nil
	})
	for !died && !state.Done() {
		if result, err := a.context().Step(a.t.Context(), stored(a.t, state)); !died {
			require.NoError(a.t, err)
			state = result.State
		}
	}
	revive()
	a.succeeded(a.advance(state))
	return died
}

func TestAMoveToAVersionThatTheSyncAddsIsAnUpdate(t *testing.T) {
	for _, option := range []string{"ServerSideApply=false", "ServerSideApply=true"} {
		a := newApp(t, versionedCRD("v1"), widgetIn("v1", "{a: x, b: x}")).options(option)
		a.sync(prune)
		changes := a.desire(versionedCRD("v1", "v2"), widgetIn("v2", "{a: x}")).plan(prune).Changes()
		require.Len(t, changes, 2)
		assert.Equal(t, "/spec/b differs", changes[1].Reason, option)
		assert.Equal(t, sync.Counts{Updated: 2}, a.sync(prune).Counts, option)
		assert.Equal(t, map[string]any{"a": "x"}, a.field(widgetKey("w"), "spec"), option)
	}
}

func TestAnIgnoredFieldSurvivesATakeover(t *testing.T) {
	for _, option := range []string{"ServerSideApply=false", "ServerSideApply=true"} {
		a := newApp(t, configMap("c", "a")).options(option, "RespectIgnoreDifferences=true")
		a.cfg.App.MigrationManager = "helm"
		a.cfg.App.IgnoreDifferences = []diff.IgnoreRule{{Kind: "ConfigMap", JSONPointers: []string{"/data/tuned"}}}
		a.applyAs("helm", manifest("v1", "ConfigMap", "c", nil, "data: {value: a, tuned: x, old: x}"))
		a.sync(prune)
		assert.Equal(t, map[string]any{"value": "a", "tuned": "x"}, a.field(configMapKey("c"), "data"), option)
		assert.Empty(t, a.plan(prune).Changes(), option)
	}
}

func TestNothingIsTakenInSomeoneElsesObject(t *testing.T) {
	patch := func(data string) string {
		return manifest("v1", "ConfigMap", "c", []string{opts("ServerSideApply=true,Validate=false")}, "data: "+data)
	}
	a := newApp(t, patch("{a: x, b: x}"))
	a.cfg.App.MigrationManager = "helm"
	a.applyAs("helm", manifest("v1", "ConfigMap", "c", nil, "data: {b: x, c: x}"))
	a.sync(prune)
	a.desire(patch("{a: x}")).sync(prune)
	assert.Equal(t, map[string]any{"a": "x", "b": "x", "c": "x"}, a.field(configMapKey("c"), "data"))
}
