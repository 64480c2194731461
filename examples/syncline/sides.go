package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/render"
)

// This file reads both sides of diff --base, with and without --all. A side has --application as it was at one commit.

// side is the old or the new side of diff --base.
type side struct {
	// revision is --base or --revision. It is empty for a new side that takes everything as it is now.
	revision string
	// versioned is set if the revision is one of the repository that --application is in. commit is then what it means
	// there, and documents are what --application held.
	versioned bool
	commit    string
	documents []argocd.Document
	// replacement is what the side puts in the place of the compared branch. If it is empty, the branch stays.
	replacement string
}

// isForSources reports whether the side has a single revision that its documents were not read at.
func (at side) isForSources() bool {
	return at.revision != "" && !at.versioned && !strings.Contains(at.revision, ",")
}

// hasLocalName reports whether the revision has its meaning only in the clone, as HEAD and origin/main do.
func (at side) hasLocalName() bool {
	return at.versioned && (localName.MatchString(at.revision) || len(at.revision) >= 7 && strings.HasPrefix(at.commit, at.revision))
}

var localName = regexp.MustCompile(`^HEAD$|^origin/|^refs/remotes/|^[^~^].*[~^]`)

// readSides reads --application at --revision and at --base.
func (s *session) readSides(ctx context.Context) (err error) {
	if s.flags.review.base == "" {
		return nil
	}
	if s.clone, err = cloneAround(s.flags.applicationFile); err == nil {
		s.head, err = s.sideAt(ctx, s.flags.source.revision)
	}
	if err != nil {
		return &sync.Error{Layer: layerApplication, Code: sync.ErrInvalidInput, Err: err}
	}
	if s.base, err = s.sideAt(ctx, s.flags.review.base); err != nil && !errors.Is(err, errNotAtBase) {
		return s.baseError(ctx, err)
	}
	return nil
}

// sideAt reads --application at a revision of the clone or of its remote. Any other revision may be one of the sources.
func (s *session) sideAt(ctx context.Context, revision string) (side, error) {
	at, file := side{revision: revision}, s.flags.applicationFile
	if revision == "" || s.clone.root == "" {
		return at, nil
	}
	snapshot, missing := snapshotAt(ctx, s.clone.root, revision)
	if missing != nil && at.isForSources() {
		var err error
		if snapshot, err = s.fetchRevision(ctx, revision); err != nil {
			return at, fmt.Errorf("%w: %w", s.notInClone(revision), err)
		}
	}
	if snapshot.FS == nil {
		s.warn(sync.Warning{Message: fmt.Sprintf("%s could not be read at %s, so only the sources get that revision: %v", file, revision, missing)})
		return at, nil
	}
	at.versioned, at.commit = true, snapshot.Commit
	c, err := s.checkoutFrom(ctx, s.clone.root, snapshot, file)
	if err != nil {
		return at, fmt.Errorf("%s at %s: %w", file, revision, err)
	}
	at.documents, err = s.documentsIn(ctx, c)
	return at, err
}

func (s *session) notInClone(revision string) error {
	return fmt.Errorf("%s cannot be read at %s, so check that name, or run git fetch and give the commit's id", s.flags.applicationFile, revision)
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
