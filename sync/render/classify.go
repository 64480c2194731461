package render

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

func isHeaderKey(key string) bool { return key == "apiVersion" || key == "kind" || key == "metadata" }

func isBodyKey(key string) bool {
	return key == "spec" || key == "data" || key == "stringData" || key == "items"
}

func isEmpty(root *yaml.Node) bool { return root.Kind == yaml.ScalarNode && root.Tag == "!!null" }

// looksLikeManifest reports whether a document is meant as a manifest, and so must not be skipped. It errs towards yes,
// since a skipped manifest would be pruned. But one of apiVersion, kind and metadata among unrelated keys is not enough:
// Chart.yaml has an apiVersion, and a values.yaml may have a kind.
func looksLikeManifest(object map[string]any) bool {
	var header, body int
	for key := range object {
		switch {
		case isHeaderKey(key):
			header++
		case isBodyKey(key):
			body++
		}
	}
	apiVersion, _ := object["apiVersion"].(string)
	return header > 1 || header == 1 && (body > 0 || len(object) == 1 || strings.Contains(apiVersion, "/") || nameOf(object) != "")
}

// mayBeManifest reports whether a document could have an apiVersion, kind or metadata. Other documents are not converted,
// since that could fail on YAML that is fine for the tools that read them.
func mayBeManifest(root *yaml.Node) bool {
	for key := range entries(root) {
		if isHeaderKey(key.Value) || isMergeKey(key) || key.Kind == yaml.AliasNode {
			return true
		}
	}
	return false
}

// misshapen finds the mistakes that are valid YAML, and would silently lose manifests.
func misshapen(root *yaml.Node) *fault {
	switch root.Kind {
	case yaml.ScalarNode:
		if strings.Contains(root.Value, "apiVersion") {
			return faultf(root.Line, "this document is one string, not a manifest: a key needs a colon and a space after it")
		}
	case yaml.SequenceNode:
		if slices.ContainsFunc(root.Content, hasTypeKeys) {
			return faultf(root.Line, "manifests in a bare list: make them separate documents, or the items of a List")
		}
	case yaml.MappingNode:
		return runTogether(root)
	}
	return nil
}

func hasTypeKeys(node *yaml.Node) bool {
	return textAt(node, "apiVersion") != "" && textAt(node, "kind") != ""
}

// runTogether finds two manifests with no separator between them, of which the last would win.
func runTogether(root *yaml.Node) *fault {
	seen := map[string]int{}
	firstRepeat := 0
	for key := range entries(root) {
		if !isHeaderKey(key.Value) && key.Value != "items" {
			continue
		}
		seen[key.Value]++
		if seen[key.Value] == 2 && firstRepeat == 0 {
			firstRepeat = key.Line
		}
	}
	if seen["kind"] > 1 && (seen["metadata"] > 1 || seen["items"] > 1) {
		return faultf(firstRepeat, `a second manifest starts inside this document: put a "---" line before it`)
	}
	return nil
}
