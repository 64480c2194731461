package appset

import (
	"context"
	"strings"
	"testing"
	"text/template"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func sampleParams() params {
	return params{"s": "text", "n": 2.0, "null": nil, "list": []any{"a", "b"}, "m": params{"k": "v"}, "labels": map[string]string{"k": "v"}}
}

func TestGuardsChangeNoResult(t *testing.T) {
	for _, option := range templateOptions {
		e := newEngine([]string{option}, &budget{ctx: t.Context()})
		for _, text := range []string{
			`{{ .s }} {{ .n }} {{ .null }} {{ .list }} {{ .m }}`, `{{ .none }}`, `{{ .none.deeper }}`, `{{ .labels.none }}`, `{{ .null.deeper }}`,
			`{{ .none | default "d" }}`, `{{ .none | upper }}`, `{{ or .none nil }}`, `{{ and false (fail "x") }}`, `{{ eq .none "a" }}`, `{{ eq .null nil }}`,
			`{{ eq .s "a" "text" }} {{ ne 1 2 }} {{ "text" | eq .s }} {{ eq .n 2.0 }} {{ eq (dict "a" 1).a 1 }}`, `{{ eq .n 2 }}`,
			`{{ range $i, $v := .list }}{{ if $i }}{{ break }}{{ end }}{{ $v }}{{ else }}none{{ end }}`, `{{ range 3 }}{{ . }}{{ end }}`, `{{ range .none }}x{{ end }}`,
			`{{ with .none }}a{{ else with .m }}{{ .k }}{{ end }}`, `{{ define "t" }}<{{ . }}>{{ end }}{{ template "t" .s }}{{ template "t" }}`,
			`{{ $d := dict }}{{ $_ := set $d "a" 1 }}{{ $d = merge $d .m }}{{ toJson $d }}`, `{{ dig "m" "k" "d" . }} {{ index .labels "none" }}`,
			`{{ printf "%03d-%s" 7 .s }} {{ repeat 2 .s | trunc 5 }} {{ seq 1 2 5 }} {{ until 2 }} {{ (semver "1.2.3").Minor }}`,
			`{{ toYaml .m | nindent 2 }} {{ regexReplaceAll "(e)" .s "$1$1" }} {{ uniq .list }} {{ coalesce .none .null 1 }}`,
		} {
			var want strings.Builder
			wantErr := template.Must(template.New("").Option(option).Funcs(functions()).Parse(text)).Execute(&want, sampleParams())
			got, err := e.execute(text, sampleParams())
			if assert.Equal(t, wantErr != nil, err != nil, "%s with %s: %v", text, option, err) && err == nil {
				assert.Equal(t, want.String(), got, text)
			}
		}
	}
}

func TestArgoCDsFunctions(t *testing.T) {
	e := newEngine(nil, &budget{ctx: t.Context()})
	for text, want := range map[string]string{
		`{{ normalize "-Feat/A_b.c." }}`:                               "feat-a-b.c",
		`{{ normalize (repeat 300 "a") | len }}`:                       "253",
		`{{ slugify "Feat//v1.2" }}`:                                   "feat-v1-2",
		`{{ slugify 9 "one-two-three" }}`:                              "one-two",
		`{{ slugify 9 false "one-two-three" }}`:                        "one-two-t",
		`{{ (fromYaml "a: [1]").a }} {{ fromYamlArray "[b]" | last }}`: "[1] b",
	} {
		got, err := e.execute(text, nil)
		require.NoError(t, err)
		assert.Equal(t, want, got, text)
	}
}

func TestTemplatesStopAtTheirLimits(t *testing.T) {
	const kilobyte, doubling = `(repeat 1000 "x")`, `{{ $top := dict }}{{ $d := $top }}{{ range 60 }}{{ $next := dict }}` +
		`{{ $_ := set $d "a" $next }}{{ $_ := set $d "b" $next }}{{ $d = $next }}{{ end }}`
	const call, large = "would handle more than the limit", "larger than the limit of 4 MiB"
	for text, want := range map[string]string{
		`{{ env "HOME" }}`: `"env" not defined`, `{{ expandenv "$HOME" }}`: "not defined", `{{ getHostByName "localhost" }}`: "not defined",
		`{{ _leave }}`: "not defined", `{{ genPrivateKey "rsa" }}`: "may not make keys", `{{ htpasswd "a" "b" }}`: "may not make keys",
		`{{ range 1000000000000 }}{{ end }}`:                                                 "limit of 100000 steps",
		`{{ define "t" }}{{ template "t" }}{{ end }}{{ template "t" }}`:                      "limit of 32 levels",
		strings.Repeat("{{ if 1 }}", 40) + strings.Repeat("{{ end }}", 40):                   "limit of 32 levels",
		`{{ $s := "x" }}{{ range 60 }}{{ $s = print $s $s }}{{ end }}`:                       large,
		`{{ range 5000 }}{{ ` + kilobyte + ` }}{{ end }}`:                                    large,
		`{{ $s := repeat 3000000 "x" }}{{ range 999 }}{{ $_ := $s }}{{ end }}`:               "limit of 512 MiB",
		`{{ $d := dict }}{{ set $d "self" $d }}`:                                             "contains itself",
		`{{ $d := dict }}{{ merge $d (dict "k" $d) $d | len }}{{ fail "end" }}`:              "end",
		doubling + `{{ $top }}`:                                                              large,
		doubling + `{{ eq $top $top }}`:                                                      large,
		`{{ fromYaml (print "a: &a " (repeat 100000 "x") "\nb: [" (repeat 90 "*a,") "]") }}`: large,

		`{{ repeat 1000000000 "x" }}`: call, `{{ until 1000000000 }}`: call, `{{ seq -1000000000 }}`: call, `{{ seq 1 1 1000000000 }}`: call,
		`{{ untilStep 9223372036854775800 9223372036854775807 10 }}`: call, `{{ nindent 1000000000 "x" }}`: call, `{{ randBytes 1000000000 }}`: call,
		`{{ printf "%*d" 999999 (until 999) }}`: call, `{{ uniq (until 20000) }}`: call, `{{ join ` + kilobyte + ` (until 20000) }}`: call,
		`{{ replace "" ` + kilobyte + ` (repeat 99999 "y") }}`: call, `{{ wrapWith 1 ` + kilobyte + ` (repeat 99999 "y") }}`: call,
		`{{ mustRegexReplaceAll "" (repeat 99999 "y") ` + kilobyte + ` }}`: call, `{{ regexMatch "(a?){900}b" (repeat 99999 "a") }}`: call,
	} {
		_, err := newEngine(nil, &budget{ctx: t.Context()}).execute(text, nil)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestTemplatesStopInTime(t *testing.T) {
	e := newEngine(nil, &budget{ctx: t.Context()})
	e.elapsed = maxTime + 1
	_, err := e.execute("{{ 1 }}", nil)
	require.ErrorContains(t, err, "longer than the limit of 30s")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = newEngine(nil, &budget{ctx: ctx}).execute("{{ 1 }}", nil)
	assert.ErrorIs(t, err, context.Canceled)
}
