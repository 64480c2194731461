package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/preview"
)

// wholeLines limits the short form of a diff: if created and deleted objects take more lines than this, they are only named.
const wholeLines = 60

// plan is [planText], or its short form.
func (l layout) plan(plan sync.Plan) text {
	if !l.short {
		return planText(plan, l.verbose)
	}
	var out text
	if plan.Revision != "" {
		out.add(span{plain, "Revision " + plan.Revision})
	}
	common := commonOf(plan)
	out = append(out, common.text()...)
	for _, app := range plan.DependsOn {
		out.add(span{bold, "Once the application " + app.String() + " is ready"})
	}
	var advice counsel
	unchanged := 0
	section := func(title string, tasks []sync.Task) {
		var items []item
		for _, task := range tasks {
			advice.add(task.Object, task.Diff)
			if task.Action != sync.ActionUnchanged {
				items = append(items, l.taskItem(task, common))
			}
		}
		unchanged += len(tasks) - len(items)
		if len(items) == 0 {
			return
		}
		out = append(append(out, line{{bold, title}}), l.fold(items)...)
		if len(items) < len(tasks) {
			out.add(span{faint, fmt.Sprintf("  %d unchanged", len(tasks)-len(items))})
		}
	}
	section("Adopted first", plan.Adopted)
	for _, stage := range plan.Stages {
		section(waveTitle(stage.Phase, stage.Wave)+choose("", " (only after a failure)", stage.Phase == hooks.SyncFail), stage.Tasks)
	}
	section("Not desired, but kept", plan.Kept)
	out = append(out, advice.text()...)
	out.add(span{bold, "Plan: " + planSummary(plan.Changes(), countPrunable(plan))}, span{plain, choose("", fmt.Sprintf(", %d unchanged", unchanged), unchanged > 0)})
	return out
}

// commonplace has the apply command and the options that many tasks share, which the short form of a plan prints only once.
type commonplace struct {
	command sync.Command
	options []string
}

func commonOf(plan sync.Plan) (common commonplace) {
	commands, settings := map[sync.Command]int{}, map[string]int{}
	for _, task := range plan.Changes() {
		if task.Command == sync.CommandClientSideApply || task.Command == sync.CommandServerSideApply {
			commands[task.Command]++
			if commands[task.Command] >= max(often, commands[common.command]) {
				common.command = task.Command
			}
		}
		for _, option := range task.Options {
			settings[option.String()]++
			if settings[option.String()] == often && option.Level == options.Application {
				common.options = append(common.options, option.String())
			}
		}
	}
	return common
}

func (c commonplace) text() (out text) {
	if c.command != "" {
		out.add(span{plain, "Writes are by " + string(c.command) + " unless stated"})
	}
	for _, option := range c.options {
		out.add(span{cyan, "Option " + option})
	}
	return out
}

func (l layout) taskItem(task sync.Task, common commonplace) item {
	mark, look := markOf(task.Action)
	it := item{lead: span{look, mark + string(task.Action) + " "}, object: task.Object, reason: task.Reason, alone: task.Action.Destructive()}
	it.note = choose("", " (hook)", task.Hook)
	if !slices.Contains([]sync.Command{"", common.command, sync.CommandDelete}, task.Command) {
		it.note += " by " + string(task.Command)
	}
	task.Options = slices.DeleteFunc(slices.Clone(task.Options), func(o options.Value) bool { return slices.Contains(common.options, o.String()) })
	it.details = conditionsText(task)
	if task.NeedsPrune {
		it.details.add(span{yellow, detailIndent + "--prune would remove it"})
	}
	it.details = append(it.details, l.changes(task.Diff.Changes, plain, "")...)
	if task.Command != "" && isDifference(task) { // A write may set ignored fields too.
		it.details = append(it.details, l.changes(task.Diff.Ignored, faint, "ignored: ")...)
	}
	if task.Action == sync.ActionUpdate && onlyNamesPaths(task.Reason, task.Diff) {
		it.reason = ""
	}
	it.change = changeOf(task.Diff) + it.details.String()
	return it
}

// onlyNamesPaths reports whether a reason, such as "/spec/replicas differs", only repeats the list of changes.
func onlyNamesPaths(reason string, result diff.Result) bool {
	return result.Modified() && result.Changes[0].Path != "" && strings.HasPrefix(reason, result.Changes[0].Path) && strings.HasSuffix(strings.TrimSuffix(reason, "s"), " differ")
}

// changeOf returns a key that is equal for objects in which the same fields change between the same values.
func changeOf(result diff.Result) string {
	var all strings.Builder
	for _, change := range result.Changes {
		fmt.Fprintf(&all, "%q %s %s %s\n", change.Path, change.Cause, change.Live, change.Desired)
	}
	return all.String()
}

// changes is the short form of [changesText]. It gives a cause only where that is not the manifest.
func (l layout) changes(changes []diff.Change, look style, label string) (out text) {
	for i, change := range changes {
		if change.Path == "" {
			continue
		}
		if i == few && len(changes) > few+1 {
			out.add(span{faint, fmt.Sprintf("%sand %d more fields", detailIndent, len(changes)-few)})
			break
		}
		live, desired := cmp.Or(string(change.Live), "(none)"), cmp.Or(string(change.Desired), "(none)")
		if row := detailIndent + label + change.Path + ": " + live + " -> " + desired; columnsOf(row) <= l.columns {
			out.add(span{look, row})
		} else {
			live, desired = fromDifference(live, desired, l.columns-len(detailIndent+"  - "))
			out = append(out, line{{look, detailIndent + label + change.Path + ":"}},
				line{{red, detailIndent + "  - " + live}}.fit(max(l.columns, narrow)), line{{green, detailIndent + "  + " + desired}}.fit(max(l.columns, narrow)))
		}
		if cause := causeOf(change); cause != "" && change.Cause != diff.CauseManifest {
			out = append(out, l.wrapped(faint, detailIndent+"  ", cause)...)
		}
	}
	return out
}

// fromDifference drops the start that two values share, if their difference would else be out of sight.
func fromDifference(a, b string, columns int) (_, _ string) {
	const context = 20
	first, second, shared := []rune(a), []rune(b), 0
	for shared < min(len(first), len(second)) && first[shared] == second[shared] {
		shared++
	}
	if max(len(first), len(second)) < columns || shared <= max(columns-context, context) {
		return a, b
	}
	return "…" + string(first[shared-context:]), "…" + string(second[shared-context:])
}

// diff is [diffText], or its short form.
func (l layout) diff(status sync.Status) text {
	app := preview.OfStatus(status)
	summary := line{{bold, "Diff: " + preview.Summary(app)}, {red, choose("", fmt.Sprintf(", %d not compared", len(app.Errors)), len(app.Errors) > 0)}}
	switch {
	case !l.summed:
		return diffText(status, l.verbose)
	case !l.short:
		return append(diffText(status, l.verbose), summary)
	}
	var out text
	var advice counsel
	for _, o := range status.Objects {
		advice.add(o.Object, o.Diff)
		if o.Sync == sync.Unknown {
			out = append(out, l.heading(item{lead: span{red, "  Unknown "}, reason: o.Reason}, o.Object.String())...)
		}
	}
	return slices.Concat(out, l.differences(app.Changes()), advice.text(), text{summary})
}

// differences formats the unified diff of each object. The short form only names created and deleted objects if they are
// long, and prints a change that many objects share only once.
func (l layout) differences(objects []preview.Object) text {
	items, whole := make([]item, len(objects)), 0
	for i, o := range objects {
		mark, look := markOf(o.Action)
		items[i] = item{lead: span{look, mark + string(o.Action) + " "}, object: o.Key, reason: o.Reason, alone: !l.short || o.Action.Destructive()}
		if o.Action == sync.ActionUpdate {
			byOthers := slices.DeleteFunc(slices.Clone(o.Diff.Changes), func(c diff.Change) bool { return c.Cause != diff.CauseLive })
			items[i].details, items[i].change = append(l.changes(byOthers, plain, ""), unifiedText(o.Unified())...), changeOf(o.Diff)
			items[i].reason = choose(o.Reason, "", onlyNamesPaths(o.Reason, o.Diff))
		} else if !l.short || whole <= wholeLines {
			items[i].details, items[i].change = unifiedText(o.Unified()), o.Key.String()
			whole += len(items[i].details)
		}
	}
	for i, o := range objects {
		if l.short && whole > wholeLines && o.Action != sync.ActionUpdate {
			items[i].details, items[i].change = nil, ""
		} else if len(items[i].details) > 0 {
			items[i].details.add()
		}
	}
	out := l.fold(items)
	if l.short && whole > wholeLines {
		out.add(span{faint, "-v also prints the objects that are created or deleted"})
	}
	return out
}

// status is [statusText], or its short form. That has only the objects which need attention, unless there are few.
func (l layout) status(status sync.Status) text {
	if !l.short {
		return statusText(status, l.verbose)
	}
	if table := aligned(statusRows(status.Objects)); len(status.Objects) <= few && !slices.ContainsFunc(table, func(row line) bool { return row.columns() > l.columns }) {
		return statusText(status, false)
	}
	var items []item
	var advice counsel
	for _, o := range status.Objects {
		advice.add(o.Object, o.Diff)
		if well := o.Sync == sync.Synced && cmp.Or(o.Health.Status, health.Healthy) == health.Healthy; !well || len(status.Objects) <= few {
			items = append(items, l.statusItem(o))
		}
	}
	out := l.fold(items)
	if well := len(status.Objects) - len(items); well > 0 {
		out.add(span{green, fmt.Sprintf("%-*s", statusColumns, "Synced")}, span{plain, counted(well, choose("other object", "object", len(items) == 0))})
	}
	return slices.Concat(out, advice.text(), statusEnd(status))
}

const statusColumns = len("OutOfSync  Progressing  ")

func (l layout) statusItem(o sync.ObjectStatus) item {
	look := verdictStyles[o.Sync]
	if o.Health.Status != "" && o.Health.Status != health.Healthy {
		look = healthStyles[o.Health.Status]
	}
	if onlyNamesPaths(o.Reason, o.Diff) {
		o.Reason = ""
	}
	it := item{
		lead:   span{look, fmt.Sprintf("%-*s", statusColumns, fmt.Sprintf("%-9s  %s", o.Sync, o.Health.Status))},
		object: o.Object, reason: reasonOf(o), details: l.changes(o.Diff.Changes, plain, ""),
	}
	it.change = changeOf(o.Diff) + it.details.String()
	return it
}

// statusOfAll is [statusTable], or in the short form of many only its rows that need attention.
func (l layout) statusOfAll(findings []finding) text {
	if !l.short || len(findings) <= few {
		return statusTable(findings)
	}
	unwell := slices.DeleteFunc(slices.Clone(findings), func(found finding) bool {
		status, ok := found.document.(*statusDocument)
		return ok && status.Sync == sync.Synced && status.Health == health.Healthy
	})
	out := choose(statusTable(unwell), nil, len(unwell) == 0)
	if well := len(findings) - len(unwell); well > 0 {
		out.add(span{green, "Synced and Healthy: "}, span{plain, counted(well, choose("other application", "application", len(unwell) == 0))})
	}
	return out
}
