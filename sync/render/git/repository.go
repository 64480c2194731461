// Package git renders manifests from a Git repository, over HTTP(S) or SSH or on the local disk. It needs no git
// program and writes no file.
//
// A [Repository] resolves revisions and gives a commit's files, a [Renderer] renders a path of it, and
// [NewWebhook] tells of pushes.
package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strings"
	"time"

	"github.com/syncline-io/syncline/sync/render"
)

// origin is where commits come from.
type origin interface {
	listRefs(ctx context.Context) (refs, error)
	// defaultBranch returns the full name of the branch that HEAD points to, or "" if that is not known.
	defaultBranch(ctx context.Context) (string, error)
	// load reads the commit with a full or short id.
	load(ctx context.Context, id string) (*commit, error)
}

// Repository reads one Git repository and keeps its recently used commits in memory. It is safe for concurrent
// use, and meant to be shared by all applications with the same URL and credentials. It holds no connection or
// goroutine between calls, so there is nothing to close.
//
// It fetches one commit at a time. Its memory is at most the cache, the snapshots that callers still hold, and a few
// times [RepositoryOptions.MaxSize] during a fetch.
//
// If the server refuses a commit's id, the commit is looked for in the last 50 commits of every branch and tag, and
// then in all history, within MaxSize. A commit that a force-push has cut off can be read only while it is in memory,
// from a local repository, or from a server with uploadpack.allowAnySHA1InWant.
type Repository struct {
	url      string
	origin   origin
	timeout  time.Duration
	redactor *strings.Replacer
	cache    *commitCache
	// loading admits one fetch at a time, which bounds memory and lets those who wait use its result.
	loading chan struct{}
}

// Snapshot is the files of one commit.
type Snapshot struct {
	// FS is the whole tree, in memory. It never changes and is safe for concurrent use.
	//
	// Symbolic links are followed within it. It is an error to use a link that is absolute, leaves the
	// repository or loops, and to open a Git LFS pointer or, without [Snapshot.WithSubmodules], a submodule. None of
	// these errors is [fs.ErrNotExist].
	FS fs.FS
	// Commit is the full commit id.
	Commit string
	// Size is roughly the bytes of memory that the commit takes.
	Size int64
}

// NewRepository checks the options. It does not contact the repository.
func NewRepository(opts RepositoryOptions) (*Repository, error) {
	addr, err := parseAddress(opts.URL)
	if err != nil {
		return nil, fmt.Errorf("git repository: %w", err)
	}
	from, err := newOrigin(addr, opts)
	if err != nil {
		return nil, fmt.Errorf("git repository %s: %w", addr.display, err)
	}
	return &Repository{
		url:      addr.display,
		origin:   from,
		timeout:  cmp.Or(max(opts.Timeout, 0), defaultTimeout),
		redactor: newRedactor(addr, opts),
		cache:    &commitCache{maxSize: cmp.Or(max(opts.CacheSize, 0), defaultCacheSize), maxCount: cmp.Or(max(opts.CacheCommits, 0), defaultCacheCommits)},
		loading:  make(chan struct{}, 1),
	}, nil
}

func newOrigin(addr address, opts RepositoryOptions) (origin, error) {
	maxSize := cmp.Or(max(opts.MaxSize, 0), defaultMaxSize)
	switch addr.scheme {
	case schemeFile:
		return newLocal(addr.path, maxSize)
	case schemeSSH:
		server, err := newSSHServer(addr, opts, maxSize)
		return remote{server: server, maxSize: maxSize}, err
	default:
		server, err := newHTTPServer(addr, opts, maxSize)
		return remote{server: server, maxSize: maxSize}, err
	}
}

// URL returns the repository's URL without credentials.
func (r *Repository) URL() string { return r.url }

// String returns the URL too, so that printing a Repository shows no credentials.
func (r *Repository) String() string { return r.url }

// Resolve returns the full id of the commit that a revision means just now. The first of these that fits wins:
//
//   - a full commit id, which is returned without a request and so without a check that it exists;
//   - "" or "HEAD", for the default branch;
//   - a range of semantic versions, such as "1.2.*" or ">=1.0.0 <2", for the highest tag within it;
//   - a full ref name, such as "refs/tags/v1" or "refs/pull/7/head";
//   - a branch;
//   - a tag;
//   - a ref name without "refs/", such as "pull/7/head";
//   - a short commit id of at least 7 digits.
//
// The id of an annotated tag stands for its commit. A full one is known as such only once it has been fetched.
//
// Resolve lists refs and fetches nothing, with one exception: a short id that neither a ref nor a commit in
// memory has can only be found in the history.
func (r *Repository) Resolve(ctx context.Context, revision string) (string, error) {
	chosen, err := r.resolveAmong(ctx, revision, "")
	return chosen.commit, err
}

// ResolveRef is Resolve by the rules of `git fetch`: a tag wins over a branch, and nothing is a range of versions.
func (r *Repository) ResolveRef(ctx context.Context, ref string) (string, error) {
	if isFullID(ref) {
		return r.Resolve(ctx, ref)
	}
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	listed, err := r.origin.listRefs(ctx)
	if err != nil {
		return "", r.failure(ctx, ref, err)
	}
	id := cmp.Or(listed[cmp.Or(ref, headRef)], listed["refs/"+ref], listed[tagPrefix+ref], listed[branchPrefix+ref])
	switch {
	case id != "":
	case isShortID(ref):
		id, err = r.expand(ctx, listed, strings.ToLower(ref))
	default:
		err = listed.explainMissing(ref)
	}
	if err != nil {
		return "", r.failure(ctx, ref, err)
	}
	return id, nil
}

// resolveAmong looks for a version or a range among the tags with a prefix.
func (r *Repository) resolveAmong(ctx context.Context, revision, prefix string) (choice, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	chosen, err := r.resolve(ctx, revision, prefix)
	if err != nil {
		return choice{}, r.failure(ctx, revision, err)
	}
	return chosen, nil
}

// Snapshot resolves a revision as [Repository.Resolve] does and returns its files. It fetches the commit unless
// it is in memory.
func (r *Repository) Snapshot(ctx context.Context, revision string) (Snapshot, error) {
	snapshot, _, err := r.snapshotAmong(ctx, revision, "")
	return snapshot, err
}

func (r *Repository) snapshotAmong(ctx context.Context, revision, prefix string) (_ Snapshot, warning string, err error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	chosen, err := r.resolve(ctx, revision, prefix)
	if err != nil {
		return Snapshot{}, "", r.failure(ctx, revision, err)
	}
	found, err := r.commit(ctx, chosen.commit)
	if err != nil {
		return Snapshot{}, "", r.failure(ctx, revision, err)
	}
	return Snapshot{FS: treeFS{root: found.root}, Commit: found.id, Size: found.size}, chosen.warning, nil
}

func (r *Repository) resolve(ctx context.Context, revision, prefix string) (choice, error) {
	if err := ctx.Err(); err != nil {
		return choice{}, err
	}
	if isFullID(revision) {
		id := strings.ToLower(revision)
		if kept := r.cache.get(id); kept != nil {
			id = kept.id
		}
		return choice{commit: id}, nil
	}
	listed, err := r.origin.listRefs(ctx)
	if err != nil {
		return choice{}, err
	}
	if versions, ok := parseRange(revision); ok {
		return listed.inRange(versions, revision, prefix)
	}
	name := revision
	if isVersion(revision) {
		name = prefix + revision
	}
	switch chosen, found := listed.named(name); {
	case found:
		return chosen, nil
	case isShortID(revision):
		id, err := r.expand(ctx, listed, strings.ToLower(revision))
		return choice{commit: id}, err
	case name != revision:
		return choice{}, fmt.Errorf("there is no tag %q, which is the tag prefix followed by the version", name)
	}
	return choice{}, listed.explainMissing(revision)
}

// expand completes a short commit id.
func (r *Repository) expand(ctx context.Context, listed refs, short string) (string, error) {
	id, err := onlyMatch(short, append(listed.commits(), r.cache.ids()...))
	if !errors.Is(err, errNoCommit) {
		return id, err
	}
	found, err := r.commit(ctx, short)
	if err != nil {
		return "", err
	}
	return found.id, nil
}

func (r *Repository) commit(ctx context.Context, id string) (*commit, error) {
	if found := r.cache.get(id); found != nil {
		return found, nil
	}
	select {
	case r.loading <- struct{}{}:
		defer func() { <-r.loading }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if found := r.cache.get(id); found != nil {
		return found, nil
	}
	found, err := r.origin.load(ctx, id)
	if err != nil {
		return nil, err
	}
	r.cache.add(found)
	return found, nil
}

// failure returns an error that names the repository and the revision. It wraps only the errors of the context and of a
// redirect check. Any other cause may hold credentials, so only its redacted text is kept.
func (r *Repository) failure(ctx context.Context, revision string, cause error) error {
	if revision == "" {
		revision = headRef
	}
	// An ended context closes the connection, whose error says less than the context's.
	if err := ctx.Err(); err != nil {
		return fmt.Errorf("git repository %s: revision %q: %w", r.url, revision, err)
	}
	if refused, ok := errors.AsType[refusedRedirect](cause); ok {
		return fmt.Errorf("git repository %s: revision %q: %w", r.url, revision, refused.error)
	}
	failure := fmt.Errorf("git repository %s: revision %q: %s", r.url, revision, r.redactor.Replace(cause.Error()))
	if _, network := errors.AsType[*net.OpError](cause); network || errors.Is(cause, render.ErrUnreachable) {
		return outageError{failure}
	}
	return failure
}

// outageError is an error that matches [render.ErrUnreachable] and keeps its own message.
type outageError struct{ error }

func (outageError) Unwrap() error { return render.ErrUnreachable }
