package secret

import (
	"encoding/base64"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/mask"
)

// Masker returns a function that takes the values of those objs that are Secrets out of free text, such as a log, and
// leaves the rest readable.
func Masker(objs ...*unstructured.Unstructured) func(text string) string {
	var whole mask.Set
	for _, obj := range objs {
		data, _ := obj.Object["data"].(map[string]any)
		for _, value := range data {
			encoded, _ := value.(string)
			if plain, err := base64.StdEncoding.DecodeString(encoded); err == nil && Is(obj) {
				whole.Add(string(plain))
			}
		}
	}
	parts := ValuesOf(objs...).withoutKeys()
	return func(text string) string { return parts.maskEach(whole.Hide(text)) }
}

// maskEach hides each spelling wherever it stands, also within a word or another spelling.
func (v Values) maskEach(text string) string {
	hidden := make([]bool, len(text))
	for _, s := range v {
		for from, end := 0, 0; ; from++ {
			at := strings.Index(text[from:], s.text)
			if at < 0 {
				break
			}
			from += at
			for end = max(end, from); end < from+len(s.text); end++ {
				hidden[end] = true
			}
		}
	}
	var out strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			out.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			out.WriteString(mask.Mark)
		}
	}
	return out.String()
}
