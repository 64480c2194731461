package tracking_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/tracking"
)

// marks describe an object g/K named "a", in the namespace "prod" unless it is cluster-scoped.
type marks struct {
	id, installation, label, set, manager string
	clusterScoped                         bool
}

func (m marks) object() *unstructured.Unstructured {
	obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "g/v1", "kind": "K"}}
	obj.SetName("a")
	if !m.clusterScoped {
		obj.SetNamespace("prod")
	}
	obj.SetAnnotations(map[string]string{"argocd.argoproj.io/tracking-id": m.id, "argocd.argoproj.io/installation-id": m.installation})
	obj.SetLabels(map[string]string{"app.kubernetes.io/instance": m.label, "applyset.kubernetes.io/part-of": m.set})
	obj.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: "editor"}, {Manager: m.manager}})
	return obj
}

func TestInheritanceFromArgoCD(t *testing.T) {
	const id, argo = "team_shop:g/K:prod/a", "argocd-controller"
	long := strings.Repeat("a", 63)
	plain := tracking.Predecessor{Instance: "team_shop", Label: tracking.InstanceLabel}
	blue, otherKey, longName := plain, plain, plain
	blue.InstallationID, otherKey.Label, longName.Instance = "blue", "example.com/app", long+"-shop"
	for name, c := range map[string]struct {
		argo     tracking.Predecessor
		marks    marks
		inherits bool
	}{
		"unmarked":                            {plain, marks{manager: argo}, false},
		"its id":                              {plain, marks{id: id}, true},
		"its id and our set":                  {plain, marks{id: id, set: "ours"}, true},
		"its id in another set":               {plain, marks{id: id, set: "theirs"}, false},
		"our own marks":                       {blue, marks{id: "shop:g/K:prod/a", set: "ours"}, true},
		"a namesake in Argo CD's namespace":   {plain, marks{id: "shop:g/K:prod/a"}, false},
		"a copied id beside its label":        {plain, marks{id: "team_shop:g/K:prod/b", label: "team_shop", manager: argo}, false},
		"another's id beside its label":       {plain, marks{id: "blog:g/K:prod/a", label: "team_shop", manager: argo}, false},
		"cluster-scoped":                      {plain, marks{id: id, clusterScoped: true}, true},
		"cluster-scoped, another destination": {plain, marks{id: "team_shop:g/K:preprod/a", clusterScoped: true}, false},
		"cluster-scoped, no destination":      {plain, marks{id: "team_shop:g/K:/a", clusterScoped: true}, true},
		"another's without a destination":     {plain, marks{id: "blog:g/K:/a", clusterScoped: true}, false},
		"namespaced, with no namespace":       {plain, marks{id: "team_shop:g/K:/a"}, false},
		"its installation":                    {blue, marks{id: id, installation: "blue"}, true},
		"another installation":                {blue, marks{id: id, installation: "green"}, false},
		"no installation":                     {blue, marks{id: id}, false},
		"an installation that is not checked": {plain, marks{id: id, installation: "green"}, true},
		"its label":                           {plain, marks{label: "team_shop", manager: argo}, true},
		"its label in another set":            {plain, marks{label: "team_shop", manager: argo, set: "theirs"}, false},
		"its label, written by another":       {plain, marks{label: "team_shop", manager: "helm"}, false},
		"its name under another key":          {otherKey, marks{label: "team_shop", manager: argo}, false},
		"a label that its name begins with":   {longName, marks{label: long, manager: argo}, false},
	} {
		t.Run(name, func(t *testing.T) {
			owner := shop
			owner.Argo = c.argo
			assert.Equal(t, c.inherits, owner.Inherits(c.marks.object()))
		})
	}
}

func TestAnotherInstallationIsARival(t *testing.T) {
	owner := shop
	owner.Argo = tracking.Predecessor{Instance: "shop", InstallationID: "blue"}
	assert.Empty(t, owner.Rival(marks{id: "shop:g/K:prod/a", installation: "blue"}.object()))
	assert.Contains(t, owner.Rival(marks{id: "shop:g/K:prod/a", installation: "green"}.object()), "another Argo CD")
}

func TestALongNameIsCutToFitTheLabel(t *testing.T) {
	start := strings.Repeat("a", 61)
	for _, c := range []struct {
		instance, label string
		labelled        bool
	}{
		{"shop", "shop", true},
		{"shop", "sho", false},
		{"", "", false},
		{start + "bcd", start + "bc", true},
		{start + "-.d", start, true},
		{start + "bcd", start + "b", false},
	} {
		argo := tracking.Predecessor{Instance: c.instance, Label: tracking.InstanceLabel}
		assert.Equal(t, c.labelled, argo.Labelled(marks{label: c.label}.object()), c)
	}
}

func TestTheLabelProvesNothingWhereAnIDWasRemovedOrIsNeverWritten(t *testing.T) {
	owner := shop
	owner.Argo = tracking.Predecessor{Instance: "shop", Label: tracking.InstanceLabel}
	for name, change := range map[string]func(*unstructured.Unstructured){
		"a CRD":       func(obj *unstructured.Unstructured) { obj.SetKind("CustomResourceDefinition") },
		"a Namespace": func(obj *unstructured.Unstructured) { obj.SetKind("Namespace") },
		"a removed id": func(obj *unstructured.Unstructured) {
			obj.SetAnnotations(map[string]string{
				"kubectl.kubernetes.io/last-applied-configuration": `{"metadata":{"annotations":{"argocd.argoproj.io/tracking-id":"shop:g/K:prod/a"}}}`,
			})
		},
	} {
		obj := marks{label: "shop", manager: "argocd-controller"}.object()
		assert.True(t, owner.Inherits(obj))
		change(obj)
		assert.False(t, owner.Inherits(obj), name)
	}
}

func TestANamesakeInArgoCDsOwnNamespaceIsARival(t *testing.T) {
	owner := shop
	owner.Argo = tracking.Predecessor{Instance: "team_shop"}
	assert.Contains(t, owner.Rival(marks{id: "shop:g/K:prod/a", manager: "argocd-controller"}.object()), "named shop")
	assert.Empty(t, owner.Rival(marks{id: "shop:g/K:prod/a", manager: "syncline"}.object()), "ours, with its label lost")
}
