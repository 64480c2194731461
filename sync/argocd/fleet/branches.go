package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/internal/redact"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
)

// Branches returns the branches that the documents follow in the repository of [Config.Replace], the most frequent first.
// Each has its full name, such as "refs/heads/main". It asks the repository which of the revisions are branches.
//
// If the documents themselves follow no branch, or not [Replacement.From], it adds those of the applications that they
// generate, and then of those that they render.
func (f *Fleet) Branches(ctx context.Context) ([]Reference, error) {
	documents, err := f.cfg.Documents(ctx)
	if err != nil {
		return nil, classified(LayerApplication, err)
	}
	return f.branches(ctx, documents)
}

func (f *Fleet) branches(ctx context.Context, top []argocd.Document) ([]Reference, error) {
	search := branchSearch{fleet: f, from: f.newSources(), repository: f.cfg.Replace.Repository}
	if err := search.among(ctx, top); err != nil || search.isOver() {
		return search.found, err
	}
	var documents []argocd.Document
	for _, renders := range []bool{false, true} {
		tree, err := f.walkAll(ctx, search.from, top, renders)
		if err != nil && len(search.found) > 0 { // The replacement may be what repairs the Tree.
			return search.found, nil
		} else if err != nil {
			return nil, err
		}
		documents = slices.Concat(top, tree.unfolded())
		if err := search.among(ctx, documents); err != nil || search.isOver() {
			return search.found, err
		}
	}
	return search.conclude(ctx, documents)
}

// branchSearch collects the branches of one repository from more and more documents.
type branchSearch struct {
	fleet *Fleet
	from  *sources
	// repository is empty until a document names one.
	repository string
	found      []Reference
}

func (b *branchSearch) isOver() bool {
	wanted := strings.TrimPrefix(b.fleet.cfg.Replace.From, branchPrefix)
	return slices.ContainsFunc(b.found, func(ref Reference) bool { return wanted == "" || ref.Revision == branchPrefix+wanted })
}

// among adds the branches that the documents follow.
func (b *branchSearch) among(ctx context.Context, documents []argocd.Document) (err error) {
	if b.repository == "" {
		if b.repository, err = soleRepository(References(documents)); err != nil {
			return err
		}
	}
	if err := b.fleet.mayContact(b.repository, documents); err != nil {
		return forbidden(err)
	}
	counts := map[Reference]int{}
	named := countReferences(documents)
	maps.DeleteFunc(named, func(ref revisionKey, _ int) bool { return !sameRepository(ref.url, b.repository) })
	for ref, count := range named {
		branch, err := b.from.branch(ctx, ref, b.from.opts)
		if err != nil {
			return classified(sync.LayerRender, err)
		}
		if found := (Reference{b.repository, branch}); branch != "" && !slices.Contains(b.found, found) {
			counts[found] += count
		}
	}
	b.found = append(b.found, mostFrequentFirst(counts)...)
	return nil
}

// conclude ends a search that has seen all documents. If nothing follows a branch of the repository, it turns to another
// that they name, unless the caller chose the repository.
func (b *branchSearch) conclude(ctx context.Context, documents []argocd.Document) (_ []Reference, err error) {
	named := References(documents)
	others := slices.DeleteFunc(slices.Clone(named), func(ref Reference) bool { return sameRepository(ref.Repository, b.repository) })
	switch chosen := b.fleet.cfg.Replace.Repository; {
	case chosen != "" && len(others) == len(named):
		return nil, invalid(fmt.Errorf("the revision replaces nothing: the documents do not name the Git repository %s", redact.URL(chosen)))
	case chosen != "" || len(b.found) > 0:
		return b.found, nil
	}
	if b.repository, err = soleRepository(others); err == nil && b.repository != "" {
		err = b.among(ctx, documents)
	}
	return b.found, err
}

// soleRepository returns the one repository that is named, or "" if there is none.
func soleRepository(named []Reference) (string, error) {
	if len(named) == 0 {
		return "", nil
	}
	first := named[0].Repository
	if i := slices.IndexFunc(named, func(ref Reference) bool { return !sameRepository(ref.Repository, first) }); i >= 0 {
		return "", invalid(fmt.Errorf("the documents name several Git repositories, such as %s and %s: say which has the revision",
			redact.URL(first), redact.URL(named[i].Repository)))
	}
	return first, nil
}

// unfolded returns the documents that the Tree has generated and rendered. It leaves out those that were refused, whose
// repositories must not be contacted.
func (t *Tree) unfolded() (documents []argocd.Document) {
	apps := t.byName()
	for _, app := range t.Apps {
		accepted := app.Err == nil || app.renderAgain != nil && !errors.Is(app.Err, sync.ErrNotPermitted)
		if accepted && (app.Set != "" || app.parent != nil) {
			documents = append(documents, app.Document)
		}
		for _, doc := range app.documents {
			isExpanded := doc.Kind() == argocd.KindApplicationSet && apps[setName(doc.Object.GetName())] == nil
			if accepted && (isExpanded || doc.Kind() == argocd.KindProject) {
				documents = append(documents, doc)
			}
		}
	}
	return documents
}
