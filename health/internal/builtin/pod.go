package builtin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/health/internal/check"
)

func assessPod(obj check.Field) check.Result {
	status := obj.Get("status")
	containers := status.Get("containerStatuses").Items()
	longRunning := isLongRunning(obj)
	// Only a long-running pod is Degraded by a container that fails to start. For a pod that runs to completion, Degraded
	// would fail a hook that may yet succeed.
	if failing := describeEach(containers, failingToStart); longRunning && failing != "" {
		return check.Result{Status: check.Degraded, Message: failing}
	}
	why := check.Join(status.Get("reason").Text(), status.Get("message").Text())
	switch phase := status.Get("phase").Text(); phase {
	case "", "Pending":
		return check.Resultf(check.Progressing, "the pod is pending").Because(whyPending(obj))
	case "Succeeded":
		return check.Resultf(check.Healthy, "the pod has completed")
	case "Failed":
		return check.Failedf("the pod has failed").Because(why, describeEach(allContainers(status), failedExit))
	case "Running":
		return assessRunningPod(obj, containers, longRunning)
	default:
		return check.Resultf(check.Unknown, "the pod is in phase %q", phase).Because(why)
	}
}

func isLongRunning(obj check.Field) bool {
	// Always is the server's default.
	if policy := obj.Get("spec", "restartPolicy").Text(); policy == "Always" || policy == "" {
		return true
	}
	annotations := obj.Get("metadata", "annotations")
	isHook := annotations.Get("argocd.argoproj.io/hook").Present() || annotations.Get("helm.sh/hook").Present()
	return !isHook && annotations.Get("argocd.argoproj.io/ignore-restart-policy").Text() == "true"
}

func assessRunningPod(obj check.Field, containers []check.Field, longRunning bool) check.Result {
	if !longRunning {
		if policy := obj.Get("spec", "restartPolicy").Text(); policy != "OnFailure" && policy != "Never" {
			return check.Resultf(check.Unknown, "the pod has the restart policy %q", policy)
		}
		return check.Resultf(check.Progressing, "the pod has not completed").Because(describeEach(containers, waiting))
	}
	ready := check.ConditionsOf(obj).Find("Ready")
	if ready.IsTrue() {
		return check.Resultf(check.Healthy, "the pod is ready")
	}
	if restarts := describeEach(containers, restarted); restarts != "" {
		return check.Resultf(check.Degraded, "the pod is not ready").Because(restarts)
	}
	return check.Resultf(check.Progressing, "the pod is not ready").Because(ready.Why())
}

func whyPending(obj check.Field) string {
	if scheduled := check.ConditionsOf(obj).Find("PodScheduled"); scheduled.IsFalse() {
		return scheduled.Why()
	}
	return describeEach(allContainers(obj.Get("status")), waiting)
}

func allContainers(status check.Field) []check.Field {
	return slices.Concat(status.Get("initContainerStatuses").Items(), status.Get("containerStatuses").Items())
}

// describeEach names each container for which describe returns a text, followed by that text.
func describeEach(containers []check.Field, describe func(container check.Field) string) string {
	var descriptions []string
	for _, container := range containers {
		if description := describe(container); description != "" {
			descriptions = append(descriptions, "container "+container.Get("name").Text()+" "+description)
		}
	}
	return strings.Join(descriptions, "; ")
}

func waiting(container check.Field) string {
	state := container.Get("state", "waiting")
	if !state.Present() {
		return ""
	}
	return check.Join("is waiting", state.Get("reason").Text(), state.Get("message").Text())
}

func failingToStart(container check.Field) string {
	reason := container.Get("state", "waiting", "reason").Text()
	if strings.HasPrefix(reason, "Err") || strings.HasSuffix(reason, "Error") || strings.HasSuffix(reason, "BackOff") {
		return waiting(container)
	}
	return ""
}

func failedExit(container check.Field) string {
	state := container.Get("state", "terminated")
	if code, _ := state.Get("exitCode").Integer(); code == 0 {
		return ""
	}
	return exit("exited", state)
}

func restarted(container check.Field) string {
	state := container.Get("lastState", "terminated")
	if !state.Present() {
		return ""
	}
	return exit("restarted after exiting", state)
}

// exit describes how a container ended. It leaves out the termination message, which is the program's own
// output and may hold anything.
func exit(verb string, terminated check.Field) string {
	code, _ := terminated.Get("exitCode").Integer()
	return check.Join(fmt.Sprintf("%s with code %d", verb, code), terminated.Get("reason").Text())
}
