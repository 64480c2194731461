package annotate_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/annotate"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func Example() {
	db := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: "db"}}
	address := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "address"}}
	check(annotate.Set(address, annotate.DependsOn(db), annotate.Option(options.Prune, options.False)))

	sc, err := sync.NewSyncContext(sync.Config{
		App: sync.App{Name: "shop", Namespace: "default"}, Cluster: fake.New(fake.Config{}), Renderer: render.Objects(address, db),
	})
	check(err)
	plan, err := sc.Plan(context.Background(), sync.Request{})
	check(err)
	fmt.Print(plan)
	// Output:
	// Sync wave 0
	//   Create apps/StatefulSet default/db by client-side apply: missing
	//   Create ConfigMap default/address by client-side apply: missing; depends on apps/StatefulSet default/db
}

func TestSettingsAddToWhatIsThere(t *testing.T) {
	shared := map[string]string{options.SyncAnnotation: "prune=confirm, Validate=false", "config.kubernetes.io/depends-on": "/Namespace/shop"}
	obj, widget := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: shared}}, &unstructured.Unstructured{}
	widget.SetAPIVersion("example.com/v1")
	widget.SetKind("Widget")
	widget.SetNamespace("other")
	widget.SetName("w")

	require.NoError(t, annotate.Set(obj,
		annotate.Wave(-2), annotate.Hook(hooks.PreSync, hooks.PostSync), annotate.DeletePolicy(hooks.HookSucceeded), annotate.DependsOn(widget, widget),
		annotate.Option(options.Prune, options.False), annotate.Option(options.IgnoreExtraneous, options.True)))

	assert.Equal(t, map[string]string{
		"argocd.argoproj.io/sync-wave": "-2", "argocd.argoproj.io/hook": "PreSync,PostSync", "argocd.argoproj.io/hook-delete-policy": "HookSucceeded",
		"argocd.argoproj.io/sync-options": " Validate=false,Prune=false", "argocd.argoproj.io/compare-options": "IgnoreExtraneous",
		"config.kubernetes.io/depends-on": "/Namespace/shop,example.com/namespaces/other/Widget/w",
	}, obj.Annotations)
	assert.Len(t, shared, 2)
}

func TestAnInvalidSettingChangesNothing(t *testing.T) {
	for want, setting := range map[string]annotate.Setting{
		"Cleanup":                     annotate.Hook(hooks.Cleanup),
		"Never":                       annotate.DeletePolicy("Never"),
		"has a bad value":             annotate.Option(options.Replace, options.Confirm),
		"more than one":               annotate.Option(options.Prune, "true,Force=true"),
		"on the application":          annotate.Option(options.CreateNamespace, options.True),
		"set its apiVersion and kind": annotate.DependsOn(&unstructured.Unstructured{}),
		"give it a name":              annotate.DependsOn(&corev1.Pod{}),
	} {
		obj := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "web"}}
		err := annotate.Set(obj, annotate.Wave(1), setting)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "annotating web")
		assert.Empty(t, obj.Annotations)
	}
}

func TestWhenChangedIsReadBack(t *testing.T) {
	obj := &corev1.ConfigMap{}
	require.NoError(t, annotate.Set(obj, annotate.WhenChanged(), annotate.Hook(hooks.PreSync)))
	spec, err := hooks.Parse(obj.Annotations)
	require.NoError(t, err)
	require.True(t, spec.WhenChanged)
}
