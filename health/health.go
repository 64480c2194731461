// Package health judges whether a live Kubernetes object is working.
//
// It reads only the object that it is given: no requests, no clock.
package health

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Status is the health of an object or of a group of objects. The empty Status means "not assessed".
type Status string

// The statuses, from best to worst.
const (
	// Healthy is an object that works as its spec asks.
	Healthy Status = "Healthy"
	// Suspended is an object that is paused until someone resumes it.
	Suspended Status = "Suspended"
	// Progressing is an object that is not healthy yet, but may get there without help.
	Progressing Status = "Progressing"
	// Missing is an object that does not exist.
	Missing Status = "Missing"
	// Degraded is an object that reports a failure.
	Degraded Status = "Degraded"
	// Unknown is an object whose status cannot be understood.
	Unknown Status = "Unknown"
)

// Result is a judgement of one object. The zero Result means that the object was not assessed.
type Result struct {
	Status Status `json:"status,omitempty"`
	// Message says why, for people. Its wording may change.
	Message string `json:"message,omitempty"`
	// Final marks a Degraded that will not mend by itself, such as a failed Job. Any other may pass.
	Final bool `json:"final,omitempty"`
}

// Assessor judges objects. An implementation is safe for concurrent use and does not change the object.
type Assessor interface {
	Assess(*unstructured.Unstructured) Result
}

// AssessorFunc makes an Assessor of a function.
type AssessorFunc func(*unstructured.Unstructured) Result

// Assess calls f.
func (f AssessorFunc) Assess(obj *unstructured.Unstructured) Result { return f(obj) }

// Assess judges obj by the default [Registry]: the built-in kinds, the catalogue and the conventions that controllers
// share.
func Assess(obj *unstructured.Unstructured) Result { return Registry{}.Assess(obj) }

// hookFinalizer keeps a deleted hook readable, so that it is judged by its outcome.
const hookFinalizer = "argocd.argoproj.io/hook-finalizer"

func assessDeletion(metadata field) (result Result, deleting bool) {
	if metadata.get("deletionTimestamp").text() == "" {
		return Result{}, false
	}
	var finalizers []string
	for _, finalizer := range metadata.get("finalizers").items() {
		finalizers = append(finalizers, finalizer.text())
	}
	switch {
	case slices.Contains(finalizers, hookFinalizer):
		return Result{}, false
	case len(finalizers) > 0:
		return resultf(Progressing, "pending deletion, held by %s", strings.Join(finalizers, ", ")), true
	}
	return resultf(Progressing, "pending deletion"), true
}

// Worst returns the worst of the statuses. It ignores empty ones, counts one that it does not know as Unknown,
// and returns Healthy if there are none.
func Worst(statuses ...Status) Status {
	bestFirst := []Status{Healthy, Suspended, Progressing, Missing, Degraded}
	worst := 0
	for _, status := range statuses {
		if status == "" {
			continue
		}
		rank := slices.Index(bestFirst, status)
		if rank < 0 {
			return Unknown
		}
		worst = max(worst, rank)
	}
	return bestFirst[worst]
}

func resultf(status Status, format string, args ...any) Result {
	return Result{Status: status, Message: fmt.Sprintf(format, args...)}
}

// failedf is a Degraded that will not mend by itself.
func failedf(format string, args ...any) Result {
	return Result{Status: Degraded, Message: fmt.Sprintf(format, args...), Final: true}
}

// because appends the details that are not empty, which are usually a controller's own words.
func (r Result) because(details ...string) Result {
	r.Message = join(r.Message, join(details...))
	return r
}

func join(parts ...string) string {
	var said []string
	for _, part := range parts {
		if part = strings.TrimSpace(part); part != "" {
			said = append(said, part)
		}
	}
	return strings.Join(said, ": ")
}
