package kustomize

import (
	"bytes"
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
}

// screen passes what is not YAML: it may be a generator's data, and else Kustomize reports it.
func screen(data []byte) error {
	var s screening
	return s.text(data, 0)
}

func (s *screening) text(data []byte, depth int) error {
	for _, document := range documentsIn(data) {
		if depth == 0 {
			s.isPlugin, s.url = false, ""
		}
		if err := s.node(document, "", depth, false); err != nil {
			return err
		}
		if s.isPlugin && s.url != "" {
			return remoteError(s.url)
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
	for i, child := range n.Content {
		childField := field
		switch {
		case n.Kind != yaml.MappingNode:
		case i%2 == 1 && textOf(n.Content[i-1]) != "<<":
			childField = strings.ToLower(strings.ToUpper(textOf(n.Content[i-1]))) // as encoding/json folds case
		case i%2 == 0 && textOf(child) == "" && (field == "data" || field == "binarydata"):
			// Merging a generator into such an object calls log.Fatal.
			return fmt.Errorf("line %d: %w", child.Line, errEmptyKey)
		case i%2 == 0:
			childField = ""
		}
		if err := s.node(child, childField, depth+1, repeated); err != nil {
			return err
		}
	}
	return nil
}

var errEmptyKey = errors.New("a key of data is empty")

func (s *screening) scalar(text, field string, depth int) error {
	switch {
	case field == "apiversion":
		s.isPlugin = s.isPlugin || strings.TrimPrefix(text, "/") == "builtin"
	case field == "path" && (text == "/data/" || text == "/binaryData/"):
		return errEmptyKey
	case slices.Contains(pathFields, field) && isFetched(text):
		s.url = text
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
