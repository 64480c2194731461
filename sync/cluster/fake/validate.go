package fake

import (
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/rest"

	"github.com/syncline-io/syncline/sync/cluster/fake/internal/strict"
)

const rbacGroup = "rbac.authorization.k8s.io"

// immutableFields holds the immutable fields that manifests most often try to change.
var immutableFields = map[schema.GroupKind][]string{
	deploymentKind:                                 {"spec.selector"},
	{Group: "apps", Kind: "DaemonSet"}:             {"spec.selector"},
	{Group: "apps", Kind: "ReplicaSet"}:            {"spec.selector"},
	{Group: "apps", Kind: "StatefulSet"}:           {"spec.selector", "spec.serviceName", "spec.volumeClaimTemplates"},
	{Group: "batch", Kind: "Job"}:                  {"spec.template.spec.containers"},
	{Group: rbacGroup, Kind: "ClusterRoleBinding"}: {"roleRef.kind", "roleRef.name"},
	{Group: rbacGroup, Kind: "RoleBinding"}:        {"roleRef.kind", "roleRef.name"},
	crdKind:                                        {"spec.scope", "spec.names.kind"},
}

// validate checks an object that is about to be stored. live is nil for a new one.
func (c *Cluster) validate(k *kind, live, next *unstructured.Unstructured) error {
	path, gk := field.NewPath("metadata"), k.gvk.GroupKind()
	errs := validation.ValidateObjectMetaAccessor(next, k.is(namespaced), nameRule(gk), path)
	if live != nil && len(errs) == 0 {
		errs = validation.ValidateObjectMetaAccessorUpdate(next, live, path)
	}
	errs = append(errs, k.validateContent(live, next)...)
	if !k.is(untyped) {
		errs = append(errs, validateFinalizerDomains(next.GetFinalizers(), path.Child("finalizers"))...)
	}
	if k.schema != nil {
		errs = append(errs, newViolations(k.schema, live, next)...)
	}
	if gk == crdKind {
		errs = append(errs, c.validateCRD(next)...)
	}
	if len(errs) > 0 {
		return apierrors.NewInvalid(gk, next.GetName(), errs)
	}
	return nil
}

// validateContent applies the kind's own rules: all of them if it is strict, and else only its immutable fields.
func (k *kind) validateContent(live, next *unstructured.Unstructured) field.ErrorList {
	if k.strict && k.schema != nil && (live == nil || len(duplicates(live.Object, k.schema, nil)) == 0) {
		return duplicates(without(next.Object, "metadata"), k.schema, nil)
	}
	if k.strict && next.GetName() != "" {
		if errs, known := strict.Validate(live, next); known {
			return errs
		}
	}
	if live == nil {
		return nil
	}
	return validateImmutable(k.gvk.GroupKind(), live, next)
}

func nameRule(gk schema.GroupKind) validation.ValidateNameFunc {
	switch gk.Group {
	case rbacGroup, "apiregistration.k8s.io", "certificates.k8s.io":
		return anyPathSegment
	}
	switch gk.String() {
	case "Service":
		return validation.NameIsDNS1035Label
	case "Namespace", "StatefulSet.apps":
		return validation.NameIsDNSLabel
	case "Event", "IPAddress.networking.k8s.io", "PodDisruptionBudget.policy":
		return anyPathSegment
	}
	return validation.NameIsDNSSubdomain
}

func anyPathSegment(name string, prefix bool) []string {
	if prefix {
		return rest.IsValidPathSegmentPrefix(name)
	}
	return rest.IsValidPathSegmentName(name)
}

func validateFinalizerDomains(finalizers []string, path *field.Path) field.ErrorList {
	standard := []string{string(corev1.FinalizerKubernetes), metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents}
	var errs field.ErrorList
	for i, name := range finalizers {
		if !strings.Contains(name, "/") && !slices.Contains(standard, name) {
			errs = append(errs, field.Invalid(path.Index(i), name, "must start with a domain and a slash"))
		}
	}
	return errs
}

func validateImmutable(gk schema.GroupKind, live, next *unstructured.Unstructured) field.ErrorList {
	fixed := immutableFields[gk]
	if gk.Group == "" && live.Object["immutable"] == true {
		fixed = []string{"immutable", "data", "binaryData"}
	}
	var errs field.ErrorList
	for _, name := range fixed {
		path := strings.Split(name, ".")
		before, _, _ := unstructured.NestedFieldNoCopy(live.Object, path...)
		after, _, _ := unstructured.NestedFieldNoCopy(next.Object, path...)
		if !reflect.DeepEqual(before, after) {
			errs = append(errs, field.Invalid(field.NewPath(name), field.OmitValueType{}, validation.FieldImmutableErrorMsg))
		}
	}
	return errs
}
