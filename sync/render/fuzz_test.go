package render_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/syncline-io/syncline/sync/render"
)

func FuzzAFileGivesObjectsOrPlacedErrors(f *testing.F) {
	const object = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"k": "\ud83d\ude00"}}`
	for _, seed := range []string{
		configMap("a") + "---\n# nothing\n---\n" + configMap("b") + "...\n",
		"\ufeffapiVersion: v1\r\nkind: Secret\r\nmetadata: {generateName: a-, labels: {a: b}}\r\n",
		"apiVersion: v1\nkind: List\nitems:\n- &a {apiVersion: v1, kind: Pod, metadata: {name: a}}\n- {<<: *a, spec: [1e3, ~]}\n",
		configMap("a") + "data: &a [*a]\n", "a: *nowhere\n", "kind: [\n", "a:\n\tb: {{ .c }}\n", "\xff\xfea\x00:\x00",
		object + "\n" + object, `{"kind": "List", "items": [` + object + `,]}`,
	} {
		f.Add([]byte(seed), false)
		f.Add([]byte(seed), true)
	}
	f.Fuzz(func(t *testing.T, data []byte, asJSON bool) {
		name := "input.yaml"
		if asJSON {
			name = "input.json"
		}
		result, err := render.Bytes(name, data).Render(t.Context(), render.Request{})
		if err != nil {
			require.Empty(t, result.Manifests, "a part of a render would have the rest pruned")
			placed, ok := errors.AsType[*render.Error](err)
			require.True(t, ok, err)
			require.Equal(t, name, placed.Origin.File)
			return
		}
		for _, m := range result.Manifests {
			require.Equal(t, name, m.Origin.File)
			require.Positive(t, m.Origin.Line)
			require.NotEmpty(t, m.Object.GetKind())
			encoded, err := json.Marshal(m.Object.DeepCopy().Object)
			require.NoError(t, err)
			again, err := render.Bytes("again.json", encoded).Render(t.Context(), render.Request{})
			require.NoError(t, err)
			require.Len(t, again.Manifests, 1)
			require.Equal(t, m.Object, again.Manifests[0].Object)
		}
	})
}

func FuzzYAMLValuesAgreeWithKubectl(f *testing.F) {
	for _, seed := range []string{
		"0o644", "-0b1_0", "1e18", "Off", "2001-12-14", "!!binary aGk=", "!!float 1", "|+\n  a\n\n", `"\u00e9\x41"`,
		"{8080: a, 1.5: b}", "[&a {k: 1}, &b {k: 2, l: 2}, {<<: [*a, *b], m: 3}]", "\n- a: b\n  ? c\n  : 'd'",
		"{1E7, 1e39}", "0b+0", "!", "\n  ? 0\n! :", "[é, ! 1, 2, &a ! no, *a]", "\r\n  a: x ! 1\r\n  b: ! ~\r\n  c: ! [1]",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		document := []byte(configMap("a") + "value: " + value + "\n")
		want, wantErr := asKubectl(document)
		got, err := render.Bytes("input.yaml", document).Render(t.Context(), render.Request{})
		if wantErr != nil || err != nil || len(got.Manifests) != 1 {
			return
		}
		// kubectl holds the keys 0.0 and -0.0 in one entry of a Go map, and so loses one.
		if strings.Contains(fmt.Sprint(got.Manifests[0].Object.Object), "-0:") {
			return
		}
		// Where two keys have one spelling, as 1 and "1" do, kubectl's choice between them is random.
		for range 100 {
			if assert.ObjectsAreEqual(want["value"], got.Manifests[0].Object.Object["value"]) {
				return
			}
			want, _ = asKubectl(document)
		}
		require.Equal(t, want["value"], got.Manifests[0].Object.Object["value"])
	})
}

func FuzzJSONValuesAgreeWithKubectl(f *testing.F) {
	for _, seed := range []string{`[0, -1.50, 9007199254740993, 1e400]`, `{"a": null, "a": true, "<<": {"b": "yes"}}`, `"\ud83d\ude00\ud83d"`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		document := bytes.Join([][]byte{[]byte(`{"apiVersion": "v1", "kind": "A", "metadata": {"name": "a"}, "value":`), value, []byte("}")}, nil)
		got, err := render.Bytes("input.json", document).Render(t.Context(), render.Request{})
		var want any
		if err != nil || kjson.Unmarshal(value, &want) != nil {
			return
		}
		wantText, err := json.Marshal(want)
		require.NoError(t, err)
		gotText, err := json.Marshal(got.Manifests[0].Object.Object["value"])
		require.NoError(t, err)
		require.JSONEq(t, string(wantText), string(gotText))
	})
}
