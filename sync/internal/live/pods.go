package live

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// These limit the pods that one call lists in order to say why a workload is not ready.
const (
	mostPodLookups = 3
	podsPerLookup  = 50
)

// Trouble is what is wrong with a pod. Its Reason holds nothing that a container wrote, so it may be stored.
type Trouble struct {
	Pod    *corev1.Pod
	Reason string
	// Container is zero if the trouble is the whole pod's.
	Container corev1.ContainerStatus
}

// PodTrouble says why a pod of a built-in workload cannot be scheduled, pull its image or stay up, or how the pod of a
// finished Job has failed. It is empty if no such pod is found, or pods may not be listed.
func (r *Reader) PodTrouble(ctx context.Context, workload *unstructured.Unstructured) string {
	if !selectsPods(workload) || r.podLookups.Add(1) > mostPodLookups {
		return ""
	}
	// A Job that still runs may yet succeed with another pod.
	if trouble, found := FindTrouble(ctx, r, workload, object.HasFinished(workload)); found {
		return fmt.Sprintf("pod %s: %s", trouble.Pod.Name, trouble.Reason)
	}
	return ""
}

func selectsPods(workload *unstructured.Unstructured) bool {
	group := object.KindOf(workload).Group
	return (group == "apps" || group == "batch") && object.PodSelector(workload) != nil
}

// HasPods reports whether obj is a Pod or a built-in workload.
func HasPods(obj *unstructured.Unstructured) bool {
	return object.KindOf(obj) == object.Pod || selectsPods(obj)
}

// FindTrouble looks for a pod of obj that cannot start or stay up. If there is none and withExits is set, it takes the
// newest pod that has failed, or has a container that did.
func FindTrouble(ctx context.Context, r *Reader, obj *unstructured.Unstructured, withExits bool) (Trouble, bool) {
	pods := podsOf(ctx, r, obj)
	for _, pod := range pods {
		if trouble := obstacleOf(pod); trouble.Reason != "" {
			return trouble, true
		}
	}
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	for _, pod := range pods {
		// An evicted pod of a Deployment lingers, and says nothing about those that have replaced it.
		replaced := pod.Status.Phase == corev1.PodFailed && object.KindOf(obj).Group == "apps"
		if trouble := exitOf(pod); withExits && !replaced && trouble.Reason != "" {
			return trouble, true
		}
	}
	return Trouble{}, false
}

func podsOf(ctx context.Context, r *Reader, obj *unstructured.Unstructured) (pods []*corev1.Pod) {
	items := []unstructured.Unstructured{*obj}
	if selectsPods(obj) {
		items, _ = r.listAll(ctx, cluster.ListRequest{ // if the list fails, the object is reported without its pods' trouble
			GVK: object.Pod.WithVersion("v1"), Namespace: obj.GetNamespace(),
			Options: metav1.ListOptions{LabelSelector: object.PodSelector(obj).String(), Limit: podsPerLookup},
		})
	}
	for _, item := range items {
		var pod corev1.Pod
		if runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &pod) == nil && pod.DeletionTimestamp == nil {
			pods = append(pods, &pod)
		}
	}
	return pods
}

func withDetail(reason, message string) string { return strings.TrimSuffix(reason+": "+message, ": ") }

func obstacleOf(pod *corev1.Pod) Trouble {
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil &&
			!slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, waiting.Reason) {
			return Trouble{Pod: pod, Container: container, Reason: withDetail(waiting.Reason, waiting.Message)}
		}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return Trouble{Pod: pod, Reason: withDetail(condition.Reason, condition.Message)}
		}
	}
	return Trouble{}
}

// exitOf returns how a pod or one of its containers has failed. It looks at init containers last, as a sidecar is
// killed when the other containers have ended.
func exitOf(pod *corev1.Pod) Trouble {
	for _, container := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
		exit := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated)
		if exit != nil && exit.ExitCode != 0 && !container.Ready && pod.Status.Phase != corev1.PodSucceeded {
			how := fmt.Sprintf("the container %s exited with %d", container.Name, exit.ExitCode)
			return Trouble{Pod: pod, Container: container, Reason: withDetail(cmp.Or(pod.Status.Reason, exit.Reason, "Error"), how)}
		}
	}
	if pod.Status.Phase == corev1.PodFailed {
		return Trouble{Pod: pod, Reason: cmp.Or(pod.Status.Reason, "Failed")}
	}
	return Trouble{}
}
