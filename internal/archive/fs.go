package archive

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/syncline-io/syncline/internal/tree"
)

const directoryMode = fs.ModeDir | 0o555

// FS is an unpacked archive. It never changes, and follows symbolic links only within itself.
type FS struct {
	entries map[string]*entry
	size    int64
}

var _ fs.ReadLinkFS = (*FS)(nil)

// Size is roughly the bytes of memory that the files take.
func (f *FS) Size() int64 { return f.size }

// Open opens a file or a directory.
func (f *FS) Open(name string) (fs.File, error) {
	if !fs.ValidPath(name) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	resolved, err := tree.Resolve(f, name)
	if err != nil {
		return nil, err
	}
	found := *f.entries[resolved]
	found.name = path.Base(name) // A link's target is opened under the link's name.
	return &file{Reader: bytes.NewReader(found.data), entry: found}, nil
}

// Lstat describes an entry without following it.
func (f *FS) Lstat(name string) (fs.FileInfo, error) {
	if found := f.entries[name]; found != nil {
		return found, nil
	}
	if fs.ValidPath(name) { // It may lie behind a link to a directory.
		dir, err := tree.Resolve(f, path.Dir(name))
		if err != nil {
			return nil, err
		}
		if found := f.entries[path.Join(dir, path.Base(name))]; found != nil {
			return found, nil
		}
	}
	return nil, &fs.PathError{Op: "lstat", Path: name, Err: fs.ErrNotExist}
}

// ReadLink returns the target of a symbolic link.
func (f *FS) ReadLink(name string) (string, error) {
	info, err := f.Lstat(name)
	if err != nil {
		return "", err
	}
	if info.Mode()&fs.ModeSymlink == 0 {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: fs.ErrInvalid}
	}
	return string(info.(*entry).data), nil
}

// entry is a file, a directory or a symbolic link, and its own [fs.FileInfo].
type entry struct {
	name     string
	mode     fs.FileMode
	data     []byte // a file's content or a link's target
	children []fs.DirEntry
}

func (e *entry) Name() string       { return e.name }
func (e *entry) Size() int64        { return int64(len(e.data)) }
func (e *entry) Mode() fs.FileMode  { return e.mode }
func (e *entry) ModTime() time.Time { return time.Time{} }
func (e *entry) IsDir() bool        { return e.mode.IsDir() }
func (e *entry) Sys() any           { return nil }

// file is an open file or directory. Its copy of the entry has only the children that ReadDir has yet to return.
type file struct {
	*bytes.Reader
	entry entry
}

func (f *file) Stat() (fs.FileInfo, error) { return &f.entry, nil }
func (f *file) Close() error               { return nil }

func (f *file) Read(into []byte) (int, error) {
	if f.entry.IsDir() {
		return 0, &fs.PathError{Op: "read", Path: f.entry.name, Err: errors.New("is a directory")}
	}
	return f.Reader.Read(into)
}

func (f *file) ReadDir(count int) ([]fs.DirEntry, error) {
	unread := f.entry.children
	switch {
	case !f.entry.IsDir():
		return nil, &fs.PathError{Op: "readdir", Path: f.entry.name, Err: errors.New("is not a directory")}
	case count > 0 && len(unread) == 0:
		return nil, io.EOF
	case count <= 0 || count > len(unread):
		count = len(unread)
	}
	f.entry.children = unread[count:]
	return slices.Clone(unread[:count]), nil
}
