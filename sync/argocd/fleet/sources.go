package fleet

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/source"
)

// sources reads repositories as they are at one moment: each revision is resolved once.
type sources struct {
	opts     source.Options
	replace  Replacement
	at       time.Time
	resolved memo[revisionKey, string]
	branches memo[revisionKey, string]
}

// revisionKey is all that the meaning of a revision depends on.
type revisionKey struct{ url, tagPrefix, revision string }

// renderer returns a Renderer that serves to ask the repository about the revision.
func (ref revisionKey) renderer(opts source.Options) (*source.Renderer, error) {
	if err := opts.Permissions.CheckRepository(ref.url); err != nil {
		return nil, err
	}
	// A plain directory has no dependencies to look for.
	spec := source.Spec{RepoURL: ref.url, TagPrefix: ref.tagPrefix, TargetRevision: ref.revision, Path: ".", Directory: &source.Directory{}}
	return source.New([]source.Spec{spec}, opts)
}

func (f *Fleet) newSources() *sources {
	return &sources{opts: f.cfg.Options.Source, at: f.cfg.Sync.Clock.Now()}
}

// resolve resolves a revision. The answer stays in the shared cache, where the renders of the same Tree find it.
func (s *sources) resolve(ctx context.Context, ref revisionKey, opts source.Options) (string, error) {
	renderer, err := ref.renderer(opts)
	if err != nil {
		return "", err
	}
	return s.resolved.get(ref, func() (string, error) { return renderer.Resolve(ctx, render.Request{Time: s.at}) })
}

// open resolves the sources' revisions, once for the whole Tree, and returns a renderer that uses those answers.
func (s *sources) open(ctx context.Context, specs []source.Spec, opts source.Options) (*source.Renderer, error) {
	for _, spec := range specs {
		if spec.Chart != "" {
			continue
		}
		// Fail at once for an unreachable repository, so that not every application waits for the same timeout. The render
		// reports any other failure itself.
		_, err := s.resolve(ctx, revisionKey{spec.RepoURL, spec.TagPrefix, spec.TargetRevision}, opts)
		if errors.Is(err, render.ErrUnreachable) || errors.Is(err, context.DeadlineExceeded) {
			return nil, err
		}
	}
	opts.ResolveEvery = max(opts.ResolveEvery, time.Nanosecond)
	return source.New(specs, opts)
}

func (s *sources) render(ctx context.Context, specs []source.Spec, opts source.Options) (render.Result, error) {
	renderer, err := s.open(ctx, specs, opts)
	if err != nil {
		return render.Result{}, err
	}
	return renderer.Render(ctx, render.Request{Time: s.at})
}

func (s *sources) files(ctx context.Context, url, revision string, opts source.Options) (fs.FS, error) {
	revision, err := s.replaced(ctx, revisionKey{url: url, revision: revision}, opts)
	if err != nil {
		return nil, err
	}
	renderer, err := s.open(ctx, []source.Spec{{RepoURL: url, TargetRevision: revision, Path: "."}}, opts)
	if err != nil {
		return nil, err
	}
	return renderer.Files(ctx, render.Request{Time: s.at})
}
