package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/internal/tree"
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
	// name is the path of the file or directory within the working tree, without links.
	name    string
	modules *submodules
}

func (s *session) checkoutOf(ctx context.Context, file, revision string) (c checkout, err error) {
	root := workingTreeOf(file)
	if root == "" {
		return c, fmt.Errorf("%s %w", choose(file, stdinName, file == "-"), errNoCheckout)
	}
	snapshot, err := snapshotAt(ctx, root, revision)
	if err != nil {
		return c, err
	}
	return s.checkoutFrom(ctx, root, snapshot, file)
}

// workingTreeOf returns the top of the Git working tree that holds a file or directory, or "".
func workingTreeOf(file string) string {
	resolved, err := realPath(file)
	root := workingTree(resolved)
	return choose(root, "", file == "-" || err != nil || !hasAny(root, ".git") || !isRegular(file) && !isDirectory(file))
}

// checkoutFrom finds a file of the working tree at root in one of its commits.
func (s *session) checkoutFrom(ctx context.Context, root string, snapshot git.Snapshot, file string) (c checkout, err error) {
	c.root, c.modules = root, &submodules{options: s.sourceOptions()}
	c.Snapshot = c.modules.mount(ctx, snapshot, root)
	c.name, err = c.find(file)
	return c, choose(err, errNotAtBase, errors.Is(err, fs.ErrNotExist))
}

// snapshotAt reads a revision of the repository in dir.
func snapshotAt(ctx context.Context, dir, revision string) (git.Snapshot, error) {
	commit, err := git.ResolveLocal(ctx, dir, revision)
	if err != nil {
		return git.Snapshot{}, err
	}
	return snapshotOf(ctx, dir, commit)
}

// snapshotOf reads a commit of the repository in dir.
func snapshotOf(ctx context.Context, dir, commit string) (git.Snapshot, error) {
	repository, err := git.NewRepository(git.RepositoryOptions{URL: dir})
	if err != nil {
		return git.Snapshot{}, err
	}
	return repository.Snapshot(ctx, commit)
}

// find returns the path within the working tree that a file's name led to at the revision. The links of the working tree
// are followed as they were then, and any others as they are now.
func (c checkout) find(typed string) (string, error) {
	steps, dir := strings.Split(filepath.ToSlash(typed), "/"), "."
	for i, step := range steps {
		resolved, err := realPath(dir)
		if err != nil {
			return "", err
		}
		if name := c.within(resolved); fs.ValidPath(name) && isLink(filepath.Join(resolved, step)) {
			return tree.Resolve(c.FS, name+"/"+strings.Join(steps[i:], "/"))
		}
		dir = strings.Join(steps[:i+1], "/") + "/"
	}
	resolved, err := realPath(typed)
	if err != nil {
		return "", err
	}
	return tree.Resolve(c.FS, c.within(resolved))
}

func isLink(name string) bool {
	info, err := os.Lstat(name)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

func (c checkout) isDirectory() bool {
	info, err := fs.Stat(c.FS, c.name)
	return err == nil && info.IsDir()
}

// holds reports whether the directory has an entry of that name.
func (c checkout) holds(entry string) bool {
	_, err := fs.Lstat(c.FS, path.Join(c.name, entry))
	return err == nil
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
	if err == nil {
		at, err = c.relocated(at, s.flags.source.root == "" && s.flags.source.plugin == "")
	}
	if err != nil {
		return render.Result{}, err
	}
	files, err := fs.Sub(c.FS, c.within(at.root))
	if err != nil {
		return render.Result{}, err
	}
	result, err := s.renderFiles(ctx, at, files, req, options)
	return result, cmp.Or(c.modules.err(), err)
}

// relocated moves a directory, and the files that flags name, to where they were at the revision. With mayWiden, a
// kustomization or a chart may read the whole working tree, whatever the directory holds now.
func (c checkout) relocated(at location, mayWiden bool) (location, error) {
	dir := filepath.Join(c.root, c.name)
	if at.top == at.dir {
		at.top = dir
	}
	if mayWiden && slices.ContainsFunc(toolFiles, c.holds) {
		at.top = c.root
	}
	at.dir, at.root = dir, choose(c.root, at.top, filepath.IsLocal(c.within(at.top)))
	for typed, file := range at.files {
		if !fs.ValidPath(c.within(file)) {
			return at, fmt.Errorf("%s is outside the working tree: --inline-values gives both revisions the same values", typed)
		}
		name, err := c.find(typed)
		if err != nil {
			return at, err
		}
		at.files[typed] = filepath.Join(c.root, name)
		if err := at.reach(at.files[typed], true); err != nil {
			return at, err
		}
	}
	return at, at.reach(at.dir, false)
}
