package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	gosync "sync"
	"time"

	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
)

// ErrHeldBack is the code of an application that was not synced because one that it waits for has not succeeded.
const ErrHeldBack sync.Code = "HeldBack"

// cleanUpTime is how long an operation gets to end cleanly, and how long recording it in the history may take.
const cleanUpTime = 10 * time.Second

// SyncOptions is the argument of [Tree.Sync].
type SyncOptions struct {
	// Request is for every application. Its Timeout is for all of them together. It can have no Revision, Resources,
	// ExpectPlan or Delete.
	Request sync.Request
	// InitiatedBy names whoever asks, for the histories.
	InitiatedBy string
	// OnOutcome receives each outcome as it comes. Calls do not overlap.
	OnOutcome func(Outcome)
}

// Outcome is how the sync of one application has ended.
type Outcome struct {
	App *App
	// Result is the operation's result, or zero if none began. If Err is nil too, App is a parent with
	// only child applications.
	Result sync.Result
	// HistoryID is the operation's entry in the history, if it has one.
	HistoryID int64
	// Err is nil only after a success.
	Err error
}

// Request returns the request for this application, given the request for all. It waits for health if a later wave depends
// on the application. An automated request also prunes as the application's policy says.
func (a *App) Request(all sync.Request) sync.Request {
	if policy := a.Config.Policy; all.Automated && !policy.Paused {
		all.Prune, all.AllowEmpty = all.Prune || policy.Prune, all.AllowEmpty || policy.AllowEmpty
	}
	all.Wait = all.Wait || a.awaited
	all.AllowEmpty = all.AllowEmpty || a.hasOnlyMembers() // It still renders child applications.
	return all
}

// Sync syncs every application at its rendered revision, records the sync in its history, and returns the outcomes in the
// order of Apps. The syncs run side by side, each once the applications in its After have succeeded. An application whose
// render had failed is then rendered once more, which changes its App.
//
// If ctx ends, the operations that are running are terminated, which may take 10 seconds, and no other begins.
func (t *Tree) Sync(ctx context.Context, opts SyncOptions) ([]Outcome, error) {
	if r := opts.Request; r.Revision != "" || len(r.Resources) > 0 || r.ExpectPlan != "" || r.Delete {
		return nil, invalid(errors.New("a request for many applications can have no Revision, Resources, ExpectPlan or Delete"))
	}
	s := &syncing{opts: opts, slots: make(chan struct{}, cmp.Or(t.concurrency, defaultConcurrency))}
	turns := map[string]*turn{}
	var all gosync.WaitGroup
	outcomes := make([]Outcome, len(t.Apps))
	for _, app := range t.Apps {
		turns[app.Name] = &turn{done: make(chan struct{})}
		if clock := app.Config.Sync.Clock; clock != nil && s.began.IsZero() {
			s.began = clock.Now()
		}
	}
	for i, app := range t.Apps {
		all.Go(func() {
			own := turns[app.Name]
			defer close(own.done)
			outcomes[i], own.failed = s.take(ctx, app, firstFailure(app, turns))
			s.report(outcomes[i])
		})
	}
	all.Wait()
	return outcomes, nil
}

// turn lets other applications wait for one application's sync. done is closed at its end. failed names the application that
// failed, which is this one or an earlier one, and is empty after a success.
type turn struct {
	done   chan struct{}
	failed string
}

func firstFailure(app *App, turns map[string]*turn) string {
	for _, name := range app.After {
		earlier := turns[name]
		if earlier == nil { // The caller has taken it out of the Tree.
			continue
		}
		<-earlier.done
		if earlier.failed != "" {
			return earlier.failed
		}
	}
	return ""
}

type syncing struct {
	opts      SyncOptions
	began     time.Time
	slots     chan struct{}
	reporting gosync.Mutex
}

func (s *syncing) report(outcome Outcome) {
	if s.opts.OnOutcome != nil {
		s.reporting.Lock()
		defer s.reporting.Unlock()
		s.opts.OnOutcome(outcome)
	}
}

func (s *syncing) take(ctx context.Context, app *App, failedBefore string) (_ Outcome, failed string) {
	outcome := Outcome{App: app, Err: app.Err}
	if app.renderAgain != nil && len(app.After) > 0 && failedBefore == "" {
		outcome = s.renderAgain(ctx, app)
	}
	switch {
	case outcome.Err != nil:
	case failedBefore != "":
		outcome.Err = operationError(ErrHeldBack, "not synced: it waits for %s, which has not succeeded", failedBefore)
		return outcome, failedBefore
	default:
		if outcome.Err = app.closedWindow(s.opts.Request); outcome.Err == nil {
			outcome = s.sync(ctx, app)
		}
	}
	if outcome.Err != nil {
		return outcome, app.Name
	}
	return outcome, ""
}

// renderAgain retries a failed render, as a chart may need kinds or values that an earlier wave has only now created.
func (s *syncing) renderAgain(ctx context.Context, app *App) Outcome {
	s.slots <- struct{}{}
	defer func() { <-s.slots }()
	if app.Err = app.renderAgain(ctx); app.Err == nil && len(app.documents) > 0 {
		app.Err = operationError(sync.ErrInputChanged, "it renders applications now that the earlier waves have been synced: sync again")
	}
	return Outcome{App: app, Err: app.Err}
}

func operationError(code sync.Code, format string, args ...any) error {
	return &sync.Error{Layer: sync.LayerOperation, Code: code, Err: fmt.Errorf(format, args...)}
}

// closedWindow fails if a sync window of an ancestor forbids the request. In Argo CD, only a sync of the parent would create
// or update the Application.
func (a *App) closedWindow(request sync.Request) error {
	for parent := a.parent; parent != nil; parent = parent.parent {
		if len(parent.Config.Sync.Windows) == 0 {
			continue
		}
		sc, err := sync.NewSyncContext(parent.Config.Sync)
		if err != nil {
			return err
		}
		if decision := sc.Window(request); !decision.Allowed {
			return &sync.Error{Layer: sync.LayerWindow, Code: sync.ErrWindow, Err: fmt.Errorf("its parent %s: %w", parent.Name, &sync.WindowError{Decision: decision})}
		}
	}
	return nil
}

func (s *syncing) sync(ctx context.Context, app *App) Outcome {
	s.slots <- struct{}{}
	// A sync that waits frees its slot, as it may be waiting for another application of the same wave.
	release := gosync.OnceFunc(func() { <-s.slots })
	defer release()
	config, outcome := app.Config, Outcome{App: app}
	config.Sync.OnEvent = func(event sync.Event) {
		if event.Type == sync.EventWaiting && len(event.Waiting) > 0 || event.Type == sync.EventRetrying {
			release()
		}
		if show := app.Config.Sync.OnEvent; show != nil {
			show(event)
		}
	}
	sc, err := sync.NewSyncContext(config.Sync)
	if err != nil {
		return Outcome{App: app, Err: err}
	}
	request, err := s.requestFor(ctx, app)
	if err != nil {
		return Outcome{App: app, Err: err}
	}
	if hollow, err := app.isHollow(ctx, sc); hollow || err != nil {
		return Outcome{App: app, Err: err}
	}
	outcome.Result, outcome.Err = operate(ctx, sc, request)
	if outcome.Result.State.Done() {
		if outcome.HistoryID, err = s.record(ctx, config, outcome.Result.State); err != nil {
			outcome.Result.Warnings = append(outcome.Result.Warnings, sync.Warning{Message: "the history lacks this operation, which could not be recorded: " + err.Error()})
		}
	}
	return outcome
}

// requestFor returns an application's request, with what is left of the shared timeout. It subtracts whole seconds only,
// because messages quote the timeout.
func (s *syncing) requestFor(ctx context.Context, app *App) (sync.Request, error) {
	request := app.Request(s.opts.Request)
	if ctx.Err() != nil {
		return request, operationError(sync.ErrTerminated, "not synced: %w", context.Cause(ctx))
	}
	if all := request.Timeout; all > 0 {
		if request.Timeout -= app.Config.Sync.Clock.Since(s.began).Truncate(time.Second); request.Timeout <= 0 {
			return request, operationError(sync.ErrTimedOut, "not synced: the timeout of %s passed before its sync could start", all)
		}
	}
	return request, nil
}

// isHollow reports whether a parent desires no object of its own, not even its namespace, and has none left in the cluster.
// It then needs no operation and no history, and so its destination namespace need not exist.
func (a *App) isHollow(ctx context.Context, sc *sync.SyncContext) (bool, error) {
	if !a.hasOnlyMembers() || a.createsNamespace() {
		return false, nil
	}
	status, err := sc.Compare(ctx)
	return len(status.Objects) == 0, err
}

func (a *App) createsNamespace() bool {
	set, _ := options.ParseApplication(a.Config.Sync.App.Options) // The engine reports bad options.
	return options.Effective{Application: set}.Get(options.CreateNamespace).IsTrue()
}

// operate runs a sync, and terminates it if ctx ends first. Nothing stores its State, so it could not be resumed.
func operate(ctx context.Context, sc *sync.SyncContext, request sync.Request) (sync.Result, error) {
	if request.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, request.Timeout+cleanUpTime)
		defer cancel()
	}
	result, err := sc.Sync(ctx, request)
	if !result.State.Active() || ctx.Err() == nil {
		return result, cmp.Or(err, result.State.Err())
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
	defer cancel()
	ended, err := sc.Resume(ctx, sc.Terminate(result.State))
	ended.Objects, ended.Warnings = slices.Concat(result.Objects, ended.Objects), slices.Concat(result.Warnings, ended.Warnings)
	return ended, err
}

func (s *syncing) record(ctx context.Context, config autosync.Config, state sync.State) (int64, error) {
	ledger, err := autosync.NewLedger(config)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
	defer cancel()
	entry, err := ledger.Record(ctx, autosync.RecordRequest{State: state, InitiatedBy: s.opts.InitiatedBy})
	return entry.ID, err
}
