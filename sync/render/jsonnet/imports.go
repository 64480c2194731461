package jsonnet

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/internal/tree"
	"github.com/syncline-io/syncline/sync/render"
)

// imports finds and reads the files of one render.
type imports struct {
	fsys   fs.FS
	reader tree.Reader
	// searched are the directories in which an import is looked for, after the importing file's own.
	searched []string

	read  map[string][]byte
	blank []string
	// refusals are the messages of the imports that have failed. They are not masked in errors.
	refusals []string
}

func newImports(fsys fs.FS, dir string, opts Options) (*imports, error) {
	limits := opts.Dir.Limits
	i := &imports{fsys: fsys, read: map[string][]byte{}, reader: tree.Reader{
		MaxFileSize:  cmp.Or(max(limits.MaxFileSize, 0), render.DefaultMaxFileSize),
		MaxTotalSize: cmp.Or(max(limits.MaxTotalSize, 0), render.DefaultMaxTotalSize),
		MaxFiles:     cmp.Or(max(limits.MaxFiles, 0), render.DefaultMaxFiles),
	}}
	for _, lib := range slices.Backward(opts.Libs) {
		inside := path.Clean(strings.TrimLeft(lib, "/"))
		if !fs.ValidPath(inside) {
			return nil, fmt.Errorf("the library directory %q %w", lib, tree.ErrOutside)
		}
		i.searched = append(i.searched, inside)
	}
	i.searched = append(i.searched, dir)
	return i, nil
}

func (i *imports) answer(q question) answer {
	a, err := i.find(q)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		a = answer{Error: fmt.Sprintf("the import %q: %v", q.Path, err)}
		i.refusals = append(i.refusals, a.Error)
	}
	return a
}

func (i *imports) find(q question) (answer, error) {
	if path.IsAbs(q.Path) {
		return answer{}, tree.ErrOutside
	}
	dirs := i.searched
	if q.Dir != "" {
		dirs = slices.Compact(append([]string{q.Dir}, dirs...))
	}
	missing := fmt.Errorf("is in none of the directories %q", dirs)
	for _, dir := range dirs {
		file := path.Join(dir, q.Path)
		if _, known := i.read[file]; known {
			return answer{File: file}, nil
		}
		if !fs.ValidPath(file) { // From a deeper directory, it may stay inside.
			missing = tree.ErrOutside
			continue
		}
		data, err := i.reader.ReadFile(i.fsys, file)
		switch {
		case tree.IsBrokenLink(i.fsys, file): // Another file of that name would silently take its place.
			return answer{}, tree.ErrBrokenLink
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
			return answer{}, err
		case len(bytes.TrimSpace(data)) == 0:
			i.blank = append(i.blank, file)
		}
		if isCode(file) {
			data = bytes.TrimPrefix(data, []byte("\ufeff"))
		}
		i.read[file] = data
		return answer{File: file, Content: data}, nil
	}
	return answer{}, missing
}

func isCode(file string) bool { return path.Ext(file) == ".jsonnet" || path.Ext(file) == ".libsonnet" }
