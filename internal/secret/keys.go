package secret

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
)

// keyMark stands in a message where an invalid key was.
const keyMark = "***"

// IsKey reports whether key is valid in a Secret's data, as the name of every field also is. Any other text in the place of
// a key may be a value, as when a line of an env file has ": " for "=".
func IsKey(key string) bool { return len(validation.IsConfigMapKey(key)) == 0 }

// IsMetadataKey reports whether key is fit to show as that of a Secret's label or annotation.
func IsMetadataKey(key string) bool {
	return IsKey(key) || len(validation.IsQualifiedName(strings.ToLower(key))) == 0
}

// UnsafeKeys returns those keys of a Secret's data that may be values: the invalid ones and, if there are any, those
// without a value. Each line of a value that runs over several becomes such a key, and some of them happen to be valid.
func UnsafeKeys(data map[string]any) []string {
	var invalid, bare []string
	for key, value := range data {
		switch {
		case !IsKey(key):
			invalid = append(invalid, key)
		case value == nil || value == "" || value == "=" || value == "PQ==": // what is left of base64's padding
			bare = append(bare, key)
		}
	}
	if invalid == nil {
		return nil
	}
	return append(invalid, bare...)
}

// KeysOf collects only the keys that may be values, if obj is a Secret. It is for messages that quote no value.
func KeysOf(obj *unstructured.Unstructured) (keys Values) {
	if Resembles(obj) {
		keys.addKeys(obj, obj.Object)
	}
	return keys
}

// Hide returns text with "***" for each of the keys.
func (v Values) Hide(text string) string { return v.keyHider().Replace(text) }

func (v *Values) addKeys(obj *unstructured.Unstructured, fields map[string]any) {
	v.addInvalid(fields, IsKey)
	for field, value := range fields {
		if IsSensitiveField(obj, field) {
			v.addDataKeys(value)
		}
	}
	metadata, _ := fields["metadata"].(map[string]any)
	v.addInvalid(metadata, IsKey)
	for field, value := range metadata {
		if entries, _ := value.(map[string]any); field == "labels" || field == "annotations" {
			v.addInvalid(entries, IsMetadataKey)
		} else if IsStrayMetadata(field) {
			v.addDataKeys(value)
		}
	}
}

func (v *Values) addInvalid(entries map[string]any, valid func(string) bool) {
	for key := range entries {
		if !valid(key) {
			v.addKey(key)
		}
	}
}

func (v *Values) addDataKeys(value any) {
	data, _ := value.(map[string]any)
	for _, key := range UnsafeKeys(data) {
		v.addKey(key)
	}
	for _, inner := range data {
		v.addDataKeys(inner)
	}
}

// addKey adds the spellings of a key that may be a value. A short key counts only in quotes or brackets, or it would match
// nearly every text.
func (v *Values) addKey(key string) {
	whole := append(quotedForms(key), key)
	switch {
	case key == "":
		return
	case len(key) < shortestFragment:
		for _, text := range whole {
			*v = append(*v, spelling{`"` + text + `"`, `"` + keyMark + `"`}, spelling{"[" + text + "]", "[" + keyMark + "]"})
		}
		return
	}
	for _, text := range append(whole, fragmentsOf(key)...) {
		*v = append(*v, spelling{text, keyMark})
	}
}

// keyHider replaces the keys among the values, each by its longest spelling.
func (v Values) keyHider() *strings.Replacer {
	keys := slices.DeleteFunc(slices.Clone(v), spelling.isValue)
	slices.SortFunc(keys, func(a, b spelling) int { return cmp.Compare(len(b.text), len(a.text)) })
	pairs := make([]string, 0, 2*len(keys))
	for _, key := range keys {
		pairs = append(pairs, key.text, key.shown)
	}
	return strings.NewReplacer(pairs...)
}
