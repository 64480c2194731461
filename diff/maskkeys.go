package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/internal/secret"
)

// hiddenKey begins the placeholder for a Secret's key that may really be a value. The placeholder is no valid key, so it
// cannot collide with a key that is shown.
const hiddenKey = "(hidden key "

// maskKeys replaces the given keys with numbered placeholders. A key gets the same number in both maps.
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

// attributeHiddenKeys sets the Cause of the changes whose paths cannot be followed, because a key in them is masked. No
// server has stored a Secret with an invalid key, so the manifest has changed.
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
