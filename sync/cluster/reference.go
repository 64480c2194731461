package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Selects reports whether k names an object. A k without a namespace names it in every namespace.
func (k Key) Selects(object Key) bool {
	k.Namespace = cmp.Or(k.Namespace, object.Namespace)
	return k == object
}

// ResolveReference returns the key that a person means by KIND[.GROUP]/[NAMESPACE/]NAME, or by Argo CD's
// GROUP:KIND:[NAMESPACE/]NAME. The kind may be in any letter case.
//
// The kind is looked for among an application's objects and the served kinds. An object of that name decides, so that
// service/web is clear on a cluster with several kinds called Service. Otherwise a kind in several groups is an error.
func ResolveReference(text string, objects []Key, served *Discovery) (Key, error) {
	ref, err := parseReference(text)
	if err != nil {
		return Key{}, err
	}
	switch kinds := ref.kinds(objects, served); len(kinds) {
	case 0:
		return Key{}, fmt.Errorf("neither the manifests nor the cluster have the kind %s", ref.GroupKind())
	case 1:
		return Key{Group: kinds[0].Group, Kind: kinds[0].Kind, Namespace: ref.Namespace, Name: ref.Name}, nil
	default:
		return Key{}, ref.ambiguous(kinds)
	}
}

// reference is an object as it was typed: its kind may be in any letter case, and its group left open.
type reference struct {
	Key
	anyGroup bool
}

var errReferenceForm = errors.New("write KIND[.GROUP]/[NAMESPACE/]NAME or GROUP:KIND:[NAMESPACE/]NAME")

func parseReference(text string) (reference, error) {
	var ref reference
	// Names may hold colons, as in clusterrole/system:viewer, so only one before the first slash marks Argo CD's form.
	kind, object, _ := strings.Cut(text, "/")
	if strings.Contains(kind, ":") {
		parts := strings.SplitN(text, ":", 3)
		if len(parts) < 3 {
			return ref, errReferenceForm
		}
		ref.Group, ref.Kind, object = parts[0], parts[1], parts[2]
	} else {
		var qualified bool
		ref.Kind, ref.Group, qualified = strings.Cut(kind, ".")
		ref.anyGroup = !qualified
	}
	names := strings.Split(object, "/")
	if ref.Kind == "" || len(names) > 2 || slices.Contains(names, "") {
		return ref, errReferenceForm
	}
	ref.Name = names[len(names)-1]
	if len(names) == 2 {
		ref.Namespace = names[0]
	}
	return ref, nil
}

// kinds returns the kinds that the reference may mean, sorted. Kinds with an object of that name win over the others.
func (r reference) kinds(objects []Key, served *Discovery) []schema.GroupKind {
	var named, known []schema.GroupKind
	for _, key := range objects {
		if !r.fits(key.GroupKind()) {
			continue
		}
		known = append(known, key.GroupKind())
		if key.Name == r.Name && (r.Namespace == "" || cmp.Or(key.Namespace, r.Namespace) == r.Namespace) {
			named = append(named, key.GroupKind())
		}
	}
	for _, resource := range cmp.Or(served, &Discovery{}).Resources {
		if r.fits(resource.GVK.GroupKind()) {
			known = append(known, resource.GVK.GroupKind())
		}
	}
	if len(named) > 0 {
		known = named
	}
	slices.SortFunc(known, func(a, b schema.GroupKind) int { return cmp.Compare(a.String(), b.String()) })
	return slices.Compact(known)
}

func (r reference) fits(kind schema.GroupKind) bool {
	return strings.EqualFold(r.Kind, kind.Kind) && (r.anyGroup || strings.EqualFold(r.Group, kind.Group))
}

func (r reference) ambiguous(kinds []schema.GroupKind) error {
	object := strings.TrimPrefix(r.Namespace+"/"+r.Name, "/")
	forms := make([]string, len(kinds))
	for i, kind := range kinds {
		forms[i] = kind.Group + ":" + kind.Kind + ":" + object
	}
	return errors.New("the kind is ambiguous: write " + strings.Join(forms, " or "))
}
