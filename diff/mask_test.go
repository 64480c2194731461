package diff_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"pgregory.net/rapid"

	"github.com/syncline-io/syncline/diff"
)

const (
	shortMask = `"++++++++"`
	longMask  = `"++++++++++++"`
)

func TestMasksShowOnlyWhetherValuesDiffer(t *testing.T) {
	merge := threeWay(t, diff.Input{
		Desired:              secret("metadata: {annotations: {token: new, open: new}}, stringData: {same: x, changed: x, added: x}"),
		Live:                 secret("metadata: {annotations: {token: old, open: old}}, data: {same: eA==, changed: eg==}"),
		SensitiveAnnotations: []string{"token"},
	})
	assert.Equal(t, []string{
		"/data/added: (none) -> " + shortMask,
		"/data/changed: " + longMask + " -> " + shortMask,
		`/metadata/annotations/open: "old" -> "new"`,
		"/metadata/annotations/token: " + longMask + " -> " + shortMask,
	}, lines(merge))
	assert.Contains(t, merge.Result().Unified("web"), "\n   same: ++++++++\n")
	assert.Contains(t, string(writeOf(t, merge).Patch), `"changed":"eA=="`, "the write has the real value")
}

func TestMaskHidesWhateverMayBeAValue(t *testing.T) {
	for name, c := range map[string]struct{ obj, want *object }{
		"values":                 {secret("type: Opaque, data: {a: eA==}, stringData: {b: x}"), secret("type: Opaque, data: {a: ++++++++}, stringData: {b: ++++++++}")},
		"a misspelt field":       {secret("stringdata: {a: x}, dat: x"), secret("stringdata: {a: ++++++++}, dat: ++++++++")},
		"data indented too far":  {secret("metadata: {data: {a: x}}"), secret("metadata: {data: {a: ++++++++}}")},
		"a misspelt API version": {kind("core/v1", "Secret")("data: {a: x}"), kind("core/v1", "Secret")("data: {a: ++++++++}")},
		"a malformed record":     {annotated(t, secret(""), lastApplied, `{"data":`), annotated(t, secret(""), lastApplied, "++++++++")},
		"a repeated value": {
			secret("metadata: {annotations: {a: is hunter2, b: open}}, stringData: {a: hunter2}"),
			secret("metadata: {annotations: {a: ++++++++, b: open}}, stringData: {a: ++++++++}"),
		},
		"invalid keys": {
			secret(`"a b": x, metadata: {"c d": x, labels: {"e f": x, a/b: x}, annotations: {"g h": x}}, data: {"i: j": "", line: "", a: eA==}`),
			secret(`(hidden key 1): ++++++++, data: {(hidden key 1): ++++++++, (hidden key 2): ++++++++, a: ++++++++},
				metadata: {(hidden key 1): ++++++++, labels: {(hidden key 1): x, a/b: x}, annotations: {(hidden key 1): ++++++++}}`),
		},
		"an empty value among valid keys": {secret(`data: {a: ""}`), secret("data: {a: ++++++++}")},
		"a long setting": {
			annotated(t, secret(""), "argocd.argoproj.io/sync-options", "ServerSideApply=true,Prune=false,Delete=false"),
			annotated(t, secret(""), "argocd.argoproj.io/sync-options", "ServerSideApply=true,Prune=false,Delete=false"),
		},
		"another kind": {configMap("data: {a: x}"), configMap("data: {a: x}")},
		"no object":    {},
	} {
		t.Run(name, func(t *testing.T) {
			original := c.obj.DeepCopy()
			assert.Equal(t, c.want, diff.Mask(c.obj))
			assert.Equal(t, original, c.obj)
		})
	}
}

func TestAMaskedSecretIsRecognised(t *testing.T) {
	obj := secret("data: {a: eA==}")
	assert.False(t, diff.IsMasked(obj))
	assert.True(t, diff.IsMasked(diff.Mask(obj)))
	assert.True(t, diff.IsMasked(diff.Mask(secret("metadata: {annotations: {note: "+strings.Repeat("x", 32)+"}}"))))
	assert.False(t, diff.IsMasked(configMap("data: {a: ++++++++}")))
}

func TestAnInvalidSecretIsRefusedByKey(t *testing.T) {
	for fields, want := range map[string]string{
		"data: {pin: hunter2!}":       `data["pin"] is not base64: encode it, or move it to stringData`,
		"stringData: {pin: 12345678}": `stringData["pin"] must be a string: put it in quotes`,
		`stringData: {"pin 1234": 5}`: `stringData["***"] must be a string: put it in quotes`,
		`data: {"a b": "!"}`:          `data["***"] is not base64: encode it, or move it to stringData`,
		"stringData: [hunter2]":       "stringData must be a map of keys to strings",
	} {
		_, err := diff.ThreeWay(diff.Input{Desired: secret(fields)})
		assert.EqualError(t, err, want)
	}
}

// hidingPlaces are the fields of a Secret with a value as PLAIN or ENCODED.
var hidingPlaces = []string{
	"", "data: {a: ENCODED}", "data: {b: ENCODED, a: eA==}", "stringData: {a: PLAIN}", `stringData: {a: "one\n\"PLAIN\""}`,
	"data: {a: PLAIN!}", "data: PLAIN", "data: [ENCODED]", "stringData: {a: {b: PLAIN}}", "stringdata: {a: PLAIN}", "spec: [{a: PLAIN}]",
	"metadata: {stringData: {a: PLAIN}}", "metadata: {annotations: {stringData: {a: PLAIN}}}", "metadata: {annotations: {token: PLAIN}}",
	"metadata: {annotations: {copy: PLAIN}}, data: {a: ENCODED}", "immutable: maybe, stringData: {a: PLAIN}",
	"metadata: {annotations: {" + lastApplied + `: '{"stringData":{"a":"PLAIN"}}'}}`,
	"metadata: {annotations: {count: 1, " + lastApplied + `: '{"stringData":{"a":"PLAIN"}}'}}`,
	"metadata: {annotations: {" + lastApplied + `: '{"data":{"a":"ENCODED'}}`,
	`data: {"a: PLAIN": ""}`, `stringData: {"a=\"PLAIN\"\n": 1}`, `data: {"PLAIN/": "!"}`, `data: {"-----BEGIN KEY-----": "", PLAIN: ""}`,
	`"a PLAIN": x`, `metadata: {"a PLAIN": x}`, `metadata: {labels: {"a PLAIN": x}}`, `metadata: {annotations: {"a PLAIN": x}}`,
	`metadata: {annotations: {kapp.k14s.io/original: '{"data":{"a":"ENCODED"}}'}}`, `metadata: {annotations: {old: 'a=ENCODED'}}`,
	`metadata: {annotations: {old: "stringData:\n  password: PLAIN"}}`, `metadata: {annotations: {old: 'until last week the password was PLAIN'}}`,
}

func TestAnAnnotationThatIsLongOnOneSideIsMaskedOnBoth(t *testing.T) {
	merge := threeWay(t, diff.Input{
		Desired: secret("metadata: {annotations: {old: hunter2, owner: team-blue}}"),
		Live:    secret("metadata: {annotations: {old: " + strings.Repeat("x", 32) + ", owner: team-red}}"),
	})
	assert.Equal(t, []string{
		"/metadata/annotations/old: " + longMask + " -> " + shortMask, `/metadata/annotations/owner: "team-red" -> "team-blue"`,
	}, lines(merge))
}

func TestAnInvalidKeyIsAChangeOfTheManifest(t *testing.T) {
	live := annotated(t, secret("data: {a: eA==}"), lastApplied, `{"data":{"a":"eA=="}}`)
	merge := threeWay(t, diff.Input{Desired: secret(`stringData: {a: x, "b: hunter2": ""}`), Live: live})
	require.Equal(t, []string{"/data/(hidden key 1): (none) -> " + shortMask}, lines(merge))
	assert.Equal(t, diff.CauseManifest, merge.Result().Changes[0].Cause)
}

func TestNoOutputShowsASecretsValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var spellings []string
		plant := func(label string) *object {
			plain := "zq" + rapid.StringMatching("[a-z0-9]{10}").Draw(t, label+" marker")
			encoded := base64.StdEncoding.EncodeToString([]byte(plain))
			spellings = append(spellings, plain, encoded, strings.Trim(fmt.Sprintf("%d", []byte(encoded)), "[]"))
			if rapid.IntRange(0, 9).Draw(t, label+" is absent") == 9 {
				return nil
			}
			place := rapid.SampledFrom(hidingPlaces).Draw(t, label)
			return secret(strings.NewReplacer("PLAIN", plain, "ENCODED", encoded).Replace(place))
		}
		in := diff.Input{Desired: plant("desired"), Live: plant("live"), Manager: "us", SensitiveAnnotations: []string{"token"}}
		for _, strategy := range strategies {
			for _, output := range outputsOf(t, strategy, in) {
				text := fmt.Sprintf("%[1]v %+[1]v %#[1]v %[1]s", output)
				for _, spelling := range spellings {
					require.NotContains(t, text, spelling)
				}
			}
		}
	})
}

// outputsOf compares, has a server echo the objects in errors and in an answer, and returns all that could be shown.
func outputsOf(t *rapid.T, strategy func(diff.Input) (*diff.Merge, error), in diff.Input) []any {
	masked := encode(t, []*object{diff.Mask(in.Desired, "token"), diff.Mask(in.Live, "token")})
	merge, err := strategy(in)
	outputs := []any{masked, err}
	if err != nil {
		return outputs
	}
	echo := fmt.Sprintf("cannot decode %q", encode(t, []*object{in.Desired, in.Live}))
	for _, answer := range []any{errors.New(echo), apierrors.NewBadRequest(echo), in.Desired} {
		write, err := merge.Write()
		result := merge.Result()
		outputs = append(outputs, merge, *merge, write, err, result, result.Unified("web"), encode(t, result), merge.Warnings(),
			merge.Confirm(t.Context(), answering(answer)), merge.Result())
	}
	return outputs
}
