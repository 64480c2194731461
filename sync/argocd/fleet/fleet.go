// Package fleet finds, syncs and follows all the applications that a collection of Argo CD's documents gives: the
// Applications, those of the ApplicationSets, and those that any of them renders in turn, each with its project.
//
// [Fleet.List] names those of the documents, and [Fleet.Render] returns the whole [Tree] with its manifests, with or
// without clusters. [Tree.Sync] syncs it once, and [Fleet.Run] keeps it synced as applications come and go.
// Applications, ApplicationSets and AppProjects are never sent to a cluster, and an object that moves from one application
// to another is not pruned on its way.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	gosync "sync"
	"sync/atomic"
	"time"

	"k8s.io/utils/clock"

	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/argocd/appset"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/source"
)

// The limits of a [Tree].
const (
	// MaxApplications is the most applications that a Tree may have.
	MaxApplications = 10000
	// MaxDepth is the longest chain of applications in which each renders the next.
	MaxDepth = 16
)

// LayerApplication is the layer of errors in the documents, and in how they fit together.
const LayerApplication sync.Layer = "application"

const (
	defaultConcurrency = 8
	defaultInterval    = 3 * time.Minute
)

// Config configures a [Fleet]. Only Documents is required.
type Config struct {
	// Documents returns the Applications, ApplicationSets and AppProjects to begin with. It is called for each Tree.
	Documents func(ctx context.Context) ([]argocd.Document, error)
	// GlobalProjects are merged into every project.
	GlobalProjects []argocd.Project
	// Clusters stand for Argo CD's cluster Secrets. ApplicationSets generate from them, and they pair the
	// names and servers of destinations.
	Clusters []appset.Cluster
	// Connect connects to a destination. It is called for each destination only until it succeeds. Without it, applications
	// can only be listed and rendered. [Contexts.Connect] makes a ConnectFunc from a kubeconfig.
	Connect ConnectFunc

	// Sync and Options are the base of every application, as for [argocd.Configure]. Sync's Cluster and Renderer and
	// the Cluster of Options are not used. All applications share the cache of Options.Source, or else a new one.
	Sync    sync.Config
	Options argocd.Options
	// Adjust may change an application's configuration before it is rendered, or refuse it. Calls may overlap.
	Adjust func(app argocd.Application, config *autosync.Config) error
	// Replace substitutes a revision for a branch, in all sources and Git generators.
	Replace Replacement

	// Concurrency is the most applications that are rendered, compared or written at a time by a Tree. The default is 8.
	Concurrency int
	// Interval is the time between the polls of Run and of its loops. The default is 3 minutes.
	Interval time.Duration
	// OnEvent receives what Run and its loops see and decide. Calls do not overlap.
	OnEvent func(Event)
}

// Fleet is all the applications that a collection of Argo CD's documents defines. It is safe for concurrent use.
type Fleet struct {
	cfg          Config
	clusters     clusters
	destinations memo[Wanted, Destination]
	// refresh has a token while a poll is wanted.
	refresh chan struct{}
	running atomic.Bool

	mu gosync.Mutex
	// defined has the name of every project that any Tree has had, so that removing an AppProject cannot lift its limits.
	defined map[string]bool
}

// New checks cfg and fills in its defaults. It makes no request.
func New(cfg Config) (*Fleet, error) {
	if cfg.Documents == nil {
		return nil, invalid(errors.New("Config.Documents is required"))
	}
	var known clusters
	for _, c := range cfg.Clusters {
		known = append(known, permissions.Cluster{Name: c.Name, Server: c.Server, Project: c.Project})
	}
	cfg.Concurrency, cfg.Interval = cmp.Or(max(cfg.Concurrency, 0), defaultConcurrency), cmp.Or(max(cfg.Interval, 0), defaultInterval)
	cfg.Sync.Cluster, cfg.Sync.Renderer = nil, nil
	if cfg.Sync.Clock == nil {
		cfg.Sync.Clock = clock.RealClock{}
	}
	if cfg.Options.Source.Cache == nil {
		cfg.Options.Source.Cache = source.NewCache(source.CacheOptions{})
	}
	return &Fleet{cfg: cfg, clusters: known, refresh: make(chan struct{}, 1), defined: map[string]bool{}}, nil
}

// List returns the Applications among the documents, and those that the ApplicationSets generate. It
// renders no application and contacts no cluster, unless [Fleet.Branches] must do so for [Config.Replace].
func (f *Fleet) List(ctx context.Context) (*Tree, error) { return f.survey(ctx, false) }

// Render returns every application with its manifests. It renders them side by side, and all sources that follow one
// branch get the same commit.
//
// A problem with one application is in that application's Err. The returned error concerns the whole: documents that cannot
// be read, a cycle, a repeated name, or a limit.
func (f *Fleet) Render(ctx context.Context) (*Tree, error) { return f.survey(ctx, true) }

// Tree is the applications at one moment.
type Tree struct {
	// Apps lists the applications, each after the applications that it waits for.
	Apps []*App
	// Warnings has the warnings that concern no single application.
	Warnings []sync.Warning

	concurrency int
}

// App is one application of a [Tree].
type App struct {
	// Name is the Application's name. An ApplicationSet that could not be expanded appears in place of its applications,
	// with the name "ApplicationSet/NAME".
	Name string
	// Parent names the application that renders this one, and Set the ApplicationSet that generates it. Either may be empty.
	Parent, Set string
	// Wave is the sync wave of the Application, or of the ApplicationSet that generates it.
	Wave int
	// After names the applications that must have been synced before it. They may wait for others in turn.
	After []string

	// Document is the Application as it is written or generated, and Application what has been read of it.
	Document    argocd.Document
	Application argocd.Application
	// Config is the application's configuration. Its Renderer withholds Applications, ApplicationSets and AppProjects, and
	// renders the revision of Rendered unless asked for another. Config and Rendered are zero after [Fleet.List].
	Config autosync.Config
	// Rendered has the application's own objects. The values of Secrets are not masked.
	Rendered render.Result

	Warnings []sync.Warning
	// Err says why the application cannot be used. It holds [*sync.Error] values.
	Err error

	parent *App
	place  place
	// documents are the Applications, ApplicationSets and AppProjects that the application renders. members are the child
	// applications that those documents define.
	documents []argocd.Document
	members   []*App
	// awaited is set if a later wave waits for its objects to be healthy.
	awaited bool
	// remote is [Destination.Remote]. site identifies the application's cluster by its server, or else by its name.
	remote bool
	site   string
	// owners says which application renders each object of the cluster. callerKeeps is the caller's own
	// [sync.Config.Keep]. Either may be nil.
	owners      owners
	callerKeeps func(cluster.Key) string
	// project is the application's AppProject, or nil if none is defined. latest renders the latest revision with nothing
	// withheld, and is nil until the application has been configured.
	project *argocd.Project
	latest  render.Renderer
	// renderAgain retries the application's render. It is set only if the render has failed.
	renderAgain func(context.Context) error
}

// Each calls do for the applications that have no Err, side by side and in no order, and waits for all calls.
func (t *Tree) Each(do func(app *App)) {
	inParallel(t.concurrency, t.Apps, func(app *App) {
		if app.Err == nil {
			do(app)
		}
	})
}

// hasOnlyMembers reports whether the application renders Argo CD's documents and no objects of its own.
func (a *App) hasOnlyMembers() bool { return len(a.documents) > 0 && len(a.Rendered.Manifests) == 0 }

func (a *App) warn(messages ...string) {
	for _, message := range messages {
		a.Warnings = append(a.Warnings, sync.Warning{Message: message})
	}
}

func inParallel[T any](limit int, items []T, do func(T)) {
	slots := make(chan struct{}, cmp.Or(limit, defaultConcurrency))
	var all gosync.WaitGroup
	for _, item := range items {
		slots <- struct{}{}
		all.Go(func() {
			defer func() { <-slots }()
			do(item)
		})
	}
	all.Wait()
}

// memo works out a value once for each key, however many ask at a time. A failure is kept until it is forgotten.
type memo[K comparable, V any] struct {
	mu      gosync.Mutex
	answers map[K]func() (V, error)
	failed  []K
}

func (m *memo[K, V]) get(key K, work func() (V, error)) (V, error) {
	m.mu.Lock()
	if m.answers == nil {
		m.answers = map[K]func() (V, error){}
	}
	answer, known := m.answers[key]
	if !known {
		answer = gosync.OnceValues(func() (V, error) {
			value, err := work()
			if err != nil {
				m.mu.Lock()
				defer m.mu.Unlock()
				m.failed = append(m.failed, key)
			}
			return value, err
		})
		m.answers[key] = answer
	}
	m.mu.Unlock()
	return answer()
}

func (m *memo[K, V]) forgetFailures() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, key := range m.failed {
		delete(m.answers, key)
	}
	m.failed = nil
}

func invalid(err error) error {
	return &sync.Error{Layer: LayerApplication, Code: sync.ErrInvalidInput, Err: err}
}

// classified gives an error a layer and a code, unless it has them.
func classified(layer sync.Layer, err error) error {
	if err == nil || len(sync.Errors(err)) > 0 {
		return err
	}
	if _, denied := errors.AsType[*permissions.Denial](err); denied {
		return forbidden(err)
	}
	return &sync.Error{Layer: layer, Code: sync.ErrInvalidInput, Err: err}
}

func forbidden(err error) error {
	return &sync.Error{Layer: sync.LayerPermission, Code: sync.ErrNotPermitted, Err: err}
}

// faultIn names a document in an error.
func faultIn(doc argocd.Document, format string, args ...any) error {
	return &render.Error{Origin: doc.Origin, Err: fmt.Errorf("%s/%s: %w", doc.Kind(), doc.Object.GetName(), fmt.Errorf(format, args...))}
}
