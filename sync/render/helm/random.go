package helm

import (
	"context"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/syncline-io/syncline/internal/secret"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
)

const (
	lookupIsOff = "the chart calls lookup, which finds nothing unless it is turned on (--lookup, or the renderer's option Lookup), and never in helmCharts"
	// mostFieldsNamed is how many random fields of one object a warning names.
	mostFieldsNamed = 5
)

// noteRandomness warns of a lookup that is off, and of the fields that a second run renders differently. It makes that
// run only for a chart that names a random function.
func (j *job) noteRandomness(ctx context.Context, result *render.Result) (err error) {
	found := j.findCalls(ctx)
	for i, m := range result.Manifests { // a second run within the same second would not show a time that has no fractions
		result.Manifests[i].Random = slices.Contains(found.clocked, path.Base(m.Origin.File))
	}
	var second []byte
	blind := !j.opts.Lookup && found.mayLookUp()
	if blind && (found.random || !found.lookup) {
		second, blind = j.probe(ctx)
	}
	if blind {
		result.Warnings = append(result.Warnings, render.Warning{Origin: render.Origin{File: j.dir}, Message: lookupIsOff})
	}
	// A chart may make random values only until it can look up its own objects, so there is no warning before they exist.
	if _, installed := j.lookedUp(result.Manifests); !found.random || !installed {
		return nil
	}
	if second == nil {
		if second, err = j.output(ctx); err != nil {
			return fault(j.dir, err)
		}
	}
	again, err := j.parse(ctx, second)
	if err == nil {
		j.compareRuns(result, again.Manifests, blind)
	}
	return err
}

func (j *job) compareRuns(result *render.Result, again []render.Manifest, blind bool) {
	others := map[cluster.Key][]map[string]any{}
	for _, m := range again {
		others[cluster.KeyOf(m.Object)] = append(others[cluster.KeyOf(m.Object)], m.Object.Object)
	}
	for i, m := range result.Manifests {
		key, fields := cluster.KeyOf(m.Object), []string{"/metadata/name"}
		if len(others[key]) > 0 {
			other := others[key][0]
			fields, others[key] = differences("", m.Object.Object, other), others[key][1:]
			if blind && secret.Is(m.Object) {
				result.Placeholders = append(result.Placeholders, differingValues(m.Object.Object, other)...)
			}
		}
		if len(fields) > mostFieldsNamed {
			fields = append(fields[:mostFieldsNamed], fmt.Sprintf("and %d more", len(fields)-mostFieldsNamed))
		}
		if len(fields) > 0 {
			result.Manifests[i].Random = true
			message := fmt.Sprintf("%s %s is random in %s", key.Kind, key.Name, j.hideSensitive(strings.Join(fields, ", ")))
			if !blind {
				message += ", so it differs whenever Helm runs again: give the chart a value for that, or ignore the difference"
			}
			result.Warnings = append(result.Warnings, render.Warning{Origin: m.Origin, Message: message})
		}
	}
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// differences returns JSON pointers to where a and b differ. A pointer stops before a key that only one side has, or that
// could be a secret value.
func differences(pointer string, a, b any) (pointers []string) {
	if reflect.DeepEqual(a, b) {
		return nil
	}
	switch a := a.(type) {
	case map[string]any:
		b, _ := b.(map[string]any)
		keys := slices.Sorted(maps.Keys(a))
		if !slices.Equal(keys, slices.Sorted(maps.Keys(b))) || slices.ContainsFunc(keys, func(key string) bool { return !secret.IsKey(key) && !secret.IsMetadataKey(key) }) {
			break
		}
		for _, key := range keys {
			pointers = append(pointers, differences(pointer+"/"+pointerEscaper.Replace(key), a[key], b[key])...)
		}
		return pointers
	case []any:
		if b, _ := b.([]any); len(a) == len(b) && len(a) > 0 {
			for i := range a {
				pointers = append(pointers, differences(pointer+"/"+strconv.Itoa(i), a[i], b[i])...)
			}
			return pointers
		}
	}
	return []string{pointer}
}

// differingValues returns the values of a Secret that its other render does not have.
func differingValues(obj, other map[string]any) (values []string) {
	for _, field := range []string{"data", "stringData"} {
		entries, _ := obj[field].(map[string]any)
		otherEntries, _ := other[field].(map[string]any)
		for key, value := range entries {
			if text, ok := value.(string); ok && otherEntries[key] != text {
				values = append(values, text)
			}
		}
	}
	slices.Sort(values)
	return values
}
