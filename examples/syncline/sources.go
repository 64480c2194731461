package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/internal/renderscope"
	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/autosync/recorded"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/source"
)

// loadSources settles what is rendered, from the Application's sources and the flags. It contacts nothing.
func (s *session) loadSources(ctx context.Context) error {
	f := &s.flags
	s.warn(f.source.warnings()...)
	if file := f.source.inlineValuesFile; file != "" {
		data, err := unlessCancelled(ctx, func() ([]byte, error) { return readFileUpTo(file, render.DefaultMaxFileSize) })
		if ctx.Err() != nil {
			return abandoned(ctx, file)
		}
		if err != nil {
			// A name with these characters is probably the values themselves, which may be secret.
			return badFile(choose(file, "the FILE of --inline-values", strings.ContainsAny(file, ":=")), err)
		}
		f.source.inlineValues = string(data)
	}
	return s.applySourceFlags()
}

func (s *session) applySourceFlags() (err error) {
	switch f := &s.flags; {
	case f.isRemote():
		s.specs, err = f.remoteSpecs(s.application.Sources)
		f.app.Repositories = source.Repositories(s.specs)
	case f.path != "":
		s.localSpec, err = s.standIn()
	}
	return err
}

// standIn returns the options with which a local PATH takes the place of the Application's sources. A file or a pipe
// is taken to be what Helm or the like has rendered.
func (s *session) standIn() (source.Spec, error) {
	f, app := &s.flags, s.application
	specs := slices.DeleteFunc(slices.Clone(app.Sources), onlyLends)
	if len(specs) > 1 {
		s.warn(applicationWarning(app, fmt.Sprintf("spec.sources: %s must have the manifests of all %d", s.inputName(), len(specs))))
	}
	if f.path == "-" || !isDirectory(f.path) {
		if tools := f.toolFlags(); len(tools) > 0 {
			return source.Spec{}, usageError("--%s needs a directory as PATH, and %s is none", tools[0], s.inputName())
		}
		if slices.ContainsFunc(specs, needsTool) {
			s.warn(applicationWarning(app, fmt.Sprintf("its source needs a tool, and %s is taken to be rendered already", s.inputName())))
		}
		return source.Spec{}, nil
	}
	var options source.Spec
	for i, spec := range specs {
		own := source.Spec{Directory: spec.Directory, Helm: spec.Helm, Kustomize: spec.Kustomize, Plugin: spec.Plugin}
		if i > 0 && !reflect.DeepEqual(f.overridden(own, literal), f.overridden(options, literal)) {
			return options, usageError("the Application's sources have different options, so one directory cannot stand for them: leave out PATH")
		}
		options = own
	}
	return options, nil
}

// sourceOptions returns the options for rendering sources, from the flags and the cluster that has been reached.
func (s *session) sourceOptions() source.Options {
	app := s.flags.app
	return s.withBuilds(source.Options{
		App: cmp.Or(app.ArgoCD.Instance, app.Name), Namespace: app.Namespace, Project: s.application.Project,
		Cluster: s.target, Lookup: s.flags.source.lookup, Credentials: s.credentials, AllowLocal: true, Plugins: s.plugins(), Cache: s.cache,
		SkipLinkedDirectories: s.flags.applicationFile != "",
		FetchDependencies:     s.flags.source.fetch, Permissions: s.permissions(), PlainHTTP: s.flags.credentials.plainHTTP,
	})
}

// permissions returns the project's policy, or nil without a project. An invalid project permits nothing,
// and the engine reports it.
func (s *session) permissions() *permissions.Policy {
	if s.project == nil {
		return nil
	}
	policy, err := permissions.Compile(s.project.Permissions)
	return choose(policy, &permissions.Policy{}, err != nil)
}

// renderScope returns the project's limits for a render that the tool starts itself. The engine sets the
// same for its renders.
func (s *session) renderScope() renderscope.Scope {
	return renderscope.Scope{Project: s.permissions(), Cluster: s.flags.app.DestinationCluster, Namespace: s.flags.app.Namespace}
}

// readsCluster reports whether a chart may take values from live objects.
func (s *session) readsCluster() bool {
	return s.flags.source.lookup || slices.ContainsFunc(s.application.Sources, func(spec source.Spec) bool {
		return spec.Helm != nil && len(spec.Helm.ValuesFrom) > 0
	})
}

// plugins registers the command of --plugin under its program's name, and under the first plugin name that
// a source asks for.
func (s *session) plugins() map[string]source.Command {
	given := s.flags.source
	if given.plugin == "" {
		return nil
	}
	command := source.Command{Args: append([]string{given.plugin}, given.pluginArgs...)}
	for _, name := range given.pluginEnv {
		command.Env = append(command.Env, name+"="+s.env.getenv(name))
	}
	plugins := map[string]source.Command{filepath.Base(given.plugin): command}
	if i := slices.IndexFunc(s.application.Sources, func(spec source.Spec) bool { return spec.Plugin != nil }); i >= 0 {
		plugins[cmp.Or(s.application.Sources[i].Plugin.Name, filepath.Base(given.plugin))] = command
	}
	return plugins
}

// renderer returns the Renderer of the source. It reads the source again for every render, unless the source is a pipe.
func (s *session) renderer(ctx context.Context) (render.Renderer, error) {
	if !s.flags.isRemote() {
		return s.localRenderer(), nil
	}
	// The engine has no manifests yet, so this only checks that the project permits the repositories.
	if _, _, err := s.engine.Manifests(ctx); errors.Is(err, sync.ErrNotPermitted) {
		return nil, err
	}
	return s.remoteRenderer(s.specs, s.sourceOptions())
}

func (s *session) remoteRenderer(specs []source.Spec, options source.Options) (render.Renderer, error) {
	renderer, err := source.New(specs, options)
	if err != nil {
		return nil, sourceError(err)
	}
	if s.flags.source.hardRefresh {
		return uncached{renderer}, nil
	}
	return renderer, nil
}

func sourceError(err error) error {
	return &sync.Error{Layer: sync.LayerRender, Code: sync.ErrInvalidInput, Err: errors.Join(sourceFaults(err)...)}
}

// sourceFaults splits an error into its parts, and rewords those about a source's path or plugin in terms
// of PATH and --plugin.
func sourceFaults(err error) (errs []error) {
	for _, part := range parts(err) {
		if fault, ok := errors.AsType[*source.FieldError](part); ok && fault.Field == "plugin.name" {
			part = fmt.Errorf("%w: give its program by --plugin", part)
		} else if ok && fault.Field == "path" {
			part = fmt.Errorf("PATH %w", fault.Err)
		}
		errs = append(errs, part)
	}
	return errs
}

// uncached makes every render a hard refresh, and still resolves revisions.
type uncached struct{ *source.Renderer }

func (u uncached) Render(ctx context.Context, req render.Request) (render.Result, error) {
	req.HardRefresh = true
	return u.Renderer.Render(ctx, req)
}

// recordedSource returns what the history keeps of the source. A local directory cannot be rendered again from the history,
// so its secret values are not kept.
func (s *session) recordedSource() (autosync.Source, error) {
	switch path := s.flags.path; {
	case s.flags.isRemote():
		return recorded.Source(s.specs)
	case path != "-" && isDirectory(path):
		spec := s.flags.overridden(s.localSpec, literal)
		spec.Path = filepath.ToSlash(path)
		whole, err := recorded.Source([]source.Spec{spec})
		return autosync.Source{Parameters: whole.Parameters}, err
	default:
		return autosync.Source{}, nil
	}
}
