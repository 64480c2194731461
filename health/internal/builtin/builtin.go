// Package builtin has the health rules of the kinds that Kubernetes itself serves, and of Argo's Workflow.
package builtin

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/health/internal/check"
)

// RuleFor returns the rule of a kind, or nil if this package has none.
func RuleFor(gk schema.GroupKind) check.Rule {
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

// IsGroup reports whether Kubernetes itself serves an API group. The suffix k8s.io does not tell, because custom kinds
// use it too, as in gateway.networking.k8s.io.
func IsGroup(group string) bool {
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
