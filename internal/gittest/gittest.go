// Package gittest makes local Git repositories for tests, without the git program.
package gittest

import (
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/stretchr/testify/require"
)

// Repo is a repository with a working tree. It starts on the branch "main". Its methods fail the test on any error,
// and are for one goroutine; others may read the repository meanwhile.
type Repo struct {
	t       testing.TB
	dir     string
	repo    *git.Repository
	tree    *git.Worktree
	commits int
}

// New makes an empty repository in a temporary directory of the test.
func New(t testing.TB) *Repo {
	t.Helper()
	dir := t.TempDir()
	repo, err := git.PlainInitWithOptions(dir, &git.PlainInitOptions{InitOptions: git.InitOptions{DefaultBranch: plumbing.Main}})
	require.NoError(t, err)
	tree, err := repo.Worktree()
	require.NoError(t, err)
	return &Repo{t: t, dir: dir, repo: repo, tree: tree}
}

// Dir returns the directory of the working tree.
func (r *Repo) Dir() string { return r.dir }

// URL returns the file:// URL of the repository.
func (r *Repo) URL() string {
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(r.dir)}).String()
}

// Commit writes files, given by slash-separated path, over those that are there. It returns the new commit's id.
func (r *Repo) Commit(files map[string]string) string {
	r.t.Helper()
	for name, content := range files {
		require.NoError(r.t, os.WriteFile(r.place(name), []byte(content), 0o600))
		r.add(name)
	}
	return r.commit()
}

// Remove commits the removal of files or directories, and returns the commit's id.
func (r *Repo) Remove(names ...string) string {
	r.t.Helper()
	for _, name := range names {
		_, err := r.tree.Remove(name)
		require.NoError(r.t, err)
	}
	return r.commit()
}

// Symlink commits symbolic links, given as path and target, and returns the commit's id.
func (r *Repo) Symlink(links map[string]string) string {
	r.t.Helper()
	for name, target := range links {
		require.NoError(r.t, os.Symlink(target, r.place(name)))
		r.add(name)
	}
	return r.commit()
}

// Submodule commits a submodule at a path, and returns the commit's id.
func (r *Repo) Submodule(name string) string {
	r.t.Helper()
	return r.link(name, plumbing.ComputeHash(plumbing.CommitObject, []byte(name)))
}

// SubmoduleAt commits a commit of the repository at url as the only submodule, and returns the new commit's id.
func (r *Repo) SubmoduleAt(name, url, commit string) string {
	r.t.Helper()
	r.Commit(map[string]string{".gitmodules": "[submodule \"module\"]\n\tpath = " + name + "\n\turl = " + url + "\n"})
	return r.link(name, plumbing.NewHash(commit))
}

func (r *Repo) link(name string, commit plumbing.Hash) string {
	r.t.Helper()
	index, err := r.repo.Storer.Index()
	require.NoError(r.t, err)
	entry := index.Add(name)
	entry.Mode, entry.Hash = filemode.Submodule, commit
	require.NoError(r.t, r.repo.Storer.SetIndex(index))
	return r.commit()
}

// Tag points a lightweight tag at the current commit, moving it if it exists.
func (r *Repo) Tag(name string) {
	r.t.Helper()
	r.setRef(plumbing.NewTagReferenceName(name), r.Head())
}

// AnnotatedTag makes an annotated tag of the current commit.
func (r *Repo) AnnotatedTag(name string) {
	r.t.Helper()
	_, err := r.repo.CreateTag(name, plumbing.NewHash(r.Head()), &git.CreateTagOptions{Tagger: r.author(), Message: name})
	require.NoError(r.t, err)
}

// Branch points a branch at the current commit, moving it if it exists. It does not switch to it.
func (r *Repo) Branch(name string) {
	r.t.Helper()
	r.setRef(plumbing.NewBranchReferenceName(name), r.Head())
}

// Switch makes an existing branch the current one, which is also what HEAD means to those who read the repository.
func (r *Repo) Switch(branch string) {
	r.t.Helper()
	require.NoError(r.t, r.tree.Checkout(&git.CheckoutOptions{Branch: plumbing.NewBranchReferenceName(branch), Force: true}))
}

// Reset moves the current branch to a commit, as a force-push does.
func (r *Repo) Reset(commit string) {
	r.t.Helper()
	require.NoError(r.t, r.tree.Reset(&git.ResetOptions{Commit: plumbing.NewHash(commit), Mode: git.HardReset}))
}

// Head returns the id of the current commit.
func (r *Repo) Head() string {
	r.t.Helper()
	head, err := r.repo.Head()
	require.NoError(r.t, err)
	return head.Hash().String()
}

// place returns the path for a new file, with its directory made and any earlier file gone.
func (r *Repo) place(name string) string {
	r.t.Helper()
	path := filepath.Join(r.dir, filepath.FromSlash(name))
	require.NoError(r.t, os.MkdirAll(filepath.Dir(path), 0o750))
	if err := os.Remove(path); err != nil {
		require.ErrorIs(r.t, err, fs.ErrNotExist)
	}
	return path
}

func (r *Repo) add(name string) {
	r.t.Helper()
	require.NoError(r.t, r.tree.AddWithOptions(&git.AddOptions{Path: name, SkipStatus: true}))
}

func (r *Repo) commit() string {
	r.t.Helper()
	r.commits++
	id, err := r.tree.Commit("Change files", &git.CommitOptions{Author: r.author(), AllowEmptyCommits: true})
	require.NoError(r.t, err)
	return id.String()
}

// author has a time that follows from the number of commits, so that ids are the same in every run.
func (r *Repo) author() *object.Signature {
	when := time.Date(2025, time.January, 1, 0, r.commits, 0, 0, time.UTC)
	return &object.Signature{Name: "Test", Email: "test@example.com", When: when}
}

func (r *Repo) setRef(name plumbing.ReferenceName, commit string) {
	r.t.Helper()
	require.NoError(r.t, r.repo.Storer.SetReference(plumbing.NewHashReference(name, plumbing.NewHash(commit))))
}
