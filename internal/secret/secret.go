// Package secret recognises the values of Secrets in text, and keeps them out of errors.
package secret

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// shortestFragment keeps a value such as "1" from matching nearly every text. Its base64 form still matches.
const shortestFragment = 4

// Is reports whether obj is a core Secret.
func Is(obj *unstructured.Unstructured) bool {
	return obj != nil && obj.GetKind() == "Secret" && obj.GroupVersionKind().Group == ""
}

// Values holds the spellings by which the values of some Secrets could appear in a text.
type Values []string

// ValuesOf collects the values of those objs that are Secrets, with those in their last-applied annotations.
func ValuesOf(objs ...*unstructured.Unstructured) Values {
	var values Values
	for _, obj := range objs {
		if !Is(obj) {
			continue
		}
		values.addFields(obj.Object)
		var applied map[string]any
		if json.Unmarshal([]byte(obj.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &applied) == nil {
			values.addFields(applied)
		}
	}
	return values
}

func (v *Values) addFields(obj map[string]any) {
	for _, field := range []string{"data", "stringData"} {
		entries, _ := obj[field].(map[string]any)
		for _, value := range entries {
			text := fmt.Sprint(value)
			v.add(text)
			v.add(base64.StdEncoding.EncodeToString([]byte(text)))
			if plain, err := base64.StdEncoding.DecodeString(text); err == nil {
				v.add(string(plain))
			}
		}
	}
}

// add splits at what quoting rewrites, so that a value is recognised however often it was escaped.
func (v *Values) add(text string) {
	escapable := func(r rune) bool { return r < ' ' || strings.ContainsRune(`"\<>&`, r) }
	for fragment := range strings.FieldsFuncSeq(text, escapable) {
		if len(fragment) >= shortestFragment {
			*v = append(*v, fragment)
		}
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
	if !v.In(err.Error()) && !v.In(fmt.Sprint(status.Details)) {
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
