package object

import (
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

// PodTemplate returns the metadata and spec of the pods that obj makes, or obj itself if it is a Pod. It is nil for
// an object that is no workload. A custom kind counts if it has its template where a Deployment or a CronJob has.
func PodTemplate(obj *unstructured.Unstructured) map[string]any {
	spec := Field[map[string]any](obj.Object, "spec")
	switch {
	case spec == nil:
		return nil
	case KindOf(obj) == Pod:
		return obj.Object
	case spec["jobTemplate"] != nil:
		spec = Field[map[string]any](spec, "jobTemplate", "spec")
	}
	if Field[map[string]any](spec, "template", "spec") == nil {
		return nil
	}
	return Field[map[string]any](spec, "template")
}

// IsWorkload reports whether obj is a Pod or makes pods.
func IsWorkload(obj *unstructured.Unstructured) bool { return PodTemplate(obj) != nil }

// PodLabels returns the labels that a workload gives its pods.
func PodLabels(workload *unstructured.Unstructured) labels.Set {
	set, _, _ := unstructured.NestedNullCoercingStringMap(PodTemplate(workload), "metadata", "labels")
	return set
}

// PodSelector returns the label selector in a workload's spec, or nil if the selector is missing, empty or invalid.
func PodSelector(workload *unstructured.Unstructured) labels.Selector {
	var written metav1.LabelSelector
	if runtime.DefaultUnstructuredConverter.FromUnstructured(Field[map[string]any](workload.Object, "spec", "selector"), &written) != nil {
		return nil
	}
	if selector, err := metav1.LabelSelectorAsSelector(&written); err == nil && !selector.Empty() {
		return selector
	}
	return nil
}

// HasFinished reports whether obj is a Pod or a Job that will start no container any more.
func HasFinished(obj *unstructured.Unstructured) bool {
	switch KindOf(obj) {
	case Pod:
		phase := Field[string](obj.Object, "status", "phase")
		return phase == "Succeeded" || phase == "Failed"
	case Job:
		return condition(obj, "Complete")["status"] == "True" || condition(obj, "Failed")["status"] == "True"
	default:
		return false
	}
}

// IsRollingOut reports whether, by its own status, a workload may have pods of an earlier template.
func IsRollingOut(workload *unstructured.Unstructured) bool {
	status := Field[map[string]any](workload.Object, "status")
	all := Field[int64](status, "replicas") + Field[int64](status, "currentNumberScheduled")
	updated := Field[int64](status, "updatedReplicas") + Field[int64](status, "updatedNumberScheduled")
	observed, reported := status["observedGeneration"].(int64)
	// A built-in workload leaves out a count of zero.
	countsUpdates := status["updatedReplicas"] != nil || KindOf(workload).Group == "apps" && workload.GetKind() != "ReplicaSet"
	return all > 0 && workload.GetGeneration() > 1 &&
		(reported && observed < workload.GetGeneration() || countsUpdates && updated < all ||
			condition(workload, "Progressing")["reason"] == "ReplicaSetUpdated")
}

// ConditionTime returns when a status condition of obj was last set, among those whose reason or message appears in
// text. It is zero if there is no such condition.
func ConditionTime(obj *unstructured.Unstructured, text string) (latest time.Time) {
	quoted := func(part string) bool { return part != "" && strings.Contains(text, part) }
	for _, item := range Field[[]any](obj.Object, "status", "conditions") {
		if found, _ := item.(map[string]any); quoted(Field[string](found, "reason")) || quoted(Field[string](found, "message")) {
			for _, field := range []string{"lastUpdateTime", "lastTransitionTime"} {
				if at, err := time.Parse(time.RFC3339, Field[string](found, field)); err == nil && at.After(latest) {
					latest = at
				}
			}
		}
	}
	return latest
}

// condition returns the status condition of a type, or nil.
func condition(obj *unstructured.Unstructured, conditionType string) map[string]any {
	for _, item := range Field[[]any](obj.Object, "status", "conditions") {
		if found, _ := item.(map[string]any); found["type"] == conditionType {
			return found
		}
	}
	return nil
}
