package secret

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// longAnnotation is the length from which an annotation has room for a copy or digest of a Secret's data:
// {"data":{"k":"…"}} around twelve bytes takes 33, and an MD5 digest 32.
const longAnnotation = 32

// plainAnnotations may be long, but their tools put only names and settings in them.
var plainAnnotations = []string{
	"argocd.argoproj.io/compare-options", "argocd.argoproj.io/hook", "argocd.argoproj.io/hook-delete-policy",
	"argocd.argoproj.io/sync-options", "argocd.argoproj.io/tracking-id",
	"helm.sh/hook", "helm.sh/hook-delete-policy", "meta.helm.sh/release-name", "meta.helm.sh/release-namespace",
	"kubernetes.io/service-account.name", "kubernetes.io/service-account.uid", FieldsAnnotation,
}

var base64Word = regexp.MustCompile(`[A-Za-z0-9+/]{6,}={0,2}`)

// MayBeRecord reports whether an annotation of a Secret may be another tool's copy of it. Such a copy can hold old values,
// which can no longer be recognised. So it judges by form: the text is long, is structured, or has text in base64.
func MayBeRecord(key, text string) bool {
	return !slices.Contains(plainAnnotations, key) &&
		(len(text) >= longAnnotation || strings.ContainsAny(text, "{\n") || slices.ContainsFunc(base64Word.FindAllString(text, -1), encodesText))
}

func encodesText(word string) bool {
	plain, err := base64.StdEncoding.DecodeString(word)
	return err == nil && !slices.ContainsFunc(plain, func(b byte) bool { return b < ' ' && b != '\n' || b > '~' })
}

// addRecords collects the old values from annotations in which other tools have recorded the Secret. It leaves out the
// other words there, such as "Secret" and the object's name, which are in every error.
func (v *Values) addRecords(obj *unstructured.Unstructured) {
	metadata, _ := obj.Object["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	for key, value := range annotations {
		text, _ := value.(string)
		var record map[string]any
		switch {
		case !MayBeRecord(key, text):
		case utiljson.Unmarshal([]byte(text), &record) == nil:
			v.addRecordedData(record)
		case !strings.Contains(obj.GetName(), text) && !strings.Contains(obj.GetNamespace(), text):
			for _, fragment := range fragmentsOf(text) {
				if len(fragment) >= longAnnotation/2 || len(text) == len(fragment) || encodesText(fragment) {
					*v = append(*v, spelling{text: fragment})
				}
			}
		}
	}
}

func (v *Values) addRecordedData(record map[string]any) {
	for field, value := range record {
		if isData(field) {
			v.addLeaves(value)
		} else if inner, ok := value.(map[string]any); ok {
			v.addRecordedData(inner)
		}
	}
}
