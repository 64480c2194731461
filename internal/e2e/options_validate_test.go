package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync"
)

func TestOptionValidate(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name, application, resource string
		refused                     bool
	}{
		{"on by default", "", "", true},
		{"on with server-side apply", "ServerSideApply=true", "", true},
		{"on with Replace", "Replace=true", "", true},
		{"off on the application", "Validate=false", "", false},
		{"off on the resource", "", "Validate=false", false},
		{"off with Replace", "Replace=true", "Validate=false", false},
		{"on again on the resource", "Validate=false", "Validate=true", true},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			app := newApp(t, optConfigMap("early", "", optWave(-1)), optDeployment("replikas: 2", optSync(tt.resource)))
			app.setOptions(strings.Fields(tt.application)...)

			_, err := app.trySync(sync.Request{})

			if tt.refused {
				require.ErrorContains(t, err, "replikas")
				assert.Equal(t, sync.LayerValidation, sync.Errors(err)[0].Layer)
				assert.Empty(t, app.recorder.Writes())
				return
			}
			require.NoError(t, err)
			assert.True(t, app.exists(app.key("apps/Deployment", "web")))
			assert.Equal(t, sync.Synced, app.compare().Sync)
		})
	}
}

func TestOptionValidateChecksACustomObjectAgainstItsNewCRD(t *testing.T) {
	t.Parallel()
	widgets := newOptWidgets(t)
	app := newApp(t, widgets.crd("Namespaced", ""), widgets.object("gear", "size: 1, colour: red"))

	_, err := app.trySync(sync.Request{})
	require.ErrorContains(t, err, "colour")
	assert.Empty(t, app.recorder.Writes())

	app.setOptions("Validate=false")
	app.sync(sync.Request{})
	assert.Equal(t, map[string]any{"size": int64(1)}, app.field(app.key(widgets.kind(), "gear"), "spec"))
	app.requireSettled()
}

func TestOptionSkipDryRunOnMissingResource(t *testing.T) {
	t.Parallel()
	const on, off = "SkipDryRunOnMissingResource=true", "SkipDryRunOnMissingResource=false"
	tests := []struct {
		name, application, resource string
		tolerated                   bool
	}{
		{"off by default", "", "", false},
		{"on the application", on, "", true},
		{"on the resource", off, on, true},
		{"declined by the resource", on, off, false},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			widgets := newOptWidgets(t)
			app := newApp(t, optConfigMap("operator", ""), widgets.object("gear", "size: 1", optWave(1), optSync(tt.resource)))
			app.setOptions(strings.Fields(tt.application)...)
			if !tt.tolerated {
				_, err := app.trySync(sync.Request{})
				require.ErrorIs(t, err, sync.ErrKindNotServed)
				assert.Empty(t, app.recorder.Writes())
				return
			}
			gear := app.key(widgets.kind(), "gear")
			assert.Equal(t, sync.OutcomeUnverified, optResult(t, app.sync(sync.Request{DryRun: true}), gear).Outcome)

			state := app.stepUntilWaiting(app.start(sync.Request{}), sync.WaitForKind, gear)
			app.kubectl(widgets.crd("Namespaced", ""), "create", "-f", "-")

			require.NoError(t, app.stepUntil(state, sync.State.Done).Err())
			assert.True(t, app.exists(gear))
			app.requireSettled()
		})
	}
}

func TestOptionsOfARequestTakeThePlaceOfTheApplications(t *testing.T) {
	t.Parallel()
	app := newApp(t, optAnchor(), optConfigMap("old", ""))
	app.setOptions("Prune=false")
	app.sync(sync.Request{})
	app.setManifests(optAnchor())

	app.sync(sync.Request{Prune: true, Options: []string{"PrunePropagationPolicy=background"}})

	assert.False(t, app.exists(app.key("ConfigMap", "old")))
}
