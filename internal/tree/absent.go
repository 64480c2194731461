package tree

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"strings"
)

const (
	lfsPointerPrefix  = "version https://git-lfs.github.com/spec/"
	maxLFSPointerSize = 1024
)

// The errors for a file or directory that a checkout lists, but whose content is missing.
var (
	ErrBrokenLink = errors.New("is a symbolic link to something that does not exist: restore its target, or remove it")
	ErrLFSPointer = errors.New("is a Git LFS pointer in place of the file: run `git lfs pull`, or commit the file itself")
	ErrSubmodule  = errors.New("is a Git submodule that is not checked out: run `git submodule update --init --recursive`")
)

// IsLFSPointer reports whether data is the text that Git LFS leaves in place of a file that it has not fetched.
func IsLFSPointer[T string | []byte](data T) bool {
	return len(data) < maxLFSPointerSize && strings.HasPrefix(string(data), lfsPointerPrefix)
}

// IsBlank reports whether data has nothing but white space, comments and YAML's document markers, as a file has
// that is about to be written.
func IsBlank(data []byte) bool {
	for line := range bytes.Lines(bytes.TrimPrefix(data, []byte("\ufeff"))) {
		line, _, _ = bytes.Cut(line, []byte("#"))
		if line = bytes.TrimSpace(line); len(line) > 0 && string(line) != "---" && string(line) != "..." {
			return false
		}
	}
	return true
}

// IsBrokenLink reports whether name is a symbolic link whose target does not exist.
func IsBrokenLink(fsys fs.FS, name string) bool {
	if info, err := fs.Lstat(fsys, name); err != nil || info.Mode()&fs.ModeSymlink == 0 {
		return false
	}
	_, err := Resolve(fsys, name)
	return errors.Is(err, fs.ErrNotExist)
}

// List is [fs.ReadDir], but fails for a Git submodule that is not checked out, which is an empty directory on disk.
func List(fsys fs.FS, dir string) ([]fs.DirEntry, error) {
	return Part{FS: fsys, Whole: fsys, Dir: "."}.ReadDir(dir)
}

// Part is the directory Dir of the file system Whole. It reads from FS, and uses Whole only to find out which directories
// are submodules.
type Part struct {
	fs.FS
	Whole fs.FS
	Dir   string
}

// ReadDir fails for a Git submodule that is not checked out.
func (p Part) ReadDir(dir string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(p.FS, dir)
	if err == nil && len(entries) == 0 && isSubmodule(p.Whole, path.Join(p.Dir, dir)) {
		return nil, pathError(dir, ErrSubmodule)
	}
	return entries, err
}

// Stat calls [fs.Stat] on FS.
func (p Part) Stat(name string) (fs.FileInfo, error) { return fs.Stat(p.FS, name) }

// Lstat calls [fs.Lstat] on FS.
func (p Part) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(p.FS, name) }

// ReadLink calls [fs.ReadLink] on FS.
func (p Part) ReadLink(name string) (string, error) { return fs.ReadLink(p.FS, name) }

// submodulePath matches a "path =" setting in .gitmodules, quoted or not. It may follow its section's name and precede a
// comment.
var submodulePath = regexp.MustCompile(`(?mi)(?:^|\])\s*path\s*=\s*(?:"(.*?)"|(.*?))\s*(?:[#;].*)?$`)

// isSubmodule looks for dir in the .gitmodules of each directory around it, since submodules may be nested.
func isSubmodule(fsys fs.FS, dir string) bool {
	dir, err := Resolve(fsys, dir)
	for top := dir; err == nil && top != "."; {
		top = path.Dir(top)
		reader := Reader{MaxFileSize: 1 << 20, MaxTotalSize: 1 << 20, MaxFiles: 1}
		declared, _ := reader.ReadFile(fsys, path.Join(top, ".gitmodules")) // Most directories have none.
		for _, match := range submodulePath.FindAllSubmatch(declared, -1) {
			if path.Join(top, string(match[1]), string(match[2])) == dir {
				return true
			}
		}
	}
	return false
}
