package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/sync"
)

const detailIndent = "      "

var (
	verdictStyles = map[sync.Verdict]style{sync.Synced: green, sync.OutOfSync: yellow, sync.Unknown: red}
	healthStyles  = map[health.Status]style{
		health.Healthy: green, health.Progressing: cyan, health.Suspended: cyan,
		health.Missing: yellow, health.Degraded: red, health.Unknown: red,
	}
)

// markOf makes destructive actions stand out, with colour and without.
func markOf(action sync.Action) (string, style) {
	switch {
	case action.Destructive():
		return "! ", boldRed
	case action == sync.ActionCreate:
		return "  ", green
	case action == sync.ActionUpdate || action == sync.ActionRelease:
		return "  ", yellow
	default:
		return "  ", faint
	}
}

func planText(plan sync.Plan, withIgnored bool) text {
	var out text
	var advice counsel
	if plan.Revision != "" {
		out.add(span{plain, "Revision " + plan.Revision})
	}
	for _, app := range plan.DependsOn {
		out.add(span{bold, "Once the application " + app.String() + " is ready"})
	}
	if len(plan.Adopted) > 0 {
		out.add(span{bold, "Adopted first"})
	}
	for _, task := range plan.Adopted {
		out = append(out, taskText(task, withIgnored)...)
	}
	for _, stage := range plan.Stages {
		title := waveTitle(stage.Phase, stage.Wave)
		if stage.Phase == hooks.SyncFail {
			title += " (only after a failure)"
		}
		out.add(span{bold, title})
		for _, task := range stage.Tasks {
			out = append(out, taskText(task, withIgnored)...)
			advice.add(task.Object, task.Diff)
		}
	}
	if len(plan.Kept) > 0 {
		out.add(span{bold, "Not desired, but kept"})
	}
	for _, task := range plan.Kept {
		out = append(out, taskText(task, withIgnored)...)
		if task.NeedsPrune {
			out.add(span{yellow, detailIndent + "--prune would remove it"})
		}
	}
	out = append(out, advice.text()...)
	out.add(span{bold, "Plan: " + planSummary(plan.Changes(), countPrunable(plan))})
	return out
}

func taskText(task sync.Task, withIgnored bool) text {
	mark, look := markOf(task.Action)
	subject := task.Object.String()
	if task.Hook {
		subject += " (hook)"
	}
	if task.Command != "" {
		subject += " by " + string(task.Command)
	}
	if task.Reason != "" {
		subject += ": " + task.Reason
	}
	// A write may set ignored fields too, so they are listed for every task that writes.
	writes := task.Command != "" && isDifference(task)
	return slices.Concat(text{{{look, mark + string(task.Action) + " "}, {plain, subject}}}, conditionsText(task),
		changesText(task.Diff, detailIndent, withIgnored || writes), manualText(task.Diff, detailIndent, withIgnored))
}

// conditionsText has what a task waits for, and the options that decide it.
func conditionsText(task sync.Task) (out text) {
	for _, key := range task.DependsOn {
		out.add(span{cyan, detailIndent + choose("after ", "before ", task.Action == sync.ActionDelete) + key.String()})
	}
	for _, option := range task.Options {
		out.add(span{cyan, detailIndent + "option " + option.String()})
	}
	if task.NeedsConfirmation {
		out.add(span{boldRed, detailIndent + "needs confirmation: --confirm"})
	}
	return out
}

func planSummary(changes []sync.Task, prunable int) string {
	var labels []string
	counts := map[string]int{}
	count := func(label string, n int) {
		if counts[label] == 0 && n > 0 {
			labels = append(labels, label)
		}
		counts[label] += n
	}
	unconfirmed := 0
	for _, task := range changes {
		if task.Hook {
			count("to run as hooks", 1)
		} else {
			count("to "+strings.ToLower(string(task.Action)), 1)
		}
		if task.NeedsConfirmation {
			unconfirmed++
		}
	}
	count("to confirm", unconfirmed)
	count("that --prune would remove", prunable)
	if len(labels) == 0 {
		return "no changes"
	}
	for i, label := range labels {
		labels[i] = fmt.Sprintf("%d %s", counts[label], label)
	}
	return strings.Join(labels, ", ")
}

// diffText formats the differences of each object in full. It is empty if there are none to show.
func diffText(status sync.Status, withIgnored bool) (out text) {
	var advice counsel
	for _, o := range status.Objects {
		differs := o.Sync != sync.Synced && status.Sync != sync.Synced
		if !differs && (!withIgnored || len(o.Diff.Ignored)+len(o.Diff.Manual) == 0) {
			continue
		}
		if len(out) > 0 {
			out.add()
		}
		harmless := choose("its differences are ignored", "fields that were added by hand are no difference", len(o.Diff.Ignored) == 0)
		out.add(span{bold, fmt.Sprintf("%s is %s: %s", o.Object, o.Sync, cmp.Or(o.Reason, harmless))})
		out = append(append(out, changesText(o.Diff, "  ", withIgnored)...), manualText(o.Diff, "  ", withIgnored)...)
		out = append(out, unifiedText(unified(o.Object, o.Diff))...)
		advice.add(o.Object, o.Diff)
	}
	return append(out, advice.text()...)
}

func unifiedText(unified string) (out text) {
	for row := range strings.Lines(unified) {
		out.add(span{diffStyle(len(out), row), strings.TrimSuffix(row, "\n")})
	}
	return out
}

func diffStyle(index int, row string) style {
	const headerRows = 2
	if index < headerRows {
		return bold
	}
	return map[byte]style{'@': cyan, '+': green, '-': red}[row[0]]
}

func statusRows(objects []sync.ObjectStatus) text {
	rows := text{{{bold, "OBJECT"}, {bold, "SYNC"}, {bold, "HEALTH"}, {bold, "REASON"}}}
	for _, o := range objects {
		rows.add(span{plain, o.Object.String()}, span{verdictStyles[o.Sync], string(o.Sync)},
			span{healthStyles[o.Health.Status], cmp.Or(string(o.Health.Status), "-")}, span{plain, reasonOf(o)})
	}
	return rows
}

// reasonOf says why an object is not Synced, and why it is not healthy.
func reasonOf(o sync.ObjectStatus) string {
	reasons := []string{o.Reason, choose(o.Health.Message, "", o.Health.Status == health.Healthy)}
	return strings.Join(slices.DeleteFunc(reasons, func(reason string) bool { return reason == "" }), "; ")
}

func statusText(status sync.Status, withIgnored bool) text {
	table := aligned(statusRows(status.Objects))
	out := text{table[0]}
	var advice counsel
	for i, o := range status.Objects {
		out = append(append(out, table[i+1]), changesText(o.Diff, "    ", withIgnored)...)
		out = append(out, manualText(o.Diff, "    ", withIgnored)...)
		advice.add(o.Object, o.Diff)
	}
	return slices.Concat(out, advice.text(), statusEnd(status))
}

func statusEnd(status sync.Status) (out text) {
	if status.Revision != "" {
		out.add(span{bold, "Revision: "}, span{plain, status.Revision})
	}
	if claim := status.Claim; claim.Operation != "" {
		out.add(span{bold, "Claim: "}, span{yellow, fmt.Sprintf("the operation %s of %s, since %s, %s at %s",
			claim.Operation, claim.Holder, timeText(claim.Since), choose("last renewed", "paused", claim.Paused), timeText(claim.RenewedAt))})
	}
	out.add(span{bold, "Overall: "}, span{verdictStyles[status.Sync], string(status.Sync)},
		span{plain, ", "}, span{healthStyles[status.Health], string(status.Health)})
	return out
}
