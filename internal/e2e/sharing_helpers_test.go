package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

const (
	sharingRespect    = "RespectIgnoreDifferences=true"
	sharingServerSide = "ServerSideApply=true"
	sharingContainers = "/spec/template/spec/containers"
)

// sharingBothWays runs a test under client-side and under server-side apply, each with an application of its own.
func sharingBothWays(t *testing.T, test func(t *testing.T, a *testApp)) {
	for name, options := range map[string][]string{"client-side": nil, "server-side": {sharingServerSide}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t)
			a.setOptions(options...)
			test(t, a)
		})
	}
}

// sharingCase is sharingBothWays in a parallel subtest.
func sharingCase(t *testing.T, name string, test func(t *testing.T, a *testApp)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		sharingBothWays(t, test)
	})
}

func sharingAddOptions(a *testApp, options ...string) {
	a.setOptions(slices.Concat(a.config.App.Options, options)...)
}

func sharingSync(a *testApp, manifests ...string) {
	a.t.Helper()
	a.setManifests(manifests...)
	a.sync(sync.Request{})
}

// sharingIgnore replaces the application's ignore rules with a YAML list.
func sharingIgnore(a *testApp, rules string) {
	a.t.Helper()
	var err error
	a.config.App.IgnoreDifferences, err = diff.ParseIgnoreRules([]byte(rules))
	require.NoError(a.t, err)
}

// sharingFollowAdvice pastes the advised rule as text, and sets the option that the advice names.
func sharingFollowAdvice(a *testApp, advice diff.Advice) {
	a.t.Helper()
	require.Equal(a.t, diff.RemedyIgnore, advice.Remedy)
	require.Contains(a.t, advice.Message, sharingRespect)
	text, err := yaml.Marshal([]*diff.IgnoreRule{advice.Rule})
	require.NoError(a.t, err)
	sharingIgnore(a, string(text))
	sharingAddOptions(a, sharingRespect)
}

// sharingRequirePaths compares once, and checks that the object differs at just these paths, or is Synced if none is given.
func sharingRequirePaths(a *testApp, key cluster.Key, paths ...string) sync.ObjectStatus {
	a.t.Helper()
	object := coreStatusOf(a.t, a.compare(), key)
	verdict := sync.Synced
	if len(paths) > 0 {
		verdict = sync.OutOfSync
	}
	require.ElementsMatch(a.t, paths, coreChangedPaths(object), "ServerSideDiff=%t: %v", a.config.App.ServerSideDiff, object.Diff.Changes)
	require.Equal(a.t, verdict, object.Sync, "ServerSideDiff=%t: %s", a.config.App.ServerSideDiff, object.Reason)
	return object
}

// sharingRequireDiff is sharingRequirePaths by server-side diff and then by the local strategy, whose result it returns.
func sharingRequireDiff(a *testApp, key cluster.Key, paths ...string) diff.Result {
	a.t.Helper()
	defer func(was bool) { a.config.App.ServerSideDiff = was }(a.config.App.ServerSideDiff)
	a.config.App.ServerSideDiff = true
	sharingRequirePaths(a, key, paths...)
	a.config.App.ServerSideDiff = false
	return sharingRequirePaths(a, key, paths...).Diff
}

// sharingApplyAs is another manager's server-side apply, which must succeed.
func sharingApplyAs(a *testApp, manager string, key cluster.Key, manifest string, force bool) {
	a.t.Helper()
	sharingSend(a, key, types.ApplyPatchType, manifest, metav1.PatchOptions{FieldManager: manager, Force: &force})
}

func sharingSend(a *testApp, key cluster.Key, patchType types.PatchType, patch string, options metav1.PatchOptions) {
	a.t.Helper()
	gvk, err := preferredKind(a.t.Context(), key)
	require.NoError(a.t, err)
	_, err = plane.Cluster().Patch(a.t.Context(), cluster.PatchRequest{
		GVK: gvk, Namespace: key.Namespace, Name: key.Name, Type: patchType, Patch: []byte(patch), Options: options,
	})
	require.NoError(a.t, err)
}

// sharingPatchAs is another manager's update, by the operations of a JSON patch.
func sharingPatchAs(a *testApp, manager string, key cluster.Key, operations ...string) {
	a.t.Helper()
	sharingSend(a, key, types.JSONPatchType, "["+strings.Join(operations, ", ")+"]", metav1.PatchOptions{FieldManager: manager})
}

// sharingSet is the operation that sets a field to a JSON value, or inserts a list item.
func sharingSet(path, value string) string {
	return fmt.Sprintf(`{"op": "add", "path": %q, "value": %s}`, path, value)
}

// sharingPrint returns what a JSONPath template prints for a live object.
func sharingPrint(a *testApp, key cluster.Key, template string) string {
	a.t.Helper()
	query := jsonpath.New("").AllowMissingKeys(true)
	require.NoError(a.t, query.Parse(template))
	var text strings.Builder
	require.NoError(a.t, query.Execute(&text, a.live(key).Object))
	return text.String()
}

// sharingWorkload returns a workload named "web". Its spec begins with lines such as "replicas: 3", and its
// containers are the items of a flow sequence.
func sharingWorkload(kind, spec, containers string) string {
	return coreObject("apps/v1 "+kind, "web", fmt.Sprintf(`spec:
  %s
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [%s]}`, spec, containers))
}

// sharingInstall creates or changes the CRD, and waits until the server publishes its last property.
func sharingInstall(t *testing.T, widgets coreWidgets, properties ...string) {
	widgets.install(t, properties...)
	name, _, _ := strings.Cut(properties[len(properties)-1], ":")
	controlplane.Eventually(t, func(ctx context.Context) error {
		document, err := plane.Clientset().Discovery().RESTClient().Get().AbsPath("/openapi/v3/apis", widgets.group, "v1").DoRaw(ctx)
		if err == nil && !strings.Contains(string(document), `"`+name+`":`) {
			return fmt.Errorf("the schema lacks %s", name)
		}
		return err
	})
}

// sharingWidgets returns a new custom kind, installed, whose spec has these further properties.
func sharingWidgets(t *testing.T, properties ...string) coreWidgets {
	widgets := newCoreWidgets(t, "Namespaced")
	sharingInstall(t, widgets, properties...)
	return widgets
}

// sharingOpen is a property of a CRD that may hold anything.
func sharingOpen(name string) string {
	return name + ": {type: object, x-kubernetes-preserve-unknown-fields: true}"
}

// sharingPorts is a property of a CRD: a list with the key name, whose items have a default.
const sharingPorts = `ports: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object,
              required: [name], properties: {name: {type: string}, port: {type: integer}, note: {type: string},
              protocol: {type: string, default: TCP}}}}`

func sharingReader(t *testing.T, namespace string) *controlplane.User {
	return plane.ServiceAccount(t, namespace, rbacv1.PolicyRule{
		APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"get", "list", "watch"},
	})
}
