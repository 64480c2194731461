package e2e

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
)

func historyBundle(t *testing.T) string {
	certificate, _, err := cert.GenerateSelfSignedCertKey("localhost", nil, nil)
	require.NoError(t, err)
	return base64.StdEncoding.EncodeToString(certificate)
}

func TestHistoryOfAConversionWebhookWithAnInjectedBundle(t *testing.T) {
	t.Parallel()
	const webhook = `conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1:1/convert"}}}`
	bundle := historyBundle(t)
	for name, tt := range map[string]struct {
		conversion string
		ignored    bool
	}{"withdrawn": {}, "turned off": {conversion: "conversion: {strategy: None}"}, "with a rule for the bundle": {ignored: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			historyWays(t, func(t *testing.T, a *testApp, _ bool) {
				w := newCoreWidgets(t, "Namespaced")
				if tt.ignored {
					a.setOptions(append(a.config.App.Options, "RespectIgnoreDifferences=true")...)
					a.config.App.IgnoreDifferences = []diff.IgnoreRule{{
						Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition", JSONPointers: []string{"/spec/conversion/webhook/clientConfig/caBundle"},
					}}
				}
				a.setManifests(w.withVersions(webhook, historyVersion("v1", true)))
				a.sync(sync.Request{})
				a.edit(w.definitionKey(), fmt.Sprintf(`{"spec": {"conversion": {"webhook": {"clientConfig": {"caBundle": %q}}}}}`, bundle))
				a.requireSettled()

				historyStep(a, w.definitionKey(), []string{"/spec/conversion/strategy", "/spec/conversion/webhook"}, w.withVersions(tt.conversion, historyVersion("v1", true)))
				assert.Equal(t, map[string]any{"strategy": "None"}, a.field(w.definitionKey(), "spec", "conversion"))
			})
		})
	}
}

// An APIService that cannot be reached fails discovery for everyone, so this test is not parallel.
func TestHistoryOfAnAPIServiceThatBecomesLocal(t *testing.T) {
	for serverSide := range oracleWays {
		a, group := newApp(t), controlplane.UniqueName(t)+".example.com"
		a.setOptions(fmt.Sprintf("ServerSideApply=%t", serverSide))
		key := objectKey("apiregistration.k8s.io/APIService", "", "v1."+group)
		coreRemoveAtEnd(t, key)
		service := func(more string) string {
			return coreObject("apiregistration.k8s.io/v1 APIService", key.Name, "spec: {group: "+group+", version: v1, groupPriorityMinimum: 1, versionPriority: 1, "+more+"}")
		}
		a.setManifests(service("service: {name: none, namespace: " + a.namespace + "}"))
		a.sync(sync.Request{})
		a.edit(key, fmt.Sprintf(`{"spec": {"caBundle": %q}}`, historyBundle(t)))
		assert.Contains(t, historyStep(a, key, []string{"/spec/caBundle", "/spec/service"}, service("")), "its caBundle is removed")
	}
}

func TestHistoryOfBlocksThatOthersHaveAddedTo(t *testing.T) {
	t.Parallel()
	pod := func(spec string) string {
		return coreObject("apps/v1 Deployment", "web", "spec: {replicas: 0, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {"+spec+"}}}")
	}
	const containers = "/spec/template/spec/containers/"
	a := historyServerSide(t, pod(`containers: [
      {name: web, image: web, livenessProbe: {tcpSocket: {port: 80}}, securityContext: {runAsUser: 1}}, {name: side, image: side}]`))
	key := a.key("apps/Deployment", "web")
	a.sync(sync.Request{})
	historyApply(a, "injector", coreObject("apps/v1 Deployment", "web", `spec: {template: {spec: {containers: [
      {name: web, livenessProbe: {initialDelaySeconds: 5}, securityContext: {runAsGroup: 2}}, {name: side, env: [{name: A, value: a}]}]}}}`))
	slim := pod("containers: [{name: web, image: web}]")

	a.setManifests(slim)
	a.setOptions("ServerSideApply=true", "ForceConflicts=false")
	_, err := a.trySync(sync.Request{})
	require.ErrorContains(t, err, "Required value", "without ForceConflicts, nothing of another manager's is taken")

	a.setOptions("ServerSideApply=true")
	assert.Contains(t, optWarnings(a.plan(sync.Request{}).Warnings, key), `.securityContext has left the manifest, but what "injector" set in it stays`)
	reason := historyStep(a, key, []string{containers + "0/livenessProbe", containers + "0/securityContext/runAsUser", containers + "1"}, slim)
	assert.Contains(t, reason, `.livenessProbe is removed with what "injector" left in it`)
	assert.Equal(t, `web {"runAsGroup":2}`, a.kubectl("", "get", "deployment", "web", "-o", "jsonpath={..containers[*].name} {..containers[0].securityContext}"))
}
