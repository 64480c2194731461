package sync_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	gosync "sync"
	"testing"

	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"pgregory.net/rapid"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/internal/testkit"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

// leakMarker begins every planted value. It is short enough to survive in a preview that is cut off, and a multiple of
// three bytes long, so that its base64 form begins that of the value.
const leakMarker = "zq7wkx"

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// Bodies of a Secret, in which PLAIN and CODED stand for a value.
var (
	validSecretBodies = []string{
		"stringData: {a: PLAIN}", "data: {a: CODED}", "data: {a: CODED}\nstringData: {b: PLAIN}", "immutable: true\nstringData: {a: PLAIN}",
		`stringData: {a: "PLAIN \"<quoted>\"\nPLAIN"}`,
		"type: kubernetes.io/dockerconfigjson\nstringData: {.dockerconfigjson: '{\"auths\": {\"r\": {\"password\": \"PLAIN\"}}}'}",
	}
	invalidSecretBodies = []string{
		"data: {a: PLAIN!}", "data: PLAIN", "stringData: [PLAIN]", "stringData: {a: {b: PLAIN}}", "stringdata: {a: PLAIN}",
		"data: {a: [CODED]}", "stringData: {'bad key': PLAIN}", "type: kubernetes.io/tls\nstringData: {a: PLAIN}",
		"stringData: {a: PLAIN", "stringData: {a: *PLAIN}", "stringData: {a: !!int PLAIN}", "stringData: {a: PLAIN, a: PLAIN}",
		"stringData: {'a: PLAIN': ''}", "stringData: {a:PLAIN}", "data: {PLAIN/: x}", "stringData: {PLAIN=: 1}", "a PLAIN: x",
		"stringData: {'a PLAIN': x, 'a PLAIN': x}", "stringData: {'-----BEGIN KEY-----': '', PLAIN: ''}",
	}
	secretRules = []diff.IgnoreRule{
		{Kind: "Secret", JSONPointers: []string{"/data/a"}},
		{Kind: "Secret", ManagedFieldsManagers: []string{"editor"}},
		{Kind: "Secret", JQPathExpressions: []string{".data.a[]", ".stringData.a.b", ".data.a | @base64d", "error(.data)", "error(tojson)"}},
	}
	// echoes are the ways in which a server or a webhook repeats a request.
	echoes = []func(text string) error{
		errors.New,
		func(text string) error { return apierrors.NewBadRequest(fmt.Sprintf("cannot decode %q", text)) },
		func(text string) error { return apierrors.NewInternalError(errors.New(text)) },
		func(text string) error {
			return apierrors.NewForbidden(schema.GroupResource{Resource: "secrets"}, "s", errors.New("denied: "+text))
		},
		func(text string) error {
			return apierrors.NewConflict(schema.GroupResource{Resource: "secrets"}, "s", errors.New(text))
		},
		func(text string) error {
			return apierrors.NewInvalid(schema.GroupKind{Kind: "Secret"}, "s", field.ErrorList{field.Invalid(field.NewPath("data"), text, "no")})
		},
	}
)

// transcript is everything that an application has put out.
type transcript struct {
	mu   gosync.Mutex
	text strings.Builder
}

func (tr *transcript) add(values ...any) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	for _, value := range values {
		data, _ := json.Marshal(value) // what has no JSON form is still printed
		fmt.Fprintf(&tr.text, "%v\n%+v\n%#v\n%s\n", value, value, value, data)
		if err, ok := value.(error); ok {
			for ; err != nil; err = errors.Unwrap(err) {
				fmt.Fprintln(&tr.text, err)
			}
		}
	}
}

// exercise compares, plans and syncs. It gives up on an operation that does not end in a few steps.
func (tr *transcript) exercise(a *app, req sync.Request) {
	sc, ctx := a.context(), a.t.Context()
	manifests, warnings, err := sc.Manifests(ctx)
	tr.add(manifests, warnings, err)
	status, err := sc.Compare(ctx)
	tr.add(status, err)
	for _, obj := range status.Objects {
		tr.add(obj.Diff.Unified("s"))
	}
	plan, err := sc.Plan(ctx, req)
	tr.add(plan, err)
	state, err := sc.Start(ctx, req)
	tr.add(state, err)
	for steps := 0; err == nil && !state.Done() && steps < 4; steps++ {
		result, err := sc.Step(ctx, state)
		if tr.add(result, err, result.State.Err()); err == nil {
			state = result.State
		}
	}
}

func drawSecret(t *rapid.T, version int) (doc, value string) {
	bodies := validSecretBodies
	if rapid.IntRange(0, 3).Draw(t, "validity") == 3 {
		bodies = invalidSecretBodies
	}
	value = fmt.Sprint(leakMarker, "-value-", version)
	body := strings.NewReplacer("PLAIN", value, "CODED", inBase64(value)).Replace(rapid.SampledFrom(bodies).Draw(t, "body"))
	annotations := rapid.SampledFrom([][]string{
		nil, nil, nil, {hook("PreSync")}, {hook("Sync"), policy("HookSucceeded")}, {opts("Replace=true")}, {opts("Force=true")},
		{`kapp.k14s.io/original: '{"data":{"a":"` + inBase64(value+"-old") + `"}}'`}, {"a " + value + ": x"}, {"a " + value + ": 1"},
	}).Draw(t, "annotations")
	return manifest("v1", "Secret", "s", annotations, body), value
}

// echoRequests fails the writes of the Secret with what they sent. The fake reports only a patch's body; for any
// other write it is the manifest or, for a deletion, the stored object.
func echoRequests(a *app, echo func(string) error, doc string) (stop func()) {
	return a.cluster.Intercept(func(r fake.Request) error {
		switch {
		case r.Key != keyIn("", "Secret")("s"):
			return nil
		case r.Verb == fake.VerbPatch:
			return echo(r.Patch)
		case r.Verb == fake.VerbCreate || r.Verb == fake.VerbUpdate:
			return echo(doc)
		case r.Verb == fake.VerbDelete:
			return echo(fmt.Sprint(a.cluster.Object(r.Key)))
		default:
			return nil
		}
	})
}

func TestNoOutputOfTheEngineShowsASecretsValue(t *testing.T) {
	key := keyIn("", "Secret")("s")
	var all strings.Builder
	testkit.Check(t, func(rt *rapid.T) {
		a, out := newApp(t), &transcript{}
		a.cfg.OnEvent = func(e sync.Event) { out.add(e) }
		a.cfg.Logger = funcr.New(func(_, line string) { out.add(line) }, funcr.Options{Verbosity: 9})
		a.cfg.App.ServerSideDiff = rapid.Bool().Draw(rt, "ask")
		a.cfg.App.IncludeMutationWebhook = a.cfg.App.ServerSideDiff && rapid.Bool().Draw(rt, "mutations")
		a.cfg.App.IgnoreDifferences = rapid.SliceOfN(rapid.SampledFrom(secretRules), 0, 2).Draw(rt, "rules")
		for version := range 3 {
			for _, option := range []string{"ServerSideApply", "RespectIgnoreDifferences", "Validate"} {
				a.cfg.App.Options = append(a.cfg.App.Options, fmt.Sprint(option, "=", rapid.Bool().Draw(rt, option)))
			}
			doc, value := drawSecret(rt, version)
			if a.desire(configMap("other", "x"), doc); version > 0 && rapid.IntRange(0, 3).Draw(rt, "prune") == 3 {
				a.desire(configMap("other", "x"))
			}
			if live := a.cluster.Object(key); live != nil && live.Object["immutable"] == nil && rapid.Bool().Draw(rt, "edit") {
				a.set(key, inBase64(value+"-edited"), "data", "a")
			}
			stop := func() {}
			if rapid.IntRange(0, 2).Draw(rt, "fails") == 2 {
				stop = echoRequests(a, rapid.SampledFrom(echoes).Draw(rt, "echo"), doc)
			}
			out.exercise(a, sync.Request{Prune: true, DryRun: rapid.IntRange(0, 5).Draw(rt, "dry") == 5})
			stop()
			a.options()
			if live := a.cluster.Object(key); live != nil {
				out.add(live.GetAnnotations()[diff.DigestsAnnotation])
			}
		}
		out.add(a.cluster.Object(inventoryKey))
		for line := range strings.Lines(out.text.String()) {
			for _, form := range []string{leakMarker, inBase64(leakMarker), inBase64(inBase64(leakMarker))[:8]} {
				require.NotContains(rt, line, form)
			}
		}
		for _, sign := range signsOfCoverage {
			if strings.Contains(out.text.String(), sign) {
				all.WriteString(sign)
			}
		}
	})
	for _, sign := range signsOfCoverage {
		assert.Contains(t, all.String(), sign)
	}
}

// signsOfCoverage show that the outputs did have values to hide: in a diff, a server's error, a jq error and a key.
var signsOfCoverage = []string{"++++++++++++", "withheld because it shows a value", "withheld for a Secret", "(hidden key 1)"}
