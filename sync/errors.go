package sync

import (
	"errors"
	"net/http"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/sync/cluster"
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
	// ErrDegraded is an object or a hook that reported a failure.
	ErrDegraded Code = "Degraded"
	// ErrVanished is an object or a hook that was deleted while it was awaited.
	ErrVanished Code = "Vanished"
	// ErrTimedOut is an operation, a wave or a wait that ran out of time.
	ErrTimedOut Code = "TimedOut"
	// ErrTerminated is an operation that was terminated.
	ErrTerminated Code = "Terminated"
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
	return string(e.Layer) + ": " + locate(e.Origin, e.Object, e.Err.Error())
}

// Unwrap returns the code and the cause.
func (e *Error) Unwrap() []error { return []error{e.Code, e.Err} }

// Errors returns every [Error] that err holds.
func Errors(err error) []*Error {
	switch err := err.(type) { //nolint:errorlint // This is the walk that errors.As does, without stopping at the first.
	case *Error:
		return []*Error{err}
	case interface{ Unwrap() error }:
		return Errors(err.Unwrap())
	case interface{ Unwrap() []error }:
		var all []*Error
		for _, inner := range err.Unwrap() {
			all = append(all, Errors(inner)...)
		}
		return all
	default:
		return nil
	}
}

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
	parts := make([]string, len(e.Conflicts))
	for i, c := range e.Conflicts {
		parts[i] = c.Field + " is owned by " + strconv.Quote(c.Manager)
	}
	return strings.Join(parts, ", ") + ": remove the fields from the manifest, or take them with ForceConflicts=true"
}

// Warning is something that does not stop the engine but deserves a look.
type Warning struct {
	Object  cluster.Key   `json:"object,omitzero"`
	Origin  render.Origin `json:"origin,omitzero"`
	Message string        `json:"message"`
}

// String returns "file:line: object: message", or as much as is known.
func (w Warning) String() string { return locate(w.Origin, w.Object, w.Message) }

func locate(origin render.Origin, object cluster.Key, message string) string {
	if object != (cluster.Key{}) {
		message = object.String() + ": " + message
	}
	if origin != (render.Origin{}) {
		message = origin.String() + ": " + message
	}
	return message
}

func newError(layer Layer, code Code, err error) *Error {
	return &Error{Layer: layer, Code: code, Err: err}
}

func (e *Error) about(object cluster.Key, origin render.Origin) *Error {
	located := *e
	located.Object, located.Origin = object, origin
	return &located
}

// on is about for an object whose place in the source is not known.
func (e *Error) on(object cluster.Key) *Error { return e.about(object, render.Origin{}) }

// mayPass reports whether trying again could succeed with nothing else changed.
func (e *Error) mayPass() bool { return e.Code == ErrUnavailable || e.Code == ErrKindNotServed }

func join(errs []*Error) error {
	all := make([]error, len(errs))
	for i, err := range errs {
		all[i] = err
	}
	return errors.Join(all...)
}

// requestError classifies the error of a request to the cluster.
func requestError(layer Layer, err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if conflict := fieldConflicts(err); conflict != nil {
		return newError(layer, ErrConflict, conflict)
	}
	switch {
	case meta.IsNoMatchError(err):
		return newError(layer, ErrKindNotServed, err)
	case isRefusal(err):
		return newError(layer, ErrRefused, err)
	default:
		return newError(layer, ErrUnavailable, err)
	}
}

func isRefusal(err error) bool {
	var answer apierrors.APIStatus
	if !errors.As(err, &answer) {
		return false
	}
	switch status := answer.Status(); status.Code {
	case http.StatusUnauthorized, http.StatusRequestTimeout, http.StatusConflict, http.StatusGone, http.StatusTooManyRequests:
		return false
	case http.StatusInternalServerError:
		// This is how the server says that an apply does not fit the schema.
		return strings.Contains(status.Message, "failed to create typed patch object")
	default:
		return status.Code >= http.StatusBadRequest && status.Code < http.StatusInternalServerError
	}
}

func fieldConflicts(err error) *ConflictError {
	var conflicts []FieldConflict
	for _, cause := range causesOf(err) {
		if cause.Type != metav1.CauseTypeFieldManagerConflict {
			continue
		}
		manager := strings.TrimPrefix(cause.Message, "conflict with ")
		if quoted, err := strconv.QuotedPrefix(manager); err == nil {
			manager, _ = strconv.Unquote(quoted)
		}
		conflicts = append(conflicts, FieldConflict{Field: cause.Field, Manager: manager})
	}
	if conflicts == nil {
		return nil
	}
	return &ConflictError{Conflicts: conflicts}
}

func causesOf(err error) []metav1.StatusCause {
	var answer apierrors.APIStatus
	if errors.As(err, &answer) && answer.Status().Details != nil {
		return answer.Status().Details.Causes
	}
	return nil
}
