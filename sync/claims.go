package sync

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/sync/cluster"
)

const waitForFirstConsumer = "WaitForFirstConsumer"

// awaitsFirstConsumer reports whether a pending claim will be bound only once a pod uses it. That pod may be in a
// later wave, so waiting for the claim would never end.
func (p *pass) awaitsFirstConsumer(ctx context.Context, claim *unstructured.Unstructured) (bool, error) {
	volume, _, _ := unstructured.NestedString(claim.Object, "spec", "volumeName")
	className, _, _ := unstructured.NestedString(claim.Object, "spec", "storageClassName")
	hasConsumer := tracking.Annotation(claim, "volume.kubernetes.io/selected-node") != ""
	if volume != "" || className == "" || hasConsumer || isTerminating(claim) {
		return false, nil
	}
	class, err := p.get(ctx, cluster.Key{Group: "storage.k8s.io", Kind: "StorageClass", Name: className}, "v1")
	if err == nil {
		return class != nil && class.Object["volumeBindingMode"] == waitForFirstConsumer, nil
	}
	// An account limited to a namespace cannot read the class, but may read what the volume controller says.
	about := fields.Set{"involvedObject.uid": string(claim.GetUID()), "reason": waitForFirstConsumer}
	events, err := p.cfg.Cluster.List(ctx, cluster.ListRequest{
		GVK: schema.GroupVersionKind{Version: "v1", Kind: "Event"}, Namespace: claim.GetNamespace(),
		MetadataOnly: true, Options: metav1.ListOptions{FieldSelector: about.String()},
	})
	return err == nil && len(events.Items) > 0, err
}
