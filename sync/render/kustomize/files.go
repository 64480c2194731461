package kustomize

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/syncline-io/syncline/internal/tree"
)

// Kustomize sees the source, and each remote base's repository, at /<token>/syncline-source. A token is random, so no
// path in one of them can lead to another, whatever it has of ".." or however absolute it is.
//
// Within this package, the name of a file is its path in the source, or <token>/syncline-source/<path in the repository>.
const mountDir = "syncline-source"

const tokenPattern = `syncline-[A-Z2-7]{26,}`

var token = regexp.MustCompile(tokenPattern)

func newToken() string { return "syncline-" + rand.Text() }

// mount is the source, or the repository of one reference to a remote base.
type mount struct {
	fsys fs.FS
	// base is the remote base, and referrer the mount that names it. Both are zero for the source.
	base     remoteBase
	referrer *mount
	// prefix starts the names of its files.
	prefix string
}

// mountOf returns the mount that has the named file, and the file's path inside it.
func (b *build) mountOf(name string) (m *mount, inside string) {
	first, _, _ := strings.Cut(name, "/")
	if m = b.mounts[first]; m == nil {
		return b.mounts[b.sourceToken], name
	}
	return m, path.Join(".", strings.TrimPrefix(name, m.prefix))
}

// mounted returns where Kustomize sees a file.
func (b *build) mounted(name string) string {
	if m, _ := b.mountOf(name); m.referrer != nil {
		return "/" + name
	}
	return path.Join("/", b.sourceToken, mountDir, name)
}

// mountedFrom returns where Kustomize looks for a file that the kustomization in dir names.
func (b *build) mountedFrom(dir, file string) string {
	if path.IsAbs(file) {
		return path.Clean(file)
	}
	return path.Join(b.mounted(dir), file)
}

// lastMount returns the last mount in a path, and the path inside it. A mount's token counts anywhere in the path, so that a
// relative path can name a remote base.
func (b *build) lastMount(mountedPath string) (m *mount, inside string) {
	elements := strings.Split(path.Clean(filepath.ToSlash(mountedPath)), "/")
	for i := len(elements) - 2; i >= 0; i-- {
		if m := b.mounts[elements[i]]; m != nil && elements[i+1] == mountDir {
			return m, path.Join(".", path.Join(elements[i+2:]...))
		}
	}
	return nil, ""
}

// locate returns the name of a file or directory, without symbolic links.
func (b *build) locate(mountedPath string) (name string, isDir bool, err error) {
	m, inside := b.lastMount(mountedPath)
	if m == nil {
		return "", false, tree.ErrOutside
	}
	name = path.Join(m.prefix, inside)
	if data, ok := b.virtual[name]; ok {
		return name, data == nil, nil
	}
	if _, ok := b.brought[path.Base(name)]; ok {
		return name, false, nil
	}
	resolved, err := tree.Resolve(m.fsys, inside)
	if err != nil {
		return "", false, m.named(err)
	}
	info, err := fs.Stat(m.fsys, resolved)
	if err != nil {
		return "", false, m.named(err)
	}
	resolved = path.Join(m.prefix, resolved)
	if slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name)) {
		b.kustomizations[resolved] = path.Dir(name)
	}
	return resolved, info.IsDir(), nil
}

// named puts the mount's prefix before the path in an error, so that it says which repository the file is in.
func (m *mount) named(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: pathErr.Op, Path: path.Join(m.prefix, pathErr.Path), Err: pathErr.Err}
	}
	return err
}

// restrict applies Kustomize's load restriction to a file that this package reads for it: the file must be in or below dir.
func (b *build) restrict(dir, mountedPath, reference string) error {
	if b.opts.LoadRestrictionsNone || strings.HasPrefix(mountedPath, b.mounted(dir)+"/") {
		return nil
	}
	return fmt.Errorf("%q is not in or below the kustomization's directory", reference)
}

// answer serves Kustomize's file system.
func (b *build) answer(q question) (a answer) {
	name, isDir, err := b.locate(q.Path)
	switch {
	case err != nil:
	case q.Read && isDir:
		err = errors.New("is a directory")
	case q.Read:
		a.Content, err = b.content(name)
	case isDir:
		a.Dir = filepath.FromSlash(b.mounted(name))
	default:
		a.Dir, a.File = filepath.FromSlash(b.mounted(path.Dir(name))), path.Base(name)
	}
	if err != nil {
		return answer{Error: err.Error()}
	}
	return a
}
