package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	gosync "sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/argocd/appset"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/source"
	"github.com/syncline-io/syncline/windows"
)

// contactTimeout is how long a cluster has for its first answer.
const contactTimeout = 15 * time.Second

// session is one run of the tool.
type session struct {
	env      environment
	flags    flags
	console  *console
	began    time.Time
	warnings []sync.Warning
	progress *progress
	// interruptible ends on a signal but not at --timeout, which an operation enforces itself.
	interruptible context.Context

	// isMember is set if the session is for one of the applications of --all. Its engine has then been made already.
	isMember bool
	// contents has the files of Argo CD's documents that have been read.
	contents fileContents
	// application is the Argo CD Application of --application. It is zero without that flag.
	application argocd.Application
	project     *argocd.Project
	registry    health.Registry
	// clusters are those of --clusters, for a single application.
	clusters []appset.Cluster

	// base and head are the sides of diff --base, and clone the working tree that they read --application from.
	base, head side
	clone      clone

	// specs are the sources in repositories, with the flags applied. localSpec has the Application's options for a local
	// directory, with the flags not applied yet.
	specs     []source.Spec
	localSpec source.Spec
	cache     *source.Cache
	// pins are the versions of dependencies that the resumed operation began with.
	pins        string
	secretFiles secretFiles
	// helperWarning warns of a missing credential helper. Renders find that out side by side.
	helperWarning gosync.Once
	desired       render.Result
	// asUpgrade renders the revision of desired as an upgrade.
	asUpgrade render.Func

	// target is the cluster, and server the address at which it was reached. Offline there is no address.
	target     cluster.Cluster
	server     string
	served     *cluster.Discovery
	checkpoint sync.CheckpointFunc
	// recordsPreSync is set while the history has yet to note the start of a PreSync hook, for --rollback-on-failure.
	recordsPreSync bool
	config         sync.Config
	engine         *sync.SyncContext
	// ledger is set for a rollback.
	ledger *autosync.Ledger
	// recorded is set once the operation's end has been recorded. historyID is its history entry, if it got one.
	recorded  bool
	historyID int64
}

func newSession(env environment) *session {
	return &session{
		env: env, console: newConsole(env), began: env.clock.Now(), contents: fileContents{}, cache: source.NewCache(source.CacheOptions{}),
	}
}

// perform runs a verb within --timeout.
func (s *session) perform(ctx context.Context, v verb) (report, error) {
	s.interruptible = ctx
	if timeout := s.flags.request.Timeout; timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	s.console.progressOnStderr = s.flags.output != outputText && s.flags.output != outputYAML
	s.progress = newProgress(s.console, s.env.clock, s.layoutOf(s.console.progressStream()), s.layoutOf(s.env.stderr))
	if err := s.readSides(ctx); err != nil {
		return report{}, explainUnavailable(ctx, err)
	}
	if s.flags.takesMany(v) {
		return s.performAll(ctx, v)
	}
	// The Application comes first, as --ignore adds to its rules.
	err := errors.Join(s.loadArgoCD(ctx, v), s.loadRules(ctx))
	if err == nil && v.hasSources {
		err = s.loadSources(ctx)
	}
	if err != nil {
		return report{}, explainUnavailable(ctx, err)
	}
	result, err := v.run(s, ctx)
	if err != nil && !result.started {
		err = explainUnavailable(ctx, err)
	}
	return result, err
}

// open connects to the cluster, makes the engine, and renders the latest manifests.
func (s *session) open(ctx context.Context) error {
	if s.isMember {
		return nil
	}
	if err := s.connect(ctx); err != nil {
		return err
	}
	return s.load(ctx, "")
}

// load renders a revision and resolves --resource against its objects. It needs the cluster, which a chart may read.
func (s *session) load(ctx context.Context, revision string) (err error) {
	if err := s.readInput(ctx, revision); err != nil {
		return err
	}
	if err := s.furnishOffline(); err != nil {
		return err
	}
	s.flags.request.Resources, err = s.resolveResources(s.served)
	return err
}

// connect makes the engine and checks that the cluster answers. The engine has no manifests yet.
func (s *session) connect(ctx context.Context) error {
	if s.flags.offline {
		s.identifyCluster(inCluster)
		return s.contact(ctx, fake.New(fake.Config{Clock: s.env.clock}))
	}
	to := s.env.destination(s.flags.kubeconfig, s.flags.context)
	target, err := to.cluster(s.serverWarns)
	if err == nil && s.flags.app.Namespace == "" {
		s.flags.app.Namespace, err = to.namespace()
	}
	var reached permissions.Cluster
	if err == nil {
		reached, err = to.identity()
	}
	if err == nil {
		err = s.checkDestination(to, reached)
	}
	if err != nil {
		return &sync.Error{Layer: layerCluster, Code: sync.ErrInvalidInput, Err: err}
	}
	s.server = reached.Server
	s.identifyCluster(reached)
	return s.contact(ctx, target)
}

func (s *session) serverWarns(text string) {
	if s.flags.verbose {
		s.console.note("warning: the server says: " + text)
	}
}

// furnishOffline gives the in-memory cluster the namespaces that the sync does not create.
func (s *session) furnishOffline() error {
	target, inMemory := s.target.(*fake.Cluster)
	if !inMemory || !s.flags.offline {
		return nil
	}
	app := s.flags.app
	for _, name := range []string{app.Namespace, cmp.Or(app.InventoryNamespace, app.Namespace)} {
		key := cluster.Key{Kind: "Namespace", Name: name}
		defined := slices.ContainsFunc(s.desired.Manifests, func(m render.Manifest) bool {
			return m.Object.GetName() == name && cluster.KeyOf(m.Object).GroupKind() == key.GroupKind()
		})
		if defined || name == app.Namespace && s.flags.createsNamespace() || target.Object(key) != nil {
			continue
		}
		if err := target.Add(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) makeEngine(target cluster.Cluster) (err error) {
	s.target = target
	s.flags.app.Namespace = cmp.Or(s.flags.app.Namespace, metav1.NamespaceDefault)
	if len(s.flags.namespaceLabels)+len(s.flags.namespaceAnnotations) > 0 && !s.flags.createsNamespace() {
		s.warn(sync.Warning{Message: "--namespace-label and --namespace-annotation have no effect without --option CreateNamespace=true"})
	}
	config := s.baseConfig()
	config.Cluster, config.OnEvent, config.Checkpoint = target, s.progress.show, s.checkpoint
	config.Renderer = render.Func(func(ctx context.Context, req render.Request) (render.Result, error) {
		if req.Upgrade && s.asUpgrade != nil {
			return s.asUpgrade(ctx, req)
		}
		return s.desired, nil
	})
	if s.project != nil {
		config.Project, config.Windows = &s.project.Permissions, s.project.Windows
		app := config.App
		s.warnOfHalfKnownCluster(windows.Target{Application: app.Name, Namespace: app.Namespace, ClusterName: app.DestinationCluster.Name, ClusterServer: app.DestinationCluster.Server})
	}
	s.config = config
	s.engine, err = sync.NewSyncContext(config)
	return err
}

// baseConfig returns the part of the engine's configuration that comes from the flags alone.
func (s *session) baseConfig() sync.Config {
	return sync.Config{
		App:          s.flags.app,
		Clock:        s.env.clock,
		Logger:       s.logger(),
		FieldManager: s.flags.fieldManager,
		Health:       s.registry,
		SettleTime:   s.flags.patience("settle-time", s.flags.settleTime),
		GraceTime:    s.flags.patience("grace-time", s.flags.graceTime),

		KnownTypes:           s.flags.knownTypes,
		SensitiveAnnotations: s.flags.sensitiveAnnotations,
	}
}

// contact makes the engine, which validates the settings, and then checks that the cluster answers a discovery request. The
// Cluster caches the answer, which the engine needs too.
func (s *session) contact(ctx context.Context, target cluster.Cluster) (err error) {
	if err := s.makeEngine(target); err != nil {
		return err
	}
	s.served, err = firstAnswer(ctx, target)
	return err
}

func firstAnswer(ctx context.Context, target cluster.Cluster) (*cluster.Discovery, error) {
	ctx, cancel := context.WithTimeout(ctx, contactTimeout)
	defer cancel()
	served, err := target.Discover(ctx, cluster.DiscoverRequest{})
	switch {
	case err == nil, errors.Is(context.Cause(ctx), errInterrupted):
		return served, err
	case ctx.Err() != nil:
		err = errors.New("the server did not answer in time")
	}
	return nil, &sync.Error{Layer: layerCluster, Code: sync.ErrUnavailable, Err: fmt.Errorf("cannot use the cluster: %w", err)}
}

func (s *session) logger() logr.Logger {
	if !s.flags.verbose {
		return logr.Discard()
	}
	return funcr.New(func(_, line string) { s.console.note(line) }, funcr.Options{Verbosity: 1, LogTimestamp: true})
}

// warn shows warnings at once, and keeps them for the JSON document.
func (s *session) warn(warnings ...sync.Warning) {
	for _, warning := range s.layoutOf(s.env.stderr).warningLines(warnings) {
		s.console.warn(warning)
	}
	s.warnings = append(s.warnings, warnings...)
}
