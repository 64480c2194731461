package sync

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/clock"

	"github.com/syncline-io/syncline/internal/message"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/live"
	"github.com/syncline-io/syncline/sync/internal/schedule"
	"github.com/syncline-io/syncline/sync/internal/write"
)

// immediately is the shortest RequeueAfter: to a reconciler, zero means never.
const immediately = time.Millisecond

// progress is an operation's State, with what one step has to report and to wait for.
type progress struct {
	state  State
	events emitter
	clock  clock.Clock

	objects  []ObjectResult
	warnings []Warning
	// errs are this step's failures with their causes, which the State has only as text.
	errs []error

	// paused ends the step: it must wait, or its State must be stored before anything more is done.
	paused  bool
	waits   []Wait
	watches []live.Interest
	// stall is set if the stage's prunes have waited so long for an object to be gone that its writes go ahead.
	stall *stall
	// lookAgain, unless zero, is the latest time for the next step. It counts only if it is sooner than the next poll.
	lookAgain time.Time
	// windowOpens is when the sync windows next change, while they block the step. The step does not poll before then.
	windowOpens time.Time
}

// here returns the stage that the operation is in.
func (op *progress) here() schedule.Position {
	return schedule.Position{Phase: op.state.Cursor.Phase, Wave: op.state.Cursor.Wave}
}

func (op *progress) now() metav1.MicroTime { return op.events.sc.now() }

func (op *progress) emit(event Event) {
	event.Phase, event.Wave = op.state.Cursor.Phase, op.state.Cursor.Wave
	op.events.emit(event)
}

func (op *progress) warn(warning fault.Warning) {
	op.warnings = append(op.warnings, Warning(warning))
	op.emit(Event{Type: EventWarning, Message: Warning(warning).String()})
}

// report adds the result for one object to the step's results and counts, and sends it as an event.
func (op *progress) report(task Task, outcome Outcome, text string) {
	result := ObjectResult{
		Object: task.Object, Phase: op.state.Cursor.Phase, Wave: op.state.Cursor.Wave, Hook: task.Hook,
		Action: task.Action, Outcome: outcome, Message: text,
	}
	op.objects = append(op.objects, result)
	if outcome != OutcomeFailed && !task.Hook {
		op.state.Counts.add(task.Action)
	}
	op.emit(Event{Type: EventObject, Message: result.String(), Object: &result})
}

func (c *Counts) add(action Action) {
	switch action {
	case ActionCreate:
		c.Created++
	case ActionUpdate, ActionReplace, ActionRecreate:
		c.Updated++
	case ActionUnchanged, ActionMark:
		c.Unchanged++
	case ActionDelete, ActionRelease:
		c.Deleted++
	case ActionKeep:
		c.Kept++
	}
}

func (op *progress) done(task Task) { op.report(task, OutcomeDone, task.explanation()) }

func (op *progress) failTask(task Task, err *fault.Error) {
	op.record(err)
	op.report(task, OutcomeFailed, err.Err.Error())
}

// record notes failures. From then on the operation cannot succeed.
func (op *progress) record(errs ...*fault.Error) {
	for _, err := range errs {
		public := publishOne(err)
		op.errs = append(op.errs, public)
		op.state.Counts.Failed++
		op.state.Cursor.Failed = true
		if len(op.state.Failures) < mostFailures {
			op.state.Failures = append(op.state.Failures, Failure{
				Layer: public.Layer, Code: public.Code, Object: err.Object, Origin: err.Origin, Message: message.Clip(err.Err.Error()),
			})
		}
	}
}

// stageHasFailed reports whether a failure ends the stage. A dry run goes on, so that it finds every failure.
func (op *progress) stageHasFailed() bool { return op.state.Cursor.Failed && !op.state.Request.DryRun }

// wait pauses the step for an object. A change of the object wakes it, unless version is empty.
func (op *progress) wait(w Wait, version string) {
	op.paused, op.waits = true, append(op.waits, w)
	if version != "" {
		op.watches = append(op.watches, live.Interest{Scope: live.ScopeOf(w.Object, version)})
	}
}

// waitForForeign is wait for an object that need not have the application's label.
func (op *progress) waitForForeign(w Wait, version string) {
	op.wait(w, "")
	op.watchByName(w.Object, version)
}

func (op *progress) watchByName(key cluster.Key, version string) {
	op.watches = append(op.watches, live.Interest{Scope: live.ScopeOf(key, version), Name: key.Name})
}

// waitUntilGone pauses the step for an object that is being deleted.
func (op *progress) waitUntilGone(obj *unstructured.Unstructured) {
	op.wait(Wait{For: WaitForDeletion, Object: cluster.KeyOf(obj), Reason: write.WhyNotGone(obj)}, obj.GroupVersionKind().Version)
}

func (op *progress) waitForConfirmation(key cluster.Key) {
	op.wait(Wait{For: WaitForConfirmation, Object: key, Reason: "its deletion must be confirmed"}, "")
}

// waitedFor returns for how long the steps before this one have had a Wait of the given sort.
func (op *progress) waitedFor(what WaitFor) (longest time.Duration) {
	for _, w := range op.state.Waiting {
		if w.For == what {
			longest = max(longest, op.clock.Since(w.Since.Time))
		}
	}
	return longest
}

// lookAgainBy asks for the next step no later than t.
func (op *progress) lookAgainBy(t time.Time) {
	if op.lookAgain.IsZero() || t.Before(op.lookAgain) {
		op.lookAgain = t
	}
}

// noteWaits stores the step's waits, and reports them if they have changed.
func (op *progress) noteWaits() {
	var changed bool
	op.state.Waiting, changed = firstWaits(op.state.Waiting, op.waits, op.now())
	switch {
	case len(op.waits) > 0:
		op.state.Message = message.Clip(fmt.Sprintf("%s is waiting for %s", op.here(), describeWaits(op.waits)))
		if changed {
			op.emit(Event{Type: EventWaiting, Message: op.state.Message, Waiting: slices.Clone(op.state.Waiting)})
		}
	case !op.state.Done():
		op.state.Message = "in " + op.here().String()
	}
}

// firstWaits returns the waits that are worth storing, each with the time it began, and whether they differ from before.
func firstWaits(previous, current []Wait, now metav1.MicroTime) (first []Wait, changed bool) {
	for _, w := range current[:min(len(current), mostWaits)] {
		w.Reason, w.Since = message.Clip(w.Reason), now
		if i := slices.IndexFunc(previous, func(old Wait) bool { return old.For == w.For && old.Object == w.Object }); i >= 0 {
			w.Since = previous[i].Since
		}
		first = append(first, w)
	}
	return first, !slices.Equal(previous, first)
}

func describeWaits(waits []Wait) string {
	if len(waits) == 1 {
		return waits[0].String()
	}
	return fmt.Sprintf("%s (and %d more)", waits[0], len(waits)-1)
}

func (op *progress) requeueAfter(poll time.Duration) time.Duration {
	switch {
	case op.state.Done():
		return 0
	case op.paused && len(op.waits) == 0:
		return immediately
	}
	after, now := poll, op.clock.Now()
	if !op.windowOpens.IsZero() {
		after = op.windowOpens.Sub(now)
	}
	for _, limit := range []time.Time{op.lookAgain, op.deadline(), op.waveDeadline()} {
		if !limit.IsZero() {
			after = min(after, limit.Sub(now))
		}
	}
	return max(after, immediately)
}

// pausedBy returns the error for an operation that is left unfinished because of err, or nil if that is nil.
func (op *progress) pausedBy(err error) error {
	if err == nil {
		return nil
	}
	return fault.Newf(fault.Operation, fault.Unavailable, "paused (%s): %w", op.state.Message, err)
}
