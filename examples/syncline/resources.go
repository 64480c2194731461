package main

import (
	"errors"
	"slices"

	"github.com/syncline-io/syncline/sync/cluster"
)

func (s *session) resolveResources(served *cluster.Discovery) ([]cluster.Key, error) {
	desired := make([]cluster.Key, len(s.desired.Manifests))
	for i, m := range s.desired.Manifests {
		desired[i] = cluster.KeyOf(m.Object)
	}
	return s.flags.resourcesAmong(desired, served)
}

// resourcesAmong resolves each --resource to a key, by matching it against an application's objects.
func (f *flags) resourcesAmong(objects []cluster.Key, served *cluster.Discovery) (keys []cluster.Key, err error) {
	for _, text := range f.resources {
		key, fault := cluster.ResolveReference(text, objects, served)
		if fault != nil {
			err = errors.Join(err, usageError("--resource %s: %w", text, fault))
		}
		keys = append(keys, key)
	}
	return keys, err
}

// selected returns the items that the keys name. A key that names nothing is an error.
func selected[T any](items []T, keyOf func(T) cluster.Key, keys []cluster.Key) ([]T, error) {
	if len(keys) == 0 {
		return items, nil
	}
	var errs []error
	for _, wanted := range keys {
		if !slices.ContainsFunc(items, func(item T) bool { return wanted.Selects(keyOf(item)) }) {
			errs = append(errs, usageError("--resource: the application has no %s", wanted))
		}
	}
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool {
		return !slices.ContainsFunc(keys, func(wanted cluster.Key) bool { return wanted.Selects(keyOf(item)) })
	}), errors.Join(errs...)
}
