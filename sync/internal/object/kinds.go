package object

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/crd"
	"github.com/syncline-io/syncline/sync/cluster"
)

// The API groups that the engine treats specially.
const (
	RBACGroup      = "rbac.authorization.k8s.io"
	AdmissionGroup = "admissionregistration.k8s.io"
)

// The kinds that the engine treats specially.
var (
	Namespace      = schema.GroupKind{Kind: "Namespace"}
	CRD            = crd.GVK.GroupKind()
	Claim          = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	Volume         = schema.GroupKind{Kind: "PersistentVolume"}
	ConfigMap      = schema.GroupKind{Kind: "ConfigMap"}
	Secret         = schema.GroupKind{Kind: "Secret"}
	Service        = schema.GroupKind{Kind: "Service"}
	Endpoints      = schema.GroupKind{Kind: "Endpoints"}
	ServiceAccount = schema.GroupKind{Kind: "ServiceAccount"}
	Pod            = schema.GroupKind{Kind: "Pod"}
	Job            = schema.GroupKind{Group: "batch", Kind: "Job"}
	CronJob        = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	StatefulSet    = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	Lease          = schema.GroupKind{Group: "coordination.k8s.io", Kind: "Lease"}
	StorageClass   = schema.GroupKind{Group: "storage.k8s.io", Kind: "StorageClass"}
)

// Key identifies an object of a kind. The namespace is empty for a cluster-scoped kind.
func Key(kind schema.GroupKind, namespace, name string) cluster.Key {
	return cluster.Key{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}
}

// NamespaceKey identifies a Namespace.
func NamespaceKey(name string) cluster.Key { return Key(Namespace, "", name) }

// IsContainer holds for the kinds whose deletion deletes the objects inside: Namespaces and CRDs.
func IsContainer(kind schema.GroupKind) bool { return kind == Namespace || kind == CRD }

// HoldsData holds for the kinds whose deletion loses what no manifest can bring back.
func HoldsData(kind schema.GroupKind) bool {
	return IsContainer(kind) || kind == Volume || kind == Claim
}

// MakesPods holds for Pod, and for the built-in kinds that have a pod template.
func MakesPods(kind schema.GroupKind) bool {
	return kind.Group == "apps" || kind.Group == "batch" || kind == Pod || kind == schema.GroupKind{Kind: "ReplicationController"}
}

// IsExcluded holds for the kinds that are never synced, because they record activity instead of declaring anything.
func IsExcluded(kind schema.GroupKind) bool {
	return kind.Group == "events.k8s.io" || kind.Group == "metrics.k8s.io" || kind == schema.GroupKind{Kind: "Event"}
}
