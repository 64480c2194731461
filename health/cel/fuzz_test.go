package cel_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/health/cel"
)

func FuzzARuleFileReadsBack(f *testing.F) {
	for _, seed := range []string{
		"- &a {apiVersion: v1, kind: Pod, current: 'true'}\n- {<<: *a, kind: Node, message: ~}\n",
		"metadata: {}\n---\nspec:\n  healthCheckExprs:\n  - current: |\n      a\n    failed: ! b\n",
		"\ufeff{\"healthCheckExprs\": [{\"apiVersion\": \"a/v1\", \"current\": \"x\"}]}\r\n", "- [",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		rules, err := cel.Parse(data)
		if err != nil {
			require.Nil(t, rules)
			require.Regexp(t, `^(line [1-9]\d*|health rules): `, err.Error())
			return
		}
		encoded, err := json.Marshal(rules)
		require.NoError(t, err)
		var want []cel.Rule
		if len(encoded) > cel.MaxFileSize || yaml.Unmarshal(encoded, &want) != nil {
			return
		}
		again, err := cel.Parse(encoded)
		require.NoError(t, err)
		require.Equal(t, want, again)
	})
}

func FuzzAnExpressionGivesAVerdictOrAnError(f *testing.F) {
	for _, seed := range []string{
		"status.phase == 'Ready'", "status.items.all(a, status.items.exists(b, a / b > 0.5))", "status.?absent.orValue(false)",
		"base64.encode(bytes(status.phase.lowerAscii())).size() > 1u", "status.(", "1",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, expression string) {
		assessor, err := cel.Compile([]cel.Rule{{APIVersion: "example.com/v1", Kind: "Widget", Current: expression}})
		if err != nil {
			require.ErrorContains(t, err, "Widget")
			return
		}
		obj := &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "example.com/v1", "kind": "Widget",
			"status": map[string]any{"phase": "Ready", "items": []any{int64(0), 1.5, nil}},
		}}
		before := obj.DeepCopy()
		result := assessor.Assess(obj)
		require.Contains(t, []health.Status{health.Healthy, health.Progressing, health.Unknown}, result.Status)
		require.NotEmpty(t, result.Message)
		require.Equal(t, before, obj)
	})
}
