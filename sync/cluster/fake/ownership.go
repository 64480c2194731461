package fake

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// The field managers of writes that name none.
const (
	defaultManager    = "unnamed-client"
	seedManager       = "someone-else"
	controllerManager = "kube-controller-manager"
)

// firstApplyManager is given the fields of an object without managedFields when it is first applied.
const firstApplyManager = "before-first-apply"

func (w write) fieldManager() (*managedfields.FieldManager, error) {
	k := w.kind
	ownable := map[fieldpath.APIVersion]fieldpath.Filter{}
	if k.is(hasStatus) {
		filter := fieldpath.NewExcludeSetFilter(fieldpath.NewSet(fieldpath.MakePathOrDie("status")))
		if w.subresource == statusSubresource {
			filter = fieldpath.NewIncludeMatcherFilter(fieldpath.MakePrefixMatcherOrDie("status"))
		}
		for _, version := range k.apiVersions {
			ownable[fieldpath.APIVersion(version)] = filter
		}
	}
	s := kindScheme{k}
	return managedfields.NewDefaultCRDFieldManager(k.types, s, s, s, k.gvk, k.gvk.GroupVersion(), w.subresource, ownable)
}

// track gives the write's manager the fields in which next differs from live.
func (w write) track(live, next *unstructured.Unstructured) *unstructured.Unstructured {
	tracked, err := w.manage(func(m *managedfields.FieldManager) (runtime.Object, error) {
		return m.Update(live, next, w.manager)
	})
	if err != nil {
		// As on a server, an error in tracking fields does not fail the write. Validation refuses an object that does not
		// fit its schema.
		next.SetManagedFields(live.GetManagedFields())
		return next
	}
	return tracked
}

func (w write) applyFields(live, applied *unstructured.Unstructured, force bool) (*unstructured.Unstructured, error) {
	merged, err := w.manage(func(m *managedfields.FieldManager) (runtime.Object, error) {
		// The result may share values with its input, and the manager goes on to change it.
		return m.Apply(live.DeepCopy(), applied, w.manager, force)
	})
	if err != nil || w.kind.schema == nil {
		return merged, err
	}
	if errs := refusedNulls(without(merged.Object, "metadata", "status"), w.kind.schema, nil); len(errs) > 0 {
		return nil, apierrors.NewInvalid(w.kind.gvk.GroupKind(), merged.GetName(), errs)
	}
	return merged, nil
}

// refusedNulls finds the null fields that a schema has no place for. Other writes drop them, but an apply does not.
func refusedNulls(value any, s *spec.Schema, path *field.Path) (errs field.ErrorList) {
	if items, isList := value.([]any); isList && s.Items != nil && s.Items.Schema != nil {
		for i, item := range items {
			errs = append(errs, refusedNulls(item, s.Items.Schema, path.Index(i))...)
		}
	}
	fields, _ := value.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		switch property := propertySchema(s, name); {
		case property == nil:
		case fields[name] != nil:
			errs = append(errs, refusedNulls(fields[name], property, path.Child(name))...)
		case !property.Nullable && property.Default == nil && len(property.Type) > 0:
			errs = append(errs, field.Invalid(path.Child(name), "null", "must be of type "+property.Type[0]))
		}
	}
	return errs
}

func (w write) manage(use func(*managedfields.FieldManager) (runtime.Object, error)) (*unstructured.Unstructured, error) {
	manager, err := w.fieldManager()
	if err != nil {
		return nil, err
	}
	began := time.Now()
	result, err := use(manager)
	if err != nil {
		return nil, err
	}
	obj, err := requireUnstructured(result)
	if err != nil {
		return nil, err
	}
	w.redate(obj, began)
	return obj, nil
}

// redate gives the write's time to the managedFields entries that the field manager has dated since began. That
// library always reads the real clock. The entries are then put back in the server's order, which depends on time.
func (w write) redate(obj *unstructured.Unstructured, began time.Time) {
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "metadata", "managedFields")
	entries, _ := value.([]any)
	text := func(entry any, name string) string {
		found, _ := entry.(map[string]any)[name].(string)
		return found
	}
	earliest, latest := timestamp(began), timestamp(time.Now())
	for _, entry := range entries {
		manager, at := text(entry, "manager"), text(entry, "time")
		written := manager == w.manager && text(entry, "subresource") == w.subresource || manager == firstApplyManager
		if written && earliest <= at && at <= latest {
			entry.(map[string]any)["time"] = timestamp(w.time)
		}
	}
	slices.SortStableFunc(entries, func(a, b any) int {
		by := func(name string) int { return cmp.Compare(text(a, name), text(b, name)) }
		return cmp.Or(by("operation"), by("time"), by("manager"), by("apiVersion"), by("subresource"))
	})
}

// withStatus returns a copy of obj with a status that the write's manager wrote through the subresource.
func (w write) withStatus(obj *unstructured.Unstructured, status any) *unstructured.Unstructured {
	next := obj.DeepCopy()
	setOrDelete(next.Object, "status", status)
	w.subresource = statusSubresource
	return w.track(obj, next)
}

// sameObject reports whether a write changes nothing but the times, and with them the order, of managed fields.
func sameObject(a, b *unstructured.Unstructured) bool {
	restA, ownersA := splitOwners(a)
	restB, ownersB := splitOwners(b)
	if len(ownersA) != len(ownersB) || !reflect.DeepEqual(restA, restB) {
		return false
	}
	for _, owner := range ownersA {
		if !slices.ContainsFunc(ownersB, func(other map[string]any) bool { return reflect.DeepEqual(owner, other) }) {
			return false
		}
	}
	return true
}

func splitOwners(obj *unstructured.Unstructured) (rest map[string]any, owners []map[string]any) {
	metadata, _ := obj.Object["metadata"].(map[string]any)
	entries, _ := metadata["managedFields"].([]any)
	for _, entry := range entries {
		owner, _ := entry.(map[string]any)
		owners = append(owners, without(owner, "time"))
	}
	rest = without(obj.Object)
	rest["metadata"] = without(metadata, "managedFields")
	return rest, owners
}

// kindScheme is the little that a field manager needs of a scheme, for the unstructured objects of one kind.
type kindScheme struct{ kind *kind }

func (s kindScheme) New(schema.GroupVersionKind) (runtime.Object, error) { return s.kind.empty(), nil }

func (kindScheme) Default(runtime.Object) {}

func (s kindScheme) ConvertToVersion(in runtime.Object, target runtime.GroupVersioner) (runtime.Object, error) {
	obj, err := requireUnstructured(in)
	if err != nil {
		return nil, err
	}
	gvk, ok := target.KindForGroupVersionKinds([]schema.GroupVersionKind{s.kind.gvk})
	switch {
	case ok && slices.Contains(s.kind.apiVersions, gvk.GroupVersion().String()):
		return inVersion(obj, gvk.GroupVersion()), nil
	case ok && s.kind.is(custom): // an apply fails on this error, but not on the one below
		return nil, fmt.Errorf("request to convert CR to an invalid group/version: %s", gvk.GroupVersion())
	default:
		return nil, runtime.NewNotRegisteredGVKErrForTarget("fake", s.kind.gvk, target)
	}
}

func (kindScheme) Convert(_, _, _ any) error { return errors.ErrUnsupported }

func (kindScheme) ConvertFieldLabel(schema.GroupVersionKind, string, string) (string, string, error) {
	return "", "", errors.ErrUnsupported
}

func requireUnstructured(obj runtime.Object) (*unstructured.Unstructured, error) {
	if u, ok := obj.(*unstructured.Unstructured); ok {
		return u, nil
	}
	return nil, fmt.Errorf("expected an unstructured object, got %T", obj)
}
