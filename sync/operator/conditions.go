package operator

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
)

const (
	// conditionReady is true when the application is [sync.Status.Ready], and no operation is running or due.
	conditionReady = "Ready"
	// Unless it is ready, a resource has one of kstatus's two conditions: Stalled if something has gone wrong that time
	// alone may not mend, and otherwise Reconciling.
	conditionReconciling = "Reconciling"
	conditionStalled     = "Stalled"
	// conditionOperation is the outcome of the latest operation, and Unknown while it runs.
	conditionOperation = "OperationSucceeded"
	// conditionContested is present while self-heal keeps taking a field back from someone.
	conditionContested = "Contested"

	reasonReady             = "Ready"
	reasonProgressing       = "Progressing"
	reasonNeedsConfirmation = "NeedsConfirmation"
	reasonWaitingForOther   = "WaitingForOperation"
	reasonSuperseded        = string(sync.ErrSuperseded)
	reasonUnusableState     = string(sync.ErrUnusableState)
	reasonOutOfSync         = "OutOfSync"
	reasonDegraded          = "Degraded"
	reasonFailed            = string(sync.Failed)
	reasonRefused           = "Refused"
	reasonInvalidSpec       = "InvalidSpec"
	reasonComparisonFailed  = "ComparisonFailed"
	reasonDeletionBlocked   = "DeletionBlocked"
	reasonFight             = "Fight"
)

func isOperators(condition string) bool {
	return slices.Contains([]string{conditionReady, conditionReconciling, conditionStalled, conditionOperation, conditionContested}, condition)
}

func needsAttention(reason string) bool {
	return slices.Contains([]string{
		reasonNeedsConfirmation, reasonDegraded, reasonFailed, reasonRefused, reasonInvalidSpec,
		reasonComparisonFailed, reasonDeletionBlocked, reasonFight, reasonUnusableState,
	}, reason)
}

func stalls(reason string) bool {
	return slices.Contains([]string{reasonDegraded, reasonFailed, reasonInvalidSpec, reasonDeletionBlocked}, reason)
}

func (p *pass) describeOperation() {
	state, outcome := p.status.Operation, metav1.ConditionUnknown
	switch state.Phase {
	case sync.Succeeded:
		outcome = metav1.ConditionTrue
	case sync.Failed:
		outcome = metav1.ConditionFalse
	}
	verb := "sync"
	if state.Request.Delete {
		verb = "deletion"
	} else if state.Revision != "" {
		verb += " to " + state.Revision
	}
	message := verb + ": " + state.Message
	if p.outcome() == reasonSuperseded && errors.Is(state.Err(), sync.ErrTerminated) {
		message = verb + ": it has made way for a later operation"
	}
	p.setCondition(conditionOperation, outcome, p.outcome(), message)
	switch {
	case waitsFor(state, sync.WaitForConfirmation):
		p.setReady(reasonNeedsConfirmation, fmt.Sprintf("annotate with %s=%s to approve: %s", p.kind.qualified(confirmAnnotation), state.ID, message))
	case waitsFor(state, sync.WaitForOperation):
		p.setReady(reasonWaitingForOther, message)
	default:
		p.setReady(reasonProgressing, message)
	}
}

// outcome is the operation's phase, except that one which a later operation has superseded has not failed.
func (p *pass) outcome() string {
	state := p.status.Operation
	if wasSuperseded(state) && (!p.options.TerminatedIsFailed || errors.Is(state.Err(), sync.ErrSuperseded)) {
		return reasonSuperseded
	}
	return string(state.Phase)
}

// wasSuperseded holds also for a terminated operation, as the operator terminates one only to make way for the next.
func wasSuperseded(state sync.State) bool {
	return state.Done() && (errors.Is(state.Err(), sync.ErrSuperseded) || errors.Is(state.Err(), sync.ErrTerminated))
}

func waitsFor(state sync.State, what sync.WaitFor) bool {
	return slices.ContainsFunc(state.Waiting, func(w sync.Wait) bool { return w.For == what })
}

func (p *pass) describeComparison(comparison sync.Status, err error, decision autosync.Decision) {
	switch {
	case isTerminal(err):
		p.setReady(reasonInvalidSpec, err.Error())
	case err != nil:
		p.setReady(reasonComparisonFailed, err.Error())
	case decision.Reason == autosync.ReasonOtherOperation:
		p.setReady(reasonWaitingForOther, decision.Message)
	case decision.Reason == autosync.ReasonRetry || decision.Reason == autosync.ReasonGaveUp:
		p.setReady(reasonFailed, decision.Message)
	case comparison.Sync != sync.Synced:
		p.setReady(reasonOutOfSync, decision.Message)
	case decision.Action == autosync.ActionSync || decision.Reason == autosync.ReasonManifestChanged:
		p.setReady(reasonProgressing, decision.Message)
	case comparison.Ready():
		p.setReady(reasonReady, "Synced and "+string(comparison.Health))
	case comparison.Health == health.Degraded:
		p.setReady(reasonDegraded, worstObject(comparison))
	default:
		p.setReady(reasonProgressing, "waiting for "+comparison.Unmet()[0].String())
	}
	p.describeFights(decision)
}

func (p *pass) describeFights(decision autosync.Decision) {
	if len(decision.Fights) > 0 {
		p.setCondition(conditionContested, metav1.ConditionTrue, reasonFight, decision.Fights[0].String())
	} else {
		meta.RemoveStatusCondition(&p.status.Conditions, conditionContested)
	}
}

func worstObject(comparison sync.Status) string {
	for _, object := range comparison.Objects {
		if object.Health.Status == comparison.Health {
			return fmt.Sprintf("%s is %s: %s", object.Object, object.Health.Status, object.Health.Message)
		}
	}
	return string(comparison.Health)
}

func (p *pass) setReady(reason, message string) {
	status := metav1.ConditionFalse
	if reason == reasonReady {
		status = metav1.ConditionTrue
	}
	p.setCondition(conditionReady, status, reason, message)
	for _, name := range []string{conditionReconciling, conditionStalled} {
		if reason != reasonReady && stalls(reason) == (name == conditionStalled) {
			p.setCondition(name, metav1.ConditionTrue, reason, message)
		} else {
			meta.RemoveStatusCondition(&p.status.Conditions, name)
		}
	}
}

func (p *pass) setCondition(name string, status metav1.ConditionStatus, reason, message string) {
	message = strings.Replace(message, "terminal error: ", "", 1) // from reconcile.TerminalError; it tells a reader nothing

	const longest = 1000 // the server refuses an event's note above 1 KiB
	if message = strings.ToValidUTF8(message, "\ufffd"); len(message) > longest {
		message = strings.ToValidUTF8(message[:longest], "") + "..."
	}
	meta.SetStatusCondition(&p.status.Conditions, metav1.Condition{
		Type: name, Status: status, Reason: reason, Message: message,
		ObservedGeneration: p.resource.GetGeneration(), LastTransitionTime: metav1.NewTime(p.options.Clock.Now()),
	})
}

// announce records an event for each condition with a new reason. It goes by the stored status and not by the engine's
// events, so that a replayed step is not announced twice.
func (p *pass) announce() {
	for _, now := range p.status.Conditions {
		if !slices.Contains([]string{conditionReady, conditionOperation, conditionContested}, now.Type) {
			continue
		}
		if before := meta.FindStatusCondition(p.stored.Conditions, now.Type); before != nil && before.Reason == now.Reason {
			continue
		}
		kind := corev1.EventTypeNormal
		if needsAttention(now.Reason) {
			kind = corev1.EventTypeWarning
		}
		p.recorder.Eventf(p.resource, nil, kind, now.Reason, now.Type, "%s", now.Message)
	}
}
