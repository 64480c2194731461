package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/sync"
)

func cliTakeOver(t *testing.T, app *cliApp) {
	documents := cliFile(t, fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop, namespace: argocd}
spec:
  project: team
  source: {repoURL: 'https://git.example/shop', path: deploy}
  destination: {name: in-cluster, namespace: %s}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: team}
spec:
  sourceRepos: ['https://git.example/*']
  destinations: [{server: 'https://kubernetes.default.svc', namespace: %[1]s}]
  namespaceResourceBlacklist: [{group: apps, kind: Deployment}]
`, app.namespace))
	flags := []string{"--application", documents, "--project", documents, "--adopt", "--prune"}
	left := cliConfigMap("left", "old", fmt.Sprintf("tracking-id: 'shop:/ConfigMap:%s/left'", app.namespace))
	plane.Kubectl(t, left, "-n", app.namespace, "apply", "--field-manager=argocd-controller", "-f", "-")
	versions := func() string {
		return app.kubectl("get", "configmaps,deployments", "--field-selector=metadata.name!=kube-root-ca.crt",
			"-o", "jsonpath={range .items[*]}{.metadata.name}@{.metadata.resourceVersion} {end}")
	}
	before := versions()

	app.desire(cliConfigMap("settings", "new"), cliDeployment("web:1", "sync-wave: '1'"))
	assert.Equal(t, []sync.Code{sync.ErrNotPermitted}, app.expect(1, "sync", flags...).codes())
	assert.Equal(t, before, versions())

	app.desire(cliConfigMap("settings", "new"))
	assert.Contains(t, app.text(1, "plan", flags...), "Adopted first")
	app.expect(0, "sync", flags...)
	assert.Contains(t, versions(), "settings@")
	assert.NotContains(t, versions(), "left@")
	app.expect(0, "plan", flags...)
}
