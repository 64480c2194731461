package sync

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/sync/cluster"
)

// survey is everything that the application has in the cluster, desired or not.
type survey struct {
	// members carry both marks.
	members []*unstructured.Unstructured
	// patched are named in the inventory, and still have fields of the application's.
	patched []*unstructured.Unstructured
	// foreign are all that it names and that exist, also those whose fields have been released.
	foreign []cluster.Key
	// blind are the places that could not be read completely. Nothing in them is deleted or forgotten.
	blind []blindSpot
}

type blindSpot struct {
	pair inventory.Pair
	err  *Error
	// lasting is set if asking again at once is pointless: the kind's group is down, or reading it is refused.
	lasting bool
}

// passingError returns the failures that are worth another try before acting on the survey.
func (s survey) passingError() error {
	var errs []*Error
	for _, spot := range s.blind {
		if !spot.lasting {
			errs = append(errs, spot.err)
		}
	}
	return join(errs)
}

// survey lists the inventory's pairs, and the desired ones if the manifests are loaded.
func (p *pass) survey(ctx context.Context) (survey, error) {
	if err := p.loadInventory(ctx); err != nil {
		return survey{}, err
	}
	var s survey
	scopes := p.surveyScopes(ctx, &s)
	p.list(ctx, scopes)
	p.seen.keepOnly(func(scope listScope) bool { _, listed := p.listings[scope]; return listed })
	for _, scope := range scopes {
		listed := p.listings[scope]
		if listed.err != nil {
			p.noteBlind(ctx, &s, scope.Pair, listed.err)
		}
		for _, obj := range listed.objects {
			if p.owner.Owns(obj) {
				s.members = append(s.members, obj)
			}
		}
	}
	if err := p.addStrays(ctx, &s); err != nil {
		return survey{}, err
	}
	slices.SortFunc(s.members, func(a, b *unstructured.Unstructured) int { return cluster.KeyOf(a).Compare(cluster.KeyOf(b)) })
	p.surveyPatched(ctx, &s)
	return s, nil
}

// addStrays counts as members the objects that an operation would adopt before anything else.
func (p *pass) addStrays(ctx context.Context, s *survey) error {
	if !p.adopts || p.desired == nil {
		return nil
	}
	if err := p.findStrays(ctx); err != nil {
		return err
	}
	listed := map[cluster.Key]bool{}
	for _, obj := range s.members {
		listed[cluster.KeyOf(obj)] = true
	}
	s.members = append(s.members, filter(p.scan.strays, func(obj *unstructured.Unstructured) bool { return !listed[cluster.KeyOf(obj)] })...)
	return nil
}

// noteBlind records a failed reading, unless the kind has gone since discovery was read. "Not found" alone does not
// prove that: the kind may live on in another version.
func (p *pass) noteBlind(ctx context.Context, s *survey, pair inventory.Pair, err *Error) {
	if apierrors.IsNotFound(err.Err) && p.kinds.isGone(ctx, pair.GroupKind()) {
		return
	}
	s.blind = append(s.blind, blindSpot{pair: pair, err: err, lasting: !err.mayPass()})
}

// surveyScopes reads a pair in the version that its manifests use, so that one listing serves for both purposes.
func (p *pass) surveyScopes(ctx context.Context, s *survey) []listScope {
	versions := map[inventory.Pair]string{}
	pairs := inventory.Contents{}
	if p.desired != nil {
		for _, t := range slices.Concat(p.desired.objects, p.desired.targets) {
			if pair := inventory.PairOf(t.key); t.unserved == nil && !t.implied && versions[pair] == "" && p.concerns(t) && p.forbidden(t) == nil {
				versions[pair] = t.gvk().Version
				pairs.Pairs = append(pairs.Pairs, pair)
			}
		}
	}
	var scopes []listScope
	for _, pair := range pairs.Union(p.inventory.Contents).Pairs {
		if version, ok := p.versionOf(ctx, pair, versions[pair], s); ok {
			scopes = append(scopes, listScope{Pair: pair, version: version})
		}
	}
	return scopes
}

// concerns reports whether the request may look where t is, without the inventory naming that place.
func (p *pass) concerns(t *target) bool {
	return t.position != position{} || t.ordinary() && p.request.Delete && !p.inventory.Exists()
}

// versionOf is false if the kind is gone, or is noted as a blind spot.
func (p *pass) versionOf(ctx context.Context, pair inventory.Pair, desired string, s *survey) (string, bool) {
	if desired != "" {
		return desired, true
	}
	resource, err := p.kinds.find(ctx, pair.GroupKind().WithVersion(""))
	if err != nil && err.Code != ErrKindNotServed {
		failure := newError(err.Layer, err.Code, fmt.Errorf("listing %s: %w", pair, err.Err))
		s.blind = append(s.blind, blindSpot{pair, failure, p.kinds.fresh})
	}
	return resource.GVK.Version, err == nil
}

func (p *pass) surveyPatched(ctx context.Context, s *survey) {
	type reading struct {
		key     cluster.Key
		version string
		obj     *unstructured.Unstructured
		err     error
	}
	var readings []reading
	for _, key := range p.inventory.Patched {
		if version, ok := p.versionOf(ctx, inventory.PairOf(key), "", s); ok {
			readings = append(readings, reading{key: key, version: version})
		}
	}
	for _, r := range inParallel(p.cfg.Concurrency, readings, func(r reading) reading {
		r.obj, r.err = p.get(ctx, r.key, r.version)
		return r
	}) {
		if r.err != nil {
			p.noteBlind(ctx, s, inventory.PairOf(r.key), requestError(LayerObserve, r.err).on(r.key))
			continue
		}
		if r.obj != nil && !p.owner.Owns(r.obj) {
			s.foreign = append(s.foreign, r.key)
		}
		if _, ours := lastWrite(r.obj, p.ownManager()); ours {
			s.patched = append(s.patched, r.obj)
		}
	}
}

// lastWrite returns when manager last changed obj, and whether it owns any of its fields. A nil object has none.
func lastWrite(obj *unstructured.Unstructured, manager string) (at time.Time, found bool) {
	if obj == nil {
		return at, false
	}
	// GetManagedFields would convert every entry's whole set of fields.
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "metadata", "managedFields")
	entries, _ := value.([]any)
	for _, item := range entries {
		if entry, _ := item.(map[string]any); entry["manager"] == manager {
			found = true
			text, _ := entry["time"].(string)
			if written, err := time.Parse(time.RFC3339, text); err == nil && written.After(at) {
				at = written
			}
		}
	}
	return at, found
}
