package decide

import (
	"context"
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/internal/crd"
	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/live"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// Server is what a Decider asks where it cannot tell by itself what an apply would do.
type Server interface {
	// Schemas returns nil if the cluster publishes none for the group version.
	Schemas(ctx context.Context, gv schema.GroupVersion) *diff.Schemas
	// CustomSchema returns the schema that a custom object will be held to, or nil if that is not known.
	CustomSchema(ctx context.Context, o *desired.Object) *crd.Schema
	// DryRunner sends dry runs just as the decision's write would be sent.
	DryRunner(d *Decision) diff.DryRunner
}

// Decider makes the decisions of one request. It is safe for concurrent use.
type Decider struct {
	App     *Application
	Request *desired.Request
	Judge   *Judge
	Server  Server
	Reader  *live.Reader
	Config  *Config
	// Writing is set for decisions that are about to be sent. They rest only on what is in the cluster.
	Writing bool
	// ConfirmAll has the server confirm every difference, for a call whose point is to show them.
	ConfirmAll bool
	// Waits reports whether an object has dependencies in its stage. Its write then gets the operation's annotation, by
	// which a later step knows that it is done.
	Waits func(*desired.Object) bool
	// Memory, unless nil, keeps the decisions for later calls that have the same Terms.
	Memory *Memory
	Terms  Terms
}

// Decide says what to do about one object.
func (c Decider) Decide(ctx context.Context, o *desired.Object, seen live.Observation) *Decision {
	d := &Decision{Object: o, Observation: seen}
	switch {
	case o.Implied && c.Request.NamespaceMetadata == nil && (seen.Current() != nil || apierrors.IsForbidden(seen.Unreadable.Unwrap())):
		// If the account may not read the destination namespace, the namespace is assumed to exist.
		d.set(Unchanged, "", "exists")
	case seen.Unreadable != nil:
		d.Unknown = seen.Unreadable
	case inventory.IsRecord(seen.Live) || inventory.IsRecord(o.Body):
		d.Unknown = o.Fault(fault.Newf(fault.Inventory, fault.NotOwned,
			"this is the inventory or the history of an application, which no manifest may change: rename the object, or remove it from the manifests"))
	case o.CreateOnly() && seen.Current() != nil && (!o.Spec.Hook || !WrittenBy(c.Request, o, seen.Live)):
		c.leaveAsCreated(d)
	case o.Spec.Hook && !c.admitHook(d):
	case replacesPatched(o) && seen.Current() != nil && !c.App.created(seen.Live):
		d.Unknown = o.Fault(fault.Newf(fault.Options, fault.NotOwned, "its sync options ask to patch someone else's object, "+
			"but Replace=true on the application would overwrite that: add Replace=false to its sync options"))
	default:
		c.compare(ctx, d)
		if d.Unknown == nil {
			c.chooseAction(d)
			c.markIfWaiting(ctx, d)
			d.markToDisown()
			c.expandClaims(ctx, d)
			d.checkReplacementFits()
			c.checkPermission(d)
		}
	}
	if result := d.Diff(); d.Action == Unchanged && !result.Modified() && len(result.Ignored) == 0 {
		d.Compact()
	}
	c.remember(d)
	return d
}

// markIfWaiting adds the operation's annotation to the write of an object with dependencies in its stage. Without a
// difference, the write would not have it.
func (c Decider) markIfWaiting(ctx context.Context, d *Decision) {
	if c.waits(d) && (d.Action == Mark || d.Action == Replace) && !d.Diff().Modified() {
		*d = Decision{Object: d.Object, Observation: d.Observation, marksRun: true}
		c.compare(ctx, d)
		if d.Unknown == nil {
			c.chooseAction(d)
		}
	}
}

func (c Decider) waits(d *Decision) bool { return c.Waits != nil && !d.Patched && c.Waits(d.Object) }

// AfterInvalid decides again, now that the server has rejected the write of d as invalid. The action stays the same
// unless Force lets the object be recreated.
func (c Decider) AfterInvalid(d *Decision) *Decision {
	again := *d
	if (d.Action == Update || d.Action == Replace) && c.forces(d) && c.recreate(&again, ToForce, refusedInPlace) {
		again.checkReplacementFits()
		c.checkPermission(&again)
	}
	return &again
}

// The reasons for a recreation by Force.
const (
	refusedInPlace  = "the server refuses to change it in place"
	recreatedAlways = "recreated by every sync"
)

// forces reports whether the object's own option, or else the request, asks to recreate what cannot be changed.
func (c Decider) forces(d *Decision) bool {
	force := d.Object.Options.Get(options.Force)
	if force.Level == options.Resource {
		return force.IsTrue() && !d.Patched
	}
	return c.Request.Force && !d.Patched && !d.Object.Implied
}

// alwaysRecreates reports whether every sync is asked to delete and create the object.
func (c Decider) alwaysRecreates(d *Decision) bool {
	return d.Object.Is(options.Replace) && c.forces(d) && !object.IsContainer(d.Object.Key.GroupKind())
}

func (c Decider) chooseAction(d *Decision) {
	o, result := d.Object, d.Diff()
	leftAlone := !result.Modified() && !o.Spec.Hook && c.Request.Option(options.ApplyOutOfSyncOnly).IsTrue()
	writesBack := len(result.Ignored) > 0 && !o.Is(options.RespectIgnoreDifferences)
	switch {
	case d.Action == Recreate: // a hook's earlier object is deleted first
	case d.Current() == nil && (o.Is(options.Replace) || o.CreateOnly()): // unlike an apply, a create cannot overwrite
		d.set(Create, ByCreate, d.WhyAbsent())
	case d.Current() == nil:
		c.chooseApply(d, Create, d.WhyAbsent())
	case c.alwaysRecreates(d) && WrittenBy(c.Request, o, d.Live):
		d.set(Unchanged, "", "already recreated by this operation")
	case c.chooseRecreation(d, leftAlone):
	case o.Is(options.Replace) && !leftAlone:
		d.set(Replace, ByReplace, DescribeChanges(result.Changes)+d.describeOverwritten())
	case result.Modified() && o.Spec.Hook:
		c.chooseApply(d, Update, runsAlwaysInPlace)
	case result.Modified():
		c.chooseApply(d, Update, DescribeChanges(result.Changes))
	case writesBack && leftAlone && (d.Patched || c.App.Owner.Owns(d.Live)):
		d.set(Unchanged, "", "in sync")
	case writesBack:
		c.chooseApply(d, Update, DescribeChanges(result.Ignored)+"; that is ignored, but written back without RespectIgnoreDifferences=true")
	default:
		c.chooseApply(d, Mark, "in sync, but not recorded as applied by this application")
	}
}

// describeOverwritten names the field managers whose additions a replacement removes. The diff does not show those.
func (d *Decision) describeOverwritten() string {
	if others := object.OtherWriters(d.Live, d.Manager); len(others) > 0 {
		return "; it removes any fields that were added by " + strings.Join(others, ", ")
	}
	return ""
}

// chooseRecreation reports whether the live object is to be deleted and created anew.
func (c Decider) chooseRecreation(d *Decision, leftAlone bool) bool {
	switch {
	case c.alwaysRecreates(d) && !leftAlone:
		if !c.recreate(d, ToForce, recreatedAlways) {
			d.warn("it is replaced in place and not recreated, because %s", d.Deletion.Keep)
		}
	case changesRoleRef(d.Object.Body, d.Live) && !d.Patched:
		c.recreate(d, ToRebind, "its roleRef cannot be changed in place")
	case c.forces(d) && (d.Merge.Immutable() != nil || apierrors.IsInvalid(d.DryRun.Refusal) && !d.Object.Is(options.Replace)):
		c.recreate(d, ToForce, refusedInPlace)
	}
	return d.Action == Recreate
}

// recreate sets the action Recreate, after asking the Judge about deleting the live object. It reports false if the
// Judge keeps the object, which is then to be written in place.
func (c Decider) recreate(d *Decision, purpose Purpose, reason string) bool {
	verdict := c.Judge.MayDelete(Deletion{Purpose: purpose, Live: d.Live, Desired: d.Object})
	d.Deletion = &verdict
	if verdict.Keep != "" && verdict.Err == nil {
		return false
	}
	if verdict.Err != nil {
		d.Refusal = d.Object.Fault(verdict.Err)
	}
	d.set(Recreate, ByDeleteAndCreate, reason)
	return true
}

func (c Decider) chooseApply(d *Decision, action Action, reason string) {
	o := d.Object
	if d.Patched {
		reason += "; only patched, as the application did not create it"
	}
	if handover := d.Merge.Handover(); handover != "" {
		reason += "; " + handover
	}
	d.set(action, applyCommand(o), reason)

	var err error
	d.Write, err = d.Merge.Write()
	tooLarge := errors.Is(err, diff.ErrTooLarge)
	switch {
	case tooLarge && o.Is(options.Replace) && !c.App.Owner.Owns(d.Live):
		d.set(Replace, ByReplace, reason)
	case tooLarge && o.Is(options.Replace), err == nil && d.Write.IsEmpty():
		d.set(Unchanged, "", "in sync")
	default:
		d.refuseUnwritable(err)
	}
}

// checkReplacementFits refuses to delete an object whose replacement could not be applied afterwards.
func (d *Decision) checkReplacementFits() {
	if d.Action == Recreate && !d.Object.Is(options.Replace) {
		_, err := d.Merge.Write()
		d.refuseUnwritable(err)
	}
}

func (d *Decision) refuseUnwritable(err error) {
	if errors.Is(err, diff.ErrTooLarge) {
		d.refuse(fault.Validation, fault.InvalidInput, "%w: set the sync option ServerSideApply=true", err)
	} else if err != nil {
		d.refuse(fault.Validation, fault.InvalidInput, "%w", err)
	}
}

func applyCommand(o *desired.Object) Command {
	if o.Is(options.ServerSideApply) {
		return ByServerSideApply
	}
	return ByClientSideApply
}

// checkPermission refuses a write that the project, the caller's own check, TakeOver or FailOnSharedResource forbids.
func (c Decider) checkPermission(d *Decision) {
	if c.App.TakesOver(d) {
		if refusal := c.App.refusesTakeOver(d.Object.Options, d.Live); refusal != nil {
			d.Refusal = d.Object.Fault(refusal)
			return
		}
		d.shared = c.App.Owner.Rival(d.Live) != ""
	}
	if d.Current() != nil && !d.Patched && !d.Object.Implied && d.Action != Recreate {
		if rival := c.App.Owner.Rival(d.Live); rival != "" && !c.refusesShared(d, rival) {
			d.warn("it belongs to %s; a sync takes it over", rival)
		}
	}
	if d.Action == Unchanged {
		return
	}
	if denial := c.App.Forbids(Write{Object: d.Object.Key, Action: d.Action, Desired: d.Object.Body, Live: d.Live}); denial != nil {
		d.Refusal = d.Object.Fault(denial)
	}
}

func (c Decider) refusesShared(d *Decision, rival string) bool {
	failOnShared := c.Request.Option(options.FailOnSharedResource)
	if failOnShared.IsTrue() {
		d.refuse(fault.SharedResource, fault.NotOwned, "it belongs to %s (%s): remove it from one of the two", rival, failOnShared)
	}
	return failOnShared.IsTrue()
}

func changesRoleRef(wanted, current *unstructured.Unstructured) bool {
	role := func(obj *unstructured.Unstructured) [2]string {
		return [2]string{object.Field[string](obj.Object, "roleRef", "kind"), object.Field[string](obj.Object, "roleRef", "name")}
	}
	return wanted.Object["roleRef"] != nil && object.KindOf(wanted).Group == object.RBACGroup && role(wanted) != role(current)
}
