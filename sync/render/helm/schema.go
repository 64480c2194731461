package helm

import (
	"bytes"
	"encoding/json"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
)

// metaschema matches the drafts that Helm has built in.
var metaschema = regexp.MustCompile(`^https?://json-schema\.org/(draft-0[467]/|draft/20(19-09|20-12)/)?schema#?$`)

// checkSchema refuses a schema that refers to another document: Helm would load it, from any URL or local file.
func checkSchema(name string, data []byte) error {
	if !strings.EqualFold(path.Base(name), "values.schema.json") {
		return nil
	}
	var schema any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	// Helm itself reports a schema that is not JSON.
	if decoder.Decode(&schema) == nil && refersElsewhere(schema) {
		return errors.New("refers to another document, and none is loaded: copy that into it, or skip schema validation")
	}
	return nil
}

func refersElsewhere(value any) bool {
	if items, ok := value.([]any); ok {
		return slices.ContainsFunc(items, refersElsewhere)
	}
	fields, _ := value.(map[string]any)
	for key, item := range fields {
		target, _ := item.(string)
		isReference := slices.Contains([]string{"$ref", "$dynamicRef", "$recursiveRef", "$schema"}, key)
		if isReference && target != "" && target[0] != '#' && !metaschema.MatchString(target) || refersElsewhere(item) {
			return true
		}
	}
	return false
}
