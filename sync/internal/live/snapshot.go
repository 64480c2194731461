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
	// Members are the objects with both of the application's marks, and those in Strays. They are sorted by key.
	Members []*unstructured.Unstructured
	// Strays are the objects to adopt: they have an older mark, such as Argo CD's, or a kind and namespace that the
	// inventory does not name. Only a request that adopts looks for them.
	Strays []*unstructured.Unstructured
	// Patched are other people's objects in which the application owns fields.
	Patched []*unstructured.Unstructured
	// Foreign are other people's objects that the application has patched, also if it has released its fields since.
	Foreign []cluster.Key
	// Gaps are the kinds and namespaces that could not be read completely.
	Gaps     []Gap
	Warnings []fault.Warning
}

// Gap is a kind in a namespace that could not be read. Nothing there is deleted, and the inventory goes on naming it.
type Gap struct {
	Pair inventory.Pair
	Err  *fault.Error
	// Lasting is set if asking again at once is pointless: the kind's group is down, or reading it is refused.
	Lasting bool
	// Isolated is set if listing this kind and namespace keeps failing while the server answers other requests.
	Isolated bool
}

// TransientError joins the failures that are worth another try before anything is done with the Snapshot.
func (s Snapshot) TransientError() error {
	return s.errorsOf(func(gap Gap) bool { return !gap.Lasting })
}

// Outage joins the errors of the Gaps that are neither Lasting nor Isolated. If it is nil, the rest of the
// Snapshot can be acted on.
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

// HasGap reports whether a kind and namespace that matches could not be read.
func (s Snapshot) HasGap(match func(inventory.Pair) bool) bool {
	return slices.ContainsFunc(s.Gaps, func(gap Gap) bool { return match(gap.Pair) })
}

// Snapshot lists every kind and namespace that the inventory names, and those in which the set has objects to write.
// The set is nil where the manifests could not be read.
func (r *Reader) Snapshot(ctx context.Context, set *desired.Set) (Snapshot, *fault.Error) {
	recorded, err := r.Inventory(ctx)
	if err != nil {
		return Snapshot{}, err
	}
	VacanciesOf(r).findVacancies(ctx, set)
	v := &survey{reader: r, set: set, Snapshot: Snapshot{Inventory: recorded}}
	v.addMembers(ctx)
	if r.request.Adopt && set != nil {
		if err := v.addStrays(ctx); err != nil {
			return Snapshot{}, err
		}
	}
	v.addPatched(ctx)
	return v.Snapshot, nil
}

// survey builds a Snapshot.
type survey struct {
	reader *Reader
	set    *desired.Set
	Snapshot
}

func (v *survey) addMembers(ctx context.Context) {
	r, scopes := v.reader, v.scopesOf(ctx)
	r.members.load(ctx, scopes)
	r.cfg.Memory.seen.keepOnly(r.members.has)
	for _, scope := range scopes {
		isolated := v.isIsolated(ctx, scope)
		objects, err := r.members.all(scope)
		if isolated && err != nil {
			// A custom kind has a webhook or a server of its own, which may well be down for long.
			v.Gaps = append(v.Gaps, Gap{Pair: scope.Pair, Err: err, Isolated: true, Lasting: builtin.IsCustom(scope.GVK())})
		} else if err != nil {
			v.noteGap(ctx, scope.Pair, err)
		}
		v.Members = append(v.Members, lists.Filter(objects, r.cfg.Owner.Owns)...)
	}
}

// isIsolated reports whether a scope's list has failed for a reason that affects only its kind. To tell, it
// may list the scope again.
func (v *survey) isIsolated(ctx context.Context, scope Scope) bool {
	return v.reader.isolated.Get(scope, func() bool {
		_, err := v.reader.members.find(scope, "")
		if err == nil || err.Code != fault.Unavailable || fault.IsBrokenWebhook(err) {
			return err != nil && err.Code == fault.Unavailable
		}
		v.reader.members.forget(func(other Scope) bool { return other == scope })
		v.reader.members.load(ctx, []Scope{scope})
		if _, err = v.reader.members.find(scope, ""); err == nil || err.Code != fault.Unavailable {
			return false
		}
		_, unanswered := v.reader.cfg.Store.Load(ctx)
		return unanswered == nil
	})
}

// scopesOf returns the scopes to list. Each has the API version that its manifests use, so that one list
// serves Observe as well.
func (v *survey) scopesOf(ctx context.Context) (scopes []Scope) {
	versions := map[inventory.Pair]string{}
	var places inventory.Contents
	for _, o := range v.leads() {
		if pair := inventory.PairOf(o.Key); versions[pair] == "" && !o.Implied && v.reader.obstacleTo(ctx, o) == nil {
			versions[pair], places.Pairs = o.GVK().Version, append(places.Pairs, pair)
		}
	}
	for _, pair := range places.Union(v.Inventory.Contents).Pairs {
		version := versions[pair]
		if version == "" {
			version = v.preferredVersion(ctx, pair)
		}
		if version != "" {
			scopes = append(scopes, Scope{Pair: pair, Version: version})
		}
	}
	return scopes
}

// leads returns the desired objects whose kinds and namespaces are listed even if the inventory does not name them. For
// the deletion of an application that has lost its inventory, that is every ordinary object too.
func (v *survey) leads() []*desired.Object {
	switch {
	case v.set == nil:
		return nil
	case v.reader.request.Delete && !v.Inventory.Exists():
		return append(lists.Filter(v.set.Objects, (*desired.Object).Ordinary), v.set.Targets...)
	default:
		return v.set.Targets
	}
}

// preferredVersion returns the API version that the server prefers for a kind. It is empty if the kind is gone, or if
// discovery fails for it, which is recorded as a Gap.
func (v *survey) preferredVersion(ctx context.Context, pair inventory.Pair) string {
	resource, err := v.reader.Kinds.Find(ctx, pair.GroupKind().WithVersion(""))
	if err != nil && err.Code != fault.KindNotServed {
		v.Gaps = append(v.Gaps, Gap{Pair: pair, Err: fault.Newf(err.Layer, err.Code, "listing %s: %w", pair, err.Err), Lasting: v.reader.Kinds.isFresh()})
	}
	return resource.GVK.Version
}

// noteGap records a failed read, unless the kind has gone since discovery was read. "Not found" alone does not prove
// that: the kind may live on in another version.
func (v *survey) noteGap(ctx context.Context, pair inventory.Pair, err *fault.Error) {
	if !apierrors.IsNotFound(err.Err) || !v.reader.Kinds.isGone(ctx, pair.GroupKind()) {
		v.Gaps = append(v.Gaps, Gap{Pair: pair, Err: err, Lasting: !err.Transient()})
	}
}

func (v *survey) addPatched(ctx context.Context) {
	versions := map[cluster.Key]string{}
	for _, key := range v.Inventory.Patched {
		versions[key] = v.preferredVersion(ctx, inventory.PairOf(key))
	}
	keys := lists.Filter(v.Inventory.Patched, func(key cluster.Key) bool { return versions[key] != "" })
	for i, found := range lists.InParallel(v.reader.cfg.Concurrency, keys, func(key cluster.Key) (found reading) {
		found.obj, found.err = v.reader.Get(ctx, key, versions[key])
		return found
	}) {
		if found.err != nil {
			v.noteGap(ctx, inventory.PairOf(keys[i]), fault.OfRequest(fault.Observe, found.err).For(keys[i]))
			continue
		}
		if found.obj != nil && !v.reader.cfg.Owner.Owns(found.obj) {
			v.Foreign = append(v.Foreign, keys[i])
		}
		if _, ours := object.LastWrite(found.obj, v.reader.cfg.PatchManager); ours {
			v.Patched = append(v.Patched, found.obj)
		}
	}
}
