package render

import (
	"cmp"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"
)

// converter turns the nodes of one document into JSON values. The YAML library's own decoder will not do: it
// follows YAML 1.2 where kubectl follows 1.1, refuses duplicate keys, and quotes values in its errors.
type converter struct {
	budget    *budget
	firstLine int
	depth     int
	aliasLine int // the line of the outermost alias that is being expanded, or zero
}

func convert(root *yaml.Node, b *budget) (map[string]any, *fault) {
	c := converter{budget: b, firstLine: root.Line}
	value, broken := c.value(root)
	object, _ := value.(map[string]any)
	return object, broken
}

func (c *converter) value(node *yaml.Node) (any, *fault) {
	if node.Kind == yaml.AliasNode {
		return c.alias(node)
	}
	if c.aliasLine != 0 {
		if err := c.budget.spendAlias(node.Value); err != nil {
			return nil, &fault{line: c.aliasLine, err: err}
		}
	}
	if node.Kind == yaml.ScalarNode {
		return scalar(node)
	}
	c.depth++
	defer func() { c.depth-- }()
	// The limit on depth also stops an alias that contains itself.
	if err := c.budget.checkDepth(c.depth); err != nil {
		return nil, &fault{line: node.Line, err: err}
	}
	if node.Kind == yaml.SequenceNode {
		return c.sequence(node)
	}
	return c.mapping(node)
}

// alias expands to a copy, so that no two parts of an object share memory.
func (c *converter) alias(node *yaml.Node) (any, *fault) {
	if node.Alias.Line < c.firstLine {
		return nil, faultf(node.Line, "an alias refers to an anchor in another document")
	}
	if c.aliasLine == 0 {
		c.aliasLine = node.Line
		defer func() { c.aliasLine = 0 }()
	}
	return c.value(node.Alias)
}

func (c *converter) sequence(node *yaml.Node) ([]any, *fault) {
	items := make([]any, len(node.Content))
	for i, item := range node.Content {
		var broken *fault
		if items[i], broken = c.value(item); broken != nil {
			return nil, broken
		}
	}
	return items, nil
}

// mapping converts a YAML mapping. For a repeated key the later entry wins, whether it is written out or merged in, as in
// kubectl.
func (c *converter) mapping(node *yaml.Node) (map[string]any, *fault) {
	object := make(map[string]any, len(node.Content)/2)
	for keyNode, valueNode := range entries(node) {
		value, broken := c.value(valueNode)
		if broken != nil {
			return nil, broken
		}
		if isMergeKey(keyNode) {
			if !merge(object, value) {
				return nil, faultf(keyNode.Line, "the merge key << needs a mapping or a list of mappings")
			}
			continue
		}
		key, broken := c.key(keyNode)
		if broken != nil {
			return nil, broken
		}
		object[key] = value
	}
	return object, nil
}

func (c *converter) key(node *yaml.Node) (string, *fault) {
	value, broken := c.value(node)
	if broken != nil {
		return "", broken
	}
	key, ok := keyText(value, cmp.Or(node.Alias, node).Value)
	if !ok {
		return "", faultf(node.Line, "a key is %s, not a string: quote it, or render the file first if it is a template", typeName(value))
	}
	return key, nil
}

// merge copies one mapping, or a list of them in which the earlier wins, into object.
func merge(object map[string]any, value any) bool {
	sources, ok := value.([]any)
	if !ok {
		sources = []any{value}
	}
	for _, source := range slices.Backward(sources) {
		fields, ok := source.(map[string]any)
		if !ok {
			return false
		}
		maps.Copy(object, fields)
	}
	return true
}
