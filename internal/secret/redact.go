package secret

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const withheld = "the error's text is withheld because it shows a value of the Secret"

// Redact returns err, unless it shows one of the values: the server echoes an object that it cannot decode, and a
// webhook may say anything. It then returns an error with the same status and no link to the original. One that shows
// only invalid keys keeps the rest of its text.
func (v Values) Redact(err error) error {
	if err == nil || len(v) == 0 {
		return err
	}
	var status metav1.Status
	var refusal apierrors.APIStatus
	if errors.As(err, &refusal) {
		status = refusal.Status()
	}
	said := fmt.Sprintln(err, status.Message, status.Details)
	if !v.Finder().In(said) {
		return err
	}
	values, keys := v.withoutKeys().Finder(), v.keyHider()
	switch showsValue := values.In(said); {
	case refusal == nil && showsValue:
		return errors.New(withheld)
	case refusal == nil:
		return errors.New(keys.Replace(err.Error()))
	case showsValue:
		about := keys.Replace(fieldsOf(status, values))
		status.Message, status.Details = fmt.Sprintf("the server answered %d %s%s; %s", status.Code, status.Reason, about, withheld), nil
	default:
		status.Message, status.Details = keys.Replace(err.Error()), hideInCauses(status.Details, keys)
	}
	return &apierrors.StatusError{ErrStatus: status}
}

// RedactWarning is [Values.Redact] for the text of a server's warning.
func (v Values) RedactWarning(text string) string {
	if v.withoutKeys().Finder().In(text) {
		return "a warning's text is withheld because it shows a value of a Secret"
	}
	return v.Hide(text)
}

func (v Values) withoutKeys() Values {
	return slices.DeleteFunc(slices.Clone(v), func(s spelling) bool { return !s.isValue() })
}

// fieldsOf names the fields that a refusal is about.
func fieldsOf(status metav1.Status, values Finder) string {
	if status.Details == nil {
		return ""
	}
	var fields []string
	for _, cause := range status.Details.Causes {
		if cause.Field != "" && !values.In(cause.Field) {
			fields = append(fields, cause.Field)
		}
	}
	if len(fields) == 0 {
		return ""
	}
	return " about " + strings.Join(fields, ", ")
}

func hideInCauses(details *metav1.StatusDetails, keys *strings.Replacer) *metav1.StatusDetails {
	if details = details.DeepCopy(); details != nil {
		for i, cause := range details.Causes {
			details.Causes[i].Field, details.Causes[i].Message = keys.Replace(cause.Field), keys.Replace(cause.Message)
		}
	}
	return details
}
