package decide

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// Consequence says what becomes of a StatefulSet's pods and PVCs, or of a PVC's volume, when the verdict is carried
// out. It is empty where there is nothing to say.
func (v Verdict) Consequence() string {
	if v.permit == nil || v.Resends() {
		return ""
	}
	obj := v.permit.live
	switch kind := object.KindOf(obj); {
	case kind == object.Claim && object.Field[string](obj.Object, "spec", "volumeName") != "":
		return "its PersistentVolume is deleted too, unless that has the reclaim policy Retain"
	case kind != object.StatefulSet:
		return ""
	case v.permit.propagation == metav1.DeletePropagationOrphan:
		return "its pods and PVCs stay"
	case v.permit.sparesClaims:
		return "its PVCs stay, but its pods are deleted, as the new selector does not match them"
	case OwnsClaims(obj):
		return "its PVCs are deleted too, by its persistentVolumeClaimRetentionPolicy"
	default:
		return ""
	}
}

// OwnsClaims reports whether a StatefulSet's retention policy deletes its PersistentVolumeClaims along with it.
func OwnsClaims(statefulSet *unstructured.Unstructured) bool {
	return object.Field[string](statefulSet.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
}

// DescribeOthers says which of the contents of a Namespace or CRD are not the application's, and so would be deleted
// without ever having been judged. It is empty if there are none, and the contents are complete.
func (a *Application) DescribeOthers(contents []unstructured.Unstructured, complete bool) string {
	var others []cluster.Key
	for i := range contents {
		if obj := &contents[i]; !a.Owner.Owns(obj) && !inventory.IsRecord(obj) && !isDerived(obj) {
			others = append(others, cluster.KeyOf(obj))
		}
	}
	switch {
	case len(others) == 1 && complete:
		return fmt.Sprintf("that also deletes %s, which is not the application's", others[0])
	case len(others) > 0:
		count := fmt.Sprint(len(others))
		if !complete {
			count = "at least " + count
		}
		return fmt.Sprintf("that also deletes objects that are not the application's: %s, such as %s", count, slices.MinFunc(others, cluster.Key.Compare))
	case !complete:
		return "any objects of others that it holds are deleted too, not all of which could be listed"
	default:
		return ""
	}
}

// Unrecorded returns an error if an object inside a Namespace or CRD has the application's marks and has to stay, but
// has a kind and namespace that the inventory does not name, so that no guard has seen it. That happens when an
// inventory is lost, or an application is deleted and then created again.
func (j *Judge) Unrecorded(purpose Purpose, contents []unstructured.Unstructured) *fault.Error {
	snapshot, err := j.snapshot()
	if err != nil {
		return err
	}
	known := make(map[types.UID]bool, len(snapshot.Members))
	for _, member := range snapshot.Members {
		known[member.GetUID()] = true
	}
	for i := range contents {
		obj := &contents[i]
		if !j.app.Owner.Owns(obj) || known[obj.GetUID()] {
			continue
		}
		if verdict := j.mayGoAlong(purpose, obj); verdict.Keep != "" {
			return fault.Newf(fault.Prune, fault.Incomplete, "deleting it would delete %s, whose kind and namespace are not in the inventory, and which must stay because %s: "+
				"have App.Adopt (--adopt) scan its namespace, or delete that object", cluster.KeyOf(obj), verdict.Keep)
		}
	}
	return nil
}

// isDerived holds for the objects that Kubernetes makes by itself, in every namespace or for a workload or Service.
func isDerived(obj *unstructured.Unstructured) bool {
	key := cluster.KeyOf(obj)
	switch kind := key.GroupKind(); {
	case kind == object.ServiceAccount:
		return key.Name == "default"
	case kind == object.ConfigMap:
		return key.Name == "kube-root-ca.crt"
	case kind == object.Pod || kind == object.Job || kind.Group == "apps" || kind.Group == "discovery.k8s.io":
		return metav1.GetControllerOf(obj) != nil
	default:
		return kind == object.Endpoints
	}
}
