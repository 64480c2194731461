package source

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"

	"github.com/syncline-io/syncline/internal/redact"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/git"
	"github.com/syncline-io/syncline/sync/render/helm"
)

// answer is what a revision has been found to mean.
type answer struct {
	revision string
	warnings []render.Warning
}

// pin is a source's repository, held at one revision.
type pin struct {
	access string
	answer
	git   *git.Repository // nil for a chart
	chart helm.Repository
}

func (p pin) snapshot(ctx context.Context) (fs.FS, error) {
	snapshot, err := p.git.Snapshot(ctx, p.revision)
	return snapshot.FS, err
}

// pin resolves every source before any is rendered, since one may use the files of a later one. It returns their
// joined revision too.
func (r *Renderer) pin(ctx context.Context, req render.Request) ([]pin, string, error) {
	p := pinner{opts: r.opts, answers: map[question]answer{}}
	pins, parts := make([]pin, len(r.specs)), make([]render.Renderer, len(r.specs))
	for i, spec := range r.specs {
		parts[i] = render.Func(func(ctx context.Context, req render.Request) (_ render.Result, err error) {
			pins[i], err = p.pin(ctx, spec, req)
			return render.Result{Revision: pins[i].revision}, err
		})
	}
	result, err := render.Join(parts...).Render(ctx, req)
	return pins, result.Revision, err
}

// pinner serves one request. Sources on the same branch get the same commit, even if a push comes between them.
type pinner struct {
	opts    Options
	answers map[question]answer
}

func (p pinner) pin(ctx context.Context, spec Spec, req render.Request) (pin, error) {
	found, err := p.open(ctx, spec)
	if err != nil {
		return pin{}, err
	}
	q := question{access: found.access, chart: spec.Chart, tagPrefix: spec.TagPrefix, revision: cmp.Or(req.Revision, spec.TargetRevision)}
	var known bool
	if found.answer, known = p.answers[q]; known {
		return found, nil
	}
	if found.answer, known = p.opts.Cache.resolved(q, req.Time, p.opts.ResolveEvery); !known || req.HardRefresh {
		if found.answer, err = found.ask(ctx, q, req); err != nil {
			return pin{}, err
		}
		p.opts.Cache.remember(q, resolution{answer: found.answer, at: req.Time})
	}
	p.answers[q] = found.answer
	return found, nil
}

func (p pinner) open(ctx context.Context, spec Spec) (found pin, err error) {
	var reach git.RepositoryOptions
	if p.opts.Credentials != nil {
		reach, err = p.opts.Credentials(ctx, spec.RepoURL)
	}
	if err == nil {
		reach.URL = spec.RepoURL
		found.access, err = accessKey(reach)
	}
	if err == nil && spec.Chart != "" {
		found.chart, err = chartRepository(spec, reach)
	}
	if err != nil {
		return pin{}, fmt.Errorf("repository %s: %w", redact.URL(spec.RepoURL), err)
	}
	if spec.Chart == "" {
		found.git, err = p.opts.Cache.repository(found.access, reach)
	}
	return found, err
}

func (p pin) ask(ctx context.Context, q question, req render.Request) (found answer, err error) {
	if p.git == nil {
		found.revision, err = helm.FromRepository(p.chart, helm.Options{}).(render.Resolver).Resolve(ctx, req)
		if q.tagPrefix != "" {
			found.warnings = []render.Warning{{Origin: render.Origin{File: q.chart}, Message: "tagPrefix is ignored: it is for Git, not for a chart"}}
		}
		return found, err
	}
	repository := git.New(p.git, git.Options{Revision: q.revision, TagPrefix: q.tagPrefix})
	found.revision, found.warnings, err = repository.Pin(ctx, render.Request{Revision: req.Revision})
	return found, err
}
