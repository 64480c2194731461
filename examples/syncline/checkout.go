package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/git"
	"github.com/syncline-io/syncline/sync/render/source"
)

var (
	errNotAtBase  = errors.New("that revision does not have it")
	errNoCheckout = errors.New("is in no Git working tree: give a PATH that is, --repo, or an --application without PATH")
)

// checkout is the Git working tree around a local file or directory, as it was at a revision.
type checkout struct {
	git.Snapshot
	// location has the top of the working tree as its root.
	location
	// name is the path of the file or directory within the working tree.
	name string
}

func (s *session) checkoutOf(ctx context.Context, file, revision string) (c checkout, err error) {
	resolved, err := realPath(file)
	if c.root = workingTree(resolved); file == "-" || err != nil || !hasAny(c.root, ".git") || !isRegular(file) && !isDirectory(file) {
		return c, fmt.Errorf("%s %w", choose(file, stdinName, file == "-"), errNoCheckout)
	}
	commit, err := git.ResolveLocal(ctx, c.root, revision)
	if err != nil {
		return c, err
	}
	repository, err := git.NewRepository(git.RepositoryOptions{URL: c.root})
	if err == nil {
		c.Snapshot, err = repository.Snapshot(ctx, commit)
	}
	if c.name = c.within(resolved); err == nil && lacks(c.FS, c.name) {
		err = errNotAtBase
	}
	return c, err
}

func lacks(files fs.FS, name string) bool {
	_, err := fs.Stat(files, name)
	return errors.Is(err, fs.ErrNotExist)
}

func (c checkout) isDirectory() bool {
	info, err := fs.Stat(c.FS, c.name)
	return err == nil && info.IsDir()
}

// renderCheckedOutBase renders a local PATH, and the files that flags name, as they were at the base revision.
func (s *session) renderCheckedOutBase(ctx context.Context, req render.Request) (result render.Result, err error) {
	c, err := s.checkoutOf(ctx, s.flags.path, s.flags.review.base)
	if err == nil {
		result, err = s.renderIn(ctx, c, req, s.sourceOptions())
	}
	result.Revision = c.Commit
	return result, err
}

func (s *session) renderIn(ctx context.Context, c checkout, req render.Request, options source.Options) (render.Result, error) {
	if !c.isDirectory() {
		data, err := fs.ReadFile(c.FS, c.name)
		if err != nil {
			return render.Result{}, err
		}
		return render.Bytes(s.flags.path, data).Render(ctx, req)
	}
	at, err := s.locateDirectory()
	if err != nil {
		return render.Result{}, err
	}
	for typed, file := range at.files {
		if !fs.ValidPath(c.within(file)) {
			return render.Result{}, fmt.Errorf("%s is outside the working tree: --inline-values gives both revisions the same values", typed)
		}
	}
	if !filepath.IsLocal(c.within(at.root)) {
		at.root = c.root
	}
	files, err := fs.Sub(c.FS, c.within(at.root))
	if err != nil {
		return render.Result{}, err
	}
	return s.renderFiles(ctx, at, files, req, options)
}
