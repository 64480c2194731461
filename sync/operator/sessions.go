package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	gosync "sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/render"
)

// A change in the cluster wakes the reconciler after a delay, which gathers a burst into one pass. Statuses change
// all the time, and matter less unless an operation waits for them.
const (
	wakeDelay       = 100 * time.Millisecond
	statusWakeDelay = time.Second
)

// session is the memory that the Syncer keeps of a resource between reconciles, until its inputs change.
// Losing it only costs time.
type session struct {
	*running
	key    types.NamespacedName
	uid    types.UID
	inputs inputs

	// config is as App.Configure has left it.
	config sync.Config
	// sc is the engine, which remembers schemas, live objects and dry runs. invalid is the error in the Config, if any: sc
	// is then nil, or only fit to end an operation.
	sc      *sync.SyncContext
	invalid error
	// unconfigured is set if invalid is an error of App.Configure that may not recur. The session then serves for one pass.
	unconfigured bool
	// source is what sc renders. Each pass sets it.
	source render.Renderer
	// pinned renders the objects that App.Objects returned when the running deletion began.
	pinned render.Renderer
	// ownerFound is set once findOwner has seen the resource in the Cluster, or has learned that it cannot look there.
	ownerFound bool
	// shown are the labels of the resource's series of syncline_app_status.
	shown prometheus.Labels
	// stop ends the watch, and waits until it has ended.
	stop func()

	// atRest is the resource as it was last stored. It is nil while the resource is being deleted or an operation runs.
	atRest     client.Object
	comparedAt time.Time
	// operating tells the watch that an operation is running. touched is set by the watch when more than an object's status
	// has changed since the last comparison.
	operating, touched atomic.Bool
}

// inputs identify what a session's Config was made from. When they change, the session is replaced.
type inputs struct {
	// stored is the text for Status.Inputs.
	stored string
	// deletion is the deletion policy while the resource is being deleted, and otherwise empty.
	deletion DeletionPolicy
}

var errNotStarted = errors.New("the Syncer's controller has not started: build it from Syncer.Controller, or have it watch Syncer.Source")

// sessionFor returns the session that fits the resource as it is now.
func (s *Syncer) sessionFor(resource client.Object, app App, inputs inputs) (*session, error) {
	key := client.ObjectKeyFromObject(resource)
	s.mu.Lock()
	kept, started := s.sessions[key], s.running
	s.mu.Unlock()
	made := &session{running: started, key: key, uid: resource.GetUID(), inputs: inputs}
	switch {
	case started == nil:
		return nil, errNotStarted
	case kept != nil && kept.uid != resource.GetUID(): // the session is for an earlier resource of this name
		s.Forget(key)
	case kept != nil && kept.inputs == inputs && !kept.unconfigured:
		return kept, nil
	case kept != nil:
		defer kept.stop() // stopped last, so that what the old and new Configs share stays open
		made.shown = kept.shown
	}
	ctx, cancel := context.WithCancel(started.ctx)
	made.config, made.invalid = s.configure(ctx, resource, app)
	made.unconfigured = made.invalid != nil && !isTerminal(made.invalid)
	made.open()
	var watching gosync.WaitGroup
	if made.sc != nil && !made.unconfigured {
		watching.Go(func() { made.watch(ctx) })
	}
	made.stop = func() {
		cancel()
		watching.Wait()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sessions[key] = made
	return made, nil
}

func (s *Syncer) configure(ctx context.Context, resource client.Object, app App) (config sync.Config, err error) {
	config = sync.Config{
		App: sync.App{
			Name: resource.GetName(), Namespace: cmp.Or(resource.GetNamespace(), s.options.Namespace),
			Options: slices.Clone(s.options.SyncOptions),
			Owner: &sync.Owner{
				APIVersion: s.kind.GroupVersion().String(), Kind: s.kind.Kind,
				Namespace: resource.GetNamespace(), Name: resource.GetName(), UID: resource.GetUID(),
			},
		},
		Cluster: s.options.Cluster, Clock: s.options.Clock,
		Logger:       s.mgr.GetLogger().WithValues("kind", s.kind.Kind, "namespace", resource.GetNamespace(), "name", resource.GetName()),
		PollInterval: renewEvery, // the watch wakes a waiting operation sooner
	}
	defer catchPanic("App.Configure", config.Logger, &err)
	if app.Configure != nil {
		err = app.Configure(ctx, &config)
	}
	if err == nil && config.App.Namespace == "" {
		err = reconcile.TerminalError(fmt.Errorf("a %s is cluster-scoped: set the operator's Options.Namespace, which is to hold its inventory", s.kind.Kind))
	}
	return config, err
}

// open makes the SyncContext. For an invalid Config it leaves out all that terminating an operation does not need.
func (s *session) open() {
	config := s.config
	config.Renderer = render.Func(func(ctx context.Context, req render.Request) (_ render.Result, err error) {
		defer catchPanic("the operator's Renderer", s.config.Logger, &err)
		return renderShared(ctx, s.source, req)
	})
	if s.invalid == nil {
		if s.sc, s.invalid = sync.NewSyncContext(config); s.invalid == nil {
			return
		}
	}
	app := config.App
	s.sc, _ = sync.NewSyncContext(sync.Config{ // if even that fails, no operation can have started
		App: sync.App{
			Name: app.Name, Namespace: app.Namespace, Owner: app.Owner,
			InventoryNamespace: app.InventoryNamespace, DestinationCluster: app.DestinationCluster,
		},
		Cluster: config.Cluster, Renderer: render.Objects(), Project: config.Project, Clock: config.Clock, Logger: config.Logger,
		FieldManager: config.FieldManager, Holder: config.Holder, PollInterval: renewEvery,
	})
}

func (s *session) watch(ctx context.Context) {
	err := s.sc.Watch(ctx, func(event sync.WatchEvent) {
		switch operating := s.operating.Load(); {
		case operating && event.Object == s.sc.Inventory(): // probably the claim's renewal; the next step checks
		case !event.StatusOnly:
			s.touched.Store(true)
			s.wake(wakeDelay)
		case operating:
			s.wake(wakeDelay)
		default:
			s.wake(statusWakeDelay)
		}
	})
	if err != nil {
		s.config.Logger.Info("not watching: drift is found by polling", "cause", err.Error())
	}
}

func (s *session) wake(after time.Duration) {
	s.queue.AddAfter(reconcile.Request{NamespacedName: s.key}, after)
}

func (s *Syncer) session(key types.NamespacedName) *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sessions[key]
}

// Forget ends the watch and removes the metrics of a resource that is gone, or that this process no longer looks after.
// It changes nothing in the cluster.
func (s *Syncer) Forget(key types.NamespacedName) {
	s.mu.Lock()
	kept := s.sessions[key]
	delete(s.sessions, key)
	s.mu.Unlock()
	s.orphaning.Delete(key)
	if kept != nil {
		kept.stop()
		s.metrics.forget(kept)
	}
}
