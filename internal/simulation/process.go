package simulation

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/utils/clock"

	"github.com/syncline-io/syncline/internal/simulation/judge"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
)

var errCrashed = errors.New("the process has crashed")

// process is one life of an actor. After a crash its goroutine runs on to its end, but nothing that it does has an effect.
type process struct {
	*actor
	seen    *judge.Process
	ctx     context.Context
	stop    context.CancelFunc
	crashed bool
	// failNext has the next write of the inventory fail too, so that the engine takes it for unwritable.
	failNext bool
}

func (a *actor) newProcess(ctx context.Context, holder string) *process {
	p := &process{actor: a, seen: &judge.Process{Holder: holder, Skew: a.skew}}
	p.ctx, p.stop = context.WithCancel(ctx)
	return p
}

func (p *process) config() sync.Config {
	head := func() (revision int) {
		p.tell(func(*judge.Judge) { revision = p.revision })
		return revision
	}
	return sync.Config{
		App: sync.App{Name: "shop", Namespace: namespace, Options: p.app.Options}, Cluster: connection{p}, Renderer: p.app.renderer(head),
		Holder: p.seen.Holder, Clock: skewedClock{skew: p.seen.Skew}, Concurrency: 1, PollInterval: 8 * time.Second,
		Logger: logr.New(callSink{p}), OnEvent: p.onEvent, Checkpoint: p.checkpoint,
	}
}

// await is the scheduler. It sleeps for about d, until an instant that belongs to this actor alone. Virtual time stands
// still while anything runs, so the actors' requests are served one at a time, in an order that only the seed decides.
func (p *process) await(d time.Duration) {
	due := time.Now().Add(d).Truncate(time.Microsecond).Add(time.Microsecond + time.Duration(p.slot+1))
	time.Sleep(time.Until(due))
}

func (p *process) onEvent(e sync.Event) {
	switch {
	case p.crashed:
	case e.Type == sync.EventStarted:
		p.tell(func(j *judge.Judge) { j.Start(p.seen) })
	case e.Type == sync.EventWaiting && slices.ContainsFunc(e.Waiting, func(w sync.Wait) bool { return w.For == sync.WaitForOperation }):
		p.count(p.seen.Holder, Waited)
	case e.Type == sync.EventFinished:
		outcome := p.outcomeOf(e.Message)
		p.tell(func(j *judge.Judge) { j.Finish(p.seen, outcome, e.Message) })
	}
}

func (p *process) onLoopEvent(e autosync.Event) {
	if !p.crashed && e.Type == autosync.EventDecided && e.Status.Decision.Reason == autosync.ReasonOtherOperation {
		p.count(p.seen.Holder, LoopWaited)
	}
}

// outcomeOf goes by the message that a person would be shown.
func (p *process) outcomeOf(message string) judge.Outcome {
	says := func(text string) bool { return strings.Contains(message, text) }
	switch {
	case strings.HasPrefix(message, string(sync.Succeeded)):
		if p.role == looper {
			p.count(p.seen.Holder, LoopSynced)
		} else if p.request.Delete {
			p.count(p.seen.Holder, Deleted)
		}
		return judge.Success
	case says("has taken over") || says("the inventory has been deleted"):
		return judge.TakenOver
	case says("timed out"):
		return judge.TimedOut
	case says(jobFailure):
		p.count(p.seen.Holder, HookFailed)
		return judge.OwnFailure
	case says("terminated in"):
		p.count(p.seen.Holder, Terminated)
		return judge.OwnFailure
	default:
		p.count(p.seen.Holder, Disturbed)
		return judge.OtherFailure
	}
}

// checkpoint stores a State. A Loop also calls it, but goes on from its history.
func (p *process) checkpoint(_ context.Context, state sync.State) (err error) {
	if p.faults > 0 && !p.crashed && p.rand.IntN(25) == 0 {
		p.suffer(CrashLosingState)
	}
	if p.crashed {
		return errCrashed
	}
	p.tell(func(j *judge.Judge) { j.Store(p.seen, state.ID, wantOf(state)) })
	p.state, err = json.Marshal(state)
	return err
}

// historyStore gives each loop a history of its own, as two loops must not share one.
// No source has a secret, so the embedded Store stays nil.
type historyStore struct {
	autosync.Store
	*process
}

func (s historyStore) Load(context.Context) (autosync.History, error) {
	history := s.history
	history.Entries = slices.Clone(history.Entries)
	return history, nil
}

func (s historyStore) Save(_ context.Context, history autosync.History) error {
	if s.crashed {
		return errCrashed
	}
	s.history = history
	return nil
}

type skewedClock struct {
	clock.RealClock
	skew time.Duration
}

func (c skewedClock) Now() time.Time                  { return time.Now().Add(c.skew) }
func (c skewedClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

// callSink tells the judge whose requests follow: each call of the engine, and each step, begins by giving its logger a syncID.
type callSink struct{ *process }

func (callSink) Init(logr.RuntimeInfo)          {}
func (callSink) Enabled(int) bool               { return false }
func (callSink) Info(int, string, ...any)       {}
func (callSink) Error(error, string, ...any)    {}
func (s callSink) WithName(string) logr.LogSink { return s }

// WithValues with neither a syncID nor an event is how a Loop's watch begins. That is held until the process ends, as its reading of the
// inventory would race with the Loop's own requests.
func (s callSink) WithValues(pairs ...any) logr.LogSink {
	if i := slices.Index(pairs, any("syncID")); i >= 0 {
		id, _ := pairs[i+1].(string)
		s.tell(func(j *judge.Judge) { j.Enter(s.seen, id) })
	} else if !slices.Contains(pairs, any("event")) {
		<-s.ctx.Done()
		s.await(0) // by then the watch's own context has ended too
	}
	return s
}
