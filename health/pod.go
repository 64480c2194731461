package health

import (
	"fmt"
	"slices"
	"strings"
)

func assessPod(obj field) Result {
	status := obj.get("status")
	containers := status.get("containerStatuses").items()
	longRunning := isLongRunning(obj)
	// A pod that runs to completion is left to its retries: Degraded would fail a hook that may yet succeed.
	if failing := describeEach(containers, failingToStart); longRunning && failing != "" {
		return Result{Status: Degraded, Message: failing}
	}
	why := join(status.get("reason").text(), status.get("message").text())
	switch phase := status.get("phase").text(); phase {
	case "", "Pending":
		return resultf(Progressing, "the pod is pending").because(whyPending(obj))
	case "Succeeded":
		return resultf(Healthy, "the pod has completed")
	case "Failed":
		return failedf("the pod has failed").because(why, describeEach(allContainers(status), failedExit))
	case "Running":
		return assessRunningPod(obj, containers, longRunning)
	default:
		return resultf(Unknown, "the pod is in phase %q", phase).because(why)
	}
}

func isLongRunning(obj field) bool {
	// Always is the server's default.
	if policy := obj.get("spec", "restartPolicy").text(); policy == "Always" || policy == "" {
		return true
	}
	annotations := obj.get("metadata", "annotations")
	isHook := annotations.get("argocd.argoproj.io/hook").present() || annotations.get("helm.sh/hook").present()
	return !isHook && annotations.get("argocd.argoproj.io/ignore-restart-policy").text() == "true"
}

func assessRunningPod(obj field, containers []field, longRunning bool) Result {
	if !longRunning {
		if policy := obj.get("spec", "restartPolicy").text(); policy != "OnFailure" && policy != "Never" {
			return resultf(Unknown, "the pod has the restart policy %q", policy)
		}
		return resultf(Progressing, "the pod has not completed").because(describeEach(containers, waiting))
	}
	ready := conditionsOf(obj).find("Ready")
	if ready.isTrue() {
		return resultf(Healthy, "the pod is ready")
	}
	if restarts := describeEach(containers, restarted); restarts != "" {
		return resultf(Degraded, "the pod is not ready").because(restarts)
	}
	return resultf(Progressing, "the pod is not ready").because(ready.why())
}

func whyPending(obj field) string {
	if scheduled := conditionsOf(obj).find("PodScheduled"); scheduled.isFalse() {
		return scheduled.why()
	}
	return describeEach(allContainers(obj.get("status")), waiting)
}

func allContainers(status field) []field {
	return slices.Concat(status.get("initContainerStatuses").items(), status.get("containerStatuses").items())
}

// describeEach lists the containers about which describe has something to say.
func describeEach(containers []field, describe func(container field) string) string {
	var descriptions []string
	for _, container := range containers {
		if description := describe(container); description != "" {
			descriptions = append(descriptions, "container "+container.get("name").text()+" "+description)
		}
	}
	return strings.Join(descriptions, "; ")
}

func waiting(container field) string {
	state := container.get("state", "waiting")
	if !state.present() {
		return ""
	}
	return join("is waiting", state.get("reason").text(), state.get("message").text())
}

func failingToStart(container field) string {
	reason := container.get("state", "waiting", "reason").text()
	if strings.HasPrefix(reason, "Err") || strings.HasSuffix(reason, "Error") || strings.HasSuffix(reason, "BackOff") {
		return waiting(container)
	}
	return ""
}

func failedExit(container field) string {
	state := container.get("state", "terminated")
	if code, _ := toInteger(state.get("exitCode").value); code == 0 {
		return ""
	}
	return exit("exited", state)
}

func restarted(container field) string {
	state := container.get("lastState", "terminated")
	if !state.present() {
		return ""
	}
	return exit("restarted after exiting", state)
}

// exit leaves out the termination message, which is the program's own output and may hold anything.
func exit(verb string, terminated field) string {
	code, _ := toInteger(terminated.get("exitCode").value)
	return join(fmt.Sprintf("%s with code %d", verb, code), terminated.get("reason").text())
}
