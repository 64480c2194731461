package diff_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/syncline-io/syncline/diff"
)

func FuzzRuleFile(f *testing.F) {
	for _, seed := range []string{
		"- {group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}",
		"\ufeffignoreDifferences:\r\n- kind: '*'\r\n  managedFieldsManagers: [kubectl]\r\n---\r\n# nothing\r\n",
		`{"spec": {"ignoreDifferences": [{"group": "{a,b}*", "kind": "[A-Z]?", "jqPathExpressions": [".a[] | select(.b)"]}]}}`,
		`[{kind: "Service{", jsonPointers: [/a]}]`, `[{group: "apps{}", kind: "{,}*{}", jsonPointers: [/a]}]`,
		"- &a {kind: A, name: b, namespace: c}\n- *a\n- null", "\xff\xfe[\x00]\x00",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		rules, err := diff.ParseIgnoreRules(data)
		if err != nil {
			require.Nil(t, rules)
			return
		}
		again, err := diff.ParseIgnoreRules(encode(t, rules))
		require.NoError(t, err)
		require.Equal(t, string(encode(t, rules)), string(encode(t, again)))

		for i := range rules {
			rules[i].JQPathExpressions = nil // a fuzzer soon writes one that runs to the time limit
		}
		if ignore, err := diff.CompileIgnore(rules); err == nil {
			ignore.Unused(wellFormed)
		}
	})
}

func FuzzJSONPointer(f *testing.F) {
	for _, seed := range []string{"/spec/list/0/name", "/spec/a~1b/~0", "/spec/list/-", "/spec/plain/1", "/spec/list/-1", "/", "", "spec", "/metadata"} {
		f.Add(seed)
	}
	desired := widget(`spec: {a/b: {"~": 1}, list: [{name: a, v: 1}, {name: b}], plain: [1, [2], {c: 3}]}`)
	live := widget(`spec: {a/b: {"~": 2}, list: [{name: b}, {name: a, v: 2}, {name: c}], plain: [2], more: x}`)
	f.Fuzz(func(t *testing.T, pointer string) {
		ignore, err := diff.CompileIgnore([]diff.IgnoreRule{{Group: "*", Kind: "*", JSONPointers: []string{pointer}}})
		require.NoError(t, err)
		for _, way := range strategies {
			merge, err := way(diff.Input{Desired: desired, Live: live, Manager: "us", Ignore: ignore, RespectIgnore: true})
			require.NoError(t, err)
			writeOf(t, merge)
			require.Equal(t, pointer != "/spec", merge.Result().Modified(), "only the whole spec covers every difference")
		}
	})
}

func FuzzDigestsAnnotation(f *testing.F) {
	live := stored(f, diff.ServerSide, realistic("web:1", 1))
	for _, seed := range []string{live.GetAnnotations()[diff.DigestsAnnotation], "", "1.1.", "1.0.AAAAAAAA", "2.1.AAAAAAAA", "1.9223372036854775807.AAAAAAAA", "1.1.A"} {
		f.Add(seed)
	}
	desired := realistic("web:2", 1)
	f.Fuzz(func(t *testing.T, record string) {
		merge, err := diff.ServerSide(diff.Input{Desired: desired, Live: annotated(t, live, diff.DigestsAnnotation, record), Manager: "us", Marks: engineMarks})
		require.NoError(t, err)
		require.Equal(t, []string{`/spec/template/spec/containers/1/image: "web:1" -> "web:2"`}, lines(merge), "a record decides only the cause")
	})
}

func FuzzMerge(f *testing.F) {
	for _, obj := range wellFormed {
		f.Add(encode(f, obj.Object), encode(f, obj.Object), encode(f, obj.Object))
	}
	for _, way := range strategies {
		live := stored(f, way, service("spec: {ports: [{name: a, port: 1}]}"))
		f.Add(encode(f, service("spec: {ports: [{name: a, port: 2}]}").Object), encode(f, live.Object), []byte("null"))
	}
	ignore := compiled(f, diff.IgnoreRule{Group: "*", Kind: "*", JSONPointers: []string{"/spec/list/0"}, ManagedFieldsManagers: []string{"them"}})
	f.Fuzz(func(t *testing.T, desiredJSON, liveJSON, answerJSON []byte) {
		desired, live, answer := decoded(desiredJSON), decoded(liveJSON), decoded(answerJSON)
		for _, way := range strategies {
			in := diff.Input{Desired: desired, Live: live, Manager: "us", Marks: engineMarks}
			checkMerge(t, way, in, answer)
			in.Ignore, in.RespectIgnore = ignore, true
			checkMerge(t, way, in, answer)
		}
		require.Equal(t, []*object{decoded(desiredJSON), decoded(liveJSON)}, []*object{desired, live}, "the input is unchanged")
	})
}

// decoded returns nil for anything but a JSON object.
func decoded(data []byte) *object {
	obj := &object{}
	if utiljson.Unmarshal(data, &obj.Object) != nil || obj.Object == nil {
		return nil
	}
	return obj
}

func checkMerge(t *testing.T, way strategy, in diff.Input, answer *object) {
	merge, err := way(in)
	if err != nil {
		return
	}
	if answer != nil {
		_ = merge.AskServer(t.Context(), answering(answer), diff.AskOptions{})
	}
	_, _ = merge.Replacement()
	write, err := merge.Write()
	for _, body := range [][]byte{write.Patch, write.Apply, write.Migrate, write.Repair} {
		require.True(t, body == nil || json.Valid(body), "%s", body)
	}
	if err == nil && in.Desired != nil && merge.Result().Modified() {
		require.False(t, write.IsEmpty(), "a difference is written")
	}
	encode(t, merge.Result())
	merge.Result().Unified("web")
}
