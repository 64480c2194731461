package e2e

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// oracleExceptions are the deliberate differences from a plain apply, by their names in docs/diff.md. Each tells
// whether it accounts for the value at a path, and so for all within it.
var oracleExceptions = []struct {
	name   string
	covers func(oracleCase, oraclePath) bool
}{
	{"TCP and UDP on one port", func(c oracleCase, p oraclePath) bool {
		return !c.tool().serverSide && p.endsIn("ports") && (c.repeats(p, "port") || c.repeats(p, "containerPort"))
	}},
	{"a repeated key", func(c oracleCase, p oraclePath) bool {
		return c.builtIn() && p.endsIn("env", "imagePullSecrets") && c.repeats(p, "name")
	}},
	{"a port or mount edited by hand", func(c oracleCase, p oraclePath) bool {
		return c.builtIn() && p.endsIn("ports", "volumeMounts") &&
			(c.lacksLive(p, "port") || c.lacksLive(p, "containerPort") || c.lacksLive(p, "protocol") || c.lacksLive(p, "mountPath"))
	}},
	{"empty, null or withdrawn labels and annotations", func(c oracleCase, p oraclePath) bool {
		value, _ := p.in(c.desired.Object)
		entries, _ := value.(map[string]any)
		return p.endsIn("labels", "annotations") && p[:len(p)-1].endsIn("metadata") && len(entries) == 0
	}},
	{"null in a built-in kind", func(c oracleCase, p oraclePath) bool {
		value, found := p.in(c.desired.Object)
		return c.builtIn() && found && value == nil
	}},
	{"the deprecated serviceAccount alone", func(c oracleCase, p oraclePath) bool {
		if !p.endsIn("serviceAccount", "serviceAccountName") {
			return false
		}
		// It is alone in the manifest, or left alone in the live object once serviceAccountName is withdrawn.
		old, _ := p[:len(p)-1].child("serviceAccount").in(c.desired.Object)
		withdrawn, _ := p[:len(p)-1].child("serviceAccountName").in(c.last.Object)
		current, _ := p[:len(p)-1].child("serviceAccountName").in(c.desired.Object)
		return (old != nil || withdrawn != nil) && (current == nil || current == "")
	}},
	{"a key withdrawn from stringData", func(c oracleCase, p oraclePath) bool {
		if c.desired.GetKind() != "Secret" || p[0] != "data" {
			return false
		}
		written := append(oraclePath{"stringData"}, p[1:]...)
		was, _ := written.in(c.last.Object)
		is, _ := written.in(c.desired.Object)
		return was != nil && is == nil
	}},
	{"an empty caBundle or clusterIP", func(c oracleCase, p oraclePath) bool {
		value, _ := p.in(c.desired.Object)
		return p.endsIn("caBundle", "clusterIP") && value == ""
	}},
	{"integers above 2^53", func(c oracleCase, p oraclePath) bool {
		value, _ := p.in(c.desired.Object)
		number, _ := value.(int64)
		return !c.tool().serverSide && number >= 1<<53
	}},
}

// oracleLeftovers is the one exception that shows only as a refusal of the plain apply.
const oracleLeftovers = "another strategy, volume source, probe handler or env source"

func (p oraclePath) endsIn(names ...string) bool {
	return len(p) > 0 && slices.Contains(names, p[len(p)-1])
}

// exceptionAt names the exception that accounts for a path, if any.
func (c oracleCase) exceptionAt(path oraclePath) string {
	for _, exception := range oracleExceptions {
		for end := range path {
			if exception.covers(c, path[:end+1]) {
				return exception.name
			}
		}
	}
	return ""
}

// exceptionForAll names an exception only if every one of the disputed paths has one.
func (c oracleCase) exceptionForAll(disputed []oraclePath) (name string) {
	for _, path := range disputed {
		if name = c.exceptionAt(path); name == "" {
			break
		}
	}
	return name
}

// exceptionForRefusal names the exception that lets the engine apply what a plain apply cannot.
func (c oracleCase) exceptionForRefusal(refusal error) (name string) {
	text := refusal.Error()
	for _, rivals := range []string{"may not specify more than 1", "may not be specified when", "may not have more than one field", "only allowed for updateStrategy"} {
		if strings.Contains(text, rivals) {
			return oracleLeftovers
		}
	}
	oracleVisit(nil, c.desired.Object, func(path oraclePath, _ any) {
		if name == "" && len(path) > 0 && strings.Contains(text, path[len(path)-1]) {
			name = c.exceptionAt(path)
		}
	})
	return name
}

// repeats reports whether two items of a list have the same value for a field, in any of the documents.
func (c oracleCase) repeats(list oraclePath, field string) bool {
	return slices.ContainsFunc([]*unstructured.Unstructured{c.last, c.desired, c.live}, func(obj *unstructured.Unstructured) bool {
		keys := oracleKeys(obj, list, field)
		return len(slices.Compact(slices.Sorted(slices.Values(keys)))) < len(keys)
	})
}

// lacksLive reports whether an item that was applied, and is still desired, has lost its key in the live list.
func (c oracleCase) lacksLive(list oraclePath, field string) bool {
	return slices.ContainsFunc(oracleKeys(c.desired, list, field), func(key string) bool {
		return slices.Contains(oracleKeys(c.last, list, field), key) && !slices.Contains(oracleKeys(c.live, list, field), key)
	})
}

func oracleKeys(obj *unstructured.Unstructured, list oraclePath, field string) (keys []string) {
	value, _ := list.in(obj.Object)
	items, _ := value.([]any)
	for _, item := range items {
		if key, found := (oraclePath{field}).in(item); found {
			keys = append(keys, fmt.Sprint(key))
		} else if field == "protocol" {
			keys = append(keys, "TCP")
		}
	}
	return keys
}
