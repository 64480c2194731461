package kustomize

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/syncline-io/syncline/sync/render"
)

var (
	// pathFields are those through which a built-in plugin loads a file.
	pathFields = []string{"path", "paths", "files", "env", "envs", "targetfilepath"}
	// inlineFields are those whose text may be YAML.
	inlineFields = []string{"generators", "transformers", "validators", "patch", "patches", "patchesstrategicmerge", "paths"}
)

// aliasOverhead is what each repeated node counts beside its text, as in [render.Limits].
const aliasOverhead = 32

// screening looks through a file for what Kustomize must not be given: a URL in a plugin's configuration, and what
// would end the process in a way that no recover catches.
type screening struct {
	aliasSize int
	isPlugin  bool
	url       string

	// isInput is set for an object or a patch. Other documents can only be a generator's data.
	isInput bool
	// emptyKey and inputEmptyKey are the line of an empty key of data: in this document, and in any that is input.
	emptyKey, inputEmptyKey int
	merges                  bool
}

// screen refuses a file that Kustomize must not be given. It accepts what is not YAML, which may be a generator's data, and
// which Kustomize otherwise reports.
func (b *build) screen(name string, data []byte) error {
	var s screening
	if err := s.text(data, 0); err != nil {
		return err
	}
	if bytes.Contains(data, []byte("\r---")) && bytes.Contains(data, []byte("apiVersion")) {
		return errors.New("its lines end in CR alone, so Kustomize would drop all documents but the first: save it with LF or CRLF")
	}
	if s.inputEmptyKey > 0 {
		b.emptyKey = errorAt(b.shownFile(name), fmt.Errorf("line %d: a key of data is empty or is no text", s.inputEmptyKey))
	}
	// Kustomize calls log.Fatal when it merges a generator into an object with an empty key of data.
	if b.merges = b.merges || s.merges; b.merges && b.emptyKey != nil && b.refusal == nil {
		b.refusal = b.emptyKey
	}
	return b.refusal
}

func (s *screening) text(data []byte, depth int) error {
	for _, document := range documentsIn(data) {
		if depth == 0 {
			s.isPlugin, s.url, s.isInput, s.emptyKey = false, "", false, 0
		}
		if err := s.node(document, "", depth, false); err != nil {
			return err
		}
		if s.isPlugin && s.url != "" {
			return remoteError(s.url)
		}
		if s.isInput {
			s.inputEmptyKey = cmp.Or(s.inputEmptyKey, s.emptyKey)
		}
	}
	return nil
}

// documentsIn returns the documents up to the first that is broken.
func documentsIn(data []byte) (documents []*yaml.Node) {
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return documents
		}
		documents = append(documents, &document)
	}
}

// node visits n, which is the value of field or an item of it.
func (s *screening) node(n *yaml.Node, field string, depth int, repeated bool) error {
	if repeated {
		s.aliasSize += len(n.Value) + aliasOverhead
	}
	switch {
	case depth > render.DefaultMaxDepth:
		return fmt.Errorf("limit exceeded: more than %d levels of nesting (MaxDepth)", render.DefaultMaxDepth)
	case s.aliasSize > render.DefaultMaxAliasSize:
		return fmt.Errorf("limit exceeded: more than %d bytes from expanding aliases (MaxAliasSize)", render.DefaultMaxAliasSize)
	case n.Kind == yaml.AliasNode:
		return s.node(n.Alias, field, depth+1, true)
	case n.Kind == yaml.ScalarNode:
		return s.scalar(textOf(n), field, depth)
	}
	patched := s.patchedField(n)
	for i, child := range n.Content {
		childField := field
		switch {
		case n.Kind != yaml.MappingNode:
		case i%2 == 1 && patched != "" && textOf(n.Content[i-1]) == "value":
			childField = patched
		case i%2 == 1 && textOf(n.Content[i-1]) != "<<":
			childField = strings.ToLower(strings.ToUpper(textOf(n.Content[i-1]))) // as encoding/json folds case
		case i%2 == 0 && isData(field) && (textOf(child) == "" || child.ShortTag() == "!!null"):
			s.emptyKey, childField = child.Line, ""
		case i%2 == 0:
			childField = ""
		}
		if err := s.node(child, childField, depth+1, repeated); err != nil {
			return err
		}
	}
	return nil
}

func isData(field string) bool { return field == "data" || field == "binarydata" }

// patchedField returns "data" or "binarydata" if n is an operation of a JSON patch on that whole field.
func (s *screening) patchedField(n *yaml.Node) string {
	var op, target string
	for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
		switch textOf(n.Content[i]) {
		case "op":
			op = textOf(n.Content[i+1])
		case "path":
			target = strings.ToLower(strings.TrimPrefix(textOf(n.Content[i+1]), "/"))
		}
	}
	field, key, hasKey := strings.Cut(target, "/")
	if op == "" || !isData(field) || key != "" {
		return ""
	}
	s.isInput = true
	if hasKey {
		s.emptyKey = n.Line
	}
	return field
}

func (s *screening) scalar(text, field string, depth int) error {
	switch {
	case field == "apiversion":
		s.isPlugin = s.isPlugin || strings.TrimPrefix(text, "/") == "builtin"
	case field == "kind":
		s.isInput = true
	case strings.HasSuffix(field, "behavior"): // a generator's field, or the annotation that it becomes
		s.merges = s.merges || text == "merge"
	case slices.Contains(pathFields, field) && isFetched(text):
		s.url = text
	case slices.Contains(pluginFields, field): // Its URLs are not those of the kustomization around it.
		defer func(isPlugin bool, url string) { s.isPlugin, s.url = isPlugin, url }(s.isPlugin, s.url)
		s.isPlugin, s.url = false, ""
		return s.text([]byte(text), depth+1)
	case slices.Contains(inlineFields, field):
		return s.text([]byte(text), depth+1)
	}
	return nil
}

// textOf returns a scalar as it is decoded, through an alias or !!binary.
func textOf(n *yaml.Node) string {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if text := ""; n.Tag == "!!binary" && n.Kind == yaml.ScalarNode && n.Decode(&text) == nil {
		return text
	}
	return n.Value
}
