// Package secret recognises the values of Secrets in text, and keeps them out of errors.
package secret

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/syncline-io/syncline/internal/builtin"
)

// shortestFragment keeps a value such as "1" from matching nearly every text. Its base64 form still matches.
const shortestFragment = 4

// Is reports whether obj is a core Secret.
func Is(obj *unstructured.Unstructured) bool {
	return obj != nil && obj.GetKind() == "Secret" && obj.GroupVersionKind().Group == ""
}

// IsSensitiveField reports whether a top-level field of obj holds secret values. That includes a misspelt field, and
// the data of an object with a misspelt kind or API version, whose values are no less secret.
func IsSensitiveField(obj *unstructured.Unstructured, field string) bool {
	if Is(obj) {
		return !slices.Contains([]string{"apiVersion", "immutable", "kind", "metadata", "type"}, field)
	}
	return Resembles(obj) && (strings.EqualFold(field, "data") || strings.EqualFold(field, "stringData"))
}

// Resembles reports whether obj is a Secret or may be meant as one.
func Resembles(obj *unstructured.Unstructured) bool {
	return obj != nil && strings.EqualFold(obj.GetKind(), "Secret")
}

// IsStrayMetadata reports whether metadata has no such field. In a Secret it may be data that is indented too far.
func IsStrayMetadata(field string) bool {
	_, known := builtin.Fields(reflect.TypeFor[metav1.ObjectMeta]())[field]
	return !known
}

// Values holds the spellings by which the values of some Secrets could appear in a text.
type Values []string

// ValuesOf collects the values of those objs that are Secrets, with those in their last-applied annotations.
func ValuesOf(objs ...*unstructured.Unstructured) Values {
	var values Values
	for _, obj := range objs {
		if !Resembles(obj) {
			continue
		}
		values.addFields(obj, obj.Object)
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

// annotation still works when another annotation is not a string.
func annotation(obj *unstructured.Unstructured, key string) string {
	text, _, _ := unstructured.NestedString(obj.Object, "metadata", "annotations", key)
	return text
}

func (v *Values) addFields(obj *unstructured.Unstructured, fields map[string]any) {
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

// add splits at what quoting rewrites, so that a value is recognised however often it was escaped. A value with no
// long part is recognised as it is, and quoted once.
func (v *Values) add(text string) {
	escapable := func(r rune) bool {
		return !unicode.IsPrint(r) || r == utf8.RuneError || strings.ContainsRune(`"\<>&`, r)
	}
	before := len(*v)
	for fragment := range strings.FieldsFuncSeq(text, escapable) {
		if len(fragment) >= shortestFragment {
			*v = append(*v, fragment)
		}
	}
	if len(*v) == before && len(text) >= shortestFragment {
		inGo := strconv.Quote(text)
		inJSON, _ := json.Marshal(text) // a string always encodes
		*v = append(*v, text, inGo[1:len(inGo)-1], string(inJSON[1:len(inJSON)-1]))
	}
}

// In reports whether text shows one of the values, or a line of one.
func (v Values) In(text string) bool {
	return slices.ContainsFunc(v, func(fragment string) bool { return strings.Contains(text, fragment) })
}

// Redact returns err, unless it shows one of the values: the server echoes an object that it cannot decode, and a
// webhook may say anything. It then returns an error with the same status and no link to the original.
func (v Values) Redact(err error) error {
	if err == nil || len(v) == 0 {
		return err
	}
	var refusal apierrors.APIStatus
	if !errors.As(err, &refusal) {
		if v.In(err.Error()) {
			return errors.New(withheld)
		}
		return err
	}
	status := refusal.Status()
	if !v.In(err.Error()) && !v.In(status.Message) && !v.In(fmt.Sprint(status.Details)) {
		return err
	}
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status:  metav1.StatusFailure,
		Code:    status.Code,
		Reason:  status.Reason,
		Message: fmt.Sprintf("the server answered %d %s%s; %s", status.Code, status.Reason, v.fields(status), withheld),
	}}
}

const withheld = "the error's text is withheld because it shows a value of the Secret"

func (v Values) fields(status metav1.Status) string {
	if status.Details == nil {
		return ""
	}
	var fields []string
	for _, cause := range status.Details.Causes {
		if cause.Field != "" && !v.In(cause.Field) {
			fields = append(fields, cause.Field)
		}
	}
	if len(fields) == 0 {
		return ""
	}
	return " about " + strings.Join(fields, ", ")
}
