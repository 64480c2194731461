package decide

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// This file is about the owner reference to the application's owner. The garbage collector deletes by that reference
// and ignores protections, so only an object that the application's deletion would delete without asking may have it.

// outlivesOwner reports whether an object's annotations, or the application's options, keep it from being
// deleted with the owner.
func outlivesOwner(obj *unstructured.Unstructured, application options.Set) bool {
	given, kind, spec := options.Effective{Application: application, Resource: object.OwnOptions(obj)}, object.KindOf(obj), object.HookSpec(obj)
	deletion := given.Get(options.Delete)
	needsConsent := kind == object.CRD || spec.Hook && object.HoldsData(kind) && !hooks.StatesDeletePolicy(object.Annotations(obj))
	return deletion.Value != options.True || given.Get(options.Prune).Value == options.Confirm || !given.Resource.Understood() ||
		keptByHelm(obj) || spec.Skip || needsConsent && deletion.Level != options.Resource
}

// holdsSurvivor reports whether obj is a Namespace or CRD that holds a desired object which must outlive
// the application's owner.
func (j *Judge) holdsSurvivor(obj *unstructured.Unstructured) bool {
	if !object.IsContainer(object.KindOf(obj)) || j.set == nil {
		return false
	}
	inside := object.ContentOf(obj)
	return slices.ContainsFunc(j.set.Objects, func(o *desired.Object) bool { return inside(o.Key) && outlivesOwner(o.Body, j.request.Options) })
}

// goesWithOwner reports whether the object is to have an owner reference to the application's owner. The hooks of a
// deletion do not: while the owner is deleted in the foreground, the garbage collector would delete them as they start.
func (c Decider) goesWithOwner(d *Decision) bool {
	return !c.Request.Delete && !outlivesOwner(c.withLastingProtection(d), c.Request.Options) && !c.Judge.holdsSurvivor(d.Object.Body) &&
		!slices.ContainsFunc(c.App.Owner.Controller.Others(d.kept()), tracking.Controls)
}

// kept returns the live object that the write changes, or nil if it makes a new one.
func (d *Decision) kept() *unstructured.Unstructured {
	if d.Action == Recreate {
		return nil
	}
	return d.Current()
}

// withLastingProtection returns the manifest with the protecting annotations that others have added to the live object,
// if the write leaves those in place.
func (c Decider) withLastingProtection(d *Decision) *unstructured.Unstructured {
	o, obj := d.Object, d.Object.Body
	if !o.CreateOnly() && o.Is(options.Replace) {
		return obj
	}
	for _, key := range []string{options.SyncAnnotation, helmResourcePolicy} {
		added := tracking.Annotation(d.kept(), key)
		if added == "" || tracking.Annotation(obj, key) != "" || ownsAnnotation(d.Live, c.App.FieldManager, key) {
			continue
		}
		annotations := object.Annotations(obj)
		if annotations == nil {
			annotations = map[string]string{}
		}
		annotations[key], obj = added, object.WithOwnMetadata(obj)
		obj.SetAnnotations(annotations)
	}
	return obj
}

// withOwner returns the manifest with the owner references that it is to have, which both ways of applying then treat
// like any other field. It also sets d.Disown if the live object has a reference that must be removed.
func (c Decider) withOwner(d *Decision, manifest *unstructured.Unstructured) *unstructured.Unstructured {
	controller := c.App.Owner.Controller
	if controller == nil || d.Patched || d.Object.Implied {
		return manifest
	}
	owned := c.goesWithOwner(d)
	if current := d.kept(); current != nil {
		wanted, present := controller.References(current, owned), current.GetOwnerReferences()
		if left := slices.DeleteFunc(slices.Clone(present), func(reference metav1.OwnerReference) bool {
			return !slices.ContainsFunc(wanted, func(other metav1.OwnerReference) bool { return other.UID == reference.UID })
		}); len(left) < len(present) {
			d.Disown = ownersPatch(current, left)
		}
	}
	if references, differs := controller.Amend(manifest, owned); differs {
		manifest = object.WithOwnMetadata(manifest)
		manifest.SetOwnerReferences(references)
	}
	return manifest
}

// markToDisown makes the removal of an owner reference the decision's write, if the apply has nothing else to do.
func (d *Decision) markToDisown() {
	if d.Disown != nil && d.Action == Unchanged {
		d.Write.Patch, d.Disown = d.Disown, nil
		d.set(Mark, ByClientSideApply, "it must not go with the application's owner, so its owner reference is removed")
	}
}

// ownersPatch is the merge patch that sets the owner references of an object. It fails if the object has
// changed since it was read.
func ownersPatch(current *unstructured.Unstructured, references []metav1.OwnerReference) []byte {
	if len(references) == 0 {
		references = nil
	}
	patch, _ := json.Marshal(map[string]any{"metadata": map[string]any{ // references always encode
		"resourceVersion": current.GetResourceVersion(), "ownerReferences": references,
	}})
	return patch
}

// Disowned returns the objects that must lose their reference to the application's owner, and that no write of the
// request changes: kept objects, and hooks that do not run or are left from earlier runs.
func (j *Judge) Disowned(found Removals) (objects []*unstructured.Unstructured) {
	if j.app.Owner.Controller == nil {
		return nil
	}
	judged := map[cluster.Key]bool{}
	for _, r := range found.All {
		judged[r.Key] = true
		if r.Disown {
			objects = append(objects, r.Live)
		}
	}
	for _, obj := range found.Members {
		if !judged[cluster.KeyOf(obj)] && object.HookSpec(obj).Hook && j.mayDisown(obj) && j.isProtected(obj) {
			objects = append(objects, obj)
		}
	}
	return objects
}

// disowns reports whether an object that is not desired stays, and so has to lose its reference to the application's owner.
func (j *Judge) disowns(r *Removal) bool {
	return !r.Scheduled() && !r.Release && j.mayDisown(r.Live) && (j.request.Delete || j.isProtected(r.Live))
}

// mayDisown reports whether a live object has a reference to the application's owner, and the request may change the object.
func (j *Judge) mayDisown(obj *unstructured.Unstructured) bool {
	controller := j.app.Owner.Controller
	if controller == nil || object.IsTerminating(obj) || !j.request.Selects(cluster.KeyOf(obj)) {
		return false
	}
	_, referenced := controller.Amend(obj, false)
	return referenced
}

func (j *Judge) isProtected(obj *unstructured.Unstructured) bool {
	manifest := j.set.Get(cluster.KeyOf(obj))
	return outlivesOwner(obj, j.request.Options) || j.holdsSurvivor(obj) || manifest != nil && outlivesOwner(manifest.Body, j.request.Options)
}
