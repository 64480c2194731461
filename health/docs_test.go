package health_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/health/cel"
)

func TestManualsRuleInCELWorks(t *testing.T) {
	page, err := os.ReadFile("../docs/health.md")
	require.NoError(t, err)
	_, rest, _ := strings.Cut(string(page), "```yaml\n")
	file, _, _ := strings.Cut(rest, "```")
	rules, err := cel.Parse([]byte(file))
	require.NoError(t, err)
	assessor, err := cel.Compile(rules)
	require.NoError(t, err)

	registry := health.Registry{}.With(schema.GroupKind{Group: "*"}, assessor)
	for fields, want := range map[string]health.Status{
		"spec: {hibernate: true}, status: {phase: Online}": health.Suspended,
		"spec: {}, status: {phase: Online}":                health.Healthy,
		"spec: {}, status: {phase: Failed, detail: full}":  health.Degraded,
		"spec: {}, status: {}":                             health.Progressing,
		"spec: {}":                                         health.Unknown,
	} {
		got := registry.Assess(object(t, "apiVersion: example.com/v1, kind: Database", fields))
		assert.Equal(t, want, got.Status, "%s: %s", fields, got.Message)
	}
}
