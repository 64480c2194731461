package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

const sharingBundlePath = "/webhooks/0/clientConfig/caBundle"

// sharingInjectedCA syncs a webhook configuration, which has no rules and so is never called, and injects a CA.
// It leaves a manifest with another timeout.
func sharingInjectedCA(a *testApp, kind, bundle string) cluster.Key {
	key := objectKey("admissionregistration.k8s.io/"+kind, "", controlplane.UniqueName(a.t))
	coreRemoveAtEnd(a.t, key)
	manifest := func(timeout int) string {
		return coreObject("admissionregistration.k8s.io/v1 "+kind, key.Name, fmt.Sprintf(`webhooks:
- name: idle.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  timeoutSeconds: %d
  clientConfig: {caBundle: %s, service: {namespace: %s, name: none}}`, timeout, bundle, a.namespace))
	}
	sharingSync(a, manifest(5))
	sharingPatchAs(a, "cainjector", key, sharingSet(sharingBundlePath, `"`+coreBase64("authority")+`"`))
	a.setManifests(manifest(6))
	return key
}

func sharingRequireCAKept(a *testApp, key cluster.Key) {
	a.t.Helper()
	sharingRequireDiff(a, key, "/webhooks/0/timeoutSeconds")
	a.sync(sync.Request{})
	require.Equal(a.t, "6 "+coreBase64("authority"), sharingPrint(a, key, "{.webhooks[0].timeoutSeconds} {.webhooks[0].clientConfig.caBundle}"))
	sharingRequireDiff(a, key)
}

func TestInjectedCAIsNotFoughtOver(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		kind, bundle string
		options      []string
	}{
		"empty":               {"ValidatingWebhookConfiguration", `""`, nil},
		"null":                {"MutatingWebhookConfiguration", "null", nil},
		"empty, and replaced": {"MutatingWebhookConfiguration", `""`, []string{"Replace=true"}},
	} {
		sharingCase(t, name, func(_ *testing.T, a *testApp) {
			sharingAddOptions(a, test.options...)
			sharingRequireCAKept(a, sharingInjectedCA(a, test.kind, test.bundle))
		})
	}
	sharingCase(t, "a placeholder names its rival", func(t *testing.T, a *testApp) {
		key := sharingInjectedCA(a, "ValidatingWebhookConfiguration", "Cg==")
		result := sharingRequireDiff(a, key, sharingBundlePath, "/webhooks/0/timeoutSeconds")
		assert.Equal(t, diff.CauseLive, result.Changes[0].Cause)
		require.Len(t, result.Advice, 1)
		assert.Equal(t, "cainjector", result.Advice[0].Manager)
		sharingFollowAdvice(a, result.Advice[0])
		sharingRequireCAKept(a, key)
		a.requireSettled()
	})
}

func TestIgnoredFieldOfAListItemLeavesTheRestToChange(t *testing.T) {
	t.Parallel()
	widgets := sharingWidgets(t, sharingOpen("template"))
	for name, test := range map[string]struct {
		kind     string
		manifest func(containers string) string
	}{
		"a keyed list": {"apps/Deployment", func(containers string) string { return sharingWorkload("Deployment", "replicas: 0", containers) }},
		"an atomic list": {widgets.group + "/Widget", func(containers string) string {
			return widgets.object("web", "{size: 1, template: {spec: {containers: ["+containers+"]}}}")
		}},
	} {
		sharingCase(t, name, func(t *testing.T, a *testApp) {
			const main, logs = `{name: main, image: "shop:1", env: [{name: MODE, value: %s}]}`, `{name: logs, image: "logs:1"}`
			key := a.key(test.kind, "web")
			requireLive := func(want string) {
				t.Helper()
				require.Equal(t, want, sharingPrint(a, key, "{.spec..containers[*].image} {.spec..env[*].value}"))
				a.requireSettled()
			}
			sharingIgnore(a, `[{group: "*", kind: "*", jqPathExpressions: [".spec.template.spec.containers[].image"]}]`)
			sharingAddOptions(a, sharingRespect)
			sharingSync(a, test.manifest(fmt.Sprintf(main, "old")))
			sharingPatchAs(a, "updater", key, sharingSet(sharingContainers+"/0/image", `"shop:7"`))
			sharingRequireDiff(a, key)

			a.setManifests(test.manifest(fmt.Sprintf(main, "new")))
			sharingRequireDiff(a, key, sharingContainers+"/0/env/0/value")
			a.sync(sync.Request{})
			requireLive("shop:7 new")
			sharingSync(a, test.manifest(logs+", "+fmt.Sprintf(main, "new")))
			requireLive("logs:1 shop:7 new")
			sharingSync(a, test.manifest(fmt.Sprintf(main, "last")))
			requireLive("shop:7 last")
		})
	}
}

func TestIgnoredLiveKeysSurviveASync(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		kind, first, second string
		options             []string
	}{
		"no data":                  {kind: "Secret"},
		"no data, and replaced":    {kind: "Secret", options: []string{"Replace=true"}},
		"empty data":               {kind: "ConfigMap", first: "data: {}", second: "data: {}"},
		"a placeholder":            {kind: "Secret", first: "stringData: {key: unset}", second: "stringData: {key: unset}"},
		"data leaves the manifest": {kind: "ConfigMap", first: "data: {key: unset}"},
	} {
		sharingCase(t, name, func(t *testing.T, a *testApp) {
			key, generated := a.key(test.kind, "keys"), coreBase64("generated")
			sharingIgnore(a, "[{kind: "+test.kind+", name: keys, jsonPointers: [/data]}]")
			sharingAddOptions(a, append(test.options, sharingRespect)...)
			sharingSync(a, coreWithMetadata(coreObject("v1 "+test.kind, "keys", test.first), "labels: {release: one}"))
			a.edit(key, fmt.Sprintf(`{"data": {"key": %q, "cert": %[1]q}}`, generated))
			sharingRequireDiff(a, key)

			sharingSync(a, coreWithMetadata(coreObject("v1 "+test.kind, "keys", test.second), "labels: {release: two}"))
			assert.Equal(t, "two", a.live(key).GetLabels()["release"])
			assert.Equal(t, map[string]any{"key": generated, "cert": generated}, a.field(key, "data"))
			sharingRequireDiff(a, key)
		})
	}
}

func TestRuleWhoseConditionHoldsOnOneSideMasksBoth(t *testing.T) {
	t.Parallel()
	const image = ".spec.template.spec.containers[].image"
	for name, test := range map[string]struct{ expression, trigger string }{
		"a label that only live has": {`select(.metadata.labels.pinned == "yes") | ` + image, sharingSet("/metadata/labels/pinned", `"yes"`)},
		"the live value itself": {
			`.spec.template.spec.containers[] | select(.image == "debug:1") | .image`, sharingSet(sharingContainers+"/0/image", `"debug:1"`),
		},
		"a field that only the live item has": {
			`.spec.template.spec.containers[] | select(.tty) | .image`, sharingSet(sharingContainers+"/0/tty", "true"),
		},
	} {
		sharingCase(t, name, func(t *testing.T, a *testApp) {
			web := a.key("apps/Deployment", "web")
			a.config.App.IgnoreDifferences = []diff.IgnoreRule{{Group: "apps", Kind: "Deployment", JQPathExpressions: []string{test.expression}}}
			sharingAddOptions(a, sharingRespect)
			sharingSync(a, sharingWeb(0, "shop:1"))
			sharingPatchAs(a, "editor", web, sharingSet(sharingContainers+"/0/image", `"shop:7"`))
			sharingRequireDiff(a, web, sharingContainers+"/0/image")

			sharingPatchAs(a, "editor", web, test.trigger)
			pinned := sharingPrint(a, web, "{.spec..image}")
			sharingRequireDiff(a, web)
			sharingSync(a, sharingWeb(1, "shop:1"))
			assert.Equal(t, "1 "+pinned, sharingPrint(a, web, "{.spec.replicas} {.spec..image}"))
			a.requireSettled()
		})
	}
}

func TestRuleThatDoesNothingIsReported(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	sharingSync(a, sharingWeb(1, "shop:1"))
	sharingScheduleOff(a)
	a.config.App.IgnoreDifferences = []diff.IgnoreRule{{Group: "apps", Kind: "Deployment", JQPathExpressions: []string{".spec["}}}
	_, err := sync.NewSyncContext(a.config)
	assert.ErrorContains(t, err, ".spec[")
	for rule, want := range map[string]string{
		`{group: core, kind: Service, jsonPointers: [/spec]}`:                        `no group "core"`,
		`{group: apps/v1, kind: Deployment, jsonPointers: [/spec]}`:                  "version",
		`{group: apps, kind: Deployment, jsonPointers: [spec.replicas]}`:             "must begin with a slash",
		`{kind: Deployment, jsonPointers: [/spec/replicas]}`:                         `did you mean group "apps"`,
		`{group: apps, kind: Deployment, name: wbe, jsonPointers: [/spec/replicas]}`: "matches nothing",
		`{group: apps, kind: Deployment, jsonPointers: [/spec/replica]}`:             "/spec/replica matches nothing",
		`{group: apps, kind: Deployment, jqPathExpressions: [".spec.replicas[]"]}`:   "fails",
	} {
		sharingIgnore(a, "["+rule+"]")
		status := a.compare()
		assert.Equal(t, sync.OutOfSync, status.Sync, rule)
		for _, warnings := range [][]sync.Warning{status.Warnings, a.plan(sync.Request{}).Warnings} {
			text := fmt.Sprint(warnings)
			assert.True(t, strings.Contains(text, "ignore rule 1") && strings.Contains(text, want), "%s: %s", rule, text)
		}
	}
	sharingIgnore(a, sharingPointerRule)
	assert.Empty(t, a.compare().Warnings)
}
