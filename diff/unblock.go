package diff

import (
	"context"
	"encoding/json"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
)

// remedy is the change to managedFields that must precede an apply, as the server's answers to dry runs have shown.
type remedy struct {
	// oneVersion rewrites every entry of managedFields in the manifest's API version.
	oneVersion bool
	// cleared has the paths of the blocks that have left the manifest and are removed whole, with other managers' fields in
	// them.
	cleared map[string]bool
}

// mostSpared is the most leftover blocks for which a separate dry run checks whether the block can stay.
const mostSpared = 8

// Unblock returns the merge to use in place of m if the object's past would make the server refuse a server-side apply,
// and m itself otherwise. Call it before [Merge.Confirm] or [Merge.AskServer], which also report any error. It sends dry
// runs only in two cases:
//
//   - The managedFields of a custom object name another API version. If the server cannot convert the object to it, they
//     are rewritten in the manifest's version.
//   - With [Input.ClearLeftovers], a block has left the manifest in which others own fields. If the object is invalid with
//     those fields and valid without, the whole block is removed.
func (m *Merge) Unblock(ctx context.Context, server DryRunner) *Merge {
	history := m.prediction.history
	if !history.otherVersions && len(history.leftovers) == 0 {
		return m
	}
	desired, err := m.input.normalizer.manifest(m.input.Desired.Object)
	if err != nil {
		return m
	}
	if history.otherVersions && isConversionFailure(m.tryApply(ctx, server, desired)) {
		m = m.with(ctx, remedy{oneVersion: true})
	}
	if len(m.prediction.history.leftovers) == 0 {
		return m
	}
	return m.withoutInvalidLeftovers(ctx, func(trial *Merge) error {
		_, err := trial.dryRun(ctx, server, desired)
		return err
	})
}

func (m *Merge) tryApply(ctx context.Context, server DryRunner, desired map[string]any) error {
	patch, err := json.Marshal(m.applyConfiguration(m.prediction.edit.dryRun.applied(desired)))
	if err == nil {
		_, err = server.DryRun(ctx, DryRunRequest{Live: m.input.Live, Type: types.ApplyPatchType, Patch: patch})
	}
	return err
}

// withoutInvalidLeftovers returns a merge that removes the leftover blocks which make the object invalid. It removes them
// all, and then puts back each that the server accepts. The server's error cannot tell which is at fault, since it names
// fields by their internal names.
func (m *Merge) withoutInvalidLeftovers(ctx context.Context, try func(*Merge) error) *Merge {
	if !apierrors.IsInvalid(try(m)) {
		return m
	}
	leftovers, all := m.prediction.history.leftovers, remedy{oneVersion: m.input.remedy.oneVersion, cleared: map[string]bool{}}
	for _, block := range leftovers {
		all.cleared[block.path] = true
	}
	best := m.with(ctx, all)
	if try(best) != nil {
		return m
	}
	for _, block := range leftovers[:min(len(leftovers), mostSpared)] {
		fewer := remedy{oneVersion: all.oneVersion, cleared: maps.Clone(best.input.remedy.cleared)}
		delete(fewer.cleared, block.path)
		if len(fewer.cleared) == 0 {
			break
		}
		if trial := m.with(ctx, fewer); try(trial) == nil {
			best = trial
		}
	}
	return best
}

// with repeats the merge with a remedy. It returns m if the new merge fails, or ctx ends.
func (m *Merge) with(ctx context.Context, r remedy) *Merge {
	again := &Merge{input: m.input}
	again.input.remedy = r
	var err error
	if again.prediction, again.verdict, err = again.input.predict(ctx); err != nil || ctx.Err() != nil {
		return m
	}
	return again
}
