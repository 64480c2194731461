package desired

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// Reference is the name of one object in the spec of another.
type Reference struct {
	Key cluster.Key
	// Optional is set if a pod says that it can start without the object.
	Optional bool
}

// referent is a kind that objects name in their specs.
type referent struct {
	kind       schema.GroupKind
	namespaced bool
	// prerequisite is set for ServiceAccounts and classes, such as StorageClass. The server or a controller rejects an
	// object that names a missing one.
	prerequisite bool
	// inPod are paths in a pod's spec, and inSpec paths in the spec of any object. A path passes through every item
	// of a list. "containers" also stands for init and ephemeral containers, and "*" for any field.
	inPod, inSpec []string
}

var referents = []referent{
	{kind: object.ConfigMap, namespaced: true, inPod: []string{
		"containers.envFrom.configMapRef.name", "containers.env.valueFrom.configMapKeyRef.name",
		"volumes.configMap.name", "volumes.projected.sources.configMap.name",
	}},
	{kind: object.Secret, namespaced: true, inPod: []string{
		"containers.envFrom.secretRef.name", "containers.env.valueFrom.secretKeyRef.name", "imagePullSecrets.name",
		"volumes.*.secretName", "volumes.*.secretRef.name", "volumes.projected.sources.secret.name", "volumes.csi.nodePublishSecretRef.name",
	}},
	{kind: object.Claim, namespaced: true, inPod: []string{"volumes.persistentVolumeClaim.claimName"}},
	{kind: schema.GroupKind{Group: "resource.k8s.io", Kind: "ResourceClaim"}, namespaced: true, inPod: []string{"resourceClaims.resourceClaimName"}},
	{kind: schema.GroupKind{Group: "resource.k8s.io", Kind: "ResourceClaimTemplate"}, namespaced: true, inPod: []string{"resourceClaims.resourceClaimTemplateName"}},
	{kind: object.ServiceAccount, namespaced: true, prerequisite: true, inPod: []string{"serviceAccountName", "serviceAccount"}, inSpec: []string{"serviceAccountName"}},
	{kind: schema.GroupKind{Group: "scheduling.k8s.io", Kind: "PriorityClass"}, prerequisite: true, inPod: []string{"priorityClassName"}, inSpec: []string{"priorityClassName"}},
	{kind: schema.GroupKind{Group: "node.k8s.io", Kind: "RuntimeClass"}, prerequisite: true, inPod: []string{"runtimeClassName"}},
	{
		kind: object.StorageClass, prerequisite: true, inPod: []string{"volumes.ephemeral.volumeClaimTemplate.spec.storageClassName"},
		inSpec: []string{"storageClassName", "volumeClaimTemplates.spec.storageClassName"},
	},
	{
		kind: schema.GroupKind{Group: "storage.k8s.io", Kind: "VolumeAttributesClass"}, prerequisite: true,
		inPod:  []string{"volumes.ephemeral.volumeClaimTemplate.spec.volumeAttributesClassName"},
		inSpec: []string{"volumeAttributesClassName", "volumeClaimTemplates.spec.volumeAttributesClassName"},
	},
	{kind: schema.GroupKind{Group: "networking.k8s.io", Kind: "IngressClass"}, prerequisite: true, inSpec: []string{"ingressClassName"}},
	{kind: schema.GroupKind{Group: "gateway.networking.k8s.io", Kind: "GatewayClass"}, prerequisite: true, inSpec: []string{"gatewayClassName"}},
}

// IsUsable reports whether pods can refer to objects of a kind.
func IsUsable(kind schema.GroupKind) bool {
	return slices.ContainsFunc(referents, func(r referent) bool { return r.kind == kind && r.inPod != nil })
}

// IsPrerequisite reports whether a kind is ServiceAccount or a class, such as StorageClass, whose objects must exist
// before the objects that name them.
func IsPrerequisite(kind schema.GroupKind) bool {
	return slices.ContainsFunc(referents, func(r referent) bool { return r.kind == kind && r.prerequisite })
}

// Uses returns what a workload or a pod refers to. It is empty for any other object.
func Uses(obj *unstructured.Unstructured) (references []Reference) {
	if !object.IsWorkload(obj) {
		return nil
	}
	for _, r := range referents {
		references = append(references, r.namedBy(obj)...)
	}
	return references
}

// Needs returns the ServiceAccounts and classes, such as a StorageClass, that an object of any kind names.
func Needs(obj *unstructured.Unstructured) (keys []cluster.Key) {
	if obj.Object["spec"] == nil {
		return nil
	}
	for _, r := range referents {
		if r.prerequisite {
			for _, reference := range r.namedBy(obj) {
				keys = append(keys, reference.Key)
			}
		}
	}
	return keys
}

func (r referent) namedBy(obj *unstructured.Unstructured) (references []Reference) {
	var namespace string
	if r.namespaced {
		namespace = obj.GetNamespace()
	}
	found := func(name string, optional bool) {
		references = append(references, Reference{Key: object.Key(r.kind, namespace, name), Optional: optional})
	}
	podSpec := object.PodTemplate(obj)["spec"]
	for _, path := range r.inPod {
		eachName(podSpec, path, found)
	}
	for _, path := range r.inSpec {
		eachName(obj.Object["spec"], path, found)
	}
	return references
}

// eachName calls found with every string at a path, and with the value of the field "optional" beside it.
func eachName(value any, path string, found func(name string, optional bool)) {
	if items, isList := value.([]any); isList {
		for _, item := range items {
			eachName(item, path, found)
		}
		return
	}
	fields, _ := value.(map[string]any)
	step, rest, deeper := strings.Cut(path, ".")
	switch {
	case !deeper:
		if name, _ := fields[step].(string); name != "" {
			found(name, fields["optional"] == true)
		}
	case step == "*":
		for _, inner := range fields {
			eachName(inner, rest, found)
		}
	case step == "containers":
		eachName([]any{fields["containers"], fields["initContainers"], fields["ephemeralContainers"]}, rest, found)
	default:
		eachName(fields[step], rest, found)
	}
}
