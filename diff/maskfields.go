package diff

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/secret"
)

// maskCopies hides the fields of the live and the desired form of an object that hold copies of a Secret's values.
func maskCopies(fields secret.Fields, live, desired map[string]any) (_, _ map[string]any) {
	if fields == nil {
		return live, desired
	}
	live, desired = maps.Clone(live), maps.Clone(desired)
	for key, inner := range fields {
		liveMask, desiredMask := maskCopy(inner, live[key], desired[key])
		if liveMask != nil {
			live[key] = liveMask
		}
		if desiredMask != nil {
			desired[key] = desiredMask
		}
	}
	return live, desired
}

func maskCopy(fields secret.Fields, live, desired any) (liveMask, desiredMask any) {
	switch {
	case fields == nil:
		return masks(live, desired)
	case areMaps(live, desired):
		liveMask, desiredMask = maskCopies(fields, asFields(live), asFields(desired))
	case (live == nil || asItems(live) != nil) && (desired == nil || asItems(desired) != nil):
		liveMask, desiredMask = maskCopiesInItems(fields, asItems(live), asItems(desired))
	default:
		return masks(live, desired)
	}
	if live == nil {
		liveMask = nil
	}
	if desired == nil {
		desiredMask = nil
	}
	return liveMask, desiredMask
}

// maskCopiesInItems is maskCopies for two lists. It pairs items by name, and items that share a name in their order.
func maskCopiesInItems(fields secret.Fields, live, desired []any) (_, _ []any) {
	live, desired = slices.Clone(live), slices.Clone(desired)
	unpaired := map[string][]int{}
	for i, item := range live {
		unpaired[secret.NameOf(item)] = append(unpaired[secret.NameOf(item)], i)
	}
	for i, item := range desired {
		name := secret.NameOf(item)
		switch inner, selected := fields[name]; {
		case !selected:
		case len(unpaired[name]) == 0:
			_, desired[i] = maskCopy(inner, nil, item)
		default:
			partner := unpaired[name][0]
			live[partner], desired[i] = maskCopy(inner, live[partner], item)
			unpaired[name] = unpaired[name][1:]
		}
	}
	for name, inner := range fields {
		for _, i := range unpaired[name] {
			live[i], _ = maskCopy(inner, live[i], nil)
		}
	}
	return live, desired
}

func hasMaskedCopies(obj *unstructured.Unstructured) (masked bool) {
	if fields := secret.FieldsOf(obj); fields != nil {
		fields.Each(obj.Object, func(value any) { masked = masked || value == firstMask || value == secondMask })
	}
	return masked
}
