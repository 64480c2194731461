package argocd

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/source"
)

const defaultControlPlane = "argocd"

// Options holds what Argo CD keeps outside the two documents.
type Options struct {
	// ControlPlaneNamespace is where Argo CD runs. The default is "argocd".
	ControlPlaneNamespace string
	// InstallationID and TrackingLabel are installationID and application.instanceLabelKey in Argo CD's settings.
	InstallationID string
	TrackingLabel  string
	// Cluster completes the destination, which has only one of name and server, so that rules which use the other
	// match too. It must not contradict the destination.
	Cluster permissions.Cluster
	// Source has the credentials, plugins and cache for the Renderer. Its App, Namespace, Project and
	// SkipLinkedDirectories are filled in, its Permissions if there is a project, and its Cluster unless it has one.
	Source source.Options
}

// Setup is an application that is ready for [sync.NewSyncContext].
type Setup struct {
	Config sync.Config
	// Request has the Prune and AllowEmpty of the automated policy, if that is on.
	Request sync.Request
	// Warnings has those of both documents, and those about how they fit together.
	Warnings []string
	// Source is [Options.Source] as it was filled in, for [source.Local].
	Source source.Options

	loop autosync.Config
}

// Autosync returns the configuration of a loop or a ledger for s.Config, with the Application's policy and history
// limit. If [Configure] made the Renderer, the history also records the sources, and a rollback restores them as far
// as the project still permits their repositories.
func (s Setup) Autosync() autosync.Config {
	config := s.loop
	config.Sync = s.Config
	return config
}

// Configure returns base with the application's settings and, unless project is nil, with the project's permissions
// and windows in place of its own.
//
// Of base.App it keeps what no document can say: InventoryNamespace, Adopt and AdoptNamespaces, and Namespace if the
// destination has none.
//
// Unless base has a Renderer, Configure builds one from the Application's sources. In that case set base.Cluster first, as
// charts and plugins are told what the cluster serves. Only in that case is it an error if a source needs something that is
// not available, such as Jsonnet.
func Configure(base sync.Config, app Application, project *Project, opts Options) (Setup, error) {
	setup := Setup{Config: base, Source: opts.Source, Warnings: slices.Concat(app.Warnings, app.doubts(project, opts))}
	setup.Config.App = app.completed(base.App, opts)
	errs := app.conflicts(opts)
	if project != nil {
		errs = append(errs, app.checkMembership(project, opts))
		permitted := project.Permissions
		setup.Config.Project, setup.Config.Windows = &permitted, project.Windows
		setup.Warnings = append(setup.Warnings, project.Warnings...)
		setup.Source.Permissions = compiled(permitted)
	}
	setup.Source.App, setup.Source.Namespace = setup.Config.App.ArgoCD.Instance, setup.Config.App.Namespace
	setup.Source.Project, setup.Source.SkipLinkedDirectories = app.Project, true
	if setup.Source.Cluster == nil {
		setup.Source.Cluster = base.Cluster
	}
	setup.loop = autosync.Config{Policy: *app.Policy.DeepCopy(), HistoryLimit: app.HistoryLimit}
	if base.Renderer == nil {
		errs = append(errs, setup.addRenderer(app)...)
	}
	if err := errors.Join(errs...); err != nil {
		return Setup{}, err
	}
	if !app.Policy.Paused {
		setup.Request = sync.Request{Prune: app.Policy.Prune, AllowEmpty: app.Policy.AllowEmpty}
	}
	return setup, nil
}

// compiled returns a project's policy. An invalid project gets one that permits nothing, and [sync.NewSyncContext] reports
// the error.
func compiled(project permissions.Project) *permissions.Policy {
	policy, err := permissions.Compile(project)
	if err != nil {
		return &permissions.Policy{}
	}
	return policy
}

func (a Application) completed(base sync.App, opts Options) sync.App {
	app := a.App
	app.Namespace = cmp.Or(app.Namespace, base.Namespace)
	app.InventoryNamespace, app.Adopt, app.AdoptNamespaces = base.InventoryNamespace, base.Adopt, base.AdoptNamespaces
	app.Options = slices.Clone(app.Options)
	app.DestinationCluster = permissions.Cluster{
		Name:    cmp.Or(app.DestinationCluster.Name, opts.Cluster.Name),
		Server:  cmp.Or(app.DestinationCluster.Server, opts.Cluster.Server),
		Project: opts.Cluster.Project,
	}
	app.Repositories = source.Repositories(a.Sources)
	app.ArgoCD = sync.ArgoCD{Instance: app.Name, InstallationID: opts.InstallationID, TrackingLabel: opts.TrackingLabel}
	if a.outsideControlPlane(opts) {
		app.ArgoCD.Instance = a.Namespace + "_" + app.Name
	}
	return app
}

func (a Application) outsideControlPlane(opts Options) bool {
	return a.Namespace != "" && a.Namespace != cmp.Or(opts.ControlPlaneNamespace, defaultControlPlane)
}

// conflicts returns an error for each way in which the Application's destination contradicts Options.Cluster.
func (a Application) conflicts(opts Options) (errs []error) {
	differ := func(x, y string) bool {
		return x != "" && y != "" && strings.TrimRight(x, "/") != strings.TrimRight(y, "/")
	}
	if differ(a.App.DestinationCluster.Name, opts.Cluster.Name) {
		errs = append(errs, a.errorAt("spec.destination.name", "is %q, but the cluster is %q", a.App.DestinationCluster.Name, opts.Cluster.Name))
	}
	if differ(a.App.DestinationCluster.Server, opts.Cluster.Server) {
		errs = append(errs, a.errorAt("spec.destination.server", "is not the server that was given for the cluster"))
	}
	return errs
}

func (a Application) checkMembership(project *Project, opts Options) error {
	name := project.Permissions.Name
	if a.Project != name {
		return a.errorAt("spec.project", "is %q, but the project that was given is %q", a.Project, name)
	}
	admits := func(pattern string) bool {
		matches, err := namespaceMatcher(pattern)
		return err == nil && matches(a.Namespace)
	}
	if a.outsideControlPlane(opts) && !slices.ContainsFunc(project.SourceNamespaces, admits) {
		return a.errorAt("metadata.namespace", "%q is neither the control-plane namespace %q nor among the sourceNamespaces of project %q",
			a.Namespace, cmp.Or(opts.ControlPlaneNamespace, defaultControlPlane), name)
	}
	return nil
}

// doubts warns about a project or a control-plane namespace that the caller may have forgotten to give.
func (a Application) doubts(project *Project, opts Options) (warnings []string) {
	if project != nil {
		return nil
	}
	if a.Project != defaultProject {
		warnings = append(warnings,
			a.errorAt("spec.project", "project %q was not given, so its permissions and windows do not apply", a.Project).Error())
	}
	if opts.ControlPlaneNamespace == "" && a.outsideControlPlane(opts) {
		warnings = append(warnings, a.errorAt("metadata.namespace",
			"Argo CD's marks are expected to say %s_%s: if Argo CD runs in %[1]q, give that as the control-plane namespace",
			a.Namespace, a.App.Name).Error())
	}
	return warnings
}

func (a Application) errorAt(at field, format string, args ...any) error {
	return &render.Error{Origin: a.Origin, Err: fmt.Errorf("%s/%s: %s: %w", KindApplication, a.App.Name, at, fmt.Errorf(format, args...))}
}
