package judge

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
)

const (
	crdKind         = "CustomResourceDefinition"
	statefulSetKind = "StatefulSet"
)

func isKind(obj *Object, kinds ...string) bool { return slices.Contains(kinds, obj.GetKind()) }

func holdsData(obj *Object) bool {
	return isKind(obj, "Namespace", crdKind, "PersistentVolume", "PersistentVolumeClaim")
}

func isWorkload(obj *Object) bool {
	return isKind(obj, "Deployment", statefulSetKind, "DaemonSet", "ReplicaSet", "Job", "CronJob", "Pod")
}

func text(obj *Object, path ...string) string {
	value, _, _ := unstructured.NestedString(obj.Object, path...)
	return value
}

// Contains reports whether container is a Namespace or CRD whose deletion takes obj along.
func Contains(container, obj *Object) bool {
	switch container.GetKind() {
	case "Namespace":
		return obj.GetNamespace() == container.GetName()
	case crdKind:
		return obj.GetKind() == text(container, "spec", "names", "kind")
	}
	return false
}

// referringFields has, for each kind that a pod can use, the last one or two elements of the paths that name one.
var referringFields = map[string][]string{
	"ConfigMap":             {"configMap.name", "configMapRef.name", "configMapKeyRef.name"},
	"Secret":                {"secretName", "secret.name", "secretRef.name", "secretKeyRef.name", "imagePullSecrets.name"},
	"PersistentVolumeClaim": {"claimName"},
	"ServiceAccount":        {"serviceAccountName"},
	"PriorityClass":         {"priorityClassName"},
}

// refersTo reports whether a workload's spec names obj.
func refersTo(workload, obj *Object) bool {
	inReach := obj.GetNamespace() == "" || obj.GetNamespace() == workload.GetNamespace()
	return inReach && slices.Contains(namesIn(workload, obj.GetKind()), obj.GetName())
}

// namesIn returns, in order, the objects of a kind that a workload's spec names at whatever depth.
func namesIn(workload *Object, kind string) (names []string) {
	fields := referringFields[kind]
	var search func(parent, field string, value any)
	search = func(parent, field string, value any) {
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				search(parent, field, item)
			}
		case map[string]any:
			for name, child := range value {
				search(field, name, child)
			}
		case string:
			if slices.Contains(fields, field) || slices.Contains(fields, parent+"."+field) {
				names = append(names, value)
			}
		}
	}
	if len(fields) > 0 && isWorkload(workload) {
		search("", "spec", workload.Object["spec"])
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func finished(obj *Object) bool {
	conditions, _, _ := unstructured.NestedSlice(obj.Object, "status", "conditions")
	ended := func(item any) bool {
		condition, _ := item.(map[string]any)
		return condition["status"] == "True" && (condition["type"] == "Complete" || condition["type"] == "Failed")
	}
	phase := text(obj, "status", "phase")
	return phase == "Succeeded" || phase == "Failed" || slices.ContainsFunc(conditions, ended)
}

func (op *Operation) usedByManifest(obj *Object) bool {
	return slices.ContainsFunc(op.Manifests, func(manifest *Object) bool { return !isSkipped(manifest) && refersTo(manifest, obj) })
}

func (op *Operation) usedByLiveWorkload(obj *Object, live []*Object) bool {
	return slices.ContainsFunc(live, func(workload *Object) bool {
		return refersTo(workload, obj) && op.Owns(workload) && !finished(workload)
	})
}

func (op *Operation) usedByPod(obj *Object, live []*Object) bool {
	return slices.ContainsFunc(live, func(pod *Object) bool {
		if !isKind(pod, "Pod") || finished(pod) || !refersTo(pod, obj) {
			return false
		}
		for owner := controllerOf(pod, live); owner != nil; owner = controllerOf(owner, live) {
			if op.Owns(owner) {
				return true
			}
		}
		adopts := func(obj *Object) bool {
			return isKind(obj, statefulSetKind, "Deployment") && op.Owns(obj) && selects(obj, pod)
		}
		return slices.ContainsFunc(live, adopts)
	})
}

func controllerOf(obj *Object, live []*Object) *Object {
	if reference := metav1.GetControllerOf(obj); reference != nil {
		return findUID(live, reference.UID)
	}
	return nil
}

func selects(workload, pod *Object) bool {
	selector, _, _ := unstructured.NestedStringMap(workload.Object, "spec", "selector", "matchLabels")
	return labels.SelectorFromSet(selector).Matches(labels.Set(pod.GetLabels()))
}
