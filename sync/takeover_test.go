package sync_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

// argo writes objects into the namespace shop as Argo CD does.
type argo struct {
	instance, tracking, installation string
	serverSide                       bool
}

func (c argo) lay(a *app, docs ...string) {
	for _, doc := range docs {
		obj := &unstructured.Unstructured{}
		require.NoError(a.t, yaml.Unmarshal([]byte(doc), obj))
		obj.SetNamespace("shop")
		annotations, gvk := map[string]string{}, obj.GroupVersionKind()
		if strings.Contains(c.tracking, "annotation") {
			annotations["argocd.argoproj.io/tracking-id"] = c.instance + ":" + gvk.Group + "/" + gvk.Kind + ":shop/" + obj.GetName()
		}
		if c.installation != "" {
			annotations["argocd.argoproj.io/installation-id"] = c.installation
		}
		if strings.Contains(c.tracking, "label") {
			obj.SetLabels(map[string]string{"app.kubernetes.io/instance": c.instance})
		}
		obj.SetAnnotations(annotations)
		data, err := obj.MarshalJSON()
		require.NoError(a.t, err)
		if c.serverSide {
			_, err = a.cluster.Patch(a.t.Context(), cluster.PatchRequest{
				GVK: gvk, Namespace: "shop", Name: obj.GetName(), Type: types.ApplyPatchType, Patch: data,
				Options: metav1.PatchOptions{FieldManager: "argocd-controller"},
			})
		} else {
			annotations["kubectl.kubernetes.io/last-applied-configuration"] = string(data)
			obj.SetAnnotations(annotations)
			_, err = a.cluster.Create(a.t.Context(), cluster.CreateRequest{Object: obj, Options: metav1.CreateOptions{FieldManager: "argocd-controller"}})
		}
		require.NoError(a.t, err)
	}
}

func TestTakingOverFromArgoCD(t *testing.T) {
	two := manifest("v1", "ConfigMap", "c", nil, "data: {value: a, old: b}")
	for _, was := range []argo{
		{"shop", "annotation", "", false}, {"shop", "annotation", "", true}, {"shop", "label", "", false}, {"shop", "label", "", true},
		{"team_shop", "annotation+label", "blue", false}, {"team_shop", "annotation+label", "blue", true},
	} {
		for _, option := range []string{"ServerSideApply=false", "ServerSideApply=true"} {
			t.Run(was.tracking+" "+option, func(t *testing.T) {
				a := newApp(t, two, configMap("edited", "a")).options(option, "FailOnSharedResource=true")
				a.cfg.App.ArgoCD = sync.ArgoCD{Instance: was.instance, InstallationID: was.installation}
				was.lay(a, two, strings.Replace(two, "name: c", "name: edited", 1), deployment("left", 1))
				status := a.compare()
				assert.Equal(t, sync.Synced, status.Objects[0].Sync, "%+v", was)
				assert.Equal(t, "/data/old differs", status.Objects[1].Reason, "%+v", was)

				a.sync(prune)
				a.desire(configMap("c", "a"), configMap("edited", "a")).sync(prune)
				assert.Nil(t, a.field(configMapKey("c"), "data", "old"), "Argo CD's fields are ours to remove")
				assert.Nil(t, a.field(configMapKey("edited"), "data", "old"))
				assert.True(t, a.exists(deploymentKey("left")))

				a.cfg.App.Adopt = true
				assert.Equal(t, sync.OutOfSync, a.compare().Sync)
				a.sync(prune)
				assert.Equal(t, []string{"patch left", "delete left"}, a.writes())
				assert.Empty(t, a.plan(prune).Changes())
			})
		}
	}
}

func TestAdoptionLeavesWhatIsNotTheApplications(t *testing.T) {
	a := newApp(t, stays)
	a.cfg.App.Adopt, a.cfg.App.ArgoCD.InstallationID = true, "blue"
	argo{"rival", "annotation+label", "blue", false}.lay(a, configMap("other-app", ""))
	argo{"shop", "annotation", "green", false}.lay(a, configMap("other-installation", ""))
	argo{"shop", "annotation", "blue", false}.lay(a, configMap("other-set", ""), configMap("owned", ""), job("forbidden", "v1"))
	a.set(configMapKey("other-set"), "applyset-other-v1", "metadata", "labels", "applyset.kubernetes.io/part-of")
	a.set(configMapKey("owned"), []any{map[string]any{"apiVersion": "v1", "kind": "Pod", "name": "p", "uid": "1"}}, "metadata", "ownerReferences")
	a.add(
		configMap("copied-id", "", "argocd.argoproj.io/tracking-id: 'shop:/ConfigMap:shop/stays'", "argocd.argoproj.io/installation-id: blue"),
		"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: copied-label, labels: {app.kubernetes.io/instance: shop}}}",
	)
	a.within(noJobs).sync(prune)
	assert.Equal(t, []string{"create stays"}, a.writes())
}

func TestAdoptionRecoversALostInventoryWithoutPruning(t *testing.T) {
	a := newApp(t, stays, deployment("web", 1))
	a.sync(prune)
	require.NoError(t, a.cluster.Remove(inventoryKey))
	a.cfg.App.Adopt = true
	a.desire(stays).sync(sync.Request{DryRun: true, Prune: true})
	require.Empty(t, a.cluster.Writes())
	a.sync(sync.Request{})
	assert.Empty(t, a.writes(fake.VerbDelete))

	a.cfg.App.Adopt = false
	a.sync(prune)
	assert.Equal(t, []string{"delete web"}, a.writes())
}

func TestAStrayNamespaceIsAdoptedOnlyWithAllItsContent(t *testing.T) {
	marked := func(name, id string, more ...string) string {
		return configMap(name, "", append(more, "argocd.argoproj.io/tracking-id: '"+id+"'")...)
	}
	for name, tt := range map[string]struct {
		content string
		gone    bool
	}{
		"its own":       {marked("other/x", "shop:/ConfigMap:other/x"), true},
		"its own, kept": {marked("other/x", "shop:/ConfigMap:other/x", opts("Prune=false")), false},
		"another's":     {marked("other/x", "rival:/ConfigMap:other/x"), false},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, stays)
			a.cfg.App.Adopt = true
			a.set(namespaceKey("other"), "shop:/Namespace:shop/other", "metadata", "annotations", "argocd.argoproj.io/tracking-id")
			a.add(tt.content)
			a.sync(prune)
			assert.Equal(t, tt.gone, !a.exists(namespaceKey("other")))
		})
	}
}
