package source

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"

	"github.com/syncline-io/syncline/internal/redact"
	"github.com/syncline-io/syncline/internal/revision"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/git"
	"github.com/syncline-io/syncline/sync/render/helm"
)

// answer is the commit, version or digest that a revision has resolved to, with any warnings.
type answer struct {
	revision string
	warnings []render.Warning
}

// pin is a source's repository, held at one revision.
type pin struct {
	access string
	via    access
	answer
	// dependencies are the pins in the revision that was asked for. restoring is set if they come from an earlier render.
	dependencies revision.Pins
	restoring    bool

	// Exactly one of these is set.
	git      *git.Repository
	chart    helm.Repository
	registry *registry
}

// snapshot returns the files of a commit or an artifact. Submodules are fetched through g.
func (p pin) snapshot(ctx context.Context, g *gate) (fs.FS, error) {
	if p.registry != nil {
		return p.registry.files(ctx, p.revision)
	}
	snapshot, err := p.git.Snapshot(p.via.guardingGit(ctx), p.revision)
	return g.withSubmodules(ctx, snapshot, p.via.reach.URL).FS, err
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

// Branch returns the Git branch that the first source follows, as [git.Renderer.Branch] does. It returns "" for a chart or
// an artifact. It goes by the same permissions and credentials as Render.
func (r *Renderer) Branch(ctx context.Context) (string, error) {
	spec := r.specs[0]
	found, err := pinner{opts: r.opts}.open(ctx, spec, false)
	if err != nil || found.git == nil {
		return "", err
	}
	named, _ := revision.Cut(spec.TargetRevision)
	return git.New(found.git, git.Options{Revision: named, TagPrefix: spec.TagPrefix}).Branch(found.via.guardingGit(ctx))
}

// pinner resolves the sources of one request. Sources on the same branch get the same commit, even if a
// push comes between them.
type pinner struct {
	opts    Options
	answers map[question]answer
}

func (p pinner) pin(ctx context.Context, spec Spec, req render.Request) (pin, error) {
	found, err := p.open(ctx, spec, req.HardRefresh)
	if err != nil {
		return pin{}, err
	}
	found.restoring = req.Revision != ""
	spec.TargetRevision, found.dependencies = revision.Cut(spec.TargetRevision)
	if found.restoring {
		req.Revision, found.dependencies = revision.Cut(req.Revision)
	}
	found.chart.Version = spec.TargetRevision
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

func (p pinner) open(ctx context.Context, spec Spec, fresh bool) (found pin, err error) {
	location, chart := spec.RepoURL, spec.Chart
	if spec.inRegistry() {
		location, chart = spec.registryURL()
	}
	// The URL is checked as it is written, as the engine does.
	if err = p.opts.Permissions.CheckRepository(spec.RepoURL); err == nil {
		found.via, err = p.opts.accessTo(ctx, location)
	}
	if err != nil {
		return pin{}, fmt.Errorf("repository %s: %w", redact.URL(spec.RepoURL), err)
	}
	found.via.vouches = !spec.inRegistry()
	found.access = found.via.key
	switch {
	case spec.inRegistry():
		found.registry = found.via.registry(chart)
		found.registry.isChart, err = spec.Chart != "", found.registry.err
	case spec.Chart != "":
		found.chart = found.via.charts(fresh)
		found.chart.Chart, found.chart.PassCredentials = spec.Chart, spec.Helm != nil && spec.Helm.PassCredentials
	default:
		found.git, err = found.via.repository()
	}
	return found, err
}

// askRegistry resolves a revision in a registry: to DIGEST for an artifact, and to VERSION@DIGEST for a chart.
func (p pin) askRegistry(ctx context.Context, q question) (answer, error) {
	if q.revision == "" || q.revision == "HEAD" {
		q.revision = "latest"
	}
	found, err := p.registry.resolve(ctx, q.revision)
	if q.chart == "" {
		found.Tag = ""
	}
	return answer{revision: found.String()}, err
}

func (p pin) ask(ctx context.Context, q question, req render.Request) (found answer, err error) {
	if p.registry != nil {
		return p.askRegistry(ctx, q)
	}
	if p.git == nil {
		found.revision, err = helm.FromRepository(p.chart, helm.Options{}).(render.Resolver).Resolve(ctx, req)
		if q.tagPrefix != "" {
			found.warnings = []render.Warning{{Origin: render.Origin{File: q.chart}, Message: "tagPrefix is ignored: it is for Git, not for a chart"}}
		}
		return found, err
	}
	repository := git.New(p.git, git.Options{Revision: q.revision, TagPrefix: q.tagPrefix})
	found.revision, found.warnings, err = repository.Pin(p.via.guardingGit(ctx), render.Request{Revision: req.Revision})
	return found, err
}
