package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

var errNoObject = errors.New("not a Kubernetes object")

// syntaxFault matches the YAML parser's syntax errors. Its other errors can quote a value, which may be a Secret's.
var syntaxFault = regexp.MustCompile(`yaml: line (\d+): ([^\n]+)$`)

// readDump returns the live objects in YAML or JSON, up to the first document that is unreadable. It is less strict than
// package render is with manifests, as nothing is written.
func readDump(data []byte) ([]*unstructured.Unstructured, error) {
	const lookAhead = 4096
	decoded, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return nil, err
	}
	// A lone CR ends a line in YAML, but the decoder would not find the documents after one.
	lines := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded))
	decoder := utilyaml.NewYAMLOrJSONDecoder(strings.NewReader(lines), lookAhead)
	var objects dump
	for number := 1; ; number++ {
		document, err := nextDocument(decoder)
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err == nil && document != nil {
			err = objects.add(document)
		}
		if err != nil {
			return objects, fmt.Errorf("document %d: %w", number, err)
		}
	}
}

// nextDocument decodes the next document, or nil if it is empty. Whole numbers are int64, as in an object from a cluster.
func nextDocument(decoder *utilyaml.YAMLOrJSONDecoder) (document any, err error) {
	var raw json.RawMessage
	if err = decoder.Decode(&raw); err == nil && len(raw) > 0 {
		err = utiljson.Unmarshal(raw, &document)
	}
	if err == nil || errors.Is(err, io.EOF) {
		return document, err
	}
	if fault := syntaxFault.FindStringSubmatch(err.Error()); fault != nil {
		return nil, fmt.Errorf("it is not valid YAML near its line %s: %s", fault[1], fault[2])
	}
	if fault, ok := errors.AsType[utilyaml.JSONSyntaxError](err); ok {
		return nil, fmt.Errorf("it is not valid JSON near byte %d", fault.Offset)
	}
	return nil, errors.New("it is not valid YAML or JSON")
}

type dump []*unstructured.Unstructured

// add takes an object, a List, or a bare list as jq prints one.
func (d *dump) add(value any) error {
	if items, ok := value.([]any); ok {
		return d.addItems(items, "", "")
	}
	fields, _ := value.(map[string]any)
	obj := &unstructured.Unstructured{Object: fields}
	switch {
	case obj.GetAPIVersion() == "" && obj.GetKind() == "":
		return fmt.Errorf("it has no apiVersion and no kind: %w", errNoObject)
	case obj.GetAPIVersion() == "":
		return fmt.Errorf("it has no apiVersion: %w", errNoObject)
	case obj.GetKind() == "":
		return fmt.Errorf("it has no kind: %w", errNoObject)
	}
	// A custom kind such as AllowList also ends in "List", but its objects have a metadata.name.
	itemKind, endsInList := strings.CutSuffix(obj.GetKind(), "List")
	if endsInList && (itemKind == "" || obj.GetName() == "") {
		listed, present := fields["items"]
		if items, ok := listed.([]any); ok || present && listed == nil {
			return d.addItems(items, obj.GetAPIVersion(), itemKind)
		}
	}
	*d = append(*d, obj)
	return nil
}

// addItems fills in the apiVersion and kind that the server leaves out of the items of a typed List.
func (d *dump) addItems(items []any, apiVersion, kind string) error {
	for i, item := range items {
		if fields, ok := item.(map[string]any); ok && kind != "" && fields["kind"] == nil {
			fields["apiVersion"], fields["kind"] = apiVersion, kind
		}
		if err := d.add(item); err != nil {
			return fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	return nil
}
