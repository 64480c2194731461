package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/syncline-io/syncline/sync/render"
)

// Options says what to render of a repository. The zero value renders the plain manifests at the top of
// the default branch.
type Options struct {
	// Revision is rendered when a request names none. [Repository.Resolve] lists its forms.
	Revision string
	// TagPrefix is put before a version or a range: with "shop/", both "v1.2.0" and "1.x" find the tag "shop/v1.2.0".
	TagPrefix string
	// Path is a directory, from the top of the repository. It must not contain "..".
	Path string
	// Inner picks the renderer for a commit's files, on every render and possibly concurrently. Nil means
	// [render.Dir] of the path. The renderer is asked with the request's Time and HardRefresh, and no Revision.
	Inner func(ctx context.Context, src Source) (render.Renderer, error)
}

// Source is a directory at a commit.
type Source struct {
	// FS is the whole repository, as in [Snapshot], since a directory may refer to files beside it.
	FS fs.FS
	// Path is a directory that exists in FS. It is "." for the top.
	Path string
	// Commit is the full commit id.
	Commit string
}

// Renderer renders a directory of a repository. It is a [render.Renderer] and a [render.Resolver], and safe for
// concurrent use.
type Renderer struct {
	repo *Repository
	opts Options
	// resolved is the last answer of Resolve. Its warning is repeated when that commit is rendered by id, as a cache does next.
	resolved atomic.Pointer[pinned]
}

type pinned struct {
	commit   string
	warnings []render.Warning
}

var _ interface {
	render.Renderer
	render.Resolver
} = (*Renderer)(nil)

// New returns a renderer for a directory of repo. Faults in its arguments are errors of Render and Resolve.
func New(repo *Repository, opts Options) *Renderer {
	if opts.Inner == nil {
		opts.Inner = plainManifests
	}
	return &Renderer{repo: repo, opts: opts}
}

func plainManifests(_ context.Context, src Source) (render.Renderer, error) {
	dir, err := fs.Sub(src.FS, src.Path)
	if err != nil {
		return nil, err
	}
	return render.Dir(dir, render.DirOptions{Name: src.Path}), nil
}

// Resolve returns the full id of the commit that Render would render, as [Repository.Resolve] does.
func (r *Renderer) Resolve(ctx context.Context, req render.Request) (string, error) {
	if err := r.check(); err != nil {
		return "", err
	}
	revision := cmp.Or(req.Revision, r.opts.Revision)
	chosen, err := r.repo.resolveAmong(ctx, revision, r.opts.TagPrefix)
	if err == nil && !isFullID(revision) {
		r.resolved.Store(&pinned{chosen.commit, r.warnings(revision, chosen.warning)})
	}
	return chosen.commit, err
}

// Pin is Resolve for a caller that goes on to read the commit itself. It also returns the warnings that Render would have
// about the revision. It fetches a full id in [Options.Revision], since that may be an annotated tag's. A full id in the
// request is assumed to be a commit's, from an earlier call.
func (r *Renderer) Pin(ctx context.Context, req render.Request) (commit string, warnings []render.Warning, err error) {
	if err := r.check(); err != nil {
		return "", nil, err
	}
	revision := cmp.Or(req.Revision, r.opts.Revision)
	if req.Revision == "" && isFullID(revision) {
		snapshot, err := r.repo.Snapshot(ctx, revision)
		return snapshot.Commit, nil, err
	}
	chosen, err := r.repo.resolveAmong(ctx, revision, r.opts.TagPrefix)
	return chosen.commit, r.warnings(revision, chosen.warning), err
}

func (r *Renderer) warnings(revision, warning string) []render.Warning {
	if last := r.resolved.Load(); last != nil && last.commit == revision {
		return last.warnings
	}
	if warning == "" {
		return nil
	}
	return []render.Warning{{Message: fmt.Sprintf("git repository %s: revision %q: %s", r.repo.URL(), revision, warning)}}
}

// Render renders the request's revision, or else the default one. The result's Revision is the full commit id.
// A path that the commit lacks is an error.
//
// A branch or tag is resolved anew each time and a commit never changes, so a hard refresh only concerns the
// inner renderer.
func (r *Renderer) Render(ctx context.Context, req render.Request) (render.Result, error) {
	if err := r.check(); err != nil {
		return render.Result{}, err
	}
	revision := cmp.Or(req.Revision, r.opts.Revision)
	snapshot, warning, err := r.repo.snapshotAmong(ctx, revision, r.opts.TagPrefix)
	if err != nil {
		return render.Result{}, err
	}
	src := Source{FS: snapshot.FS, Path: path.Join(".", r.opts.Path), Commit: snapshot.Commit}
	if err := checkDirectory(src); err != nil {
		return render.Result{}, fmt.Errorf("git repository %s: commit %s: %w", r.repo.URL(), src.Commit, err)
	}
	inner, err := r.opts.Inner(ctx, src)
	if err != nil {
		return render.Result{}, err
	}
	if inner == nil {
		return render.Result{}, errors.New("git renderer: Inner returned no renderer")
	}
	req.Revision = ""
	result, err := inner.Render(ctx, req)
	if err != nil {
		return render.Result{}, err
	}
	result.Revision, result.Warnings = src.Commit, slices.Concat(r.warnings(revision, warning), result.Warnings)
	return result, nil
}

func (r *Renderer) check() error {
	if r.repo == nil {
		return errors.New("git renderer: the repository is nil")
	}
	if slices.Contains(strings.Split(r.opts.Path, "/"), "..") {
		return fmt.Errorf(`git repository %s: the path %q contains ".."`, r.repo.URL(), r.opts.Path)
	}
	return nil
}

func checkDirectory(src Source) error {
	dir, err := src.FS.Open(src.Path)
	if err != nil {
		return err
	}
	defer dir.Close()
	if _, ok := dir.(fs.ReadDirFile); !ok {
		return fmt.Errorf("the path %s is a file, not a directory", src.Path)
	}
	return nil
}
