package secret_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/syncline-io/syncline/internal/secret"
)

// A dollar sign in the spec stands for the Secret's value.
func FuzzTheMarkedFieldsCoverEveryCopy(f *testing.F) {
	f.Add(`{"env": [{"name": "a/b,c~2", "value": "x$y"}, {"name": "plain", "value": 1}], "args": ["-p", "$"]}`, "")
	f.Add(`{"": {"$": null}, "list": [{"name": "$"}], "twice": [{"name": "a", "b": "$"}, {"name": "a", "c": [["$"]]}]}`, "/spec/twice/a/b/c, /metadata,x")
	f.Add(`{"ends in a space ": "$"}`, "/kind")
	const value = "correct-horse-battery"
	copies := secret.CopiesOf([]string{value})
	f.Fuzz(func(t *testing.T, text, given string) {
		var spec any
		if utiljson.Unmarshal([]byte(strings.ReplaceAll(text, "$", value)), &spec) != nil {
			return
		}
		obj := &unstructured.Unstructured{Object: map[string]any{"kind": "Widget", "spec": spec}}
		obj.SetAnnotations(map[string]string{secret.FieldsAnnotation: given})
		copies.Mark(obj)
		covered := 0
		if fields, marked := secret.FieldsOf(obj)["spec"]; marked {
			fields.Each(spec, func(field any) { covered += strings.Count(fmt.Sprint(field), value) })
		}
		require.Equal(t, strings.Count(fmt.Sprint(spec), value), covered, obj.GetAnnotations())
	})
}
