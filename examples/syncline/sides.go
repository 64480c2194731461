package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/argocd/fleet"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/git"
)

// This file has the rule for both sides of diff --base, with and without --all. A side reads --application at its own
// revision, and that revision takes the place of one branch. Every other source stays as the side's documents name it.

// side is the old or the new side of diff --base.
type side struct {
	// revision is --base or --revision. It is empty for a new side that takes everything as it is now.
	revision string
	// versioned is set if the revision is one of the working tree that --application is in. documents are then what
	// --application held at that revision.
	versioned bool
	documents []argocd.Document
}

// readSides reads --application at --revision and at --base.
func (s *session) readSides(ctx context.Context) (err error) {
	if s.flags.review.base == "" {
		return nil
	}
	if s.head, err = s.sideAt(ctx, s.flags.source.revision, false); err != nil {
		return &sync.Error{Layer: layerApplication, Code: sync.ErrInvalidInput, Err: err}
	}
	if s.base, err = s.sideAt(ctx, s.flags.review.base, true); err != nil {
		return s.baseError(ctx, err)
	}
	return nil
}

// sideAt reads --application at a revision. With mayLack, a revision without it has no documents. If Git cannot provide it
// for another reason, the version on disk stands in, with a warning unless it is in no working tree.
func (s *session) sideAt(ctx context.Context, revision string, mayLack bool) (side, error) {
	at, file := side{revision: revision}, s.flags.applicationFile
	if revision == "" || file == "" {
		return at, nil
	}
	c, err := s.checkoutOf(ctx, file, revision)
	switch {
	case err == nil:
		at.versioned = true
		at.documents, err = s.documentsIn(ctx, c)
		return at, err
	case mayLack && errors.Is(err, errNotAtBase):
		at.versioned = true
	case !errors.Is(err, errNoCheckout):
		s.warn(sync.Warning{Message: fmt.Sprintf("%s could not be read at %s, so the version on disk is used: %v", file, revision, err)})
	}
	return at, nil
}

func (s *session) documentsIn(ctx context.Context, c checkout) ([]argocd.Document, error) {
	if !c.isDirectory() {
		data, err := fs.ReadFile(c.FS, c.name)
		if err != nil {
			return nil, err
		}
		return argocd.ParseDocuments(s.flags.applicationFile, data)
	}
	local, options := s.documentSession()
	result, err := local.renderIn(ctx, c, render.Request{Time: s.env.clock.Now()}, options)
	return documentsAmong(result.Manifests), err
}

// comparedBranch chooses the branch that both revisions take the place of, among those that the new side follows. It is
// the one that --base names, since a pull request changes that one, or else the first.
func (s *session) comparedBranch(followed []fleet.Reference) fleet.Reference {
	if len(followed) == 0 {
		if s.base.versioned {
			s.warn(sync.Warning{Message: s.flags.applicationFile + " names no Git branch, so each side keeps the revisions that it names"})
		}
		return fleet.Reference{}
	}
	isBase := func(branch fleet.Reference) bool {
		name := strings.TrimPrefix(branch.Revision, "refs/heads/")
		return slices.Contains([]string{branch.Revision, name, "origin/" + name}, s.base.revision)
	}
	return followed[max(0, slices.IndexFunc(followed, isBase))]
}

// revisionIn resolves a revision such as HEAD~1 to a commit, if the repository is on disk. A revision that it cannot
// resolve is returned unchanged, for the render to report.
func revisionIn(ctx context.Context, repository, revision string) string {
	if dir := strings.TrimPrefix(repository, "file://"); revision != "" && isDirectory(dir) {
		if commit, err := git.ResolveLocal(ctx, dir, revision); err == nil {
			return commit
		}
	}
	return revision
}
