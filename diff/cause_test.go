package diff_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/diff"
)

func TestEachChangeNamesItsCauseAndOwner(t *testing.T) {
	inEachWay(t, "data", applying, func(t *testing.T, w way) {
		s := newShared(t, w, configMap("data: {both: x, deleted: x, dropped: x, edited: x, ours: x}"))
		s.edit("them", configMap("data: {both: z, deleted: null, edited: z}"))
		result := s.compare(configMap("data: {added: x, both: w, deleted: x, edited: x, ours: w}")).Result()
		var got []string
		for _, change := range result.Changes {
			text := fmt.Sprint(change.Path, " ", change.Cause)
			if change.Owner != nil {
				text += " " + change.Owner.Manager
			}
			got = append(got, text)
		}
		assert.Equal(t, []string{
			"/data/added Manifest", "/data/both Manifest them", "/data/deleted Live", "/data/dropped Manifest us",
			"/data/edited Live them", "/data/ours Manifest us",
		}, got)
		require.Len(t, result.Advice, 1)
		assert.Equal(t, []string{"/data/edited"}, result.Advice[0].Paths)
	})
}

func TestAnOwnerIsFoundInAListThatHasShifted(t *testing.T) {
	inEachWay(t, "containers", applying, func(t *testing.T, w way) {
		s := newShared(t, w, container("image: a"))
		s.edit("them", pod("containers: [{name: side, image: s}, {name: web, image: b}]"))
		changes := s.compare(container("image: a")).Result().Changes
		require.Equal(t, []string{"/spec/template/spec/containers/1/image"}, pathsOf(changes))
		assert.Equal(t, diff.CauseLive, changes[0].Cause)
		assert.Equal(t, "them", changes[0].Owner.Manager)
	})
}

func TestAdviceFitsTheWriter(t *testing.T) {
	desired := deployment("spec: {replicas: 3}")
	for entry, c := range map[string]struct {
		owner  string
		remedy diff.Remedy
	}{
		"manager: hpa, subresource: scale":                 {"hpa (scale)", diff.RemedyRemoveField},
		"manager: kubectl, subresource: scale":             {"kubectl (scale)", diff.RemedySync},
		"manager: kubectl-edit":                            {"kubectl-edit", diff.RemedySync},
		"manager: scheduler, time: '2026-01-02T03:04:05Z'": {"scheduler at 2026-01-02T03:04:05Z", diff.RemedyIgnore},
		"manager: us": {"us", ""},
	} {
		t.Run(entry, func(t *testing.T) {
			live := deployment("metadata: {managedFields: [{" + entry + ", operation: Update, fieldsV1: {'f:spec': {'f:replicas': {}}}}]}, spec: {replicas: 0}")
			in := diff.Input{Desired: desired, Live: recorded(t, live, desired), Manager: "us"}
			result := threeWay(t, in).Result()
			assert.Equal(t, c.owner, result.Changes[0].Owner.String())
			if c.remedy == "" {
				assert.Empty(t, result.Advice)
				return
			}
			require.Len(t, result.Advice, 1)
			advice := result.Advice[0]
			assert.Equal(t, c.remedy, advice.Remedy)
			require.Equal(t, c.remedy == diff.RemedyIgnore, advice.Rule != nil)
			if advice.Rule != nil {
				pasted, err := diff.ParseIgnoreRules(encode(t, []any{advice.Rule}))
				require.NoError(t, err)
				in.Ignore = compiled(t, pasted...)
				assert.Empty(t, lines(threeWay(t, in)), "with the advised rule")
			}
		})
	}
}

func digestsOf(t *testing.T, desired *object, rules ...diff.IgnoreRule) string {
	merge, err := diff.ServerSide(diff.Input{
		Desired: desired, Manager: "us", Marks: diff.Marks{Digests: diff.DigestsAnnotation}, Ignore: compiled(t, rules...),
	})
	require.NoError(t, err)
	var applied object
	require.NoError(t, json.Unmarshal(writeOf(t, merge).Apply, &applied))
	return applied.GetAnnotations()[diff.DigestsAnnotation]
}

// Clusters hold these annotations, so another value for the same manifest needs a new format number.
func TestTheFormatOfTheDigestsIsStable(t *testing.T) {
	assert.Equal(t, "1.4.EPshjk8yJYmF0FMHcSPJ+m1QcXnWv71ejlDqfZ9LsH2HAua07y28KBcC9wFWBGr1", digestsOf(t, spec("a: 1, l: [{name: x}], s: [true]")))
}

func TestTheDigestsStaySmall(t *testing.T) {
	for _, size := range []int{0, 10, 100, 156, 157, 158, 159, 5000} {
		for _, desired := range []*object{realistic("web", size), configMap("data: {" + repeated(size, "k%d: x") + "}")} {
			record := digestsOf(t, desired)
			assert.NotEmpty(t, record)
			assert.LessOrEqual(t, len(record), 1300)
		}
	}
}

func TestASecretHasDigestsOnlyForAManagersRule(t *testing.T) {
	desired := secret("stringData: {a: x}")
	assert.Empty(t, digestsOf(t, desired, byPointer("/data/a")))
	record := digestsOf(t, desired, byManager("them"))
	assert.NotEmpty(t, record)
	assert.Equal(t, "++++++++", diff.Mask(annotated(t, desired, diff.DigestsAnnotation, record)).GetAnnotations()[diff.DigestsAnnotation])
}

func TestWithoutARecordAValueThatOnlyWeWroteWasChangedByTheManifest(t *testing.T) {
	s := newServer(t)
	s.sync(secret("stringData: {dropped: x, edited: x, ours: x}"))
	s.apply("them", secret("data: {edited: eg==}"))
	causes := map[string]diff.Cause{}
	for _, change := range s.merge(secret("stringData: {added: x, edited: x, ours: z}")).Result().Changes {
		causes[change.Path] = change.Cause
	}
	assert.Equal(t, map[string]diff.Cause{
		"/data/added": "", "/data/dropped": diff.CauseManifest, "/data/edited": "", "/data/ours": diff.CauseManifest,
	}, causes)
}

func TestUnusableDigestsNameNoCause(t *testing.T) {
	for _, record := range []string{"", "2.1.AAAAAAAA", "1.0.AAAAAAAA", "1.x.AAAAAAAA", "1.1.AAAA", "1.1.!"} {
		s := newShared(t, serverSide, spec("a: 1"))
		s.edit("them", annotated(t, spec("a: 2"), diff.DigestsAnnotation, record))
		changes := s.compare(spec("a: 1")).Result().Changes
		require.Equal(t, []string{"/spec/a"}, pathsOf(changes), record)
		assert.Empty(t, changes[0].Cause, record)
	}
}
