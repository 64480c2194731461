package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/git"
	"github.com/syncline-io/syncline/sync/render/source"
)

// submodules provides the submodules of a working tree's earlier revision.
type submodules struct {
	options source.Options
	// unread is why one could not be provided. It is kept because a tool may take the failure for a missing file.
	unread atomic.Pointer[error]
}

// mount returns a snapshot of the repository in dir with its submodules in place. Each is read from its own checkout, or
// fetched if that lacks the commit.
func (m *submodules) mount(ctx context.Context, snapshot git.Snapshot, dir string) git.Snapshot {
	return snapshot.WithSubmodules(func(module git.Submodule) (git.Snapshot, error) {
		within := filepath.Join(dir, module.Path)
		if found, err := snapshotOf(ctx, within, module.Commit); err == nil {
			return m.mount(ctx, found, within), nil
		}
		found, err := m.fetch(ctx, module)
		if err != nil {
			err = fmt.Errorf("%s lacks the commit %s, so check the submodule out and run `git fetch` in it: %w", within, module.Commit, err)
			m.unread.CompareAndSwap(nil, &err)
		}
		return found, err
	})
}

func (m *submodules) fetch(ctx context.Context, module git.Submodule) (found git.Snapshot, err error) {
	switch {
	case !m.options.FetchDependencies:
		return found, errors.New("dependencies are not fetched")
	case strings.HasPrefix(module.URL, "./"), strings.HasPrefix(module.URL, "../"):
		return found, errors.New("its URL is relative to a remote of the working tree")
	}
	renderer, err := source.New([]source.Spec{{RepoURL: module.URL, TargetRevision: module.Commit, Path: "."}}, m.options)
	if err == nil {
		found.FS, err = renderer.Files(ctx, render.Request{})
	}
	return found, err
}

// err returns the first failure to provide a submodule.
func (m *submodules) err() error {
	if err := m.unread.Load(); err != nil {
		return *err
	}
	return nil
}
