package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	gosync "sync"

	"github.com/syncline-io/syncline/internal/tree"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/source"
)

// toolFiles mark a directory that may refer to files outside itself.
var toolFiles = []string{"kustomization.yaml", "kustomization.yml", "Kustomization", "Chart.yaml"}

func (s *session) localRenderer() render.Renderer {
	name, options := s.flags.path, s.sourceOptions()
	readPipe := gosync.OnceValues(func() ([]byte, error) { return readManifests(name, s.env.stdin) })
	return render.Func(func(ctx context.Context, req render.Request) (render.Result, error) {
		req.HardRefresh = req.HardRefresh || s.flags.source.hardRefresh
		read := readPipe
		if info, err := os.Stat(name); name != "-" && (err != nil || info.Mode().IsRegular()) {
			read = func() ([]byte, error) { return readManifests(name, nil) }
		} else if name != "-" && info.IsDir() {
			return s.renderDirectory(ctx, req, options)
		}
		data, err := unlessCancelled(ctx, read)
		if err != nil {
			return render.Result{}, err
		}
		return render.Bytes(s.inputName(), data).Render(ctx, req)
	})
}

// renderDirectory renders a local PATH. It resolves the path each time, as a symbolic link may now point
// to another checkout.
func (s *session) renderDirectory(ctx context.Context, req render.Request, options source.Options) (render.Result, error) {
	at, err := s.locateDirectory()
	if err != nil {
		return render.Result{}, err
	}
	files := os.DirFS(at.root) // At "/" no link can escape, and os.Root would need to list every parent.
	if filepath.Dir(at.root) != at.root {
		root, err := os.OpenRoot(at.root)
		if err != nil {
			return render.Result{}, err
		}
		defer root.Close()
		files = root.FS()
	}
	return s.renderFiles(ctx, at, inCheckout(files, at.root), req, options)
}

// renderFiles renders a directory from the files below its root.
func (s *session) renderFiles(ctx context.Context, at location, files fs.FS, req render.Request, options source.Options) (render.Result, error) {
	spec := at.rebased(s.localSpec)
	spec.Path = at.within(at.dir)
	spec = s.flags.overridden(spec, func(file string) string { return "/" + literal(at.within(at.files[file])) })
	renderer, err := source.Local(files, spec, options)
	if err != nil {
		return render.Result{}, errors.Join(sourceFaults(err)...)
	}
	result, err := renderer.Render(ctx, req)
	if spec.Plugin != nil { // A plugin's output has no file names to adjust.
		return result, err
	}
	return at.renamed(result, err)
}

// inCheckout attaches the surrounding Git checkout to a directory's files, so that a renderer can tell a
// submodule from an empty directory.
func inCheckout(files fs.FS, dir string) fs.FS {
	checkout := location{root: workingTree(dir)}
	return tree.Part{FS: files, Whole: os.DirFS(checkout.root), Dir: checkout.within(dir)}
}

// location is a local directory, and what it may read. Its paths are absolute and have no links.
type location struct {
	// given is PATH as it was typed.
	given, dir string
	// top acts as the top of a repository. root is the same, or a parent of it if a flag names a file outside top.
	top, root string
	// files maps each file name that was typed in a flag to its real path.
	files map[string]string
}

func (s *session) locateDirectory() (at location, err error) {
	f := &s.flags
	at = location{given: f.path, files: map[string]string{}}
	if at.dir, err = realPath(f.path); err != nil {
		return at, err
	}
	spec := f.overridden(s.localSpec, literal)
	switch {
	case f.source.root != "":
		if at.top, err = realPath(f.source.root); err != nil {
			return at, fmt.Errorf("--root: %w", err)
		}
	case spec.Plugin == nil && spec.Directory == nil && hasAny(at.dir, toolFiles...):
		at.top = workingTree(at.dir)
	case !needsTool(spec) && usesJsonnet(at.dir, spec) && hasAny(workingTree(at.dir), ".git"):
		at.top = workingTree(at.dir)
	default:
		at.top = at.dir
	}
	at.root = at.top
	for _, file := range f.source.files() {
		if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() {
			return at, fmt.Errorf("%s is not a regular file: --inline-values reads a pipe", file)
		}
		if at.files[file], err = realPath(file); err != nil {
			return at, err
		}
		if err := at.reach(at.files[file], f.source.root == ""); err != nil {
			return at, err
		}
	}
	return at, at.reach(at.dir, false)
}

// reach makes sure that a file is below the root, by moving the root up if it may.
func (l *location) reach(file string, widen bool) error {
	for !fs.ValidPath(l.within(file)) {
		if !widen || filepath.Dir(l.root) == l.root {
			return fmt.Errorf("%s is outside the root %s", file, l.root)
		}
		l.root = filepath.Dir(l.root)
	}
	return nil
}

// within returns a file's path from the root. It is not a valid [fs.FS] path if the file is outside.
func (l *location) within(file string) string {
	relative, _ := filepath.Rel(l.root, file)
	return filepath.ToSlash(relative)
}

// rebased rewrites the Helm file paths that start with "/", so that they still start at top when root is above it.
func (l *location) rebased(base source.Spec) source.Spec {
	spec := *base.DeepCopy()
	rebase := func(file *string) {
		if strings.HasPrefix(*file, "/") {
			*file = path.Join("/", literal(l.within(l.top)), *file)
		}
	}
	if helm := spec.Helm; helm != nil {
		for i := range helm.ValueFiles {
			rebase(&helm.ValueFiles[i])
		}
		for i := range helm.FileParameters {
			rebase(&helm.FileParameters[i].Path)
		}
	}
	return spec
}

// renamed names the files of a render from PATH as it was typed, rather than from the root.
func (l *location) renamed(result render.Result, err error) (render.Result, error) {
	rename := func(file *string) {
		isRemote := strings.Contains(*file, "//")
		if relative, err := filepath.Rel(l.dir, filepath.Join(l.root, *file)); err == nil && *file != "" && !isRemote {
			*file = filepath.Join(l.given, relative)
		}
	}
	result.Manifests, result.Skipped = slices.Clone(result.Manifests), slices.Clone(result.Skipped)
	for i := range result.Manifests {
		rename(&result.Manifests[i].Origin.File)
	}
	for i := range result.Skipped {
		rename(&result.Skipped[i].File)
	}
	result.Empty, result.Warnings = slices.Clone(result.Empty), slices.Clone(result.Warnings)
	for i := range result.Warnings {
		rename(&result.Warnings[i].Origin.File)
	}
	for i := range result.Empty {
		rename(&result.Empty[i])
	}
	errs := parts(err)
	for i, part := range errs {
		if located, ok := errors.AsType[*render.Error](part); ok && located.Error() == part.Error() {
			moved := *located
			rename(&moved.Origin.File)
			errs[i] = &moved
		}
	}
	return result, errors.Join(errs...)
}

func realPath(name string) (string, error) {
	resolved, err := filepath.EvalSymlinks(name)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, unreadable(err))
	}
	if filepath.IsAbs(resolved) {
		return resolved, nil
	}
	// The working directory may have been entered by a link, from where ".." leads elsewhere.
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	return filepath.Join(here, resolved), err
}

// workingTree returns the top of the Git checkout that holds dir, or else of the file system.
func workingTree(dir string) string {
	for !hasAny(dir, ".git") && filepath.Dir(dir) != dir {
		dir = filepath.Dir(dir)
	}
	return dir
}

func hasAny(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	})
}
