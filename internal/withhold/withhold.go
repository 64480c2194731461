// Package withhold keeps the objects of some kinds from being written or pruned, by moving them to
// [render.Result.Withheld]. Kinds are written as in "Application.argoproj.io".
package withhold

import (
	"cmp"
	"context"
	"slices"

	"github.com/syncline-io/syncline/sync/render"
)

// From returns a render with the objects of the kinds withheld, and those objects. It does not change result.
func From(result render.Result, kinds []string) (rest render.Result, taken []render.Manifest) {
	rest = result
	rest.Manifests = make([]render.Manifest, 0, len(result.Manifests))
	for _, m := range result.Manifests {
		if m.Object != nil && slices.Contains(kinds, m.Object.GroupVersionKind().GroupKind().String()) {
			taken = append(taken, m)
		} else {
			rest.Manifests = append(rest.Manifests, m)
		}
	}
	rest.Withheld = slices.Concat(result.Withheld, taken)
	return rest, taken
}

// Renderer withholds Kinds from what Source renders.
type Renderer struct {
	Source render.Renderer
	Kinds  []string
	// Revision, unless empty, is rendered in place of the latest.
	Revision string
}

// Render implements [render.Renderer].
func (r Renderer) Render(ctx context.Context, req render.Request) (render.Result, error) {
	req.Revision = cmp.Or(req.Revision, r.Revision)
	result, err := r.Source.Render(ctx, req)
	result, _ = From(result, r.Kinds)
	return result, err
}

// Resolve implements [render.Resolver].
func (r Renderer) Resolve(ctx context.Context, req render.Request) (string, error) {
	req.Revision = cmp.Or(req.Revision, r.Revision)
	if resolver, ok := r.Source.(render.Resolver); ok {
		return resolver.Resolve(ctx, req)
	}
	result, err := r.Source.Render(ctx, req)
	return result.Revision, err
}
