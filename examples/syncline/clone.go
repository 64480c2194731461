package main

import (
	"context"
	"fmt"

	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/argocd/fleet"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/git"
	"github.com/syncline-io/syncline/sync/render/source"
)

// clone is the Git working tree that holds --application. It is zero if there is none.
type clone struct {
	root    string
	remotes []string
}

func cloneAround(file string) (c clone, err error) {
	if c.root = workingTreeOf(file); c.root != "" {
		c.remotes, err = git.LocalRemotes(c.root)
	}
	if err != nil {
		return c, fmt.Errorf("the Git working tree that holds %s cannot be read: %w", file, err)
	}
	return c, nil
}

// hasRemote reports whether a URL is a form of one of the clone's remotes.
func (c clone) hasRemote(url string) bool { return git.Push{URLs: c.remotes}.Concerns(url, "HEAD") }

// remoteAmong returns the URL by which the documents name a remote of the clone, or "".
func (c clone) remoteAmong(documents []argocd.Document) string {
	for _, named := range fleet.References(documents) {
		if c.hasRemote(named.Repository) {
			return named.Repository
		}
	}
	return ""
}

// isCloneOf reports whether a repository is a remote of the clone, or else whether the clone has its latest commit.
func (s *session) isCloneOf(ctx context.Context, url string) bool {
	if s.clone.root == "" || url == "" {
		return false
	}
	if s.clone.hasRemote(url) {
		return true
	}
	latest, err := s.commitOf(ctx, url, "HEAD")
	if err == nil {
		_, err = snapshotOf(ctx, s.clone.root, latest)
	}
	return err == nil
}

// commitOf asks a repository what a revision means.
func (s *session) commitOf(ctx context.Context, url, revision string) (string, error) {
	renderer, err := s.repositoryAt(url, revision)
	if err != nil {
		return "", err
	}
	return renderer.Resolve(ctx, render.Request{})
}

// repositoryAt returns a Renderer for the whole of a repository, as a plain directory, which has no dependencies.
func (s *session) repositoryAt(url, revision string) (*source.Renderer, error) {
	return source.New([]source.Spec{{RepoURL: url, TargetRevision: revision, Path: ".", Directory: &source.Directory{}}}, s.sourceOptions())
}

// fetchRevision reads a revision that the clone lacks from its remote, if the documents on disk or --repo name that remote.
// Otherwise it returns the zero Snapshot.
func (s *session) fetchRevision(ctx context.Context, revision string) (found git.Snapshot, _ error) {
	asking := &session{env: s.env, flags: s.flags, console: s.console, cache: s.cache, contents: s.contents}
	documents, err := asking.applicationDocuments(ctx)
	if err != nil {
		return found, err
	}
	if named := applicationsNamed(s.flags.app.Name, documents); len(named) > 0 {
		documents = named
	}
	url := choose(s.clone.remoteAmong(documents), s.flags.source.repo, s.flags.source.repo != "")
	if !s.clone.hasRemote(url) {
		return found, nil
	}
	if asking.tokenSite() == "" {
		asking.flags.credentials.tokenFor = soleSite(documents)
	}
	return asking.snapshotFrom(ctx, url, revision)
}

func (s *session) snapshotFrom(ctx context.Context, url, revision string) (found git.Snapshot, err error) {
	if found.Commit, err = s.commitOf(ctx, url, revision); err != nil {
		return found, err
	}
	renderer, err := s.repositoryAt(url, found.Commit)
	if err == nil {
		found.FS, err = renderer.Files(ctx, render.Request{})
	}
	return found, err
}
