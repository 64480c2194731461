// Package inventory keeps the record of where an application's objects are: a ConfigMap that is also the parent of
// their ApplySet.
package inventory

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync/cluster"
)

// Pair is a kind and a namespace, which is what one LIST request covers.
type Pair struct {
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind"`
	// Namespace is empty for a cluster-scoped kind.
	Namespace string `json:"namespace,omitempty"`
}

// PairOf returns the kind and namespace of an object.
func PairOf(key cluster.Key) Pair {
	return Pair{Group: key.Group, Kind: key.Kind, Namespace: key.Namespace}
}

// GroupKind returns the pair's kind with its group.
func (p Pair) GroupKind() schema.GroupKind { return schema.GroupKind{Group: p.Group, Kind: p.Kind} }

// Compare orders pairs.
func (p Pair) Compare(other Pair) int {
	return cmp.Or(cmp.Compare(p.Group, other.Group), cmp.Compare(p.Kind, other.Kind), cmp.Compare(p.Namespace, other.Namespace))
}

// String returns a phrase such as "Deployment.apps in shop".
func (p Pair) String() string {
	if p.Namespace == "" {
		return p.GroupKind().String()
	}
	return p.GroupKind().String() + " in " + p.Namespace
}

// Contents is what an inventory records.
type Contents struct {
	// Pairs are the kinds and namespaces in which the application may have objects.
	Pairs []Pair `json:"kinds,omitempty"`
	// Namespaces are those that the application defines, whether or not it has objects in them.
	Namespaces []string `json:"namespaces,omitempty"`
	// Patched are other people's objects in which the application owns fields. They carry no mark.
	Patched []cluster.Key `json:"patched,omitempty"`
}

// IsEmpty reports whether nothing is recorded.
func (c Contents) IsEmpty() bool { return len(c.Pairs)+len(c.Namespaces)+len(c.Patched) == 0 }

// Union returns what either holds, sorted.
func (c Contents) Union(other Contents) Contents {
	return Contents{
		Pairs:      union(c.Pairs, other.Pairs, Pair.Compare),
		Namespaces: union(c.Namespaces, other.Namespaces, cmp.Compare),
		Patched:    union(c.Patched, other.Patched, cluster.Key.Compare),
	}
}

// Minus returns what c holds and other does not.
func (c Contents) Minus(other Contents) Contents {
	return Contents{
		Pairs:      minus(c.Pairs, other.Pairs),
		Namespaces: minus(c.Namespaces, other.Namespaces),
		Patched:    minus(c.Patched, other.Patched),
	}
}

// namespaces returns every namespace that the contents name.
func (c Contents) namespaces() []string {
	var used []string
	for _, pair := range c.Pairs {
		used = append(used, pair.Namespace)
	}
	for _, key := range c.Patched {
		used = append(used, key.Namespace)
	}
	return minus(union(c.Namespaces, used, cmp.Compare), []string{""})
}

func union[T comparable](a, b []T, compare func(T, T) int) []T {
	all := slices.Concat(a, b)
	slices.SortFunc(all, compare)
	return slices.Compact(all)
}

func minus[T comparable](a, b []T) []T {
	drop := make(map[T]bool, len(b))
	for _, item := range b {
		drop[item] = true
	}
	return slices.DeleteFunc(slices.Clone(a), func(item T) bool { return drop[item] })
}
