package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/syncline-io/syncline/internal/secret"
)

// hide returns the edit with live values in the fields that ignore rules select, and in those of [comparison.sparedPaths].
// The ignore rules are evaluated once, so that the diff and the write agree on what they select.
func (c comparison) hide(e edit) (edit, error) {
	spared := c.sparedPaths(e.after)
	ignored, err := c.selectIgnored(e.after)
	if err != nil {
		return edit{}, err
	}
	e.spared, e.hidden = selectionOf(spared), ignored.addAll(spared)
	e.dryRun = c.leaving(e.hidden, e.merged)
	e.write = e.dryRun
	if !c.RespectIgnore && len(c.rules) > 0 { // without rules, hidden and spared are the same
		e.write = c.leaving(e.spared, e.merged)
	}
	e.after = e.hidden.restore(c.before, e.after)
	return e, nil
}

// selectIgnored returns the fields that the ignore rules select in the live object and in a prediction of it.
func (c comparison) selectIgnored(predicted map[string]any) (selected *selection, err error) {
	if len(c.rules) == 0 {
		return nil, nil
	}
	// A jq expression may test the status, which normalising has removed.
	live := with(c.before, c.Live.Object["status"], "status")
	subjects := map[side]*subject{inLive: {doc: live, find: c.find}, inPredicted: {doc: predicted, find: c.find}}
	managers := map[string]bool{}
	for _, rule := range c.rules {
		for _, manager := range rule.ManagedFieldsManagers {
			managers[manager] = true
		}
		for _, s := range rule.selectors {
			if selected, err = c.addSelected(selected, s, subjects); err != nil {
				return nil, fmt.Errorf("%s: %s: %w", rule, s, err)
			}
		}
	}
	return selected.addAll(c.changedBy(managers, predicted)), nil
}

func (c comparison) addSelected(selected *selection, s selector, subjects map[side]*subject) (*selection, error) {
	for found, doc := range subjects {
		// Only a limit or the end of the context is fatal. Any other error means that this document lacks a field that the
		// expression reads. Ignore.Unused reports an expression that fails on every object.
		paths, err := s.paths(c.ctx, doc)
		if errors.Is(err, errTooCostly) || c.ctx.Err() != nil {
			return nil, cmp.Or(context.Cause(c.ctx), err)
		}
		for _, p := range paths {
			selected = selected.add(c.asStored(p), found)
		}
	}
	return selected, nil
}

// asStored turns a path into a Secret's stringData into the same path in its data.
func (in *input) asStored(p path) path {
	if p[0].field == "stringData" && secret.Is(in.Live) {
		return slices.Concat(fieldPath("data"), p[1:])
	}
	return p
}

// changedBy returns the paths that differ because one of the field managers changed them, and not because the manifest
// did.
func (c comparison) changedBy(managers map[string]bool, predicted map[string]any) []path {
	if len(managers) == 0 {
		return nil
	}
	var paths []path
	for _, p := range differing(nil, c.before, predicted) {
		if c.find.at(predicted, p...) == nil {
			paths = append(paths, partsOf(p, c.find.at(c.before, p...))...)
		} else {
			paths = append(paths, p)
		}
	}
	writers := c.writers()
	return slices.DeleteFunc(paths, func(p path) bool {
		cause := c.last.causeAt(c.find, p, c.desired)
		return cause == CauseManifest || !slices.ContainsFunc(writers, func(w writer) bool {
			// Writing an atomic list makes all of it ours, including the values of another manager that the write kept.
			carried := w.Manager == c.Manager && cause == CauseLive && c.find.ownsListAbove(w.fields, c.live, p)
			return carried || managers[w.Manager] && c.find.reachOf(w.fields, c.live, p) >= ownsAbove
		})
	})
}

// partsOf splits a value into the fields and list items that may each have an owner of their own.
func partsOf(at path, value any) (paths []path) {
	items := asItems(value)
	if field := keyField(items); field != "" {
		for i := range items {
			paths = append(paths, at.then(itemStep(field, items, i)))
		}
	}
	if !at[len(at)-1].isItem {
		for name, inner := range asFields(value) {
			paths = append(paths, partsOf(at.then(step{field: name}), inner)...)
		}
	}
	if paths == nil {
		return []path{at}
	}
	return paths
}

// sparedPaths returns the fields that keep their live values even without an ignore rule: those that the manifest leaves
// for others to fill in, and replicas that have left the manifest and that another manager, such as an autoscaler, owns.
func (c comparison) sparedPaths(after map[string]any) []path {
	paths := c.leftEmpty()
	replicas := fieldPath("spec", "replicas")
	if replicas.in(c.desired) == nil && replicas.in(c.before) != nil && replicas.in(after) == nil && !c.serverSide &&
		slices.ContainsFunc(c.writers(), func(w writer) bool {
			return w.Manager != c.Manager && w.Manager != kubectlApply && !c.reverts(w.Manager) && c.find.reachOf(w.fields, c.live, replicas) == ownsExactly
		}) {
		paths = append(paths, replicas)
	}
	return paths
}

const kubectlApply = "kubectl-client-side-apply"

// leaving returns the intent that keeps the live values of the selected fields. A server-side apply omits a field that
// only other managers own, so as not to become a co-owner. For any other field it repeats the live value.
func (d documents) leaving(selected *selection, merged map[string]any) intent {
	kept := selected.restore(d.live, merged)
	if !d.serverSide {
		return intent{merged: kept}
	}
	var repeated, omitted *selection
	owners := ownershipOf(d.Live, d.Manager, d.MigrateFrom)
	for _, p := range differing(nil, kept, merged) {
		theirsAlone := d.find.reachOf(owners.theirs, d.live, p) == ownsExactly && d.find.reachOf(owners.applied, d.live, p) == ownsNothing
		if theirsAlone && !p.namesItem() && equal(d.find.at(kept, p...), d.find.at(d.live, p...)) {
			omitted = omitted.add(p, inBoth)
		} else {
			repeated = repeated.add(p, inBoth)
		}
	}
	return intent{merged: kept, omitted: omitted, repeated: repeated}
}
