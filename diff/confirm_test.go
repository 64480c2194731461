package diff_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/diff"
)

func TestConfirmTakesTheServersWord(t *testing.T) {
	for name, c := range map[string]struct {
		last, desired, live, answer string
		local, want                 []string
	}{
		"a default comes back": {"a: 1", "", "a: 1", "a: 1", []string{"/spec/a: 1 -> (none)"}, nil},
		"another default":      {"a: 2", "", "a: 2", "a: 1", []string{"/spec/a: 2 -> (none)"}, []string{"/spec/a: 2 -> 1"}},
		"a webhook rewrites":   {"a: x", "a: x", "a: X", "a: X", []string{`/spec/a: "X" -> "x"`}, nil},
		"a stamp elsewhere":    {"a: 1", "a: 1", "a: 2, at: 1", "a: 1, at: 2, b: 1", []string{"/spec/a: 2 -> 1"}, []string{"/spec/a: 2 -> 1"}},
		"it was no default":    {"l: [{}]", "l: [{}]", "l: [{a: 1}]", "l: [{}]", nil, []string{"/spec/l/0/a: 1 -> (none)"}},
	} {
		t.Run(name, func(t *testing.T) {
			live := recorded(t, spec(c.live), spec(c.last))
			merge := threeWay(t, diff.Input{Desired: spec(c.desired), Live: live})
			assert.Equal(t, c.local, lines(merge))
			require.True(t, merge.Doubtful())

			server := answering(spec(c.answer))
			require.NoError(t, merge.Confirm(t.Context(), server))
			assert.Equal(t, c.want, lines(merge))
			assert.False(t, merge.Doubtful())
			assert.Equal(t, types.MergePatchType, server.requests[0].Type)
			assert.Same(t, live, server.requests[0].Live)
			assert.Equal(t, c.want == nil && c.last == c.desired, writeOf(t, merge).IsEmpty())
		})
	}
}

func TestAFailedConfirmLeavesTheLocalResult(t *testing.T) {
	merge := threeWay(t, diff.Input{Desired: deployment("spec: {replicas: 1}"), Live: deployment("spec: {replicas: 2}")})
	refusal := errors.New("refused")
	require.ErrorIs(t, merge.Confirm(t.Context(), answering(refusal)), refusal)
	require.ErrorContains(t, merge.Confirm(t.Context(), answering(deployment("spec: {replicas: x}"))), "the server's answer")
	assert.Equal(t, []string{"/spec/replicas: 2 -> 1"}, lines(merge))
	assert.True(t, merge.Doubtful())
}

func TestConfirmAsksNothingWithoutAPatch(t *testing.T) {
	obj := configMap("data: {a: x}")
	for _, in := range []diff.Input{{Desired: obj}, {Live: obj}, {Desired: obj, Live: obj}} {
		server := answering(obj)
		require.NoError(t, threeWay(t, in).Confirm(t.Context(), server))
		assert.Empty(t, server.requests)
	}
}

func TestAWithdrawnDefaultThatIsKnownIsOnlyADoubt(t *testing.T) {
	port := func(fields string) *object { return service("spec: {ports: [{port: 80, " + fields + "}]}") }
	for name, c := range map[string]struct {
		last, desired *object
		modified      bool
	}{
		"a protocol":          {port("protocol: TCP, targetPort: 1"), port("targetPort: 1"), false},
		"a target port":       {port("targetPort: 80"), port(""), false},
		"another target port": {port("targetPort: 81"), port(""), true},
		"a Secret's type":     {secret("type: Opaque"), secret(""), false},
		"another type":        {secret("type: example.com/token"), secret(""), true},
		"a custom kind":       {spec("port: 80, protocol: TCP"), spec("port: 80"), true},
	} {
		t.Run(name, func(t *testing.T) {
			merge := threeWay(t, diff.Input{Desired: c.desired, Live: recorded(t, c.last, c.last)})
			assert.Equal(t, c.modified, merge.Result().Modified())
			assert.True(t, merge.Doubtful())
		})
	}
}
