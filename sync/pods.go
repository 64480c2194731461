package sync

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/syncline-io/syncline/sync/cluster"
)

// These bound the cost of explaining a step's waits.
const (
	mostPodLookups = 3
	podsPerLookup  = 50
)

// withPodTrouble adds to the reason for a workload's wait what is wrong with its pods, if they may be read.
func (p *pass) withPodTrouble(ctx context.Context, workload *unstructured.Unstructured, reason string) string {
	if trouble := p.podTrouble(ctx, workload); trouble != "" {
		return reason + "; " + trouble
	}
	return reason
}

func (p *pass) workloadWait(ctx context.Context, what WaitFor, workload *unstructured.Unstructured, reason string) Wait {
	explained := p.withPodTrouble(ctx, workload, reason)
	return Wait{For: what, Object: cluster.KeyOf(workload), Reason: explained, PodTrouble: explained != reason}
}

func (p *pass) podTrouble(ctx context.Context, workload *unstructured.Unstructured) string {
	selector := podSelector(workload)
	if selector == "" || p.podLookups == mostPodLookups {
		return ""
	}
	p.podLookups++
	pods, err := p.cfg.Cluster.List(ctx, cluster.ListRequest{
		GVK: corev1.SchemeGroupVersion.WithKind("Pod"), Namespace: workload.GetNamespace(),
		Options: metav1.ListOptions{LabelSelector: selector, Limit: podsPerLookup},
	})
	if err != nil {
		return ""
	}
	for _, item := range pods.Items {
		var pod corev1.Pod
		if runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &pod) != nil || pod.DeletionTimestamp != nil {
			continue
		}
		if trouble := troubleOf(pod.Status); trouble != "" {
			return fmt.Sprintf("pod %s: %s", pod.Name, trouble)
		}
	}
	return ""
}

// podSelector returns "" for an object that is not a built-in workload.
func podSelector(workload *unstructured.Unstructured) string {
	group := workload.GroupVersionKind().Group
	value, _, _ := unstructured.NestedFieldNoCopy(workload.Object, "spec", "selector")
	fields, _ := value.(map[string]any)
	var written metav1.LabelSelector
	if group != "apps" && group != "batch" || runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &written) != nil {
		return ""
	}
	selector, err := metav1.LabelSelectorAsSelector(&written)
	if err != nil {
		return ""
	}
	return selector.String()
}

func troubleOf(status corev1.PodStatus) string {
	withDetail := func(reason, message string) string { return strings.TrimSuffix(reason+": "+message, ": ") }
	for _, container := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil &&
			!slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, waiting.Reason) {
			return withDetail(waiting.Reason, waiting.Message)
		}
	}
	for _, condition := range status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return withDetail(condition.Reason, condition.Message)
		}
	}
	return ""
}
