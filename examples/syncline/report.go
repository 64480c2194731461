package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"syscall"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/preview"
	"github.com/syncline-io/syncline/sync/render"
)

const (
	exitSuccess = 0
	// exitFailure is a difference, or an operation that did not succeed.
	exitFailure = 1
	// exitUnusable is bad input, or no cluster.
	exitUnusable = 2
	// exitNotCompared is any error but bad input, under --detailed-exit-code.
	exitNotCompared = 3
)

// The tool's own layers and code, beside the library's.
const (
	layerUsage       sync.Layer = "usage"
	layerCluster     sync.Layer = "cluster"
	layerRules       sync.Layer = "rules"
	layerState       sync.Layer = "state"
	layerApplication sync.Layer = "application"
	layerProject     sync.Layer = "project"
	layerHistory     sync.Layer = "history"

	codeInterrupted sync.Code = "Interrupted"
)

var hints = map[sync.Code]string{
	sync.ErrEmpty:             "use --allow-empty, or leave out --prune",
	sync.ErrNeedsConfirmation: "run again with --confirm",
	sync.ErrSuperseded:        "status shows what the later operation has left; run again only to replace that",
}

// hintFor names the flag that helps, if there is one.
func hintFor(failure sync.Failure) string {
	if failure.Code == sync.ErrTimedOut && strings.Contains(failure.Message, "waiting for "+string(sync.WaitForOperation)+":") {
		return "raise --timeout, or take over with --preempt"
	}
	return hints[failure.Code]
}

// report is what a verb has to show. The zero report is that of a verb that came to no result.
type report struct {
	document document
	// text and verbatim are printed unless -o json asks for the document. verbatim is data for other programs.
	text     text
	verbatim string
	// footnote follows the text on standard error, since scripts may compare standard output.
	footnote string
	// previews are printed for -o markdown.
	previews []preview.Application
	differs  bool
	// started is set once there is an operation. Losing the cluster is then a failure of that operation.
	started bool
	// streamed is set if the verb has already printed all of its output, line by line.
	streamed bool
}

// problem is one error as it is shown.
type problem struct {
	sync.Failure
	Hint string `json:"hint,omitempty"`
	// Application names the application that failed. It is set only with --all.
	Application string `json:"application,omitempty"`
}

func (p problem) String() string {
	line := string(p.Layer) + ": " + sync.Warning{Object: p.Object, Origin: p.Origin, Message: p.Message}.String()
	if p.Code == sync.ErrWindow || p.Code == sync.ErrNotPermitted {
		line = "refused by policy: " + line
	}
	if p.Hint != "" {
		line += " (" + p.Hint + ")"
	}
	return choose(line, p.Application+": "+line, p.Application != "")
}

func usageError(format string, args ...any) error {
	return &sync.Error{Layer: layerUsage, Code: sync.ErrInvalidInput, Err: fmt.Errorf(format, args...)}
}

// usageCheck collects the mistakes of a command line.
type usageCheck struct{ errs []error }

func (c *usageCheck) require(ok bool, format string, args ...any) {
	if !ok {
		c.errs = append(c.errs, usageError(format, args...))
	}
}

func (c *usageCheck) err() error { return errors.Join(c.errs...) }

// conclude prints a verb's result and errors, and returns the exit code.
func (s *session) conclude(result report, err error) int {
	problems := problemsOfAll(err)
	if err := s.print(result, problems); err != nil && !errors.Is(err, syscall.EPIPE) {
		problems = append(problems, problemsOf(fmt.Errorf("printing the result: %w", err))...)
	}
	for _, message := range s.layoutOf(s.env.stderr).errorLines(problems) {
		s.console.fail(message)
	}
	switch {
	case slices.ContainsFunc(problems, func(p problem) bool { return p.Code == sync.ErrInvalidInput }):
		return exitUnusable
	case len(problems) > 0 && s.flags.review.detailedExit:
		return exitNotCompared
	case slices.ContainsFunc(problems, func(p problem) bool { return p.Layer == layerCluster }):
		return exitUnusable
	case len(problems) > 0 || result.differs:
		return exitFailure
	default:
		return exitSuccess
	}
}

func (s *session) print(result report, problems []problem) error {
	if s.flags.output == outputMarkdown && s.progress != nil { // progress is nil after a usage error.
		return s.console.result(nil, s.comment(result, problems))
	}
	if s.flags.output != outputJSON || result.streamed {
		err := s.console.result(result.text, result.verbatim)
		if result.footnote != "" {
			s.console.note(result.footnote)
		}
		return err
	}
	doc := result.document
	if doc == nil {
		doc = &remarks{}
	}
	doc.annotate(s.warnings, problems)
	encoded, err := encode(doc, "  ")
	if err != nil {
		return err
	}
	return s.console.result(nil, encoded)
}

// failuresOf is like [sync.Errors], but wraps an error of another type as Unavailable instead of dropping it.
func failuresOf(err error) []*sync.Error {
	var failures []*sync.Error
	for _, part := range parts(err) {
		found := sync.Errors(part)
		if len(found) == 0 {
			found = []*sync.Error{{Layer: sync.LayerOperation, Code: sync.ErrUnavailable, Err: part}}
		}
		failures = append(failures, found...)
	}
	return failures
}

// problemsOf returns one problem for each distinct cause in err.
func problemsOf(err error) []problem {
	var problems []problem
	seen := map[problem]bool{}
	for _, e := range failuresOf(err) {
		for _, cause := range parts(e.Err) {
			failure := sync.Failure{Layer: e.Layer, Code: e.Code, Object: e.Object, Origin: e.Origin, Message: cause.Error()}
			if located, ok := errors.AsType[*render.Error](cause); ok && located.Error() == cause.Error() {
				failure.Origin, failure.Message = located.Origin, located.Err.Error()
			}
			if p := (problem{Failure: failure, Hint: hintFor(failure)}); !seen[p] {
				problems, seen[p] = append(problems, p), true
			}
		}
	}
	return problems
}

// parts takes apart what [errors.Join] made. An error that adds words of its own stays whole.
func parts(err error) []error {
	if err == nil {
		return nil
	}
	joined, ok := err.(interface{ Unwrap() []error }) // Only the outermost error is of interest.
	if !ok || errors.Join(joined.Unwrap()...).Error() != err.Error() {
		return []error{err}
	}
	var all []error
	for _, inner := range joined.Unwrap() {
		all = append(all, parts(inner)...)
	}
	return all
}

// explainUnavailable reclassifies the Unavailable errors that occur outside an operation. It tells apart a signal,
// --timeout, a cluster that is unreachable or rejects the credentials, and the failure of just one of its APIs.
func explainUnavailable(ctx context.Context, err error) error {
	var errs []error
	for _, found := range failuresOf(err) {
		failure := *found
		_, unreachable := errors.AsType[*url.Error](failure.Err)
		switch {
		case failure.Code != sync.ErrUnavailable || failure.Layer == layerCluster:
		case errors.Is(context.Cause(ctx), errInterrupted):
			failure = sync.Error{Layer: sync.LayerOperation, Code: codeInterrupted, Err: errInterrupted}
		case ctx.Err() != nil && errors.Is(failure.Err, context.DeadlineExceeded):
			failure.Code, failure.Err = sync.ErrTimedOut, fmt.Errorf("--timeout has passed: %w", failure.Err)
		case unreachable || apierrors.IsUnauthorized(failure.Err):
			failure.Layer = layerCluster
		}
		errs = append(errs, &failure)
	}
	return errors.Join(errs...)
}
