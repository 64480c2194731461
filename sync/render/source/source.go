// Package source makes a [render.Renderer] from a description: the sources of an application, as Argo CD writes them.
//
// [New] renders [Spec] values from Git and Helm repositories and OCI registries, and [Local] renders one from files at
// hand. Both pick the tool by the files unless the Spec names one. [Record] and [Restore] keep Specs in a history.
//
// A Spec may come from a tenant: it runs only the commands in [Options.Plugins], and reads no local repository
// without [Options.AllowLocal].
package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/syncline-io/syncline/internal/revision"
	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/git"
	"github.com/syncline-io/syncline/sync/render/isolate"
)

// Options holds what a [Spec] cannot say. Every field is optional.
type Options struct {
	// App, Namespace and Project are the application's name, destination namespace and project. They fill the
	// $ARGOCD_APP_ variables, and the first two are the defaults for a Helm release. Of a name in Argo CD's form
	// <namespace>_<name>, the release takes the second part.
	App, Namespace, Project string
	// Cluster tells charts and plugins its APIs and, if it is a [cluster.Versioner], its version.
	Cluster cluster.Cluster

	// Lookup is [helm.Options.Lookup] for every chart that is a source. It and a Spec's valuesFrom read Cluster.
	Lookup bool

	// FetchDependencies fetches what a source names outside itself: a chart's dependencies, values files by URL, a
	// kustomization's remote bases, files and charts, and Git submodules. Without it they are errors. With it, a URL that a
	// server names in a redirect or an index must pass Permissions and Credentials too, as those of a registry always must.
	FetchDependencies bool
	// MaxDependencies is the most dependencies that one source may have, at all depths together. The default is 100.
	//
	// A file or a chart from a Helm repository may have 32 MiB, and a commit or a layer 256 MiB.
	MaxDependencies int
	// Permissions, unless nil, is the project whose sourceRepos must permit each URL before it is contacted.
	Permissions *permissions.Policy
	// Credentials says how to reach a URL, or refuses it with an error. With FetchDependencies a repository's content
	// chooses the URL, so give credentials only for those that they belong to. It is asked on every Render and Resolve,
	// possibly concurrently, so credentials may rotate. The URL in its answer is ignored. A Helm repository, a file and a
	// registry, whose URL starts with oci://, use Username, Password, Token, CABundle, Proxy and Timeout.
	//
	// A registry tries the Token as a password and then, without a Username, as a bearer token. Its token service on
	// another host, except for Docker Hub's, gets only the credentials for oci:// and that host.
	Credentials func(ctx context.Context, repoURL string) (git.RepositoryOptions, error)
	// AllowLocal permits repositories on this machine's disk: paths and file:// URLs.
	AllowLocal bool
	// PlainHTTP lists the registries, as HOST or HOST:PORT, that are reached without TLS. "*" stands for all.
	PlainHTTP []string

	// SkipLinkedDirectories is as in [render.DirOptions]. It is what an Argo CD Application means by recurse.
	SkipLinkedDirectories bool

	// AllowMissingPath has a source render nothing if its revision lacks its path. It is for the older side of a comparison:
	// in a sync, a misspelt path would have the source's objects pruned.
	AllowMissingPath bool

	// LoadRestrictionsNone lets a kustomization name files outside its directory, within its repository.
	LoadRestrictionsNone bool
	// Isolate, unless nil, has Kustomize and Jsonnet run in a child process within these limits, and needs
	// [isolate.Main]. Without it Kustomize runs in this process, and Jsonnet is an error.
	Isolate *isolate.Limits

	// Plugins are the commands that a Spec, or a file that overrides one, may name.
	Plugins map[string]Command
	// HelmProgram is the path or name of Helm. The default is "helm", from PATH.
	HelmProgram string
	// Limits bounds a directory of manifests, and a plugin's input and output.
	Limits render.Limits

	// Cache is best shared by all applications. By default each Renderer has its own.
	Cache *Cache
	// ResolveEvery saves requests to the server: what a branch, tag or range resolved to is reused for this long, by the
	// requests' Time. A hard refresh always asks, and so does the default of zero. Every answer is kept in Cache.
	//
	// To act on a webhook, render once with zero: the renderers that share the Cache then get that answer.
	ResolveEvery time.Duration
}

// Command is a plugin: a program that prints manifests. It runs as [render.Command] does, in the source's directory
// within a copy of the repository. Its output is kept by revision, so it should not depend on the time.
//
// The copy fails if the repository has, anywhere, a submodule that is not fetched, a Git LFS pointer or a link that
// leaves it.
type Command struct {
	// Args is the program and its arguments. A relative path names a program in the repository.
	Args []string
	// Env is added to the variables that Argo CD gives a plugin, as "NAME=value", and wins over them.
	Env []string
	// Timeout is 90 seconds by default.
	Timeout time.Duration
}

// Renderer renders an application's sources as one. It is safe for concurrent use.
//
// Its revision is a commit id, a chart's version, an artifact's digest, or VERSION@DIGEST for a chart in a registry. Each
// dependency that can change, such as a branch, adds what it resolved to, as "~name.key=value". The revisions of several
// sources are joined with commas, as in [render.Join], including those of sources that are only a ref.
type Renderer struct {
	specs []Spec
	opts  Options
}

var _ interface {
	render.Renderer
	render.Resolver
} = (*Renderer)(nil)

// New checks the sources as [Validate] does, and against the options. It copies them, does no I/O and is cheap.
func New(specs []Spec, opts Options) (*Renderer, error) {
	errs := flatten(Validate(specs))
	for i, spec := range specs[:min(len(specs), maxSources)] {
		c := checker{source: i}
		c.require(opts.AllowLocal || spec.Chart != "" || spec.RepoURL == "" || !isLocal(spec.RepoURL),
			"repoURL", "is on the local disk, which is not allowed: give an https:// or SSH address")
		c.pluginExists(spec, opts)
		c.jsonnetIsOn(spec, opts)
		errs = append(errs, c.errs...)
	}
	if err := errors.Join(append(errs, opts.check())...); err != nil {
		return nil, err
	}
	if opts.Cache == nil {
		opts.Cache = NewCache(CacheOptions{})
	}
	opts.Plugins, opts.PlainHTTP = maps.Clone(opts.Plugins), slices.Clone(opts.PlainHTTP)
	return &Renderer{specs: copySpecs(specs), opts: opts}, nil
}

// Resolve returns the revision that Render would render. With [Options.FetchDependencies] it renders a chart or a
// kustomization that the cache does not know, to learn its dependencies, and leaves those out if that fails.
func (r *Renderer) Resolve(ctx context.Context, req render.Request) (string, error) {
	pins, revision, err := r.pin(ctx, req)
	if err != nil || !r.opts.FetchDependencies {
		return revision, err
	}
	result, err := r.eachSource(pins, (*job).resolvePinned).Render(ctx, render.Request{Time: req.Time, HardRefresh: req.HardRefresh, Upgrade: req.Upgrade})
	return result.Revision, err
}

// eachSource returns a Renderer that calls do with a job for each source, and joins the results.
func (r *Renderer) eachSource(pins []pin, do func(*job, context.Context, render.Request) (render.Result, error)) render.Renderer {
	parts := make([]render.Renderer, len(pins))
	for i, spec := range r.specs {
		parts[i] = render.Func(func(ctx context.Context, req render.Request) (render.Result, error) {
			return do(&job{spec: *spec.DeepCopy(), opts: r.opts, all: r.specs, pins: pins, pin: pins[i], gate: newGate(r.opts, req, pins[i])}, ctx, req)
		})
	}
	return render.Join(parts...)
}

// Render renders the request's revision, or else each source's TargetRevision.
func (r *Renderer) Render(ctx context.Context, req render.Request) (render.Result, error) {
	pins, revision, err := r.pin(ctx, req)
	if err != nil {
		return render.Result{}, err
	}
	req.Revision = revision
	result, err := r.eachSource(pins, (*job).renderPinned).Render(ctx, req)
	if err != nil {
		return render.Result{}, err
	}
	for _, p := range pins {
		for _, warning := range p.warnings {
			if !slices.Contains(result.Warnings, warning) { // Sources may share a revision.
				result.Warnings = append(result.Warnings, warning)
			}
		}
	}
	return result, nil
}

// localRenders is the size of Local's own cache: enough to keep a chart's random values while its files stay the same.
const localRenders = 4

// Local renders the directory spec.Path of fsys, by default its root, which it reads anew each time. The directory
// may refer to any file of fsys; [os.Root.FS] keeps symbolic links within one.
//
// The renderer has no revisions, and what its dependencies resolved to is in [render.Result.Pins]. The Spec needs no
// RepoURL, and can have no Chart and name no ref.
func Local(fsys fs.FS, spec Spec, opts Options) (render.Renderer, error) {
	if fsys == nil {
		return nil, errors.New("the file system is nil")
	}
	c := checker{}
	c.require(spec.Chart == "", "chart", "is in a Helm repository, not among local files")
	c.path(spec)
	c.options(spec)
	c.pluginExists(spec, opts)
	c.jsonnetIsOn(spec, opts)
	if err := errors.Join(append(c.errs, opts.check())...); err != nil {
		return nil, err
	}
	spec, opts.Plugins, opts.PlainHTTP = *spec.DeepCopy(), maps.Clone(opts.Plugins), slices.Clone(opts.PlainHTTP)
	if opts.Cache == nil {
		opts.Cache = NewCache(CacheOptions{MaxRenders: localRenders})
	}
	return render.Func(func(ctx context.Context, req render.Request) (render.Result, error) {
		_, pinned := revision.Cut(req.Pins)
		j := job{spec: *spec.DeepCopy(), opts: opts, files: fsys, gate: newGate(opts, req, pin{dependencies: pinned})}
		if err := j.prepare(ctx, req); err != nil {
			return render.Result{}, err
		}
		return j.renderLocal(ctx, req)
	}), nil
}

func (o Options) check() error {
	if strings.ContainsAny(o.App, `/\`) { // It becomes part of a file's name.
		return fmt.Errorf("the application's name %q has a slash", o.App)
	}
	return nil
}

func (c *checker) pluginExists(s Spec, opts Options) {
	if s.Plugin == nil || s.Plugin.Name == "" {
		return
	}
	_, exists := opts.Plugins[s.Plugin.Name]
	c.require(exists, "plugin.name", "%q is not among the configured plugins %q", s.Plugin.Name, slices.Sorted(maps.Keys(opts.Plugins)))
}

func flatten(err error) []error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return joined.Unwrap()
	}
	return []error{err}
}
