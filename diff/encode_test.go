package diff

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

func FuzzDigestsHashStandardJSON(f *testing.F) {
	for _, seed := range []string{
		`{"b": [1, -2, 1.5, 1e21, 1e-7, 9007199254740993, true, null, [], {}], "a": {"": "", "B": "x"}}`,
		`{"<\"\\>&": "\u0000\n\t\u007f\u2028é😀\ud800", "\u0008": "a<b"}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var doc map[string]any
		if utiljson.Unmarshal(data, &doc) != nil {
			doc = map[string]any{string(data): string(data)}
		}
		var want bytes.Buffer
		standard := json.NewEncoder(&want)
		standard.SetEscapeHTML(false)
		require.NoError(t, standard.Encode(doc))
		var r recorder
		r.walk(newHasher, 0, doc)
		require.Equal(t, want.String(), string(r.text)+"\n")
	})
}

func FuzzPlainKeysAgreeWithDecodedOnes(f *testing.F) {
	for _, seed := range []string{
		`{"name":"a"}`, `{"port":80,"protocol":"TCP"}`, `{"protocol":"TCP","port":80}`, `{"name":"a:b"}`, `{"name":"a,b"}`, `{"a":1,"a":2}`,
		`{"name":"\u003c"}`, `{"port":080}`, `{"port":8x0}`, `{"port":99999999999999999999}`, `{"port":1,}`, `{"name":"}`, `{}`, `{`, `"a"`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		member := fieldSet{"f:port": fieldSet{}}
		want := itemMembers{byText: map[string]fieldSet{}}
		want.addDecoded("k", text, member)
		require.Equal(t, want, newItemMembers(fieldSet{"k:" + text: member}))
	})
}

// Clusters hold this annotation from earlier releases. If its value changed, every object would be written again.
func TestTheDigestsRecordKeepsItsFormat(t *testing.T) {
	var doc map[string]any
	require.NoError(t, utiljson.Unmarshal([]byte(`{"kind": "A", "metadata": {"name": "web", "namespace": "shop"},
		"spec": {"a": null, "b": [1, null, "<\n"], "c": [{"name": "x", "d": 1.5}]}}`), &doc))
	require.Equal(t, "1.4.AEoIBZVWCQL8rki5RctbI+iCbp/b5MrCf9ilMtVYlFlGKKAWsH2HECoa5iWLGJWF7y28CRiy9lmRsPXI", newRecord(doc))
}
