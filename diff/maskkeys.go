package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/internal/secret"
)

// hiddenKey begins what stands for a key of a Secret that may be a value. It is no valid key itself, so it meets none
// that is shown.
const hiddenKey = "(hidden key "

// maskKeys gives the keys numbers in place of their names, the same in both maps.
func maskKeys(live, desired map[string]any, keys []string) (_, _ map[string]any) {
	if len(keys) == 0 {
		return live, desired
	}
	slices.Sort(keys)
	names := map[string]string{}
	for i, key := range slices.Compact(keys) {
		names[key] = fmt.Sprintf("%s%d)", hiddenKey, i+1)
	}
	return renamed(live, names), renamed(desired, names)
}

func renamed(entries map[string]any, names map[string]string) map[string]any {
	if entries == nil {
		return nil
	}
	out := make(map[string]any, len(entries))
	for key, value := range entries {
		if name, hidden := names[key]; hidden {
			key = name
		}
		out[key] = value
	}
	return out
}

func maskMetadataKeys(live, desired map[string]any) (_, _ map[string]any) {
	return maskKeys(live, desired, invalidKeys(live, desired, secret.IsMetadataKey))
}

func invalidKeys(live, desired map[string]any, valid func(string) bool) []string {
	return slices.DeleteFunc(fieldNames(live, desired), valid)
}

// attributeHiddenKeys gives a cause to the changes whose paths lead nowhere, because a key in them is hidden. No server
// has stored a Secret with an invalid key, so the manifest has changed.
func (c comparison) attributeHiddenKeys(changes []Change) {
	if !secret.Resembles(c.Desired) {
		return
	}
	for i, change := range changes {
		if strings.Contains(change.Path, "/"+hiddenKey) {
			changes[i].Cause = CauseManifest
		}
	}
}
