package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/syncline-io/syncline/internal/model/judge"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
)

// maxSteps is far more than any operation of a history needs.
const maxSteps = 200

// run is one operation as it is played.
type run struct {
	*player
	script  *operation
	request sync.Request
	witness *witness
	engine  *sync.SyncContext
	record  judge.Operation
	state   sync.State
	// refusal is the error of Start, and review is nil unless the operation is held to its plan.
	refusal error
	review  *review
	// results and warnings are what the engine reported.
	results  []sync.ObjectResult
	warnings []sync.Warning
	// begun are the stages that the present step has begun, and clusterAt has the objects at the end of that step.
	begun     []stageID
	clusterAt map[stageID][]*judge.Object
}

// operate plays an operation, and then the rollback that its failure calls for.
func (p *player) operate(ctx context.Context, script *operation) error {
	p.foretell(script.manifests)
	r, err := p.prepare(ctx, script, false)
	if err != nil {
		return err
	}
	if err := errors.Join(r.play(ctx), p.tick(ctx)); err != nil {
		return err
	}
	p.pasts[script.app] = r.record.Then()
	switch ending := r.record.Ending; {
	case script.app != mainApp || len(script.only) > 0 || len(p.report.Violations) > 0:
	case script.request.Delete:
		p.lastGood = nil
	case ending == judge.Succeeded:
		p.lastGood = script
	case ending == judge.Failed && script.rollsBack && p.lastGood != nil:
		back := &operation{
			app: mainApp, options: script.options, manifests: p.lastGood.manifests, request: script.request,
			restarts: script.restarts, whenStuck: terminate, restores: true,
		}
		p.note("   Back to the last success: %s", back)
		return p.operate(ctx, back)
	}
	return nil
}

// play runs the operation, after its dry run if it has one, and judges it.
func (r *run) play(ctx context.Context) (err error) {
	plan, refusal := r.engine.Plan(ctx, r.request)
	var rehearsal *run
	if r.script.rehearsed {
		if rehearsal, err = r.prepare(ctx, r.script, true); err != nil {
			return err
		}
		if err := rehearsal.execute(ctx); err != nil {
			return err
		}
		rehearsal.checkNothingChanged()
	}
	if r.script.reviewed && refusal == nil {
		r.request.ExpectPlan, r.review = plan.Digest, &review{plan, r.record.Before}
	}
	if err := r.execute(ctx); err != nil {
		return err
	}
	verdict := judge.Judge(&r.record)
	r.report.Violations = append(r.report.Violations, verdict.Violations...)
	r.report.Exercised = append(append(r.report.Exercised, verdict.Exercised...), endsAs(r.record.Ending))
	if r.review != nil {
		r.checkReview()
	}
	if refusal == nil && r.record.Ending != judge.Refused {
		r.checkAgainst(ctx, plan, rehearsal)
	}
	r.narrate(plan)
	return nil
}

func (p *player) prepare(ctx context.Context, script *operation, dry bool) (r *run, err error) {
	r = &run{player: p, script: script, request: script.request, clusterAt: map[stageID][]*judge.Object{}}
	r.witness = &witness{Wrapper: cluster.Wrapper{Cluster: cmp.Or(p.cache, p.cluster)}, player: p, record: &r.record, confirmed: r.request.Confirmed}
	r.request.DryRun = dry
	if !dry {
		r.witness.race, r.witness.lostReply = script.race, script.lostReply
	}
	if script.whenStuck == timeOut {
		r.request.WaveTimeout = p.pause * time.Duration(p.patience-1)
	}
	for _, n := range script.only {
		r.request.Resources = append(r.request.Resources, p.site.key(n))
	}
	r.record = judge.Operation{
		App: script.app, Namespace: string(p.site), Options: script.options, Only: r.request.Resources,
		Prune: r.request.Prune, Delete: r.request.Delete, Force: r.request.Force, AllowEmpty: r.request.AllowEmpty,
		Past: p.pasts[script.app],
	}
	if script.app == mainApp {
		r.record.Owner = p.owner
	}
	if script.awaits {
		r.record.Awaited = &judge.Awaited{App: otherApp, Past: p.pasts[otherApp]}
	}
	for _, manifest := range script.manifests {
		r.record.Manifests = append(r.record.Manifests, p.site.build(manifest))
	}
	if r.record.Before, err = p.snapshot(ctx); err != nil {
		return nil, err
	}
	return r, r.newEngine()
}

func (r *run) newEngine() (err error) {
	var manifests []runtime.Object
	for _, manifest := range r.record.Manifests {
		manifests = append(manifests, manifest.DeepCopy())
	}
	app := sync.App{Name: r.script.app, Namespace: string(r.site), Options: r.script.options}
	if owner := r.record.Owner; owner != nil {
		app.Owner = &sync.Owner{APIVersion: "v1", Kind: owner.GetKind(), Namespace: owner.GetNamespace(), Name: owner.GetName(), UID: owner.GetUID()}
	}
	if r.script.awaits {
		app.DependsOn = []sync.AppRef{{Namespace: string(r.site), Name: otherApp}}
	}
	r.engine, err = sync.NewSyncContext(sync.Config{
		App: app, Cluster: r.witness, Renderer: render.Objects(manifests...), Clock: r.clock,
		PollInterval: r.pause, SettleTime: -1, GraceTime: -1,
		OnEvent: func(event sync.Event) {
			switch event.Type {
			case sync.EventWaveStarted:
				r.begun = append(r.begun, stageID{string(event.Phase), event.Wave})
			case sync.EventWarning:
				r.warnings = append(r.warnings, sync.Warning{Message: event.Message})
			}
		},
	})
	return err
}

// execute runs the operation, and completes its record.
func (r *run) execute(ctx context.Context) (err error) {
	r.compareIfCached(ctx)
	if err := r.interfere(ctx, false); err != nil {
		return err
	}
	if r.state, r.refusal = r.engine.Start(ctx, r.request); r.refusal != nil {
		r.record.Ending, r.record.Refusal = judge.Refused, r.refusal.Error()
	} else if err := errors.Join(r.interfere(ctx, true), r.stepToEnd(ctx)); err != nil {
		return err
	}
	r.record.Writes, r.record.Confirmed, r.record.Disturbed = r.witness.writes, r.witness.confirmed, r.witness.disturbed
	for _, hook := range r.state.Hooks {
		if hook.Outcome == sync.HookSucceeded {
			r.record.SucceededRuns = append(r.record.SucceededRuns, judge.HookRun{Key: hook.Object, Phase: string(hook.Phase)})
		}
	}
	r.record.After, err = r.snapshot(ctx)
	return errors.Join(err, r.witness.err)
}

func (r *run) compareIfCached(ctx context.Context) {
	if r.cache != nil {
		_, _ = r.engine.Compare(ctx) // only what it leaves behind counts
	}
}

func (r *run) stepToEnd(ctx context.Context) error {
	for steps, idle := 1, 0; steps < maxSteps; steps++ {
		progressed, err := r.step(ctx)
		if err != nil {
			return err
		}
		if r.state.Done() {
			r.record.Ending = r.ending()
			return nil
		}
		idle++
		if progressed {
			idle = 0
		} else {
			r.clock.Sleep(r.pause)
		}
		if idle > r.patience || steps == r.script.cutAfter && !r.request.DryRun {
			idle = 0
			if !r.intervene() {
				r.record.Ending = judge.Abandoned
				return nil
			}
		}
		if err := r.tick(ctx); err != nil {
			return err
		}
	}
	return fmt.Errorf("the operation is still at %q after %d steps", r.state.Message, maxSteps)
}

func (r *run) step(ctx context.Context) (progressed bool, err error) {
	if r.script.restarts {
		if err := r.newEngine(); err != nil {
			return false, err
		}
	}
	r.compareIfCached(ctx)
	before, written := r.state.Cursor, len(r.witness.writes)
	result, err := r.engine.Step(ctx, r.state)
	if err != nil {
		// The engine asks to be called again.
		r.witness.disturbed = true
		r.note("   a step failed: %.200s", err)
	}
	r.state, r.results = result.State, append(r.results, result.Objects...)
	r.record.Waited = r.record.Waited || slices.ContainsFunc(r.state.Waiting, func(w sync.Wait) bool { return w.For == sync.WaitForApplication })
	moved := before.Phase != r.state.Cursor.Phase || before.Wave != r.state.Cursor.Wave
	return moved || slices.ContainsFunc(r.witness.writes[written:], judge.Write.Effective), errors.Join(ctx.Err(), r.noteBegunStages(ctx))
}

func (r *run) noteBegunStages(ctx context.Context) error {
	if len(r.begun) == 0 || !r.request.Prune {
		return nil
	}
	live, err := r.snapshot(ctx)
	for _, stage := range r.begun {
		r.clusterAt[stage] = live
	}
	r.begun = nil
	return err
}

// intervene applies the script's remedy, or terminates if that has been tried. It reports whether to go on.
func (r *run) intervene() bool {
	switch w := r.witness; {
	case r.script.whenStuck == abandon || w.terminating:
		return false
	case r.script.whenStuck == confirm && !w.confirmed:
		r.state, w.confirmed = r.engine.Confirm(r.state), true
	default:
		r.state, w.terminating = r.engine.Terminate(r.state), true
		r.noteSucceededHooks()
	}
	return true
}

func (r *run) noteSucceededHooks() {
	for i, hook := range r.state.Hooks {
		runsAgain := slices.ContainsFunc(r.state.Hooks[i+1:], func(later sync.HookRun) bool { return later.UID == hook.UID })
		if hook.Outcome == sync.HookSucceeded && !runsAgain {
			r.record.SucceededHooks = append(r.record.SucceededHooks, hook.UID)
		}
	}
}

func (r *run) ending() judge.Ending {
	switch {
	case r.witness.terminating:
		return judge.Terminated
	case r.state.Phase == sync.Succeeded:
		return judge.Succeeded
	}
	return judge.Failed
}

// narrate adds what the operation did to the report, and its plan if it broke a rule.
func (r *run) narrate(plan sync.Plan) {
	if len(r.report.Violations) > 0 {
		for _, stage := range plan.Stages {
			for _, task := range stage.Tasks {
				r.note("   planned for %s wave %d: %s", stage.Phase, stage.Wave, task)
			}
		}
	}
	for _, warning := range r.warnings {
		if len(r.report.Violations) > 0 {
			r.note("   warning: %s", warning)
		}
	}
	for _, w := range r.record.Writes {
		if !w.DryRun && w.Key != r.record.Inventory() && !judge.ReleasesHook(w) {
			r.note("   > %s", w)
		}
	}
	r.note("   = %s: %.300s", r.record.Ending, r.record.Refusal+r.state.Message)
}
