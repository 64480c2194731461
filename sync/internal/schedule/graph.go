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
	// contained leads to an object's Namespace or CRD, and referred to what its spec names. The order of kinds takes
	// care of both, unless the target itself has to wait. A referred edge gives way where it would close a cycle.
	contained
	referred
)

type edge struct {
	to int
	bond
}

// graph has, for each object of a stage, the edges to those that must exist before it.
type graph [][]edge

// imply adds the edges that follow from what an object is and names. index finds the stage's objects.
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

// layering gives every object a depth that is greater than that of all it has to wait for. Objects that wait for
// nothing have the depth 0. It is Kahn's algorithm, and takes time linear in the size of the graph.
type layering struct {
	graph   graph
	depths  []int
	deepest int
	// cycle is the first cycle that no edge could give way in. It is broken at an arbitrary object.
	cycle []int

	incoming [][]edge
	placed   []bool
	// open counts an object's edges to those that are not placed yet, and firm those of them that cannot give way.
	open, firm []int
	// free are the objects without open edges, and yielding those without firm ones.
	free, yielding []int
}

// layer starts from the least depth of each object, and raises those in place.
func (g graph) layer(depths []int) (cycle []int) {
	n := len(g)
	l := &layering{graph: g, depths: depths, incoming: make([][]edge, n), placed: make([]bool, n), open: make([]int, n), firm: make([]int, n)}
	for from, edges := range g {
		for _, e := range edges {
			l.incoming[e.to] = append(l.incoming[e.to], edge{from, e.bond})
			if l.open[from]++; e.bond != referred {
				l.firm[from]++
			}
		}
		l.enqueue(from, true)
	}
	for unplaced := 0; unplaced < n; {
		switch {
		case len(l.free) > 0:
			l.place(pop(&l.free), false)
		case len(l.yielding) > 0:
			l.place(pop(&l.yielding), true)
		case l.placed[unplaced]:
			unplaced++
		default:
			if l.cycle == nil {
				l.cycle = l.cycleFrom(unplaced)
			}
			l.place(unplaced, true)
		}
	}
	return l.cycle
}

func pop(queue *[]int) (first int) {
	first, *queue = (*queue)[0], (*queue)[1:]
	return first
}

func (l *layering) enqueue(i int, firmChanged bool) {
	if l.open[i] == 0 {
		l.free = append(l.free, i)
	} else if firmChanged && l.firm[i] == 0 {
		l.yielding = append(l.yielding, i)
	}
}

// place fixes an object's depth. One that is placed early, to break a cycle, still follows all that is placed already.
func (l *layering) place(i int, early bool) {
	if l.placed[i] {
		return
	}
	if early {
		l.depths[i] = l.deepest + 1
	}
	l.placed[i], l.deepest = true, max(l.deepest, l.depths[i])
	for _, e := range l.incoming[i] {
		if l.placed[e.to] {
			continue
		}
		if e.bond == stated || l.depths[i] > 0 {
			l.depths[e.to] = max(l.depths[e.to], l.depths[i]+1)
		}
		if l.open[e.to]--; e.bond != referred {
			l.firm[e.to]--
		}
		l.enqueue(e.to, e.bond != referred)
	}
}

// cycleFrom follows firm edges among the objects that are not placed, each of which has one, until it meets itself.
func (l *layering) cycleFrom(i int) []int {
	var path []int
	for seenAt := map[int]int{}; ; {
		if at, seen := seenAt[i]; seen {
			return path[at:]
		}
		seenAt[i], path = len(path), append(path, i)
		edges := l.graph[i]
		i = edges[slices.IndexFunc(edges, func(e edge) bool { return e.bond != referred && !l.placed[e.to] })].to
	}
}
