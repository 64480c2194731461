package preflight

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/internal/secret"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// checkPlaceholders refuses to replace a live Secret's value with one that a chart has made up for want of it.
func (c Checker) checkPlaceholders(d *decide.Decision) *fault.Error {
	current := d.Current()
	if len(c.Placeholders) == 0 || !secret.Is(current) || d.Action == decide.Mark {
		return nil
	}
	var replaced []string
	for _, field := range []string{"data", "stringData"} {
		for key, value := range object.Field[map[string]any](d.Object.Body.Object, field) {
			text, _ := value.(string)
			stored := object.Field[string](current.Object, "data", key)
			if c.Placeholders[text] && stored != "" && stored != asStored(field, text) && writesKey(d, key) {
				replaced = append(replaced, fmt.Sprintf("%q", key))
			}
		}
	}
	if len(replaced) == 0 {
		return nil
	}
	slices.Sort(replaced)
	return d.Object.Fault(fault.Newf(fault.Validation, fault.InvalidInput,
		"nothing is written, because a random value would replace the live one of %s: the chart calls lookup, which is off. "+
			"Give the value to the chart, keep the Secret with the sync option CreateOnly=true or, unless the chart is among a "+
			"kustomization's helmCharts, turn lookup on (--lookup, or the renderer's option Lookup)",
		strings.Join(slices.Compact(replaced), ", ")))
}

func asStored(field, text string) string {
	if field == "stringData" {
		return base64.StdEncoding.EncodeToString([]byte(text))
	}
	return text
}

// writesKey is false for a key of a Secret that an ignore rule keeps as it is.
func writesKey(d *decide.Decision, key string) bool {
	if d.Action != decide.Update || !d.Object.Is(options.RespectIgnoreDifferences) {
		return true
	}
	return slices.ContainsFunc(d.Diff().Changes, func(change diff.Change) bool { return change.Path == "/data" || change.Path == "/data/"+key })
}
