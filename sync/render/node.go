package render

import (
	"iter"

	"go.yaml.in/yaml/v3"
)

func isMergeKey(key *yaml.Node) bool { return key.Tag == "!!merge" && key.Value == "<<" }

// entries yields the keys and values of a mapping as they are written, and nothing for any other node.
func entries(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if node.Kind != yaml.MappingNode {
			return
		}
		for i := 0; i+1 < len(node.Content); i += 2 {
			if !yield(node.Content[i], node.Content[i+1]) {
				return
			}
		}
	}
}

// entry returns the last entry of that name, or nils.
func entry(node *yaml.Node, name string) (key, value *yaml.Node) {
	for k, v := range entries(node) {
		if k.Value == name {
			key, value = k, v
		}
	}
	return key, value
}

// textAt returns the scalar that is written out at the path, if any.
func textAt(node *yaml.Node, path ...string) string {
	for _, name := range path {
		if _, node = entry(node, name); node == nil {
			return ""
		}
	}
	if node.Kind != yaml.ScalarNode {
		return ""
	}
	return node.Value
}

// lineOf returns the line of the last key on the path that is written out.
func lineOf(node *yaml.Node, path []string) int {
	line := node.Line
	for _, name := range path {
		key, value := entry(node, name)
		if key == nil {
			break
		}
		line, node = key.Line, value
	}
	return line
}
