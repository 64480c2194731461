// Package tree reads files from an [fs.FS] within limits and without leaving it, and copies them to a temporary
// directory for programs that need real files.
package tree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path"
	"slices"
)

// Reader reads the input of one render. Its limits have no defaults, and count all that it has read.
type Reader struct {
	MaxFileSize, MaxTotalSize int64
	MaxFiles, MaxDepth        int

	size  int64
	files int
}

// ReadFile reads a regular file. A Git LFS pointer is an error.
func (r *Reader) ReadFile(fsys fs.FS, name string) ([]byte, error) {
	resolved, err := Resolve(fsys, name)
	if err != nil {
		return nil, err
	}
	info, err := fs.Stat(fsys, resolved)
	if err != nil {
		return nil, pathError(name, err)
	}
	data, err := r.readRegular(fsys, resolved, info)
	if IsLFSPointer(data) {
		return nil, pathError(name, ErrLFSPointer)
	}
	return data, err
}

func (r *Reader) readRegular(fsys fs.FS, name string, info fs.FileInfo) ([]byte, error) {
	if !info.Mode().IsRegular() {
		// Opening a named pipe would block.
		return nil, pathError(name, errors.New("is not a regular file"))
	}
	if err := r.check(info.Size()); err != nil {
		return nil, pathError(name, err)
	}
	file, err := fsys.Open(name)
	if err != nil {
		return nil, pathError(name, err)
	}
	defer file.Close()
	data, err := r.Read(file)
	if err != nil {
		return nil, pathError(name, err)
	}
	return data, nil
}

// Read reads one file's content from a stream.
func (r *Reader) Read(content io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(content, min(r.MaxFileSize, math.MaxInt64-1)+1))
	if err == nil {
		err = r.check(int64(len(data)))
	}
	r.size += int64(len(data))
	r.files++
	return data, err
}

// check returns an error if reading one more file of this size would exceed a limit.
func (r *Reader) check(size int64) error {
	switch {
	case size > r.MaxFileSize:
		return fmt.Errorf("limit exceeded: more than %d bytes in one file (MaxFileSize)", r.MaxFileSize)
	case r.size+size > r.MaxTotalSize:
		return fmt.Errorf("limit exceeded: more than %d bytes in all files (MaxTotalSize)", r.MaxTotalSize)
	case r.files >= r.MaxFiles:
		return fmt.Errorf("limit exceeded: more than %d files (MaxFiles)", r.MaxFiles)
	}
	return nil
}

// ReadDir adds all that is below dir, but for ".git", to files under the name as. A symbolic link becomes a copy of
// its target, and one that is broken stays a broken link. One that leads outside fsys is an error, and so is a Git
// submodule that is not checked out. A link to a directory around it is left out, and so are sockets and pipes.
func (r *Reader) ReadDir(ctx context.Context, fsys fs.FS, dir string, files Files, as string) error {
	resolved, err := Resolve(fsys, dir)
	if err != nil {
		return err
	}
	w := walk{Reader: r, fsys: fsys, found: files}
	return w.directory(ctx, resolved, as, nil)
}

type walk struct {
	*Reader
	fsys  fs.FS
	found Files
}

func (w walk) directory(ctx context.Context, dir, as string, parents []string) error {
	if slices.Contains(parents, dir) {
		return nil
	}
	if len(parents) > w.MaxDepth {
		return pathError(dir, fmt.Errorf("limit exceeded: more than %d levels of nesting (MaxDepth)", w.MaxDepth))
	}
	if err := w.check(0); err != nil {
		return pathError(dir, err)
	}
	w.files++
	entries, err := List(w.fsys, dir)
	if err != nil {
		return pathError(dir, err)
	}
	w.found[as] = File{Mode: fs.ModeDir}
	for _, entry := range entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := w.entry(ctx, entry, as, append(parents, dir)); err != nil {
			return err
		}
	}
	return nil
}

func (w walk) entry(ctx context.Context, entry fs.DirEntry, as string, parents []string) (err error) {
	if entry.Name() == ".git" {
		return nil
	}
	name := path.Join(parents[len(parents)-1], entry.Name())
	if entry.Name() == ".." || path.Base(name) != entry.Name() {
		return pathError(name, ErrOutside)
	}
	as = path.Join(as, entry.Name())
	if entry.Type()&fs.ModeSymlink != 0 {
		if name, err = Resolve(w.fsys, name); errors.Is(err, fs.ErrNotExist) {
			w.found[as] = File{Mode: fs.ModeSymlink}
			w.files++
			return nil
		} else if err != nil {
			return err
		}
	}
	info, err := fs.Stat(w.fsys, name)
	switch {
	case err != nil:
		return pathError(name, err)
	case info.IsDir():
		return w.directory(ctx, name, as, parents)
	case info.Mode().IsRegular():
		data, err := w.readRegular(w.fsys, name, info)
		w.found[as] = File{Data: data, Mode: info.Mode()}
		return err
	}
	return nil
}
