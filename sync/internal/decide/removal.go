package decide

import (
	"slices"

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

// Removal is an object of the application's that is not desired, with the verdict on it.
type Removal struct {
	Deletion
	Verdict
	Key cluster.Key
	// Options are the application's and the live object's.
	Options options.Effective
	Wave    int
	// DependsOn are the objects that this one depends on, and so is removed before.
	DependsOn []cluster.Key
	// Hook is set for a hook, and Last for an object that is pruned after every wave.
	Hook, Last bool
	// Disown is set for an object that stays, and so has to lose its reference to the application's owner.
	Disown bool
}

// Due reports whether the object is to be removed now.
func (r *Removal) Due() bool { return r.Keep == "" }

// Scheduled reports whether the object is to be removed now, or as soon as the operation has made it unused.
func (r *Removal) Scheduled() bool { return r.Due() || r.PutOff() }

// NeedsPrune reports whether the object stays only because the request does not prune.
func (r *Removal) NeedsPrune() bool { return r.Keep == pruningIsOff }

// Guard returns the value of the sync option that governs the removal.
func (r *Removal) Guard() []options.Value { return r.Options.Explain(r.Purpose.guardOption()) }

// Write describes a removal that is Scheduled, for the project and the caller's own check.
func (r *Removal) Write() Write {
	if r.Release {
		return Write{Object: r.Key, Action: Release, Live: r.Live}
	}
	return Write{Object: r.Key, Action: Delete, Live: r.Live}
}

// Removals is all that the application has in the cluster, and the verdicts on what it does not desire.
type Removals struct {
	live.Snapshot
	All []*Removal
}

// Due returns the objects that are to be removed now.
func (s Removals) Due() []*Removal { return lists.Filter(s.All, (*Removal).Due) }

// Scheduled returns the objects that the operation is to remove.
func (s Removals) Scheduled() []*Removal { return lists.Filter(s.All, (*Removal).Scheduled) }

// Removals judges everything that the application has and does not desire.
func (j *Judge) Removals() (Removals, error) {
	snapshot, err := j.snapshot()
	if err != nil {
		return Removals{}, err
	}
	found := Removals{Snapshot: snapshot}
	generated := j.generatedHooks()
	for _, obj := range snapshot.Members {
		if j.isUndesired(obj, generated) {
			found.All = append(found.All, j.Rejudge(Deletion{Live: obj}))
		}
	}
	for _, obj := range snapshot.Patched {
		if j.isUndesired(obj, nil) && !j.app.Owner.Owns(obj) && !object.HookSpec(obj).Hook {
			found.All = append(found.All, j.Rejudge(Deletion{Live: obj, Release: true}))
		}
	}
	if i := slices.IndexFunc(found.All, func(r *Removal) bool { return r.Err != nil }); i >= 0 {
		return Removals{}, fault.Join(found.All[i].Err)
	}
	if !j.request.Delete {
		j.dropAliases(&found)
	}
	return found, nil
}

// Rejudge judges one object that is not desired, in its present state. The Purpose is ToPrune, or ToUninstall in a deletion.
func (j *Judge) Rejudge(d Deletion) *Removal {
	d.Purpose = ToPrune
	if j.request.Delete {
		d.Purpose = ToUninstall
	}
	spec := object.HookSpec(d.Live)
	given := options.Effective{Application: j.request.Options, Resource: object.OwnOptions(d.Live)}
	r := &Removal{
		Deletion: d, Verdict: j.MayDelete(d), Key: cluster.KeyOf(d.Live), Options: given, DependsOn: object.DependsOn(d.Live),
		Wave: spec.Wave, Hook: spec.Hook, Last: given.Get(options.PruneLast).IsTrue() && !j.request.Delete,
	}
	r.Disown = j.disowns(r)
	return r
}

// generatedHooks returns the keys, with names such as "migrate-*", of the desired hooks whose names are generated.
func (j *Judge) generatedHooks() map[cluster.Key]bool {
	keys := map[cluster.Key]bool{}
	for _, o := range j.set.Objects {
		if o.Written.GetName() == "" {
			keys[o.Key] = true
		}
	}
	return keys
}

func (j *Judge) isUndesired(obj *unstructured.Unstructured, generated map[cluster.Key]bool) bool {
	key := cluster.KeyOf(obj)
	switch {
	case j.request.Delete: // all but the deletion's own hooks
		return !j.runsBeforeItsRemoval(key) && (!StartedBy(j.request, obj) || !object.HookSpec(obj).Hook)
	case j.set.Get(key) != nil || j.set.Unscoped(key.GroupKind()):
		return false
	default:
		key.Name = obj.GetGenerateName() + "*"
		return !generated[key] || !object.HookSpec(obj).Hook
	}
}

// runsBeforeItsRemoval reports whether a deletion runs an object as a hook before it would delete that object.
// Namespaces and CRDs are deleted after the PostDelete hooks.
func (j *Judge) runsBeforeItsRemoval(key cluster.Key) bool {
	manifest := j.set.Get(key)
	return manifest != nil && (slices.Contains(manifest.Spec.Phases, hooks.PreDelete) ||
		slices.Contains(manifest.Spec.Phases, hooks.PostDelete) && object.IsContainer(key.GroupKind()))
}

// dropAliases takes out of found the objects that are in fact a desired object, served through another API group.
func (j *Judge) dropAliases(found *Removals) {
	groupless := func(key cluster.Key) cluster.Key { key.Group = ""; return key }
	namesakes := map[cluster.Key][]*Removal{}
	for _, r := range found.All {
		namesakes[groupless(r.Key)] = append(namesakes[groupless(r.Key)], r)
	}
	twins := lists.Filter(j.set.Objects, func(o *desired.Object) bool { return namesakes[groupless(o.Key)] != nil })
	if len(twins) == 0 {
		return
	}
	aliases := map[*unstructured.Unstructured]bool{}
	for i, seen := range j.observe(twins) {
		for _, r := range namesakes[groupless(twins[i].Key)] {
			if seen.Unreadable != nil && r.Scheduled() {
				r.Verdict = drift("it may be the same object as %s, which cannot be read", twins[i].Key)
			} else if seen.Live != nil && seen.Live.GetUID() == r.Live.GetUID() {
				aliases[r.Live] = true
			}
		}
	}
	found.All = lists.Filter(found.All, func(r *Removal) bool { return !aliases[r.Live] })
	found.Members = lists.Filter(found.Members, func(obj *unstructured.Unstructured) bool { return !aliases[obj] })
	found.Strays = lists.Filter(found.Strays, func(obj *unstructured.Unstructured) bool { return !aliases[obj] })
}
