// Package check is what health rules are written with: fields that need no error handling, conditions, generations and
// blocks for the common shapes of a status.
//
// Package health imports the rules, so they cannot use its types. Status, Result and the blocks, such as ByPhase, are
// therefore declared here too, and package health converts between the two.
package check

import (
	"fmt"
	"slices"
	"strings"
)

// Rule judges the objects of one kind, in all of its versions. A rule that returns the zero Result passes on: it leaves
// the object to the next rule.
type Rule func(obj Field) Result

// First returns a rule that asks the rules in order, until one gives a status.
//
// It is not inlined, because each of its many callers would add a copy of the returned function to the binary.
//
//go:noinline
func First(rules ...Rule) Rule {
	return func(obj Field) Result {
		for _, r := range rules {
			if result := r(obj); result.Status != "" {
				return result
			}
		}
		return Result{}
	}
}

// Status is the health of an object. It mirrors health.Status.
type Status string

// The statuses, from best to worst.
const (
	Healthy     Status = "Healthy"
	Suspended   Status = "Suspended"
	Progressing Status = "Progressing"
	Missing     Status = "Missing"
	Degraded    Status = "Degraded"
	Unknown     Status = "Unknown"
)

// Result is a judgement of one object, and mirrors health.Result. The zero Result means that the object was not assessed.
type Result struct {
	Status  Status
	Message string
	Final   bool
}

// Resultf returns a Result with a formatted message.
func Resultf(status Status, format string, args ...any) Result {
	return Result{Status: status, Message: fmt.Sprintf(format, args...)}
}

// Failedf returns a final Degraded, which is a failure that will not mend by itself.
func Failedf(format string, args ...any) Result {
	return Result{Status: Degraded, Message: fmt.Sprintf(format, args...), Final: true}
}

// Because appends the details that are not empty to the message. They are usually a controller's own words.
func (r Result) Because(details ...string) Result {
	r.Message = Join(r.Message, Join(details...))
	return r
}

// Join puts a colon between the parts that are not empty.
func Join(parts ...string) string {
	var said []string
	for _, part := range parts {
		if part = strings.TrimSpace(part); part != "" {
			said = append(said, part)
		}
	}
	return strings.Join(said, ": ")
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
