package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/syncline-io/syncline/internal/tree"
	"github.com/syncline-io/syncline/sync/render"
)

// job is one render of one source.
type job struct {
	// spec is the job's own copy. After prepare it has exactly one tool's block.
	spec Spec
	opts Options

	// pin is this source's resolved revision, and all and pins cover every source. They are zero for a local directory.
	pin
	all  []Spec
	pins []pin

	gate   *gate
	files  fs.FS // nil for a chart from a Helm repository
	server server
	// empty has the files that would override the Spec, and have nothing in them.
	empty []string
}

func (j *job) dir() string { return path.Clean(j.spec.Path) }

func (j *job) renderPinned(ctx context.Context, req render.Request) (render.Result, error) {
	if j.spec.onlyRef() {
		return render.Result{Revision: j.revision}, nil
	}
	switch err := j.load(ctx, req); {
	case err == nil:
		return j.renderLoaded(ctx, req)
	case j.opts.AllowMissingPath && j.files != nil && errors.Is(j.checkDirectory(), fs.ErrNotExist):
		return render.Result{Revision: j.revision}, nil
	default:
		return render.Result{}, err
	}
}

// load gets the files of the source's revision, and prepares the job.
func (j *job) load(ctx context.Context, req render.Request) (err error) {
	if j.spec.Chart == "" {
		if j.files, err = j.snapshot(ctx, j.gate); err != nil {
			return err
		}
	}
	return j.prepare(ctx, req)
}

func (j *job) renderLoaded(ctx context.Context, req render.Request) (render.Result, error) {
	req.Upgrade = req.Upgrade && j.spec.Helm != nil // No other tool is told, so none need run again.
	key, err := j.cacheKey()
	if err != nil {
		return render.Result{}, err
	}
	return j.renderKept(ctx, req, key)
}

// cacheKey returns a hash of all that the output depends on, except the source's own revision.
func (j *job) cacheKey() (string, error) {
	var command Command
	if j.spec.Plugin != nil {
		command = j.opts.Plugins[j.spec.Plugin.Name]
	}
	borrowed := map[string][]string{}
	for _, file := range j.spec.Helm.files() {
		if ref, _, ok := cutRef(file); ok {
			lender := j.pins[indexOfRef(j.all, ref)]
			borrowed[ref] = []string{lender.access, lender.revision}
		}
	}
	return digest(j.owner(), j.spec, borrowed, j.server.release, j.server.apis(), command, j.opts.HelmProgram, j.opts.Lookup, j.opts.Limits,
		j.opts.SkipLinkedDirectories, len(j.all) > 1, j.opts.FetchDependencies, j.opts.LoadRestrictionsNone, j.opts.Isolate != nil)
}

// owner returns a text that identifies the application and its credentials.
func (j *job) owner() string {
	return fmt.Sprintf("%s %q %q %q", j.access, j.opts.App, j.opts.Namespace, j.opts.Project)
}

// prepare settles which tool runs, with what options and for what cluster.
func (j *job) prepare(ctx context.Context, req render.Request) error {
	if j.files != nil {
		for _, step := range []func() error{j.checkDirectory, j.override, j.detect} {
			if err := step(); err != nil {
				return err
			}
		}
	} else if j.spec.Helm == nil {
		j.spec.Helm = &Helm{}
	}
	if j.spec.Kustomize != nil && j.opts.FetchDependencies && j.revision != "" {
		_ = j.observe(ctx, req.HardRefresh) // For the cache's key. An error matters only to a chart, which asks again.
	}
	if j.spec.Helm == nil && j.spec.Plugin == nil {
		return nil
	}
	return j.observe(ctx, req.HardRefresh)
}

func (j *job) checkDirectory() error {
	info, err := fs.Stat(j.files, j.dir())
	if err == nil && !info.IsDir() {
		err = fmt.Errorf("the path %s is a file, not a directory", j.dir())
	} else if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("the path %s: %w", j.dir(), fs.ErrNotExist)
	}
	if err != nil && j.git != nil {
		return fmt.Errorf("git repository %s: commit %s: %w", j.git.URL(), j.revision, err)
	}
	return err
}

func (j *job) detect() error {
	if len(j.spec.tools()) > 0 {
		return nil
	}
	entries, err := tree.List(j.files, j.dir())
	if err != nil {
		return err
	}
	has := map[string]bool{}
	for _, entry := range entries {
		has[entry.Name()] = !entry.IsDir()
	}
	switch {
	case has["kustomization.yaml"], has["kustomization.yml"], has["Kustomization"]:
		j.spec.Kustomize = &Kustomize{}
	case has["Chart.yaml"]:
		j.spec.Helm = &Helm{}
	default:
		j.spec.Directory = &Directory{}
	}
	return nil
}

func (j *job) run(ctx context.Context, req render.Request) (render.Result, error) {
	var tool render.Renderer
	var err error
	switch {
	case j.spec.Helm != nil:
		tool, err = j.helm(ctx)
	case j.spec.Kustomize != nil:
		tool = j.kustomize(req)
	case j.spec.Plugin != nil:
		tool, err = j.plugin()
	default:
		tool, err = j.directory()
	}
	if err != nil {
		return render.Result{}, err
	}
	result, err := tool.Render(ctx, req)
	if unread := j.gate.whyUnread(); unread != nil && !errors.Is(err, errors.Unwrap(unread)) {
		err = errors.Join(err, unread)
	}
	if err != nil {
		return render.Result{}, err
	}
	result.Empty = slices.Compact(slices.Sorted(slices.Values(slices.Concat(result.Empty, j.empty))))
	if len(result.Manifests) == 0 && len(j.all) > 1 { // The other sources would hide that this one is empty.
		name := cmp.Or(j.spec.Chart, j.dir())
		result.Skipped = append(result.Skipped, render.Skipped{File: name, Reason: "this source has no manifests"})
		result.Empty = append(result.Empty, name)
	}
	return result, nil
}
