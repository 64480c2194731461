package fake

import (
	"fmt"
	"time"
)

// loadBalancerAddress is the address of every load balancer. It is in loopback, so that a test which dials it reaches
// nobody else.
const loadBalancerAddress = "127.0.0.1"

// replicas returns how many replicas the object asks for, and how many of them are ready.
func (r report) replicas() (wanted, ready int64) {
	wanted = specField(r, int64(1), "replicas")
	if r.state != healthy {
		return wanted, 0
	}
	return wanted, wanted
}

// observed returns the observedGeneration to report. It lags by one for an unhealthy object, unless countsTell says that
// the rest of the status already shows it to be unhealthy.
func (r report) observed(countsTell bool) int64 {
	if r.state != healthy && !countsTell {
		return r.object.GetGeneration() - 1
	}
	return r.object.GetGeneration()
}

func deploymentStatus(r report) status {
	wanted, ready := r.replicas()
	available := r.condition("Available", false, "MinimumReplicasUnavailable")
	progress := r.condition("Progressing", true, "ReplicaSetUpdated")
	switch r.state {
	case healthy:
		available = r.condition("Available", true, "MinimumReplicasAvailable")
		progress["reason"] = "NewReplicaSetAvailable"
	case failed:
		progress = r.condition("Progressing", false, "ProgressDeadlineExceeded")
	}
	return status{
		"observedGeneration":  r.observed(wanted > 0 || r.state == failed),
		"replicas":            wanted,
		"updatedReplicas":     wanted,
		"readyReplicas":       ready,
		"availableReplicas":   ready,
		"unavailableReplicas": wanted - ready,
		"conditions":          []any{available, progress},
	}
}

func statefulSetStatus(r report) status {
	wanted, ready := r.replicas()
	revision := fmt.Sprintf("%s-%d", r.object.GetName(), r.object.GetGeneration())
	return status{
		"observedGeneration": r.observed(specField(r, int64(0), "replicas") > 0),
		"replicas":           wanted,
		"currentReplicas":    wanted,
		"updatedReplicas":    wanted,
		"readyReplicas":      ready,
		"availableReplicas":  ready,
		"currentRevision":    revision,
		"updateRevision":     revision,
	}
}

// daemonSetStatus returns the status of a DaemonSet in a cluster of one node.
func daemonSetStatus(r report) status {
	wanted, ready := r.replicas()
	return status{
		"observedGeneration":     r.observed(specField(r, "", "updateStrategy", "type") != "OnDelete"),
		"desiredNumberScheduled": wanted,
		"currentNumberScheduled": wanted,
		"updatedNumberScheduled": wanted,
		"numberReady":            ready,
		"numberAvailable":        ready,
		"numberUnavailable":      wanted - ready,
	}
}

func replicaSetStatus(r report) status {
	wanted, ready := r.replicas()
	s := status{
		"observedGeneration":   r.observed(specField(r, int64(0), "replicas") > 0 || r.state == failed),
		"replicas":             wanted,
		"fullyLabeledReplicas": wanted,
		"readyReplicas":        ready,
		"availableReplicas":    ready,
	}
	if r.state == failed {
		s["conditions"] = []any{r.condition("ReplicaFailure", true, "FailedCreate")}
	}
	return s
}

func jobStatus(r report) status {
	s := status{"startTime": timestamp(r.object.GetCreationTimestamp().Time)}
	switch {
	case r.state == failed:
		s["failed"] = int64(1)
		s["conditions"] = []any{r.condition("Failed", true, "BackoffLimitExceeded")}
	case r.state == held:
		s["active"] = int64(1)
	case specField(r, false, "suspend"):
		return status{"conditions": []any{r.condition("Suspended", true, "JobSuspended")}}
	default:
		complete := r.condition("Complete", true, "CompletionsReached")
		s["succeeded"] = specField(r, int64(1), "completions")
		s["completionTime"] = complete["lastTransitionTime"]
		s["conditions"] = []any{complete}
	}
	return s
}

func cronJobStatus(r report) status {
	if r.state != failed {
		return status{}
	}
	return status{"lastScheduleTime": timestamp(r.now), "lastSuccessfulTime": timestamp(r.now.Add(-time.Minute))}
}

func podStatus(r report) status {
	s := status{"observedGeneration": r.object.GetGeneration(), "message": r.message}
	running := r.state == healthy && specField(r, "Always", "restartPolicy") == "Always"
	switch {
	case running:
		s["phase"] = "Running"
	case r.state == healthy:
		s["phase"] = "Succeeded"
	case r.state == held:
		s["phase"] = "Pending"
	default:
		s["phase"] = "Failed"
	}
	s["conditions"] = []any{r.condition("Ready", running, "")}
	return s
}

func claimStatus(r report) status {
	switch r.state {
	case held:
		return status{"phase": "Pending"}
	case failed:
		return status{"phase": "Lost"}
	}
	return status{
		"phase":       "Bound",
		"accessModes": specField(r, []any{}, "accessModes"),
		"capacity":    specField(r, status{}, "resources", "requests"),
	}
}

func serviceStatus(r report) status {
	if specField(r, "", "type") != "LoadBalancer" {
		return status{}
	}
	return loadBalancerStatus(r)
}

func loadBalancerStatus(r report) status {
	if r.state != healthy {
		return status{}
	}
	return status{"loadBalancer": status{"ingress": []any{status{"ip": loadBalancerAddress}}}}
}

func autoscalerStatus(r report) status {
	switch r.state {
	case held:
		return status{}
	case failed:
		return status{"conditions": []any{r.condition("AbleToScale", false, "FailedGetScale")}}
	}
	replicas := specField(r, int64(1), "minReplicas")
	return status{
		"currentReplicas": replicas,
		"desiredReplicas": replicas,
		"conditions":      []any{r.condition("AbleToScale", true, "ReadyForNewScale")},
	}
}

func budgetStatus(r report) status {
	s := status{"observedGeneration": r.object.GetGeneration()}
	switch r.state {
	case healthy:
		s["disruptionsAllowed"] = int64(1)
		s["conditions"] = []any{r.condition("DisruptionAllowed", true, "SufficientPods")}
	case failed:
		s["conditions"] = []any{r.condition("DisruptionAllowed", false, "SyncFailed")}
	}
	return s
}
