package diff

import "slices"

// withKnownDefaults puts back the withdrawn fields that the server fills in again with the value they have. Its
// defaults are not published, so these are only the few that manifests often spell out.
func (m *Merge) withKnownDefaults(predicted map[string]any) map[string]any {
	if !m.normalizer.isTyped() {
		return predicted
	}
	defaults := slices.DeleteFunc(differing(nil, m.before, predicted), func(p path) bool {
		return p.in(predicted) != nil || !m.isDefault(p, asFields(p[:len(p)-1].in(predicted)))
	})
	return (*selection)(nil).addAll(defaults).restore(m.before, predicted)
}

// isDefault reports whether the live value at p is what the server would set in holder.
func (m *Merge) isDefault(p path, holder map[string]any) bool {
	value, last := p.in(m.before), p[len(p)-1]
	switch kind := m.normalizer.gvk.Kind; last.field {
	case "protocol":
		return value == "TCP" && (holder["port"] != nil || holder["containerPort"] != nil)
	case "targetPort":
		return kind == "Service" && equal(value, holder["port"])
	default:
		return kind == "Secret" && len(p) == 1 && last.field == "type" && value == "Opaque"
	}
}
