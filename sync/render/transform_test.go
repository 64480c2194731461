package render_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/render"
)

func changing(source render.Renderer, change func(*render.Result)) render.Renderer {
	return render.Transform(source, func(_ context.Context, _ render.Request, result *render.Result) error {
		change(result)
		return nil
	})
}

func TestTransformCannotChangeWhatItsSourceKeeps(t *testing.T) {
	kept := mustRender(t, text(configMap("a")))
	kept.Withheld = mustRender(t, text(configMap("b"))).Manifests
	source := render.Func(func(context.Context, render.Request) (render.Result, error) { return kept, nil })
	r := changing(source, func(result *render.Result) {
		result.Withheld[0].Object.SetName("changed")
		result.Manifests[0].Object.SetName(result.Manifests[0].Object.GetName() + "x")
		result.Manifests[0].Origin.Line++
	})
	mustRender(t, r)
	assert.Equal(t, []string{"ax@in:2"}, places(mustRender(t, r)))
	assert.Equal(t, "b", kept.Withheld[0].Object.GetName())
	assert.NotImplements(t, (*render.Resolver)(nil), r)
}

func TestTransformKeepsTheRevisionAndCanOnlyShortenValidity(t *testing.T) {
	for set, want := range map[time.Time]time.Time{{}: noon, noon.Add(time.Hour): noon, noon.Add(-time.Hour): noon.Add(-time.Hour)} {
		r := changing(&versioned{head: "r1", validUntil: noon}, func(result *render.Result) { *result = render.Result{ValidUntil: set} })
		assert.Equal(t, render.Result{Revision: "r1", ValidUntil: want}, mustRender(t, r))
		revision, err := r.(render.Resolver).Resolve(t.Context(), render.Request{})
		require.NoError(t, err)
		assert.Equal(t, "r1", revision)
	}
}

func TestTransformFailsAsAWhole(t *testing.T) {
	source := text(configMap("a"))
	assert.Contains(t, mustFail(t, changing(source, func(r *render.Result) { r.Manifests[0].Object.Object["count"] = 1 })), "ConfigMap/a")
	assert.Contains(t, mustFail(t, changing(text("["), func(*render.Result) { t.Error("called after a failure") })), "in:")
	assert.Contains(t, mustFail(t, render.Transform(source, nil)), "nil")

	refused := errors.New("refused")
	result, err := render.Transform(source, func(context.Context, render.Request, *render.Result) error { return refused }).
		Render(t.Context(), render.Request{})
	assert.ErrorIs(t, err, refused)
	assert.Zero(t, result)
}
