package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
)

// reference is a value of --resource as it was typed: its kind may be in any letter case, and its group left open.
type reference struct {
	cluster.Key
	anyGroup bool
}

var errReferenceForm = errors.New("write KIND[.GROUP]/[NAMESPACE/]NAME or GROUP:KIND:[NAMESPACE/]NAME")

func (s *session) resolveResources(served *cluster.Discovery) ([]cluster.Key, error) {
	var keys []cluster.Key
	var errs []error
	for _, text := range s.flags.resources {
		ref, err := parseReference(text)
		if err == nil {
			ref.Key, err = ref.resolve(served, s.desired.Manifests)
		}
		if err != nil {
			errs = append(errs, usageError("--resource %s: %w", text, err))
		}
		keys = append(keys, ref.Key)
	}
	return keys, errors.Join(errs...)
}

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
	if ref.Name = names[len(names)-1]; len(names) == 2 {
		ref.Namespace = names[0]
	}
	return ref, nil
}

// resolve finds the one kind that is meant. The manifests of that name come first, so that service/web is clear
// on a cluster with several kinds called Service.
func (r reference) resolve(served *cluster.Discovery, desired []render.Manifest) (cluster.Key, error) {
	var named, known []schema.GroupKind
	for _, m := range desired {
		key := cluster.KeyOf(m.Object)
		if !r.fits(key.GroupKind()) {
			continue
		}
		known = append(known, key.GroupKind())
		if key.Name == r.Name && (r.Namespace == "" || cmp.Or(key.Namespace, r.Namespace) == r.Namespace) {
			named = append(named, key.GroupKind())
		}
	}
	for _, resource := range served.Resources {
		if r.fits(resource.GVK.GroupKind()) {
			known = append(known, resource.GVK.GroupKind())
		}
	}
	if len(named) > 0 {
		known = named
	}
	slices.SortFunc(known, func(a, b schema.GroupKind) int { return cmp.Compare(a.String(), b.String()) })
	switch known = slices.Compact(known); len(known) {
	case 0:
		return cluster.Key{}, fmt.Errorf("neither the manifests nor the cluster have the kind %s", r.GroupKind())
	case 1:
		return cluster.Key{Group: known[0].Group, Kind: known[0].Kind, Namespace: r.Namespace, Name: r.Name}, nil
	default:
		return cluster.Key{}, r.ambiguous(known)
	}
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

// selected returns the items that the keys name, by the engine's rule that a key without a namespace matches in
// every namespace. A key that names nothing is an error.
func selected[T any](items []T, keyOf func(T) cluster.Key, keys []cluster.Key) ([]T, error) {
	if len(keys) == 0 {
		return items, nil
	}
	names := func(wanted cluster.Key, item T) bool {
		key := keyOf(item)
		wanted.Namespace = cmp.Or(wanted.Namespace, key.Namespace)
		return wanted == key
	}
	var errs []error
	for _, wanted := range keys {
		if !slices.ContainsFunc(items, func(item T) bool { return names(wanted, item) }) {
			errs = append(errs, usageError("--resource: the application has no %s", wanted))
		}
	}
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool {
		return !slices.ContainsFunc(keys, func(wanted cluster.Key) bool { return names(wanted, item) })
	}), errors.Join(errs...)
}
