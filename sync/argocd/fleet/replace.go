package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/render/source"
)

// Replacement puts a revision of a Git repository in the place of one of its branches. Sources that name a tag, a commit,
// a range of versions or another branch keep that. The zero value replaces nothing.
type Replacement struct {
	// Repository is the repository's URL, in any of its forms. It may be empty if the documents name only one repository.
	Repository string
	// From is the branch to replace. The default is the first of [Fleet.Branches]. HEAD and the branch that it points to
	// count as the same.
	From string
	// To is the revision to use instead.
	To string
}

// replacement returns [Config.Replace] with its defaults filled in.
func (f *Fleet) replacement(ctx context.Context, documents []argocd.Document) (Replacement, error) {
	r := f.cfg.Replace
	if r.To == "" || r.Repository != "" && r.From != "" {
		return r, nil
	}
	branches, err := f.branches(ctx, documents)
	if err != nil {
		return r, err
	}
	if len(branches) == 0 {
		return r, invalid(fmt.Errorf("the revision %q replaces nothing, as the documents follow no Git branch: "+
			"to change a tag, a commit or a version, edit its targetRevision", r.To))
	}
	return Replacement{Repository: branches[0].Repository, From: cmp.Or(r.From, branches[0].Revision), To: r.To}, nil
}

// branch returns the full name of the branch that a revision follows, or "" if it follows none.
func (s *sources) branch(ctx context.Context, ref revisionKey, opts source.Options) (string, error) {
	renderer, err := ref.renderer(opts)
	if err != nil {
		return "", err
	}
	return s.branches.get(ref, func() (string, error) { return renderer.Branch(ctx) })
}

// replaced returns the revision to use in place of a Git repository's revision, according to [Config.Replace].
func (s *sources) replaced(ctx context.Context, ref revisionKey, opts source.Options) (string, error) {
	r := s.replace
	if r.To == "" || !sameRepository(ref.url, r.Repository) {
		return ref.revision, nil
	}
	own, err := s.branch(ctx, ref, opts)
	if err != nil || own == "" {
		return ref.revision, err
	}
	from, err := s.branch(ctx, revisionKey{url: ref.url, revision: r.From}, opts)
	if own == from || own == r.From {
		return r.To, err
	}
	return ref.revision, err
}

// replacedIn returns a copy of an application's sources with [Config.Replace] applied.
func (s *sources) replacedIn(ctx context.Context, specs []source.Spec, opts source.Options) (_ []source.Spec, err error) {
	specs = slices.Clone(specs)
	for i, spec := range specs {
		if spec.Chart == "" && err == nil {
			specs[i].TargetRevision, err = s.replaced(ctx, revisionKey{spec.RepoURL, spec.TagPrefix, spec.TargetRevision}, opts)
		}
	}
	return specs, err
}

// replaceInListed applies [Config.Replace] to the sources of applications that are listed and not rendered.
func (w *walk) replaceInListed(ctx context.Context) {
	for _, app := range w.pending {
		opts := w.optionsBelow(nil)
		if found := w.projectOf(app); found != nil {
			opts.Permissions = compile(found.Project)
		}
		specs, err := w.sources.replacedIn(ctx, app.Application.Sources, opts)
		app.Application.Sources, app.Err = specs, classified(sync.LayerRender, err)
	}
}
