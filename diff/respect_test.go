package diff_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/syncline-io/syncline/diff"
)

func TestRespectingKeepsWhatIsSelectedAndNothingElse(t *testing.T) {
	images := byJQ(".spec.template.spec.containers[].image")
	injected := byJQ(`.spec.l[] | select(.name == "x")`)
	weights := byJQ(`.spec.l[] | select(.host == "a") | .w`)
	token := byJQ(`.spec.l[] | select(startswith("t"))`)
	for name, c := range map[string]struct {
		rule diff.IgnoreRule
		// first is applied, another writer makes edit, and then desired is to give want.
		first, edit, desired, want *object
	}{
		"a pointer": {byPointer("/spec/a"), spec("a: 1, b: 1"), spec("a: 2"), spec("a: 3, b: 3"), spec("a: 2, b: 3")},
		"an escaped pointer": {
			byPointer("/spec/a~1b~0"), spec("a/b~: 1, b: 1"), spec("a/b~: 2"), spec("a/b~: 1, b: 3"), spec("a/b~: 2, b: 3"),
		},
		"a field they removed":    {byPointer("/spec/a"), spec("a: 1, b: 1"), spec("a: null"), spec("a: 1, b: 3"), spec("b: 3")},
		"a field that we drop":    {byPointer("/spec/a"), spec("a: 1, b: 1"), spec(""), spec("b: 3"), spec("a: 1, b: 3")},
		"a map that we lack":      {byPointer("/data"), configMap("data: {a: x}"), configMap("data: {b: x}"), configMap("immutable: true"), configMap("immutable: true, data: {a: x, b: x}")},
		"a key of stringData":     {byPointer("/stringData/a"), secret("stringData: {a: x, b: x}"), secret("data: {a: eg==}"), secret("stringData: {a: x, b: z}"), secret("data: {a: eg==, b: eg==}")},
		"stringData through data": {byJQ(".data.a"), secret("stringData: {a: x, b: x}"), secret("data: {a: eg==}"), secret("stringData: {a: x, b: z}"), secret("data: {a: eg==, b: eg==}")},
		"a condition on live alone": {
			byJQ(`select(.metadata.labels.scaled == "on") | .spec.a`), spec("a: 1, b: 1"), widget(`metadata: {labels: {scaled: "on"}}, spec: {a: 2}`),
			spec("a: 1, b: 3"), spec("a: 2, b: 3"),
		},
		"a condition on the manifest alone": {byJQ(`.spec | select(.a == 1) | .a`), spec("a: 1, b: 1"), spec("a: 2"), spec("a: 1, b: 3"), spec("a: 2, b: 3")},
		"a field of each item": {
			images, container("image: a, args: [a]"), container("image: b, args: [a]"), container("image: a, args: [c]"), container("image: b, args: [c]"),
		},
		"a new item keeps its own value": {
			images, container("image: a"), container("image: b"),
			pod("containers: [{name: new, image: c}, {name: web, image: a}]"), pod("containers: [{name: new, image: c}, {name: web, image: b}]"),
		},
		"an item that goes takes its value along": {
			images, pod("containers: [{name: old, image: c}, {name: web, image: a}]"), pod("containers: [{name: old, image: c}, {name: web, image: b}]"),
			container("image: a"), container("image: b"),
		},
		"a key that the server needs": {
			byJQ(".spec.ports[].port"), service("spec: {ports: [{name: a, targetPort: 1, port: 80}]}"), service("spec: {ports: [{name: a, targetPort: 1, port: 81}]}"),
			service("spec: {ports: [{name: a, targetPort: 1, port: 80, appProtocol: h2}]}"), service("spec: {ports: [{name: a, targetPort: 1, port: 81, appProtocol: h2}]}"),
		},
		"a name that comes to be repeated": {
			byJQ(`.spec.l[] | select(.mountPath == "/a")`), spec("l: [{name: v, mountPath: /a}]"), spec("l: [{name: v, mountPath: /a, ro: true}]"),
			spec("l: [{name: v, mountPath: /a}, {name: v, mountPath: /b}]"), spec("l: [{name: v, mountPath: /a, ro: true}, {name: v, mountPath: /b}]"),
		},
		"an item that only live has": {
			injected, spec("l: [{name: a}]"), spec("l: [{name: a}, {name: x}]"), spec("l: [{name: b}, {name: a}]"), spec("l: [{name: b}, {name: a}, {name: x}]"),
		},
		"an item that only the manifest has": {injected, spec("l: [{name: a}]"), spec(""), spec("l: [{name: x}, {name: b}]"), spec("l: [{name: b}]")},
		"an item that was moved": {
			injected, spec("b: 1, l: [{name: a}, {name: x}]"), spec("l: [{name: x}, {name: a}]"),
			spec("b: 3, l: [{name: a}, {name: x}]"), spec("b: 3, l: [{name: x}, {name: a}]"),
		},
		"items without a key shift": {
			weights, spec("l: [{host: a, w: 1}, {host: b, w: 1}]"), spec("l: [{host: a, w: 2}, {host: b, w: 1}]"),
			spec("l: [{host: c, w: 3}, {host: a, w: 1}, {host: b, w: 3}]"), spec("l: [{host: c, w: 3}, {host: a, w: 2}, {host: b, w: 3}]"),
		},
		"an item without a key matches in live alone": {
			byJQ(`.spec.l[] | select(.auto)`), spec("l: [{host: a}]"), spec("l: [{host: a, auto: true}]"),
			spec("l: [{host: a}, {host: b}]"), spec("l: [{host: a, auto: true}, {host: b}]"),
		},
		"an argument stays behind its flag": {token, spec("l: [a, t1]"), spec("l: [a, t2]"), spec("l: [b, c, a, t1]"), spec("l: [b, c, a, t2]")},
		"an argument at another position":   {token, spec("l: [t1, a, b]"), spec("l: [a, b, t2]"), spec("l: [t1, a, c]"), spec("l: [a, c, t2]")},
		"a position":                        {byPointer("/spec/l/1"), spec("l: [a, b, c]"), spec("l: [a, x, c]"), spec("l: [c, b, a]"), spec("l: [c, x, a]")},
		"the last item":                     {byJQ(".spec.l[-1]"), spec("l: [a, b]"), spec("l: [a, x]"), spec("l: [c, b]"), spec("l: [c, x]")},
		"a slice":                           {byJQ(".spec.l[1:]"), spec("l: [a, b]"), spec("l: [a, x, z]"), spec("l: [c, b]"), spec("l: [c, x, z]")},
		"a manager":                         {byManager("them"), spec("a: 1, b: 1"), spec("a: 2"), spec("a: 1, b: 3"), spec("a: 2, b: 3")},
		"a manager's map":                   {byManager("them"), spec("b: 1"), spec("m: {a: 2}"), spec("b: 3"), spec("m: {a: 2}, b: 3")},
		"a manager in an atomic list": {
			byManager("them"), spec("l: [{name: a, v: 1, w: 1}]"), spec("l: [{name: a, v: 2, w: 1}]"),
			spec("l: [{name: a, v: 1, w: 3}]"), spec("l: [{name: a, v: 2, w: 3}]"),
		},
	} {
		inEachWay(t, name, allWays, func(t *testing.T, w way) {
			s := newShared(t, w, c.first, c.rule)
			s.in.RespectIgnore = true
			s.edit("them", c.edit)
			assert.Empty(t, s.shown(c.first), "their edit")
			assert.NotEmpty(t, s.shown(c.desired), "our edit")
			s.write(c.desired)
			s.holds(c.want)
			if w != replacing || s.live.GetLabels()["scaled"] != "" { // a replacement drops a label that is not selected
				assert.Empty(t, s.shown(c.desired), "after the write")
			}
		})
	}
}

// values are the four settings of an object: two fields, and two in a list item whose position varies.
type values struct {
	settings [4]int
	leading  bool
}

func drawValues(t *rapid.T, label string) (v values) {
	for i := range v.settings {
		v.settings[i] = rapid.IntRange(1, 3).Draw(t, label)
	}
	return v
}

// layout is a kind of object that holds values, and the expressions that select each.
type layout struct {
	build     func(values) *object
	selectors [4]string
}

func listLayout(key string) layout {
	item := fmt.Sprintf(`.spec.l[] | select(.%s == "web") | `, key)
	return layout{func(v values) *object {
		lead := map[bool]string{true: "{" + key + ": lead, c: 9, d: 9}, "}[v.leading]
		return spec(fmt.Sprintf("a: %d, m: {b: %d}, l: [%s{%s: web, c: %d, d: %d}]", v.settings[0], v.settings[1], lead, key, v.settings[2], v.settings[3]))
	}, [4]string{".spec.a", ".spec.m.b", item + ".c", item + ".d"}}
}

var layouts = []layout{listLayout("name"), listLayout("host"), {func(v values) *object {
	lead := map[bool]string{true: "{name: lead, image: lead}, "}[v.leading]
	return deployment(fmt.Sprintf("spec: {replicas: %d, minReadySeconds: %d, template: {spec: {containers: [%s{name: web, image: i%d, args: [a%d]}]}}}",
		v.settings[0], v.settings[1], lead, v.settings[2], v.settings[3]))
}, [4]string{".spec.replicas", ".spec.minReadySeconds", ".spec.template.spec.containers[].image", ".spec.template.spec.containers[].args"}}}

func TestAWriteKeepsSelectedValuesExactlyIfTheyAreRespected(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		l := rapid.SampledFrom(layouts).Draw(t, "layout")
		first, live, desired := drawValues(t, "first"), drawValues(t, "live"), drawValues(t, "desired")
		first.leading, desired.leading = rapid.Bool().Draw(t, "led"), rapid.Bool().Draw(t, "leads")
		live.leading = first.leading
		respect, want, visible := rapid.Bool().Draw(t, "respect"), desired, desired
		rule := byJQ(".absent")
		for i, selector := range l.selectors {
			if rapid.Bool().Draw(t, "selected") {
				rule.JQPathExpressions, visible.settings[i] = append(rule.JQPathExpressions, selector), live.settings[i]
			}
		}
		if respect {
			want = visible
		}
		s := newShared(t, rapid.SampledFrom(allWays).Draw(t, "way"), l.build(first), rule)
		s.in.RespectIgnore = respect
		s.edit("them", l.build(live))

		require.Equal(t, visible != live, s.shown(l.build(desired)) != nil)
		s.settle(l.build(desired))
		s.holds(l.build(want))
	})
}

func TestIgnoredChangesAreListedApart(t *testing.T) {
	inEachWay(t, "replicas", applying, func(t *testing.T, w way) {
		s := newShared(t, w, deployment("spec: {replicas: 3}"), byPointer("/spec/replicas"))
		s.edit("them", deployment("spec: {replicas: 0}"))
		result := s.compare(deployment("spec: {replicas: 3}")).Result()
		assert.False(t, result.Modified())
		assert.Equal(t, "[/spec/replicas: 0 -> 3]", fmt.Sprint(result.Ignored))
	})
}

func TestANewObjectIsWrittenWithItsIgnoredFields(t *testing.T) {
	inEachWay(t, "create", allWays, func(t *testing.T, w way) {
		s := newShared(t, w, spec("a: 1"), byPointer("/spec/a"))
		s.live, s.in.RespectIgnore = nil, true
		obj, err := s.compare(spec("a: 1")).Replacement()
		require.NoError(t, err)
		assert.Equal(t, spec("a: 1").Object["spec"], obj.Object["spec"])
	})
}

func TestARespectingApplyIsConditionalAndSharesNoField(t *testing.T) {
	s := newShared(t, serverSide, spec("a: 1, b: 1"), byPointer("/spec/a"))
	s.in.RespectIgnore = true
	assert.Contains(t, string(writeOf(t, s.compare(spec("a: 1, b: 2"))).Apply), `"resourceVersion"`)
	s.apply("them", spec("a: 2"))
	assert.Contains(t, string(writeOf(t, s.compare(spec("a: 1, b: 2"))).Apply), `"spec":{"b":2}`)
}

func TestARespectedValueKeepsItsSpelling(t *testing.T) {
	inEachWay(t, "quantity", allWays, func(t *testing.T, w way) {
		s := newShared(t, w, spec("l: [{cpu: 1, b: 1}]"), byJQ(".spec.l[].cpu"))
		s.in.RespectIgnore = true
		s.in.KnownTypes = []diff.KnownType{{Group: "example.com", Kind: "Widget", Field: "spec.l.cpu", Type: "core/Quantity"}}
		s.edit("them", spec("l: [{cpu: 0.5, b: 1}]"))
		s.settle(spec("l: [{cpu: 1, b: 2}]"))
		s.holds(spec("l: [{cpu: 0.5, b: 2}]"))
	})
}

func TestAManagersRuleYieldsToTheManifest(t *testing.T) {
	large := func(fields string) *object {
		return spec(fields + ", many: {" + repeated(200, "k%d: 1") + "}")
	}
	for name, c := range map[string]struct{ first, edit, later *object }{
		"a field":           {deployment("spec: {replicas: 3}"), deployment("spec: {replicas: 0}"), deployment("spec: {replicas: 5}")},
		"a keyed item":      {container("image: a"), container("image: b"), container("image: c")},
		"an atomic list":    {spec("l: [a]"), spec("l: [a, b]"), spec("l: [c]")},
		"inside such a one": {spec("l: [{v: 1}]"), spec("l: [{v: 2}]"), spec("l: [{v: 3}]")},
		"a null":            {spec("a: null, b: 1"), spec("a: 2"), spec("a: 3, b: 1")},
		"a Secret":          {secret("data: {a: eA==}"), secret("data: {a: eQ==}"), secret("data: {a: eg==}")},
		"a large manifest":  {large("m: {a: 1}"), spec("m: {a: 2}"), large("m: {a: 3}")},
	} {
		inEachWay(t, name, applying, func(t *testing.T, w way) {
			s := newShared(t, w, c.first, byManager("them"))
			s.in.RespectIgnore = true
			s.edit("them", c.edit)
			assert.Empty(t, s.shown(c.first))
			assert.NotEmpty(t, s.shown(c.later))
			s.settle(c.later)
			s.holds(c.later)

			s.edit("kubectl", c.edit)
			assert.NotEmpty(t, s.shown(c.later), "another manager's edit")
		})
	}
}

func TestBelowTheRecordsDepthAChangeNearbyCountsAsTheManifests(t *testing.T) {
	large := func(fields string) *object { return spec(fields + ", many: {" + repeated(200, "k%d: 1") + "}") }
	s := newShared(t, serverSide, large("b: 1, m: {a: 1, c: 1}"), byManager("them"))
	require.True(t, strings.HasPrefix(s.live.GetAnnotations()[diff.DigestsAnnotation], "1.2."))
	s.edit("them", spec("m: {a: 2}"))
	assert.Equal(t, []string{"/spec/b: 1 -> 2"}, s.shown(large("b: 2, m: {a: 1, c: 1}")))
	assert.Equal(t, []string{"/spec/m/a: 2 -> 1", "/spec/m/c: 1 -> 2"}, s.shown(large("b: 1, m: {a: 1, c: 2}")))
}

func TestAManagersKeyOutlivesTheMapThatWeWithdraw(t *testing.T) {
	inEachWay(t, "data", allWays, func(t *testing.T, w way) {
		s := newShared(t, w, configMap("data: {ours: x}"), byManager("them"))
		s.in.RespectIgnore = true
		s.edit("them", configMap("data: {theirs: x}"))
		s.settle(configMap(""))
		s.holds(configMap("data: {theirs: x}"))
	})
}

func TestAnInjectedAuthorityStaysUnlessTheManifestWithdrawsItsOwn(t *testing.T) {
	hook := func(config string, timeout int) *object {
		return kind("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration")(
			fmt.Sprintf("webhooks: [{name: a.example.com, timeoutSeconds: %d, clientConfig: {url: u, %s}}]", timeout, config))
	}
	for name, c := range map[string]struct {
		last, desired string
		stays         bool
	}{
		"blank":                   {`caBundle: ""`, `caBundle: ""`, true},
		"null":                    {`caBundle: null`, `caBundle: null`, true},
		"absent":                  {``, ``, true},
		"blank for a placeholder": {`caBundle: Cg==`, `caBundle: ""`, true},
		"withdrawn":               {`caBundle: Y2E=`, ``, false},
	} {
		t.Run(name, func(t *testing.T) {
			live := recorded(t, hook("caBundle: Y2E=", 1), hook(c.last, 1))
			merge := threeWay(t, diff.Input{Desired: hook(c.desired, 2), Live: live})
			replacement, err := merge.Replacement()
			require.NoError(t, err)
			for _, written := range []*object{patched(t, live, merge), replacement} {
				assert.Equal(t, c.stays, strings.Contains(string(encode(t, written.Object["webhooks"])), "Y2E="))
			}
			assert.Equal(t, c.stays, len(lines(merge)) == 1)
		})
	}
}

func TestReplicasThatAnotherWriterHasSetStayWhenTheyLeaveTheManifest(t *testing.T) {
	for name, want := range map[string]string{"scaled": "replicas: 5,", "untouched": ""} {
		inEachWay(t, name, applying, func(t *testing.T, w way) {
			s := newShared(t, w, deployment("spec: {replicas: 2, paused: true}"))
			if want != "" {
				s.edit("autoscaler", deployment("spec: {replicas: 5}"))
			}
			assert.Equal(t, want == "", s.shown(deployment("spec: {paused: true}")) != nil)
			s.settle(deployment("spec: {paused: true}"))
			s.holds(deployment("spec: {" + want + " paused: true}"))
		})
	}
}

func TestAManagersRuleHidesNothingThatOthersDid(t *testing.T) {
	for name, c := range map[string]struct{ first, theirs, byHand *object }{
		"a key that is removed":  {spec("m: {a: 1}"), spec("b: 1"), spec("m: {a: null}")},
		"an item is exchanged":   {container("env: [{name: A}]"), deployment("spec: {paused: true}"), container("env: [{name: B}]")},
		"a list that is emptied": {spec("zones: [{id: a}]"), spec("b: 1"), spec("zones: []")},
		"a map made anew":        {spec("m: {a: 1}"), spec("m: null"), spec("m: {a: 3}")},
	} {
		inEachWay(t, name, applying, func(t *testing.T, w way) {
			s := newShared(t, w, c.first, byManager("them"))
			s.edit("them", c.theirs)
			s.edit("kubectl", c.byHand)
			assert.NotEmpty(t, s.shown(c.first))
		})
	}
}

func TestABlankAuthorityIsNotAppliedServerSide(t *testing.T) {
	apiService := kind("apiregistration.k8s.io/v1", "APIService")
	merge, err := diff.ServerSide(diff.Input{
		Manager: "us", Desired: apiService(`spec: {caBundle: "", version: v2}`), Live: apiService(`spec: {caBundle: Y2E=, version: v1},
metadata: {managedFields: [
  {manager: us, operation: Apply, fieldsV1: {'f:spec': {'f:version': {}}}},
  {manager: injector, operation: Update, fieldsV1: {'f:spec': {'f:caBundle': {}}}}]}`),
	})
	require.NoError(t, err)
	assert.Equal(t, []string{`/spec/version: "v1" -> "v2"`}, lines(merge))
	assert.NotContains(t, string(writeOf(t, merge).Apply), "caBundle")
}
