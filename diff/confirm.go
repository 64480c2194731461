package diff

import (
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// DryRunner asks an API server what it would store.
type DryRunner interface {
	// DryRun sends the patch as a dry run and returns the server's answer.
	DryRun(ctx context.Context, req DryRunRequest) (*unstructured.Unstructured, error)
}

// DryRunRequest is the argument of DryRun.
type DryRunRequest struct {
	// Live is the object to patch.
	Live  *unstructured.Unstructured
	Type  types.PatchType
	Patch []byte
}

// Confirm checks a difference, or a suspected one, with a dry run, and replaces the result with what the server
// answers. It sends nothing if there is neither. After an error, the result and [Merge.Doubtful] stay as they were.
func (m *Merge) Confirm(ctx context.Context, server DryRunner) error {
	if !m.verdict.doubtful && !m.prediction.edit.isVisible() {
		return nil
	}
	return m.AskServer(ctx, server, AskOptions{})
}

// AskOptions are the options of [Merge.AskServer].
type AskOptions struct {
	// IncludeMutations also counts what webhooks would change in fields that the apply does not touch.
	IncludeMutations bool
}

// AskServer is a server-side diff. It is like [Merge.Confirm], but sends a dry run for every object that is both
// desired and live, even if it seems unchanged.
func (m *Merge) AskServer(ctx context.Context, server DryRunner, options AskOptions) error {
	if m.input.Desired == nil || m.input.Live == nil {
		return nil
	}
	if err := m.Immutable(); err != nil {
		return err
	}
	c, after, err := m.prediction.compare(&m.input)
	if err != nil {
		return m.input.redact(err)
	}
	c.ctx = ctx
	answer, err := m.dryRun(ctx, server, c.desired)
	if err != nil {
		return m.input.redact(err)
	}
	stored, err := m.prediction.readAnswer(c, after, answer, options)
	if err != nil {
		return m.input.redact(fmt.Errorf("reading the server's answer to the dry run: %w", err))
	}
	m.verdict = verdict{result: c.result(stored, m.verdict.result.Ignored)}
	return nil
}

// dryRun sends the apply as a dry run. If the apply needs a migration or a repair first, it sends the equivalent merge
// patch, since one dry run cannot build on another.
func (m *Merge) dryRun(ctx context.Context, server DryRunner, desired map[string]any) (*unstructured.Unstructured, error) {
	try := func(patchType types.PatchType, doc map[string]any) (*unstructured.Unstructured, error) {
		patch, err := json.Marshal(doc)
		if err != nil {
			return nil, err
		}
		return server.DryRun(ctx, DryRunRequest{Live: m.input.Live, Type: patchType, Patch: patch})
	}
	p := &m.prediction
	if m.input.serverSide && p.migration == nil && !p.edit.reverts {
		answer, err := try(types.ApplyPatchType, m.applyConfiguration(p.edit.dryRun.applied(desired)))
		if !p.displaces || !apierrors.IsInvalid(err) {
			return answer, err
		}
	}
	return try(types.MergePatchType, p.edit.patch(p.edit.dryRun))
}

// readAnswer returns the canonical form of a dry run's answer, with the live values wherever a difference does not count.
func (p prediction) readAnswer(c comparison, after map[string]any, answer *unstructured.Unstructured, options AskOptions) (map[string]any, error) {
	stored, err := c.normalizer.content(answer.Object)
	if err == nil {
		stored, err = c.normalizer.canonical(stored)
	}
	if err != nil {
		return nil, err
	}
	// An answer with a later resourceVersion also holds what others have written since the object was read.
	current := answer.GetResourceVersion() == c.Live.GetResourceVersion()
	if !current || !options.IncludeMutations {
		stored = asFields(confirmed(c.before, after, stored, current && c.serverSide && p.algorithm != structured))
	}
	// The ignore rules are evaluated again, since list items may have other positions in the answer.
	ignored, err := c.selectIgnored(stored)
	return ignored.restore(c.before, p.edit.spared.restore(c.before, stored)), err
}

// confirmed returns the server's value where the apply changes the object, and the live value elsewhere. In those other fields
// the answer may differ for unrelated reasons, such as a concurrent write or a webhook that adds a timestamp to every update.
// If removals is set, a field that the server drops counts too, because it is not known locally which fields it will drop.
func confirmed(before, after, stored any, removals bool) any {
	touched := !equal(before, after)
	beforeFields, afterFields, storedFields := asFields(before), asFields(after), asFields(stored)
	switch {
	case !touched && (!removals || equal(before, stored)):
		return before
	case beforeFields != nil && afterFields != nil && storedFields != nil:
		out := make(map[string]any, len(afterFields))
		for _, name := range fieldNames(beforeFields, afterFields) {
			if value := confirmed(beforeFields[name], afterFields[name], storedFields[name], removals); value != nil {
				out[name] = value
			}
		}
		return out
	case touched:
		return confirmedItems(before, after, stored, removals)
	case stored == nil:
		return nil
	default:
		return before
	}
}

// confirmedItems does for a list what [confirmed] does for a map. It compares item by item, so that a change to one item
// does not also show what a webhook does to the others.
func confirmedItems(before, after, stored any, removals bool) any {
	field := keyField(asItems(before), asItems(after), asItems(stored))
	if asItems(before) == nil || asItems(after) == nil || asItems(stored) == nil || field == "" {
		return stored
	}
	items, inBefore, inAfter := asItems(stored), indexBy(field, asItems(before)), indexBy(field, asItems(after))
	out := make([]any, 0, len(items))
	for _, item := range items {
		key := keyText(asFields(item)[field])
		i, existed := inBefore[key]
		j, predicted := inAfter[key]
		if existed && predicted {
			item = confirmed(asItems(before)[i], asItems(after)[j], item, removals)
		}
		if existed || predicted {
			out = append(out, item)
		}
	}
	return out
}
