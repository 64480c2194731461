package sync

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/internal/builtin"
	"github.com/syncline-io/syncline/options"
)

// await is the gate at the end of a wave.
func (s *step) await(ctx context.Context) error {
	targets := s.desired.byStage[s.here()]
	hasHooks := slices.ContainsFunc(targets, func(t *target) bool { return t.spec.Hook })
	_, hasNext := s.following()
	gated := hasNext || s.request.Wait || s.request.Delete || hasHooks && len(s.allStages()) > 1

	err := s.followHooks(ctx)
	if err == nil && (gated || hasHooks) {
		err = s.awaitHealth(ctx, filter(targets, func(t *target) bool { return t.ordinary() && !t.implied }), gated)
	}
	if err == nil && s.state.Cursor.Activity == awaiting {
		err = s.awaitDeletions(ctx, gated)
	}
	switch {
	case s.state.Cursor.Failed:
		s.failStage()
	case err != nil:
		return err
	case len(s.waits) == 0 && s.state.Cursor.Activity == awaiting:
		s.finishStage()
	}
	return nil
}

// awaitHealth fails the wave for a Degraded object, and if gated waits for the rest to be healthy.
func (s *step) awaitHealth(ctx context.Context, targets []*target, gated bool) error {
	s.observe(ctx, targets)
	uids, err := s.requirePresent(targets, gated)
	if err != nil || s.state.Cursor.Failed {
		return err
	}
	cursor := &s.state.Cursor
	if gated && cursor.UIDs != "" && cursor.UIDs != uids {
		// Someone replaced an object. Its health says nothing about our manifest until that is applied to it.
		cursor.Activity, cursor.Applied, cursor.UIDs, cursor.Unsettled = applying, 0, "", true
		return nil
	}
	cursor.UIDs = uids
	onlyChanged := s.appOption(options.ApplyOutOfSyncOnly).IsTrue()
	s.judgeHealth(ctx, filter(targets, func(t *target) bool { return t.live != nil && (!onlyChanged || s.wroteEarlier(t)) }), gated)
	return nil
}

func (s *step) judgeHealth(ctx context.Context, targets []*target, gated bool) {
	cursor := &s.state.Cursor
	degradedSince := cursor.DegradedSince
	if degradedSince.IsZero() {
		degradedSince = s.now()
	}
	graceEnds := degradedSince.Add(s.cfg.GraceTime)
	cursor.DegradedSince = metav1.MicroTime{}
	for _, t := range targets {
		result := s.readiness(ctx, t)
		degraded := result.Status == health.Degraded
		switch {
		case degraded && (result.Final || s.passed(graceEnds)):
			s.record(t.fault(newError(LayerHealth, ErrDegraded, errors.New(s.withPodTrouble(ctx, t.live, reasonOf(result))))))
			continue
		case degraded:
			cursor.DegradedSince = degradedSince
			s.lookAgainBy(graceEnds)
		case result.Status == health.Healthy || !gated:
			continue
		}
		s.wait(s.workloadWait(ctx, WaitForHealth, t.live, reasonOf(result)), t.gvk().Version)
	}
}

// requirePresent returns a digest of the targets' UIDs.
func (s *step) requirePresent(targets []*target, gated bool) (string, error) {
	var uids []string
	var passing []*Error
	for _, t := range targets {
		switch {
		case t.unreadable != nil && t.unreadable.mayPass():
			passing = append(passing, t.unreadable)
		case t.unreadable != nil:
			s.record(t.unreadable)
		case t.live != nil:
			uids = append(uids, string(t.live.GetUID()))
		case gated:
			s.record(t.fault(newError(LayerHealth, ErrVanished, errors.New("it was deleted while its wave was awaited: sync again"))))
		}
	}
	return digest(uids...), join(passing)
}

func reasonOf(result health.Result) string {
	switch {
	case result.Message == "":
		return "it is " + string(result.Status)
	case result.Status != health.Progressing:
		return fmt.Sprintf("it is %s: %s", result.Status, result.Message)
	default:
		return result.Message
	}
}

// readiness is an object's health as the gate sees it: only Healthy passes.
func (s *step) readiness(ctx context.Context, t *target) health.Result {
	if s.cfg.Health.Assess(t.live).Status == health.Suspended && s.asksToBeSuspended(t.object) {
		return health.Result{Status: health.Healthy}
	}
	result := s.currentHealth(t.live, s.changedAt(t.live))
	if result.Status != health.Progressing || t.key.GroupKind() != claimKind {
		return result
	}
	switch awaits, err := s.awaitsFirstConsumer(ctx, t.live); {
	case awaits:
		return health.Result{Status: health.Healthy}
	case err != nil:
		result.Message += "; whether it waits for its first consumer is not known, as neither its StorageClass nor its events can be read"
	}
	return result
}

func (s *step) asksToBeSuspended(desired *unstructured.Unstructured) bool {
	spec, _ := desired.Object["spec"].(map[string]any)
	return spec["paused"] == true || spec["suspend"] == true || s.cfg.Health.Assess(desired).Status == health.Suspended
}

// currentHealth trusts a custom object's status only if it is about the present spec: by its observed generation,
// or failing that because the controller has had time since the change. An object that is not assessed is Healthy.
func (s *step) currentHealth(obj *unstructured.Unstructured, changedAt time.Time) health.Result {
	result := s.cfg.Health.Assess(obj)
	if result.Status == "" {
		result.Status = health.Healthy
	}
	if !builtin.IsCustom(obj.GroupVersionKind()) || result.Status == health.Progressing {
		return result
	}
	observed, reported := health.ObservedGeneration(obj)
	settled := changedAt.Add(s.cfg.SettleTime)
	switch {
	case reported && observed < obj.GetGeneration():
		return health.Result{Status: health.Progressing, Message: fmt.Sprintf("its controller has not seen generation %d yet", obj.GetGeneration())}
	case !reported && s.cfg.Clock.Now().Before(settled):
		s.lookAgainBy(settled)
		return health.Result{Status: health.Progressing, Message: fmt.Sprintf(
			"it reports no observed generation, so its controller is given %s to react to the change", s.cfg.SettleTime)}
	default:
		return result
	}
}

func (s *step) lacksGeneration(obj *unstructured.Unstructured) bool {
	_, reported := health.ObservedGeneration(obj)
	return !reported && builtin.IsCustom(obj.GroupVersionKind())
}

// changedAt returns when the engine last changed obj, at the latest. If this wave knows of no change, there may have
// been one by a step whose State was lost, or by an operation just before: the server's record tells.
func (s *step) changedAt(obj *unstructured.Unstructured) time.Time {
	appliedAt := s.state.Cursor.AppliedAt.Time
	if s.state.Cursor.Unsettled || !s.lacksGeneration(obj) {
		return appliedAt
	}
	recorded, _ := lastWrite(obj, s.cfg.FieldManager)
	if recorded.After(appliedAt.Add(24 * time.Hour)) { // not on this clock, which then is a test's
		return time.Time{}
	}
	if recorded = recorded.Add(time.Second); recorded.Before(appliedAt) { // the record has whole seconds
		return recorded
	}
	return appliedAt
}
