package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"
	gosync "sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	eventsv1 "k8s.io/client-go/kubernetes/typed/events/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/cache"
	"github.com/syncline-io/syncline/sync/cluster/kube"
)

const (
	// atOnce is the shortest RequeueAfter, as zero means never.
	atOnce = time.Millisecond
	// cacheLag is the time that the manager's cache gets to catch up with the server.
	cacheLag = 50 * time.Millisecond
	// passTimeout bounds the engine's work in one reconcile. A step that is cut short keeps its progress.
	passTimeout = 5 * time.Minute
	// renewEvery is the longest pause between the steps of an operation. Its claim lapses after 30 seconds.
	renewEvery = 10 * time.Second
)

// Options apply to every resource of a kind. The zero value suits a namespaced kind.
type Options struct {
	// SyncOptions are sync options for all objects, such as "RestartOnChange=true".
	SyncOptions []string
	// Namespace holds the inventories of a cluster-scoped kind, and its objects that name no namespace. It is
	// required for such a kind.
	Namespace string
	// Workers is the number of resources that are reconciled at once. The default is 8.
	Workers int
	// Interval is the time between comparisons when nothing happens. The default is 10 minutes.
	Interval time.Duration
	// TerminatedIsFailed reports an operation that is ended to make way for another as Failed, and not as Superseded.
	TerminatedIsFailed bool

	// Cluster receives the objects. The default is the manager's, behind a cache that all resources of the kind share.
	// In another cluster the resource cannot own them: have [App.Configure] set the Config's App.Owner.Remote.
	Cluster cluster.Cluster
	// Recorder receives the Kubernetes events. The default writes them to the API group events.k8s.io.
	Recorder events.EventRecorder
	// Clock is the source of time. The default is the system's.
	Clock clock.Clock
}

// Syncer looks after the objects of the resources of one kind, for a reconciler of your own. It is safe for concurrent
// use, but not for the same resource, which a controller never reconciles twice at once.
type Syncer struct {
	mgr     manager.Manager
	kind    kind
	options Options
	client  client.Client
	// server reads past the manager's cache.
	server  client.Reader
	metrics *metrics
	// ownCache and ownEvents are the defaults that New makes. Each is nil if the Options give a Cluster or a Recorder.
	ownCache  *cache.Cluster
	ownEvents events.EventSink

	// orphaning has the UID, by key, of each resource that was seen being deleted with the propagation policy Orphan.
	orphaning gosync.Map

	mu       gosync.Mutex
	sessions map[types.NamespacedName]*session
	// running has the controller's context, queue and recorder. It is nil until the controller has started the Source.
	running *running
}

// running is what a Syncer has while its controller runs.
type running struct {
	ctx      context.Context
	queue    workqueue.TypedDelayingInterface[reconcile.Request]
	recorder events.EventRecorder
}

// New returns the Syncer for the resources of one kind, such as &Database{}. It makes no request. Build your controller
// from [Syncer.Controller], or have it watch [Syncer.Source].
func New(mgr manager.Manager, kind client.Object, options Options) (*Syncer, error) {
	k, kindErr := kindOf(kind, mgr.GetScheme())
	series, metricsErr := sharedMetrics()
	if err := errors.Join(kindErr, options.check(), metricsErr); err != nil {
		return nil, fmt.Errorf("setting up the operator: %w", err)
	}
	s := &Syncer{
		mgr: mgr, kind: k, client: mgr.GetClient(), server: mgr.GetAPIReader(), metrics: series,
		sessions: map[types.NamespacedName]*session{},
	}
	if options.Cluster == nil {
		direct, err := kube.New(mgr.GetConfig(), kube.Options{})
		if err != nil {
			return nil, err
		}
		s.ownCache = cache.New(direct, cache.Options{Logger: mgr.GetLogger()})
		options.Cluster = s.ownCache
	}
	if options.Recorder == nil {
		api, err := eventsv1.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
		if err != nil {
			return nil, err
		}
		s.ownEvents = &events.EventSinkImpl{Interface: api}
	}
	if options.Clock == nil {
		options.Clock = clock.RealClock{}
	}
	options.Workers, options.Interval = cmp.Or(options.Workers, 8), cmp.Or(options.Interval, 10*time.Minute)
	s.options = options
	return s, nil
}

func (o Options) check() error {
	set, err := options.ParseApplication(o.SyncOptions)
	if warnings := set.Warnings(); len(warnings) > 0 { // unlike a manifest's, these options must be spelt right
		err = errors.Join(err, errors.New(strings.Join(warnings, "; ")))
	}
	if o.Workers < 0 || o.Interval < 0 {
		err = errors.Join(err, errors.New("the options Workers and Interval must not be negative"))
	}
	return err
}

// Controller returns a builder for the kind's controller, with the [Syncer.Source], the workers, and a back-off of at
// most a minute. Changes to a resource's status alone do not wake it. Add your own watches, and complete it.
//
// In controller-runtime, builder.WithPredicates among the options replaces that filter, and the builder's WithOptions
// replaces the workers and the back-off. So add a filter with WithEventFilter, and set a timeout in the manager's options.
func (s *Syncer) Controller(options ...builder.ForOption) *builder.Builder {
	return builder.ControllerManagedBy(s.mgr).
		For(s.kind.empty(), append([]builder.ForOption{builder.WithPredicates(s.byAuthors())}, options...)...).
		WatchesRawSource(s.Source()).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: s.options.Workers,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](250*time.Millisecond, time.Minute),
		})
}

// byAuthors is a predicate that ignores changes to the status alone, so that the controller's own writes do not wake it. A
// deletion passes it, because it changes the generation.
func (s *Syncer) byAuthors() predicate.Predicate {
	finalizer := s.kind.qualified(finalizerName)
	return predicate.Funcs{UpdateFunc: func(update event.UpdateEvent) bool {
		before, now := update.ObjectOld, update.ObjectNew
		return s.seesOrphaning(update) ||
			before.GetUID() != now.GetUID() || // an informer that lists again tells of a recreated resource as an update
			before.GetGeneration() != now.GetGeneration() ||
			!maps.Equal(before.GetAnnotations(), now.GetAnnotations()) || !maps.Equal(before.GetLabels(), now.GetLabels()) ||
			controllerutil.ContainsFinalizer(before, finalizer) && !controllerutil.ContainsFinalizer(now, finalizer) // as by "kubectl replace"
	}}
}

// Source queues a resource when one of its objects changes. The Syncer's watches end when its controller stops.
func (s *Syncer) Source() source.Source {
	return source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		started := &running{ctx: ctx, queue: queue, recorder: s.options.Recorder}
		if s.ownEvents != nil {
			broadcaster := events.NewBroadcaster(s.ownEvents)
			if err := broadcaster.StartRecordingToSinkWithContext(ctx); err != nil {
				return err
			}
			context.AfterFunc(ctx, broadcaster.Shutdown) // not sooner, as a broadcaster that is shut down refuses to start
			started.recorder = broadcaster.NewRecorder(s.mgr.GetScheme(), s.kind.qualified("operator"))
		}
		if s.ownCache != nil {
			context.AfterFunc(ctx, s.ownCache.Close)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.running = started
		return nil
	})
}

// Sync does what is due for a resource: it compares, starts or steps an operation, or tears the objects down. Call it in
// every reconcile, also for a resource that is being deleted, and return what it returns. It never sleeps.
//
// Sync manages its finalizer and, until it has removed it, writes the status, with your changes to your own fields and
// conditions. The resource may come from a cache: for one that is out of date, Sync does nothing but ask to be called again.
func (s *Syncer) Sync(ctx context.Context, resource client.Object, app App) (reconcile.Result, error) {
	if reflect.TypeOf(resource) != reflect.PointerTo(s.kind.goType) {
		return reconcile.Result{}, reconcile.TerminalError(fmt.Errorf("this Syncer is for a *%s, not for a %T", s.kind.goType, resource))
	}
	switch stored, err := s.latest(ctx, resource); {
	case apierrors.IsNotFound(err):
		s.Forget(client.ObjectKeyFromObject(resource))
		return reconcile.Result{}, nil
	case err != nil:
		return reconcile.Result{}, err
	case stored.GetResourceVersion() != resource.GetResourceVersion():
		return reconcile.Result{RequeueAfter: cacheLag}, nil
	default:
		return s.reconcile(ctx, resource, stored, app)
	}
}

// latest returns the resource as it is stored. An outdated State could run a hook again, so the cache is trusted only if no
// operation or deletion is under way and it has the status that this process last stored. At worst, such a copy leads to a
// write that fails on its resourceVersion.
func (s *Syncer) latest(ctx context.Context, seen client.Object) (client.Object, error) {
	key := client.ObjectKeyFromObject(seen)
	kept := s.session(key)
	if kept != nil && kept.atRest != nil {
		if kept.atRest.GetResourceVersion() == seen.GetResourceVersion() {
			return kept.atRest, nil
		}
		cached := s.kind.empty()
		if s.client.Get(ctx, key, cached) == nil && cached.GetDeletionTimestamp() == nil && s.kind.sameStatus(cached, kept.atRest) {
			return cached, nil
		}
	}
	stored := s.kind.empty()
	err := s.server.Get(ctx, key, stored)
	if err != nil && kept != nil && kept.operating.Load() {
		kept.wake(renewEvery)
	}
	return stored, err
}

// reconcile makes one pass over a resource, and stores its status once.
func (s *Syncer) reconcile(ctx context.Context, resource, stored client.Object, app App) (reconcile.Result, error) {
	p, err := s.newPass(resource, stored, app)
	if p == nil {
		return reconcile.Result{}, err
	}
	bounded, cancel := context.WithTimeout(ctx, timeForEngine(ctx))
	defer cancel()
	after, err := p.run(bounded)
	if p.released {
		s.Forget(p.key)
		return reconcile.Result{}, nil
	}
	if !errors.Is(err, errOvertaken) {
		// The status is stored even after an error, as the State has the progress made until then. If the write fails, its
		// error replaces the first: joined to a TerminalError, it would never be retried.
		err = cmp.Or(p.store(ctx), err)
	}
	switch {
	case errors.Is(err, errOvertaken):
		return reconcile.Result{RequeueAfter: atOnce}, nil
	case err == nil:
		return reconcile.Result{RequeueAfter: after}, nil
	case p.status.Operation.Active():
		p.wake(renewEvery) // after an error, controller-runtime ignores RequeueAfter and backs off for longer
	}
	return reconcile.Result{}, err
}

// timeForEngine returns how long the engine may work in this reconcile. It keeps a fifth of the controller's
// ReconciliationTimeout for storing the status, and with it the progress.
func timeForEngine(ctx context.Context) time.Duration {
	if deadline, limited := ctx.Deadline(); limited {
		return min(passTimeout, time.Until(deadline)/5*4)
	}
	return passTimeout
}
