package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

func TestOptionServerSideApplyIsChosenByTheResourceFirst(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name, application, resource string
		serverSide                  bool
	}{
		{"on the application", "ServerSideApply=true", "", true},
		{"on the resource", "ServerSideApply=false", "ServerSideApply=true", true},
		{"declined by the resource", "ServerSideApply=true", "ServerSideApply=false", false},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			app := newApp(t, optConfigMap("settings", "a: one, b: two", optSync(tt.resource)), optDeployment("", optSync(tt.resource)))
			app.setOptions(tt.application)
			app.sync(sync.Request{})
			key := app.key("ConfigMap", "settings")
			assert.Equal(t, tt.serverSide, slices.Contains(optManagers(app, key), "syncline/Apply"))
			assert.Equal(t, tt.serverSide, app.live(key).GetAnnotations()[optLastApplied] == "")
			app.edit(key, `{"data": {"foreign": "x"}}`)
			app.requireSettled()

			app.setManifests(optConfigMap("settings", "a: one", optSync(tt.resource)), optDeployment("", optSync(tt.resource)))
			assert.Equal(t, sync.OutOfSync, app.compare().Sync)
			app.sync(sync.Request{})

			assert.Equal(t, map[string]any{"a": "one", "foreign": "x"}, app.field(key, "data"))
			app.requireSettled()
		})
	}
}

func TestOptionServerSideApplyCanBeSwitchedBothWays(t *testing.T) {
	t.Parallel()
	for _, first := range []bool{false, true} {
		for _, syncBetween := range []bool{false, true} {
			t.Run(fmt.Sprintf("from %t, unchanged sync between %t", first, syncBetween), func(t *testing.T) {
				t.Parallel()
				app := newApp(t)
				key, serverSide := app.key("ConfigMap", "settings"), first
				for round := range 4 {
					app.setOptions(fmt.Sprintf("ServerSideApply=%t", serverSide))
					if round > 0 && syncBetween {
						assert.Equal(t, sync.Synced, app.compare().Sync, "round %d", round)
						app.sync(sync.Request{})
					}
					name := fmt.Sprint("key", round)
					app.setManifests(optConfigMap("settings", "fixed: x, "+name+": x"))
					app.sync(sync.Request{})
					app.edit(key, `{"data": {"foreign": "x"}}`)

					require.Equal(t, map[string]any{"fixed": "x", name: "x", "foreign": "x"}, app.field(key, "data"), "round %d", round)
					app.requireSettled()
					serverSide = !serverSide
				}
			})
		}
	}
}

func TestOptionForceConflicts(t *testing.T) {
	t.Parallel()
	contested := func(t *testing.T, application, resource string) (*testApp, cluster.Key) {
		app := newApp(t, optConfigMap("settings", "a: one, b: one, c: one", optSync(resource)))
		app.setOptions(strings.Fields("ServerSideApply=true " + application)...)
		app.sync(sync.Request{})
		key := app.key("ConfigMap", "settings")
		app.edit(key, `{"data": {"a": "edited", "b": "edited"}}`)
		return app, key
	}
	for name, levels := range map[string][2]string{"by default": {}, "on the resource": {"ForceConflicts=false", "ForceConflicts=true"}} {
		t.Run("on "+name, func(t *testing.T) {
			t.Parallel()
			app, key := contested(t, levels[0], levels[1])
			app.sync(sync.Request{})
			assert.Equal(t, "one", app.field(key, "data", "a"))
			app.requireSettled()
		})
	}
	for name, levels := range map[string][2]string{"the application": {"ForceConflicts=false"}, "the resource": {"", "ForceConflicts=false"}} {
		t.Run("off on "+name, func(t *testing.T) {
			t.Parallel()
			app, key := contested(t, levels[0], levels[1])
			uid := app.live(key).GetUID()
			assert.Equal(t, sync.OutOfSync, app.compare().Sync)

			for _, request := range []sync.Request{{DryRun: true}, {}, {Force: true}} {
				_, err := app.trySync(request)
				require.ErrorIs(t, err, sync.ErrConflict)
				var conflict *sync.ConflictError
				require.ErrorAs(t, err, &conflict)
				assert.ElementsMatch(t, []sync.FieldConflict{{Field: ".data.a", Manager: "editor"}, {Field: ".data.b", Manager: "editor"}},
					conflict.Conflicts)
			}
			assert.Equal(t, "edited", app.field(key, "data", "a"))
			assert.Equal(t, uid, app.live(key).GetUID())
		})
	}
	t.Run("off, with fields that are about to be migrated", func(t *testing.T) {
		t.Parallel()
		app := newApp(t, optDeployment("replicas: 0"), optConfigMap("settings", "a: one"))
		app.sync(sync.Request{})
		app.kubectl(optConfigMap("adopted", "a: one"), "apply", "-f", "-")
		app.setOptions("ServerSideApply=true", "ForceConflicts=false")
		app.setManifests(optDeployment("replicas: 1"), optConfigMap("settings", "a: two"), optConfigMap("adopted", "a: two"))

		for _, request := range []sync.Request{{DryRun: true}, {Force: true, DryRun: true}, {}} {
			_, err := app.trySync(request)
			assert.NoError(t, err, "%+v", request)
		}
		app.requireSettled()
	})
}

func TestOptionClientSideApplyMigration(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name, option, manager, migrationManager string
		migrated                                bool
	}{
		{"on by default", "", "kubectl-client-side-apply", "", true},
		{"off", "ClientSideApplyMigration=false", "kubectl-client-side-apply", "", false},
		{"from a named manager", "", "legacy", "legacy", true},
		{"not from another manager", "", "legacy", "", false},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			app := newApp(t, optConfigMap("settings", "a: one"))
			app.setOptions(strings.Fields("ServerSideApply=true " + tt.option)...)
			app.config.App.MigrationManager = tt.migrationManager
			// Whoever owns the last-applied annotation is migrated regardless, so none is written.
			app.kubectl(optConfigMap("settings", "a: one, dropped: x"), "create", "--field-manager", tt.manager, "-f", "-")
			key := app.key("ConfigMap", "settings")
			app.edit(key, `{"data": {"foreign": "x"}}`)

			app.sync(sync.Request{})

			assert.Equal(t, tt.migrated, app.field(key, "data", "dropped") == nil)
			assert.Equal(t, tt.migrated, !slices.Contains(optManagers(app, key), tt.manager+"/Update"))
			assert.Equal(t, "x", app.field(key, "data", "foreign"))
			app.requireSettled()
		})
	}
}

func TestOptionServerSideApplyMigratesNothingThatOthersSet(t *testing.T) {
	t.Parallel()
	const annotate, forgetOwners = `{"metadata": {"annotations": {"foreign": "x"}}}`, `{"metadata": {"managedFields": [{}]}}`
	tests := map[string][]string{
		"known owners":                      {annotate},
		"no record of owners":               {annotate, forgetOwners},
		"owners forgotten before the write": {forgetOwners, annotate},
	}
	for name, edits := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			app := newApp(t)
			app.setOptions("ServerSideApply=true")
			app.kubectl(optConfigMap("settings", "a: one"), "apply", "-f", "-")
			key := app.key("ConfigMap", "settings")
			for _, edit := range edits {
				app.edit(key, edit)
			}
			// The first apply makes the server invent an owner for the old fields, which a later one must not take over.
			for _, value := range []string{"two", "three"} {
				app.setManifests(optConfigMap("settings", "a: "+value))
				app.sync(sync.Request{})
				assert.Equal(t, value, app.field(key, "data", "a"))
				assert.Equal(t, "x", app.live(key).GetAnnotations()["foreign"])
				app.requireSettled()
			}
		})
	}
	t.Run("a write just before the migration", func(t *testing.T) {
		t.Parallel()
		app := newApp(t, optConfigMap("settings", "a: two"))
		app.setOptions("ServerSideApply=true")
		app.kubectl(optConfigMap("settings", "a: one, dropped: x, taken: x"), "apply", "-f", "-")
		key := app.key("ConfigMap", "settings")
		app.before("patch", key, func() { app.edit(key, `{"data": {"taken": "edited"}}`) })

		app.sync(sync.Request{})

		assert.Equal(t, map[string]any{"a": "two", "taken": "edited"}, app.field(key, "data"))
		assert.Contains(t, optManagers(app, key), "editor/Update")
	})
}

func TestOptionServerSideApplyTakesObjectsOverTheAnnotationLimit(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("x", 270_000)
	kinds := map[string]func(*testApp) (cluster.Key, func(text string) string){
		"ConfigMap": func(app *testApp) (cluster.Key, func(string) string) {
			return app.key("ConfigMap", "large"), func(text string) string { return optConfigMap("large", "a: "+text) }
		},
		"CRD": func(app *testApp) (cluster.Key, func(string) string) {
			widgets := newOptWidgets(app.t)
			return widgets.key, func(text string) string { return widgets.crd("Namespaced", text) }
		},
	}
	for kind, describe := range kinds {
		for _, origin := range []string{"new", "grown since our client-side apply", "grown since kubectl's"} {
			t.Run(kind+" "+origin, func(t *testing.T) {
				t.Parallel()
				app := newApp(t)
				key, manifest := describe(app)
				switch origin {
				case "grown since our client-side apply":
					app.setManifests(manifest("small"))
					app.sync(sync.Request{})
				case "grown since kubectl's":
					app.kubectl(manifest("small"), "apply", "-f", "-")
				}
				app.setManifests(optAnchor(), manifest(large))
				app.forget()

				_, err := app.trySync(sync.Request{})
				require.ErrorContains(t, err, "ServerSideApply=true")
				assert.Equal(t, key, sync.Errors(err)[0].Object)
				assert.Empty(t, app.recorder.Writes())

				app.setOptions("ServerSideApply=true")
				app.sync(sync.Request{})
				assert.True(t, strings.Contains(fmt.Sprint(app.live(key).Object), large))
				app.requireSettled()
			})
		}
	}
}

func TestOptionServerSideApplyClearsALeftoverDefault(t *testing.T) {
	t.Parallel()
	workload := func(kind, spec string) string { return strings.Replace(optDeployment(spec), "Deployment", kind, 1) }
	service := func(spec string) string {
		return optObject("v1", "Service", "web", "spec: {ports: [{port: 80}], "+spec+"}")
	}
	tests := []struct {
		kind, before, after string
		leftover            []string
	}{
		{"apps/Deployment", optDeployment(""), optDeployment("strategy: {type: Recreate}"), []string{"spec", "strategy", "rollingUpdate"}},
		{
			"apps/StatefulSet", workload("StatefulSet", ""), workload("StatefulSet", "updateStrategy: {type: OnDelete}"),
			[]string{"spec", "updateStrategy", "rollingUpdate"},
		},
		{"Service", service("type: NodePort"), service("type: ClusterIP"), []string{"spec", "externalTrafficPolicy"}},
	}
	for _, tt := range tests {
		for _, created := range []string{"ServerSideApply=true", "ServerSideApply=false"} {
			t.Run(tt.kind+" created with "+created, func(t *testing.T) {
				t.Parallel()
				app := newApp(t, optAnchor(), tt.before)
				app.setOptions(created)
				app.sync(sync.Request{})
				key := app.key(tt.kind, "web")
				uid := app.live(key).GetUID()
				require.NotNil(t, app.field(key, tt.leftover...))
				app.setOptions("ServerSideApply=true")
				app.setManifests(optAnchor(), tt.after)

				status := app.compare()
				anchor, _ := status.Object(app.key("ConfigMap", "anchor"))
				assert.Equal(t, sync.Synced, anchor.Sync)
				assert.Equal(t, sync.OutOfSync, status.Sync)
				app.sync(sync.Request{DryRun: true})
				app.sync(sync.Request{Force: true})

				assert.Nil(t, app.field(key, tt.leftover...))
				assert.Equal(t, uid, app.live(key).GetUID())
				app.requireSettled()
			})
		}
	}
}
