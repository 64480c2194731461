package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd/fleet"
	"github.com/syncline-io/syncline/sync/render/git"
)

// This file has the rule for the sources of diff --base. Each side's revision takes the place of one branch, and every other
// source stays as the side's documents name it. A comparison that would leave a revision out is refused.

// baseBranch returns the name of the branch that --base may stand for.
func (s *session) baseBranch() string {
	return strings.TrimPrefix(strings.TrimPrefix(s.base.revision, "refs/remotes/"), "origin/")
}

// comparedBranch chooses the branch that both revisions take the place of, among those that the new side follows. It is
// the one that --base names, since a pull request changes that one, or else the first.
func (s *session) comparedBranch(followed []fleet.Reference) fleet.Reference {
	if len(followed) == 0 {
		return fleet.Reference{}
	}
	isBase := func(branch fleet.Reference) bool {
		return branch.Revision == s.base.revision || branch.Revision == "refs/heads/"+s.baseBranch()
	}
	return followed[max(0, slices.IndexFunc(followed, isBase))]
}

// settleSides sets what each side puts in the place of the compared branch, which is zero if there is none.
func (s *session) settleSides(ctx context.Context, branch fleet.Reference) error {
	if branch.Revision == "" && s.base.versioned {
		return s.settleWithoutBranch()
	}
	isOwn := s.isCloneOf(ctx, branch.Repository)
	for _, at := range []*side{&s.base, &s.head} {
		switch {
		case isOwn && at.isForSources():
			return usageError("%w", s.notInClone(at.revision))
		case isOwn && at.versioned, at.hasLocalName() && s.flags.source.repo != "":
			at.replacement = at.commit
		case at.hasLocalName() && s.base.versioned:
			s.warn(sync.Warning{Message: fmt.Sprintf("%s is no clone of %s, so the sources there do not get the revision %s",
				s.clone.root, withoutUserInfo(branch.Repository), at.revision)})
		default:
			at.replacement = revisionIn(ctx, branch.Repository, at.revision)
		}
	}
	if isOwn && s.base.versioned && s.head.revision == "" {
		return s.followCheckout(ctx)
	}
	return nil
}

func (s *session) settleWithoutBranch() error {
	if s.head.isForSources() {
		return usageError("no source follows a Git branch, and %w", s.notInClone(s.head.revision))
	}
	s.warn(sync.Warning{Message: s.flags.applicationFile + " names no Git branch, so each side keeps the revisions that it names"})
	return nil
}

// followCheckout is for a new side without a revision, whose documents are those on disk. It gives the sources the commit
// that is checked out, unless that is the base: the branch is then what is new.
func (s *session) followCheckout(ctx context.Context) error {
	checkedOut, err := git.ResolveLocal(ctx, s.clone.root, "HEAD")
	if err == nil && checkedOut != s.base.commit {
		s.head.replacement = checkedOut
	}
	return renderFailure(err)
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
