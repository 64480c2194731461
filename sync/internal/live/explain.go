package live

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// These bound what one call spends on explaining its waits.
const (
	mostPodLookups = 3
	podsPerLookup  = 50
)

const waitForFirstConsumer = "WaitForFirstConsumer"

// PodTrouble says why a pod of a built-in workload cannot be scheduled, pull its image or stay up. It is empty if no
// such pod is found, or pods may not be listed.
func (r *Reader) PodTrouble(ctx context.Context, workload *unstructured.Unstructured) string {
	group, selector := object.KindOf(workload).Group, object.PodSelector(workload)
	if group != "apps" && group != "batch" || selector == nil || r.podLookups.Add(1) > mostPodLookups {
		return ""
	}
	pods, _ := r.listAll(ctx, cluster.ListRequest{ // the wait is reported without the explanation
		GVK: object.Pod.WithVersion("v1"), Namespace: workload.GetNamespace(),
		Options: metav1.ListOptions{LabelSelector: selector.String(), Limit: podsPerLookup},
	})
	for _, item := range pods {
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

// AwaitsFirstConsumer reports whether a pending claim will be bound only once a pod uses it. That pod may be in a
// later wave, so waiting for the claim would never end.
func (r *Reader) AwaitsFirstConsumer(ctx context.Context, claim *unstructured.Unstructured) (bool, error) {
	className := object.Field[string](claim.Object, "spec", "storageClassName")
	hasVolume := object.Field[string](claim.Object, "spec", "volumeName") != ""
	hasConsumer := tracking.Annotation(claim, "volume.kubernetes.io/selected-node") != ""
	if hasVolume || className == "" || hasConsumer || object.IsTerminating(claim) {
		return false, nil
	}
	class, err := r.Get(ctx, object.Key(object.StorageClass, "", className), "v1")
	if err == nil {
		return class != nil && class.Object["volumeBindingMode"] == waitForFirstConsumer, nil
	}
	// An account limited to a namespace cannot read the class, but may read the volume controller's events.
	about := fields.Set{"involvedObject.uid": string(claim.GetUID()), "reason": waitForFirstConsumer}
	events, err := r.listAll(ctx, cluster.ListRequest{
		GVK: corev1.SchemeGroupVersion.WithKind("Event"), Namespace: claim.GetNamespace(),
		MetadataOnly: true, Options: metav1.ListOptions{FieldSelector: about.String()},
	})
	return len(events) > 0, err
}
