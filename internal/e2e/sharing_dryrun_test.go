package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/sync"
)

func TestFailedDryRunIsNeverSynced(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ kind, manifest string }{
		"a Job's template": {"batch/Job", coreObject("batch/v1 Job", "fixed",
			`spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: old}]}}}`)},
		"an immutable ConfigMap": {"ConfigMap", coreObject("v1 ConfigMap", "fixed", "immutable: true\ndata: {value: old}")},
	} {
		sharingCase(t, name, func(t *testing.T, a *testApp) {
			key := a.key(test.kind, "fixed")
			sharingSync(a, test.manifest)
			a.setManifests(strings.Replace(test.manifest, ": old", ": new", 1))
			for _, a.config.App.ServerSideDiff = range []bool{false, true} {
				status := a.compare()
				assert.Equal(t, sync.OutOfSync, status.Sync)
				assert.Len(t, coreStatusOf(t, status, key).Diff.Changes, 1)
				if a.config.App.ServerSideDiff {
					assert.Contains(t, optWarnings(status.Warnings, key), "immutable")
				}
			}
		})
	}
	sharingCase(t, "a server that cannot answer", func(t *testing.T, a *testApp) {
		key := a.key("ConfigMap", "settings")
		sharingSync(a, coreConfigMap("settings", 0, "old"))
		a.config.App.ServerSideDiff = true
		a.intercept(func(call clusterCall) error {
			if call.dryRun {
				return apierrors.NewServiceUnavailable("the webhook is down")
			}
			return nil
		})
		status, err := a.tryCompare()
		require.ErrorContains(t, err, "the webhook is down")
		assert.Equal(t, sync.Unknown, status.Sync)

		a.setManifests(coreConfigMap("settings", 0, "new"))
		sharingRequirePaths(a, key, "/data/value")
		assert.Contains(t, optWarnings(a.compare().Warnings, key), "the webhook is down")
	})
}

// sharingSecrets are Secrets named "login", each with a place for a password.
var sharingSecrets = map[string]struct{ manifest, path string }{
	"opaque": {coreObject("v1 Secret", "login", "stringData: {password: %s}"), "/data/password"},
	"registry login": {coreObject("v1 Secret", "login", `type: kubernetes.io/dockerconfigjson
stringData: {.dockerconfigjson: '{"auths": {"registry.example.com": {"password": "%s"}}}'}`), "/data/.dockerconfigjson"},
	"inside a list": {
		"{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: %s}}]}",
		"/data/password",
	},
}

func TestServerSideDiffOfASecretIsMasked(t *testing.T) {
	t.Parallel()
	for name, test := range sharingSecrets {
		sharingCase(t, name, func(t *testing.T, a *testApp) {
			key, transcript := a.key("Secret", "login"), newCoreTranscript(a)
			a.config.App.ServerSideDiff = true
			sharingSync(a, fmt.Sprintf(test.manifest, coreOldValue))
			stored := []any{a.field(key, "data")}

			a.setManifests(fmt.Sprintf(test.manifest, coreNewValue))
			a.forget()
			change := sharingRequirePaths(a, key, test.path).Diff.Changes[0]
			assert.Regexp(t, `^"\++" "\++"$`, fmt.Sprintf("%s %s", change.Live, change.Desired))
			assert.True(t, sharingSentDryRun(a))
			assert.Empty(t, a.compare().Warnings, "the server accepts the dry run, so it has the real value")
			require.NoError(t, transcript.runEverything())
			a.requireSettled()

			transcript.requireNoValue()
			for _, data := range append(stored, a.field(key, "data")) {
				for _, encoded := range data.(map[string]any) {
					assert.NotContains(t, strings.Join(transcript.lines, "\n"), encoded)
				}
			}
		})
	}
	sharingCase(t, "with a value that only a webhook knows", func(t *testing.T, a *testApp) {
		transcript := newCoreTranscript(a)
		sharingSync(a, fmt.Sprintf(sharingSecrets["opaque"].manifest, coreOldValue))
		sharingMutate(a, "secrets", func(secret *corev1.Secret) { secret.Data["token"] = []byte(coreNewValue) })
		a.config.App.ServerSideDiff, a.config.App.IncludeMutationWebhook = true, true
		sharingRequirePaths(a, a.key("Secret", "login"), "/data/token")
		require.NoError(t, transcript.runEverything())
		transcript.requireNoValue()
	})
}

func sharingSentDryRun(a *testApp) bool {
	for _, request := range a.recorder.Requests() {
		if request.DryRun {
			return true
		}
	}
	return false
}

func TestMaskedSecretIsRefusedAsAManifest(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"opaque", "registry login"} {
		sharingCase(t, name, func(t *testing.T, a *testApp) {
			a.config.App.ServerSideDiff = true
			sharingSync(a, fmt.Sprintf(sharingSecrets[name].manifest, coreOldValue))
			shown, _, err := a.syncContext().Manifests(a.context())
			require.NoError(t, err)
			masked, err := yaml.Marshal(shown[0].Object)
			require.NoError(t, err)

			a.setManifests(string(masked))
			a.forget()
			status, err := a.tryCompare()
			require.ErrorIs(t, err, sync.ErrInvalidInput)
			assert.Equal(t, sync.Unknown, status.Sync)
			_, err = a.trySync(sync.Request{})
			require.ErrorIs(t, err, sync.ErrInvalidInput)
			assert.ErrorContains(t, err, "mask")
			assert.False(t, sharingSentDryRun(a))
			assert.Empty(t, a.recorder.Writes())
		})
	}
}
