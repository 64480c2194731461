package preflight

import (
	"context"
	"reflect"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/syncline-io/syncline/internal/builtin"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/object"
	"github.com/syncline-io/syncline/sync/internal/schedule"
)

// checkWithServer refuses a write that a dry run shows to be doomed. The only write of an operation is not checked:
// sending it finds out just as well. With novel, the object has a field that the server may be too old for.
func (c Checker) checkWithServer(ctx context.Context, d *decide.Decision, course *Course, novel bool) *fault.Error {
	if course.changes < 2 || !canBeTried(d) || course.DefinitionChanges(d.Object) {
		return nil
	}
	exposed := course.isExposed(d) || hasDoubtfulName(d)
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
		answer = c.Writer.Try(ctx, d)
	case novel:
		if answer = c.Writer.TryAsNew(ctx, d, d.Object.Key.Namespace); !namesUnknownField(answer) {
			return nil
		}
	}
	forced := apierrors.IsInvalid(answer) && d.Action == decide.Replace && (c.Request.Force || d.Object.Is(options.Force))
	switch {
	case namesUnknownField(answer):
		return d.Object.Fault(fault.Newf(fault.Validation, fault.InvalidInput, "%w: correct the manifest for this cluster's version, or set Validate=false", answer))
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

func namesUnknownField(err error) bool {
	return fault.IsRefusal(err) && strings.Contains(err.Error(), "strict decoding error") && strings.Contains(err.Error(), "unknown field")
}

// hasDoubtfulName holds for a new Service whose name begins with a digit, which only some servers accept.
func hasDoubtfulName(d *decide.Decision) bool {
	return d.Action == decide.Create && d.Object.Key.GroupKind() == object.Service && len(validation.IsDNS1035Label(d.Object.Key.Name)) > 0
}

// typedField is a field of one of Kubernetes' Go types.
type typedField struct {
	in   reflect.Type
	name string
}

// fieldSet holds the recent fields that the server is known to have, or is going to be asked about.
type fieldSet map[typedField]bool

// novelFields picks, from the open tasks, enough objects to have every recent field that they use between them.
// The compiled-in types may be newer than the server, and a dry run of those few shows whether it lacks any.
func novelFields(tasks []schedule.Task, open []int) map[int]bool {
	novel, known := map[int]bool{}, fieldSet{}
	for _, i := range open {
		d := tasks[i].Decision
		if d.Action == decide.Mark || !d.Object.Is(options.Validate) {
			continue
		}
		if goType, typed := builtin.Type(d.Object.GVK()); typed {
			if d.Live != nil {
				known.add(goType, d.Live.Object)
			}
			novel[i] = known.add(goType, d.Object.Body.Object)
		}
	}
	return novel
}

// add notes the recent fields that a value of a type has, and reports whether any was not known yet.
func (known fieldSet) add(goType reflect.Type, value any) (novel bool) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			novel = known.add(goType, item) || novel
		}
	case map[string]any:
		typeFields := builtin.Fields(goType)
		for name, inner := range value {
			field, exists := typeFields[name]
			if !exists || name == "metadata" || name == "status" {
				continue
			}
			if field.MayBeRecent() && !known[typedField{goType, name}] {
				known[typedField{goType, name}], novel = true, true
			}
			novel = known.add(field.Type, inner) || novel
		}
	}
	return novel
}
