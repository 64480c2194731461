package helm

import (
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/syncline-io/syncline/internal/tree"
	"github.com/syncline-io/syncline/sync/render"
)

// fileID identifies a values file, however it is named.
type fileID struct {
	// system is the index of the first of ValueFiles in the same file system.
	system int
	name   string
}

// valueFiles returns the files of values in the order in which they count, with globs expanded.
func (j *job) valueFiles() (files []File, errs []error) {
	given := j.opts.ValueFiles
	idOf := func(entry, file File) fileID {
		_, name := j.locate(file, j.dir)
		return fileID{slices.IndexFunc(given, func(other File) bool { return reflect.DeepEqual(other.FS, entry.FS) }), name}
	}
	named, taken := map[fileID]bool{}, map[fileID]bool{}
	for _, entry := range given {
		if entry.Content == nil && !entry.isGlob() {
			named[idOf(entry, entry)] = true
		}
	}
	for _, entry := range given {
		matches, err := j.expand(entry)
		if err != nil {
			errs = append(errs, fmt.Errorf("values file %q: %w", entry.Path, err))
		}
		for _, file := range matches {
			if j.opts.AsArgoCD && file.Content == nil {
				at := idOf(entry, file)
				if taken[at] || entry.isGlob() && named[at] {
					continue
				}
				taken[at] = true
			}
			files = append(files, file)
		}
	}
	return files, errs
}

func (f File) isGlob() bool {
	return f.Content == nil && strings.ContainsAny(f.Path, "*?[") && !strings.Contains(f.Path, "://")
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)

// expand returns the matches of a glob, and else the file as it is, so that it is reported as missing.
func (j *job) expand(file File) ([]File, error) {
	if !file.isGlob() {
		return []File{file}, nil
	}
	fsys, pattern := j.locate(file, globEscaper.Replace(j.dir))
	searched := &searchedFS{FS: fsys}
	matches, err := doublestar.Glob(searched, pattern)
	switch {
	case searched.err != nil:
		return nil, searched.err
	case errors.Is(err, doublestar.ErrBadPattern), err == nil && len(matches) == 0:
		return []File{file}, nil
	case err != nil:
		return nil, err
	}
	files := make([]File, len(matches))
	for i, match := range matches {
		files[i] = File{Path: match, FS: fsys}
	}
	return files, nil
}

// searchedFS keeps the first error that may hide matches, which a glob would pass over. It also ends a search that
// symbolic links lead in circles.
type searchedFS struct {
	fs.FS
	entries int
	err     error
}

func (s *searchedFS) ReadDir(dir string) ([]fs.DirEntry, error) {
	if _, err := s.Stat(dir); err != nil {
		return nil, err
	}
	entries, err := tree.List(s.FS, dir)
	if s.entries += len(entries); s.entries > render.DefaultMaxFiles {
		s.err = fmt.Errorf("limit exceeded: more than %d files (MaxFiles)", render.DefaultMaxFiles)
	} else if info, _ := fs.Stat(s.FS, dir); err != nil && info != nil && info.IsDir() {
		s.err = err
	}
	return entries, err
}

func (s *searchedFS) Stat(name string) (fs.FileInfo, error) {
	if s.err != nil {
		return nil, s.err
	}
	info, err := fs.Stat(s.FS, name)
	switch {
	case err == nil:
	case tree.IsBrokenLink(s.FS, name):
		s.err = fmt.Errorf("%s %w", name, tree.ErrBrokenLink)
	case !errors.Is(err, fs.ErrNotExist):
		s.err = err
	}
	return info, err
}
