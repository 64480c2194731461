// Package helm renders Helm charts by running `helm template`. It makes no release, and Helm itself sees neither
// the cluster nor this user's configuration.
package helm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/syncline-io/syncline/internal/tree"
	"github.com/syncline-io/syncline/sync/render"
)

// ownCacheEntries is the size of a renderer's own cache: enough for an operation on one revision to alternate with
// comparisons with another.
const ownCacheEntries = 4

// New renders the chart in the directory dir of fsys, within the default [render.Limits]. Its dependencies must be
// in its charts directory, be file:// paths within fsys, or come from [Options.Fetch]. It has no revisions.
//
// The files are read anew each time, but Helm runs only if an input has changed or on a hard refresh, so a chart's
// random values are no difference at every comparison.
//
// A chart that names a random function is run twice, so that a warning can name the fields that differ.
//
// A missing dependency is an error at any depth, except that a subchart may lack one that is not in use, or a library
// chart that another part has. That check needs Helm 3.9. A broken link, a Git LFS pointer or a submodule that is not
// checked out is an error among templates, CRDs, subcharts and values, and anywhere in a chart that uses .Files.
//
// An object's origin names its template but no line. Helm leaves out an object with an unknown hook, which draws a
// warning. Messages have *** for the texts and long numbers that you gave, for what tpl fails on, and for the chart's
// defaults under keys such as password.
func New(fsys fs.FS, dir string, opts Options) render.Renderer {
	r := newRenderer(opts)
	return render.Func(func(ctx context.Context, req render.Request) (render.Result, error) {
		switch {
		case fsys == nil:
			return render.Result{}, fault(dir, errors.New("the file system is nil"))
		case req.Revision != "":
			return render.Result{}, fault(dir, noRevisions(req))
		}
		return r.render(ctx, fsys, path.Clean(dir), req)
	})
}

func noRevisions(req render.Request) error {
	return fmt.Errorf("revision %q was asked for, but this source has no revisions", req.Revision)
}

type renderer struct {
	opts  Options
	kinds kindMemory
}

func newRenderer(opts Options) *renderer {
	opts.Program = cmp.Or(opts.Program, "helm")
	opts.ValueFiles, opts.APIVersions = slices.Clone(opts.ValueFiles), slices.Clone(opts.APIVersions)
	opts.Parameters, opts.FileParameters = slices.Clone(opts.Parameters), slices.Clone(opts.FileParameters)
	opts.ValuesFrom = slices.Clone(opts.ValuesFrom)
	if opts.Cache == nil {
		opts.Cache = &render.Cache{MaxEntries: ownCacheEntries}
	}
	return &renderer{opts: opts}
}

// job is everything that one render gives to Helm.
type job struct {
	opts Options
	fsys fs.FS
	dir  string
	// reader counts what is read from fsys, and unpacker what is unpacked from the archives of subcharts.
	reader, unpacker *tree.Reader
	supplies         supplies

	files tree.Files
	// packages are the commands that put local dependencies in place, and flags are those of `helm template`.
	packages [][]string
	flags    []string
	// values holds the documents of values, and texts the values of single parameters. Errors must quote neither.
	values [][]byte
	texts  []string
	// inputNames has the user's name for each file under inputDir.
	inputNames map[string]string
	// absent has the charts' broken links and Git LFS pointers, and empty the input files that are blank.
	absent []chartPart
	empty  []string
	// reserved has the input file of each of ValuesFrom that is a document.
	reserved []string
	// answers has the results of lookup so far. It is nil unless calls of lookup are to be answered.
	answers answers
	// sensitive has the texts that were read from Secrets.
	sensitive []string
	// droppedHooks are the warnings about objects that Helm has left out because it does not know their hook.
	droppedHooks []render.Warning
}

// Where things are in the temporary directory.
const (
	chartDir      = "chart"
	dependencyDir = "dependencies"
	inputDir      = "inputs"
	homeDir       = "home"
)

func newReader() *tree.Reader {
	return &tree.Reader{
		MaxFileSize: render.DefaultMaxFileSize, MaxTotalSize: render.DefaultMaxTotalSize,
		MaxFiles: render.DefaultMaxFiles, MaxDepth: render.DefaultMaxDepth,
	}
}

func (r *renderer) render(ctx context.Context, fsys fs.FS, dir string, req render.Request) (render.Result, error) {
	j := &job{
		opts: r.opts, fsys: fsys, dir: dir, reader: newReader(), unpacker: newReader(), supplies: supplies{libraries: map[string]bool{}},
		files: tree.Files{homeDir: {Mode: fs.ModeDir}}, inputNames: map[string]string{},
	}
	_, err := j.addChart(ctx, dir, chartDir, nil)
	errs := slices.Concat([]error{err}, j.addValues(), j.addParameters(), j.checkParts(ctx))
	if ctx.Err() != nil {
		return render.Result{}, ctx.Err()
	}
	if err := fault(dir, errs...); err != nil {
		return render.Result{}, err
	}
	j.files[path.Join(chartDir, dependencyCheckFile)] = tree.File{Data: j.dependencyCheck()}
	var result render.Result
	if len(j.opts.ValuesFrom) > 0 || j.opts.Lookup && j.findCalls(ctx).mayLookUp() {
		result, err = r.renderOncePerOperation(ctx, j, req)
	} else {
		result, err = r.renderForCluster(ctx, j, req)
	}
	if ctx.Err() != nil {
		return render.Result{}, ctx.Err()
	}
	if err != nil {
		return render.Result{}, err
	}
	result.Revision, result.Empty, result.Warnings = "", j.empty, slices.Concat(result.Warnings, j.supplies.stale)
	return result, nil
}

// renderOncePerOperation renders a chart that reads the cluster, and reuses the result throughout an operation. The
// operation's own writes then cannot change what its later steps apply.
func (r *renderer) renderOncePerOperation(ctx context.Context, j *job, req render.Request) (render.Result, error) {
	req.Revision = j.digest()
	return r.opts.Cache.Wrap("helm operation", render.Func(func(ctx context.Context, req render.Request) (render.Result, error) {
		if err := j.readValuesFrom(ctx); err != nil {
			return render.Result{}, fault(j.dir, err)
		}
		result, err := r.renderForCluster(ctx, j, req)
		result.Revision, result.ReadsCluster = req.Revision, true
		return result, err
	})).Render(ctx, req)
}

func (r *renderer) renderForCluster(ctx context.Context, j *job, req render.Request) (render.Result, error) {
	if err := j.addCapabilities(ctx, &r.kinds, req.HardRefresh); err != nil {
		return render.Result{}, fault(j.dir, err)
	}
	if req.Upgrade && j.mayAskForUpgrade(ctx) {
		j.flags = append(j.flags, "--is-upgrade")
	}
	if j.opts.Lookup && j.findCalls(ctx).mayLookUp() {
		return j.renderWithLookups(ctx, req)
	}
	return j.renderCached(ctx, req)
}

func (j *job) renderCached(ctx context.Context, req render.Request) (render.Result, error) {
	// The digest serves as a revision only in here: it is made of Secrets, and revisions are logged.
	req.Revision, req.Upgrade = j.digest(), false
	return j.opts.Cache.Wrap("helm template", j).Render(ctx, req)
}

func (j *job) clusterReader() clusterReader {
	return clusterReader{cluster: j.opts.Cluster, namespace: cmp.Or(j.opts.Namespace, "default")}
}

func (j *job) digest() string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q %q %q %#v\n", j.opts.Program, j.dir, j.packages, j.templateArgs(), j.opts.ValuesFrom)
	if j.answers != nil {
		fmt.Fprintln(hash, j.answers.table())
	}
	for _, name := range slices.Sorted(maps.Keys(j.files)) {
		fmt.Fprintf(hash, "%q %d\n", name, len(j.files[name].Data))
		hash.Write(j.files[name].Data)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// fault joins those errs that are not nil, each as a *render.Error: at its own file if it has one, else at place.
func fault(place string, errs ...error) error {
	var faults []error
	for _, err := range errs {
		if located, ok := errors.AsType[*render.Error](err); ok {
			faults = append(faults, located)
		} else if err != nil {
			faults = append(faults, errorAt(place, err))
		}
	}
	return errors.Join(faults...)
}

func errorAt(file string, err error) error {
	return &render.Error{Origin: render.Origin{File: file}, Err: err}
}
