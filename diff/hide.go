package diff

import (
	"errors"
	"fmt"
	"slices"

	"github.com/syncline-io/syncline/internal/secret"
)

// intent is what a write sets out to do, once some fields are left as they are live.
type intent struct {
	// merged is the live content afterwards, and applied the content of a server-side apply.
	merged, applied map[string]any
	// copies is set if applied has live values, which hold only for this version of the object.
	copies bool
}

// hide resolves the ignore rules to paths, once, for the comparison and for the write alike. It takes the hidden
// differences out of m.after.
func (m *Merge) hide() error {
	spared := m.sparedPaths()
	hidden, err := m.ruleSelection(m.after)
	if err != nil {
		return err
	}
	m.spared, m.hidden = (*selection)(nil).addAll(spared), hidden.addAll(spared)
	m.trial = m.leaving(m.hidden)
	m.intent = m.trial
	if !m.in.RespectIgnore && len(m.rules) > 0 { // without rules, only what is spared is hidden
		m.intent = m.leaving(m.spared)
	}
	m.after = m.hidden.restore(m.before, m.after)
	return nil
}

// ruleSelection returns what the rules select in the live object and in a prediction of it.
func (m *Merge) ruleSelection(predicted map[string]any) (selected *selection, err error) {
	if len(m.rules) == 0 {
		return nil, nil
	}
	// A condition may look at what only the live object has.
	live := with(m.before, m.in.Live.Object["status"], "status")
	var managers []string
	for _, rule := range m.rules {
		managers = append(managers, rule.ManagedFieldsManagers...)
		for _, s := range rule.selectors {
			for found, doc := range map[side]map[string]any{inLive: live, inPredicted: predicted} {
				// Any other error means that one side lacks what the expression looks into. Ignore.Unused reports it
				// if the expression never works.
				paths, err := s.paths(doc)
				if errors.Is(err, errTooSlow) {
					return nil, fmt.Errorf("%s: %s: %w", rule, s, err)
				}
				for _, p := range paths {
					selected = selected.add(m.asStored(p), found)
				}
			}
		}
	}
	return selected.addAll(m.changedBy(managers, predicted)), nil
}

// asStored leads a path into a Secret's stringData to its data.
func (m *Merge) asStored(p path) path {
	if p[0].field == "stringData" && secret.Is(m.in.Live) {
		return slices.Concat(fieldPath("data"), p[1:])
	}
	return p
}

// changedBy returns the differences that one of the managers has made, and the manifest has not.
func (m *Merge) changedBy(managers []string, predicted map[string]any) []path {
	if len(managers) == 0 {
		return nil
	}
	var paths []path
	for _, p := range differing(nil, m.before, predicted) {
		if p.in(predicted) == nil {
			paths = append(paths, partsOf(p, p.in(m.before))...)
		} else {
			paths = append(paths, p)
		}
	}
	writers := m.writers()
	return slices.DeleteFunc(paths, func(p path) bool {
		cause := m.causeAt(p)
		return cause == CauseManifest || !slices.ContainsFunc(writers, func(w writer) bool {
			// A list that is owned whole becomes ours when we write it, with the manager's values that we carried over.
			carried := w.Manager == m.in.Manager && cause == CauseLive && ownsListAbove(w.fields, m.live, p)
			return carried || slices.Contains(managers, w.Manager) && reachOf(w.fields, m.live, p) >= ownsAbove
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

// sparedPaths are left as they are live without any rule: a CA that was injected where the manifest has a blank, and
// a count of replicas that the manifest has handed over to another writer.
func (m *Merge) sparedPaths() (paths []path) {
	for _, p := range bundlePaths(m.normalizer.gvk.GroupKind(), m.in.Desired.Object) {
		holder := asFields(p[:len(p)-1].in(m.in.Desired.Object))
		if value, given := holder["caBundle"]; given && keyText(value) == "" {
			paths = append(paths, p)
		}
	}
	replicas := fieldPath("spec", "replicas")
	if replicas.in(m.desired) == nil && replicas.in(m.before) != nil && replicas.in(m.after) == nil && !m.serverSide &&
		slices.ContainsFunc(m.writers(), func(w writer) bool {
			return w.Manager != m.in.Manager && w.Manager != kubectlApply && reachOf(w.fields, m.live, replicas) == ownsExactly
		}) {
		paths = append(paths, replicas)
	}
	return paths
}

const kubectlApply = "kubectl-client-side-apply"

// leaving returns the intent that leaves the selected fields as they are. A server-side apply omits a field that is
// another manager's alone, so as not to share it, and otherwise repeats the live value.
func (m *Merge) leaving(selected *selection) intent {
	kept := selected.restore(m.live, m.merged)
	if !m.serverSide {
		return intent{merged: kept}
	}
	var repeated, omitted *selection
	owners := ownershipOf(m.in.Live, m.in.Manager, m.in.MigrateFrom)
	for _, p := range differing(nil, kept, m.merged) {
		theirsAlone := reachOf(owners.theirs, m.live, p) == ownsExactly && reachOf(owners.applied, m.live, p) == ownsNothing
		if theirsAlone && !p.namesItem() && equal(p.in(kept), p.in(m.live)) {
			omitted = omitted.add(p, inBoth)
		} else {
			repeated = repeated.add(p, inBoth)
		}
	}
	return intent{merged: kept, applied: asFields(omitted.removeFrom(repeated.restore(kept, m.desired))), copies: repeated != nil}
}

// replacement returns the content for a write that overwrites everything, or nil if the manifest will do as it is.
func (m *Merge) replacement() (map[string]any, error) {
	if m.in.Live == nil {
		return nil, nil
	}
	if err := m.spellLive(); err != nil {
		return nil, err
	}
	var kept *selection
	if m.in.RespectIgnore {
		var err error
		if kept, err = m.ruleSelection(m.desired); err != nil {
			return nil, err
		}
	}
	for _, p := range bundlePaths(m.normalizer.gvk.GroupKind(), m.desired) {
		if p.in(m.desired) == nil && p[:len(p)-1].in(m.desired) != nil && p.in(m.after) != nil {
			kept = kept.add(p, inBoth)
		}
	}
	if content := kept.restore(m.live, m.desired); !equalFields(content, m.desired) {
		return content, nil
	}
	return nil, nil
}
