package diff_test

import (
	"flag"
	"os"
	"testing"

	"pgregory.net/rapid"
)

// TestMain seeds the property tests. The flags -rapid.seed and -rapid.checks override it.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "200", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// shape draws a JSON value. The choices are few, so that independent draws often agree.
type shape func(*rapid.T) any

func oneOf(values ...any) shape {
	return func(t *rapid.T) any { return rapid.SampledFrom(values).Draw(t, "value") }
}

type field struct {
	name     string
	shape    shape
	required bool
}

func must(name string, s shape) field { return field{name, s, true} }

func may(name string, s shape) field { return field{name, s, false} }

func fieldsOf(fields ...field) shape {
	return func(t *rapid.T) any {
		out := map[string]any{}
		for _, f := range fields {
			if f.required || rapid.Bool().Draw(t, f.name) {
				out[f.name] = f.shape(t)
			}
		}
		return out
	}
}

// someOf draws at least one of the items, in any order.
func someOf(items ...shape) shape {
	return func(t *rapid.T) any {
		var out []any
		for _, item := range rapid.Permutation(items).Draw(t, "order")[:rapid.IntRange(1, len(items)).Draw(t, "length")] {
			out = append(out, item(t))
		}
		return out
	}
}

func named(names []string, fields ...field) shape {
	var items []shape
	for _, name := range names {
		items = append(items, fieldsOf(append([]field{must("name", oneOf(name))}, fields...)...))
	}
	return someOf(items...)
}

func objectOf(apiVersion, kind string, spec shape) func(*rapid.T) *object {
	whole := fieldsOf(must("apiVersion", oneOf(apiVersion)), must("kind", oneOf(kind)),
		must("metadata", fieldsOf(must("name", oneOf("web")), must("labels", texts))), must("spec", spec))
	return func(t *rapid.T) *object { return &object{Object: whole(t).(map[string]any)} }
}

var (
	text   = oneOf("x", "z")
	number = oneOf(int64(1), int64(2))
	texts  = fieldsOf(must("a", text), may("b", text), may("c", text))
)

// The plain shapes avoid what the merger deliberately treats otherwise than kubectl: ports that share a number or a
// name, repeated keys, unions, nulls, and a label map that is withdrawn whole.
var (
	plainDeployment = objectOf("apps/v1", "Deployment", fieldsOf(may("replicas", number), must("template", fieldsOf(
		must("metadata", fieldsOf(must("labels", texts))),
		must("spec", fieldsOf(
			may("nodeSelector", texts),
			may("tolerations", someOf(fieldsOf(must("key", text), may("value", text)), fieldsOf(must("key", text)))),
			must("containers", named([]string{"a", "b", "c"},
				may("image", text), may("args", someOf(text, text)),
				may("env", named([]string{"A", "B", "C", "D", "E"}, may("value", text))),
				may("resources", fieldsOf(must("limits", fieldsOf(must("cpu", oneOf("1", "2")), may("memory", oneOf("1Gi")))))),
			)),
		)),
	))))
	plainService = objectOf("v1", "Service", fieldsOf(may("selector", texts), may("externalIPs", someOf(text, text)),
		may("ports", someOf(plainPort("a", 1), plainPort("b", 2), plainPort("c", 3), plainPort("d", 4)))))
	plainWidget = objectOf("example.com/v1", "Widget", fieldsOf(may("a", number), may("b", texts),
		may("c", fieldsOf(must("d", texts), may("e", someOf(number, texts)))), may("f", named([]string{"a", "b"}, may("g", number)))))
)

func plainPort(name string, port int64) shape {
	return fieldsOf(must("name", oneOf(name)), must("port", oneOf(port)), may("targetPort", number))
}

// The awkward shapes have all that the plain ones avoid.
var (
	awkwardEnv  = fieldsOf(must("name", text), may("value", oneOf("x", "", nil)))
	awkwardPort = func(key string) shape {
		port := fieldsOf(must(key, number), may("name", text), may("protocol", oneOf("TCP", "UDP")))
		return someOf(port, port, port)
	}
	awkwardMetadata   = fieldsOf(may("annotations", oneOf(nil, map[string]any{}, map[string]any{"a": "x"})), may("labels", texts), may("finalizers", someOf(text, text)))
	awkwardDeployment = objectOf("apps/v1", "Deployment", fieldsOf(
		may("replicas", oneOf(nil, int64(0), int64(1))), may("novel", oneOf(false, true, "x")),
		may("strategy", fieldsOf(may("type", oneOf("Recreate", "RollingUpdate")), may("rollingUpdate", fieldsOf(may("maxSurge", number))))),
		may("template", fieldsOf(may("metadata", awkwardMetadata), may("spec", fieldsOf(
			may("volumes", named([]string{"a", "b"}, may("emptyDir", fieldsOf()), may("hostPath", fieldsOf(must("path", text))))),
			may("containers", named([]string{"a", "b"},
				may("env", someOf(awkwardEnv, awkwardEnv, awkwardEnv)), may("ports", awkwardPort("containerPort")),
				may("resources", fieldsOf(may("limits", fieldsOf(may("cpu", oneOf("1", "1000m", 0.5)))))),
			)),
		)))),
	))
	awkwardService = objectOf("v1", "Service", fieldsOf(may("ports", awkwardPort("port")), may("clusterIP", oneOf("", "None"))))
	awkwardWidget  = objectOf("example.com/v1", "Widget", anyFields(3, "a", "b", "metadata", "labels"))
)

// anyFields draws a map of arbitrary values under the given names.
func anyFields(depth int, names ...string) shape {
	return func(t *rapid.T) any {
		out := map[string]any{}
		for range rapid.IntRange(0, 4).Draw(t, "size") {
			out[rapid.SampledFrom(names).Draw(t, "name")] = anyValue(t, depth, names)
		}
		return out
	}
}

func anyValue(t *rapid.T, depth int, names []string) any {
	switch choice := rapid.IntRange(0, 3).Draw(t, "type"); {
	case depth == 0 || choice == 0:
		return oneOf(nil, "x", "", true, int64(1), int64(1<<53+1), 1.5, []any{}, map[string]any{})(t)
	case choice == 1:
		return []any{anyValue(t, depth-1, names), anyValue(t, depth-1, names)}
	default:
		return anyFields(depth-1, names...)(t)
	}
}
