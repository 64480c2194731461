package render

import (
	"cmp"
	"errors"
	"fmt"
)

// ErrUnreachable is for a Renderer to wrap when its source does not answer just now. The engine reports that as
// unavailable, and any other failure as input that must be corrected.
var ErrUnreachable = errors.New("the source cannot be reached")

// Error is a fault in the source. A failed render returns all of its Errors at once, joined by [errors.Join].
//
// The renderers of this package quote no value from a manifest but its kind and name, since it may be a Secret.
type Error struct {
	Origin Origin
	// Err is the cause. It starts with "Kind/name: " where the object is known.
	Err error
}

// Error returns "file:line: Kind/name: cause", or as much of it as is known.
func (e *Error) Error() string {
	if place := e.Origin.String(); place != "" {
		return place + ": " + e.Err.Error()
	}
	return e.Err.Error()
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// fault is an error at a line of whichever file is being read.
type fault struct {
	line int
	err  error
}

func faultf(line int, format string, args ...any) *fault {
	return &fault{line: line, err: fmt.Errorf(format, args...)}
}

// about puts as much of "Kind/name" as is known before err, cut to the longest that Kubernetes allows.
func about(kind, name string, err error) error {
	switch {
	case kind != "" && name != "":
		return fmt.Errorf("%.63s/%.253s: %w", kind, name, err)
	case kind != "" || name != "":
		return fmt.Errorf("%.253s: %w", cmp.Or(kind, name), err)
	}
	return err
}

func refuseRevision(source string, req Request) error {
	if req.Revision == "" {
		return nil
	}
	err := fmt.Errorf("revision %q was asked for, but this source has no revisions", req.Revision)
	return errors.Join(&Error{Origin: Origin{File: source}, Err: err})
}
