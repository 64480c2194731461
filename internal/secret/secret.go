// Package secret recognises the values of Secrets in text, and keeps them out of errors.
package secret

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/syncline-io/syncline/internal/builtin"
)

// shortestFragment is the shortest text that is searched for, since a value such as "1" would match nearly every text. The
// base64 form of a short value still matches.
const shortestFragment = 4

// Is reports whether obj is a core Secret.
func Is(obj *unstructured.Unstructured) bool {
	return obj != nil && obj.GetKind() == "Secret" && obj.GroupVersionKind().Group == ""
}

// Holds reports whether obj resembles a Secret, or has a copy of a Secret's value.
func Holds(obj *unstructured.Unstructured) bool { return Resembles(obj) || FieldsOf(obj) != nil }

// IsSensitiveField reports whether a top-level field of obj holds secret values. That includes a misspelt field, and
// the data of an object with a misspelt kind or API version, whose values are no less secret.
func IsSensitiveField(obj *unstructured.Unstructured, field string) bool {
	if Is(obj) {
		return !slices.Contains([]string{"apiVersion", "immutable", "kind", "metadata", "type"}, field)
	}
	return Resembles(obj) && isData(field)
}

func isData(field string) bool {
	return strings.EqualFold(field, "data") || strings.EqualFold(field, "stringData")
}

// Resembles reports whether obj is a Secret or may be meant as one.
func Resembles(obj *unstructured.Unstructured) bool {
	return obj != nil && strings.EqualFold(obj.GetKind(), "Secret")
}

// IsStrayMetadata reports whether a field under metadata is not one of ObjectMeta's. In a Secret it may be data that is
// indented too far.
func IsStrayMetadata(field string) bool {
	_, known := builtin.Fields(reflect.TypeFor[metav1.ObjectMeta]())[field]
	return !known
}

// Values holds the spellings by which the values of some Secrets could appear in a text.
type Values []spelling

type spelling struct {
	text string
	// shown is the placeholder that replaces an invalid key in a message. It is empty for a value, for which the whole
	// message is withheld.
	shown string
}

func (s spelling) isValue() bool { return s.shown == "" }

// ValuesOf collects the values of those objs that are Secrets, the values that their annotations record, and the keys that
// may be values. Of any object it collects the fields that its [FieldsAnnotation] lists.
func ValuesOf(objs ...*unstructured.Unstructured) Values {
	var values Values
	for _, obj := range objs {
		values.addCopies(obj)
		if !Resembles(obj) {
			continue
		}
		values.addFields(obj, obj.Object)
		values.addRecords(obj)
		text := annotation(obj, corev1.LastAppliedConfigAnnotation)
		var applied map[string]any
		if utiljson.Unmarshal([]byte(text), &applied) == nil {
			values.addFields(obj, applied)
		} else {
			values.add(text) // any part of it may be a value
		}
	}
	return values
}

// AnnotationsOf collects the values of the named annotations on those objs that are Secrets.
func AnnotationsOf(keys []string, objs ...*unstructured.Unstructured) Values {
	var values Values
	for _, obj := range objs {
		if Resembles(obj) {
			for _, key := range keys {
				values.add(annotation(obj, key))
			}
		}
	}
	return values
}

// annotation returns one annotation. Unlike GetAnnotations, it still works when another annotation is not a string.
func annotation(obj *unstructured.Unstructured, key string) string {
	text, _, _ := unstructured.NestedString(obj.Object, "metadata", "annotations", key)
	return text
}

func (v *Values) addFields(obj *unstructured.Unstructured, fields map[string]any) {
	v.addKeys(obj, fields)
	for field, value := range fields {
		if IsSensitiveField(obj, field) {
			v.addLeaves(value)
		}
	}
	metadata, _ := fields["metadata"].(map[string]any)
	for field, value := range metadata {
		if IsStrayMetadata(field) {
			v.addLeaves(value)
		}
	}
}

func (v *Values) addLeaves(value any) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for _, inner := range value {
			v.addLeaves(inner)
		}
	case []any:
		for _, inner := range value {
			v.addLeaves(inner)
		}
	default:
		text := fmt.Sprint(value)
		v.add(text)
		v.add(base64.StdEncoding.EncodeToString([]byte(text)))
		if plain, err := base64.StdEncoding.DecodeString(text); err == nil {
			v.add(string(plain))
		}
	}
}

// add adds the spellings of a value. It splits the value at the characters that quoting escapes, so that it is recognised
// however often it was quoted. A value with no long part is recognised as it is, and quoted once.
func (v *Values) add(text string) {
	spellings := fragmentsOf(text)
	if len(spellings) == 0 && len(text) >= shortestFragment {
		spellings = append(quotedForms(text), text)
	}
	for _, text := range spellings {
		*v = append(*v, spelling{text: text})
	}
}

func fragmentsOf(text string) []string {
	escapable := func(r rune) bool {
		return !unicode.IsPrint(r) || r == utf8.RuneError || strings.ContainsRune(`"\<>&`, r)
	}
	return slices.DeleteFunc(strings.FieldsFunc(text, escapable), func(fragment string) bool { return len(fragment) < shortestFragment })
}

func quotedForms(text string) []string {
	inGo := strconv.Quote(text)
	inJSON, _ := json.Marshal(text) // a string always encodes
	return []string{inGo[1 : len(inGo)-1], string(inJSON[1 : len(inJSON)-1])}
}

// Finder searches texts for many values at once. It holds them sorted, and none begins with another.
type Finder struct{ spellings []string }

// Finder prepares the search.
func (v Values) Finder() Finder {
	all := make([]string, len(v))
	for i, s := range v {
		all[i] = s.text
	}
	slices.Sort(all)
	shortest := all[:0]
	for _, text := range all {
		if len(shortest) == 0 || !strings.HasPrefix(text, shortest[len(shortest)-1]) {
			shortest = append(shortest, text)
		}
	}
	return Finder{shortest}
}

// In reports whether text shows one of the values, or a line of one.
func (f Finder) In(text string) bool {
	for i := range len(text) {
		next, exact := slices.BinarySearch(f.spellings, text[i:])
		if exact || next > 0 && strings.HasPrefix(text[i:], f.spellings[next-1]) {
			return true
		}
	}
	return false
}
