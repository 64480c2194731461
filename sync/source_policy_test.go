package sync_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/render"
)

func TestNoCallRendersAForbiddenRepository(t *testing.T) {
	a := newApp(t).within("sourceRepos: ['https://example.com/shop']")
	a.cfg.App.Repositories = []string{"https://example.com/shop", "https://example.com/forbidden"}
	a.cfg.Renderer = render.Func(func(context.Context, render.Request) (render.Result, error) {
		t.Error("the Renderer was called")
		return render.Result{}, nil
	})
	sc, ctx, errs := a.context(), t.Context(), map[string]error{}
	_, errs["Plan"] = sc.Plan(ctx, prune)
	_, errs["Start"] = sc.Start(ctx, prune)
	_, errs["Sync"] = sc.Sync(ctx, prune)
	_, errs["a dry run"] = sc.Sync(ctx, sync.Request{DryRun: true})
	_, errs["a deletion"] = sc.Sync(ctx, sync.Request{Delete: true})
	_, errs["Compare"] = sc.Compare(ctx)
	_, _, errs["Manifests"] = sc.Manifests(ctx)
	for call, err := range errs {
		assert.ErrorIs(t, err, sync.ErrNotPermitted, call)
		assert.ErrorContains(t, err, "example.com/forbidden", call)
	}
	assert.Empty(t, a.cluster.Writes())
}
