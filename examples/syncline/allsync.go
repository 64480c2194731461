package main

import (
	"context"
	"errors"
	"slices"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd/fleet"
)

// syncAll prints a line for each application as it ends, and for what it waits for. With -v it has every object.
func (s *session) syncAll(ctx context.Context, _ verb) (report, error) {
	tree, err := s.openAll(ctx)
	if err != nil {
		return report{}, err
	}
	for _, app := range tree.Apps {
		app.Config.Sync.OnEvent = s.memberProgress(app.Name)
	}
	holds, request := holdsOf(ctx, tree), s.flags.request
	request.Timeout = s.timeLeft()
	outcomes, err := tree.Sync(s.interruptible, fleet.SyncOptions{Request: request, InitiatedBy: s.user(), OnOutcome: s.showOutcome})
	if err != nil {
		return report{}, err
	}
	findings := make([]finding, len(outcomes))
	for i, outcome := range outcomes {
		findings[i] = finding{app: outcome.App, warnings: outcome.Result.Warnings, err: outcome.Err}
		if outcome.HistoryID != 0 {
			findings[i].warnings = slices.Concat(findings[i].warnings, holdWarnings(holds[outcome.App.Name], outcome.Result.State))
		}
		if outcome.Result.State.ID != "" {
			findings[i].report = operationReport(outcome.Result, false, outcome.HistoryID)
		}
	}
	result, err := s.gathered(findings)
	s.console.step(choose(green, red, err != nil), choose("", "Dry run of ", request.DryRun)+tally(findings, func(found finding) string {
		return choose("succeeded", choose("failed", "held back", errors.Is(found.err, fleet.ErrHeldBack)), found.err != nil)
	}))
	if slices.ContainsFunc(outcomes, func(o fleet.Outcome) bool { return o.Result.State.Counts.Kept > 0 && !o.Result.State.Request.Prune }) {
		s.console.note("hint: --prune deletes the objects that are no longer desired, unless they are protected")
	}
	return result, err
}

func (s *session) showOutcome(outcome fleet.Outcome) {
	state, name := outcome.Result.State, outcome.App.Name+": "
	switch {
	case errors.Is(outcome.Err, fleet.ErrHeldBack):
		s.console.step(yellow, name+"Held back")
	case outcome.Err != nil && state.ID == "":
		s.console.step(red, name+"Not started")
	case outcome.Err != nil:
		s.console.step(red, name+"Failed: "+state.Counts.String())
	case s.progress.layout.short && state.Counts == sync.Counts{Unchanged: state.Counts.Unchanged}: // Only the summary counts it.
	case state.ID == "":
		s.console.step(faint, name+"no objects of its own")
	default:
		s.console.step(green, name+"Succeeded: "+state.Counts.String())
	}
}

// memberProgress shows what one application among many destroys or waits for, and with -v all that it does.
func (s *session) memberProgress(name string) func(sync.Event) {
	var waits []sync.Wait
	return func(event sync.Event) {
		switch event.Type {
		case sync.EventObject:
			if _, look := markOf(event.Object.Action); s.flags.verbose || event.Object.Action.Destructive() {
				s.console.step(look, name+": "+event.Object.String())
			}
		case sync.EventWaiting:
			for _, w := range event.Waiting {
				if !slices.ContainsFunc(waits, func(old sync.Wait) bool { return old.For == w.For && old.Object == w.Object }) {
					s.console.step(plain, name+": waiting for "+w.String())
				}
			}
			waits = event.Waiting
		}
	}
}
