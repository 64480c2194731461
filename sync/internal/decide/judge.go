package decide

import (
	"context"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/live"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// Purpose is what an object would be deleted for.
type Purpose int

// The purposes.
const (
	// ToPrune removes an object that is no longer desired, and ToUninstall one of an application that is deleted.
	ToPrune Purpose = iota + 1
	ToUninstall
	// ToForce recreates an object because Force or ExpandClaims is set, and ToRebind a binding whose roleRef has changed.
	ToForce
	ToRebind
	// ToReplaceHook frees a hook's name before it runs, and ToCleanUpHook deletes a hook when its operation ends.
	ToReplaceHook
	ToCleanUpHook
	// toTakeAlong asks about an object that would be deleted with the Namespace or CRD that holds it.
	toTakeAlong
)

func (p Purpose) removes() bool   { return p == ToPrune || p == ToUninstall }
func (p Purpose) recreates() bool { return p == ToForce || p == ToRebind || p == ToReplaceHook }
func (p Purpose) byHookPolicy() bool {
	return p == ToReplaceHook || p == ToCleanUpHook
}

// Deletion is the question that is put to a Judge.
type Deletion struct {
	Purpose Purpose
	Live    *unstructured.Unstructured
	// Desired is the object that is to take Live's place, for the purposes that recreate.
	Desired *desired.Object
	// Policy is the delete policy whose condition is met, for ToCleanUpHook.
	Policy hooks.DeletePolicy
	// Release is set for someone else's object, which loses only the application's fields and is never deleted.
	Release bool
}

// Verdict is a Judge's answer.
type Verdict struct {
	// Keep says why the object stays, as a sentence that can follow "because". It is empty if the object is to be removed.
	Keep string
	// Expected is set if the object's staying is no drift, because no sync could remove it as things are.
	Expected bool
	// Use is set if the object stays only because a workload or a pod refers to it, or another object depends on it.
	Use *Use
	// Err is set if the operation cannot just go on without the deletion, or the question could not be answered.
	Err *fault.Error
	// NeedsConfirmation is set for an object that is deleted only after a confirmation.
	NeedsConfirmation bool

	permit *Permit
}

// Permit allows one delete request. Only [Judge.MayDelete] makes one.
type Permit struct {
	live         *unstructured.Unstructured
	propagation  metav1.DeletionPropagation
	sparesClaims bool
}

// Permit returns the permit for the delete request, or nil if no such request is to be sent now.
func (v Verdict) Permit() *Permit {
	if v.NeedsConfirmation {
		return nil
	}
	return v.permit
}

// Resends reports whether the object is already being deleted, and is to be deleted again with another propagation.
func (v Verdict) Resends() bool { return v.permit != nil && object.IsTerminating(v.permit.live) }

// Object returns the object as it was judged. The permit is void once the object has changed.
func (p *Permit) Object() *unstructured.Unstructured { return p.live }

// Propagation says what happens to the object's dependents.
func (p *Permit) Propagation() metav1.DeletionPropagation { return p.propagation }

// SparesClaims reports whether the object is a StatefulSet that must be removed from its PVCs' owners before it is deleted.
func (p *Permit) SparesClaims() bool { return p.sparesClaims }

// Surroundings is what a Judge reads to find out what a deletion would affect. A [live.Reader] is one.
type Surroundings interface {
	Snapshot(ctx context.Context, set *desired.Set) (live.Snapshot, *fault.Error)
	Observe(ctx context.Context, set *desired.Set, objects []*desired.Object) []live.Observation
	Neighbours(ctx context.Context) (map[string]cluster.Key, error)
	Pods(ctx context.Context, namespace string) ([]unstructured.Unstructured, error)
}

// Judge rules on deletions. It reads each part of its Surroundings at most once, and only if a verdict depends on
// it, so make a new Judge when the cluster may have changed. It is safe for concurrent use.
type Judge struct {
	app     *Application
	request *desired.Request
	// set is nil if the manifests could not be read.
	set *desired.Set

	snapshot   func() (live.Snapshot, *fault.Error)
	observe    func([]*desired.Object) []live.Observation
	neighbours func() (map[string]cluster.Key, error)
	usage      func() *usage
	claims     *lists.Memo[struct{}, map[cluster.Key]*unstructured.Unstructured]
	followers  followerFinder
	// dependedOn returns the verdicts on the objects that others depend on. It is nil in the Judge that works those out.
	dependedOn func() map[cluster.Key]Verdict
}

// NewJudge returns a Judge whose reads end with ctx. The set is nil if the manifests could not be read.
func NewJudge(ctx context.Context, app *Application, req *desired.Request, set *desired.Set, around Surroundings) *Judge {
	j := &Judge{app: app, request: req, set: set}
	j.snapshot = sync.OnceValues(func() (live.Snapshot, *fault.Error) { return around.Snapshot(ctx, set) })
	j.observe = func(objects []*desired.Object) []live.Observation { return around.Observe(ctx, set, objects) }
	j.neighbours = sync.OnceValues(func() (map[string]cluster.Key, error) { return around.Neighbours(ctx) })
	j.usage = sync.OnceValue(func() *usage {
		snapshot, _ := j.snapshot() // the guard has looked at the error
		return newUsage(set, snapshot, func(namespace string) ([]unstructured.Unstructured, error) { return around.Pods(ctx, namespace) })
	})
	j.claims = &lists.Memo[struct{}, map[cluster.Key]*unstructured.Unstructured]{}
	j.followers = newFollowerFinder(set, j.snapshot, j.observe)
	withoutDependents := *j
	j.dependedOn = sync.OnceValue(withoutDependents.findHolds)
	return j
}

// candidate is a Deletion with what the guards read from it.
type candidate struct {
	Deletion
	key  cluster.Key
	spec hooks.Spec
	// options are the application's and the live object's.
	options options.Effective
	// follows is set for an object that would go with another. Only desired workloads then count as its users, since any
	// other may go with that object too.
	follows bool
}

func newCandidate(req *desired.Request, set *desired.Set, d Deletion) candidate {
	c := candidate{
		Deletion: d, key: cluster.KeyOf(d.Live), spec: object.HookSpec(d.Live),
		options: options.Effective{Application: req.Options, Resource: object.OwnOptions(d.Live)},
	}
	if c.Desired == nil {
		c.Desired = set.Get(c.key)
	}
	return c
}

// MayDelete judges every deletion that the engine makes: a prune, the deletion of the application, a recreation, and
// the replacement and clean-up of a hook. The first guard that objects decides.
func (j *Judge) MayDelete(d Deletion) Verdict {
	c := newCandidate(j.request, j.set, d)
	for _, guard := range []func(*Judge, candidate) Verdict{
		(*Judge).guardOwnership, (*Judge).guardAnnotations, (*Judge).guardDataOfHooks, (*Judge).guardProtection,
		(*Judge).guardUnconfirmed, (*Judge).guardData, (*Judge).guardRequest, (*Judge).guardContents, (*Judge).guardNamespace,
		(*Judge).guardFollowers, (*Judge).guardNeeds,
	} {
		if verdict := guard(j, c); verdict.Keep != "" {
			return verdict
		}
	}
	return Verdict{NeedsConfirmation: j.needsConfirmation(c), permit: j.permit(c)}
}

// permit returns the Permit for a deletion that no guard objects to. It is nil for an object that is only released, or
// that is already being deleted and needs no second request.
func (j *Judge) permit(c candidate) *Permit {
	p := &Permit{live: c.Live, propagation: j.propagation()}
	switch {
	case c.Release:
		return nil
	case object.IsTerminating(c.Live):
		// A foreground deletion waits for every dependent. A later request with another policy ends that wait.
		if !object.HasFinalizer(c.Live, metav1.FinalizerDeleteDependents) || p.propagation == metav1.DeletePropagationForeground {
			return nil
		}
	case c.Purpose.recreates() && c.key.GroupKind() == object.StatefulSet && keepsPods(c.Desired, c.Live):
		p.propagation = metav1.DeletePropagationOrphan
	case c.Purpose.recreates() && c.key.GroupKind() == object.StatefulSet:
		// Pods that the new selector misses would block the new StatefulSet, which needs their names.
		p.propagation, p.sparesClaims = metav1.DeletePropagationBackground, true
	case c.Purpose == ToForce || c.Purpose == ToRebind:
		p.propagation = metav1.DeletePropagationBackground
	}
	return p
}

func (j *Judge) propagation() metav1.DeletionPropagation {
	switch j.request.Option(options.PrunePropagationPolicy).Value {
	case options.Background:
		return metav1.DeletePropagationBackground
	case options.Orphan:
		return metav1.DeletePropagationOrphan
	default:
		return metav1.DeletePropagationForeground
	}
}

// keepsPods reports whether a new StatefulSet will adopt the pods of the one that it replaces.
func keepsPods(successor *desired.Object, current *unstructured.Unstructured) bool {
	selector := object.PodSelector(successor.Body)
	return selector != nil && selector.Matches(object.PodLabels(current))
}

// needsConfirmation reports whether the object, or one that would be deleted with it, asks for a confirmation
// that the request lacks.
func (j *Judge) needsConfirmation(c candidate) bool {
	if j.request.Confirmed || object.IsTerminating(c.Live) {
		return false
	}
	following, _ := j.followers.find(c, j.permit(c)) // guardFollowers has looked at the error
	followerAsks := func(obj *unstructured.Unstructured) bool {
		return newCandidate(j.request, j.set, Deletion{Purpose: c.Purpose, Live: obj}).asksForConfirmation()
	}
	return c.asksForConfirmation() || slices.ContainsFunc(following, followerAsks) ||
		slices.ContainsFunc(j.verdictsInside(c), func(inner content) bool { return inner.NeedsConfirmation })
}

func (c candidate) asksForConfirmation() bool {
	switch {
	case c.Purpose == ToPrune:
		return c.options.Get(options.Prune).Value == options.Confirm
	case c.Purpose == ToUninstall || c.Purpose == ToForce && !c.forcesItself():
		return confirmsEither(c.options) || c.Desired != nil && confirmsEither(c.Desired.Options)
	default:
		return false
	}
}

func confirmsEither(given options.Effective) bool {
	return given.Get(options.Prune).Value == options.Confirm || given.Get(options.Delete).Value == options.Confirm
}

// forcesItself reports whether the object has Force=true in its own sync options. If it has a manifest, only that counts.
func (c candidate) forcesItself() bool {
	own := c.options.Resource
	if c.Desired != nil {
		own = c.Desired.Own
	}
	return options.Effective{Resource: own}.Get(options.Force).IsTrue()
}
