package render_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/syncline-io/syncline/sync/render"
)

func TestFormsOfInput(t *testing.T) {
	a, b := configMap("a"), configMap("b")
	utf16 := func(order unicode.Endianness, s string) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s)
		require.NoError(t, err)
		return encoded
	}
	const list = "apiVersion: v1\nkind: List\nitems:\n"
	for _, tc := range []struct{ name, input, want string }{
		{"nothing", "# only a comment\n", ""},
		{"documents", a + "---\n" + b, "a@in:1 b@in:6"},
		{"empty documents and comments", "---\n---\n# c\n" + a + "--- # next\n" + b + "---\nnull\n---\n", "a@in:4 b@in:9"},
		{"end markers", a + "...\n---\n" + b + "...\n", "a@in:1 b@in:7"},
		{"CRLF", strings.ReplaceAll(a+"---\n"+b, "\n", "\r\n"), "a@in:1 b@in:6"},
		{"UTF-8 mark", "\ufeff" + a, "a@in:1"},
		{"UTF-16 little endian", utf16(unicode.LittleEndian, a), "a@in:1"},
		{"UTF-16 big endian JSON", utf16(unicode.BigEndian, configMapJSON("a")), "a@in:1"},
		{"flow style", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n---\n" + b, "a@in:1 b@in:3"},
		{"JSON then YAML", configMapJSON("a") + "\n---\n" + b, "a@in:1 b@in:3"},
		{"JSON stream", "\n" + configMapJSON("a") + "\n\t" + configMapJSON("b"), "a@in:2 b@in:3"},
		{"List", list + "- " + configMapJSON("a") + "\n\n- " + configMapJSON("b"), "a@in:4 b@in:6"},
		{"JSON List", `{"apiVersion":"v1","kind":"List","items":[` + "\n" + configMapJSON("a") + ",\n" + configMapJSON("b") + "]}", "a@in:2 b@in:3"},
		{"List in a List", list + "- {apiVersion: v1, kind: List, items: [\n  " + configMapJSON("a") + "]}", "a@in:5"},
		{"empty List", list, ""},
		{"merged List", "<<: {apiVersion: v1, kind: List, items: [" + configMapJSON("a") + "]}", "a@in:1"},
		{"typed List as the server sends it", "apiVersion: v1\nkind: SecretList\nitems:\n- metadata: {name: a}", "a@in:4"},
		{"typed List with a name", "apiVersion: v1\nkind: ConfigMapList\nmetadata: {name: all}\nitems:\n- " + configMapJSON("a"), "a@in:5"},
		{"custom kind ending in List", "apiVersion: x.io/v1\nkind: AllowList\nmetadata: {name: a}\nitems: [{host: h}]", "a@in:1"},
		{"custom kind ending in List, empty", "apiVersion: x.io/v1\nkind: AllowList\nmetadata: {name: a}\nitems: []", "a@in:1"},
		{"generateName", "apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: a-}", "@in:1"},
		{"nulls that Helm leaves", a + "  namespace:\n  labels:\n  annotations:\n", "a@in:1"},
		{"duplicate key", a + "  name: b\nkind: ConfigMap\n", "b@in:1"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			assert.Equal(t, tc.want, strings.Join(places(mustRender(t, text(tc.input))), " "))
		})
	}
}

func TestErrorsNameLineAndCause(t *testing.T) {
	a := configMap("a")
	second := a + "---\n" + configMap("b") // nine lines
	for _, tc := range []struct{ name, input, want string }{
		{"dedented key", second + "data:\n    a: b\n    c: d\n  e: f\n", "in:13: invalid YAML: did not find expected key"},
		{"indented key", second + "data:\n  a: b\n    c: d\n", "in:12: invalid YAML: mapping values are not allowed"},
		{"tab", second + "data:\n  a: b\n\n\tc: d\n", "in:13: invalid YAML"},
		{"open quote", second + "x: \"b\ny: c\n", "in:10: invalid YAML: found unexpected end of stream"},
		{"open bracket", second + "x: [b\ny: c\n", "in:10: invalid YAML: did not find expected ',' or ']'"},
		{"missing colon", second + "oops\ny: c\n", "in:10: invalid YAML: could not find expected ':'"},
		{"first line", "a: b: c", "in:1: invalid YAML"},
		{"unknown anchor", second + "# *nope\nx: *nope\n", "in:11: invalid YAML: an alias refers to no anchor"},
		{"anchor of another document", a + "x: &x 1\n---\n" + a + "x: *x\n", "in:11: ConfigMap/a: an alias refers to an anchor in another document"},
		{"control character", second + "x: \x01\n", "in:10: invalid YAML: control characters"},
		{"Latin-1", second + "x: caf\xe9\n", "in:10: the text is not valid UTF-8"},
		{"template", a + "x: {{ .Values.x }}\n", "in:5: ConfigMap/a: a key is a mapping"},
		{"bad merge", a + "<<: 1\n", "in:5: ConfigMap/a: the merge key"},
		{"infinity", a + "x: .inf\n", "in:5: ConfigMap/a: JSON has no such number"},
		{"forgotten separator", a + configMap("b"), "in:5: a second manifest starts inside this document"},
		{"no spaces", "apiVersion:v1\nkind:Pod\n", "in:1: this document is one string"},
		{"bare list", "[" + configMapJSON("a") + "]", "in:1: manifests in a bare list"},
		{"not a manifest", "replicas: 3\n", "in:1: this document is not a manifest"},
		{"no apiVersion", "kind: Pod\nmetadata: {name: a}", "in:1: Pod/a: apiVersion is missing"},
		{"bad apiVersion", "kind: Pod\napiVersion: apps/\nmetadata: {name: a}", "in:2: Pod/a: apiVersion is neither"},
		{"no kind", "apiVersion: v1\nmetadata: {name: a}", "in:1: a: kind is missing"},
		{"no name", "apiVersion: v1\nkind: Pod\nmetadata: {}", "in:3: Pod: metadata.name is missing"},
		{"metadata as list", "apiVersion: v1\nkind: Pod\nmetadata: [a]", "in:3: Pod: metadata is a list, not a mapping"},
		{"numeric name", configMap("123"), "in:4: ConfigMap: metadata.name is a number, not a string"},
		{"boolean namespace", a + "  namespace: no\n", "in:5: ConfigMap/a: metadata.namespace is a boolean"},
		{"labels as list", a + "  labels: [a]\n", "in:5: ConfigMap/a: metadata.labels is a list"},
		{"List without items", "apiVersion: v1\nkind: List\nitem: []", "in:1: List: items is missing"},
		{"List of a mapping", "apiVersion: v1\nkind: List\nitems: {}", "in:3: List: items is a mapping"},
		{"List of a string", "apiVersion: v1\nkind: List\nitems:\n- a", "in:4: List: items[0] is a string"},
		{"JSON stream, broken", configMapJSON("a") + "\n{\n\"a\": 1,\n}", "in:4: invalid JSON: a comma before the closing bracket"},
		{"JSON stream, comment", configMapJSON("a") + "\n{\n// c\n}", "in:3: invalid JSON: comments are not allowed"},
		{"tab as indentation", a + "data:\n\ta: b", "in:6: invalid YAML: found character that cannot start any token: indent with spaces"},
		{"no-break space", strings.Replace(a, " ", "\u00a0", 1), "no-break space"},
		{"code fence", "```yaml\n" + a + "```", "Markdown code fence"},
		{"template action", a + "x: {{ .a }}-b\n", "if the file is a template"},
		{"JSON stream, cut short", configMapJSON("a") + "\n{\n\"a\": 1", "in:3: invalid JSON: the file ends"},
		{"JSON number out of range", `{"apiVersion":"v1","kind":"A","x":1e999}`, "in:1: A: a value does not fit"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			assert.Contains(t, mustFail(t, text(tc.input)), tc.want)
		})
	}
}

func TestACodeFenceAroundJSONIsNamed(t *testing.T) {
	fenced := render.Bytes("in.json", []byte("```json\n"+configMapJSON("a")+"\n```\n"))
	assert.Equal(t, "in.json:1: invalid JSON: remove the Markdown code fence", mustFail(t, fenced))
}

func TestNonStringLabelIsAnErrorNamingTheKey(t *testing.T) {
	got := mustFail(t, text(`apiVersion: batch/v1
kind: CronJob
metadata:
  name: a
  annotations: {port: 12345, fine: "1"}
  labels:
    enabled: true
    unset:
spec:
  jobTemplate:
    metadata: {labels: {version: 1.0}}
    spec:
      template:
        metadata: {annotations: {scrape: yes}}
  template:
    metadata: {labels: {tiers: [a]}}
`))
	assert.Equal(t, `in:5: CronJob/a: metadata.annotations["port"] is a number, not a string: put it in quotes
in:7: CronJob/a: metadata.labels["enabled"] is a boolean, not a string: put it in quotes
in:11: CronJob/a: spec.jobTemplate.metadata.labels["version"] is a number, not a string: put it in quotes
in:14: CronJob/a: spec.jobTemplate.spec.template.metadata.annotations["scrape"] is a boolean, not a string: put it in quotes
in:16: CronJob/a: spec.template.metadata.labels["tiers"] is a list, not a string: put it in quotes`, got)
}

func TestManyBadLabelsAreSummedUp(t *testing.T) {
	var labels strings.Builder
	for i := range 25 {
		fmt.Fprintf(&labels, "    k%d: 1\n", i)
	}
	assert.Contains(t, mustFail(t, text(configMap("a")+"  labels:\n"+labels.String())), "has 5 more values")
}

func TestErrorsNeverQuoteSecretValues(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n  password: "
	for _, value := range []string{
		"*ZZZ", "!!int ZZZ", "!!float ZZZ", "!!bool ZZZ", "!!null ZZZ", "!!binary ZZZ!", "!ZZZ!x y", "{{ZZZ}}", "{[ZZZ]: a}",
		"{~: ZZZ}", "{<<: ZZZ}", "{ZZZ: .nan}", "&ZZZ [*ZZZ]", `"\ZZZ"`, `"ZZZ`, "@ZZZ", "%ZZZ", "ZZZ: ZZZ", "|ZZZ", "ZZZ\xff",
		"a\n---\nZZZ", "a\nZZZ",
	} {
		assert.NotContains(t, mustFail(t, text(secret+value+"\n")), "Z", value)
	}
	for _, value := range []string{`ZZZ`, `"\ZZZ"`, `"a"ZZZ`, `tZZZ`, `"ZZZ`, `1ZZZ`} {
		input := `{"apiVersion": "v1", "kind": "Secret", "stringData": {"password": ` + value + `}}`
		assert.NotContains(t, mustFail(t, render.Bytes("in.json", []byte(input))), "Z", value)
	}
}

func TestBytesCopiesItsInput(t *testing.T) {
	data := []byte(configMap("a"))
	r := render.Bytes("in", data)
	clear(data)
	assert.Equal(t, []string{"a@in:1"}, places(mustRender(t, r)))
}

func TestEveryRendererObeysTheRequest(t *testing.T) {
	for name, r := range map[string]render.Renderer{
		"Bytes":   text(configMap("a")),
		"Dir":     render.Dir(files{"a.yaml": configMap("a")}.fs(), render.DirOptions{}),
		"Objects": render.Objects(),
	} {
		t.Run(name, func(t *testing.T) {
			assert.Empty(t, mustRender(t, r).Revision)

			_, err := r.Render(t.Context(), render.Request{Revision: "main"})
			require.ErrorContains(t, err, `revision "main"`)

			ctx, cancel := context.WithCancel(t.Context())
			cancel()
			result, err := r.Render(ctx, render.Request{})
			require.ErrorIs(t, err, context.Canceled)
			assert.Zero(t, result)
		})
	}
}
