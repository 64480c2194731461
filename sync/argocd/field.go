package argocd

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// field is a path in a document, such as `spec.sources[1].path` or `metadata.annotations["a.io/b"]`.
type field string

var (
	plainKey  = regexp.MustCompile(`^\w+$`)
	fieldStep = regexp.MustCompile(`\[("(?:[^"\\]|\\.)*")\]|\[(\d+)\]|\w+`)
)

func (f field) key(name string) field {
	if !plainKey.MatchString(name) {
		return field(fmt.Sprintf("%s[%q]", f, name))
	}
	return field(strings.TrimPrefix(string(f)+"."+name, "."))
}

func (f field) index(i int) field { return field(fmt.Sprintf("%s[%d]", f, i)) }

// find follows the path as far as it exists. It returns the last key or item that it reached, and the field's value,
// which is nil unless the whole path exists.
func (f field) find(root *yaml.Node) (reached, value *yaml.Node) {
	value = root
	for _, step := range fieldStep.FindAllStringSubmatch(string(f), -1) {
		var key *yaml.Node
		if i, err := strconv.Atoi(step[2]); err == nil {
			value = item(value, i)
			key = value
		} else if name, err := strconv.Unquote(step[1]); err == nil {
			key, value = entry(value, name)
		} else {
			key, value = entry(value, step[0])
		}
		if key == nil {
			break
		}
		reached = key
	}
	return reached, value
}

func item(list *yaml.Node, i int) *yaml.Node {
	if list == nil || list.Kind != yaml.SequenceNode || i >= len(list.Content) {
		return nil
	}
	return list.Content[i]
}

func entry(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil, nil
	}
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			key, value = mapping.Content[i], mapping.Content[i+1]
		}
	}
	return key, value
}

func textAt(root *yaml.Node, at field) string {
	if _, value := at.find(root); value != nil {
		return value.Value
	}
	return ""
}

// objectPlace identifies an object in a file by its line, kind and name, since several objects may share a line.
type objectPlace struct {
	line       int
	kind, name string
}

// objectNodes parses a file once more to get the lines of fields, since a render has only the lines of objects. It stops at
// text that is JSON but not YAML. Errors in the objects after that name only the object's first line.
func objectNodes(data []byte) map[objectPlace]*yaml.Node {
	nodes := map[objectPlace]*yaml.Node{}
	var add func(*yaml.Node)
	add = func(node *yaml.Node) {
		nodes[objectPlace{node.Line, textAt(node, "kind"), textAt(node, "metadata.name")}] = node
		if _, items := entry(node, "items"); items != nil {
			for _, member := range items.Content {
				add(member)
			}
		}
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var root yaml.Node
		if decoder.Decode(&root) != nil {
			return nodes
		}
		add(root.Content[0])
	}
}
