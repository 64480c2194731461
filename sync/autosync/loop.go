package autosync

import (
	"context"
	"errors"
	gosync "sync"
	"sync/atomic"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/internal/live"
)

// Loop keeps one application synced. It is safe for concurrent use. Many loops can share a Cluster, but an
// application must have only one running.
//
// It renders at each poll and refresh, when a window opens or a render expires, and before every sync. It compares
// 200 ms after a watched object changes, and at most once a second (every 400 ms with a cache). For a change of
// status alone, and while an operation runs, it compares at most every 10 seconds. After a failed comparison it tries
// again in 5 seconds, doubling to 2 minutes. At most 16 loops of one Cluster start at a time.
//
// It keeps its [Memory] and its running operation in the History. While that cannot be read or written, it compares
// but does not step. The exception is a broken webhook that blocks the inventory too: the loop then applies what may
// repair it, and keeps the entries in memory until they can be stored.
type Loop struct {
	ledger  *Ledger
	running atomic.Bool
	// wake signals the loop's goroutine that asked may hold new requests.
	wake chan struct{}

	mu     gosync.Mutex
	status Status
	asked  requests
}

// requests is what others have asked of the loop, or told it, since it last looked.
type requests struct {
	refresh, hardRefresh bool
	// drift and statusChange come from the watch.
	drift, statusChange bool
	// inventoryChange comes from the watch too, and may be only the renewal of a claim.
	inventoryChange bool
	// dependencyChange is set when something changes that the running operation waits for outside the application.
	dependencyChange bool
	// confirm is the ID of the operation whose deletions [Loop.Confirm] has approved.
	confirm string
}

// NewLoop checks cfg and fills in its defaults. It makes no request.
func NewLoop(cfg Config) (*Loop, error) {
	ledger, err := NewLedger(cfg)
	if err != nil {
		return nil, err
	}
	return &Loop{ledger: ledger, wake: make(chan struct{}, 1)}, nil
}

// Run keeps the application synced until ctx ends, and then returns nil with no goroutine left. An operation that is
// running is paused and gives up its claim. The next Run goes on with it, in this process or another, unless a later
// operation has superseded it.
//
// Failures are reported as events and tried again. Run returns an error only if the Loop is running already.
func (l *Loop) Run(ctx context.Context) error {
	if !l.running.CompareAndSwap(false, true) {
		return invalid("the loop is running already")
	}
	defer l.running.Store(false)
	r, err := newRun(l)
	if err != nil {
		return err
	}
	started := func() {}
	if live.HasCache(r.cfg.Sync.Cluster) {
		started = awaitStart(ctx, r.cfg.Sync.Cluster)
	}
	defer started()
	var watching gosync.WaitGroup
	defer watching.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	watching.Go(func() { l.watch(ctx, r.sc) })
	defer r.dependencies.stop()
	for ctx.Err() == nil {
		running := r.takeTurn(ctx)
		started()
		r.sleep(ctx, running)
	}
	r.park(ctx)
	return nil
}

// watch passes changes to the application's objects on to the loop. sc must be the SyncContext that compares, which thus
// learns the outcome of a Job that is deleted before the next comparison.
func (l *Loop) watch(ctx context.Context, sc *sync.SyncContext) {
	if err := sc.Watch(ctx, l.listener(sc)); err != nil {
		l.logUnwatched(err)
	}
}

// listener returns the handler for watch events. It and logUnwatched are not inlined, so that the watch's goroutine keeps a
// small stack.
//
//go:noinline
func (l *Loop) listener(sc *sync.SyncContext) func(sync.WatchEvent) {
	inventory := sc.Inventory()
	return func(event sync.WatchEvent) {
		l.ask(func(r *requests) {
			if event.Object == inventory {
				r.inventoryChange = true
				return
			}
			r.drift = r.drift || !event.StatusOnly
			r.statusChange = true
		})
	}
}

//go:noinline
func (l *Loop) logUnwatched(err error) {
	if cfg := &l.ledger.cfg.Sync; !errors.Is(err, errors.ErrUnsupported) {
		cfg.Logger.Info("drift is seen only by polling", "app", cfg.App.Name, "reason", err.Error())
	}
}

// Refresh has the loop render and compare now, as a Git webhook would. It does not block, and calls that come close
// together are served as one.
func (l *Loop) Refresh() { l.ask(func(r *requests) { r.refresh = true }) }

// HardRefresh is [Loop.Refresh], but bypasses every cache as [sync.SyncContext.HardRefresh] does.
func (l *Loop) HardRefresh() { l.ask(func(r *requests) { r.refresh, r.hardRefresh = true, true }) }

// Confirm approves the deletions that the running operation holds back. The ID is that of [Status.Operation], so that
// an operation which has taken its place is not approved unseen. It does not block.
func (l *Loop) Confirm(operationID string) error {
	if op := l.Status().Operation; !op.Active() || op.ID != operationID {
		return invalid("the operation %q is not running", operationID)
	}
	l.ask(func(r *requests) { r.confirm = operationID })
	return nil
}

// Status returns what the loop last knew. It makes no request.
func (l *Loop) Status() Status {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.status
}

func (l *Loop) ask(add func(*requests)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	add(&l.asked)
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *Loop) takeRequests() requests {
	l.mu.Lock()
	defer l.mu.Unlock()
	asked := l.asked
	l.asked = requests{}
	return asked
}
