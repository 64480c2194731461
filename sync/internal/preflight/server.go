package preflight

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// checkWithServer refuses a write that a dry run shows will fail. An operation's only write is not checked: sending it
// finds out just as well. With suspect, a write is tried even if its failure would leave little behind.
func (c Checker) checkWithServer(ctx context.Context, d *decide.Decision, course *Course, suspect bool) *fault.Error {
	if course.changes < 2 || !canBeTried(d) || course.DefinitionChanges(d.Object) {
		return nil
	}
	exposed := suspect || course.isExposed(d) || hasDoubtfulName(d)
	var answer error
	switch {
	case d.Action == decide.Update && d.DryRun.Sent && (exposed || d.DryRun.Needed):
		answer = d.Objection()
	case exposed && course.newNamespaces[d.Object.Key.Namespace]:
		// The server looks for the namespace before it validates, so the object is tried in one that exists.
		if answer = c.Writer.TryAsNew(ctx, d, c.Request.Inventory.Namespace); answer == nil || !fault.IsOwnFault(answer) {
			return nil
		}
	case exposed:
		answer = d.Explain(c.Writer.Try(ctx, d))
	}
	forced := apierrors.IsInvalid(answer) && d.Action == decide.Replace && (c.Request.Force || d.Object.Is(options.Force))
	switch {
	case namesUnknownField(answer):
		return unknownFieldFault(d.Object, answer)
	case !fault.IsRefusal(answer) || fault.LacksRight(answer) || forced || course.mayCure(d, answer) || c.isAboutAnother(ctx, d):
		return nil
	default:
		return d.Object.Fault(fault.Newf(d.Object.Layer(), fault.Refused, "nothing is written, because the server would refuse this write: %w", answer))
	}
}

// isAboutAnother reports whether the object has been created or deleted since it was read, as by another operation.
// The server's answer is then about a write that will not be sent.
func (c Checker) isAboutAnother(ctx context.Context, d *decide.Decision) bool {
	now, err := c.Writer.Reader.Get(ctx, d.Object.Key, d.Object.GVK().Version)
	if err != nil {
		return false
	}
	return (now == nil) != (d.Live == nil) || now != nil && now.GetUID() != d.Live.GetUID()
}

func canBeTried(d *decide.Decision) bool { return d.Unserved == nil && !object.IsTerminating(d.Live) }

// hasDoubtfulName holds for a new Service whose name begins with a digit, which only some servers accept.
func hasDoubtfulName(d *decide.Decision) bool {
	return d.Action == decide.Create && d.Object.Key.GroupKind() == object.Service && len(validation.IsDNS1035Label(d.Object.Key.Name)) > 0
}
