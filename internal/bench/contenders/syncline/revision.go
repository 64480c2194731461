package main

import (
	"context"
	gosync "sync"

	"github.com/syncline-io/syncline/sync/render"
)

// revision is a source with one revision, which it renders once, as a repository does a commit.
type revision struct {
	name   string
	source render.Renderer

	once   gosync.Once
	result render.Result
	err    error
}

func (r *revision) Render(ctx context.Context, req render.Request) (render.Result, error) {
	r.once.Do(func() {
		r.result, r.err = r.source.Render(ctx, render.Request{Time: req.Time})
		r.result.Revision = r.name
	})
	return r.result, r.err
}
