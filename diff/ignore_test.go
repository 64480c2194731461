package diff_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/diff"
)

func TestARuleMatchesByGroupKindNameAndNamespace(t *testing.T) {
	for name, c := range map[string]struct {
		rule    diff.IgnoreRule
		matches bool
	}{
		"exactly":           {diff.IgnoreRule{Group: "apps", Kind: "Deployment", Name: "web", Namespace: "shop"}, true},
		"by globs":          {diff.IgnoreRule{Group: "a*", Kind: "{Deployment,StatefulSet}"}, true},
		"the core group":    {diff.IgnoreRule{Kind: "Deployment"}, false},
		"another kind":      {diff.IgnoreRule{Group: "apps", Kind: "deployment"}, false},
		"a name is no glob": {diff.IgnoreRule{Group: "apps", Kind: "*", Name: "w*"}, false},
		"another namespace": {diff.IgnoreRule{Group: "apps", Kind: "*", Namespace: "other"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			c.rule.JSONPointers = []string{"/spec/replicas"}
			merge := threeWay(t, diff.Input{
				Desired: deployment("metadata: {namespace: shop}, spec: {replicas: 1}"),
				Live:    deployment("metadata: {namespace: shop}, spec: {replicas: 2}"), Ignore: compiled(t, c.rule),
			})
			assert.Equal(t, !c.matches, merge.Result().Modified())
		})
	}
}

func TestSelectorsHideOnlyWhatTheySelect(t *testing.T) {
	desired, live := spec("a: 1, b: 1, l: [{v: 1}, {v: 1}]"), widget("spec: {a: 2, b: 2, l: [{v: 2}, {v: 2}]}, status: {ready: true}")
	const a, b, first, second = "/spec/a", "/spec/b", "/spec/l/0/v", "/spec/l/1/v"
	for name, c := range map[string]struct {
		rules []diff.IgnoreRule
		want  []string
	}{
		"rules add up":           {[]diff.IgnoreRule{byPointer(a), byJQ(".spec.l")}, []string{b}},
		"absent paths":           {[]diff.IgnoreRule{byPointer("/spec/z/y", "/spec/l/7", "/spec/a/b", "/spec/l/*/v", "/status")}, []string{a, b, first, second}},
		"several in one":         {[]diff.IgnoreRule{byJQ(".spec | .a, .b")}, []string{first, second}},
		"recursion":              {[]diff.IgnoreRule{byJQ(".. | .v? | numbers")}, []string{a, b}},
		"an index in a slice":    {[]diff.IgnoreRule{byJQ(".spec.l[1:][0].v")}, []string{a, b, first}},
		"a condition on status":  {[]diff.IgnoreRule{byJQ("select(.status.ready) | .spec.a")}, []string{b, first, second}},
		"a condition that fails": {[]diff.IgnoreRule{byJQ("select(.spec.b > 5) | .spec.a")}, []string{a, b, first, second}},
		"an error at run time":   {[]diff.IgnoreRule{byJQ(".spec.z[]", ".spec.b")}, []string{a, first, second}},
		"the whole object":       {[]diff.IgnoreRule{byJQ(".")}, []string{a, b, first, second}},
	} {
		t.Run(name, func(t *testing.T) {
			merge := threeWay(t, diff.Input{Desired: desired, Live: live, Ignore: compiled(t, c.rules...)})
			assert.Equal(t, c.want, pathsOf(merge.Result().Changes))
		})
	}
}

func TestAnEndlessExpressionFailsTheComparison(t *testing.T) {
	t.Parallel()
	for name, expression := range map[string]string{"in time": "until(false; .)", "in paths": ".spec | range(1e9) as $i | .a"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := diff.ThreeWay(diff.Input{Desired: spec("a: 1"), Live: spec("a: 2"), Ignore: compiled(t, byJQ(expression))})
			require.ErrorContains(t, err, "ignore rule 1 (*/*): the jq expression")
			require.ErrorContains(t, err, "longer than a second")
		})
	}
}

func TestAnExpressionCannotReadTheEnvironment(t *testing.T) {
	t.Setenv("FIELD", "a")
	merge := threeWay(t, diff.Input{Desired: spec("a: 1"), Live: spec("a: 2"), Ignore: compiled(t, byJQ(`.spec[env.FIELD // "b"]`))})
	assert.True(t, merge.Result().Modified())
}

func TestARuleThatCanSelectNothingIsAWarningAndHidesNothing(t *testing.T) {
	pointers := []string{"/spec/replicas"}
	for want, rule := range map[string]diff.IgnoreRule{
		`there is no group "core"`:          {Group: "core", Kind: "*", JSONPointers: pointers},
		"the group must not have a version": {Group: "apps/v1", Kind: "Deployment", JSONPointers: pointers},
		"a kind is required":                {Group: "apps", JSONPointers: pointers},
		"): group: ":                        {Group: "[", Kind: "*", JSONPointers: pointers},
		"): kind: ":                         {Group: "*", Kind: "[", JSONPointers: pointers},
		"it needs jsonPointers":             {Group: "apps", Kind: "Deployment"},
		`"spec/replicas" must begin`:        byPointer("spec/replicas"),
		`the pointer "" must begin`:         byPointer(""),
	} {
		ignore, desired := compiled(t, rule), deployment("spec: {replicas: 1}")
		assert.Contains(t, strings.Join(ignore.Unused([]*object{desired}), "\n"), want)
		merge := threeWay(t, diff.Input{Desired: desired, Live: deployment("spec: {replicas: 2}"), Ignore: ignore})
		assert.Equal(t, pointers, pathsOf(merge.Result().Changes), want)
	}
}

func TestCompileIgnoreNamesEveryFault(t *testing.T) {
	cases := map[string]diff.IgnoreRule{
		`the jq expression ".a["`:       byJQ(".a["),
		`the jq expression "nothing"`:   byJQ("nothing"),
		`the jq expression ""`:          byJQ(""),
		`the jq expression "def f: 1;"`: byJQ("def f: 1;"),
	}
	var rules []diff.IgnoreRule
	for _, rule := range cases {
		rules = append(rules, rule)
	}
	_, err := diff.CompileIgnore(rules)
	for want := range cases {
		require.ErrorContains(t, err, want)
	}
	assert.Len(t, strings.Split(err.Error(), "\n"), len(cases))
}

func TestUnusedSaysWhyARuleDoesNothing(t *testing.T) {
	objects := []*object{deployment("spec: {replicas: 1}"), secret("stringData: {a: hunter2}")}
	onSecret := func(expression string) diff.IgnoreRule {
		return diff.IgnoreRule{Kind: "Secret", JQPathExpressions: []string{expression}}
	}
	for name, c := range map[string]struct {
		rule diff.IgnoreRule
		want string
	}{
		"a pointer in use":   {byPointer("/spec/replicas"), ""},
		"stringData":         {byPointer("/stringData/a"), ""},
		"stringData as data": {onSecret(".data.a"), ""},
		"a manager":          {byManager("them"), ""},
		"no object":          {diff.IgnoreRule{Kind: "Pod", JSONPointers: []string{"/a"}}, "ignore rule 1 (Pod) matches nothing"},
		"no group": {
			diff.IgnoreRule{Kind: "Deployment", JSONPointers: []string{"/a"}},
			`ignore rule 1 (Deployment) matches nothing: did you mean group "apps" and kind "Deployment"?`,
		},
		"no field": {byPointer("/spec/replica"), "ignore rule 1 (*/*): the pointer /spec/replica matches nothing"},
		"a failure": {
			diff.IgnoreRule{Group: "apps", Kind: "*", JQPathExpressions: []string{".a[]"}},
			`ignore rule 1 (apps/*): the jq expression ".a[]" matches nothing, and fails: cannot iterate over: null`,
		},
		"a failure on a Secret": {
			onSecret(".data.a[]"), `ignore rule 1 (Secret): the jq expression ".data.a[]" matches nothing, and fails: the cause is withheld for a Secret, since it may quote a value`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want, strings.Join(compiled(t, c.rule).Unused(objects), "\n"))
		})
	}
	assert.Empty(t, (*diff.Ignore)(nil).Unused(objects))
}

func TestParseIgnoreRulesReadsEveryForm(t *testing.T) {
	const rule = "{kind: Pod, jsonPointers: [/a]}"
	want := diff.IgnoreRule{Kind: "Pod", JSONPointers: []string{"/a"}}
	for name, c := range map[string]struct {
		text  string
		count int
	}{
		"nothing":        {"# none\n", 0},
		"a list":         {"- " + rule, 1},
		"JSON":           {`[{"kind": "Pod", "jsonPointers": ["/a"]}]`, 1},
		"under its key":  {"ignoreDifferences: [" + rule + "]", 1},
		"an Application": {"kind: Application\nspec: {project: p, ignoreDifferences: [" + rule + "]}", 1},
		"documents":      {"---\n- " + rule + "\n---\n---\n- " + rule, 2},
		"from Windows":   {"\ufeff- kind: Pod\r\n  jsonPointers:\r\n  - /a\r\n", 1},
		"UTF-16":         {"\xff\xfe" + strings.Join(strings.Split("- "+rule, ""), "\x00") + "\x00", 1},
	} {
		t.Run(name, func(t *testing.T) {
			rules, err := diff.ParseIgnoreRules([]byte(c.text))
			require.NoError(t, err)
			require.Len(t, rules, c.count)
			for _, got := range rules {
				assert.Equal(t, want, got)
			}
		})
	}
}

func TestParseIgnoreRulesRefusesWhatItWouldMisread(t *testing.T) {
	for text, want := range map[string]string{
		"[{kind: Pod}, {jsonPointer: [/a]}]":        `ignore rule 2: unknown field "jsonPointer"`,
		"[{Kind: Pod}]":                             `unknown field "Kind"`,
		"[{jsonPointers: /a}]":                      "jsonPointers",
		"- kind: Pod\n  kind: Job":                  "already set",
		"kind: Pod":                                 "expected a list",
		"- kind: Pod\n name: a":                     "line ",
		strings.Repeat("#", diff.MaxRuleFileSize+1): "larger than the limit",
	} {
		_, err := diff.ParseIgnoreRules([]byte(text))
		require.ErrorContains(t, err, want)
	}
}
