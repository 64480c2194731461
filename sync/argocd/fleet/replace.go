package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/syncline-io/syncline/internal/redact"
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

// Branches returns the branches that the documents follow in the repository of [Config.Replace], the most frequent first.
// Each has its full name, such as "refs/heads/main". It asks the repository which of the revisions are branches.
func (f *Fleet) Branches(ctx context.Context) ([]Reference, error) {
	documents, err := f.cfg.Documents(ctx)
	if err != nil {
		return nil, classified(LayerApplication, err)
	}
	return f.branches(ctx, f.newSources(), documents)
}

func (f *Fleet) branches(ctx context.Context, from *sources, documents []argocd.Document) ([]Reference, error) {
	repository, err := f.cfg.Replace.repositoryAmong(References(documents))
	if err != nil || repository == "" {
		return nil, classified(LayerApplication, err)
	}
	if err := f.mayContact(repository, documents); err != nil {
		return nil, forbidden(err)
	}
	counts := map[Reference]int{}
	named := countReferences(documents)
	maps.DeleteFunc(named, func(ref revisionKey, _ int) bool { return !sameRepository(ref.url, repository) })
	for ref, count := range named {
		branch, err := from.branch(ctx, ref, from.opts)
		if err != nil {
			return nil, classified(sync.LayerRender, err)
		}
		if branch != "" {
			counts[Reference{repository, branch}] += count
		}
	}
	return mostFrequentFirst(counts), nil
}

// repositoryAmong returns the repository whose branch is replaced, or "" if the documents name none.
func (r Replacement) repositoryAmong(named []Reference) (string, error) {
	if r.Repository != "" {
		if !slices.ContainsFunc(named, func(ref Reference) bool { return sameRepository(ref.Repository, r.Repository) }) {
			return "", fmt.Errorf("the revision replaces nothing: the documents do not name the Git repository %s", redact.URL(r.Repository))
		}
		return r.Repository, nil
	}
	if len(named) == 0 {
		return "", nil
	}
	first := named[0].Repository
	if i := slices.IndexFunc(named, func(ref Reference) bool { return !sameRepository(ref.Repository, first) }); i >= 0 {
		return "", fmt.Errorf("the documents name several Git repositories, such as %s and %s: say which has the revision",
			redact.URL(first), redact.URL(named[i].Repository))
	}
	return first, nil
}

// replacement returns [Config.Replace] with its defaults filled in.
func (f *Fleet) replacement(ctx context.Context, from *sources, documents []argocd.Document) (Replacement, error) {
	r := f.cfg.Replace
	if r.To == "" || r.Repository != "" && r.From != "" {
		return r, nil
	}
	branches, err := f.branches(ctx, from, documents)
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
