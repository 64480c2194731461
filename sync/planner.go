package sync

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/builtin"
	"github.com/syncline-io/syncline/options"
)

// plan looks at everything, checks it and lays it out in stages.
func (p *pass) plan(ctx context.Context) (Plan, removalSet, error) {
	if err := p.loadDesired(ctx); err != nil && len(p.policy.denials) > 0 { // the denials matter more than a fault of the source
		return Plan{}, removalSet{}, join(p.policy.denials)
	} else if err != nil {
		return Plan{}, removalSet{}, err
	}
	if len(p.policy.denials) > 0 { // the application may not even look at the cluster's objects
		return Plan{}, removalSet{}, join(slices.Concat(p.closedWindow(), p.violations()))
	}
	removals, err := p.findRemovals(ctx)
	if err != nil {
		return Plan{}, removalSet{}, err
	}
	if p.nothingToDelete(removals) {
		return Plan{Revision: p.source.revision}, removals, nil
	}
	p.decideAll(ctx, p.desired.targets)
	if err := p.validate(ctx, removals); err != nil {
		return Plan{}, removalSet{}, err
	}
	plan := p.layOut(removals)
	plan.Warnings = slices.Concat(p.warnings(removals), p.missingNamespaces(ctx), p.unassessedKinds(plan))
	return plan, removals, nil
}

// nothingToDelete holds for an application that is already gone, whose delete hooks must not run again.
func (p *pass) nothingToDelete(removals removalSet) bool {
	remains := slices.ContainsFunc(removals.all, func(r *removal) bool { return r.keep == "" && !specOf(r.live).Hook })
	return p.request.Delete && !p.inventory.Exists() && !remains && len(removals.blind) == 0
}

// layOut is a pure function of the decisions and the verdicts.
func (p *pass) layOut(removals removalSet) Plan {
	plan := Plan{Revision: p.source.revision}
	tasks := map[position][]Task{}
	schedule := newPruneSchedule(wavesOf(removals.due()), p.desired.targets)
	for _, r := range inRemovalOrder(removals.due()) {
		at, _ := schedule.positionOf(r, p.request.Delete)
		tasks[at] = append(tasks[at], p.removalTask(r))
	}
	for _, t := range p.desired.targets {
		if !p.omitted(t, t.decision.action) {
			task := p.taskOf(t, t.decision)
			task.Object.Name = t.writtenKey.Name
			tasks[t.position] = append(tasks[t.position], task)
		}
	}
	for _, at := range slices.SortedFunc(maps.Keys(tasks), position.compare) {
		plan.Stages = append(plan.Stages, Stage{Phase: at.phase, Wave: at.wave, Tasks: tasks[at]})
	}
	for _, obj := range p.adoptions(removals) {
		plan.Adopted = append(plan.Adopted, adoptionTask(obj))
	}
	for _, r := range removals.all {
		if r.keep != "" && p.request.selects(r.key) {
			plan.Kept = append(plan.Kept, p.removalTask(r))
		}
	}
	return plan
}

// omitted reports whether an action is left out of plans and results.
func (p *pass) omitted(t *target, action Action) bool {
	return action == ActionUnchanged && (t.implied || p.appOption(options.ApplyOutOfSyncOnly).IsTrue())
}

func wavesOf(removals []*removal) []int {
	var waves []int
	for _, r := range removals {
		waves = append(waves, r.wave)
	}
	return sortedSet(waves)
}

// inRemovalOrder puts first what depends on the rest.
func inRemovalOrder(removals []*removal) []*removal {
	rank := func(r *removal) int { return kindRank(r.key, r.live.GroupVersionKind().Version) }
	return slices.SortedStableFunc(slices.Values(removals), func(a, b *removal) int { return rank(b) - rank(a) })
}

func (p *pass) taskOf(t *target, d *decision) Task {
	task := Task{Object: t.key, Origin: t.origin, Hook: t.spec.Hook, Action: d.action, Command: d.command, Reason: d.reason}
	if !t.spec.Hook {
		task.Diff = d.diff()
	}
	switch {
	case t.implied:
		task.Options = []options.Value{p.appOption(options.CreateNamespace)}
	case d.action != ActionUnchanged:
		task.Options = t.options.Explain(options.Replace, options.ServerSideApply, options.Force, options.Validate)
		if t.is(options.ServerSideApply) {
			task.Options = append(task.Options, t.options.Explain(options.ForceConflicts, options.ClientSideApplyMigration)...)
		}
		if len(d.diff().Ignored) > 0 {
			task.Options = append(task.Options, t.options.Explain(options.RespectIgnoreDifferences)...)
		}
		if t.unserved != nil && t.definition == nil {
			task.Options = append(task.Options, t.options.Get(options.SkipDryRunOnMissingResource))
		}
	}
	return task
}

// warnings gathers those of the manifests, the decisions and the verdicts.
func (p *pass) warnings(removals removalSet) []Warning {
	warnings := slices.Concat(p.desired.warnings, p.policy.warnings())
	if p.scan != nil {
		warnings = append(warnings, p.scan.warnings...)
	}
	for _, t := range p.desired.targets {
		if t.decision == nil {
			continue
		}
		warnings = append(warnings, t.decision.warnings...)
		if t.decision.objection != nil && !t.definitionChanges() {
			warnings = append(warnings, *t.decision.objection)
		}
	}
	for _, message := range p.unusedRules() {
		warnings = append(warnings, Warning{Message: message})
	}
	for _, spot := range removals.blind {
		warnings = append(warnings, Warning{Message: "nothing is deleted or forgotten there: " + clip(spot.err.Err.Error())})
	}
	for _, r := range removals.all {
		prune := r.options.Get(options.Prune)
		switch {
		case r.keep != "" && r.expected:
			warnings = append(warnings, Warning{Object: r.key, Message: "not desired, but kept: " + r.keep})
		case r.keep == "" && p.request.Delete && !r.release && prune.Value == options.False:
			warnings = append(warnings, Warning{
				Object: r.key, Message: prune.Setting.String() + " does not keep it when the application is deleted; Delete=false does",
			})
		}
	}
	return warnings
}

// unusedRules says nothing unless every object has been seen, since a rule may be about what only the cluster adds.
func (p *pass) unusedRules() []string {
	var objects []*unstructured.Unstructured
	for _, t := range filter(p.desired.objects, (*target).ordinary) {
		if !t.observed {
			return nil
		}
		if objects = append(objects, t.object); t.live != nil {
			objects = append(objects, t.live)
		}
	}
	return p.ignore.Unused(objects)
}

// unassessedKinds warns, once for each, of the custom kinds that are to gate a wave and give nothing to judge by.
func (p *pass) unassessedKinds(plan Plan) (warnings []Warning) {
	var last position
	for _, stage := range plan.Stages {
		if stage.Phase != hooks.SyncFail {
			last = position{stage.Phase, stage.Wave}
		}
	}
	reported := map[schema.GroupKind]bool{}
	for _, t := range p.desired.targets {
		gates := t.position.compare(last) < 0 || p.request.Wait || t.spec.Hook
		kind := t.key.GroupKind()
		if gates && !reported[kind] && builtin.IsCustom(t.gvk()) && p.cfg.Health.Assess(cmp.Or(t.live, t.object)).Status == "" {
			reported[kind] = true
			warnings = append(warnings, t.warning("its health is not assessed: %s has no rule, so it holds its wave only if it comes to report conditions", kind))
		}
	}
	return warnings
}

// hasHooks reports whether the request runs any hook.
func (d *desiredSet) hasHooks() bool {
	return slices.ContainsFunc(d.targets, func(t *target) bool { return t.spec.Hook })
}

// stages returns the positions of an operation in order, given the waves in which it removes objects.
func (p *pass) stages(pruneIn []int) []position {
	stages := slices.Collect(maps.Keys(p.desired.byStage))
	phase := hooks.Sync
	if p.request.Delete {
		phase, stages = hooks.Delete, append(stages, position{phase: hooks.Cleanup})
	}
	for _, wave := range pruneIn {
		stages = append(stages, position{phase, wave})
	}
	slices.SortFunc(stages, position.compare)
	return slices.Compact(stages)
}
