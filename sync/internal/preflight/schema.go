package preflight

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/syncline-io/syncline/internal/builtin"
	"github.com/syncline-io/syncline/internal/crd"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
)

// checkSchema validates an object against the schema of its kind. If the object looks wrong, a dry run asks the server,
// which may know better: it may be newer or older than the compiled-in types, or have a webhook that completes the object.
func (c Checker) checkSchema(ctx context.Context, d *decide.Decision, course *Course) *fault.Error {
	o := d.Object
	if !o.Is(options.Validate) {
		return nil
	}
	findings := c.findingsOf(ctx, o)
	suspicions, unknownFields := slices.Concat(findings.UnknownFields, findings.Violations), len(findings.UnknownFields) > 0
	var wrong bool
	switch {
	case len(suspicions) == 0:
	case !builtin.IsCustom(o.GVK()):
		suspicions = c.unknownToServer(ctx, d, suspicions)
		wrong = len(suspicions) > 0
	case d.Unserved != nil || course.DefinitionChanges(o): // the server does not have the schema yet
		wrong = unknownFields || d.Live == nil && !course.mutates
	case d.Action == decide.Update && !unknownFields:
		err := c.Writer.Try(ctx, d)
		wrong = fault.IsRefusal(err) && !apierrors.IsForbidden(err)
	default:
		err := c.Writer.TryAsNew(ctx, d, o.Key.Namespace)
		whole := d.Action != decide.Update && d.Action != decide.Mark // else the live object may have what the manifest lacks
		wrong = apierrors.IsBadRequest(err) || apierrors.IsInvalid(err) && whole
	}
	if !wrong {
		return nil
	}
	advice := "correct the manifest"
	if !o.Is(options.ServerSideApply) { // the server refuses such an apply whatever the validation
		advice += ", or set Validate=false"
	}
	return o.Fault(fault.Newf(fault.Validation, fault.InvalidInput, "%s: %s", strings.Join(suspicions, "; "), advice))
}

// unknownToServer takes the complaints about fields that the compiled-in types lack, and returns those
// that a dry run confirms.
func (c Checker) unknownToServer(ctx context.Context, d *decide.Decision, complaints []string) []string {
	if d.Unserved != nil {
		return nil
	}
	answer := c.Writer.TryAsNew(ctx, d, d.Object.Key.Namespace)
	if fault.LacksRight(answer) && d.Live != nil { // the account may still be allowed to change the object
		answer = c.Writer.Try(ctx, d)
	}
	if !namesUnknownField(answer) && (!apierrors.IsBadRequest(answer) || fault.IsByAdmission(answer)) {
		return nil
	}
	if named := lists.Filter(complaints, func(text string) bool { return strings.Contains(answer.Error(), text) }); len(named) > 0 {
		return named
	}
	if namesUnknownField(answer) {
		return []string{answer.Error()}
	}
	return complaints // the server's text is withheld if it shows a Secret's value
}

func (c Checker) findingsOf(ctx context.Context, o *desired.Object) (findings crd.Findings) {
	if builtin.IsCustom(o.GVK()) {
		if custom := c.Reader.Schemas.OfCustomKind(ctx, o); custom != nil {
			return custom.Check(o.Body)
		}
	}
	if goType, typed := builtin.Type(o.GVK()); typed {
		unknown, _ := builtin.Check(goType, o.Body.Object) // a value of the wrong type has failed the comparison
		for _, field := range unknown {
			findings.UnknownFields = append(findings.UnknownFields, field.Error())
		}
	}
	return findings
}
