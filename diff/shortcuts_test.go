package diff_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/syncline-io/syncline/diff"
)

// outcome is all that a caller sees of a merge.
type outcome struct {
	Err                    string
	Changes, Ignored       []diff.Change
	Unified                string
	Warnings               []string
	Doubtful, WantsSchemas bool
	Patch, Apply, Repair   string
	Replacement            *object
}

func outcomeOf(merge *diff.Merge, err error) outcome {
	if err != nil {
		return outcome{Err: err.Error()}
	}
	write, writeErr := merge.Write()
	replacement, err := merge.Replacement()
	return outcome{
		Err: fmt.Sprint(writeErr, err), Changes: merge.Result().Changes, Ignored: merge.Result().Ignored, Unified: merge.Result().Unified("web"),
		Warnings: merge.Warnings(), Doubtful: merge.Doubtful(), WantsSchemas: merge.WantsSchemas(),
		Patch: string(write.Patch), Apply: string(write.Apply), Repair: string(write.Repair), Replacement: replacement,
	}
}

func TestALastAppliedThatIsNotDecodedCountsAsOneThatIs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base := rapid.SampledFrom(append(workload(), awkwardDeployment(t), awkwardService(t), awkwardWidget(t))).Draw(t, "base")
		last := mutated(t, base, 2)
		creation, err := diff.ThreeWay(diff.Input{Desired: last, Marks: engineMarks})
		if err != nil {
			t.Skip("the manifest is invalid")
		}
		in := diff.Input{Desired: mutated(t, last, 1), Live: mutated(t, writeOf(t, creation).Create, 2), Marks: engineMarks}
		got := outcomeOf(diff.ThreeWay(in))

		in.Live = annotated(t, in.Live, lastApplied, " "+in.Live.GetAnnotations()[lastApplied])
		require.Equal(t, outcomeOf(diff.ThreeWay(in)), got)
	})
}

// withPhantom makes the manager own a label that does not exist, which changes nothing but rules out every shortcut.
func withPhantom(t require.TestingT, live *object, manager string) *object {
	live = live.DeepCopy()
	entries, _, _ := unstructured.NestedFieldNoCopy(live.Object, "metadata", "managedFields")
	for _, entry := range entries.([]any) {
		if fields := entry.(map[string]any); fields["manager"] == manager {
			require.NoError(t, unstructured.SetNestedMap(fields, map[string]any{}, "fieldsV1", "f:metadata", "f:labels", "f:phantom"))
		}
	}
	return live
}

func TestAChangeOfOwnScalarsCountsAsTheStructuredMergeHasIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, last := newServer(t), rapid.SampledFrom(append(workload(), plainDeployment(t), plainService(t))).Draw(t, "last")
		in := diff.Input{Desired: last, Manager: "us", Marks: engineMarks}
		creation, err := diff.ServerSide(in)
		require.NoError(t, err)
		s.send("us", last, types.ApplyPatchType, writeOf(t, creation).Apply)
		if last.GetKind() == "Deployment" && rapid.Bool().Draw(t, "shared") {
			s.apply("them", pod("containers: [{name: side, image: side}, {name: web, env: [{name: THEIRS, value: x}]}]"))
		}
		in.Desired, in.Live = mutated(t, last, 3), s.live
		got := outcomeOf(diff.ServerSide(in))

		in.Live = withPhantom(t, s.live, "us")
		want := outcomeOf(diff.ServerSide(in))
		if len(want.Changes) == 0 {
			want.Apply, got.Apply = "", "" // the phantom label alone causes a write
		}
		want.Repair = strings.NewReplacer(`"f:phantom":{},`, "", `,"f:phantom":{}`, "").Replace(want.Repair) // it may hold managedFields
		require.Equal(t, want, got)
	})
}

func TestNoChangeHidesBesideADefaultedFieldRef(t *testing.T) {
	// The quantity is stored as "1", so a scalar that we own always differs, though no change is shown.
	with := func(valueFrom string) *object {
		return container("resources: {limits: {cpu: 1000m}}, env: [{name: A, valueFrom: {" + valueFrom + "}}]")
	}
	const name, limit = "fieldRef: {fieldPath: metadata.name}", "resourceFieldRef: {resource: limits.cpu}"
	for _, c := range []struct {
		stored, desired string
		modified        bool
	}{
		{"fieldRef: {apiVersion: v1, fieldPath: metadata.name}", name, false},
		{"fieldRef: {apiVersion: v1, fieldPath: metadata.uid}", name, true},
		{"fieldRef: {apiVersion: v2, fieldPath: metadata.name}", name, true},
		{"fieldRef: {apiVersion: v1, fieldPath: metadata.name}", "fieldRef: {apiVersion: v2, fieldPath: metadata.name}", true},
		{"fieldRef: {apiVersion: v1, fieldPath: metadata.name}", limit, true},
		{"resourceFieldRef: {resource: limits.cpu, divisor: '0'}", limit, false},
		{"resourceFieldRef: {resource: limits.cpu, divisor: 1m}", limit, true},
		{"resourceFieldRef: {resource: limits.cpu, containerName: side}", limit, true},
		{"resourceFieldRef: {resource: limits.cpu}", "resourceFieldRef: {resource: limits.cpu, divisor: 1m}", true},
	} {
		s := newServer(t)
		s.sync(with(c.stored)) // the struct is owned whole, whether its default was sent or filled in
		assert.Equal(t, c.modified, s.merge(with(c.desired)).Result().Modified(), "%s to %s", c.stored, c.desired)
	}
}

func TestAnUnchangedObjectCanStillBeReplacedAndAskedAbout(t *testing.T) {
	desired := configMap("data: {a: x}")
	for way, strategy := range ways {
		live := stored(t, strategy, desired)
		merge, err := strategy(diff.Input{Desired: desired, Live: live, Manager: "us", Marks: engineMarks})
		require.NoError(t, err)
		require.True(t, writeOf(t, merge).IsEmpty(), way)

		replacement, err := merge.Replacement()
		require.NoError(t, err)
		assert.Equal(t, engineMarks.Labels, replacement.GetLabels(), way)
		assert.Equal(t, desired.Object["data"], replacement.Object["data"], way)

		webhook := answering(annotated(t, live, "webhook", "seen"))
		require.NoError(t, merge.AskServer(t.Context(), webhook, diff.AskOptions{IncludeMutations: true}))
		assert.Equal(t, []string{`/metadata/annotations/webhook: (none) -> "seen"`}, lines(merge), way)
		assert.False(t, writeOf(t, merge).IsEmpty(), way)
	}
}

func heapInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the first leaves what pools hold
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestAMergeKeepsNoCopyOfItsInput(t *testing.T) {
	desired := realistic("web:1", 50) // a copy takes about 30 KB
	for way, strategy := range ways {
		for live, most := range map[*object]int64{stored(t, strategy, desired): 1500, nil: 4000} {
			merges, before := make([]*diff.Merge, 200), heapInUse()
			for i := range merges {
				var err error
				merges[i], err = strategy(diff.Input{Desired: desired, Live: live, Manager: "us", Marks: engineMarks})
				require.NoError(t, err)
				require.NoError(t, merges[i].AskServer(t.Context(), answering(live), diff.AskOptions{}))
			}
			assert.Less(t, (heapInUse()-before)/int64(len(merges)), most, "%s, exists: %t", way, live != nil)
			runtime.KeepAlive(merges)
		}
	}
}
