package secret_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"pgregory.net/rapid"

	"github.com/syncline-io/syncline/internal/secret"
)

func holding(name string, value any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Secret", name: map[string]any{"key": value}}}
}

func ExampleValues_Redact() {
	values := secret.ValuesOf(holding("data", "aHVudGVyMg=="))
	fmt.Println(values.Redact(errors.New("no such namespace")))
	fmt.Println(values.Redact(errors.New("hunter2 is too weak")))
	// Output:
	// no such namespace
	// the error's text is withheld because it shows a value of the Secret
}

func TestAValueIsRecognisedHoweverItIsQuoted(t *testing.T) {
	for _, value := range []any{"hunter2", "first\nsecond", `p&s"w<d`, "пароль", "abc\u2028defg", "abcd\xffefgh", int64(123456789), []any{"hunter2"}} {
		inJSON, err := json.Marshal(value)
		require.NoError(t, err)
		for _, name := range []string{"stringData", "stringdata", "metadata"} {
			values := secret.ValuesOf(holding(name, value)).Finder()
			for _, text := range []string{fmt.Sprint(value), fmt.Sprintf("%#v", value), string(inJSON)} {
				assert.True(t, values.In("got "+text+" here"), "%s: %s", name, text)
			}
			assert.False(t, values.In("the key is missing"))
		}
	}
}

func TestAShortValueIsRecognisedOnlyEncoded(t *testing.T) {
	values := secret.ValuesOf(holding("stringData", "1")).Finder()
	assert.False(t, values.In("v1"))
	assert.True(t, values.In("MQ=="))
}

func TestOtherKindsHaveNoValues(t *testing.T) {
	obj := holding("data", "hunter2")
	obj.SetKind("ConfigMap")
	assert.Empty(t, secret.ValuesOf(obj, nil))
}

func TestARedactedRefusalKeepsItsStatus(t *testing.T) {
	values := secret.ValuesOf(holding("stringData", "hunter2"))
	refusal := apierrors.NewInvalid(schema.GroupKind{Kind: "Secret"}, "web", field.ErrorList{
		field.Invalid(field.NewPath("data", "key"), "hunter2", "weak"), field.Required(field.NewPath("hunter2"), ""),
	})
	onlyInDetails := &apierrors.StatusError{ErrStatus: refusal.Status()}
	onlyInDetails.ErrStatus.Message = "refused"
	for _, err := range []error{refusal, fmt.Errorf("patching: %w", refusal), onlyInDetails} {
		redacted := values.Redact(err)
		assert.True(t, apierrors.IsInvalid(redacted))
		require.ErrorContains(t, redacted, "the server answered 422 Invalid about data.key; ")
		require.NoError(t, errors.Unwrap(redacted))
		whole, err := json.Marshal(redacted)
		require.NoError(t, err)
		assert.NotContains(t, string(whole), "hunter2")
	}

	harmless := apierrors.NewBadRequest("no such namespace")
	assert.Same(t, harmless, values.Redact(harmless))
	assert.NoError(t, values.Redact(nil))
}

func TestARefusalOfAnInvalidKeyKeepsAllButTheKey(t *testing.T) {
	for _, key := range []string{"password: hunter2", `a="hunter2"`, "hunter2\n<b>", "a b"} {
		obj := holding("data", "")
		obj.Object["data"] = map[string]any{key: ""}
		refusal := apierrors.NewInvalid(schema.GroupKind{Kind: "Secret"}, "web", field.ErrorList{
			field.Invalid(field.NewPath("data").Key(key), key, "no valid key"),
		})
		assert.Equal(t, apierrors.NewInvalid(schema.GroupKind{Kind: "Secret"}, "web", field.ErrorList{
			field.Invalid(field.NewPath("data").Key("***"), "***", "no valid key"),
		}), secret.ValuesOf(obj).Redact(refusal))
	}
}

func TestAnotherToolsRecordGivesItsValuesAndNotItsOtherWords(t *testing.T) {
	obj := holding("data", "")
	obj.SetName(strings.Repeat("web", 12))
	obj.SetAnnotations(map[string]string{
		"original": `{"kind":"Secret","metadata":{"namespace":"shop"},"data":{"key":"aHVudGVyMg=="}}`, "certificate": obj.GetName(),
	})
	values := secret.ValuesOf(obj).Finder()
	assert.True(t, values.In("it was hunter2"))
	assert.False(t, values.In("Secret shop/"+obj.GetName()+" is forbidden"))
}

func TestAFinderAgreesWithAPlainSearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values, text := rapid.SliceOf(rapid.StringMatching("[.,]{4,7}")).Draw(t, "values"), rapid.StringMatching("[.,]{0,9}").Draw(t, "text")
		var objs []*unstructured.Unstructured
		for _, value := range values {
			objs = append(objs, holding("stringData", value))
		}
		want := slices.ContainsFunc(values, func(value string) bool { return strings.Contains(text, value) })
		assert.Equal(t, want, secret.ValuesOf(objs...).Finder().In(text))
	})
}
