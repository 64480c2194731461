package schedule

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/crd"
	"github.com/syncline-io/syncline/internal/dependson"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// Dependencies are what one write waits for inside its stage. Earlier stages are not among them: those have passed their gates.
type Dependencies struct {
	// The objects in Ready must be written and ready first, and those in Written only written.
	Ready, Written []*desired.Object
	// The objects in Outside must be ready first. The operation does not write them.
	Outside []cluster.Key

	depth int
}

// linker turns the objects' annotations into Dependencies.
type linker struct {
	set  *desired.Set
	home cluster.Key
	// earliest has the first stage in which each object is written.
	earliest map[cluster.Key]Position

	found    map[*desired.Object]*Dependencies
	refusals []*fault.Error
}

// link returns the Dependencies of the objects that have any, and the reasons why no order can satisfy them.
func link(placed []placement, set *desired.Set, home cluster.Key) (map[*desired.Object]*Dependencies, []*fault.Error) {
	if !slices.ContainsFunc(placed, func(p placement) bool { return len(p.object.DependsOn) > 0 }) {
		return nil, nil
	}
	l := linker{set: set, home: home, earliest: map[cluster.Key]Position{}, found: map[*desired.Object]*Dependencies{}}
	for _, p := range slices.Backward(placed) {
		l.earliest[p.object.Key] = p.at
	}
	for start, end := 0, 0; start < len(placed); start = end {
		for end < len(placed) && placed[end].at == placed[start].at {
			end++
		}
		l.linkStage(placed[start:end])
	}
	return l.found, l.refusals
}

func (l *linker) linkStage(stage []placement) {
	index := make(map[cluster.Key]int, len(stage))
	for i, p := range stage {
		index[p.object.Key] = i
	}
	g, depths, outside := make(graph, len(stage)), make([]int, len(stage)), make([][]cluster.Key, len(stage))
	home, holdsHome := index[l.home]
	for i, p := range stage {
		if g[i], outside[i] = l.statedBy(p, index); len(outside[i]) > 0 {
			depths[i] = 1
		}
		var definition cluster.Key
		if p.object.Definition != nil {
			definition = p.object.Definition.Key
		}
		for _, used := range p.object.RestartsFor() { // even one that is optional
			if to, here := index[used.Key]; here {
				g[i] = append(g[i], edge{to, referred})
			}
		}
		g.imply(i, p.object.Body, definition, index)
		if holdsHome && i != home { // the inventory precedes every other object
			g[i] = append(g[i], edge{home, contained})
		}
	}
	if cycle := g.layer(depths); cycle != nil {
		l.refuseCycle(stage, cycle)
	}
	for i, p := range stage {
		if depths[i] > 0 {
			l.found[p.object] = &Dependencies{Outside: outside[i], depth: depths[i]}
			l.found[p.object].add(g[i], stage, depths)
		}
	}
}

// add sorts the targets of edges into Ready and Written. It leaves out the implied edges to objects that wait for
// nothing, as those objects are written first anyway.
func (d *Dependencies) add(edges []edge, stage []placement, depths []int) {
	for _, e := range edges {
		if e.bond == stated {
			d.Ready = append(d.Ready, stage[e.to].object)
		} else if depths[e.to] > 0 {
			d.Written = append(d.Written, stage[e.to].object)
		}
	}
}

// statedBy sorts what an object's annotation names into edges within its stage, and objects that are only awaited.
func (l *linker) statedBy(p placement, index map[cluster.Key]int) (edges []edge, outside []cluster.Key) {
	for _, key := range p.object.DependsOn {
		to, here := index[key]
		switch at, written := l.earliest[key]; {
		case here:
			edges = append(edges, edge{to, stated})
		case written && at.Compare(p.at) > 0:
			l.refuse(p.object, "it is written in %s, and depends on %s, which is written only in %s: change the wave of one of them", p.at, key, at)
		case !written && l.isAwaited(key, p.at.Phase):
			outside = append(outside, key)
		}
	}
	return edges, outside
}

// isAwaited reports whether a write in a phase waits for a dependency that the operation does not write. Nothing waits
// for a hook that does not run, and the hooks of a deletion do not wait for the application's own objects.
func (l *linker) isAwaited(key cluster.Key, by hooks.Phase) bool {
	o := l.set.Get(key)
	return o == nil || !o.Spec.Hook && by != hooks.PreDelete && by != hooks.PostDelete
}

func (l *linker) refuseCycle(stage []placement, cycle []int) {
	const mostNamed = 10
	var names []string
	for _, i := range cycle[:min(len(cycle), mostNamed)] {
		names = append(names, stage[i].object.Key.String())
	}
	if len(cycle) > mostNamed {
		names = append(names, fmt.Sprintf("%d more", len(cycle)-mostNamed))
	}
	l.refuse(stage[cycle[0]].object, "its dependencies form a cycle, in which an object also needs its Namespace and its CRD: %s -> %s: remove one from the annotation %s",
		strings.Join(names, " -> "), names[0], dependson.Annotation)
}

func (l *linker) refuse(o *desired.Object, format string, args ...any) {
	l.refusals = append(l.refusals, o.Fault(fault.Newf(fault.Validation, fault.InvalidInput, format, args...)))
}

// tiersOf splits the removals of a stage into groups, so that each object is in an earlier group than those it depends on.
func tiersOf(removals []*decide.Removal) (tiers [][]*decide.Removal) {
	if !slices.ContainsFunc(removals, func(r *decide.Removal) bool { return len(r.DependsOn) > 0 }) {
		return [][]*decide.Removal{removals}
	}
	depths := make([]int, len(removals)+1)
	removalGraph(removals).layer(depths) // a cycle among live objects must not keep them from being deleted
	tiers = make([][]*decide.Removal, slices.Max(depths)+1)
	for i, r := range removals {
		tiers[depths[i]] = append(tiers[depths[i]], r)
	}
	slices.Reverse(tiers)
	return slices.DeleteFunc(tiers, func(tier []*decide.Removal) bool { return tier == nil })
}

// removalGraph returns the dependencies among removals. It has one extra vertex, which stands between the custom
// objects that need their controller and the workloads that may be a controller, and so saves an edge for each pair.
func removalGraph(removals []*decide.Removal) graph {
	index, definitions := make(map[cluster.Key]int, len(removals)), definitionsAmong(removals)
	for i, r := range removals {
		index[r.Key] = i
	}
	g, controllers := make(graph, len(removals)+1), len(removals)
	for i, r := range removals {
		for _, key := range r.DependsOn {
			if to, here := index[key]; here {
				g[i] = append(g[i], edge{to, stated})
			}
		}
		g.imply(i, r.Live, definitions[r.Key.GroupKind()], index)
		if needsController(r) {
			g[i] = append(g[i], edge{controllers, contained})
		} else if mayBeController(r) {
			g[controllers] = append(g[controllers], edge{i, referred})
		}
	}
	return g
}

func definitionsAmong(removals []*decide.Removal) map[schema.GroupKind]cluster.Key {
	definitions := map[schema.GroupKind]cluster.Key{}
	for _, r := range removals {
		if r.Key.GroupKind() == object.CRD {
			definitions[crd.Defines(r.Live)] = r.Key
		}
	}
	return definitions
}
