package tree

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
)

// ErrOutside is the cause when a path or a symbolic link leaves the file system.
var ErrOutside = errors.New("leads outside the source")

const maxLinks = 40

// Resolve returns name, which may hold "..", as a clean path without symbolic links. It follows links itself,
// because [os.DirFS] would follow them anywhere.
func Resolve(fsys fs.FS, name string) (string, error) {
	fail := func(err error) (string, error) { return "", pathError(name, err) }
	if isAbsolute(name) {
		return fail(ErrOutside)
	}
	resolved, rest := ".", strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		next := path.Join(resolved, rest[0])
		rest = rest[1:]
		if !fs.ValidPath(next) {
			return fail(ErrOutside)
		}
		target, err := linkTarget(fsys, next)
		switch {
		case err != nil:
			return fail(err)
		case target == "":
			resolved = next
		case isAbsolute(target):
			return fail(ErrOutside)
		case links == maxLinks:
			return fail(errors.New("too many symbolic links"))
		default:
			links++
			rest = append(strings.Split(filepath.ToSlash(target), "/"), rest...)
		}
	}
	return resolved, nil
}

func isAbsolute(name string) bool { return path.IsAbs(filepath.ToSlash(name)) || filepath.IsAbs(name) }

// linkTarget returns the target of a symbolic link, or "" for any other file.
func linkTarget(fsys fs.FS, name string) (string, error) {
	info, err := fs.Lstat(fsys, name)
	if err != nil || info.Mode()&fs.ModeSymlink == 0 {
		return "", err
	}
	return fs.ReadLink(fsys, name)
}

// pathError returns err as an error about name. It drops any other path that err names.
func pathError(name string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return &fs.PathError{Op: "read", Path: name, Err: err}
}
