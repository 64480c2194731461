package live

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/builtin"
	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// Snapshot is everything that the application has in the cluster, desired or not.
type Snapshot struct {
	Inventory inventory.Inventory
	// Members are the objects with both of the application's marks, and the Strays. They are sorted by key.
	Members []*unstructured.Unstructured
	// Strays are the application's by an older mark, or are in a place that its inventory does not name. Only a
	// request that adopts looks for them.
	Strays []*unstructured.Unstructured
	// Patched are other people's objects in which the application owns fields.
	Patched []*unstructured.Unstructured
	// Foreign are other people's objects that the application has patched, also if it has released its fields since.
	Foreign []cluster.Key
	// Gaps are the places that could not be read completely.
	Gaps     []Gap
	Warnings []fault.Warning
}

// Gap is a kind in a namespace that could not be read. Nothing there is deleted, and the inventory goes on naming it.
type Gap struct {
	Pair inventory.Pair
	Err  *fault.Error
	// Lasting is set if asking again at once is pointless: the kind's group is down, or reading it is refused.
	Lasting bool
	// Isolated is set if the place keeps failing while the server answers other requests.
	Isolated bool
}

// TransientError joins the failures that are worth another try before anything is done with the Snapshot.
func (s Snapshot) TransientError() error {
	return s.errorsOf(func(gap Gap) bool { return !gap.Lasting })
}

// Outage joins the transient failures that are not isolated. Without any, the rest of the Snapshot can be acted on.
func (s Snapshot) Outage() error {
	return s.errorsOf(func(gap Gap) bool { return !gap.Lasting && !gap.Isolated })
}

func (s Snapshot) errorsOf(match func(Gap) bool) error {
	var errs []*fault.Error
	for _, gap := range s.Gaps {
		if match(gap) {
			errs = append(errs, gap.Err)
		}
	}
	return fault.Join(errs...)
}

// HasGap reports whether a place that matches could not be read.
func (s Snapshot) HasGap(match func(inventory.Pair) bool) bool {
	return slices.ContainsFunc(s.Gaps, func(gap Gap) bool { return match(gap.Pair) })
}

// Snapshot lists every place that the inventory names, and those in which the set has objects to write. The set is
// nil where the manifests could not be read.
func (r *Reader) Snapshot(ctx context.Context, set *desired.Set) (Snapshot, *fault.Error) {
	recorded, err := r.Inventory(ctx)
	if err != nil {
		return Snapshot{}, err
	}
	s := Snapshot{Inventory: recorded}
	scopes := r.scopesOf(ctx, set, &s)
	r.members.load(ctx, scopes)
	r.cfg.Memory.seen.keepOnly(r.members.has)
	for _, scope := range scopes {
		isolated := r.isIsolated(ctx, scope)
		objects, err := r.members.all(scope)
		if isolated && err != nil {
			// A custom kind has a webhook or a server of its own, which may well be down for long.
			s.Gaps = append(s.Gaps, Gap{Pair: scope.Pair, Err: err, Isolated: true, Lasting: builtin.IsCustom(scope.GVK())})
		} else if err != nil {
			r.noteGap(ctx, &s, scope.Pair, err)
		}
		s.Members = append(s.Members, lists.Filter(objects, r.cfg.Owner.Owns)...)
	}
	if r.request.Adopt && set != nil {
		if err := r.addStrays(ctx, set, &s); err != nil {
			return Snapshot{}, err
		}
	}
	r.addPatched(ctx, &s)
	return s, nil
}

// isIsolated reports whether a list has failed for a reason that is its kind's own. To tell, it may list the scope again.
func (r *Reader) isIsolated(ctx context.Context, scope Scope) bool {
	return r.isolated.Get(scope, func() bool {
		_, err := r.members.find(scope, "")
		if err == nil || err.Code != fault.Unavailable || fault.IsBrokenWebhook(err) {
			return err != nil && err.Code == fault.Unavailable
		}
		r.members.forget(func(other Scope) bool { return other == scope })
		r.members.load(ctx, []Scope{scope})
		if _, err = r.members.find(scope, ""); err == nil || err.Code != fault.Unavailable {
			return false
		}
		_, unanswered := r.cfg.Store.Load(ctx)
		return unanswered == nil
	})
}

// scopesOf reads a place in the version that its manifests use, so that one list serves Observe as well.
func (r *Reader) scopesOf(ctx context.Context, set *desired.Set, s *Snapshot) (scopes []Scope) {
	versions := map[inventory.Pair]string{}
	var places inventory.Contents
	for _, o := range r.leads(set, s.Inventory) {
		if pair := inventory.PairOf(o.Key); versions[pair] == "" && !o.Implied && r.obstacleTo(ctx, o) == nil {
			versions[pair], places.Pairs = o.GVK().Version, append(places.Pairs, pair)
		}
	}
	for _, pair := range places.Union(s.Inventory.Contents).Pairs {
		version := versions[pair]
		if version == "" {
			version = r.preferredVersion(ctx, pair, s)
		}
		if version != "" {
			scopes = append(scopes, Scope{Pair: pair, Version: version})
		}
	}
	return scopes
}

// leads returns the desired objects whose places are listed even if the inventory does not name them. In the
// deletion of an application that has lost its inventory, all the manifests stand in for it.
func (r *Reader) leads(set *desired.Set, recorded inventory.Inventory) []*desired.Object {
	switch {
	case set == nil:
		return nil
	case r.request.Delete && !recorded.Exists():
		return append(lists.Filter(set.Objects, (*desired.Object).Ordinary), set.Targets...)
	default:
		return set.Targets
	}
}

// preferredVersion is empty if the kind is gone, or if discovery fails for it, which it notes as a gap.
func (r *Reader) preferredVersion(ctx context.Context, pair inventory.Pair, s *Snapshot) string {
	resource, err := r.Kinds.Find(ctx, pair.GroupKind().WithVersion(""))
	if err != nil && err.Code != fault.KindNotServed {
		s.Gaps = append(s.Gaps, Gap{Pair: pair, Err: fault.Newf(err.Layer, err.Code, "listing %s: %w", pair, err.Err), Lasting: r.Kinds.isFresh()})
	}
	return resource.GVK.Version
}

// noteGap records a failed read, unless the kind has gone since discovery was read. "Not found" alone does not prove
// that: the kind may live on in another version.
func (r *Reader) noteGap(ctx context.Context, s *Snapshot, pair inventory.Pair, err *fault.Error) {
	if !apierrors.IsNotFound(err.Err) || !r.Kinds.isGone(ctx, pair.GroupKind()) {
		s.Gaps = append(s.Gaps, Gap{Pair: pair, Err: err, Lasting: !err.Transient()})
	}
}

func (r *Reader) addPatched(ctx context.Context, s *Snapshot) {
	versions := map[cluster.Key]string{}
	for _, key := range s.Inventory.Patched {
		versions[key] = r.preferredVersion(ctx, inventory.PairOf(key), s)
	}
	keys := lists.Filter(s.Inventory.Patched, func(key cluster.Key) bool { return versions[key] != "" })
	for i, found := range lists.InParallel(r.cfg.Concurrency, keys, func(key cluster.Key) (found reading) {
		found.obj, found.err = r.Get(ctx, key, versions[key])
		return found
	}) {
		if found.err != nil {
			r.noteGap(ctx, s, inventory.PairOf(keys[i]), fault.OfRequest(fault.Observe, found.err).For(keys[i]))
			continue
		}
		if found.obj != nil && !r.cfg.Owner.Owns(found.obj) {
			s.Foreign = append(s.Foreign, keys[i])
		}
		if _, ours := object.LastWrite(found.obj, r.cfg.PatchManager); ours {
			s.Patched = append(s.Patched, found.obj)
		}
	}
}
