package kustomize

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/syncline-io/syncline/internal/tree"
)

// mountPoint is where Kustomize sees the source. At "/", a path with too many ".." would stay inside unnoticed.
const mountPoint = "/syncline-source"

func mounted(name string) string { return filepath.FromSlash(path.Join(mountPoint, name)) }

// mountedFrom returns where Kustomize looks for a file that the kustomization in dir names.
func mountedFrom(dir, file string) string {
	if path.IsAbs(file) {
		return file
	}
	return mounted(path.Join(dir, file))
}

// files is the source as a read-only file system of Kustomize's. A build uses only CleanedAbs and ReadFile.
type files struct{ *build }

// locate returns the path in the source, without symbolic links.
func (f files) locate(mountedPath string) (name string, isDir bool, err error) {
	name, inside := strings.CutPrefix(path.Clean(filepath.ToSlash(mountedPath))+"/", mountPoint+"/")
	if !inside {
		return "", false, tree.ErrOutside
	}
	name = path.Clean(name)
	if data, ok := f.virtual[name]; ok {
		return name, data == nil, nil
	}
	resolved, err := tree.Resolve(f.fsys, name)
	if err != nil {
		return "", false, err
	}
	info, err := fs.Stat(f.fsys, resolved)
	if err != nil {
		return "", false, err
	}
	if slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name)) {
		f.kustomizations[resolved] = path.Dir(name)
	}
	return resolved, info.IsDir(), nil
}

func (f files) CleanedAbs(mountedPath string) (filesys.ConfirmedDir, string, error) {
	name, isDir, err := f.locate(mountedPath)
	switch {
	case err != nil:
		return "", "", err
	case isDir:
		return filesys.ConfirmedDir(mounted(name)), "", nil
	}
	return filesys.ConfirmedDir(mounted(path.Dir(name))), path.Base(name), nil
}

func (f files) ReadFile(mountedPath string) ([]byte, error) {
	name, isDir, err := f.locate(mountedPath)
	switch {
	case err != nil:
		return nil, err
	case isDir:
		return nil, errors.New("is a directory")
	}
	return f.content(name)
}

func (f files) IsDir(mountedPath string) bool {
	_, isDir, _ := f.locate(mountedPath)
	return isDir
}

func (f files) Exists(mountedPath string) bool {
	_, _, err := f.locate(mountedPath)
	return err == nil
}

func (files) Create(string) (filesys.File, error)  { return nil, fs.ErrPermission }
func (files) Mkdir(string) error                   { return fs.ErrPermission }
func (files) MkdirAll(string) error                { return fs.ErrPermission }
func (files) RemoveAll(string) error               { return fs.ErrPermission }
func (files) WriteFile(string, []byte) error       { return fs.ErrPermission }
func (files) Open(string) (filesys.File, error)    { return nil, errors.ErrUnsupported }
func (files) ReadDir(string) ([]string, error)     { return nil, errors.ErrUnsupported }
func (files) Glob(string) ([]string, error)        { return nil, errors.ErrUnsupported }
func (files) Walk(string, filepath.WalkFunc) error { return errors.ErrUnsupported }
