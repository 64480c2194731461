package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/syncline-io/syncline/internal/redact"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/git"
	"github.com/syncline-io/syncline/sync/render/source"
)

// Replacement puts one revision of a Git repository in the place of another. Sources that follow other revisions of
// it, such as a tag, keep them. The zero value replaces nothing.
type Replacement struct {
	// Repository is the repository's URL, in any of its forms. It may be empty if the documents name only one repository.
	Repository string
	// From is the revision to replace. The default is the revision that the documents name most often for the repository.
	// HEAD and the branch that it points to count as the same.
	From string
	// To is the revision to use instead.
	To string
}

// Reference is a revision of a Git repository.
type Reference struct{ Repository, Revision string }

const headRevision = "HEAD"

// References returns the Git repositories and revisions that the documents' sources and Git generators name without a
// template, the most frequent first.
func References(documents []argocd.Document) []Reference {
	counts := map[Reference]int{}
	for _, doc := range documents {
		countReferences(doc.Object.Object["spec"], counts)
	}
	return slices.SortedFunc(maps.Keys(counts), func(a, b Reference) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a.Repository, b.Repository), cmp.Compare(a.Revision, b.Revision))
	})
}

func countReferences(value any, counts map[Reference]int) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			countReferences(item, counts)
		}
	case map[string]any:
		text := func(key string) string { s, _ := value[key].(string); return strings.TrimSpace(s) }
		found := Reference{text("repoURL"), cmp.Or(text("targetRevision"), text("revision"), headRevision)}
		isGit := found.Repository != "" && text("chart") == "" && !strings.HasPrefix(found.Repository, "oci://")
		if isGit && !strings.Contains(found.Repository+found.Revision, "{{") {
			counts[found]++
		}
		for key, item := range value {
			if key != "helm" && key != "elements" { // Their fields are the user's own.
				countReferences(item, counts)
			}
		}
	}
}

// sameRepository reports whether two URLs name the same repository, by the rules that match a webhook's push to a source.
func sameRepository(a, b string) bool {
	return a == b || git.Push{URLs: []string{a}}.Concerns(b, headRevision)
}

func (r Replacement) completed(documents []argocd.Document) (Replacement, error) {
	if r.To == "" || r.Repository != "" && r.From != "" {
		return r, nil
	}
	followed := References(documents)
	if r.Repository == "" && len(followed) > 0 {
		r.Repository = followed[0].Repository
		if i := slices.IndexFunc(followed, func(f Reference) bool { return !sameRepository(f.Repository, r.Repository) }); i >= 0 {
			return r, fmt.Errorf("the documents name several Git repositories, such as %s and %s: say which has the revision %q",
				redact.URL(r.Repository), redact.URL(followed[i].Repository), r.To)
		}
	}
	i := slices.IndexFunc(followed, func(f Reference) bool { return sameRepository(f.Repository, r.Repository) })
	if i < 0 {
		return r, fmt.Errorf("the revision %q replaces nothing: the documents do not name the Git repository %s", r.To, cmp.Or(redact.URL(r.Repository), "of it"))
	}
	r.From = cmp.Or(r.From, followed[i].Revision)
	return r, nil
}

// sources reads repositories as they are at one moment: each revision is resolved once.
type sources struct {
	opts     source.Options
	replace  Replacement
	at       time.Time
	resolved memo[revisionKey, string]
}

// revisionKey is all that the meaning of a revision depends on.
type revisionKey struct{ url, tagPrefix, revision string }

func (f *Fleet) newSources(documents []argocd.Document) (*sources, error) {
	replace, err := f.cfg.Replace.completed(documents)
	if err != nil {
		return nil, invalid(err)
	}
	return &sources{opts: f.cfg.Options.Source, replace: replace, at: f.cfg.Sync.Clock.Now()}, nil
}

// resolve resolves a revision. The answer stays in the shared cache, where the renders of the same Tree find it.
func (s *sources) resolve(ctx context.Context, ref revisionKey, opts source.Options) (string, error) {
	if err := opts.Permissions.CheckRepository(ref.url); err != nil {
		return "", err
	}
	// A plain directory has no dependencies to look for.
	spec := source.Spec{RepoURL: ref.url, TagPrefix: ref.tagPrefix, TargetRevision: ref.revision, Path: ".", Directory: &source.Directory{}}
	renderer, err := source.New([]source.Spec{spec}, opts)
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
	renderer, err := s.open(ctx, []source.Spec{{RepoURL: url, TargetRevision: s.replaced(ctx, url, revision), Path: "."}}, opts)
	if err != nil {
		return nil, err
	}
	return renderer.Files(ctx, render.Request{Time: s.at})
}

// replaced returns the revision to use in place of a Git repository's revision, according to [Config.Replace].
func (s *sources) replaced(ctx context.Context, url, revision string) string {
	r, named := s.replace, cmp.Or(revision, headRevision)
	if r.To == "" || !sameRepository(url, r.Repository) {
		return revision
	}
	if named == r.From {
		return r.To
	}
	if named == headRevision || r.From == headRevision {
		own, ownErr := s.resolve(ctx, revisionKey{url: r.Repository, revision: named}, s.opts)
		from, fromErr := s.resolve(ctx, revisionKey{url: r.Repository, revision: r.From}, s.opts)
		if ownErr == nil && fromErr == nil && own == from && named != own {
			return r.To
		}
	}
	return revision
}
