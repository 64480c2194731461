package render_test

import (
	"cmp"
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/syncline-io/syncline/internal/testkit"
	"github.com/syncline-io/syncline/sync/render"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// versioned is a source with revisions. Its one object has the revision as a label.
type versioned struct {
	head       string
	validUntil time.Time
	// during, unless nil, is called in each render.
	during func(ctx context.Context, result *render.Result) error
}

func (v *versioned) Resolve(_ context.Context, req render.Request) (string, error) {
	return cmp.Or(req.Revision, v.head), nil
}

func (v *versioned) Render(ctx context.Context, req render.Request) (render.Result, error) {
	result, err := text(configMap("a")).Render(context.WithoutCancel(ctx), render.Request{})
	result.Revision, result.ValidUntil = cmp.Or(req.Revision, v.head), v.validUntil
	result.Manifests[0].Object.SetLabels(map[string]string{"revision": result.Revision})
	if v.during != nil {
		err = v.during(ctx, &result)
	}
	return result, err
}

func TestJoinKeepsOrderAndTheEarliestValidUntil(t *testing.T) {
	result := mustRender(t, render.Join(
		&versioned{head: "r1", validUntil: noon.Add(time.Hour)},
		render.Dir(files{"b.yaml": configMap("b"), "c.yaml": ""}.fs(), render.DirOptions{}),
		&versioned{head: "r2", validUntil: noon},
	))
	assert.Equal(t, []string{"a@in:1", "b@b.yaml:1", "a@in:1"}, places(result))
	assert.Equal(t, "r1,,r2", result.Revision)
	assert.Equal(t, noon, result.ValidUntil)
	assert.Len(t, result.Skipped, 1)
	assert.Empty(t, mustRender(t, render.Join(text(configMap("a")), text(configMap("b")))).Revision)
}

func TestJoinReportsEveryFault(t *testing.T) {
	message := mustFail(t, render.Join(render.Bytes("one", []byte("a: b")), text(configMap("a")), render.Bytes("two", []byte("["))))
	assert.Regexp(t, `^one:1: .*\ntwo:`, message)
	assert.Contains(t, mustFail(t, render.Join()), "no renderer")
	assert.Contains(t, mustFail(t, render.Join(text(""), nil)), "nil renderer")
	_, err := render.Join(&versioned{}, &versioned{}).Render(t.Context(), render.Request{Revision: "main"})
	assert.ErrorContains(t, err, `revision "main" does not fit 2 sources`)
}

func TestJoinResolvesOnlyIfEveryPartDoes(t *testing.T) {
	assert.NotImplements(t, (*render.Resolver)(nil), render.Join(&versioned{}, text("")))
	revision, err := render.Join(&versioned{head: "a"}, &versioned{head: "b"}).(render.Resolver).
		Resolve(t.Context(), render.Request{Revision: ",old"})
	require.NoError(t, err)
	assert.Equal(t, "a,old", revision)
}

func TestJoinedRevisionGivesTheSameObjectsAfterThePartsHaveMoved(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		revision := rapid.StringMatching(`(a|,|%|%2C|%25){1,4}`)
		parts := []*versioned{{head: revision.Draw(t, "a")}, {head: revision.Draw(t, "b")}, {head: revision.Draw(t, "c")}}
		r := render.Join(parts[0], render.Join(parts[1], text(configMap("fixed")), parts[2]))
		first, err := r.Render(t.Context(), render.Request{})
		require.NoError(t, err)
		for _, part := range parts {
			part.head = "moved"
		}
		again, err := r.Render(t.Context(), render.Request{Revision: first.Revision})
		require.NoError(t, err)
		require.Equal(t, first, again)
	})
}
