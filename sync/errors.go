package sync

import (
	"errors"
	"slices"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/render"
)

// Layer is the part of the engine in which something went wrong.
type Layer string

// The layers, in the order that the data passes them.
const (
	LayerOperation      Layer = "operation"
	LayerRender         Layer = "render"
	LayerOptions        Layer = "options"
	LayerWindow         Layer = "window"
	LayerPermission     Layer = "permission"
	LayerObserve        Layer = "observe"
	LayerCompare        Layer = "compare"
	LayerSharedResource Layer = "shared resource"
	LayerValidation     Layer = "validation"
	LayerInventory      Layer = "inventory"
	LayerPrune          Layer = "prune"
	LayerApply          Layer = "apply"
	LayerHook           Layer = "hook"
	LayerHealth         Layer = "health"
)

// Code says what went wrong. Test for one with [errors.Is]; that works on the error of a stored State too.
type Code string

// Error returns the code's name.
func (c Code) Error() string { return string(c) }

// The codes.
const (
	// ErrInvalidInput is a configuration, request, State or manifest that must be corrected.
	ErrInvalidInput Code = "InvalidInput"
	// ErrUnavailable is a failure that may pass: the cluster or the source did not answer, or the object kept changing.
	ErrUnavailable Code = "Unavailable"
	// ErrRefused is a request that the server refused.
	ErrRefused Code = "Refused"
	// ErrWindow is a sync that a window blocks. See [WindowError].
	ErrWindow Code = "Window"
	// ErrNotPermitted is something that the project or Config.Check forbids.
	ErrNotPermitted Code = "NotPermitted"
	// ErrKindNotServed is an object of a kind or version that the cluster does not have.
	ErrKindNotServed Code = "KindNotServed"
	// ErrConflict is a server-side apply that would take other managers' fields. See [ConflictError].
	ErrConflict Code = "Conflict"
	// ErrNotOwned is an object that is in the way and belongs to someone else.
	ErrNotOwned Code = "NotOwned"
	// ErrEmpty is a prune with no desired object and without AllowEmpty.
	ErrEmpty Code = "Empty"
	// ErrIncomplete is a prune or deletion that may have missed objects. They stay in the inventory.
	ErrIncomplete Code = "Incomplete"
	// ErrNeedsConfirmation is an operation that is held until its deletions are confirmed.
	ErrNeedsConfirmation Code = "NeedsConfirmation"
	// ErrInputChanged is an operation whose manifests changed while it ran. Start a new one.
	ErrInputChanged Code = "InputChanged"
	// ErrPlanChanged is an operation that would do something else than the plan in [Request.ExpectPlan] showed.
	ErrPlanChanged Code = "PlanChanged"
	// ErrDegraded is an object or a hook that reported a failure.
	ErrDegraded Code = "Degraded"
	// ErrVanished is an object or a hook that was deleted while it was awaited.
	ErrVanished Code = "Vanished"
	// ErrTimedOut is an operation, a wave or a wait that ran out of time.
	ErrTimedOut Code = "TimedOut"
	// ErrTerminated is an operation that was terminated.
	ErrTerminated Code = "Terminated"
	// ErrSuperseded is an operation that has ended because a later one has taken the application over.
	ErrSuperseded Code = "Superseded"
	// ErrUnusableState is a State that Step will never accept: it is empty, damaged, or of another format, application or
	// cluster. Start a new operation. It comes with ErrInvalidInput, which is the Code of its [Error].
	ErrUnusableState Code = "UnusableState"
)

// Error is one thing that went wrong. The engine returns all that it finds, joined: see [Errors].
type Error struct {
	Layer Layer
	Code  Code
	// Object and Origin are zero where the error is not about one object.
	Object cluster.Key
	Origin render.Origin
	// Err is the cause. The server's own errors can be tested with apierrors.
	Err error
}

// Error returns "layer: file:line: object: cause".
func (e *Error) Error() string {
	return string(e.Layer) + ": " + fault.Locate(e.Origin, e.Object, e.Err.Error())
}

// Unwrap returns the code and the cause.
func (e *Error) Unwrap() []error { return []error{e.Code, e.Err} }

// Errors returns every [Error] that err holds.
func Errors(err error) []*Error { return fault.Find[*Error](err) }

// ConflictError names the fields that a server-side apply with ForceConflicts=false may not take.
type ConflictError struct {
	Conflicts []FieldConflict
}

// FieldConflict is a field and the manager that owns it.
type FieldConflict struct {
	Field   string
	Manager string
}

// Error lists the fields with their managers.
func (e *ConflictError) Error() string {
	conflicts := make(fault.Conflicts, len(e.Conflicts))
	for i, c := range e.Conflicts {
		conflicts[i] = fault.FieldConflict(c)
	}
	return conflicts.Error()
}

// Warning is something that does not stop the engine but deserves a look.
type Warning struct {
	Object  cluster.Key   `json:"object,omitzero"`
	Origin  render.Origin `json:"origin,omitzero"`
	Message string        `json:"message"`
}

// String returns "file:line: object: message", or as much as is known.
func (w Warning) String() string { return fault.Locate(w.Origin, w.Object, w.Message) }

// publish turns the engine's own errors into [Error] values. Every error passes through it on its way to a caller.
func publish(err error) error {
	switch err := err.(type) { // Only the outermost errors are the engine's.
	case *fault.Error:
		return publishOne(err)
	case *Error:
		return err
	case interface{ Unwrap() []error }:
		all := slices.Clone(err.Unwrap())
		for i := range all {
			all[i] = publish(all[i])
		}
		return errors.Join(all...)
	default:
		return err
	}
}

func publishOne(err *fault.Error) *Error {
	public := &Error{Layer: Layer(err.Layer), Code: Code(err.Code), Object: err.Object, Origin: err.Origin, Err: err.Err}
	if conflicts, ok := errors.AsType[fault.Conflicts](err.Err); ok {
		cause := &ConflictError{}
		for _, c := range conflicts {
			cause.Conflicts = append(cause.Conflicts, FieldConflict(c))
		}
		public.Err = cause
	}
	return public
}

func publishWarnings(warnings []fault.Warning) (public []Warning) {
	for _, w := range warnings {
		public = append(public, Warning(w))
	}
	return public
}
