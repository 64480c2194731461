package diff_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/validation"

	"github.com/syncline-io/syncline/diff"
)

var marks = diff.Marks{
	Labels: map[string]string{"set": "s"}, Annotations: map[string]string{"id": "i"}, Stamps: map[string]string{"run": "2"},
}

func TestCreationCarriesMarksOutsideTheRecord(t *testing.T) {
	merge := threeWay(t, diff.Input{Desired: configMap("data: {a: x}"), Marks: marks})
	assert.Equal(t, []string{"the object is missing"}, lines(merge))
	created := writeOf(t, merge).Create
	assert.Equal(t, marks.Labels, created.GetLabels())
	assert.Equal(t, map[string]string{
		"id": "i", "run": "2",
		lastApplied: `{"apiVersion":"v1","data":{"a":"x"},"kind":"ConfigMap","metadata":{"annotations":{},"name":"web"}}` + "\n",
	}, created.GetAnnotations())
}

func TestMarksAreWrittenButMakeNoDifference(t *testing.T) {
	desired := container("resources: {limits: {cpu: 1000m}}")
	const same = "spec: {template: {spec: {containers: [{name: web, resources: {limits: {cpu: '1'}}}]}}}"
	for name, c := range map[string]struct{ metadata, patch string }{
		"missing":      {"", `{"metadata":{"annotations":{"id":"i"},"labels":{"set":"s"},"resourceVersion":"7"}}`},
		"wrong":        {"labels: {set: other}, annotations: {id: i}", `{"metadata":{"labels":{"set":"s"},"resourceVersion":"7"}}`},
		"an old stamp": {"labels: {set: s}, annotations: {id: i, run: '1'}", ""},
	} {
		t.Run(name, func(t *testing.T) {
			live := recorded(t, deployment("metadata: {resourceVersion: '7', "+c.metadata+"}, "+same), desired)
			merge := threeWay(t, diff.Input{Desired: desired, Live: live, Marks: marks})
			assert.Empty(t, lines(merge))
			assert.Equal(t, c.patch, string(writeOf(t, merge).Patch))
		})
	}
}

func TestAStampGoesWithADifference(t *testing.T) {
	desired := configMap("data: {a: x}")
	live := recorded(t, configMap("metadata: {labels: {set: s}, annotations: {id: i}}, data: {a: z}"), desired)
	write := writeOf(t, threeWay(t, diff.Input{Desired: desired, Live: live, Marks: marks}))
	assert.JSONEq(t, `{"data":{"a":"x"},"metadata":{"annotations":{"run":"2"}}}`, string(write.Patch))
}

func TestTheInstanceLabelGoesWithoutADifference(t *testing.T) {
	const key = "app.kubernetes.io/instance"
	labelled := configMap("metadata: {labels: {" + key + ": shop}}")
	live := recorded(t, labelled, labelled)
	merge := threeWay(t, diff.Input{Desired: configMap(""), Live: live, Marks: diff.Marks{IgnoredLabels: []string{key}}})
	assert.Empty(t, lines(merge))
	assert.Empty(t, patched(t, live, merge).GetLabels())
}

func TestTooLargeBeginsWhereTheServerRefuses(t *testing.T) {
	sized := func(size int) *diff.Merge {
		desired := configMap("metadata: {annotations: {note: abc}}")
		desired.Object["data"] = map[string]any{"a": strings.Repeat("x", size)}
		return threeWay(t, diff.Input{Desired: desired, Marks: marks})
	}
	room := validation.TotalAnnotationSizeLimitB
	for key, value := range writeOf(t, sized(0)).Create.GetAnnotations() {
		room -= len(key) + len(value)
	}
	require.NoError(t, validation.ValidateAnnotationsSize(writeOf(t, sized(room)).Create.GetAnnotations()))
	_, err := sized(room + 1).Write()
	require.ErrorIs(t, err, diff.ErrTooLarge)

	for size, fits := range map[int]bool{room: true, room + 1: false} {
		replacement, err := sized(size).Replacement()
		require.NoError(t, err)
		assert.Equal(t, fits, replacement.GetAnnotations()[lastApplied] != "")
	}
}

func TestAnUndesiredObjectHasNoWrite(t *testing.T) {
	merge := threeWay(t, diff.Input{Live: configMap("metadata: {uid: u}")})
	assert.Equal(t, []string{"the object is not desired"}, lines(merge))
	assert.Equal(t, "--- live/web\n+++ desired/web\n@@ -1,4 +0,0 @@\n-apiVersion: v1\n-kind: ConfigMap\n-metadata:\n-  name: web\n",
		merge.Result().Unified("web"))
	assert.True(t, writeOf(t, merge).IsEmpty())
	_, err := merge.Replacement()
	assert.Error(t, err)
}

func TestAResultIsDataAndText(t *testing.T) {
	long := strings.Repeat("é", 70)
	result := threeWay(t, diff.Input{Desired: configMap("data: {a: <b>, c: " + long + "}"), Live: configMap("data: {a: x}")}).Result()
	assert.Equal(t, `/data/a: "x" -> "<b>"`, result.Changes[0].String())
	assert.Equal(t, `/data/c: (none) -> "`+strings.Repeat("é", 59)+"...", result.Changes[1].String())
	assert.JSONEq(t, `{"changes":[{"path":"/data/a","type":"Changed","live":"x","desired":"<b>"},
		{"path":"/data/c","type":"Added","desired":"`+long+`"}]}`, string(encode(t, result)))

	var decoded diff.Result
	require.NoError(t, json.Unmarshal(encode(t, result), &decoded))
	assert.True(t, decoded.Modified())
	assert.Empty(t, diff.Result{}.Unified("web"))
}

func TestAWriteRefusesWhatIsNotJSON(t *testing.T) {
	desired := widget("")
	desired.Object["spec"] = map[string]any{"a": []any{math.NaN()}}
	for way, strategy := range ways {
		merge, err := strategy(diff.Input{Desired: desired, Manager: "us", Marks: engineMarks})
		require.NoError(t, err, way)
		_, err = merge.Write()
		require.ErrorContains(t, err, "NaN", way)
	}
}
