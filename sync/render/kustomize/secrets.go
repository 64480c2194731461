package kustomize

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/syncline-io/syncline/internal/mask"
	"github.com/syncline-io/syncline/internal/secret"
	"github.com/syncline-io/syncline/sync/render"
)

// secrets gathers what may be a Secret's value. It errs towards too much.
type secrets struct {
	mask.Set
	// file is the one that is being searched, and inline is set within a text in it.
	file       string
	inline     bool
	generators []generator
}

// scope says how much of a part of a document may be secret.
type scope int

const (
	// public is a part in which only the sensitiveFields may have secret values.
	public scope = iota
	// inSecret is in a Secret or its generator, where any invalid key may be a value.
	inSecret
	sensitive
)

var (
	sensitiveFields = []string{"data", "stringdata", "literals", "value", "sourcevalue"}
	// plainFields are those of a Secret that hold no values.
	plainFields = []string{"apiVersion", "kind", "metadata", "type", "immutable", "$patch"}
	// referenceFields list files and directories, which errors must name even if they are missing.
	referenceFields = []string{"resources", "bases", "components"}
	// dataPointer is the path of a JSON patch to one key.
	dataPointer = regexp.MustCompile(`(?is)^/?(?:string)?data/(.+)`)
)

func (b *build) gatherSecrets() *secrets {
	s := &secrets{}
	for name, data := range b.read {
		s.file = name
		s.Keep(b.shown(name))
		s.addText(data, 0)
	}
	for _, address := range b.addresses {
		s.Keep(address)
	}
	for _, g := range s.generators {
		b.addSources(s, g)
	}
	return s
}

func (s *secrets) addText(data []byte, depth int) {
	defer func(outer bool) { s.inline = outer }(s.inline)
	s.inline = depth > 0
	documents := documentsIn(data)
	structured := len(documents) > 0 && len(documents) >= bytes.Count(data, []byte("\n---"))
	for _, document := range documents {
		if len(document.Content) == 1 && document.Content[0].Kind != yaml.ScalarNode {
			s.addNode(document, public, depth+1)
		} else {
			structured = false
		}
	}
	if !structured { // an env file, a key, or YAML that is broken
		s.addLines(string(data))
	}
}

// addLines adds the values of a text whose lines are read as "key=value" or "key: value", and any keys that may be values.
func (s *secrets) addLines(text string) {
	const around = " \t\r\n\"'"
	for line := range strings.Lines(text) {
		cut := strings.IndexAny(line, "=:")
		s.Add(strings.Trim(line[cut+1:], around))
		s.addKey(strings.Trim(line[:max(cut, 0)], around+"-[{"))
	}
}

func (s *secrets) addKey(key string) {
	if !secret.IsMetadataKey(key) && key != "<<" && key != "$patch" {
		s.Add(key)
	}
}

func (s *secrets) addNode(n *yaml.Node, in scope, depth int) {
	if in == sensitive && !strings.HasPrefix(n.Tag, "!!") {
		s.Add(n.Tag) // a value that starts with "!"
	}
	switch {
	case depth > render.DefaultMaxDepth:
	case n.Kind == yaml.AliasNode && in == sensitive:
		s.Add(n.Alias.Value)
	case n.Kind == yaml.ScalarNode && in == sensitive:
		key, afterKey, _ := strings.Cut(n.Value, "=")
		s.addKey(key)
		s.Add(n.Value)
		s.Add(strings.Trim(afterKey, `"'`))
	case n.Kind == yaml.ScalarNode:
		// An inline patch or plugin.
		if strings.ContainsAny(n.Value, "\n{") {
			s.addText([]byte(n.Value), depth+1)
		}
	case n.Kind == yaml.MappingNode:
		s.addMapping(n, in, depth)
	default:
		for _, child := range n.Content {
			s.addNode(child, in, depth+1)
		}
	}
}

func (s *secrets) addMapping(n *yaml.Node, in scope, depth int) {
	kind := fieldOf(n, "kind").Value
	isSecret := strings.EqualFold(kind, "Secret")
	if kind == "SecretGenerator" {
		s.generators = append(s.generators, generator{s.file, n, s.inline})
	}
	if isSecret || kind == "SecretGenerator" {
		in = max(in, inSecret)
	}
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, value, inner := n.Content[i].Value, n.Content[i+1], in
		if in > public || strings.ContainsAny(key, "=:") {
			s.addKey(key)
		}
		switch {
		case slices.Contains(sensitiveFields, strings.ToLower(key)), isSecret && !slices.Contains(plainFields, key):
			inner = sensitive
		case strings.EqualFold(key, "secretGenerator"):
			inner = max(in, inSecret)
			for _, item := range value.Content {
				s.generators = append(s.generators, generator{s.file, item, s.inline})
			}
		case in < sensitive:
			s.addField(key, value, in)
		}
		s.addNode(value, inner, depth+1)
	}
}

// addField adds what may be secret within a field that is not sensitive as a whole.
func (s *secrets) addField(key string, value *yaml.Node, in scope) {
	switch match := dataPointer.FindStringSubmatch(value.Value); {
	case match != nil:
		s.addKey(match[1])
	case in == inSecret && secret.MayBeRecord(key, value.Value) && strings.Contains(key, "/"): // an annotation
		s.Add(value.Value)
	case slices.Contains(inlineFields, strings.ToLower(key)):
		for _, item := range value.Content {
			// Kustomize tries an invalid inline entry as a path, and quotes it cleaned. addText has the values of several
			// lines as they are written.
			if asPath := path.Clean(item.Value); strings.Contains(asPath, ":") && (asPath != item.Value || !strings.Contains(asPath, "\n")) {
				s.addLines(asPath)
			}
		}
	case in == public && slices.Contains(referenceFields, key):
		for _, item := range value.Content {
			if plainPath.MatchString(item.Value) {
				s.Keep(item.Value)
			}
		}
	}
}

// fieldOf returns the value of a mapping's field, in any letter case, or an empty node if there is none.
func fieldOf(mapping *yaml.Node, name string) *yaml.Node {
	for i := 0; mapping.Kind == yaml.MappingNode && i+1 < len(mapping.Content); i += 2 {
		if strings.EqualFold(mapping.Content[i].Value, name) {
			return mapping.Content[i+1]
		}
	}
	return &yaml.Node{}
}
