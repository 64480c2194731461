// Package fault holds the errors and warnings that the engine's packages pass to one another. Package sync turns them
// into its public types of the same names, which document the layers and codes.
package fault

import (
	"errors"
	"fmt"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
)

// Layer is the part of the engine in which something went wrong.
type Layer string

// The layers.
const (
	Operation      Layer = "operation"
	Render         Layer = "render"
	Options        Layer = "options"
	Window         Layer = "window"
	Permission     Layer = "permission"
	Observe        Layer = "observe"
	Compare        Layer = "compare"
	SharedResource Layer = "shared resource"
	Validation     Layer = "validation"
	Inventory      Layer = "inventory"
	Prune          Layer = "prune"
	Apply          Layer = "apply"
	Hook           Layer = "hook"
	Health         Layer = "health"
)

// Code says what went wrong.
type Code string

// The codes.
const (
	InvalidInput      Code = "InvalidInput"
	Unavailable       Code = "Unavailable"
	Refused           Code = "Refused"
	WindowClosed      Code = "Window"
	NotPermitted      Code = "NotPermitted"
	KindNotServed     Code = "KindNotServed"
	Conflict          Code = "Conflict"
	NotOwned          Code = "NotOwned"
	Empty             Code = "Empty"
	Incomplete        Code = "Incomplete"
	NeedsConfirmation Code = "NeedsConfirmation"
	InputChanged      Code = "InputChanged"
	PlanChanged       Code = "PlanChanged"
	Degraded          Code = "Degraded"
	Vanished          Code = "Vanished"
	TimedOut          Code = "TimedOut"
	Terminated        Code = "Terminated"
	Superseded        Code = "Superseded"
)

// Error is one thing that went wrong.
type Error struct {
	Layer Layer
	Code  Code
	// Object and Origin are zero where the error is not about one object.
	Object cluster.Key
	Origin render.Origin
	Err    error
}

// New returns an Error with the given cause.
func New(layer Layer, code Code, cause error) *Error {
	return &Error{Layer: layer, Code: code, Err: cause}
}

// Newf returns an Error whose cause is made by [fmt.Errorf].
func Newf(layer Layer, code Code, format string, args ...any) *Error {
	return New(layer, code, fmt.Errorf(format, args...))
}

// Error returns "layer: file:line: object: cause".
func (e *Error) Error() string {
	return string(e.Layer) + ": " + Locate(e.Origin, e.Object, e.Err.Error())
}

// Unwrap returns the cause. A nil Error has none.
func (e *Error) Unwrap() error {
	if e == nil {
		return nil
	}
	return e.Err
}

// At returns a copy that names an object and the file and line of its manifest.
func (e *Error) At(object cluster.Key, origin render.Origin) *Error {
	located := *e
	located.Object, located.Origin = object, origin
	return &located
}

// For returns a copy that names an object which has no manifest.
func (e *Error) For(object cluster.Key) *Error { return e.At(object, render.Origin{}) }

// Transient reports whether trying again could succeed with nothing else changed.
func (e *Error) Transient() bool { return e.Code == Unavailable || e.Code == KindNotServed }

// Join joins the errors that are not nil. It returns nil if there are none.
func Join(errs ...*Error) error {
	var all []error
	for _, err := range errs {
		if err != nil {
			all = append(all, err)
		}
	}
	return errors.Join(all...)
}

// All returns every Error that err holds.
func All(err error) []*Error { return Find[*Error](err) }

// Find returns every error of type T in err's tree, without looking inside those that it finds.
func Find[T error](err error) []T {
	switch err := err.(type) { // This is the walk that errors.As does, without stopping at the first.
	case T:
		return []T{err}
	case interface{ Unwrap() error }:
		return Find[T](err.Unwrap())
	case interface{ Unwrap() []error }:
		var all []T
		for _, inner := range err.Unwrap() {
			all = append(all, Find[T](inner)...)
		}
		return all
	default:
		return nil
	}
}

// Warning is something that does not stop the engine but deserves a look.
type Warning struct {
	Object  cluster.Key
	Origin  render.Origin
	Message string
}

// Locate returns "file:line: object: message", or as much of that as is known.
func Locate(origin render.Origin, object cluster.Key, message string) string {
	if object != (cluster.Key{}) {
		message = object.String() + ": " + message
	}
	if origin != (render.Origin{}) {
		message = origin.String() + ": " + message
	}
	return message
}
