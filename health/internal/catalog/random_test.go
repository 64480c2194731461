package catalog_test

import (
	"go/scanner"
	"go/token"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/health/internal/healthtest"
	"github.com/syncline-io/syncline/internal/testkit"
)

func oddValues() []any {
	return []any{nil, "", "junk", true, false, int64(-1), int64(0), int64(2), int64(math.MaxInt64), 0.5, math.NaN(),
		[]any{}, []any{nil}, []any{"junk"}, map[string]any{}, map[string]any(nil), []string{"junk"}, struct{}{}}
}

// vocabularies gives, for each file of the catalogue, the keys, paths and values that its rules look for. An object made
// of other words would not get past the first test in a rule.
func vocabularies(t *testing.T) [][]string {
	t.Helper()
	files, err := filepath.Glob("*.go")
	require.NoError(t, err)
	var all [][]string
	for _, file := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		var tokens scanner.Scanner
		tokens.Init(token.NewFileSet().AddFile(file, -1, len(source)), source, nil, 0)
		words := []string{"phase", "observedGeneration", "Ready"}
		for _, kind, literal := tokens.Scan(); kind != token.EOF; _, kind, literal = tokens.Scan() {
			if word, err := strconv.Unquote(literal); err == nil && !strings.Contains(word, " ") {
				words = append(words, word)
			}
		}
		all = append(all, words)
	}
	require.NotEmpty(t, all)
	return all
}

func drawObject(t *rapid.T, words []string) *unstructured.Unstructured {
	word := rapid.SampledFrom(words)
	var list []any
	for _, kind := range rapid.SliceOfN(word, 0, 4).Draw(t, "conditions") {
		status := rapid.SampledFrom([]string{"True", "False", "Unknown"}).Draw(t, "status")
		list = append(list, map[string]any{"type": kind, "status": status, "reason": word.Draw(t, "reason")})
	}
	obj := map[string]any{"metadata": map[string]any{"generation": int64(2)}, "status": map[string]any{"conditions": list}}
	for _, path := range rapid.SliceOfN(word, 0, 12).Draw(t, "paths") {
		keys := strings.Split(path, ".")
		if keys[0] != "spec" && keys[0] != "status" {
			keys = slices.Insert(keys, 0, "status")
		}
		place := obj
		for _, key := range keys[:len(keys)-1] {
			if next, _ := place[key].(map[string]any); next == nil {
				place[key] = map[string]any{}
			}
			place = place[key].(map[string]any)
		}
		values := append(oddValues(), word.Draw(t, "text"), []any{map[string]any{word.Draw(t, "key"): word.Draw(t, "text")}})
		place[keys[len(keys)-1]] = rapid.SampledFrom(values).Draw(t, "value")
	}
	return &unstructured.Unstructured{Object: obj}
}

func TestRandomObjectGetsAnOutcomeFromItsGroupsTable(t *testing.T) {
	kinds, all, listed := health.Catalog(), vocabularies(t), allTables(t)
	testkit.Check(t, func(t *rapid.T) {
		for _, words := range all {
			obj := drawObject(t, words)
			for _, kind := range kinds {
				if slices.Contains(words, kind.Kind) {
					listed.requireRowFor(t, healthtest.Become(obj, kind), kind.Group)
				}
			}
		}
		obj := drawObject(t, rapid.SampledFrom(all).Draw(t, "vocabulary"))
		for _, kind := range kinds {
			listed.requireRowFor(t, healthtest.Become(obj, kind), kind.Group)
		}
	})
}
