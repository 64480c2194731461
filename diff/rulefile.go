package diff

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

// MaxRuleFileSize is the most that [ParseIgnoreRules] reads.
const MaxRuleFileSize = 1 << 20

// ParseIgnoreRules reads YAML or JSON documents that each hold a list of rules: alone, under ignoreDifferences, or
// under spec.ignoreDifferences as in an Application. An unknown key in a rule is an error.
func ParseIgnoreRules(data []byte) ([]IgnoreRule, error) {
	if len(data) > MaxRuleFileSize {
		return nil, fmt.Errorf("the file is larger than the limit of %d bytes", MaxRuleFileSize)
	}
	text := transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(transform.Nop))
	documents := utilyaml.NewYAMLReader(bufio.NewReader(text))
	var rules []IgnoreRule
	var errs []error
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		entries, err := ruleEntries(document)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			var rule IgnoreRule
			unknown, err := kjson.UnmarshalStrict(entry, &rule)
			rules = append(rules, rule)
			if err = errors.Join(append(unknown, err)...); err != nil {
				errs = append(errs, fmt.Errorf("ignore rule %d: %w", len(rules), err))
			}
		}
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return rules, nil
}

func ruleEntries(document []byte) (entries []json.RawMessage, err error) {
	data, err := yaml.YAMLToJSONStrict(document)
	if err != nil {
		return nil, err
	}
	for _, key := range []string{"spec", "ignoreDifferences"} {
		var fields map[string]json.RawMessage
		if json.Unmarshal(data, &fields) == nil && fields[key] != nil {
			data = fields[key]
		}
	}
	if json.Unmarshal(data, &entries) != nil {
		return nil, errors.New("expected a list of ignore rules, alone or under spec.ignoreDifferences")
	}
	return entries, nil
}
