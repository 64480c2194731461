package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	gosync "sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

const (
	optHelmKeep    = "helm.sh/resource-policy: keep"
	optLastApplied = "kubectl.kubernetes.io/last-applied-configuration"
	optCRDKind     = "apiextensions.k8s.io/CustomResourceDefinition"
)

// optSync returns the annotation with a resource's sync options. Like all annotations here, it is "key: value".
func optSync(list string) string { return fmt.Sprintf("%s: %q", options.SyncAnnotation, list) }

func optWave(wave int) string { return fmt.Sprintf(`%s: "%d"`, hooks.WaveAnnotation, wave) }

// optObject returns a manifest. A name that ends in "-" is a generateName.
func optObject(apiVersion, kind, name, body string, annotations ...string) string {
	nameField := "name"
	if strings.HasSuffix(name, "-") {
		nameField = "generateName"
	}
	annotations = slices.DeleteFunc(slices.Clone(annotations), func(a string) bool { return a == "" || a == optSync("") })
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {%s: %s, annotations: {%s}}\n%s",
		apiVersion, kind, nameField, name, strings.Join(annotations, ", "), body)
}

// optConfigMap returns a ConfigMap whose data is such as "a: one, b: two".
func optConfigMap(name, data string, annotations ...string) string {
	return optObject("v1", "ConfigMap", name, "data: {"+data+"}", annotations...)
}

// optAnchor is an object that stays desired, so that a prune of the others is not an empty sync.
func optAnchor() string { return optConfigMap("anchor", "a: one") }

// optRefused returns a ConfigMap that passes the engine's own checks and that the server refuses: a key occurs twice.
func optRefused(name string, annotations ...string) string {
	return optConfigMap(name, "a: one", annotations...) + "\nbinaryData: {a: b25l}"
}

func optImmutable(name, data string, annotations ...string) string {
	return optConfigMap(name, data, annotations...) + "\nimmutable: true"
}

func optNamespace(name string, annotations ...string) string {
	return optObject("v1", "Namespace", name, "", annotations...)
}

// optDeployment returns the Deployment "web", with one more line of spec.
func optDeployment(spec string, annotations ...string) string {
	return optObject("apps/v1", "Deployment", "web", `spec:
  `+spec+`
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: main, image: "shop:1"}]}`, annotations...)
}

// optWidgets is a custom kind of one test's own.
type optWidgets struct {
	group string
	key   cluster.Key
}

// newOptWidgets installs nothing, but removes the CRD when the test ends.
func newOptWidgets(t *testing.T) optWidgets {
	group := controlplane.UniqueName(t) + ".example.com"
	w := optWidgets{group: group, key: objectKey(optCRDKind, "", "widgets."+group)}
	optRemoveAtEnd(t, w.key)
	return w
}

func (w optWidgets) crd(scope, description string, annotations ...string) string {
	return optObject("apiextensions.k8s.io/v1", "CustomResourceDefinition", w.key.Name, fmt.Sprintf(`spec:
  group: %s
  scope: %s
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        description: %q
        properties: {spec: {type: object, properties: {size: {type: integer}}}}`, w.group, scope, description), annotations...)
}

func (w optWidgets) object(name, spec string, annotations ...string) string {
	return optObject(w.group+"/v1", "Widget", name, "spec: {"+spec+"}", annotations...)
}

func (w optWidgets) kind() string { return w.group + "/Widget" }

// optRemoveAtEnd deletes an object, if it is there when the test ends.
func optRemoveAtEnd(t *testing.T, key cluster.Key) {
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		gvk, err := preferredKind(ctx, key)
		if err == nil {
			err = plane.Cluster().Delete(ctx, cluster.DeleteRequest{GVK: gvk, Namespace: key.Namespace, Name: key.Name})
		}
		if !apierrors.IsNotFound(err) {
			assert.NoError(t, err)
		}
	})
}

func optInventory(app *testApp) cluster.Key {
	return app.key("ConfigMap", "syncline-"+app.config.App.Name)
}

func optTask(t *testing.T, plan sync.Plan, key cluster.Key) sync.Task {
	t.Helper()
	task, found := plan.Task(key)
	require.True(t, found, "no task for %s in:\n%s", key, plan)
	return task
}

// optResult returns the last thing that an operation reported of an object.
func optResult(t *testing.T, result sync.Result, key cluster.Key) sync.ObjectResult {
	t.Helper()
	for _, object := range slices.Backward(result.Objects) {
		if object.Object == key {
			return object
		}
	}
	require.FailNow(t, "no result", "for %s in %v", key, result.Objects)
	return sync.ObjectResult{}
}

// optWarnings returns the warnings about one object as one text.
func optWarnings(warnings []sync.Warning, key cluster.Key) string {
	var lines []string
	for _, warning := range warnings {
		if warning.Object == key {
			lines = append(lines, warning.Message)
		}
	}
	return strings.Join(lines, "\n")
}

func optManagers(app *testApp, key cluster.Key) (managers []string) {
	for _, entry := range app.live(key).GetManagedFields() {
		managers = append(managers, entry.Manager+"/"+string(entry.Operation))
	}
	return managers
}

// optIntact reports whether an object exists and is not being deleted.
func optIntact(app *testApp, key cluster.Key) bool {
	app.t.Helper()
	obj, err := readObject(app.t.Context(), key)
	if apierrors.IsNotFound(err) {
		return false
	}
	require.NoError(app.t, err)
	return obj.GetDeletionTimestamp() == nil
}

func optAwaitGone(t *testing.T, keys ...cluster.Key) {
	t.Helper()
	controlplane.Eventually(t, func(ctx context.Context) error {
		for _, key := range keys {
			if _, err := readObject(ctx, key); !apierrors.IsNotFound(err) {
				return errors.Join(fmt.Errorf("%s is still there", key), err)
			}
		}
		return nil
	})
}

// optTrace returns a function that lists the engine's real creations and deletions from now on, such as
// "create web". The inventory's are left out.
func optTrace(app *testApp) func() []string {
	var mu gosync.Mutex
	var trace []string
	inventory := optInventory(app)
	app.intercept(func(call clusterCall) error {
		mu.Lock()
		defer mu.Unlock()
		if (call.verb == "create" || call.verb == "delete") && !call.dryRun && call.key != inventory {
			trace = append(trace, call.verb+" "+call.key.Name)
		}
		return nil
	})
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Compact(slices.Clone(trace)) // a request is repeated if a controller has just changed its object
	}
}
