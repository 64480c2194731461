package render

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/syncline-io/syncline/internal/tree"
)

// DirOptions says which files [Dir] reads. The zero value reads those at the top of the directory.
type DirOptions struct {
	// Recurse also reads subdirectories.
	Recurse bool
	// SkipLinkedDirectories keeps Recurse from following symbolic links to directories, as in Argo CD. Each is listed
	// in [Result.Skipped], and the objects behind it in [Result.Withheld].
	SkipLinkedDirectories bool
	// Include and Exclude are globs on a file's path from the root, such as "{apps/*,*.json}", in which "*" also
	// matches "/". Exclude wins. An empty Include selects every file. One that matches nothing draws a warning.
	Include, Exclude string
	// Name is put before file names in origins and errors. It is usually the directory's path.
	Name string
	Limits
}

// skipMarker is the text that makes Dir skip a file, wherever in the file it stands.
const skipMarker = "+argocd:skip-file-rendering"

// Dir renders the .yaml, .yml and .json files of fsys in lexical order, reading them anew each time and
// parsing those that have changed.
//
// A file that is plainly not a manifest, or that contains "+argocd:skip-file-rendering", is listed in
// [Result.Skipped]. Any other file that cannot be read as manifests fails the render, and so do a kustomization, a
// Helm chart and Jsonnet, which package jsonnet renders. Symbolic links are followed as far as fsys allows:
// [os.Root.FS] confines them.
//
// A document counts as a manifest if it has any of these:
//
//   - two of the keys apiVersion, kind and metadata;
//   - one of them and no other key, or one of them with spec, data, stringData or items;
//   - an apiVersion with a group, or a metadata.name.
//
// A .json file must be JSON. Manifests in a bare list are an error: put them in a List. A custom kind such as AllowList
// that has a name of its own is an ordinary object.
func Dir(fsys fs.FS, opts DirOptions) Renderer {
	var latest atomic.Value
	return Func(func(ctx context.Context, req Request) (Result, error) {
		if err := refuseRevision(opts.Name, req); err != nil {
			return Result{}, err
		}
		w := walker{loader: newLoader(opts.Limits), fsys: fsys, opts: opts}
		w.memo = fileMemo{current: parsedFiles{}}
		w.memo.previous, _ = latest.Load().(parsedFiles)
		w.walkRoot(ctx)
		w.withholdLinked(ctx)
		latest.Store(w.memo.current)
		return w.finish(ctx)
	})
}

// walker is one render of a directory.
type walker struct {
	*loader
	fsys    fs.FS
	opts    DirOptions
	filter  filter
	memo    fileMemo
	parents []fs.FileInfo // the directories being read, outermost first
	// unfollowed is set once a link to a directory has been skipped.
	unfollowed bool
}

func (w *walker) displayName(file string) string { return path.Join(w.opts.Name, file) }

func (w *walker) failAt(file string, err error) {
	// The origin names the file already.
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("cannot be read: %w", pathErr.Err)
	}
	w.fail(Origin{File: w.displayName(file)}, err)
}

func (w *walker) walkRoot(ctx context.Context) {
	if w.fsys == nil {
		w.failAt(".", errors.New("the file system is nil"))
		return
	}
	var includeErr, excludeErr error
	w.filter.include, includeErr = compileGlob("include", w.opts.Include)
	w.filter.exclude, excludeErr = compileGlob("exclude", w.opts.Exclude)
	for _, err := range []error{includeErr, excludeErr} {
		if err != nil {
			w.fail(Origin{File: w.opts.Name}, err)
		}
	}
	if len(w.errs) > 0 {
		return
	}
	w.walk(ctx, ".")
	if w.opts.Include != "" && !w.filter.included {
		w.warn(Origin{File: w.opts.Name}, fmt.Sprintf("the include pattern %q matches no manifest file", w.opts.Include))
	}
	if w.opts.Exclude != "" && !w.filter.excluded {
		w.warn(Origin{File: w.opts.Name}, fmt.Sprintf("the exclude pattern %q matches no manifest file", w.opts.Exclude))
	}
}

func (w *walker) walk(ctx context.Context, dir string) {
	info, err := fs.Stat(w.fsys, dir)
	if err == nil {
		err = w.budget.checkDepth(len(w.parents))
	}
	if err != nil {
		w.failAt(dir, err)
		return
	}
	if slices.ContainsFunc(w.parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }) {
		w.skip(w.displayName(dir), "it links to a directory that contains it")
		return
	}
	w.parents = append(w.parents, info)
	defer func() { w.parents = w.parents[:len(w.parents)-1] }()

	listing, err := tree.List(w.fsys, dir)
	if err != nil {
		w.failAt(dir, err)
		return
	}
	if w.refuseToolInput(dir, listing) {
		return
	}
	for _, entry := range listing {
		if w.stopped(ctx) {
			return
		}
		w.visit(ctx, path.Join(dir, entry.Name()), entry)
	}
}

// refuseToolInput fails a directory that is input for another tool. Read as plain manifests, it would give
// other objects than that tool does, and the right ones would be pruned.
func (w *walker) refuseToolInput(dir string, listing []fs.DirEntry) bool {
	hasTemplates := slices.ContainsFunc(listing, func(e fs.DirEntry) bool { return e.Name() == "templates" })
	for _, entry := range listing {
		var what, command string
		switch name := entry.Name(); {
		case name == "kustomization.yaml", name == "kustomization.yml", name == "Kustomization":
			what, command = "a kustomization", "kustomize build"
		case name == "Chart.yaml" && hasTemplates:
			what, command = "a Helm chart", "helm template"
		}
		if file := path.Join(dir, entry.Name()); what != "" && !entry.IsDir() && w.filter.selects(file) {
			w.failAt(file, fmt.Errorf("the directory is %s, not plain manifests: render it first (%s), or exclude this file", what, command))
			return true
		}
	}
	return false
}

func (w *walker) visit(ctx context.Context, file string, entry fs.DirEntry) {
	if err := w.budget.spendFile(); err != nil {
		w.failAt(file, err)
		return
	}
	// A ConfigMap volume keeps its files under names that start with "..", and links to them from the top.
	if name := entry.Name(); name == ".git" || strings.HasPrefix(name, "..") {
		return
	}
	wanted := hasSourceExtension(file) && w.filter.selects(file)
	descend := w.opts.Recurse && !w.filter.excludesAllIn(file)
	if !wanted && !descend {
		return
	}
	mode, err := w.typeOf(file, entry)
	follows := w.mayEnter(file, entry)
	switch {
	case err != nil:
		if wanted || follows && !fileExtension.MatchString(extension(file)) && !w.filter.excludes(file) {
			w.failAt(file, err)
		}
	case mode.IsDir() && descend && follows:
		w.walk(ctx, file)
	case mode.IsDir() && descend:
		w.skip(w.displayName(file), "it is a symbolic link to a directory, which is not followed")
		w.unfollowed = true
	case mode.IsDir():
	case wanted && mode.IsRegular():
		w.loadFile(ctx, file)
	case wanted:
		// Opening a named pipe would block.
		w.failAt(file, errors.New("is not a regular file"))
	}
}

// mayEnter reports whether the walk may enter an entry if that is a directory. It is false for a symbolic link under
// SkipLinkedDirectories, except in a ConfigMap volume, where every directory is a link.
func (w *walker) mayEnter(file string, entry fs.DirEntry) bool {
	if !w.opts.SkipLinkedDirectories || entry.Type()&fs.ModeSymlink == 0 {
		return true
	}
	target, _ := fs.ReadLink(w.fsys, file)
	return strings.HasPrefix(target, "..data/")
}

// withholdLinked adds to Result.Withheld the objects that only the skipped links lead to. Errors in those files are ignored.
func (w *walker) withholdLinked(ctx context.Context) {
	if !w.unfollowed || len(w.errs) > 0 {
		return
	}
	all := walker{loader: newLoader(w.opts.Limits), fsys: w.fsys, opts: w.opts, memo: w.memo}
	all.opts.SkipLinkedDirectories, all.memo.current = false, parsedFiles{}
	all.memo.previous = w.memo.current
	all.walkRoot(ctx)
	for _, m := range all.result.Manifests {
		if _, rendered := w.memo.current[m.Origin.File]; !rendered {
			w.result.Withheld = append(w.result.Withheld, m)
		}
	}
}

// fileExtension matches an ordinary file extension. It tells a broken link to some other file from one that may have led to
// a directory of manifests, such as "base", "v1.2" or "conf.d".
var fileExtension = regexp.MustCompile(`^\.[a-z][a-z0-9]+$`)

func hasSourceExtension(file string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json", ".jsonnet"}, extension(file))
}

// typeOf returns the type of an entry or, for a symbolic link, of its target.
func (w *walker) typeOf(file string, entry fs.DirEntry) (fs.FileMode, error) {
	if entry.Type()&fs.ModeSymlink == 0 {
		return entry.Type(), nil
	}
	info, err := fs.Stat(w.fsys, file)
	if err != nil {
		return 0, err
	}
	return info.Mode().Type(), nil
}

func (w *walker) loadFile(ctx context.Context, file string) {
	data, err := w.readFile(file)
	if err != nil {
		w.failAt(file, err)
		return
	}
	name := w.displayName(file)
	text, ok := w.admit(name, data)
	switch {
	case !ok:
	case tree.IsLFSPointer(text):
		w.failAt(file, tree.ErrLFSPointer)
	case bytes.Contains(text, []byte(skipMarker)):
		w.skip(name, "it contains "+skipMarker)
	case extension(file) == ".jsonnet":
		w.loadJsonnet(ctx, file)
	default:
		w.settle(name, w.memo.load(ctx, w.loader, name, text))
	}
}

// settle lists a file without manifests as skipped. In a file with manifests, any other document is an error, since it is
// probably a damaged manifest.
func (w *walker) settle(name string, found contents) {
	switch {
	case found.hasManifests:
		w.refuse(found.strays)
		return
	case len(found.strays) > 0:
		w.skip(name, "it does not look like a manifest")
	default:
		w.skip(name, "it is empty")
	}
	w.result.Empty = append(w.result.Empty, name)
}

// largestFirstRead is the most memory that is allocated in advance for the size that a file reports.
const largestFirstRead = 16 << 20

// readFile reads at most one byte beyond the limit, whatever size the file claims to have.
func (w *walker) readFile(file string) ([]byte, error) {
	f, err := w.fsys.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var data bytes.Buffer
	if info, err := f.Stat(); err == nil && info.Size() > w.budget.MaxFileSize {
		return nil, w.budget.checkFileSize(info.Size())
	} else if err == nil {
		data.Grow(int(min(max(info.Size(), 0), largestFirstRead)) + bytes.MinRead)
	}
	_, err = data.ReadFrom(io.LimitReader(f, min(w.budget.MaxFileSize, math.MaxInt64-1)+1))
	return data.Bytes(), err
}
