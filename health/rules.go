package health

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// rule judges the objects of one kind, in all of its versions. The zero Result passes on to the next rule.
type rule func(obj field) Result

// apply runs the rule. A field of the wrong type voids its result.
func (r rule) apply(obj *unstructured.Unstructured) Result {
	if obj == nil {
		return Result{Status: Missing, Message: "the object does not exist"}
	}
	root := read(obj)
	result := r(root)
	if root.problem != "" {
		return Result{Status: Unknown, Message: "malformed object: " + root.problem}
	}
	return result
}

// first is [Chain] for rules.
func first(rules ...rule) rule {
	return func(obj field) Result {
		for _, r := range rules {
			if result := r(obj); result.Status != "" {
				return result
			}
		}
		return Result{}
	}
}

func groupKind(obj field) schema.GroupKind {
	apiVersion, kind := obj.get("apiVersion"), obj.get("kind")
	gv, err := schema.ParseGroupVersion(apiVersion.text())
	if err != nil || gv.Version == "" {
		apiVersion.expected("an API version")
	}
	if kind.text() == "" {
		kind.expected("set")
	}
	return schema.GroupKind{Group: gv.Group, Kind: kind.text()}
}

// builtInRule returns nil for a kind that has none.
func builtInRule(gk schema.GroupKind) rule {
	switch gk.Group + "/" + gk.Kind {
	case "apps/Deployment", "extensions/Deployment":
		return assessDeployment
	case "apps/StatefulSet":
		return assessStatefulSet
	case "apps/DaemonSet", "extensions/DaemonSet":
		return assessDaemonSet
	case "apps/ReplicaSet", "extensions/ReplicaSet":
		return assessReplicaSet
	case "/Pod":
		return assessPod
	case "batch/Job":
		return assessJob
	case "batch/CronJob":
		return assessCronJob
	case "argoproj.io/Workflow":
		return assessWorkflow
	case "/Service":
		return assessService
	case "networking.k8s.io/Ingress", "extensions/Ingress":
		return assessLoadBalancer
	case "/PersistentVolumeClaim":
		return assessClaim
	case "autoscaling/HorizontalPodAutoscaler":
		return assessAutoscaler
	case "policy/PodDisruptionBudget":
		return assessDisruptionBudget
	case "apiregistration.k8s.io/APIService":
		return assessAPIService
	case "apiextensions.k8s.io/CustomResourceDefinition":
		return assessCRD
	}
	return nil
}

// isBuiltIn lists the groups, because custom kinds live under k8s.io too (gateway.networking.k8s.io).
func isBuiltIn(group string) bool {
	switch group {
	case "", "apps", "autoscaling", "batch", "extensions", "policy",
		"admissionregistration.k8s.io", "apiextensions.k8s.io", "apiregistration.k8s.io", "authentication.k8s.io",
		"authorization.k8s.io", "certificates.k8s.io", "coordination.k8s.io", "discovery.k8s.io", "events.k8s.io",
		"flowcontrol.apiserver.k8s.io", "internal.apiserver.k8s.io", "networking.k8s.io", "node.k8s.io",
		"rbac.authorization.k8s.io", "resource.k8s.io", "scheduling.k8s.io", "storage.k8s.io",
		"storagemigration.k8s.io":
		return true
	}
	return false
}
