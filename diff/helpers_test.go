package diff_test

import (
	"context"
	"encoding/json"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/syncline-io/syncline/diff"
)

type object = unstructured.Unstructured

const lastApplied = corev1.LastAppliedConfigAnnotation

// parse reads YAML or JSON. The empty text is no object.
func parse(text string) *object {
	if text == "" {
		return nil
	}
	obj := &object{}
	if err := utilyaml.Unmarshal([]byte(text), &obj.Object); err != nil {
		panic(err)
	}
	return obj
}

// kind returns a function that makes an object from its top-level fields, written as in a YAML flow map.
func kind(apiVersion, name string) func(fields string) *object {
	return func(fields string) *object {
		obj := parse("{" + fields + "}")
		obj.SetAPIVersion(apiVersion)
		obj.SetKind(name)
		obj.SetName("web")
		return obj
	}
}

var (
	deployment = kind("apps/v1", "Deployment")
	service    = kind("v1", "Service")
	configMap  = kind("v1", "ConfigMap")
	secret     = kind("v1", "Secret")
	widget     = kind("example.com/v1", "Widget")
)

func pod(spec string) *object { return deployment("spec: {template: {spec: {" + spec + "}}}") }

func container(fields string) *object { return pod("containers: [{name: web, " + fields + "}]") }

const firstContainer = "/spec/template/spec/containers/0"

func encode(t require.TestingT, value any) []byte {
	data, err := json.Marshal(value)
	require.NoError(t, err)
	return data
}

func annotated(t require.TestingT, obj *object, key, value string) *object {
	obj = obj.DeepCopy()
	require.NoError(t, unstructured.SetNestedField(obj.Object, value, "metadata", "annotations", key))
	return obj
}

// recorded returns live with last as its last-applied annotation.
func recorded(t require.TestingT, live, last *object) *object {
	return annotated(t, live, lastApplied, string(encode(t, last.Object)))
}

func threeWay(t require.TestingT, in diff.Input) *diff.Merge {
	merge, err := diff.ThreeWay(in)
	require.NoError(t, err)
	return merge
}

func writeOf(t require.TestingT, merge *diff.Merge) diff.Write {
	write, err := merge.Write()
	require.NoError(t, err)
	return write
}

// patched returns live after the client-side write, as a server without defaults would store it.
func patched(t require.TestingT, live *object, merge *diff.Merge) *object {
	patch := writeOf(t, merge).Patch
	if patch == nil {
		return live
	}
	data, err := jsonpatch.MergePatch(encode(t, live.Object), patch)
	require.NoError(t, err)
	return parse(string(data))
}

func lines(merge *diff.Merge) (out []string) {
	for _, change := range merge.Result().Changes {
		out = append(out, change.String())
	}
	return out
}

// script is a DryRunner that gives its answers in turn, each an object or an error.
type script struct {
	answers  []any
	requests []diff.DryRunRequest
}

func answering(answers ...any) *script { return &script{answers: answers} }

func (s *script) DryRun(_ context.Context, req diff.DryRunRequest) (*object, error) {
	answer := s.answers[len(s.requests)]
	s.requests = append(s.requests, req)
	if err, failed := answer.(error); failed {
		return nil, err
	}
	return answer.(*object), nil
}
