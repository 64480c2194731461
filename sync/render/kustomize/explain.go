package kustomize

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/syncline-io/syncline/internal/mask"
	"github.com/syncline-io/syncline/sync/render"
)

// quotations are where Kustomize's messages show whole input, with what is shown in their place.
var quotations = []struct {
	pattern *regexp.Regexp
	shown   string
}{
	{regexp.MustCompile("(?s) with config: `.*`: "), ": "},
	{regexp.MustCompile(`(?s)literal sources \[.*invalid literal source .*, expected key=value`), "a literal is not of the form key=value"},
	{regexp.MustCompile(`(?s)\[patch: .*"\]`), "[inline patch]"},
	{regexp.MustCompile(`(?s)(\*\*\*\* Too many possible referral targets|node contents).*`), "$1"},
	{regexp.MustCompile(`(?s)line \[[\d ]*\] has invalid utf8 bytes.*`), "a line is not UTF-8"},
	{regexp.MustCompile(`(?s)(missing \S+ in object) \{.*`), "$1"},
	// Noise: addresses, and that a directory is first tried as a file.
	{regexp.MustCompile(` &\{0x[^}]*\}`), ""},
	{regexp.MustCompile(`accumulation err='accumulating resources from '[^']*': '[^']*' must resolve to a file': `), ""},
	{regexp.MustCompile(regexp.QuoteMeta(mountPoint) + `/?`), ""},
}

// explain makes a message of Kustomize's fit to show. It quotes freely, so the values of Secrets are taken out.
func (b *build) explain(message string) string {
	for _, q := range quotations {
		message = q.pattern.ReplaceAllString(message, q.shown)
	}
	var s secrets
	for _, data := range b.read {
		s.addText(data, 0)
	}
	return s.Hide(message)
}

// secrets gathers what may be a Secret's value. It errs towards too much.
type secrets struct{ mask.Set }

var sensitiveFields = []string{"data", "stringData", "literals", "value"}

func (s *secrets) addText(data []byte, depth int) {
	documents := documentsIn(data)
	structured := len(documents) > 0 && len(documents) >= bytes.Count(data, []byte("\n---"))
	for _, document := range documents {
		if len(document.Content) == 1 && document.Content[0].Kind != yaml.ScalarNode {
			s.addNode(document, false, depth+1)
		} else {
			structured = false
		}
	}
	if structured {
		return
	}
	// An env file, a key, or YAML that is broken.
	for line := range strings.Lines(string(data)) {
		s.Add(strings.Trim(line[strings.IndexAny(line, "=:")+1:], " \t\r\n\"'"))
	}
}

func (s *secrets) addNode(n *yaml.Node, sensitive bool, depth int) {
	switch {
	case depth > render.DefaultMaxDepth:
	case n.Kind == yaml.AliasNode && sensitive:
		s.Add(n.Alias.Value)
	case n.Kind == yaml.ScalarNode && sensitive:
		_, afterKey, _ := strings.Cut(n.Value, "=")
		s.Add(n.Value)
		s.Add(strings.Trim(afterKey, `"'`))
	case n.Kind == yaml.ScalarNode:
		// An inline patch or plugin.
		if strings.ContainsAny(n.Value, "\n{") {
			s.addText([]byte(n.Value), depth+1)
		}
	case n.Kind == yaml.MappingNode:
		for i := 0; i+1 < len(n.Content); i += 2 {
			s.addNode(n.Content[i+1], sensitive || slices.Contains(sensitiveFields, n.Content[i].Value), depth+1)
		}
	default:
		for _, child := range n.Content {
			s.addNode(child, sensitive, depth+1)
		}
	}
}
