package sync

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/live"
	"github.com/syncline-io/syncline/sync/internal/schedule"
	"github.com/syncline-io/syncline/sync/internal/write"
)

// pass carries one call's data through the engine's packages: from the render to the desired set, to what is live, to
// the decisions and the schedule. It works out each part when that is first needed.
type pass struct {
	sc      *SyncContext
	events  emitter
	request Request
	// asked is the request as the engine's packages take it.
	asked *desired.Request
	// pinnedAt is when the operation started, and the time for the Renderer.
	pinnedAt time.Time
	// confirmAll has the server confirm every difference, for a call whose point is to show them.
	confirmAll bool
	// startsStored is set for the pass that starts an operation whose State is going to be stored.
	startsStored bool
	// pins are the State's Pins, which the Renderer is given.
	pins string
	// rendersOnce is set if every step of the operation so far has used the same render as this pass.
	rendersOnce bool
	// comparing is set for a comparison. pastIsPinned is set if Upgrade and UnchangedHooks come from a State.
	comparing, pastIsPinned bool
	groundwork              *groundwork
	// heritage is what the previous Step has left for this one. It is nil unless the pass belongs to a call of Step.
	heritage *heritage

	reader *live.Reader
	writer write.Writer

	source    *desired.Source
	set       *desired.Set
	decisions map[*desired.Object]*decide.Decision
	schedule  *schedule.Schedule
	// rehearsed caches the removals in a pass that only reads the cache. Such a pass can change nothing, and so needs
	// to judge the application only once.
	rehearsed *decide.Removals
}

func newID() string { return strings.ToLower(rand.Text()[:12]) }

// newPass returns the pass for a call outside of an operation, or for the first call of an operation.
func (sc *SyncContext) newPass(id string, req Request, now time.Time) (*pass, error) {
	req.Options, req.AddOptions, req.Resources = optionsFor(req, sc.cfg.App), nil, slices.Clone(req.Resources)
	req.Revision = cmp.Or(req.Revision, sc.revision)
	return sc.pinnedPass(id, req, now)
}

// passOf begins a later call of an operation, which renders what its first call has pinned.
func (sc *SyncContext) passOf(state State) (*pass, error) {
	request := state.Request
	request.Revision = state.Revision
	p, err := sc.pinnedPass(state.ID, request, state.StartedAt.Time)
	if err != nil {
		return nil, err
	}
	p.pins = state.Pins
	return p, nil
}

// pinnedPass returns a pass that takes the request's options as final: an operation keeps those that it started with.
func (sc *SyncContext) pinnedPass(id string, req Request, startedAt time.Time) (*pass, error) {
	appOptions, err := parseAppOptions(sc.cfg.App.withOwnersDefaults(req.Options))
	if err = errors.Join(err, req.check()); err != nil {
		return nil, err
	}
	app := sc.cfg.App
	approved := !app.DeletionApproved.IsZero() && !app.DeletionApproved.Before(startedAt.Truncate(time.Second)) // an approval has whole seconds
	p := &pass{
		sc: sc, events: sc.newEmitter(id), request: req, pinnedAt: startedAt, decisions: map[*desired.Object]*decide.Decision{}, groundwork: &groundwork{},
		asked: &desired.Request{
			Operation: id, Namespace: app.Namespace, Inventory: sc.Inventory(), NamespaceMetadata: (*desired.NamespaceMetadata)(app.NamespaceMetadata),
			Options: appOptions, Resources: req.Resources, Prune: req.Prune, Delete: req.Delete, Force: req.Force,
			Confirmed: req.Confirmed || approved, Adopt: app.Adopt, AdoptNamespaces: app.AdoptNamespaces,
		},
	}
	p.asked.AwaitsApps, p.asked.SensitiveAnnotations = len(p.awaitedApps()) > 0, sc.cfg.SensitiveAnnotations
	p.reader = live.NewReader(sc.live, p.asked, p.events.log)
	p.reader.FollowsComparison = req.Automated && !req.DryRun && req.ExpectPlan == ""
	p.writer = write.Writer{Cluster: sc.policy.writes, App: sc.app, Reader: p.reader, Answers: &sc.live.Memory.DryRuns, Dry: req.DryRun}
	return p, nil
}

func (p *pass) loadSet(ctx context.Context) error {
	switch {
	case p.set != nil:
		return nil
	case p.pastIsPinned || len(p.sc.policy.denials) > 0: // an application that is denied may not read its inventory
		return p.resolveSet(ctx)
	default:
		return pastOf(p).loadSetWithPast(ctx)
	}
}

func (p *pass) resolveSet(ctx context.Context) (err error) {
	if err := p.loadSource(ctx); err != nil {
		return err
	}
	if _, err := p.reader.Kinds.Load(ctx, false); err != nil {
		return err
	}
	p.set, err = p.groundwork.resolve(ctx, p.source, p.asked, p.reader.Kinds, p.forbiddenLeases(ctx))
	return err
}

// startOver forgets what the pass has read of the application's objects, and decided about them.
func (p *pass) startOver() {
	p.reader.StartOver()
	clear(p.decisions)
	p.groundwork.verdicts, p.groundwork.recordedAll = nil, false
}

// newJudge returns a Judge that sees the cluster as the pass knows it now.
func (p *pass) newJudge(ctx context.Context) *decide.Judge {
	return decide.NewJudge(ctx, p.sc.app, p.asked, p.set, p.reader)
}

func (p *pass) newDecider(ctx context.Context) decide.Decider {
	waits := func(o *desired.Object) bool { return p.schedule != nil && p.schedule.Dependencies(o) != nil }
	config := &decide.Config{
		Set: p.set, Request: p.asked, Reader: p.reader, Comparing: p.schedule == nil,
		Decided: func(o *desired.Object) *decide.Decision { return p.decisions[o] },
	}
	return decide.Decider{
		App: p.writer.App, Request: p.asked, Judge: p.newJudge(ctx), Server: p.writer, Reader: p.reader, Config: config, ConfirmAll: p.confirmAll, Waits: waits,
		Memory: p.sc.decisions, Terms: decide.Terms{Options: strings.Join(p.request.Options, "\n"), OnlyShown: p.comparing},
	}
}

// findRemovals judges everything that the application has and does not desire.
func (p *pass) findRemovals(ctx context.Context) (decide.Removals, *decide.Judge, error) {
	if err := p.loadSet(ctx); err != nil {
		return decide.Removals{}, nil, err
	}
	judge := p.newJudge(ctx)
	if p.rehearsed != nil {
		return *p.rehearsed, judge, nil
	}
	removals, err := judge.Removals()
	p.sc.decisions.Drop(func(key cluster.Key) bool { return p.set.Get(key) == nil })
	return removals, judge, err
}

// decide returns the decision on each object. It observes and decides on those that the pass has not come to yet.
func (p *pass) decide(ctx context.Context, objects []*desired.Object) []*decide.Decision {
	open := lists.Filter(objects, func(o *desired.Object) bool { return p.decisions[o] == nil })
	p.reader.Observe(ctx, p.set, open)
	decider := p.newDecider(ctx)
	open = slices.DeleteFunc(open, func(o *desired.Object) bool {
		seen, _ := p.reader.Observed(o)
		d := decider.Recall(o, seen)
		if d != nil {
			p.decisions[o] = p.heedExpiry(ctx, d)
		}
		return d != nil
	})
	// The digest of RestartOnChange depends on the decisions on ConfigMaps and Secrets.
	for _, restarts := range []bool{false, true} {
		round := lists.Filter(open, func(o *desired.Object) bool { return (o.RestartsFor() != nil) == restarts })
		for _, d := range lists.InParallel(p.sc.cfg.Concurrency, round, func(o *desired.Object) *decide.Decision {
			seen, _ := p.reader.Observed(o)
			return p.heedExpiry(ctx, decider.Decide(ctx, o, seen))
		}) {
			p.decisions[d.Object] = d
		}
	}
	decisions := make([]*decide.Decision, len(objects))
	for i, o := range objects {
		decisions[i] = p.decisions[o]
	}
	return decisions
}

// tasks lays out all that the operation does. Every object of the schedule must have been decided on.
func (p *pass) tasks(removals decide.Removals) []schedule.Task {
	return p.schedule.Tasks(removals.Scheduled(), func(o *desired.Object) *decide.Decision { return p.decisions[o] })
}

// strays returns the objects that the request adopts before anything else.
func (p *pass) strays(removals decide.Removals) []*unstructured.Unstructured {
	return lists.Filter(removals.Strays, func(obj *unstructured.Unstructured) bool { return p.asked.Selects(cluster.KeyOf(obj)) })
}
