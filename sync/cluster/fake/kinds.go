package fake

import (
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/syncline-io/syncline/sync/cluster"
)

// trait is a set of ways in which kinds differ.
type trait uint8

const (
	namespaced trait = 1 << iota
	hasStatus
	hasGeneration
	// untyped kinds have no Go type in client-go.
	untyped
	// custom kinds come from a CRD.
	custom

	workload = namespaced | hasStatus | hasGeneration
)

// kind is one version of a kind. It does not change once built.
type kind struct {
	gvk    schema.GroupVersionKind
	plural string
	traits trait
	served bool
	// strict is set if the kind gets the server's defaults and validation.
	strict bool
	// apiVersions holds every version of the kind.
	apiVersions []string
	types       managedfields.TypeConverter
	// schema is the OpenAPI schema from the kind's CRD. It is nil for a built-in kind, and if the CRD declares none.
	schema *spec.Schema
	// scale says where the fields of the scale subresource are. It is nil for a kind without that subresource.
	scale *scalePaths
	// selectable holds the fields that a CRD offers to field selectors.
	selectable []string
}

func (k *kind) is(t trait) bool { return k.traits&t != 0 }

func (k *kind) resource() schema.GroupResource {
	return schema.GroupResource{Group: k.gvk.Group, Resource: k.plural}
}

func (k *kind) key(namespace, name string) cluster.Key {
	if !k.is(namespaced) {
		namespace = ""
	}
	return keyFor(k.gvk, namespace, name)
}

var (
	namespaceKind  = schema.GroupKind{Kind: "Namespace"}
	secretKind     = schema.GroupKind{Kind: "Secret"}
	deploymentKind = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	autoscalerKind = schema.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}
	crdKind        = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
)

// builtinTraits lists, by group, the generally available kinds that a server stores.
var builtinTraits = map[string]map[string]trait{
	"": {
		"ConfigMap":             namespaced,
		"Endpoints":             namespaced,
		"Event":                 namespaced,
		"LimitRange":            namespaced,
		"Namespace":             hasStatus,
		"Node":                  hasStatus,
		"PersistentVolume":      hasStatus,
		"PersistentVolumeClaim": namespaced | hasStatus,
		"Pod":                   workload,
		"PodTemplate":           namespaced | hasGeneration,
		"ReplicationController": workload,
		"ResourceQuota":         namespaced | hasStatus,
		"Secret":                namespaced,
		"Service":               namespaced | hasStatus,
		"ServiceAccount":        namespaced,
	},
	"admissionregistration.k8s.io": {
		"MutatingAdmissionPolicy":          hasGeneration,
		"MutatingAdmissionPolicyBinding":   hasGeneration,
		"MutatingWebhookConfiguration":     hasGeneration,
		"ValidatingAdmissionPolicy":        hasStatus | hasGeneration,
		"ValidatingAdmissionPolicyBinding": hasGeneration,
		"ValidatingWebhookConfiguration":   hasGeneration,
	},
	"apiextensions.k8s.io":   {"CustomResourceDefinition": untyped | hasStatus | hasGeneration},
	"apiregistration.k8s.io": {"APIService": untyped | hasStatus},
	"apps": {
		"ControllerRevision": namespaced,
		"DaemonSet":          workload,
		"Deployment":         workload,
		"ReplicaSet":         workload,
		"StatefulSet":        workload,
	},
	"autoscaling": {"HorizontalPodAutoscaler": namespaced | hasStatus},
	"batch":       {"CronJob": workload, "Job": workload},
	"certificates.k8s.io": {
		"CertificateSigningRequest": hasStatus,
		"ClusterTrustBundle":        0,
		"PodCertificateRequest":     namespaced | hasStatus,
	},
	"coordination.k8s.io": {"Lease": namespaced},
	"discovery.k8s.io":    {"EndpointSlice": namespaced | hasGeneration},
	"events.k8s.io":       {"Event": namespaced},
	"flowcontrol.apiserver.k8s.io": {
		"FlowSchema":                 hasStatus | hasGeneration,
		"PriorityLevelConfiguration": hasStatus | hasGeneration,
	},
	"networking.k8s.io": {
		"IPAddress":     0,
		"Ingress":       workload,
		"IngressClass":  hasGeneration,
		"NetworkPolicy": namespaced | hasGeneration,
		"ServiceCIDR":   hasStatus,
	},
	"node.k8s.io": {"RuntimeClass": 0},
	"policy":      {"PodDisruptionBudget": workload},
	"rbac.authorization.k8s.io": {
		"ClusterRole":        0,
		"ClusterRoleBinding": 0,
		"Role":               namespaced,
		"RoleBinding":        namespaced,
	},
	"resource.k8s.io": {
		"DeviceClass":           hasGeneration,
		"DeviceTaintRule":       hasStatus | hasGeneration,
		"ResourceClaim":         namespaced | hasStatus,
		"ResourceClaimTemplate": namespaced,
		"ResourceSlice":         hasGeneration,
	},
	"scheduling.k8s.io": {"PriorityClass": hasGeneration},
	"storage.k8s.io": {
		"CSIDriver":             0,
		"CSINode":               0,
		"CSIStorageCapacity":    namespaced,
		"StorageClass":          0,
		"VolumeAttachment":      hasStatus,
		"VolumeAttributesClass": 0,
	},
	"storagemigration.k8s.io": {"StorageVersionMigration": hasStatus},
}

// builtinKinds returns the versions of each built-in kind, the preferred one first.
func builtinKinds() map[schema.GroupKind][]*kind {
	types := applyconfigurations.NewTypeConverter(scheme.Scheme)
	kinds := map[schema.GroupKind][]*kind{}
	for group, members := range builtinTraits {
		for name, traits := range members {
			gk := schema.GroupKind{Group: group, Kind: name}
			versions := []*kind{{gvk: gk.WithVersion("v1")}}
			if traits&untyped == 0 && !scheme.Scheme.Recognizes(versions[0].gvk) {
				continue // the kind is newer than the program's client-go
			}
			if gk == autoscalerKind {
				versions = append([]*kind{{gvk: gk.WithVersion("v2")}}, versions...)
			}
			for _, k := range versions {
				k.plural, k.traits, k.served, k.types = pluralOf(k.gvk), traits, true, types
				k.apiVersions, k.scale = apiVersionsOf(versions), builtinScale(gk)
				if k.is(untyped) {
					k.types = typesFor(versions)
				}
			}
			kinds[gk] = versions
		}
	}
	return kinds
}

func pluralOf(gvk schema.GroupVersionKind) string {
	plural, _ := meta.UnsafeGuessKindToResource(gvk)
	return plural.Resource
}

func apiVersionsOf(versions []*kind) []string {
	names := make([]string, len(versions))
	for i, k := range versions {
		names[i] = k.gvk.GroupVersion().String()
	}
	return names
}
