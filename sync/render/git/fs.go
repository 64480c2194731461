package git

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/syncline-io/syncline/internal/tree"
)

var (
	errLFSPointer  = errors.New("the file is stored with Git LFS, which is not fetched: commit the file itself")
	errIsDirectory = errors.New("is a directory")
)

// treeFS is a commit's tree as a file system.
type treeFS struct{ root *node }

var (
	_ fs.StatFS     = treeFS{}
	_ fs.ReadLinkFS = treeFS{}
)

func (t treeFS) find(name string) (*lookup, error) {
	if !fs.ValidPath(name) {
		return nil, fs.ErrInvalid
	}
	l := &lookup{trail: []*node{t.root}}
	return l, l.walk(name)
}

func (t treeFS) Open(name string) (fs.File, error) {
	file, err := t.open(name)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return file, nil
}

func (t treeFS) open(name string) (fs.File, error) {
	l, err := t.find(name)
	if err != nil {
		return nil, err
	}
	info := fileInfo{name: path.Base(name), node: l.current()}
	switch data := info.node.data; {
	case info.IsDir():
		err := l.checkDirectory()
		return &openDir{info: info, unread: l.current().children}, err
	case tree.IsLFSPointer(data):
		return nil, errLFSPointer
	default:
		return &openFile{info: info, Reader: strings.NewReader(data)}, nil
	}
}

// Stat implements [fs.StatFS]. It succeeds for a submodule and an LFS pointer, so that only reading them fails.
func (t treeFS) Stat(name string) (fs.FileInfo, error) {
	l, err := t.find(name)
	if err != nil {
		return nil, &fs.PathError{Op: "stat", Path: name, Err: err}
	}
	return fileInfo{name: path.Base(name), node: l.current()}, nil
}

func (t treeFS) Lstat(name string) (fs.FileInfo, error) {
	entry, err := t.entry(name)
	if err != nil {
		return nil, &fs.PathError{Op: "lstat", Path: name, Err: err}
	}
	return fileInfo{name: entry.name, node: entry}, nil
}

// ReadLink returns a link's target. It refuses a link that cannot be followed, so that no link in a copy of the tree on
// disk leads outside it.
func (t treeFS) ReadLink(name string) (string, error) {
	entry, err := t.entry(name)
	if err == nil && entry.mode&fs.ModeSymlink == 0 {
		err = fs.ErrInvalid
	}
	if err == nil {
		_, err = t.find(name)
	}
	if err != nil {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: err}
	}
	return entry.data, nil
}

// entry finds a node without following it if it is a link.
func (t treeFS) entry(name string) (*node, error) {
	if !fs.ValidPath(name) {
		return nil, fs.ErrInvalid
	}
	if name == "." {
		return t.root, nil
	}
	l, err := t.find(path.Dir(name))
	if err == nil {
		err = l.checkDirectory()
	}
	if err != nil {
		return nil, err
	}
	if entry := l.current().child(path.Base(name)); entry != nil {
		return entry, nil
	}
	return nil, fs.ErrNotExist
}

// fileInfo describes a node. It has its own name, because a link's target is reported under the name of the link.
type fileInfo struct {
	name string
	node *node
}

func (i fileInfo) Name() string       { return i.name }
func (i fileInfo) Size() int64        { return int64(len(i.node.data)) }
func (i fileInfo) Mode() fs.FileMode  { return i.node.mode }
func (i fileInfo) ModTime() time.Time { return time.Time{} }
func (i fileInfo) IsDir() bool        { return i.node.mode.IsDir() }
func (i fileInfo) Sys() any           { return nil }

type openFile struct {
	*strings.Reader
	info fileInfo
}

func (f *openFile) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f *openFile) Close() error               { return nil }

type openDir struct {
	info   fileInfo
	unread []*node
}

func (d *openDir) Stat() (fs.FileInfo, error) { return d.info, nil }
func (d *openDir) Close() error               { return nil }

func (d *openDir) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: d.info.name, Err: errIsDirectory}
}

func (d *openDir) ReadDir(count int) ([]fs.DirEntry, error) {
	if count > 0 && len(d.unread) == 0 {
		return nil, io.EOF
	}
	if count <= 0 || count > len(d.unread) {
		count = len(d.unread)
	}
	entries := make([]fs.DirEntry, count)
	for i, child := range d.unread[:count] {
		entries[i] = fs.FileInfoToDirEntry(fileInfo{name: child.name, node: child})
	}
	d.unread = d.unread[count:]
	return entries, nil
}
