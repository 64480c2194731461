package diff

import (
	"context"
	"fmt"
)

// Merge is the outcome of an apply, worked out in advance. It holds the real values of Secrets: only its
// [Merge.Result] and [Merge.Warnings] are safe to show.
type Merge struct {
	// The input and the prediction never change. A dry run replaces the verdict.
	input      input
	prediction prediction
	verdict    verdict
}

func newMerge(ctx context.Context, in Input, serverSide bool) (*Merge, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	checked, err := newInput(in, serverSide)
	if err != nil {
		return nil, err
	}
	m := &Merge{input: checked}
	m.prediction, m.verdict, err = m.input.predict(ctx)
	if ctx.Err() != nil { // a part of the work may have been left out
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, m.input.redact(err)
	}
	return m, nil
}

// Result returns the difference, with Secrets masked.
func (m *Merge) Result() Result { return m.verdict.result }

// Warnings describes what the manifest may contain but is probably a mistake, such as an env name that is repeated.
func (m *Merge) Warnings() []string { return m.prediction.warnings }

// Doubtful reports whether the result rests on a guess about the server, whose defaults and webhooks are not known
// here: it may fill in again what the apply clears, or rewrite what the apply sets. [Merge.Confirm] asks the server.
//
// Without the server's answer, a result can be wrong in three ways:
//
//   - It takes keys that only the live items of a replaced list have for defaults, and so misses one that was added
//     by hand.
//   - It shows a value that a webhook rewrites, or a withdrawn field that returns as a default, as a difference. It
//     knows only the defaults of a port's protocol, a Service's targetPort and a Secret's type.
//   - Without [Input.Schemas], it shows another manager's items in a custom kind's keyed list as a difference.
func (m *Merge) Doubtful() bool { return m.verdict.doubtful }

// WantsSchemas reports whether the result could be more exact with [Input.Schemas]. That is so only if the object
// differs, and the compiled-in schemas do not cover its kind or one of its fields.
func (m *Merge) WantsSchemas() bool {
	return m.input.Schemas == nil &&
		(m.prediction.algorithm == localForLackOfSchema || m.prediction.edit.isVisible() && !m.input.normalizer.isTyped())
}

// Format prints the masked changes for every verb, so that logging a Merge cannot show a Secret.
func (m Merge) Format(f fmt.State, _ rune) { fmt.Fprint(f, m.verdict.result.Changes) }
