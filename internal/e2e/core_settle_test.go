package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/sync"
)

// coreWorkload returns a workload "web" without pods, with more fields for its pod's metadata and its container.
func coreWorkload(kind, podMetadata, container string) string {
	return coreObject("apps/v1 "+kind, "web", fmt.Sprintf(`spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}, %s}
    spec:
      containers: [{name: main, image: "shop:1", %s}]`, podMetadata, container))
}

func TestQuantitiesCompareByValue(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ manifest, from, to, path string }{
		"container resources": {
			coreWorkload("StatefulSet", "", "resources: {requests: {cpu: 1000m, memory: 1000M}}"),
			"1000M", "1000Mi", "/spec/template/spec/containers/0/resources/requests/memory",
		},
		"bare numbers": {
			coreWorkload("Deployment", "", "resources: {limits: {cpu: 0.5, memory: 1073741824}}"),
			"0.5", "2", "/spec/template/spec/containers/0/resources/limits/cpu",
		},
		"a quota": {
			coreObject("v1 ResourceQuota", "web", `spec: {hard: {requests.memory: 2048Mi, pods: 1000}}`),
			"2048Mi", "2049Mi", "/spec/hard/requests.memory",
		},
		"text that looks like one": {coreConfigMap("web", 0, "1000m"), "1000m", "1", "/data/value"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, test.manifest)
			a.sync(sync.Request{})
			a.requireSettled()

			a.setManifests(strings.Replace(test.manifest, test.from, test.to, 1))
			assert.Equal(t, []string{test.path}, coreChangedPaths(a.compare().Objects[0]))
			a.sync(sync.Request{})
			a.requireSettled()
		})
	}
}

func TestEmptyAnnotationsLeaveAnotherWritersAlone(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ kind, before, after string }{
		"empty":                  {"Deployment", "annotations: {}", "annotations: {}"},
		"null":                   {"Deployment", "annotations: null", "annotations: null"},
		"null in a StatefulSet":  {"StatefulSet", "annotations: null", "annotations: null"},
		"our last one goes":      {"Deployment", "annotations: {ours: x}", ""},
		"the empty map goes too": {"Deployment", "annotations: {}", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, coreWorkload(test.kind, test.before, ""))
			a.sync(sync.Request{})
			a.kubectl("", "rollout", "restart", test.kind+"/web")
			a.requireSettled()

			a.setManifests(coreWorkload(test.kind, test.after, "args: [changed]"))
			a.sync(sync.Request{})
			annotations := a.field(a.key("apps/"+test.kind, "web"), "spec", "template", "metadata", "annotations")
			assert.Contains(t, annotations, "kubectl.kubernetes.io/restartedAt")
			assert.Len(t, annotations, 1)
			a.requireSettled()
		})
	}
}

func TestRepeatedEnvNameSettlesWithAWarning(t *testing.T) {
	t.Parallel()
	const once, twice, other = "{name: MODE, value: a}", "{name: MODE, value: a}, {name: MODE, value: b}", "{name: OTHER, value: x}"
	for name, versions := range map[string][]string{
		"from the start, then removed": {twice, once},
		"added later, then changed":    {once, twice, once + ", {name: MODE, value: c}"},
		"apart, and alike":             {once + ", " + other + ", " + once, other + ", " + twice},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t)
			for _, env := range versions {
				a.setManifests(coreWorkload("Deployment", "", "env: ["+env+"]"))
				warnings := fmt.Sprint(a.sync(sync.Request{}).Warnings)
				assert.Equal(t, strings.Count(env, "MODE") > 1, strings.Contains(warnings, "MODE"), "warnings for %s: %s", env, warnings)

				web, err := plane.Clientset().AppsV1().Deployments(a.namespace).Get(t.Context(), "web", metav1.GetOptions{})
				require.NoError(t, err)
				var live []string
				for _, variable := range web.Spec.Template.Spec.Containers[0].Env {
					live = append(live, fmt.Sprintf("{name: %s, value: %s}", variable.Name, variable.Value))
				}
				assert.Equal(t, env, strings.Join(live, ", "))
				a.requireSettled()
			}
		})
	}
}

func TestTCPAndUDPShareAPortNumber(t *testing.T) {
	t.Parallel()
	const tcp, udp = "{name: tcp, port: 53}", "{name: udp, port: 53, protocol: UDP}"
	for name, test := range map[string]struct {
		manifest func(ports string) string
		path     string
	}{
		"Service": {
			func(ports string) string { return coreObject("v1 Service", "web", "spec: {ports: ["+ports+"]}") },
			".spec.ports",
		},
		"Deployment": {
			func(ports string) string {
				return coreWorkload("Deployment", "", "ports: ["+strings.ReplaceAll(ports, "port:", "containerPort:")+"]")
			},
			".spec.template.spec.containers[0].ports",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			coreForEachAccount(t, func(t *testing.T, a *testApp) {
				for _, round := range []struct{ ports, want string }{
					{tcp, "tcp/TCP "}, {tcp + "," + udp, "tcp/TCP udp/UDP "}, {udp, "udp/UDP "},
					{udp + "," + tcp, "udp/UDP tcp/TCP "}, {tcp, "tcp/TCP "},
				} {
					a.setManifests(test.manifest(round.ports))
					require.Equal(t, sync.OutOfSync, a.compare().Sync, round.ports)
					a.sync(sync.Request{})
					assert.Equal(t, round.want, a.kubectl("", "get", name, "web", "--output=jsonpath={range "+test.path+"[*]}{.name}/{.protocol} {end}"))
					a.requireSettled()
				}
			})
		})
	}
}

func TestHandEditedPortThatKeepsItsNameIsRepaired(t *testing.T) {
	t.Parallel()
	a := newApp(t, coreObject("v1 Service", "web", "spec: {ports: [{name: http, port: 80}]}"))
	key := a.key("Service", "web")
	a.sync(sync.Request{})
	a.edit(key, `{"spec": {"ports": [{"name": "http", "port": 81}]}}`)
	require.Equal(t, sync.OutOfSync, a.compare().Sync)
	a.sync(sync.Request{})
	assert.Equal(t, []any{map[string]any{"name": "http", "port": int64(80), "targetPort": int64(80), "protocol": "TCP"}}, a.field(key, "spec", "ports"))
	a.requireSettled()
}

func TestSyncedMeansWhatTheManifestSays(t *testing.T) {
	t.Parallel()
	// The server keeps a pod's account in two fields, and fills in each from the other.
	for name, test := range map[string]struct {
		before, after string
		want          any
	}{
		"deprecated account field changes": {"serviceAccount: old", "serviceAccount: new", "new"},
		"deprecated account field goes":    {"serviceAccount: old", "", nil},
		"account name changes":             {"serviceAccountName: old", "serviceAccountName: new", "new"},
		"account name goes":                {"serviceAccountName: old", "", nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			web := coreWorkload("Deployment", "", "") + "\n      "
			a := newApp(t, web+test.before)
			a.sync(sync.Request{})
			a.setManifests(web + test.after)
			assert.Equal(t, sync.OutOfSync, a.compare().Sync)
			a.sync(sync.Request{})
			assert.Equal(t, test.want, a.field(a.key("apps/Deployment", "web"), "spec", "template", "spec", "serviceAccountName"))
			a.requireSettled()
		})
	}
}
