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

	"github.com/syncline-io/syncline/sync/render"
)

// Options says what to render of a repository. The zero value renders the plain manifests at the top of
// the default branch.
type Options struct {
	// Revision is rendered when a request names none. [Repository.Resolve] lists its forms.
	Revision string
	// TagPrefix has a version range choose among the tags that start with it: with "shop/", "1.x" finds "shop/v1.2.0".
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
	return r.repo.resolveAmong(ctx, cmp.Or(req.Revision, r.opts.Revision), r.opts.TagPrefix)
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
	snapshot, err := r.repo.snapshotAmong(ctx, cmp.Or(req.Revision, r.opts.Revision), r.opts.TagPrefix)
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
	result.Revision = src.Commit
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
