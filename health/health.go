// Package health judges whether a live Kubernetes object is working.
//
// It reads only the object that it is given: no requests, no clock.
package health

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/health/internal/check"
)

// Status is the health of an object or of a group of objects. The empty Status means "not assessed".
type Status string

// The statuses, from best to worst.
const (
	// Healthy is an object that works as its spec asks.
	Healthy Status = "Healthy"
	// Suspended is an object that is paused until someone resumes it.
	Suspended Status = "Suspended"
	// Progressing is an object that is not healthy yet, but may get there without help.
	Progressing Status = "Progressing"
	// Missing is an object that does not exist.
	Missing Status = "Missing"
	// Degraded is an object that reports a failure.
	Degraded Status = "Degraded"
	// Unknown is an object whose status cannot be understood.
	Unknown Status = "Unknown"
)

// Result is a judgement of one object. The zero Result means that the object was not assessed.
type Result struct {
	Status Status `json:"status,omitempty"`
	// Message says why, for people. Its wording may change.
	Message string `json:"message,omitempty"`
	// Final marks a Degraded that will not mend by itself, such as a failed Job. Any other Degraded may be temporary.
	Final bool `json:"final,omitempty"`
}

// Assessor judges objects. An implementation is safe for concurrent use and does not change the object.
type Assessor interface {
	Assess(*unstructured.Unstructured) Result
}

// AssessorFunc makes an Assessor of a function.
type AssessorFunc func(*unstructured.Unstructured) Result

// Assess calls f.
func (f AssessorFunc) Assess(obj *unstructured.Unstructured) Result { return f(obj) }

// Assess judges obj by the default [Registry]: the built-in kinds, the catalogue and the conventions that controllers
// share.
//
// These are the rules of the built-in kinds, where the first match wins. A workload whose status is missing or
// describes an older generation is Progressing, and so is an object that nothing below matches.
//
//   - A Deployment is Suspended if paused, Degraded past its progress deadline, and Healthy when all replicas are
//     updated and available.
//   - A StatefulSet is Healthy when all replicas are ready and, unless its strategy is OnDelete, updated from the
//     partition up.
//   - A DaemonSet is Healthy if its strategy is OnDelete, or when all pods are updated and available.
//   - A ReplicaSet is Degraded on ReplicaFailure, and Healthy when all replicas are available.
//   - A Pod is Healthy when it has succeeded, and Degraded when it has failed. One that restarts always is Degraded
//     while a container waits on an error or a back-off, Healthy when ready, and else Degraded once it has restarted.
//     The annotation argocd.argoproj.io/ignore-restart-policy has any Pod but a hook judged so.
//   - A Job is Degraded when it has failed, Healthy when complete, and Suspended if suspended.
//   - A CronJob is Suspended if suspended, Degraded if no Job is active and its last success is older than its last
//     schedule, and otherwise Healthy once it has a status.
//   - An Argo Workflow is Healthy when it has succeeded, and Degraded when it has failed.
//   - A Service or an Ingress is Healthy once it has an address, if it needs one.
//   - A PersistentVolumeClaim is Healthy when bound, and Degraded when lost.
//   - A HorizontalPodAutoscaler is Degraded if it cannot get or set the scale or get metrics, and Healthy on
//     AbleToScale or ScalingLimited.
//   - A PodDisruptionBudget is Degraded if a condition is False for another reason than InsufficientPods, and
//     otherwise Healthy once it has conditions.
//   - An APIService is Healthy when Available.
//   - A CRD is Degraded if its names or its schema are refused, and Healthy when Established.
func Assess(obj *unstructured.Unstructured) Result { return Registry{}.Assess(obj) }

// Worst returns the worst of the statuses. It ignores empty ones, counts one that it does not know as Unknown,
// and returns Healthy if there are none.
func Worst(statuses ...Status) Status {
	worst := check.Healthy
	for _, status := range statuses {
		worst = check.Worst(worst, check.Status(status))
	}
	return Status(worst)
}

// ObservedGeneration returns the generation of obj that its status describes, and whether it reports one. If it does
// not, a status from before the last change cannot be told from a current one.
//
// The generation is status.observedGeneration, an integer or a string of digits. Failing that, it is the
// observedGeneration of the Ready condition, or else the newest among the other conditions. A catalogued kind
// that keeps it elsewhere is read there, and one that means something else by the field reports none.
func ObservedGeneration(obj *unstructured.Unstructured) (generation int64, reported bool) {
	if obj == nil {
		return 0, false
	}
	return check.ObservedGeneration(read(obj))
}
