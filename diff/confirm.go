package diff

import (
	"context"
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

// Doubtful reports whether the result rests on a guess about the server, whose defaults and webhooks are not known
// here: it may fill in again what the apply clears, or rewrite what the apply sets. [Merge.Confirm] settles it.
func (m *Merge) Doubtful() bool { return m.doubtful }

// Confirm replaces the result with the server's verdict, if a difference is found or suspected locally. After an
// error the local result stands, as doubtful as it was.
func (m *Merge) Confirm(ctx context.Context, server DryRunner) error {
	if !m.doubtful && !m.touches() {
		return nil
	}
	return m.AskServer(ctx, server, AskOptions{})
}

// AskOptions are the options of [Merge.AskServer].
type AskOptions struct {
	// IncludeMutations also counts what webhooks would change in fields that the apply does not touch.
	IncludeMutations bool
}

// AskServer is a server-side diff: like [Merge.Confirm], but for every object that is both desired and live.
func (m *Merge) AskServer(ctx context.Context, server DryRunner, options AskOptions) error {
	if m.in.Desired == nil || m.in.Live == nil {
		return nil
	}
	awake, err := m.awake()
	if err != nil {
		return err
	}
	*m = *awake
	if err := m.spellLive(); err != nil {
		return m.redact(err)
	}
	answer, err := m.dryRun(ctx, server)
	if err != nil {
		return m.redact(err)
	}
	stored, err := m.readAnswer(answer, options)
	if err != nil {
		return m.redact(fmt.Errorf("the server's answer: %w", err))
	}
	m.conclude(stored)
	m.doubtful = false
	return nil
}

func (m *Merge) readAnswer(answer *unstructured.Unstructured, options AskOptions) (map[string]any, error) {
	stored, err := m.normalizer.content(answer.Object)
	if err == nil {
		stored, err = m.normalizer.comparable(stored)
	}
	if err != nil {
		return nil, err
	}
	// An answer about a later version also holds what others have written since.
	current := answer.GetResourceVersion() == m.in.Live.GetResourceVersion()
	if !current || !options.IncludeMutations {
		stored = asFields(confirmed(m.before, m.after, stored, current && m.serverSide && !m.structured))
	}
	// The rules are resolved anew, as positions in the answer are not those in the prediction.
	inAnswer, err := m.ruleSelection(stored)
	return inAnswer.restore(m.before, m.spared.restore(m.before, stored)), err
}

// dryRun tries the merge patch in place of an apply that needs a migration or a repair, as neither can be tried first.
func (m *Merge) dryRun(ctx context.Context, server DryRunner) (*unstructured.Unstructured, error) {
	try := func(patchType types.PatchType, doc map[string]any) (*unstructured.Unstructured, error) {
		patch, err := marshal(doc)
		if err != nil {
			return nil, err
		}
		return server.DryRun(ctx, DryRunRequest{Live: m.in.Live, Type: patchType, Patch: patch})
	}
	if m.serverSide && m.migration == nil {
		answer, err := try(types.ApplyPatchType, m.configuration(m.trial))
		if !m.displaced || !apierrors.IsInvalid(err) {
			return answer, err
		}
	}
	return try(types.MergePatchType, m.fullPatch(m.trial))
}

// confirmed takes the server's value only where the apply touches the object. Elsewhere its answer may differ for
// reasons of its own: a concurrent write, or a webhook that stamps every update. With removals it also takes the fields
// that the server drops, for when it is not known locally which those are.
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

// confirmedItems keeps a webhook's changes to the other items of a list from showing beside a real one.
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
