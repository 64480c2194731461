package controlplane

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// statusIn returns the status that a kubelet would report for pod in the given mode. Applied to its own result it
// changes nothing, which is what lets the stand-in come to rest.
func statusIn(mode PodMode, pod *corev1.Pod) corev1.PodStatus {
	status := *pod.Status.DeepCopy()
	since := pod.CreationTimestamp
	status.StartTime = &since
	status.Phase = phaseIn(mode)

	status.InitContainerStatuses = nil
	for _, c := range pod.Spec.InitContainers {
		initMode := PodSucceed
		if c.RestartPolicy != nil && status.Phase == corev1.PodRunning {
			initMode = PodReady // a sidecar
		}
		status.InitContainerStatuses = append(status.InitContainerStatuses, containerIn(initMode, c, since))
	}
	status.ContainerStatuses = nil
	for _, c := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, containerIn(mode, c, since))
	}

	ready := corev1.PodCondition{Status: corev1.ConditionFalse, Reason: "ContainersNotReady"}
	switch mode {
	case PodReady:
		ready = corev1.PodCondition{Status: corev1.ConditionTrue}
	case PodSucceed:
		ready.Reason = "PodCompleted"
	case PodFail:
		ready.Reason = "PodFailed"
	}
	setCondition(&status, corev1.PodScheduled, corev1.PodCondition{Status: corev1.ConditionTrue})
	setCondition(&status, corev1.PodInitialized, corev1.PodCondition{Status: corev1.ConditionTrue})
	setCondition(&status, corev1.ContainersReady, ready)
	setCondition(&status, corev1.PodReady, ready)
	return status
}

func phaseIn(mode PodMode) corev1.PodPhase {
	switch mode {
	case PodReady, PodUnready, PodCrash:
		return corev1.PodRunning
	case PodSucceed:
		return corev1.PodSucceeded
	case PodFail:
		return corev1.PodFailed
	default:
		return corev1.PodPending
	}
}

func containerIn(mode PodMode, c corev1.Container, since metav1.Time) corev1.ContainerStatus {
	exited := func(code int32, reason string) *corev1.ContainerStateTerminated {
		return &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason, StartedAt: since, FinishedAt: since}
	}
	status := corev1.ContainerStatus{Name: c.Name, Image: c.Image, Ready: mode == PodReady}
	switch mode {
	case PodReady, PodUnready:
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: since}
	case PodSucceed:
		status.State.Terminated = exited(0, "Completed")
	case PodFail:
		status.State.Terminated = exited(1, "Error")
	case PodCrash:
		status.RestartCount = 1
		status.LastTerminationState.Terminated = exited(1, "Error")
		status.State.Waiting = &corev1.ContainerStateWaiting{
			Reason:  "CrashLoopBackOff",
			Message: fmt.Sprintf("back-off restarting the failed container %s", c.Name),
		}
	default:
		status.State.Waiting = &corev1.ContainerStateWaiting{
			Reason:  "UnknownPodMode",
			Message: fmt.Sprintf("%q is none of ready, unready, succeed, fail and crash", mode),
		}
	}
	status.Started = new(status.State.Running != nil)
	return status
}

// setCondition keeps the time of a condition that has not flipped: controllers count minReadySeconds from it.
func setCondition(status *corev1.PodStatus, kind corev1.PodConditionType, condition corev1.PodCondition) {
	condition.Type, condition.LastTransitionTime = kind, metav1.Now()
	i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	if i < 0 {
		status.Conditions = append(status.Conditions, condition)
		return
	}
	if status.Conditions[i].Status == condition.Status {
		condition.LastTransitionTime = status.Conditions[i].LastTransitionTime
	}
	status.Conditions[i] = condition
}
