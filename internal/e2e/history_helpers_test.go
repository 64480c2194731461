package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

// historyWays runs a test in parallel for both ways of applying.
func historyWays(t *testing.T, test func(t *testing.T, a *testApp, serverSide bool)) {
	for serverSide, name := range oracleWays {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t)
			a.setOptions(fmt.Sprintf("ServerSideApply=%t", serverSide))
			test(t, a, serverSide)
		})
	}
}

func historyServerSide(t *testing.T, manifests ...string) *testApp {
	a := newApp(t, manifests...)
	a.setOptions("ServerSideApply=true")
	return a
}

// historyStep syncs to the manifests. The two comparisons, the plan and a dry run must all foresee that the object
// changes at just these paths, and the sync must leave nothing to do. It returns the plan's reason.
func historyStep(a *testApp, key cluster.Key, paths []string, manifests ...string) (reason string) {
	a.t.Helper()
	a.setManifests(manifests...)
	for _, a.config.App.ServerSideDiff = range []bool{true, false} {
		status := coreStatusOf(a.t, a.compare(), key)
		require.NotEqual(a.t, sync.Unknown, status.Sync, status.Reason)
		assert.ElementsMatch(a.t, paths, coreChangedPaths(status), "ServerSideDiff=%t", a.config.App.ServerSideDiff)
	}
	task := optTask(a.t, a.plan(sync.Request{}), key)
	assert.Equal(a.t, len(paths) > 0, task.Action == sync.ActionUpdate, "%s: %s", task.Action, task.Reason)
	before := a.live(key)
	a.sync(sync.Request{DryRun: true})
	assert.Equal(a.t, oracleContent(before), oracleContent(oracleRead(a.t, before)), "the dry run changes nothing")
	a.sync(sync.Request{Prune: true})
	assert.Equal(a.t, before.GetUID(), a.live(key).GetUID())
	a.requireSettled()
	return task.Reason
}

// historyApply applies a manifest server-side as another field manager. kubectl would also take over the fields of
// whoever wrote the last-applied annotation.
func historyApply(a *testApp, manager, manifest string) {
	a.t.Helper()
	obj := &unstructured.Unstructured{}
	require.NoError(a.t, yaml.Unmarshal([]byte(manifest), obj))
	obj.SetNamespace(a.namespace)
	_, err := plane.Cluster().Patch(a.t.Context(), oracleApply(obj, manager))
	require.NoError(a.t, err)
}

// historyVersion is a version of a CRD whose spec has these properties.
func historyVersion(name string, storage bool, properties ...string) string {
	return fmt.Sprintf("{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%s}}}}}}",
		name, storage, strings.Join(append(properties, "size: {type: integer}", "old: {type: string}", "note: {type: string}"), ", "))
}

// withVersions returns the CRD with these versions, and with further fields of its spec.
func (w coreWidgets) withVersions(more string, versions ...string) string {
	return coreObject("apiextensions.k8s.io/v1 CustomResourceDefinition", w.definitionKey().Name, fmt.Sprintf(
		"spec: {group: %s, scope: %s, names: {plural: widgets, kind: Widget}, versions: [%s], %s}", w.group, w.scope, strings.Join(versions, ", "), more))
}

func (w coreWidgets) in(version, spec string) string {
	return coreObject(w.group+"/"+version+" Widget", "one", "spec: "+spec)
}

func historyVersionsOf(obj *unstructured.Unstructured) map[string]string {
	versions := map[string]string{}
	for _, entry := range obj.GetManagedFields() {
		_, versions[entry.Manager], _ = strings.Cut(entry.APIVersion, "/")
	}
	return versions
}
