package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	gosync "sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/syncline-io/syncline/sync"
)

// A change in the cluster wakes the reconciler after a delay, which gathers a burst into one pass. Statuses change
// all the time, and matter little unless an operation waits for them.
const (
	wakeDelay       = 500 * time.Millisecond
	statusWakeDelay = 5 * time.Second
)

// session is what is kept of a GitApp between reconciles. Losing it costs time, and nothing else.
type session struct {
	uid    types.UID
	inputs string
	// sc remembers schemas, live objects and dry runs. If invalid is set, it is only fit to end an operation.
	sc      *sync.SyncContext
	invalid error
	// stop ends the watch, waits for that, and releases the account.
	stop func()
	// operating tells the watch that an operation is running.
	operating atomic.Bool

	comparedAt, awaitedSince time.Time
}

// sessions has a session for each GitApp of the shard. The work queue never gives one GitApp to two workers, so
// only the map needs a lock.
type sessions struct {
	factory  factory
	accounts *accounts
	// ctx ends the watches, and wake queues a GitApp. Both are set before the first reconcile.
	ctx  context.Context
	wake func(key types.NamespacedName, after time.Duration)

	mu    gosync.Mutex
	byKey map[types.NamespacedName]*session
}

// inputsOf is a digest of what an operation depends on. When it changes, the running operation is terminated and
// the SyncContext is made anew. A change of anything else, such as automation, disturbs neither.
func inputsOf(app *GitApp) string {
	spec, deletion := app.Spec, ""
	if app.deleting() {
		deletion = "deleting " + string(spec.DeletionPolicy)
	}
	text := fmt.Appendf(nil, "%q %q %t %t %q", spec.Source, spec.Options, spec.Prune, spec.AllowEmpty, deletion)
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%x", sum[:8])
}

// of returns the session that fits the GitApp as it is now.
func (s *sessions) of(app *GitApp) (*session, error) {
	key, inputs := client.ObjectKeyFromObject(app), inputsOf(app)
	if kept := s.get(key); kept != nil && kept.inputs == inputs {
		return kept, nil
	}
	as, release, err := s.accounts.open(app.Namespace) // first, so that the cache outlasts the old session
	if err != nil {
		return nil, err
	}
	s.drop(key)
	made := &session{uid: app.UID, inputs: inputs}
	if made.sc, made.invalid = s.factory.syncContext(app, as); made.invalid != nil {
		if made.sc, err = s.factory.bareContext(app, as); err != nil {
			release()
			return nil, err
		}
	}
	stopWatching := s.watch(key, made)
	made.stop = func() {
		stopWatching()
		release()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byKey[key] = made
	return made, nil
}

func (s *sessions) watch(key types.NamespacedName, of *session) (stop func()) {
	changed := func(event sync.WatchEvent) {
		switch operating := of.operating.Load(); {
		case operating && event.Object == of.sc.Inventory(): // most likely its own renewal, and the next step looks anyway
		case event.StatusOnly && !operating:
			s.wake(key, statusWakeDelay)
		default:
			s.wake(key, wakeDelay)
		}
	}
	ctx, cancel := context.WithCancel(s.ctx)
	var watching gosync.WaitGroup
	watching.Go(func() {
		if err := of.sc.Watch(ctx, changed); err != nil {
			s.factory.log.Info("not watching: drift is found by polling", "gitapp", key, "cause", err.Error())
		}
	})
	return func() {
		cancel()
		watching.Wait()
	}
}

// replaced reports whether the session is that of an earlier GitApp of the same name.
func (s *sessions) replaced(app *GitApp) bool {
	kept := s.get(client.ObjectKeyFromObject(app))
	return kept != nil && kept.uid != app.UID
}

func (s *sessions) get(key types.NamespacedName) *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byKey[key]
}

func (s *sessions) drop(key types.NamespacedName) {
	if kept := s.get(key); kept != nil {
		kept.stop()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byKey, key)
}
