package sync

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/options"
)

// decision is what to do about one target. Compare, Plan and the operation all take it from decide, so what is
// shown is what is sent.
type decision struct {
	action  Action
	command Command
	reason  string
	// merge is nil where nothing was compared, or it is no longer needed.
	merge *diff.Merge
	write diff.Write
	// patched is set for someone else's object, in which the application only sets fields.
	patched bool
	// migrateFrom names the other managers whose fields a server-side apply takes over.
	migrateFrom []string
	// clearsHook is set if a hook's name must be freed first.
	clearsHook bool
	// invalid is set if the server has found the change invalid.
	invalid bool

	// unknown says why the difference could not be found, and refusal why the object cannot be written.
	unknown, refusal *Error
	warnings         []Warning
	// objection is the server's refusal of a dry run, which an earlier write may yet remove.
	objection *Warning
}

func (d *decision) diff() diff.Result {
	if d.merge == nil {
		return diff.Result{}
	}
	return d.merge.Result()
}

// dropMerge frees most of the memory of a decision that has nothing more to show or to send.
func (d *decision) dropMerge() { d.merge, d.write = nil, diff.Write{} }

// blocker returns what keeps the decision from being carried out, or nil.
func (d *decision) blocker() *Error {
	if d.unknown != nil {
		return d.unknown
	}
	return d.refusal
}

func (d *decision) set(action Action, command Command, reason string) {
	d.action, d.command, d.reason = action, command, reason
}

// decideAll observes the targets and decides on each.
func (p *pass) decideAll(ctx context.Context, targets []*target) {
	p.observe(ctx, targets)
	inParallel(p.cfg.Concurrency, targets, func(t *target) *decision { return p.decide(ctx, t) })
}

// decide needs t to be observed. Its only request is a dry run, where the server's word is needed.
func (p *pass) decide(ctx context.Context, t *target) *decision {
	if t.decision != nil {
		return t.decision
	}
	d := &decision{}
	t.decision = d
	switch {
	case t.implied && p.cfg.App.NamespaceMetadata == nil && (t.current() != nil || apierrors.IsForbidden(cause(t.unreadable))):
		// An account that may not read its namespace works in one that exists.
		d.set(ActionUnchanged, "", "exists")
	case t.unreadable != nil:
		d.unknown = t.unreadable
	case t.spec.Hook && p.wroteEarlier(t):
		d.set(ActionUnchanged, "", "already started by this operation")
	default:
		d.clearsHook = p.clearsHook(ctx, t, d)
		if p.merge(ctx, t, d); d.unknown == nil {
			p.chooseAction(t, d)
			p.checkLive(t, d)
		}
	}
	if result := d.diff(); d.action == ActionUnchanged && !result.Modified() && len(result.Ignored) == 0 {
		d.dropMerge()
	}
	return d
}

func cause(err *Error) error {
	if err == nil {
		return nil
	}
	return err.Err
}

// current returns the live object, unless it is on its way out and will be created anew.
func (t *target) current() *unstructured.Unstructured {
	if isTerminating(t.live) {
		return nil
	}
	return t.live
}

func (t *target) is(name options.Name) bool { return t.options.Get(name).IsTrue() }

// runMark identifies this operation's write of t.
func (p *pass) runMark(t *target) string { return p.id + "/" + string(t.position.phase) }

func (p *pass) wroteEarlier(t *target) bool {
	return tracking.Annotation(t.live, tracking.RunAnnotation) == p.runMark(t)
}

// clearsHook decides whether the object that has a hook's name is deleted before the hook runs.
func (p *pass) clearsHook(ctx context.Context, t *target, d *decision) bool {
	if !t.spec.Hook || t.current() == nil || !t.spec.DeletesOn(hooks.BeforeHookCreation) {
		return false
	}
	if p.hookHoldsMore(ctx, t.live) {
		d.warnings = append(d.warnings, t.warning("this hook is applied in place and never deleted, as it holds more than hooks"))
		return false
	}
	return true
}

// mayRecreate reports whether Force applies. Where deleting loses data, only the object's own annotation counts.
func (p *pass) mayRecreate(t *target) bool {
	force, kind := t.options.Get(options.Force), t.key.GroupKind()
	switch {
	case t.implied || t.key == namespaceKey(p.cfg.App.InventoryNamespace):
		return false
	case force.Level == options.Resource:
		return force.IsTrue()
	default:
		return p.request.Force && !isContainer(kind) && kind != volumeKind && kind != claimKind
	}
}

// alwaysRecreates reports whether every sync deletes and creates the object.
func (p *pass) alwaysRecreates(t *target) bool {
	return t.is(options.Replace) && p.mayRecreate(t) && !isContainer(t.key.GroupKind())
}

func (p *pass) chooseAction(t *target, d *decision) {
	modified := d.diff().Modified()
	leftAlone := !modified && !t.spec.Hook && p.appOption(options.ApplyOutOfSyncOnly).IsTrue()
	writesBack := len(d.diff().Ignored) > 0 && !t.is(options.RespectIgnoreDifferences)
	switch {
	case d.clearsHook:
		d.set(ActionRecreate, CommandDeleteAndCreate, "the object that has its name is deleted first")
	case t.current() == nil && t.is(options.Replace):
		d.set(ActionCreate, CommandCreate, whyAbsent(t))
	case t.current() == nil:
		p.chooseApply(t, d, ActionCreate, whyAbsent(t))
	case p.alwaysRecreates(t) && p.wroteEarlier(t):
		d.set(ActionUnchanged, "", "already recreated by this operation")
	case p.alwaysRecreates(t) && !leftAlone:
		d.set(ActionRecreate, CommandDeleteAndCreate, "recreated by every sync")
	case changesRoleRef(t) && !d.patched:
		d.set(ActionRecreate, CommandDeleteAndCreate, "its roleRef cannot be changed in place")
	case t.is(options.Replace) && !leftAlone:
		d.set(ActionReplace, CommandReplace, describeChanges(d.diff().Changes))
	case d.invalid && p.mayRecreate(t) && !d.patched:
		d.set(ActionRecreate, CommandDeleteAndCreate, "the server refuses to change it in place")
	case modified:
		p.chooseApply(t, d, ActionUpdate, describeChanges(d.diff().Changes))
	case writesBack && leftAlone && (d.patched || p.owner.Owns(t.live)):
		d.set(ActionUnchanged, "", "in sync")
	case writesBack:
		p.chooseApply(t, d, ActionUpdate, describeChanges(d.diff().Ignored)+
			"; that is ignored, but written back without RespectIgnoreDifferences=true")
	default:
		p.chooseApply(t, d, ActionMark, "in sync, but not recorded as applied by this application")
	}
}

func (p *pass) chooseApply(t *target, d *decision, action Action, reason string) {
	command := CommandClientSideApply
	if t.is(options.ServerSideApply) {
		command = CommandServerSideApply
	}
	if d.patched {
		reason += "; only patched, as the application did not create it"
	}
	d.set(action, command, reason)

	var err error
	d.write, err = d.merge.Write()
	tooLarge := errors.Is(err, diff.ErrTooLarge)
	switch {
	case tooLarge && t.is(options.Replace) && !p.owner.Owns(t.live):
		d.set(ActionReplace, CommandReplace, reason)
	case tooLarge && t.is(options.Replace), err == nil && d.write.IsEmpty():
		d.set(ActionUnchanged, "", "in sync")
	case tooLarge:
		d.refusal = t.fault(newError(LayerValidation, ErrInvalidInput, fmt.Errorf("%w: set the sync option ServerSideApply=true", err)))
	case err != nil:
		d.refusal = t.fault(newError(LayerValidation, ErrInvalidInput, err))
	}
}

func whyAbsent(t *target) string {
	switch {
	case t.live != nil:
		return "it is being deleted, and will be created anew when it is gone"
	case t.unserved != nil:
		return "missing, and its kind is not served yet"
	case t.spec.Hook:
		return "runs in every operation"
	default:
		return "missing"
	}
}

// describeChanges names the paths of a difference, and who else has written them.
func describeChanges(changes []diff.Change) string {
	var text string
	switch n := len(changes); n {
	case 0:
		return "in sync"
	case 1:
		text = changes[0].Path + " differs"
	case 2:
		text = changes[0].Path + " and " + changes[1].Path + " differ"
	default:
		text = fmt.Sprintf("%s and %d other paths differ", changes[0].Path, n-1)
	}
	var writers []string
	for _, change := range changes {
		if change.Cause == diff.CauseLive && change.Owner != nil {
			writers = append(writers, change.Owner.Manager)
		}
	}
	if len(writers) > 0 {
		text += ", last written by " + strings.Join(sortedSet(writers), " and ")
	}
	return text
}

func changesRoleRef(t *target) bool {
	if t.key.Group != "rbac.authorization.k8s.io" || t.object.Object["roleRef"] == nil {
		return false
	}
	role := func(obj *unstructured.Unstructured) [2]any {
		ref, _ := obj.Object["roleRef"].(map[string]any)
		return [2]any{ref["kind"], ref["name"]}
	}
	return !reflect.DeepEqual(role(t.object), role(t.live))
}

// specOf reads a live object's annotations as far as they can be read.
func specOf(obj *unstructured.Unstructured) hooks.Spec {
	spec, _ := hooks.Parse(annotationsOf(obj))
	return spec
}
