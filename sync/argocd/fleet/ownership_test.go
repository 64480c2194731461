package fleet_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/argocd/fleet"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

const role = "---\napiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: reader}\n"

var (
	roleKey  = cluster.Key{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole", Name: "reader"}
	movedKey = cluster.Key{Kind: "ConfigMap", Namespace: "shop", Name: "moved"}
)

func TestAnObjectThatMovesToAnotherApplicationIsNotPruned(t *testing.T) {
	w := newWorld(t, application("a")+inWave(1, application("b")), files{
		"a/c.yaml": configMap("a"), "a/m.yaml": configMap("moved") + role + configMap("dropped"), "b/c.yaml": configMap("b"),
	})
	require.Equal(t, codes{"a": "", "b": ""}, w.sync(sync.Request{}))
	uids := func() []any { return []any{w.cluster.Object(movedKey).GetUID(), w.cluster.Object(roleKey).GetUID()} }
	before := uids()
	w.commit(files{"a/m.yaml": "", "b/m.yaml": configMap("moved") + role})
	require.Equal(t, codes{"a": "", "b": ""}, w.sync(sync.Request{Prune: true}))
	assert.Equal(t, before, uids())
	assert.False(t, w.has("dropped"))

	w.commit(files{"b/m.yaml": ""})
	w.sync(sync.Request{Prune: true})
	assert.False(t, w.has("moved"), "its new application prunes it")
}

func TestAComparisonTellsWhatASyncWouldNotDelete(t *testing.T) {
	w := newWorld(t, application("root"), files{
		"root/all.yaml": application("a") + application("b") + application("c"),
		"a/c.yaml":      configMap("a"), "a/m.yaml": configMap("moved") + configMap("dropped"), "b/c.yaml": configMap("b"), "c/c.yaml": configMap("left"),
	})
	base := w.render()
	w.commit(files{"root/all.yaml": application("a") + application("b"), "a/m.yaml": "", "b/m.yaml": configMap("moved")})
	changes := map[string]string{}
	for _, d := range fleet.Compare(base, w.render()) {
		for _, o := range d.Changes() {
			changes[d.Name+"/"+o.Key.Name] = string(o.Action) + " " + o.Reason
		}
	}
	assert.Equal(t, map[string]string{
		"a/dropped": "Delete ", "a/moved": "Keep it has moved to the application b, whose sync takes it over", "b/moved": "Create ",
		"c/c": "Delete ", "c/left": "Delete its Application was removed, but the object stays until you delete the application",
	}, changes)
}

func TestOnlyAnApplicationOfTheSameClusterKeepsAnObject(t *testing.T) {
	for destination, kept := range map[string]bool{"alias": true, "east": false} {
		w := newWorld(t, application("a")+inWave(1, application("b", "in-cluster", destination)), files{
			"a/c.yaml": configMap("a"), "a/m.yaml": configMap("moved") + configMap("precious"), "b/c.yaml": configMap("b"),
		})
		clusters := map[string]*fake.Cluster{"home": w.cluster, "alias": w.cluster, "east": fake.New(fake.Config{Namespaces: []string{"shop"}})}
		contexts := fleet.Contexts{Current: "home", Servers: map[string]string{"home": "https://home", "alias": "https://home/", "east": "https://east"}}
		w.config.Connect = contexts.Connect(func(_ context.Context, name string) (fleet.Destination, error) {
			return fleet.Destination{Cluster: clusters[name]}, nil
		})
		w.config.Sync.Keep = func(key cluster.Key) string { return map[string]string{"precious": "the caller wants it"}[key.Name] }
		w.sync(sync.Request{})
		uid := w.cluster.Object(movedKey).GetUID()
		w.commit(files{"a/m.yaml": "", "b/m.yaml": configMap("moved")})
		require.Equal(t, codes{"a": "", "b": ""}, w.sync(sync.Request{Prune: true}))
		assert.Equal(t, kept, w.has("moved") && w.cluster.Object(movedKey).GetUID() == uid, destination)
		assert.True(t, w.has("precious"))
	}
}

func TestAnObjectOfTwoApplicationsDrawsAWarning(t *testing.T) {
	w := newWorld(t, application("a")+application("b", "namespace: shop", "namespace: other"), files{
		"a/c.yaml": configMap("same") + role, "b/c.yaml": configMap("same") + role,
	})
	apps := w.render().Apps
	assert.Empty(t, apps[0].Warnings)
	require.Len(t, apps[1].Warnings, 1)
	assert.Equal(t, roleKey, apps[1].Warnings[0].Object)
}

func TestALoopWaitsForTheDocumentsOfANewRevision(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newWorld(t, application("root"), files{
			"root/all.yaml": application("a") + application("b") + application("c"),
			"a/c.yaml":      configMap("a"), "a/m.yaml": configMap("moved"), "b/c.yaml": configMap("b"), "c/c.yaml": configMap("c"), "c/d.yaml": configMap("left"),
		}).run()
		defer r.stop()
		uid := r.cluster.Object(movedKey).GetUID()
		time.Sleep(30 * time.Minute)
		r.push(nil) // The loops now poll half an hour before the fleet does.
		r.commit(files{"root/all.yaml": application("a") + application("b"), "a/m.yaml": "", "b/m.yaml": configMap("moved"), "c/d.yaml": ""})
		time.Sleep(45 * time.Minute)
		assert.Equal(t, []string{"c"}, r.saw(fleet.EventGone))
		assert.Empty(t, r.saw(autosync.EventError))
		assert.True(t, r.has("left"), "an application that has gone prunes nothing on its way")
		assert.Equal(t, uid, r.cluster.Object(movedKey).GetUID())
	})
}

// alone configures the root as a program would that knows of no fleet.
func (w *world) alone() autosync.Config {
	documents, err := w.config.Documents(w.t.Context())
	require.NoError(w.t, err)
	app, err := documents[0].Application()
	require.NoError(w.t, err)
	setup, err := argocd.Configure(sync.Config{Cluster: w.cluster}, app, nil, w.config.Options)
	require.NoError(w.t, err)
	return setup.Autosync()
}

func TestARollbackOfAParentWithholdsItsApplications(t *testing.T) {
	w := newWorld(t, application("root"), files{"root/a.yaml": application("a"), "root/own.yaml": configMap("first"), "a/c.yaml": configMap("a")})
	w.sync(sync.Request{})
	w.commit(files{"root/own.yaml": configMap("second")})
	w.sync(sync.Request{Prune: true})
	ledger, err := autosync.NewLedger(w.alone())
	require.NoError(t, err)
	result, err := ledger.Rollback(t.Context(), autosync.RollbackRequest{ID: 1, Request: sync.Request{Prune: true}})
	require.NoError(t, err, "the cluster serves no Applications")
	assert.Equal(t, sync.Succeeded, result.State.Phase)
	assert.True(t, w.has("first") && !w.has("second"))
}

func TestAnApplicationThatAPlainSyncHasWrittenIsNotPruned(t *testing.T) {
	w := newWorld(t, application("root"), files{"root/a.yaml": application("a"), "root/own.yaml": configMap("own")})
	crd := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: applications.argoproj.io},
  spec: {group: argoproj.io, scope: Namespaced, names: {kind: Application, plural: applications},
    versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`), crd))
	require.NoError(t, w.cluster.Add(crd))
	sc, err := sync.NewSyncContext(w.alone().Sync)
	require.NoError(t, err)
	_, err = sc.Sync(t.Context(), sync.Request{})
	require.NoError(t, err)
	w.commit(files{"root/a.yaml": ""})
	assert.Equal(t, codes{"root": ""}, w.sync(sync.Request{Prune: true}))
	assert.NotNil(t, w.cluster.Object(cluster.Key{Group: "argoproj.io", Kind: "Application", Namespace: "shop", Name: "a"}))
}
