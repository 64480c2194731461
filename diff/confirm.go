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

// Doubtful reports whether the result rests on a guess about the server, whose defaults and webhooks are not known
// here: it may fill in again what the apply clears, or rewrite what the apply sets. [Merge.Confirm] settles it.
func (m *Merge) Doubtful() bool { return m.doubtful }

// Confirm replaces the result with the server's verdict. It does nothing where there is no patch to try. After an
// error the local result stands, as doubtful as it was.
func (m *Merge) Confirm(ctx context.Context, server DryRunner) error {
	if !m.doubtful && (m.in.Desired == nil || !m.touches()) {
		return nil
	}
	if err := m.spellLive(); err != nil {
		return m.redact(err)
	}
	answer, err := m.dryRun(ctx, server)
	if err != nil {
		return m.redact(err)
	}
	stored, err := m.normalizer.content(answer.Object)
	if err == nil {
		stored, err = m.normalizer.comparable(stored)
	}
	if err != nil {
		return m.redact(fmt.Errorf("the server's answer: %w", err))
	}
	// Where ownership moves, only the server knows which fields the apply touches.
	whole := m.serverSide && m.unrecorded && answer.GetResourceVersion() == m.in.Live.GetResourceVersion()
	if !whole {
		stored = asFields(confirmed(m.before, m.after, stored))
	}
	m.conclude(stored)
	m.doubtful = false
	return nil
}

// dryRun tries the merge patch in place of an apply that needs a migration or a repair, as neither can be tried first.
func (m *Merge) dryRun(ctx context.Context, server DryRunner) (*unstructured.Unstructured, error) {
	try := func(patchType types.PatchType, doc map[string]any) (*unstructured.Unstructured, error) {
		patch, err := json.Marshal(doc)
		if err != nil {
			return nil, err
		}
		return server.DryRun(ctx, DryRunRequest{Live: m.in.Live, Type: patchType, Patch: patch})
	}
	if m.serverSide && m.migration == nil {
		answer, err := try(types.ApplyPatchType, m.configuration())
		if !m.displaced || !apierrors.IsInvalid(err) {
			return answer, err
		}
	}
	return try(types.MergePatchType, m.fullPatch())
}

// confirmed takes the server's value only where the apply touches the object. Elsewhere its answer may differ for
// reasons of its own: a concurrent write, or a webhook that stamps every update.
func confirmed(before, after, stored any) any {
	if equal(before, after) {
		return before
	}
	beforeFields, afterFields, storedFields := asFields(before), asFields(after), asFields(stored)
	if beforeFields == nil || afterFields == nil || storedFields == nil {
		return stored
	}
	out := make(map[string]any, len(afterFields))
	for _, name := range fieldNames(beforeFields, afterFields) {
		if value := confirmed(beforeFields[name], afterFields[name], storedFields[name]); value != nil {
			out[name] = value
		}
	}
	return out
}
