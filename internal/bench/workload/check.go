package workload

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
)

// Versions holds the resourceVersion of each object, in the order of the manifests.
type Versions []string

// Resource returns the client for objects like obj.
func Resource(client dynamic.Interface, obj Object) dynamic.ResourceInterface {
	plural, _ := meta.UnsafeGuessKindToResource(obj.GroupVersionKind())
	return client.Resource(plural).Namespace(obj.GetNamespace())
}

// Check fails unless every field of every desired object is in the cluster. It lists each kind once.
func Check(ctx context.Context, client dynamic.Interface, desired []Object) (Versions, error) {
	spread := slices.ContainsFunc(desired, func(obj Object) bool { return obj.GetNamespace() != desired[0].GetNamespace() })
	live := map[schema.GroupVersionKind]map[string]Object{}
	versions := make(Versions, len(desired))
	for i, want := range desired {
		kind := want.GroupVersionKind()
		if live[kind] == nil {
			like := want.DeepCopy()
			if spread {
				like.SetNamespace(metav1.NamespaceAll)
			}
			// The selector passes over inventories and foreign objects.
			found, err := Resource(client, like).List(ctx, metav1.ListOptions{LabelSelector: "app"})
			if err != nil {
				return nil, err
			}
			live[kind] = map[string]Object{}
			for j := range found.Items {
				live[kind][fullName(&found.Items[j])] = &found.Items[j]
			}
		}
		got := live[kind][fullName(want)]
		if got == nil {
			return nil, fmt.Errorf("%s %s is missing", kind.Kind, fullName(want))
		}
		if !holds(got.Object, want.Object) {
			return nil, fmt.Errorf("%s %s differs from its manifest", kind.Kind, fullName(want))
		}
		versions[i] = got.GetResourceVersion()
	}
	return versions, nil
}

func fullName(obj Object) string { return obj.GetNamespace() + "/" + obj.GetName() }

// holds reports whether got is want, but for further fields.
func holds(got, want any) bool {
	switch want := want.(type) {
	case fields:
		got, _ := got.(fields)
		for key, value := range want {
			if !holds(got[key], value) {
				return false
			}
		}
		return got != nil
	case list:
		got, _ := got.(list)
		return slices.EqualFunc(got, want, holds)
	}
	return got == want
}

// CheckWaves fails unless each run of size objects was written after the one before. It relies on etcd, whose
// versions count all writes.
func (v Versions) CheckWaves(size int) error {
	var latest, latestBefore int
	for i, text := range v {
		version, err := strconv.Atoi(text)
		if err != nil {
			return err
		}
		if i%size == 0 {
			latestBefore = latest
		}
		if version < latestBefore {
			return fmt.Errorf("wave %d began before the one before it had ended", i/size)
		}
		latest = max(latest, version)
	}
	return nil
}
