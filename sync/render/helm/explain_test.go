package helm_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/sync/render/helm"
)

// marked matches the planted values: as they are, cut short, in capitals, in base64, and as a number in any notation.
const marked = `(?i)zq7w|enE3d2|7.?319`

func TestNoPartOfAValueIsQuotedWhateverAChartDoesWithIt(t *testing.T) {
	const tpl = "tpl .Values.password ."
	for _, test := range []struct{ expression, value, cause string }{
		{tpl, "a{{zq7wkx}}b", `function "***" not defined`},
		{tpl, "a{{ .zq7wkx.zq7wkxy }}b", "nil pointer evaluating"},
		{tpl, "a{{ .Values.password.zq7wkx }}", "evaluate field ***"},
		{tpl, "a{{$zq7wkx", "undefined variable"},
		{tpl, "a{{ 73194826z }}", "bad number syntax"},
		{tpl, "a{{ end zq7wkxzq7wkxzq7wkx }}", "unexpected"},
		{tpl, "a{{ 'zq7wkx' }}", "malformed character constant"},
		{tpl, `{{ fail "zq7wkx" }}`, "execution error"},
		{tpl, "{{" + strings.Repeat("zq7wkx", 20_000), "error calling tpl"},
		{"tpl (toYaml .Values) .", strings.Repeat("it's zq7wkx: ", 20) + "{{", "error calling tpl"},
		{"urlParse .Values.password", "http://me:zq7wkx/a@host", "invalid port"},
		{"fail (upper .Values.password)", "zq7wkx", "execution error"},
		{"fail (b64dec .Values.password)", "enE3d2t4", "execution error"},
		{"fail (trunc 9 .Values.password)", "zq7wkx-and-more", "execution error"},
		{`fail (b64enc (print "me:" .Values.password))`, "zq7wkx", "execution error"},
		{"fail (toJson .Values)", `<zq7wkx>"`, "execution error"},
	} {
		t.Run(test.expression+" "+test.cause, func(t *testing.T) {
			// The other values are parts of the template's name and line.
			parameters := []helm.Parameter{{Name: "password", Value: test.value}, {Name: "name", Value: "probe"}, {Name: "count", Value: "10"}}
			message := failure(t, app(probe(test.expression, nil), helm.Options{Parameters: parameters}))
			assert.NotRegexp(t, marked, message)
			assert.NotContains(t, message, "bWU6")
			assert.Contains(t, message, test.cause)
			assert.Contains(t, message, "templates/probe.yaml:4:")
		})
	}
}

func TestFaultsOfValuesQuoteNone(t *testing.T) {
	for _, test := range []struct{ values, schema, cause string }{
		{`pin: "it's \"zq7wkx\""`, `{"pattern": "^x"}`, "not match pattern"},
		{"pin: 73194826", `{"maximum": 5}`, "pin"},
		{"pin: {a:zq7wkx}", `{"additionalProperties": false}`, "not allowed"},
		{"pin: {a:zq7wkx/b}", `{"additionalProperties": {"type": "string"}}`, "string"},
		{"pin: !!int a`zq7wkx", "{}", "failed to parse mine.yaml"},
		{"pin: {~: zq7wkx}", "{}", "unsupported map key"},
		{"pin: 1\n---zq7wkx", "{}", "failed to parse mine.yaml"},
		{"pin: 73194826", "{}", "execution error"},
	} {
		t.Run(test.values, func(t *testing.T) {
			chart := probe("fail (print .Values.pin)", files{"charts/app/values.schema.json": `{"properties": {"pin": ` + test.schema + "}}"})
			message := failure(t, app(chart, helm.Options{ValueFiles: []helm.File{{Path: "mine.yaml", Content: []byte(test.values)}}}))
			assert.NotRegexp(t, marked, message)
			assert.Contains(t, message, test.cause)
		})
	}
}
