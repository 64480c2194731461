package git

import (
	"cmp"
	"context"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
)

// trackingPrefix is where a clone has the branches that it has not checked out.
const trackingPrefix = "refs/remotes/origin/"

// Branch returns the full name of the branch that [Options.Revision] follows, such as "refs/heads/main". It returns "" for
// a tag, a commit, a range of versions and an unknown name. For HEAD it returns the default branch, or "HEAD" if the
// repository does not say which that is.
func (r *Renderer) Branch(ctx context.Context) (string, error) {
	if err := r.check(); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, r.repo.timeout)
	defer cancel()
	name, err := r.repo.branch(ctx, r.opts.Revision, r.opts.TagPrefix)
	if err != nil {
		return "", r.repo.failure(ctx, r.opts.Revision, err)
	}
	return name, nil
}

func (r *Repository) branch(ctx context.Context, revision, prefix string) (string, error) {
	switch {
	case isFullID(revision):
		return "", nil
	case revision == "" || revision == headRef:
		name, err := r.origin.defaultBranch(ctx)
		return cmp.Or(name, headRef), err
	}
	listed, err := r.origin.listRefs(ctx)
	return listed.branch(revision, prefix), err
}

// branch returns the branch that a revision resolves through, or "".
func (r refs) branch(revision, prefix string) string {
	if versions, isRange := parseRange(revision); isRange {
		if _, err := r.highest(versions, prefix); err == nil {
			return ""
		}
	} else if isVersion(revision) {
		revision = prefix + revision
	}
	for _, name := range refNames(revision) {
		if _, found := r[name]; found && strings.HasPrefix(name, branchPrefix) {
			return name
		} else if found {
			return ""
		}
	}
	if _, found := r[trackingPrefix+revision]; found {
		return branchPrefix + revision
	}
	return ""
}

func (r remote) defaultBranch(ctx context.Context) (string, error) {
	s, err := r.server.connect(ctx)
	if err != nil {
		return "", err
	}
	defer s.close()
	for _, link := range s.advertised().Capabilities.Get(capability.SymRef) {
		if target, isHead := strings.CutPrefix(link, headRef+":"); isHead {
			return target, nil
		}
	}
	return "", nil
}

func (l local) defaultBranch(context.Context) (string, error) {
	storage, err := openStorage(l.dir)
	if err != nil {
		return "", err
	}
	defer storage.Close()
	head, err := storage.Reference(plumbing.HEAD)
	if err != nil {
		return "", err
	}
	return head.Target().String(), nil
}
