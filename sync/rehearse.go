package sync

import (
	"context"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/syncline-io/syncline/hooks"
)

// rehearse runs a whole dry run in one step: the server tries every write, and nothing is awaited or recorded.
func (s *step) rehearse(ctx context.Context) error {
	removals, err := s.findRemovals(ctx)
	if err != nil {
		return err
	}
	s.decideAll(ctx, s.desired.targets)
	due, schedule := inRemovalOrder(removals.due()), s.schedule()
	s.state.Counts, s.state.Failures = Counts{}, nil // a dry run that was interrupted begins again
	for _, stage := range s.allStages() {
		s.moveTo(stage)
		here := filter(due, func(r *removal) bool {
			at, _ := schedule.positionOf(r, s.request.Delete)
			return at == stage
		})
		if err := s.rehearseStage(ctx, here, s.desired.byStage[stage]); err != nil {
			return err
		}
	}
	for _, failure := range s.unlisted(removals) {
		s.record(failure)
	}
	s.reportKept(removals)
	s.state.Cursor.Activity = finishing
	return nil
}

func (s *step) rehearseStage(ctx context.Context, removals []*removal, targets []*target) error {
	if len(removals)+len(targets) == 0 || s.here().phase == hooks.SyncFail {
		return nil
	}
	s.emitHere(Event{Type: EventWaveStarted, Message: s.here().String()})
	for _, result := range inParallel(s.cfg.Concurrency, removals, func(r *removal) written { return s.remove(ctx, r) }) {
		if err := s.reportTrial(result); err != nil {
			return err
		}
	}
	type trial struct {
		written
		unverified string
	}
	for i, result := range inParallel(s.cfg.Concurrency, targets, func(t *target) (result trial) {
		result.written, result.unverified = s.try(ctx, t)
		return result
	}) {
		if result.unverified != "" {
			s.report(result.task, OutcomeUnverified, result.unverified)
		} else if !s.omitted(targets[i], result.task.Action) {
			if err := s.reportTrial(result.written); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *step) reportTrial(result written) error {
	switch {
	case result.err == nil:
		s.report(result.task, OutcomeDone, result.task.explanation())
	case result.err.mayPass():
		return result.err
	default:
		s.failTask(result.task, result.err)
	}
	return nil
}

// try has the server try one write, or says why it cannot.
func (s *step) try(ctx context.Context, t *target) (result written, unverified string) {
	d := t.decision
	result = written{task: s.taskOf(t, d), err: d.blocker()}
	switch {
	case result.err != nil || d.action == ActionUnchanged:
		return result, ""
	case t.unserved != nil:
		return result, "its kind is not served yet"
	case d.action == ActionRecreate || isTerminating(t.live):
		return result, "the old object has to be gone first"
	}
	_, err := s.send(ctx, t, d)
	switch {
	case err == nil:
		return result, ""
	case apierrors.IsInvalid(err) && s.recreatesWhenInvalid(t, d):
		result.task.Action = ActionRecreate
		return result, "the old object has to be gone first"
	case isRefusal(err) && t.definitionChanges():
		return result, "its CRD has to be updated first"
	case isRefusal(err) && s.needsEarlierWrite(err):
		return result, "it needs an object that is not created yet: " + err.Error()
	}
	result.err = t.fault(requestError(layerOf(t), err))
	return result, ""
}

// needsEarlierWrite reports whether the server misses an object that a real run would have created by then, such as
// a namespace, a service account or a role.
func (s *step) needsEarlierWrite(err error) bool {
	if !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return false
	}
	for _, t := range s.desired.targets {
		if t.live == nil && (strings.Contains(err.Error(), `"`+t.key.Name+`" not found`) ||
			strings.Contains(err.Error(), "no "+t.key.Kind+" with name "+t.key.Name+" ")) {
			return true
		}
	}
	return false
}
