package schedule

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// bond says how firmly an edge orders two objects of a stage.
type bond uint8

const (
	// stated is an edge that an annotation names.
	stated bond = iota
	// A contained edge leads to an object's Namespace or CRD, and a referred edge to what its spec names. The order of kinds
	// takes care of both, unless the target itself has to wait. A referred edge is dropped where it would close a cycle.
	contained
	referred
)

type edge struct {
	to int
	bond
}

// graph has, for each object of a stage, the edges to those that must exist before it.
type graph [][]edge

// imply adds the edges from obj to its Namespace, its CRD and the objects that its spec names. index
// finds the stage's objects.
func (g graph) imply(from int, obj *unstructured.Unstructured, definition cluster.Key, index map[cluster.Key]int) {
	add := func(key cluster.Key, b bond) {
		if to, here := index[key]; here && to != from {
			g[from] = append(g[from], edge{to, b})
		}
	}
	add(object.NamespaceKey(obj.GetNamespace()), contained)
	add(definition, contained)
	for _, key := range desired.Needs(obj) {
		add(key, referred)
	}
	for _, reference := range desired.Uses(obj) {
		if !reference.Optional {
			add(reference.Key, referred)
		}
	}
	if volume, bound := object.VolumeOf(obj); bound {
		add(volume, referred)
	}
}

// layer raises each object's depth, in place, above that of all it has to wait for. It drops the referred edges that
// lie on a cycle, and returns the first cycle that remains. It takes time linear in the size of the graph.
func (g graph) layer(depths []int) (cycle []int) {
	component := g.components()
	for from, edges := range g {
		g[from] = slices.DeleteFunc(edges, func(e edge) bool { return e.bond == referred && component[e.to] == component[from] })
	}
	var path []int
	entered, left := make([]bool, len(g)), make([]bool, len(g))
	var visit func(int)
	visit = func(i int) {
		entered[i], path = true, append(path, i)
		for _, e := range g[i] {
			if !entered[e.to] {
				visit(e.to)
			}
			switch {
			case !left[e.to] && cycle == nil:
				cycle = slices.Clone(path[slices.Index(path, e.to):])
			case left[e.to] && (e.bond == stated || depths[e.to] > 0):
				depths[i] = max(depths[i], depths[e.to]+1)
			}
		}
		left[i], path = true, path[:len(path)-1]
	}
	for i := range g {
		if !entered[i] {
			visit(i)
		}
	}
	return cycle
}

// components numbers the strongly connected components by Tarjan's algorithm. Two objects have the same number if
// they lie on one cycle.
func (g graph) components() []int {
	component, number := make([]int, len(g)), make([]int, len(g))
	var stack []int
	var visit func(int) int
	visit = func(i int) (lowest int) {
		stack = append(stack, i)
		number[i], lowest = len(stack), len(stack)
		for _, e := range g[i] {
			if number[e.to] == 0 {
				lowest = min(lowest, visit(e.to))
			} else if component[e.to] == 0 {
				lowest = min(lowest, number[e.to])
			}
		}
		if lowest == number[i] {
			for _, member := range stack[lowest-1:] {
				component[member] = i + 1
			}
			stack = stack[:lowest-1]
		}
		return lowest
	}
	for i := range g {
		if number[i] == 0 {
			visit(i)
		}
	}
	return component
}
