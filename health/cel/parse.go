package cel

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileSize is the most bytes that [Parse] accepts: 1 MiB.
const MaxFileSize = 1 << 20

const keyRules = "healthCheckExprs"

// Parse reads the rules in a YAML or JSON file of at most [MaxFileSize] bytes, and reports all faults at once, by line.
//
// Each document is empty, a list of rules, or a mapping that has such a list under healthCheckExprs or, like a Flux
// Kustomization, under spec.healthCheckExprs. Other Kubernetes objects may stand beside those. An unknown key in a
// rule is an error. [Compile] checks what the rules say.
func Parse(data []byte) ([]Rule, error) {
	if len(data) > MaxFileSize {
		return nil, fmt.Errorf("health rules: the file is larger than the limit of %d bytes", MaxFileSize)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("health rules: %w", err)
	}
	p := parser{lines: strings.Split(string(text), "\n")}
	p.readFile(text)
	if len(p.faults) > 0 {
		return nil, errors.Join(p.faults...)
	}
	return p.rules, nil
}

type parser struct {
	lines  []string
	rules  []Rule
	faults []error
	// sawList and otherObject tell a file with objects beside its rules from one that is no rule file.
	sawList     bool
	otherObject *yaml.Node
}

func (p *parser) failf(at *yaml.Node, format string, args ...any) {
	p.faults = append(p.faults, fmt.Errorf("line %d: %s", at.Line, fmt.Sprintf(format, args...)))
}

const expectedRules = "expected a list of health rules, alone or under " + keyRules + " or spec." + keyRules

func (p *parser) readFile(text []byte) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			p.faults = append(p.faults, fmt.Errorf("health rules: %w", err))
			return
		}
		for _, root := range document.Content {
			p.readDocument(root)
		}
	}
	if p.otherObject != nil && !p.sawList {
		p.failf(p.otherObject, expectedRules)
	}
}

func (p *parser) readDocument(root *yaml.Node) {
	if isNull(root) {
		return
	}
	if root.Kind != yaml.MappingNode {
		p.readList(root)
		return
	}
	top := p.entries(root)
	found := false
	for _, holder := range []map[string]*yaml.Node{top, p.entries(top["spec"])} {
		if list := holder[keyRules]; list != nil {
			p.readList(list)
			found = true
		}
	}
	switch {
	case found, top == nil:
	case top["metadata"] != nil:
		p.otherObject = root
	default:
		p.failf(root, expectedRules)
	}
}

func (p *parser) readList(list *yaml.Node) {
	p.sawList = true
	if list.Kind != yaml.SequenceNode && !isNull(list) {
		p.failf(list, expectedRules)
		return
	}
	for _, item := range list.Content {
		p.rules = append(p.rules, p.readRule(resolve(item)))
	}
}

func (p *parser) readRule(node *yaml.Node) (rule Rule) {
	if node.Kind != yaml.MappingNode {
		p.failf(node, "%s is not a mapping", rule.name(len(p.rules)))
		return rule
	}
	fields := map[string]*string{
		keyAPIVersion: &rule.APIVersion, keyKind: &rule.Kind, keyCurrent: &rule.Current, keyInProgress: &rule.InProgress,
		keyFailed: &rule.Failed, keySuspended: &rule.Suspended, keyMessage: &rule.Message,
	}
	entries := p.entries(node)
	for key, value := range entries {
		if field := fields[key]; field != nil && !isNull(value) {
			*field = value.Value
		}
	}
	name := rule.name(len(p.rules))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		switch value := entries[key]; {
		case fields[key] == nil:
			p.failf(value, "%s: unknown key %q; a rule has %s", name, key, strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		case value.Kind != yaml.ScalarNode:
			p.failf(value, "%s: %s must be a string; put it in quotes", name, key)
		case p.losesNegation(value):
			p.failf(value, "%s: %s begins with !, which YAML takes for a tag; put it in quotes", name, key)
		}
	}
	return rule
}

// losesNegation reports whether YAML has taken an expression's leading "!" for a tag. It looks at the file's text, because
// the decoder keeps no trace of the ! in "! status.ready".
func (p *parser) losesNegation(value *yaml.Node) bool {
	if value.Style&yaml.TaggedStyle != 0 {
		return value.Tag != "!!str"
	}
	if value.Line > len(p.lines) {
		return false
	}
	column := 0
	for _, r := range p.lines[value.Line-1] {
		column++
		if column == value.Column {
			return r == '!'
		}
	}
	return false
}

// entries returns the values of a mapping by key, or nil if the node is not a well-formed mapping.
func (p *parser) entries(node *yaml.Node) map[string]*yaml.Node {
	if node == nil || node.Kind != yaml.MappingNode {
		return nil
	}
	var decoded map[string]yaml.Node
	if err := node.Decode(&decoded); err != nil {
		p.failf(node, "%s", strings.Join(strings.Fields(err.Error()), " "))
		return nil
	}
	entries := make(map[string]*yaml.Node, len(decoded))
	for key, value := range decoded {
		entries[key] = resolve(&value)
	}
	return entries
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }
