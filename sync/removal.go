package sync

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/crd"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
)

const (
	helmResourcePolicy = "helm.sh/resource-policy"
	pruningIsOff       = "pruning is off"
)

// removal is an object of the application's that is not desired, with the verdict on it.
type removal struct {
	key     cluster.Key
	live    *unstructured.Unstructured
	options options.Effective
	wave    int
	// release is set for an object that was only patched. Our fields go, and it stays.
	release bool
	last    bool
	confirm bool

	// keep says why the object stays. It is empty for one that is to go.
	keep string
	// expected is set if the object's staying is no drift, because no sync could ever remove it as things are.
	expected bool
}

// removalSet is the outcome of looking for what is not desired.
type removalSet struct {
	survey
	all []*removal
}

// due returns the removals that the request carries out.
func (s removalSet) due() []*removal {
	return filter(s.all, func(r *removal) bool { return r.keep == "" })
}

func (r *removal) stays(expected bool, format string, args ...any) {
	if r.keep == "" {
		r.keep, r.expected = fmt.Sprintf(format, args...), expected
	}
}

// findRemovals judges everything that the application has and does not desire.
func (p *pass) findRemovals(ctx context.Context) (removalSet, error) {
	if err := p.loadDesired(ctx); err != nil {
		return removalSet{}, err
	}
	s, err := p.survey(ctx)
	if err != nil {
		return removalSet{}, err
	}
	set := removalSet{survey: s}
	for _, obj := range s.members {
		if p.isUndesired(obj) {
			set.all = append(set.all, p.judge(obj, false))
		}
	}
	for _, obj := range s.patched {
		if p.isUndesired(obj) && !p.owner.Owns(obj) {
			set.all = append(set.all, p.judge(obj, true))
		}
	}
	if !p.request.Delete {
		p.dropAliases(ctx, &set)
	}
	p.applyRequest(set)
	p.protectDefinitions(set)
	if err := p.protectNamespaces(ctx, set); err != nil {
		return removalSet{}, err
	}
	return set, nil
}

func (p *pass) isUndesired(obj *unstructured.Unstructured) bool {
	key, spec := cluster.KeyOf(obj), specOf(obj)
	manifest := p.desired.byKey[key]
	if p.request.Delete {
		return !p.startedHere(obj) || !spec.Hook
	}
	// While a kind's scope is unknown, so is which of its objects are desired.
	return manifest == nil && !spec.Hook && !p.desired.unscoped[key.GroupKind()]
}

// startedHere reports whether this operation marked obj.
func (p *pass) startedHere(obj *unstructured.Unstructured) bool {
	return strings.HasPrefix(tracking.Annotation(obj, tracking.RunAnnotation), p.id+"/")
}

// dropAliases takes out the members that are a desired object seen through another API group.
func (p *pass) dropAliases(ctx context.Context, set *removalSet) {
	groupless := func(key cluster.Key) cluster.Key { key.Group = ""; return key }
	namesakes := map[cluster.Key][]*removal{}
	for _, r := range set.all {
		namesakes[groupless(r.key)] = append(namesakes[groupless(r.key)], r)
	}
	twins := filter(p.desired.objects, func(t *target) bool { return namesakes[groupless(t.key)] != nil })
	p.observe(ctx, twins)
	aliases := map[*unstructured.Unstructured]bool{}
	for _, t := range twins {
		for _, r := range namesakes[groupless(t.key)] {
			if t.unreadable != nil {
				r.stays(false, "it may be the same object as %s, which cannot be read", t.key)
			} else if t.live != nil && t.live.GetUID() == r.live.GetUID() {
				aliases[r.live] = true
			}
		}
	}
	set.all = filter(set.all, func(r *removal) bool { return !aliases[r.live] })
	set.members = filter(set.members, func(obj *unstructured.Unstructured) bool { return !aliases[obj] })
}

// judge decides on one object by what it says of itself. It is asked again if the object changes before it goes.
func (p *pass) judge(obj *unstructured.Unstructured, release bool) *removal {
	spec := specOf(obj)
	own, _ := options.ParseResource(annotationsOf(obj)) // a bad value makes the set not understood
	r := &removal{
		key: cluster.KeyOf(obj), live: obj, wave: spec.Wave, release: release,
		options: options.Effective{Application: p.options, Resource: own},
	}
	guard := r.options.Get(p.guardOption())
	r.last = r.options.Get(options.PruneLast).IsTrue() && !p.request.Delete
	r.confirm = guard.Value == options.Confirm || p.request.Delete && p.asksConfirmation(r)

	manifest := p.desired.byKey[r.key]
	switch {
	case spec.Skip || manifest != nil && manifest.spec.Skip:
		r.stays(true, "it is marked Skip")
	case !own.Understood():
		r.stays(false, "its options hold something unknown or invalid, which may be meant to protect it")
	case guard.Value == options.False:
		r.stays(false, "its deletion is switched off")
	case release:
	case keptByHelm(obj):
		r.stays(false, "it has the annotation %s: keep", helmResourcePolicy)
	case len(obj.GetOwnerReferences()) > 0:
		r.stays(true, "it has an owner, whose controller decides when it goes")
	case r.key.GroupKind() == crd.GVK.GroupKind() && guard.Level != options.Resource:
		r.stays(true, "deleting a CRD deletes all its objects, so it needs %s=true in its own sync options", guard.Name)
	}
	return r
}

func keptByHelm(obj *unstructured.Unstructured) bool {
	return strings.EqualFold(strings.TrimSpace(tracking.Annotation(obj, helmResourcePolicy)), "keep")
}

// guardOption is the option that governs the request's deletions.
func (p *pass) guardOption() options.Name {
	if p.request.Delete {
		return options.Delete
	}
	return options.Prune
}

func (p *pass) asksConfirmation(r *removal) bool {
	manifest := p.desired.byKey[r.key]
	return r.options.Get(options.Prune).Value == options.Confirm ||
		manifest != nil && manifest.options.Get(options.Delete).Value == options.Confirm
}

// applyRequest keeps what the request does not ask to remove.
func (p *pass) applyRequest(set removalSet) {
	for _, r := range set.all {
		switch {
		case p.request.Delete:
		case !p.request.Prune:
			r.stays(false, pruningIsOff)
		case !p.request.selects(r.key):
			r.stays(false, "it is not selected")
		}
	}
}

func (p *pass) removalTask(r *removal) Task {
	task := Task{Object: r.key, Action: ActionDelete, Command: CommandDelete, Reason: "no longer desired"}
	task.Options = r.options.Explain(p.guardOption())
	if p.request.Delete {
		task.Reason = "the application is deleted"
	}
	switch {
	case r.keep != "":
		task.Action, task.Command, task.Reason = ActionKeep, "", r.keep
		task.NeedsPrune = r.keep == pruningIsOff && p.request.selects(r.key)
		return task
	case r.release:
		task.Action, task.Command = ActionRelease, CommandServerSideApply
		task.Reason += "; it was only patched, so it stays without the application's fields"
	case isTerminating(r.live):
		task.Command, task.Reason = "", "it is already being deleted"
	default:
		task.Options = append(task.Options, r.options.Explain(options.PrunePropagationPolicy)...)
	}
	if !p.request.Delete {
		task.Options = append(task.Options, r.options.Explain(options.PruneLast)...)
	}
	task.NeedsConfirmation = p.unconfirmed(r)
	return task
}

func (p *pass) unconfirmed(r *removal) bool {
	return r.confirm && !p.confirmed() && !isTerminating(r.live)
}
