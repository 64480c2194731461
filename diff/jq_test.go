package diff_test

import (
	"context"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/diff"
)

func TestTheMeterDoesNotChangeWhatAnExpressionSelects(t *testing.T) {
	const containers = ".spec.template.spec.containers"
	doc := realistic("registry.example.com/web:1", 2000).Object
	for _, text := range []string{
		containers + `[] | select(.name == "web") | .env[] | select(.name | startswith("VAR_1")) | .value`,
		containers + `[]?.env[]? | select(.name | test("^VAR_(1|2)$"))`,
		containers + `[].env[]? | select(.name | IN("VAR_1", "VAR_7") or contains("99"))`,
		containers + `[].env[]? | select([.name] | inside(["VAR_1", "VAR_7"]))`,
		containers + `[].env[]? | select(.name as $n | ["VAR_1", "VAR_7"] | index($n))`,
		containers + `[].env[]? | select(.name | ascii_downcase | split("_")[1] | tonumber * 2 - 1 < 9 % 5 + 8 / 2)`,
		containers + `[] | select(any(.ports[]?; .name == "http")) | .image`,
		containers + `[] | select(.image | gsub("[a-z.]+/"; "") | capture("(?<tag>\\d)").tag == "1") | .image`,
		containers + `[] | select((.args // []) | join(" ") | match("port"; "g")) | .args[-1], .args[:1]`,
		containers + `[].env[].value`, // the first container has none, which is an error
		containers + `.name[]?`,
		containers + `[-1].ports[1:][0]?`,
		`first(` + containers + `[]).image, last(` + containers + `[]).image, limit(1; ` + containers + `[])`,
		`.metadata.annotations | .[keys[] | select(endswith("7"))]`,
		`.metadata.annotations[(.metadata.annotations | to_entries[] | select(.key | test("-1.$")).key)]`,
		`.metadata.labels[(.metadata.labels | keys - ["app"])[]]`,
		`.metadata.labels."\("ti" + "er")", .metadata.labels[@text "\("app")"]`,
		`.spec | if .replicas > 1 then .replicas elif has("x") then .x else empty end`,
		`. as {spec: {$replicas}} | select({$replicas} == {replicas: 3}) | .spec.nothing // .spec.replicas`,
		`.. | objects | select(has("image")) | .image`,
		`.. | select(type == "object" and .name == "VAR_5")`,
		`getpath(paths(. == "web"))`,
		`recurse(.spec?, .template?; . != null) | .metadata`,
		`def named($n): select(.name == $n); def each(f): f[]; each(` + containers + `) | named("web")`,
		`reduce ("spec", "replicas") as $name (.; .[$name]), (label $out | .kind, break $out)`,
		`try error("x") catch empty, (.kind | select(("ab" * 2 | length) == 4))`,
	} {
		plain, metered, err := diff.BothRuns(text, doc)
		require.NoError(t, err, text)
		assert.NotEmpty(t, plain, text)
		assert.Equal(t, plain, metered, text)
	}
}

func TestAnExpressionCannotTakeMuchMemory(t *testing.T) {
	doubled := func(start, step string) string { return "select(" + start + strings.Repeat(" | "+step, 60) + ")" }
	for name, text := range map[string]string{
		"a repeated string":      `select("x" * 2e9)`,
		"the other way round":    `select(2000000000 * "x")`,
		"added strings":          doubled(`"x"`, ". + ."),
		"added arrays":           doubled(`[1]`, ". + ."),
		"interpolation":          doubled(`"x"`, `"\(.)\(.)"`),
		"a key":                  doubled(`"x"`, `({"\(.)\(.)": 1} | keys[0])`),
		"escapes":                doubled(`"\""`, "tojson"),
		"a format":               doubled(`"\""`, "@json"),
		"shared arrays":          doubled(`1`, "[., .]"),
		"shared objects":         doubled(`1`, "{a: ., b: .}"),
		"squares":                doubled(`3`, ". * ."),
		"a long number":          `select("9" * 500000 | fromjson as $n | [range($n; infinite)])`,
		"a collected range":      `select([range(1e9)])`,
		"a collected generator":  `select([repeat(1)])`,
		"a separator":            `select(("x" * 500000) as $s | [range(20000)] | join($s))`,
		"a shared argument":      `select(("x" * 500000) as $s | [range(20000)] | add(.[] | $s))`,
		"a search of long text":  `select("x" * 40000 | [match("y"; "g")])`,
		"matches":                `select("x" * 900000 | [match("(((((())))))"; "g")])`,
		"a reduction":            `select(reduce range(60) as $i ("x"; . + .))`,
		"recursion":              `def f: f, .; f`,
		"iterations in progress": `[range(20000)] as $a | def f: $a[] as $x | f; f`,
		"descents in progress":   `[range(20000)] as $a | def f: ($a | .. | numbers) as $x | f; f`,
		"ever longer paths":      `recurse(.a)`,
		"slices":                 `range(50000) as $i | .spec.l[0:]`,
		"a comparison of pairs":  `select([range(20000)] | contains(.))`,
		"a difference of pairs":  `select([range(20000)] | . - .)`,
		"a limit that is caught": `try select("x" * 2e9) catch empty`,
	} {
		t.Run(name, func(t *testing.T) {
			items := "l: [" + repeated(100, "%d") + "]"
			in := diff.Input{Desired: spec("a: 1, " + items), Live: spec("a: 2, " + items), Ignore: compiled(t, byJQ(text))}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := diff.ThreeWay(in)
			runtime.ReadMemStats(&after)
			require.ErrorContains(t, err, "simplify the expression")
			assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(100<<20))
		})
	}
}

func TestAnExpressionWithoutABoundIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`select(null | .[500000000] = 1)`:        "the operator = is not allowed",
		`select(null | setpath([500000000]; 1))`: "the function setpath is not allowed",
		`select(_multiply("x"; 2e9))`:            "the function _multiply is not allowed",
		`select(.kind | test(.))`:                "must be plain strings",
		`def _weigh(a; b): .; .`:                 "underscore",
		`1 as $__meter | .`:                      "reserved",
		strings.Repeat(".a", 10_000):             "the limit is 16384",
	} {
		_, err := diff.CompileIgnore([]diff.IgnoreRule{byJQ(text)})
		assert.ErrorContains(t, err, want)
	}
}

// endsAfter is a context that ends once it has been asked a few times, and so in the middle of the work.
type endsAfter struct {
	context.Context
	cancel context.CancelFunc
	looks  int
}

func (c *endsAfter) Err() error {
	if c.looks--; c.looks < 0 {
		c.cancel()
	}
	return c.Context.Err()
}

func TestAComparisonEndsWithItsContext(t *testing.T) {
	rules := make([]diff.IgnoreRule, 1000)
	for i := range rules {
		rules[i] = byJQ(".spec.b")
	}
	in := diff.Input{Desired: spec("a: 1"), Live: spec("a: 2"), Manager: "us", Ignore: compiled(t, rules...)}
	for name, run := range map[string]func(context.Context){
		"three-way": func(ctx context.Context) {
			_, err := diff.ThreeWayContext(ctx, in)
			assert.ErrorIs(t, err, context.Canceled)
		},
		"server-side": func(ctx context.Context) {
			_, err := diff.ServerSideContext(ctx, in)
			assert.ErrorIs(t, err, context.Canceled)
		},
		"unused rules": func(ctx context.Context) { assert.Empty(t, in.Ignore.UnusedContext(ctx, []*object{in.Live})) },
	} {
		ctx := &endsAfter{looks: 10}
		ctx.Context, ctx.cancel = context.WithCancel(t.Context())
		run(ctx)
		assert.Greater(t, ctx.looks, -20, "%s goes on after the end", name)
	}
}

func TestAMergeOutlivesTheContextThatItWasMadeIn(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	merge, err := diff.ThreeWayContext(ctx, diff.Input{Desired: spec("a: 1"), Live: spec("a: 2"), Ignore: compiled(t, byJQ(".spec.a")), RespectIgnore: true})
	require.NoError(t, err)
	cancel()
	replacement, err := merge.Replacement()
	require.NoError(t, err)
	assert.Equal(t, spec("a: 2").Object["spec"], replacement.Object["spec"])
}
