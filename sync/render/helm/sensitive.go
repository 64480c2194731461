package helm

import (
	"encoding/base64"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/mask"
	"github.com/syncline-io/syncline/internal/secret"
	"github.com/syncline-io/syncline/sync/render"
)

// noteSecrets records as sensitive the values of a Secret, or another object's copies of such values. found may also
// be a list of objects.
func (j *job) noteSecrets(found map[string]any) {
	items, _ := found["items"].([]any)
	for _, item := range items {
		if obj, ok := item.(map[string]any); ok {
			j.noteSecrets(obj)
		}
	}
	obj := &unstructured.Unstructured{Object: found}
	if copies := secret.FieldsOf(obj); copies != nil {
		copies.Each(found, j.noteSensitive)
	}
	if !secret.Is(obj) {
		return
	}
	for _, field := range []string{"data", "stringData"} {
		entries, _ := found[field].(map[string]any)
		for _, value := range entries {
			text, _ := value.(string)
			if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && field == "data" {
				text = string(decoded)
			}
			j.noteSensitive(text)
			j.noteSensitive(decodeValues([]byte(text))) // A chart may take a document apart.
		}
	}
}

// noteSensitive records the texts and the long numbers in value, so that they are masked.
func (j *job) noteSensitive(value any) {
	switch value := value.(type) {
	case map[string]any:
		for _, item := range value {
			j.noteSensitive(item)
		}
	case []any:
		for _, item := range value {
			j.noteSensitive(item)
		}
	case float64:
		if math.Abs(value) >= longNumber {
			j.sensitive = append(j.sensitive, strconv.FormatFloat(value, 'f', -1, 64), strconv.FormatFloat(value, 'g', -1, 64))
		}
	case string:
		if !slices.Contains([]string{"", "true", "false", "null"}, value) {
			j.sensitive = append(j.sensitive, value)
		}
	}
}

// markCopies annotates the fields that show a sensitive value, so that the engine masks them. A value that the chart has
// just made for a Secret that it looks up is sensitive too, with lookup on or off: once applied, it is the live value.
func (j job) markCopies(result render.Result) {
	manifests := result.Manifests
	j.sensitive = slices.Concat(j.sensitive, result.Placeholders)
	own, _ := j.lookedUp(manifests)
	for _, m := range own {
		j.noteSecrets(m.Object.Object)
	}
	if len(j.sensitive) == 0 {
		return
	}
	// A user or a database is often named as the release is, and would hide every label and selector in vain.
	var names strings.Builder
	for _, m := range manifests {
		names.WriteString(m.Object.GetName() + "\n")
	}
	copies := secret.CopiesOf(slices.DeleteFunc(j.sensitive, func(text string) bool { return strings.Contains(names.String(), text) }))
	for _, m := range manifests {
		copies.Mark(m.Object)
	}
}

// hideSensitive masks the values that were read from Secrets. That is enough for this package's own
// messages, which quote little.
func (j *job) hideSensitive(text string) string {
	if len(j.sensitive) == 0 {
		return text
	}
	var hidden mask.Set
	for _, value := range j.sensitive {
		hidden.Add(value)
	}
	return hidden.Hide(text)
}

func (j *job) withoutSecrets(err error) error {
	if shown := j.hideSensitive(err.Error()); shown != err.Error() {
		return hiddenError{text: shown, cause: err}
	}
	return err
}

// hiddenError is an error with a masked message. errors.Is still matches its cause, such as an outage, but the cause
// cannot be unwrapped.
type hiddenError struct {
	text  string
	cause error
}

func (e hiddenError) Error() string        { return e.text }
func (e hiddenError) Is(target error) bool { return errors.Is(e.cause, target) }
