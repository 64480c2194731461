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
)

func TestCorpusBuiltInKinds(t *testing.T) {
	corpus := os.Getenv("SYNCLINE_CORPUS")
	if corpus == "" {
		t.Skip("SYNCLINE_CORPUS is not set")
	}
	groups := []string{"core", "apps", "batch", "autoscaling", "policy", "extensions",
		"networking.k8s.io", "apiextensions.k8s.io", "apiregistration.k8s.io"}
	table, err := os.ReadFile(filepath.Join(corpus, "health", "expected.tsv"))
	require.NoError(t, err)

	rows := 0
	for line := range strings.Lines(string(table)) {
		file, want, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if group, _, _ := strings.Cut(file, "/"); !slices.Contains(groups, group) && !strings.HasPrefix(file, "argoproj.io/Workflow/") {
			continue
		}
		rows++
		t.Run(file, func(t *testing.T) {
			data, err := os.ReadFile(filepath.Join(corpus, "health", file))
			require.NoError(t, err)
			obj := &unstructured.Unstructured{}
			require.NoError(t, yaml.NewYAMLToJSONDecoder(bytes.NewReader(data)).Decode(&obj.Object))
			got := health.Assess(obj)
			assert.Equal(t, health.Status(want), got.Status, got.Message)
		})
	}
	require.NotZero(t, rows)
	t.Logf("%d rows", rows)
}
