package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// strictGrammar is the content of testdata/strict.yaml.
type strictGrammar struct {
	kinds      []any
	definition map[string]any
}

func readStrictGrammar(t *testing.T) strictGrammar {
	document, err := os.ReadFile("testdata/strict.yaml")
	require.NoError(t, err)
	var content map[string]any
	require.NoError(t, yaml.Unmarshal(document, &content))
	return strictGrammar{content["kinds"].([]any), content["definition"].(map[string]any)}
}

// strictGenerator makes objects of one kind. Its mutations know nothing of the rules that they break.
type strictGenerator struct {
	*rand.Rand
	rule any
}

func strictPick[T any](g strictGenerator, items []T) T { return items[g.IntN(len(items))] }

// strictDonor is the share of optional fields in the objects that grafts come from. Only they have stray fields.
const strictDonor = 0.9

// object returns an object that is meant to be valid.
func (g strictGenerator) object() map[string]any {
	obj := g.expand(g.rule, 0.1+0.5*g.Float64()).(map[string]any)
	obj["metadata"] = g.expand(map[string]any{"name": "db", "labels~": map[string]any{"team": "shop"}}, 0.5)
	return obj
}

func (g strictGenerator) expand(rule any, density float64) any {
	switch rule := rule.(type) {
	case []any:
		items := make([]any, len(rule))
		for i, item := range rule {
			items[i] = g.expand(item, density)
		}
		return items
	case map[string]any:
		if choices, ok := rule["any"].([]any); ok {
			return g.expand(strictPick(g, choices), density)
		}
		fields := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(rule)) {
			name, optional := strings.CutSuffix(key, "~")
			name, stray := strings.CutSuffix(name, "^")
			if !optional && !stray || g.Float64() < density && (!stray || density == strictDonor) {
				fields[name] = g.expand(rule[key], density)
			}
		}
		return fields
	}
	return rule
}

// strictPlace is a field or an item in an object.
type strictPlace struct {
	path  string
	depth int
	value any
	// parent is nil for an item.
	parent map[string]any
	name   string
	set    func(any)
}

func strictPlaces(value any, path string, depth int) (places []strictPlace) {
	add := func(place strictPlace) {
		places = append(append(places, place), strictPlaces(place.value, place.path, depth+1)...)
	}
	items, _ := value.([]any)
	for i, item := range items {
		add(strictPlace{path: fmt.Sprintf("%s[%d]", path, i), depth: depth, value: item, set: func(v any) { items[i] = v }})
	}
	fields, _ := value.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		add(strictPlace{path + "." + name, depth, fields[name], fields, name, func(v any) { fields[name] = v }})
	}
	return places
}

var (
	strictNumbers = []int64{-1, 0, 0, 1, 2, 5, 101, 644, 8080, 70000}
	strictTexts   = []string{
		"", "", "other", "Upper", "under_score", "with space", "dot.ted", "-dash", "123", "a/b", "/abs", "../up", "0%", "150%", "0", "-1", "3Gi", "1m",
		"None", "Always", "Never", "192.0.2.9", "a-rather-long-port-name", strings.Repeat("x", 53), strings.Repeat("x", 64),
	}
)

// mutate returns a changed copy, and says what it changed. An update keeps the name.
func (g strictGenerator) mutate(original map[string]any, changes int, update bool) (obj map[string]any, done []string) {
	obj = runtime.DeepCopyJSON(original)
	for range changes {
		donor := g.expand(g.rule, strictDonor).(map[string]any)
		places := slices.DeleteFunc(strictPlaces(obj, "", 0), func(p strictPlace) bool {
			return slices.Contains([]string{".apiVersion", ".kind", ".metadata"}, p.path) || update && p.path == ".metadata.name"
		})
		// Most places are deep in a pod's spec, so the shallow ones get a share of their own.
		if shallow := slices.DeleteFunc(slices.Clone(places), func(p strictPlace) bool { return p.depth > 2 }); g.IntN(3) == 0 {
			places = shallow
		}
		if len(places) == 0 || g.IntN(3) == 0 {
			done = append(done, g.graft(obj, donor))
		} else {
			done = append(done, g.spoil(strictPick(g, places)))
		}
	}
	return obj, done
}

// graft copies a field of another object of the kind to the same path.
func (g strictGenerator) graft(obj, donor map[string]any) string {
	parents := map[string]map[string]any{"": obj}
	for _, place := range strictPlaces(obj, "", 0) {
		parents[place.path], _ = place.value.(map[string]any)
	}
	deepest := strictPick(g, []int{1, 2, 99})
	fitting := slices.DeleteFunc(strictPlaces(donor, "", 0), func(p strictPlace) bool {
		return p.parent == nil || p.depth > deepest || p.name == "kind" && p.depth == 0 || p.name == "apiVersion" && p.depth == 0 ||
			parents[strings.TrimSuffix(p.path, "."+p.name)] == nil
	})
	if len(fitting) == 0 {
		return "nothing"
	}
	place := strictPick(g, fitting)
	parents[strings.TrimSuffix(place.path, "."+place.name)][place.name] = place.value
	return "graft " + place.path
}

func (g strictGenerator) spoil(place strictPlace) string {
	if roll := g.IntN(12); place.parent != nil && roll < 4 && place.path != ".metadata.name" {
		delete(place.parent, place.name)
		if _, isText := place.value.(string); roll > 0 || !isText {
			return "remove " + place.path
		}
		name := strictPick(g, strictTexts)
		place.parent[name] = place.value
		return fmt.Sprintf("rename %s to %q", place.path, name)
	}
	var next any = map[string]any{}
	switch value := place.value.(type) {
	case bool:
		next = !value
	case int64, float64:
		next = strictPick(g, strictNumbers)
	case string:
		next = strictPick(g, []string{strictPick(g, strictTexts), strictPick(g, strictTexts), strictPick(g, strictTexts), strings.ToLower(value)})
	case []any:
		if len(value) > 0 && g.IntN(4) > 0 {
			place.set(append(value, runtime.DeepCopyJSONValue(strictPick(g, value))))
			return "repeat an item of " + place.path
		}
		next = []any{}
	}
	place.set(next)
	return fmt.Sprintf("set %s to %#v", place.path, next)
}
