package sync

import (
	"context"
	"slices"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// bookkeeper keeps the inventory true: it records a kind and namespace before any object is written there, so that no
// object can be lost, and removes the entry when no object is left.
type bookkeeper crew

// record adds entries, such as kinds and namespaces, to the inventory.
func (b bookkeeper) record(ctx context.Context, places inventory.Contents) error {
	p := b.pass
	recorded, err := p.reader.Inventory(ctx)
	if err != nil {
		return err
	}
	if (p.request.Delete || p.request.Automated) && !recorded.Exists() {
		// Until now the manifests have stood in for the lost inventory. A heal writes only some of them, and must not
		// leave an inventory that seems whole and lacks the kinds and namespaces of the others.
		places = places.Union(b.placesOf(lists.Filter(p.set.Objects, (*desired.Object).Ordinary)))
	}
	return fault.Join(p.writer.Turn.Record(ctx, places))
}

// recordPlacesOf has the inventory name the kinds and namespaces of objects that are about to be written.
func (b bookkeeper) recordPlacesOf(ctx context.Context, objects []*desired.Object) error {
	return b.record(ctx, b.placesOf(objects))
}

// placesOf returns the inventory entries that objects need.
func (b bookkeeper) placesOf(objects []*desired.Object) (places inventory.Contents) {
	seen := map[inventory.Pair]bool{}
	for _, o := range objects {
		if o.Key.GroupKind() == object.Namespace {
			places.Namespaces = append(places.Namespaces, o.Key.Name)
		}
		switch d, pair := b.pass.decisions[o], inventory.PairOf(o.Key); {
		case d != nil && d.Patched:
			places.Patched = append(places.Patched, o.Key)
		case !o.Implied && !seen[pair] && o.Unscoped == nil:
			seen[pair], places.Pairs = true, append(places.Pairs, pair)
		}
	}
	return places
}

// isHome reports whether o is the Namespace that holds the inventory.
func (b bookkeeper) isHome(o *desired.Object) bool {
	return o.Key == object.NamespaceKey(b.pass.asked.Inventory.Namespace)
}

// settle removes the inventory's entries for which nothing is desired and nothing is left, and gives up the claim. A
// deletion deletes the inventory.
func (b bookkeeper) settle(ctx context.Context, removals decide.Removals) *fault.Error {
	p := b.pass
	if err := p.writer.Disown(ctx, p.newJudge(ctx).Disowned(removals)); err != nil {
		return err
	}
	if p.request.Delete {
		return p.writer.Turn.DeleteInventory(ctx)
	}
	// The inventory's own Namespace is written before the inventory, and may be the application's only object.
	var add inventory.Contents
	if targets := p.set.Targets; len(targets) == 1 && !targets[0].Implied && b.isHome(targets[0]) {
		add = b.placesOf(targets)
	}
	amend := func(outcomes inventory.Outcomes) { b.settleOutcomes(outcomes, removals.Members) }
	return p.writer.Turn.Settle(ctx, add, removals.Inventory.Minus(b.placesToRemember(removals)), amend)
}

func (b bookkeeper) placesToRemember(removals decide.Removals) inventory.Contents {
	set := b.pass.set
	keep := b.placesOf(slices.Concat(set.Objects, set.Targets))
	for _, obj := range removals.Members {
		keep.Pairs = append(keep.Pairs, inventory.PairOf(cluster.KeyOf(obj)))
	}
	for _, obj := range removals.Patched {
		keep.Patched = append(keep.Patched, cluster.KeyOf(obj))
	}
	// An object that was only patched goes on protecting the application's Namespace or CRD that holds it.
	for _, r := range lists.Filter(removals.All, func(r *decide.Removal) bool { return object.IsContainer(r.Key.GroupKind()) }) {
		keep.Patched = append(keep.Patched, lists.Filter(removals.Foreign, object.ContentOf(r.Live))...)
	}
	unsure := func(pair inventory.Pair) bool {
		return set.Unscoped(pair.GroupKind()) || removals.HasGap(func(gap inventory.Pair) bool { return gap == pair })
	}
	keep.Pairs = append(keep.Pairs, lists.Filter(removals.Inventory.Pairs, unsure)...)
	keep.Patched = append(keep.Patched, lists.Filter(removals.Inventory.Patched, func(key cluster.Key) bool { return unsure(inventory.PairOf(key)) })...)
	return keep
}
