package tracking

import (
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
)

// What Argo CD leaves on an object, beside the tracking id.
const (
	// InstanceLabel is Argo CD's default tracking label.
	InstanceLabel          = "app.kubernetes.io/instance"
	InstallationAnnotation = "argocd.argoproj.io/installation-id"
	ArgoManager            = "argocd-controller"
)

// Predecessor says how Argo CD marked the objects of an application.
type Predecessor struct {
	// Instance is the application's name in tracking ids and labels, and Label the key of that label.
	Instance, Label string
	// InstallationID, unless empty, must be on an object that has a tracking id.
	InstallationID string
}

// Inherits reports whether obj is the application's by an older mark: Argo CD's, or a tracking id whose label or
// inventory was lost. A member of another ApplySet is not.
func (o Owner) Inherits(obj *unstructured.Unstructured) bool {
	set := Label(obj, SetLabel)
	if set != "" && set != o.Set {
		return false
	}
	id := Annotation(obj, IDAnnotation)
	if id == "" {
		return o.Argo.trackedByLabel(obj)
	}
	app, tracked := trackedBy(obj)
	// The id of a cluster-scoped object has the destination namespace, which an Application need not have.
	sameDestination := obj.GetNamespace() != "" ||
		strings.HasSuffix(id, ":"+o.Namespace+"/"+obj.GetName()) || strings.HasSuffix(id, ":/"+obj.GetName())
	sameInstallation := o.Argo.InstallationID == "" || Annotation(obj, InstallationAnnotation) == o.Argo.InstallationID
	return o.Owns(obj) || tracked && app == o.Argo.Instance && sameDestination && sameInstallation
}

// Labelled reports whether obj has the application's tracking label, whole or as it is cut beside a tracking id.
func (p Predecessor) Labelled(obj *unstructured.Unstructured) bool {
	cut := strings.TrimRightFunc(p.Instance[:min(len(p.Instance), validation.LabelValueMaxLength)], func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	return cut != "" && Label(obj, p.Label) == cut
}

// trackedByLabel reports whether Argo CD tracked an object without a tracking id by its label. The label alone proves
// little: charts set it, and Endpoints and a StatefulSet's PersistentVolumeClaims copy it. So Argo CD must have written the
// object, and without an id although its kind gets one under the other tracking methods.
func (p Predecessor) trackedByLabel(obj *unstructured.Unstructured) bool {
	mayLackID := obj.GetKind() == "CustomResourceDefinition" || obj.GetKind() == "Namespace"
	hadID := strings.Contains(Annotation(obj, corev1.LastAppliedConfigAnnotation), IDAnnotation)
	return p.Instance != "" && Label(obj, p.Label) == p.Instance && !mayLackID && !hadID && writtenByArgo(obj)
}

func writtenByArgo(obj *unstructured.Unstructured) bool {
	return slices.ContainsFunc(obj.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == ArgoManager })
}
