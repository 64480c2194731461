package fake

import (
	"fmt"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/syncline-io/syncline/sync/cluster"
)

type state int

const (
	healthy state = iota
	held
	failed
)

// outcome is the health that the test has set for an object. The zero value is healthy.
type outcome struct {
	state   state
	message string
}

// report is what a controller knows when it writes a status.
type report struct {
	outcome
	object *unstructured.Unstructured
	now    time.Time
}

// status is the content of an object's status field.
type status = map[string]any

// controllers holds, by kind and group, what stands in for the kind's controller.
var controllers = map[string]func(report) status{
	"APIService.apiregistration.k8s.io":             apiServiceStatus,
	"CronJob.batch":                                 cronJobStatus,
	"CustomResourceDefinition.apiextensions.k8s.io": crdStatus,
	"DaemonSet.apps":                                daemonSetStatus,
	"Deployment.apps":                               deploymentStatus,
	"HorizontalPodAutoscaler.autoscaling":           autoscalerStatus,
	"Ingress.networking.k8s.io":                     loadBalancerStatus,
	"Job.batch":                                     jobStatus,
	"Namespace":                                     namespaceStatus,
	"PersistentVolumeClaim":                         claimStatus,
	"Pod":                                           podStatus,
	"PodDisruptionBudget.policy":                    budgetStatus,
	"ReplicaSet.apps":                               replicaSetStatus,
	"ReplicationController":                         replicaSetStatus,
	"Service":                                       serviceStatus,
	"StatefulSet.apps":                              statefulSetStatus,
}

func generatedKey(obj *unstructured.Unstructured) cluster.Key {
	key := cluster.KeyOf(obj)
	key.Name = obj.GetGenerateName() + "*"
	return key
}

// reconcile returns obj with the status that its controller would give it. The result may be obj itself.
func (c *Cluster) reconcile(k *kind, obj *unstructured.Unstructured) *unstructured.Unstructured {
	wanted, decided := c.outcomes[cluster.KeyOf(obj)]
	if !decided {
		wanted, decided = c.outcomes[generatedKey(obj)]
	}
	controller := controllers[k.gvk.GroupKind().String()]
	if k.is(custom) && decided {
		controller = customStatus
	}
	if controller == nil {
		return obj
	}
	if version := obj.GroupVersionKind(); version.GroupKind() == autoscalerKind && version.Version == "v1" {
		// Only v2 has a field for conditions.
		v2 := inVersion(obj, autoscalingv2.SchemeGroupVersion)
		return inVersion(c.reconcile(c.kinds.of(v2), v2), version.GroupVersion())
	}
	w := c.controllerWrite(k)
	return w.withStatus(obj, k.storedStatus(controller(report{outcome: wanted, object: obj, now: w.time})))
}

// specField returns a field of the object's spec, or fallback where the server would have filled in a default.
func specField[T any](r report, fallback T, path ...string) T {
	value, _, _ := unstructured.NestedFieldNoCopy(r.object.Object, append([]string{"spec"}, path...)...)
	if typed, ok := value.(T); ok {
		return typed
	}
	return fallback
}

func timestamp(t time.Time) string {
	return t.UTC().Format(time.RFC3339)
}

// condition returns a status condition with the test's message. Its lastTransitionTime stays until its status changes.
func (r report) condition(name string, holds bool, reason string) status {
	condition := status{"type": name, "status": "False", "reason": reason, "lastTransitionTime": timestamp(r.now)}
	if holds {
		condition["status"] = "True"
	}
	if r.message != "" {
		condition["message"] = r.message
	}
	previous, _, _ := unstructured.NestedFieldNoCopy(r.object.Object, "status", "conditions")
	list, _ := previous.([]any)
	for _, item := range list {
		old, _ := item.(status)
		if since, ok := old["lastTransitionTime"].(string); ok && old["type"] == name && old["status"] == condition["status"] {
			condition["lastTransitionTime"] = since
		}
	}
	return condition
}

// storedStatus passes a status through the kind's schema or Go type, so that writing the object back changes nothing.
func (k *kind) storedStatus(s status) any {
	if k.is(untyped) {
		content := map[string]any{"status": s}
		if k.schema != nil {
			pruneObject(content, k.schema, "")
		}
		return content["status"]
	}
	typed := k.newTyped()
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(map[string]any{"status": s}, typed); err != nil {
		panic(fmt.Sprintf("fake: the controller of %s wrote a malformed status: %v", k.gvk.Kind, err))
	}
	return contentOf(typed)["status"]
}

func namespaceStatus(r report) status {
	if terminating(r.object) {
		return status{"phase": string(corev1.NamespaceTerminating)}
	}
	return status{"phase": string(corev1.NamespaceActive)}
}

func crdStatus(r report) status {
	conditions := []any{r.condition("NamesAccepted", true, "NoConflicts"), r.condition("Established", true, "InitialNamesAccepted")}
	switch r.state {
	case held:
		conditions[1] = r.condition("Established", false, "Installing")
	case failed:
		conditions = []any{r.condition("NamesAccepted", false, "NameConflict"), r.condition("Established", false, "NotAccepted")}
	}
	if terminating(r.object) {
		conditions = append(conditions, r.condition("Terminating", true, "InstanceDeletionInProgress"))
	}
	return status{
		"conditions":     conditions,
		"acceptedNames":  runtime.DeepCopyJSON(specField(r, status{}, "names")),
		"storedVersions": []any{readCRD(r.object).storageVersions()[0]},
	}
}

func apiServiceStatus(r report) status {
	if r.state != healthy {
		return status{"conditions": []any{r.condition("Available", false, "MissingEndpoints")}}
	}
	return status{"conditions": []any{r.condition("Available", true, "Passed")}}
}

// customStatus follows the common convention of Ready, Reconciling and Stalled conditions.
func customStatus(r report) status {
	conditions := []any{r.condition("Ready", true, "Succeeded")}
	switch r.state {
	case held:
		conditions = []any{r.condition("Ready", false, "Progressing"), r.condition("Reconciling", true, "Progressing")}
	case failed:
		conditions = []any{r.condition("Ready", false, "Failed"), r.condition("Stalled", true, "Failed")}
	}
	return status{"observedGeneration": r.object.GetGeneration(), "conditions": conditions}
}
