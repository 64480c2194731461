package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

const (
	coreTrackingID  = "argocd.argoproj.io/tracking-id"
	corePartOf      = "applyset.kubernetes.io/part-of"
	coreLastApplied = "kubectl.kubernetes.io/last-applied-configuration"

	coreHold    = `{"metadata": {"finalizers": ["e2e.syncline.io/hold"]}}`
	coreRelease = `{"metadata": {"finalizers": null}}`
	// corePromptPruning spares a test the half minute that the garbage collector may take to learn of a new kind.
	corePromptPruning = "PrunePropagationPolicy=background"
)

// coreConfigMap returns a ConfigMap whose one key is "value".
func coreConfigMap(name string, wave int, value string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: ConfigMap
metadata: {name: %s, annotations: {argocd.argoproj.io/sync-wave: "%d"}}
data: {value: %q}`, name, wave, value)
}

// coreDeployment returns a Deployment of one pod, which has the label app=name.
func coreDeployment(name string, wave int, mode controlplane.PodMode) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s, annotations: {argocd.argoproj.io/sync-wave: "%[2]d"}}
spec:
  replicas: 1
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}, annotations: {%[3]s: %[4]q}}
    spec:
      containers: [{name: main, image: "shop:1"}]`, name, wave, controlplane.PodModeAnnotation, mode)
}

// coreObject returns a manifest of a kind such as "apps/v1 Deployment". The body follows the metadata.
func coreObject(kind, name, body string) string {
	version, kind, _ := strings.Cut(kind, " ")
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s}\n%s", version, kind, name, body)
}

// coreWithMetadata adds to the metadata of a manifest from this file.
func coreWithMetadata(manifest, fields string) string {
	return strings.Replace(manifest, "metadata: {", "metadata: {"+fields+", ", 1)
}

// coreLimitedAccount may work with the objects of one namespace, and with nothing else.
func coreLimitedAccount(t *testing.T, namespace string) *controlplane.User {
	return plane.ServiceAccount(t, namespace, rbacv1.PolicyRule{
		APIGroups: []string{"*"}, Resources: []string{"*"},
		Verbs: []string{"get", "list", "watch", "create", "update", "patch", "delete"},
	})
}

// coreForEachAccount runs a test as the administrator, and as an account limited to the application's namespace.
func coreForEachAccount(t *testing.T, test func(t *testing.T, a *testApp)) {
	t.Run("administrator", func(t *testing.T) {
		t.Parallel()
		test(t, newApp(t))
	})
	t.Run("limited account", func(t *testing.T) {
		t.Parallel()
		a := newApp(t)
		a.actAs(coreLimitedAccount(t, a.namespace))
		test(t, a)
	})
}

// coreWidgets is the custom kind Widget in an API group of the test's own.
type coreWidgets struct{ group, scope string }

func newCoreWidgets(t *testing.T, scope string) coreWidgets {
	w := coreWidgets{group: controlplane.UniqueName(t) + ".example.com", scope: scope}
	coreRemoveAtEnd(t, w.definitionKey())
	return w
}

// definition returns the CRD, whose spec has size, paused and further properties such as "colour: {type: string}".
func (w coreWidgets) definition(properties ...string) string {
	return coreObject("apiextensions.k8s.io/v1 CustomResourceDefinition", w.definitionKey().Name, fmt.Sprintf(`spec:
  group: %s
  scope: %s
  names: {plural: widgets, kind: Widget}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
          spec:
            type: object
            required: [size]
            properties: {size: {type: integer, minimum: 1}, paused: {type: boolean}, %s}`,
		w.group, w.scope, strings.Join(properties, ", ")))
}

// install creates the CRD outside the application.
func (w coreWidgets) install(t *testing.T, properties ...string) {
	plane.Kubectl(t, w.definition(properties...), "apply", "--filename=-")
	controlplane.Eventually(t, func(ctx context.Context) error {
		_, err := plane.Cluster().List(ctx, cluster.ListRequest{GVK: w.gvk()})
		return err
	})
}

func (w coreWidgets) object(name, spec string) string {
	return coreObject(w.group+"/v1 Widget", name, "spec: "+spec)
}

func (w coreWidgets) gvk() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: w.group, Version: "v1", Kind: "Widget"}
}

func (w coreWidgets) key(a *testApp, name string) cluster.Key {
	if w.scope == "Cluster" {
		return objectKey(w.group+"/Widget", "", name)
	}
	return a.key(w.group+"/Widget", name)
}

func (w coreWidgets) definitionKey() cluster.Key {
	return objectKey("apiextensions.k8s.io/CustomResourceDefinition", "", "widgets."+w.group)
}

// coreRemoveAtEnd cleans up an object that no namespace takes along.
func coreRemoveAtEnd(t *testing.T, key cluster.Key) {
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		gvk, err := preferredKind(ctx, key)
		require.NoError(t, err)
		if err = plane.Cluster().Delete(ctx, cluster.DeleteRequest{GVK: gvk, Name: key.Name}); !apierrors.IsNotFound(err) {
			require.NoError(t, err)
		}
	})
}

// coreInventory returns the kinds that the inventory records, sorted, each with its namespace if that is another.
func coreInventory(a *testApp) []string {
	a.t.Helper()
	var stored struct{ Kinds []cluster.Key }
	text := a.field(a.key("ConfigMap", "syncline-"+a.config.App.Name), "data", "inventory.json").(string)
	require.NoError(a.t, json.Unmarshal([]byte(text), &stored))
	var kinds []string
	for _, pair := range stored.Kinds {
		kind := pair.GroupKind().String()
		if pair.Namespace != a.namespace && pair.Namespace != "" {
			kind += " in " + pair.Namespace
		}
		kinds = append(kinds, kind)
	}
	return kinds
}

// coreStatusOf returns the comparison of an object that must have one.
func coreStatusOf(t *testing.T, status sync.Status, key cluster.Key) sync.ObjectStatus {
	t.Helper()
	object, found := status.Object(key)
	require.True(t, found, "the comparison lacks %s", key)
	return object
}

func coreChangedPaths(object sync.ObjectStatus) (paths []string) {
	for _, change := range object.Diff.Changes {
		paths = append(paths, change.Path)
	}
	return paths
}

// coreNamesDone returns the names of the objects that an operation did this to, in order.
func coreNamesDone(result sync.Result, action sync.Action) (names []string) {
	for _, object := range result.Objects {
		if object.Action == action && object.Outcome == sync.OutcomeDone {
			names = append(names, object.Object.Name)
		}
	}
	return names
}

// coreRequireIntact checks that an object exists and is not being deleted.
func coreRequireIntact(a *testApp, keys ...cluster.Key) {
	a.t.Helper()
	for _, key := range keys {
		require.Nil(a.t, a.live(key).GetDeletionTimestamp(), "%s is being deleted", key)
	}
}

func coreAwaitGone(a *testApp, key cluster.Key) {
	a.t.Helper()
	controlplane.Eventually(a.t, func(context.Context) error {
		if a.exists(key) {
			return fmt.Errorf("%s still exists", key)
		}
		return nil
	})
}

// coreWaitsBecause accepts a State that waits for the object with a reason that has the text.
func coreWaitsBecause(object cluster.Key, text string) func(sync.State) bool {
	return func(state sync.State) bool {
		for _, wait := range state.Waiting {
			if wait.Object == object && strings.Contains(wait.Reason, text) {
				return true
			}
		}
		return false
	}
}

func coreFinish(a *testApp, state sync.State) {
	a.t.Helper()
	state = a.stepUntil(state, sync.State.Done)
	require.NoError(a.t, state.Err())
	require.Equal(a.t, sync.Succeeded, state.Phase)
}
