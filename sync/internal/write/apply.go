package write

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// Outcome is how the write of one desired object ended. At most one of Blocked, Unconfirmed, Untried and Err is set.
type Outcome struct {
	// Decision is the one that was carried out. If the object changed meanwhile, it is not the one that was given.
	Decision *decide.Decision
	// Live is the object as it is now. Changed is set if this write has stored it.
	Live    *unstructured.Unstructured
	Changed bool

	// Blocked says why the write has to wait until the old object is gone.
	Blocked string
	// Unconfirmed is set if the old object would have to be deleted, and that needs a confirmation.
	Unconfirmed bool
	// Untried says why a dry run could not try the write.
	Untried string
	Err     *fault.Error
}

// Apply carries out a decision. If the live object turns out to have changed, it has the decider decide again.
func (w Writer) Apply(ctx context.Context, d *decide.Decision, decider decide.Decider) Outcome {
	if decider.Writing = !w.Dry; decider.Writing && d.Anticipates() {
		d = decider.Decide(ctx, d.Object, d.Observation)
	}
	var begun *decide.Decision
	for range attempts {
		outcome, err := w.attempt(ctx, d)
		if begun != nil {
			outcome.Decision = begun
		}
		switch {
		case err == nil:
			return outcome
		case errors.Is(err, errReadAgain):
			begun = outcome.Decision // the decision's first request is done, and the rest will look like a plain create or update
			fallthrough
		case isStale(err, d.Live):
			d = decider.Decide(ctx, d.Object, w.Reader.Reread(ctx, d.Object))
			continue
		case apierrors.IsInvalid(err) && d.Action != decide.Recreate:
			if d = decider.AfterInvalid(d); d.Action == decide.Recreate {
				continue
			}
		}
		outcome.Err = writeError(d, err)
		return outcome
	}
	return Outcome{Decision: d, Err: d.Object.Fault(fault.New(d.Object.Layer(), fault.Unavailable, errReadAgain))}
}

// attempt sends the next request of a decision. The error is the server's, or errReadAgain.
func (w Writer) attempt(ctx context.Context, d *decide.Decision) (outcome Outcome, err error) {
	outcome = Outcome{Decision: d, Live: d.Live, Err: w.obstacleTo(ctx, d)}
	mustGo := d.Action == decide.Recreate || object.IsTerminating(d.Live)
	switch {
	case outcome.Err != nil || d.Action == decide.Unchanged:
	case d.Foreseen:
		outcome.Untried = "an earlier task has to create or delete it first"
	case w.Dry && d.Unserved != nil:
		outcome.Untried = "its kind is not served yet"
	case w.Dry && mustGo:
		outcome.Untried = "the old object has to be gone first"
	case d.Action == decide.Recreate && d.Deletion.NeedsConfirmation:
		outcome.Unconfirmed = true
	case mustGo && object.HasFinalizer(d.Live, hooks.Finalizer): // an unfinished operation has left the finalizer
		err = thenReadAgain(w.releaseFinalizer(ctx, d.Live))
	case object.IsTerminating(d.Live):
		outcome.Blocked = WhyNotGone(d.Live)
	default:
		if outcome.Err = w.Turn.before(ctx, intentOf(d)); outcome.Err == nil {
			err = w.change(ctx, d, &outcome)
		}
	}
	return outcome, err
}

func intentOf(d *decide.Decision) intent {
	o := d.Object
	return intent{key: o.Key, exists: d.Live != nil, needsClaim: o.Spec.Hook || d.Action == decide.Recreate, unrecorded: o.Implied}
}

// change stores the object, or deletes the old one first.
func (w Writer) change(ctx context.Context, d *decide.Decision, outcome *Outcome) (err error) {
	if d.Action == decide.Recreate {
		outcome.Blocked, err = w.deleteToRecreate(ctx, d)
		return err
	}
	if d.Disown != nil && !w.Dry {
		_, err = w.senderFor(d).patch(ctx, types.MergePatchType, d.Disown)
		return thenReadAgain(err)
	}
	stored, err := send(ctx, w.senderFor(d), d)
	if err == nil && !w.Dry {
		w.Reader.NoteWritten(d.Object, stored)
		outcome.Live, outcome.Changed = stored, true
	}
	return err
}

// WhyNotGone says what holds an object that is being deleted.
func WhyNotGone(obj *unstructured.Unstructured) string {
	if finalizers := obj.GetFinalizers(); len(finalizers) > 0 {
		return "it is held by the finalizers " + strings.Join(finalizers, ", ")
	}
	return "it is being deleted"
}

func (w Writer) obstacleTo(ctx context.Context, d *decide.Decision) *fault.Error {
	if d.Patched && !w.Dry {
		if recorded, _ := w.Reader.Inventory(ctx); !slices.Contains(recorded.Patched, d.Object.Key) {
			// Someone created the object after the inventory was written, or the inventory cannot be written. The next
			// step records the object first.
			return d.Object.Fault(fault.New(fault.Apply, fault.Unavailable, errReadAgain))
		}
	}
	return d.Blocker()
}

func writeError(d *decide.Decision, err error) *fault.Error {
	failure := d.Object.Fault(fault.OfRequest(d.Object.Layer(), err))
	switch {
	case apierrors.IsNotFound(err) && strings.HasPrefix(err.Error(), "namespaces "):
		failure.Err = fmt.Errorf("%w: %s", err, NamespaceAdvice)
	case apierrors.IsInvalid(err):
		failure.Err = d.Explain(failure.Err)
	}
	return failure
}

// send makes the request that creates or changes an object.
func send(ctx context.Context, s sender, d *decide.Decision) (*unstructured.Unstructured, error) {
	if d.Merge != nil {
		if err := d.Merge.Immutable(); err != nil {
			return nil, err
		}
	}
	switch {
	case d.Write.Create != nil:
		return s.create(ctx, d.Write.Create)
	case d.Command == decide.ByClientSideApply:
		return s.patch(ctx, types.MergePatchType, d.Write.Patch)
	case d.Command == decide.ByServerSideApply && s.mustBeNew:
		return s.applyIfMissing(ctx, d.Write.Apply)
	case d.Command == decide.ByServerSideApply:
		return applyServerSide(ctx, s, d.Write, d.MigrateFrom)
	}
	whole, request := d.Merge.Update, s.update
	if d.Command == decide.ByCreate {
		whole, request = d.Merge.Replacement, s.create
	}
	obj, err := whole()
	if err != nil {
		return nil, err
	}
	return request(ctx, obj)
}

func applyServerSide(ctx context.Context, s sender, write diff.Write, migrateFrom []string) (*unstructured.Unstructured, error) {
	if write.RepairFirst {
		return repairFirst(ctx, s, write, migrateFrom)
	}
	if write.Migrate != nil && s.dry {
		return tryBeforeMigration(ctx, s, write, migrateFrom)
	}
	var err error
	current := s.live
	if write.Migrate != nil {
		migrator := s
		migrator.strict = false
		current, err = migrator.patch(ctx, types.JSONPatchType, write.Migrate)
	}
	if err == nil && current != nil && !s.dry {
		write.Apply, err = onlyIfUnchanged(write.Apply, current)
	}
	if err != nil {
		return nil, err
	}
	return applyOrRepair(ctx, s, write)
}

// onlyIfUnchanged adds the resourceVersion of current to an apply's body, so that the apply fails with a conflict if
// someone has written the object since.
func onlyIfUnchanged(body []byte, current *unstructured.Unstructured) ([]byte, error) {
	var obj unstructured.Unstructured
	if err := obj.UnmarshalJSON(body); err != nil {
		return nil, errors.New("the apply configuration is not an object") // the decoder's error may quote a Secret
	}
	obj.SetResourceVersion(current.GetResourceVersion())
	return obj.MarshalJSON()
}

// tryBeforeMigration is the dry run of a migration of managedFields and of the apply that follows it. It disregards
// conflicts with the managers whose fields a real run would have taken over by then. If the apply fails for lack of the
// migration, it tries the patch write.Repair instead.
func tryBeforeMigration(ctx context.Context, s sender, write diff.Write, migrateFrom []string) (*unstructured.Unstructured, error) {
	obj, err := s.patch(ctx, types.ApplyPatchType, write.Apply)
	if fault.ConflictsIn(err) != nil && !conflictsWithOthers(err, s.manager, migrateFrom) {
		s.forceConflicts = true
		obj, err = s.patch(ctx, types.ApplyPatchType, write.Apply)
	}
	if apierrors.IsInvalid(err) || apierrors.IsInternalError(err) && !fault.IsRefusal(err) {
		return repair(ctx, s, write)
	}
	return obj, err
}

func conflictsWithOthers(err error, manager string, migrateFrom []string) bool {
	return slices.ContainsFunc(fault.ConflictsIn(err), func(c fault.FieldConflict) bool {
		return c.Manager != manager && !slices.Contains(migrateFrom, c.Manager)
	})
}

// applyOrRepair sends a server-side apply. If that is invalid because of fields which it cannot remove, a patch
// removes those first.
func applyOrRepair(ctx context.Context, s sender, write diff.Write) (*unstructured.Unstructured, error) {
	obj, err := s.patch(ctx, types.ApplyPatchType, write.Apply)
	switch {
	case write.Repair == nil || !apierrors.IsInvalid(err):
		return obj, err
	case write.Migrate != nil: // the repair is for the object as it was before the migration
		return nil, errReadAgain
	default:
		return repair(ctx, s, write)
	}
}

// contents decide its ownerReference
func repairFirst(ctx context.Context, s sender, write diff.Write, migrateFrom []string) (*unstructured.Unstructured, error) {
	if !s.forceConflicts {
		_, err := s.dryly().patch(ctx, types.ApplyPatchType, write.Apply)
		if conflictsWithOthers(err, s.manager, migrateFrom) || err != nil && !apierrors.IsConflict(err) && !apierrors.IsInvalid(err) && !apierrors.IsInternalError(err) {
			return nil, err
		}
	}
	return repair(ctx, s, write)
}

func repair(ctx context.Context, s sender, write diff.Write) (*unstructured.Unstructured, error) {
	obj, err := s.patch(ctx, types.MergePatchType, write.Repair)
	if s.dry {
		return obj, err
	}
	return nil, thenReadAgain(err)
}

// Try sends a decision's write as a dry run, and returns the server's error. For a recreation it tries the creation.
func (w Writer) Try(ctx context.Context, d *decide.Decision) error {
	if d.Action == decide.Recreate {
		_, err := w.tryReplacement(ctx, d)
		return err
	}
	_, err := send(ctx, w.senderFor(d).dryly(), d)
	return err
}

// TryAsNew has the server try to create the desired object in a namespace by a dry run, even if it exists.
// The server decodes an object, and so finds unknown fields, before it looks for its namespace or notices that its name is taken.
func (w Writer) TryAsNew(ctx context.Context, d *decide.Decision, namespace string) error {
	obj, err := d.Merge.Replacement()
	if err == nil {
		obj = object.WithOwnMetadata(obj)
		obj.SetNamespace(namespace)
		_, err = w.senderFor(d).dryly().create(ctx, obj)
	}
	return err
}
