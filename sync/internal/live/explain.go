package live

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/object"
)

const waitForFirstConsumer = "WaitForFirstConsumer"

// AwaitsFirstConsumer reports whether a pending PersistentVolumeClaim will be bound only once a pod uses it. That pod
// may be in a later wave, so waiting for the PVC would never end.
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
