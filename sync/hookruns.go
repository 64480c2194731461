package sync

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/sync/cluster"
)

// runOf returns nil for a target that is no hook, or has not been started.
func (s *step) runOf(t *target) *HookRun {
	if !t.spec.Hook {
		return nil
	}
	i := slices.IndexFunc(s.state.Hooks, func(run HookRun) bool { return run.Object == t.key && run.Phase == t.position.phase })
	if i < 0 {
		return nil
	}
	return &s.state.Hooks[i]
}

func (s *step) startRun(t *target) {
	s.state.Hooks = append(s.state.Hooks, HookRun{
		Object: t.key, Version: t.gvk().Version, UID: t.live.GetUID(),
		Phase: t.position.phase, Wave: t.position.wave, StartedAt: s.now(), Outcome: HookRunning,
	})
}

// runsWhere returns pointers into the State.
func (s *step) runsWhere(match func(HookRun) bool) []*HookRun {
	var runs []*HookRun
	for i, run := range s.state.Hooks {
		if match(run) {
			runs = append(runs, &s.state.Hooks[i])
		}
	}
	return runs
}

func isRunning(run HookRun) bool { return run.Outcome == HookRunning }

// followHooks looks at every running hook, and either records its outcome or waits for it.
func (s *step) followHooks(ctx context.Context) error {
	type reading struct {
		obj *unstructured.Unstructured
		err error
	}
	running := s.runsWhere(isRunning)
	var passing []*Error
	for i, r := range inParallel(s.cfg.Concurrency, running, func(run *HookRun) (r reading) {
		r.obj, r.err = s.get(ctx, run.Object, run.Version)
		return r
	}) {
		if r.err == nil || apierrors.IsNotFound(r.err) {
			s.followHook(ctx, running[i], r.obj)
			continue
		}
		failure := hookError(running[i].Object, r.err)
		if failure.mayPass() {
			passing = append(passing, failure)
		} else {
			s.failRun(running[i], failure.Code, "its outcome cannot be read: "+r.err.Error())
		}
	}
	return join(passing)
}

func (s *step) followHook(ctx context.Context, run *HookRun, obj *unstructured.Unstructured) {
	if obj == nil || obj.GetUID() != run.UID {
		s.failRun(run, ErrVanished, "it was deleted before its outcome was known")
		return
	}
	// A hook that is being deleted may have ended first, as a Job with a time to live does.
	present := withOwnMetadata(obj)
	present.SetDeletionTimestamp(nil)
	switch result := s.currentHealth(present, run.StartedAt.Time); {
	case result.Status == health.Healthy:
		s.endRun(run, HookSucceeded, result.Message)
	case result.Status == health.Degraded || result.Status == health.Unknown:
		s.failRun(run, ErrDegraded, s.withPodTrouble(ctx, obj, reasonOf(result)))
	case isTerminating(obj):
		s.failRun(run, ErrVanished, "it was deleted while it was running")
	default:
		s.wait(s.workloadWait(ctx, WaitForHook, obj, reasonOf(result)), run.Version)
	}
}

func (s *step) failRun(run *HookRun, code Code, message string) {
	s.endRun(run, HookFailed, message)
	failure := newError(LayerHook, code, fmt.Errorf("the %s hook failed: %s", run.Phase, message))
	s.record(failure.about(run.Object, s.originOf(run.Object)))
}

// endRun pauses the step, so that the outcome is stored before the object that proves it can go.
func (s *step) endRun(run *HookRun, outcome HookOutcome, message string) {
	run.Outcome, run.Message = outcome, clip(message)
	s.paused = true
	s.emitHere(Event{Type: EventHookFinished, Hook: new(*run), Message: fmt.Sprintf("hook %s: %s", run.Object, outcome)})
}

func (s *step) endRuns(outcome HookOutcome, message string) {
	for _, run := range s.runsWhere(isRunning) {
		s.endRun(run, outcome, message)
	}
}

// releaseStoredHooks removes the finalizer of every hook whose outcome the step was given.
func (s *step) releaseStoredHooks(ctx context.Context) error {
	ended := s.runsWhere(func(run HookRun) bool { return !isRunning(run) && !run.Released })
	var passing []*Error
	for i, err := range inParallel(s.cfg.Concurrency, ended, func(run *HookRun) error {
		return s.withLatest(ctx, run.Object, run.Version, run.UID, s.releaseFinalizer)
	}) {
		if err != nil {
			failure := hookError(ended[i].Object, err)
			if failure.mayPass() && !s.passed(s.deadline()) {
				passing = append(passing, failure)
				continue
			}
			s.record(failure)
			if s.state.Cursor.Activity != finishing && s.state.Phase != Terminating {
				s.failStage()
			}
		}
		ended[i].Released = true
	}
	return join(passing)
}

// releaseLeftoverHooks takes the finalizer off the hooks of operations that were never finished, which would keep a
// Namespace or a CRD from ever going.
func (s *step) releaseLeftoverHooks(ctx context.Context) error {
	found, err := s.survey(ctx)
	if err != nil {
		return err
	}
	for _, obj := range filter(found.members, func(obj *unstructured.Unstructured) bool { return holdsHookFinalizer(obj) && !s.startedHere(obj) }) {
		key := cluster.KeyOf(obj)
		if err := s.withLatest(ctx, key, obj.GroupVersionKind().Version, obj.GetUID(), s.releaseFinalizer); err != nil {
			return hookError(key, err)
		}
	}
	return nil
}

// withLatest reads an object and acts on it, again if it changes in between. One that is gone needs nothing.
func (p *pass) withLatest(ctx context.Context, key cluster.Key, version string, uid types.UID,
	act func(context.Context, *unstructured.Unstructured) error,
) error {
	for range writeAttempts {
		obj, err := p.get(ctx, key, version)
		if err == nil && obj != nil && obj.GetUID() == uid {
			err = act(ctx, obj)
		}
		if apierrors.IsNotFound(err) {
			return nil
		}
		if !apierrors.IsConflict(err) && !errors.Is(err, errOutdated) {
			return err
		}
	}
	return errOutdated
}

func holdsHookFinalizer(obj *unstructured.Unstructured) bool {
	return slices.Contains(obj.GetFinalizers(), hooks.Finalizer)
}

func (p *pass) releaseFinalizer(ctx context.Context, obj *unstructured.Unstructured) error {
	if !holdsHookFinalizer(obj) {
		return nil
	}
	others := slices.DeleteFunc(obj.GetFinalizers(), func(finalizer string) bool { return finalizer == hooks.Finalizer })
	if err := patchMetadata(ctx, p.writerOn(obj), "finalizers", others); err != nil {
		return fmt.Errorf("the finalizer %s could not be removed: %w", hooks.Finalizer, err)
	}
	return nil
}

func hookError(key cluster.Key, err error) *Error {
	return requestError(LayerHook, err).on(key)
}
