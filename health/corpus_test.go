package health_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/health/internal/healthtest"
	"github.com/syncline-io/syncline/internal/testkit"
)

// labelled is an object of the corpus with the status that the Argo CD contributors gave it.
type labelled struct {
	file  string
	obj   *unstructured.Unstructured
	label health.Status
}

func loadCorpus(t *testing.T) []labelled {
	t.Helper()
	corpus := testkit.Corpus(t)
	table, err := os.ReadFile(filepath.Join(corpus, "health", "expected.tsv"))
	require.NoError(t, err)
	_, rows, _ := strings.Cut(string(table), "\n")

	var cases []labelled
	for row := range strings.Lines(rows) {
		file, label, _ := strings.Cut(strings.TrimSpace(row), "\t")
		data, err := os.ReadFile(filepath.Join(corpus, "health", file))
		require.NoError(t, err)
		obj := &unstructured.Unstructured{}
		require.NoError(t, yaml.NewYAMLToJSONDecoder(bytes.NewReader(data)).Decode(&obj.Object), file)
		cases = append(cases, labelled{file, obj, health.Status(label)})
	}
	require.NotEmpty(t, cases)
	return cases
}

func TestCorpusMissesAreKnown(t *testing.T) {
	misses := knownMisses()
	for _, tc := range loadCorpus(t) {
		reason, listed := misses[tc.file]
		delete(misses, tc.file)
		t.Run(tc.file, func(t *testing.T) {
			switch got := health.Assess(tc.obj); {
			case listed && got.Status == tc.label:
				t.Errorf("met, but listed as a miss: %s", reason)
			case !listed && got.Status != tc.label:
				t.Errorf("%s: labelled %s, got %q: %s", tc.file, tc.label, got.Status, got.Message)
			}
		})
	}
	assert.Empty(t, misses, "listed as misses, but not in the corpus")
}

func TestCorpusTargets(t *testing.T) {
	cases := loadCorpus(t)
	met, passedWrongly := score(health.Registry{}, cases)
	t.Logf("of %d labels, %d are met and %d pass wrongly", len(cases), met, passedWrongly)
	assert.GreaterOrEqual(t, float64(met)/float64(len(cases)), 0.95, "share of labels met")
	assert.LessOrEqual(t, float64(passedWrongly)/float64(len(cases)), 0.005, "share that passes wrongly")

	met, passedWrongly = score(health.Registry{}.WithoutCatalog(), cases)
	t.Logf("without the catalogue, %d are met and %d pass wrongly", met, passedWrongly)
}

// score counts the labels that are met, and the objects that would pass a wave's gate against their label.
func score(assessor health.Assessor, cases []labelled) (met, passedWrongly int) {
	for _, tc := range cases {
		switch got := assessor.Assess(tc.obj).Status; {
		case got == tc.label:
			met++
		case (got == health.Healthy || got == "") && slices.Contains([]health.Status{health.Progressing, health.Degraded}, tc.label):
			passedWrongly++
		}
	}
	return met, passedWrongly
}

func TestNoDamageToACorpusStatusPanicsItsRule(t *testing.T) {
	for _, tc := range loadCorpus(t) {
		for _, place := range healthtest.Slots(tc.obj.Object["status"]) {
			for _, odd := range []any{nil, "junk", int64(-1), []any{nil}} {
				place.Set(odd)
				healthtest.AssessSoundly(t, tc.obj)
			}
			place.Set(place.Value)
		}
	}
}
