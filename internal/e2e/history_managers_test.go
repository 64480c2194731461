package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/render/helm"
)

func TestHistoryOfAFormerManager(t *testing.T) {
	t.Parallel()
	for manager, verb := range map[string]string{
		"kubectl": "apply --server-side", "helm": "apply --server-side", "kustomize-controller": "apply --server-side", "helm-controller": "create", "stranger": "apply --server-side",
		"kubectl-create": "create", "kubectl-replace": "create", "before-first-apply": "create",
	} {
		for _, named := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, named %t", manager, named), func(t *testing.T) {
				t.Parallel()
				historyWays(t, func(t *testing.T, a *testApp, serverSide bool) {
					key := a.key("ConfigMap", "settings")
					a.kubectl(optConfigMap("settings", "a: x, later: x, before: x"), append(strings.Fields(verb), "--field-manager", manager, "--filename=-")...)
					a.edit(key, `{"data": {"foreign": "x"}}`)
					var first, second []string
					if named {
						a.config.App.MigrationManager, first = manager, []string{"/data/before"}
					}
					if named || manager != "stranger" || !serverSide {
						second = []string{"/data/later"}
					}
					reason := historyStep(a, key, first, optConfigMap("settings", "a: x, later: x"))
					assert.Equal(t, named, strings.Contains(reason, "takes over"), reason)
					historyStep(a, key, second, optConfigMap("settings", "a: x"))
					assert.Equal(t, named, a.field(key, "data", "before") == nil)
					assert.Equal(t, second != nil, a.field(key, "data", "later") == nil)
					assert.Equal(t, "x", a.field(key, "data", "foreign"))
				})
			})
		}
	}
}

func TestHistoryLeavesAFormerManagerWhatIsItsOwn(t *testing.T) {
	t.Parallel()
	t.Run("a finalizer", func(t *testing.T) {
		t.Parallel()
		historyWays(t, func(t *testing.T, a *testApp, _ bool) {
			key, flux := a.key("ConfigMap", "settings"), "--field-manager=kustomize-controller"
			a.kubectl(optConfigMap("settings", "a: x"), "apply", "--server-side", flux, "--filename=-")
			a.kubectl("", "patch", "configmap", "settings", flux, "--patch", `{"metadata": {"finalizers": ["example.com/flux"]}, "data": {"b": "x"}}`)
			a.config.App.MigrationManager = "kustomize-controller"
			historyStep(a, key, []string{"/data/b"}, optConfigMap("settings", "a: x"))
			assert.Equal(t, []string{"example.com/flux"}, a.live(key).GetFinalizers())
			a.edit(key, `{"metadata": {"finalizers": null}}`)
		})
	})
	for name, tt := range map[string]struct{ before, after, desired, want string }{
		"a field that is handed over": {after: "b: x", desired: optConfigMap("settings", "a: x"), want: `{"a":"x","b":"x"}`},
		"not a copy of the manifest":  {after: "a: x, b: x", desired: optConfigMap("settings", "a: x"), want: `{"a":"x"}`},
		"a key that was never ours":   {before: "a: x, own: x", desired: "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}", want: `{"own":"x"}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t)
			a.setOptions("ServerSideApply=true")
			if tt.before != "" {
				a.kubectl(optConfigMap("settings", tt.before), "create", "--filename=-")
			}
			a.setManifests(optConfigMap("settings", "a: x, b: x"))
			a.sync(sync.Request{})
			if tt.after != "" {
				a.kubectl(optConfigMap("settings", tt.after), "apply", "--server-side", "--filename=-")
			}
			a.setManifests(tt.desired)
			a.sync(sync.Request{})
			assert.JSONEq(t, tt.want, a.kubectl("", "get", "configmap", "settings", "-o", "jsonpath={.data}"))
			a.requireSettled()
		})
	}
}

const historyChart = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: web
        image: web:{{ .Values.tag }}
        ports: [{containerPort: 80}]
        env:
        - {name: A, value: a}
        {{- if not .Values.slim }}
        - {name: B, value: b}
        livenessProbe: {httpGet: {port: 80}}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {type: NodePort, selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Secret
metadata: {name: web}
stringData: {a: one {{- if not .Values.slim }}, b: two {{- end }} }
`

// TestHistoryOfAHelmRelease follows docs/from-helm-and-flux.md. Helm 4 without server-side apply writes as Helm 3 does.
func TestHistoryOfAHelmRelease(t *testing.T) {
	t.Parallel()
	renderNeedsHelm(t)
	chart := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(chart, "templates"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("{apiVersion: v2, name: shop, version: 1.0.0}"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(chart, "templates", "all.yaml"), []byte(historyChart), 0o600))
	for _, flag := range []string{"--server-side=true", "--server-side=false"} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			historyWays(t, func(t *testing.T, a *testApp, _ bool) { historyTakeOverRelease(t, a, chart, flag) })
		})
	}
}

func historyTakeOverRelease(t *testing.T, a *testApp, chart, flag string) {
	runHelm := func(args ...string) (string, error) {
		command := exec.CommandContext(a.context(), "helm", append(args, "--kubeconfig", plane.Kubeconfig(), "--namespace", a.namespace)...)
		command.Env = append(os.Environ(), "HOME="+t.TempDir())
		output, err := command.CombinedOutput()
		return string(output), err
	}
	output, err := runHelm("install", "shop", chart, "--set", "tag=2", flag)
	require.NoError(t, err, output)
	web, service, secret := a.key("apps/Deployment", "web"), a.key("Service", "web"), a.key("Secret", "web")
	running := func() []any {
		return []any{takeoverReplicaSets(a, "web"), a.live(web).GetUID(), a.field(web, "spec"), a.field(service, "spec"), a.field(secret, "data")}
	}
	before := running()
	values, err := runHelm("get", "values", "shop", "-o", "yaml")
	require.NoError(t, err, values)
	options := helm.Options{ReleaseName: "shop", Namespace: a.namespace, Values: values}
	a.config.Renderer, a.config.App.MigrationManager = helm.New(os.DirFS(chart), ".", options), "helm"

	for _, object := range a.compare().Objects {
		assert.ElementsMatch(t, []string{
			"/metadata/annotations/meta.helm.sh~1release-name", "/metadata/annotations/meta.helm.sh~1release-namespace", "/metadata/labels/app.kubernetes.io~1managed-by",
		}, historyLeaves(object), "%s differs only in Helm's marks", object.Object)
	}
	a.sync(sync.Request{DryRun: true})
	a.sync(sync.Request{Prune: true})
	a.kubectl("", "delete", "secret", "--selector", "owner=helm,name=shop")
	output, err = runHelm("uninstall", "shop")
	require.Error(t, err)
	assert.Contains(t, output, "not found")
	assert.Equal(t, before, running())
	assert.NotContains(t, a.live(web).GetAnnotations(), "meta.helm.sh/release-name")
	a.requireSettled()

	options.Parameters = []helm.Parameter{{Name: "slim", Value: "true"}}
	a.config.Renderer, a.config.App.MigrationManager = helm.New(os.DirFS(chart), ".", options), ""
	a.sync(sync.Request{Prune: true})
	assert.Equal(t, "A", a.kubectl("", "get", "deployment", "web", "-o", "jsonpath={..env[*].name}{..livenessProbe}"))
	assert.Len(t, a.field(secret, "data"), 1)
	a.requireSettled()
}

// historyLeaves is coreChangedPaths with a map that goes whole spelt out by its keys.
func historyLeaves(status sync.ObjectStatus) (paths []string) {
	for _, change := range status.Diff.Changes {
		var entries map[string]any
		if change.Desired != nil || json.Unmarshal(change.Live, &entries) != nil {
			paths = append(paths, change.Path)
		}
		for key := range entries {
			paths = append(paths, change.Path+"/"+strings.ReplaceAll(key, "/", "~1"))
		}
	}
	return paths
}
