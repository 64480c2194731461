package sync

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/live"
	"github.com/syncline-io/syncline/sync/internal/schedule"
)

// groundwork caches the results that are computed from the whole application. Each step passes it to the next, so that
// a wave which waits, and so takes a step of its own, costs no more in a large application than in a small one.
type groundwork struct {
	// scopes say which kinds were namespaced when set was resolved. All else in the groundwork holds only for this set.
	set    *desired.Set
	scopes []kindScope

	schedule *schedule.Schedule
	// permitted is set once the project has been found to allow the operation's objects.
	permitted bool
	// reviewed is set once the manifests have been found to be those of the expected plan.
	reviewed bool
	// recordedAll is set once the kinds and namespaces of all the operation's objects have been sent to the inventory.
	recordedAll bool
	verdicts    *recentVerdicts
}

// kindScope is what discovery has said of a kind.
type kindScope struct {
	gvk        schema.GroupVersionKind
	namespaced bool
	unknown    *fault.Error
}

func scopeOf(ctx context.Context, kinds *live.Kinds, gvk schema.GroupVersionKind) kindScope {
	namespaced, unknown := kinds.Namespaced(ctx, gvk)
	return kindScope{gvk: gvk, namespaced: namespaced, unknown: unknown}
}

func (s kindScope) equal(other kindScope) bool {
	if s.unknown == nil || other.unknown == nil {
		return s == other
	}
	return s.unknown.Code == other.unknown.Code && s.unknown.Error() == other.unknown.Error()
}

// resolve returns the set of an earlier step if discovery still says the same of its kinds. Otherwise it starts over.
func (g *groundwork) resolve(
	ctx context.Context, source *desired.Source, req *desired.Request, kinds *live.Kinds, whyLeaveOut func(*desired.Object) string,
) (_ *desired.Set, err error) {
	changed := func(before kindScope) bool { return !before.equal(scopeOf(ctx, kinds, before.gvk)) }
	if g.set != nil && !slices.ContainsFunc(g.scopes, changed) {
		return g.set, nil
	}
	*g = groundwork{}
	asked := map[schema.GroupVersionKind]kindScope{}
	g.set, err = desired.Resolve(source, req, func(gvk schema.GroupVersionKind) (bool, *fault.Error) {
		scope, known := asked[gvk]
		if !known {
			scope = scopeOf(ctx, kinds, gvk)
			asked[gvk], g.scopes = scope, append(g.scopes, scope)
		}
		return scope.namespaced, scope.unknown
	})
	if err == nil {
		g.set = g.set.LeaveOut(whyLeaveOut)
	}
	return g.set, err
}

// layOut is [schedule.Resume] for the groundwork's set, unless an earlier step has laid out the same outline.
func (g *groundwork) layOut(req *desired.Request, outline schedule.Outline) (*schedule.Schedule, bool) {
	if g.schedule != nil && g.schedule.Outline().Equal(outline) {
		return g.schedule, true
	}
	laidOut, same := schedule.Resume(g.set, req, outline)
	if same {
		g.schedule = laidOut
	}
	return laidOut, same
}
