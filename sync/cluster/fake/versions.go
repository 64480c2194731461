package fake

import (
	"encoding/json"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// autoscalerAnnotations maps the annotations of a v1 HorizontalPodAutoscaler to the v2 fields that they stand for.
var autoscalerAnnotations = map[string][]string{
	"autoscaling.alpha.kubernetes.io/behavior":        {"spec", "behavior"},
	"autoscaling.alpha.kubernetes.io/metrics":         {"spec", "metrics"},
	"autoscaling.alpha.kubernetes.io/conditions":      {"status", "conditions"},
	"autoscaling.alpha.kubernetes.io/current-metrics": {"status", "currentMetrics"},
}

// present returns a copy of a stored object as k serves it: in its version, and without the fields that its
// schema has lost since the object was written.
func (k *kind) present(stored *unstructured.Unstructured) *unstructured.Unstructured {
	obj := inVersion(stored, k.gvk.GroupVersion()).DeepCopy()
	if k.schema != nil {
		pruneObject(obj.Object, k.schema, "")
		k.fillDefaults(obj)
	}
	return obj
}

// inVersion returns obj as another version of its kind serves it. The result may be obj itself.
func inVersion(obj *unstructured.Unstructured, version schema.GroupVersion) *unstructured.Unstructured {
	if obj.GetAPIVersion() == version.String() {
		return obj
	}
	converted := obj.DeepCopy()
	converted.SetAPIVersion(version.String())
	if converted.GroupVersionKind().GroupKind() == autoscalerKind {
		if version == autoscalingv1.SchemeGroupVersion {
			autoscalerToV1(converted)
		} else {
			autoscalerToV2(converted)
		}
	}
	return converted
}

func autoscalerToV1(obj *unstructured.Unstructured) {
	spec, _ := obj.Object["spec"].(map[string]any)
	if metrics, _ := spec["metrics"].([]any); len(metrics) == 1 {
		metric, _ := metrics[0].(map[string]any)
		name, _, _ := unstructured.NestedString(metric, "resource", "name")
		percent, found, _ := unstructured.NestedInt64(metric, "resource", "target", "averageUtilization")
		if found && name == string(corev1.ResourceCPU) {
			spec["targetCPUUtilizationPercentage"] = percent
			delete(spec, "metrics")
		}
	}
	for annotation, path := range autoscalerAnnotations {
		section, _ := obj.Object[path[0]].(map[string]any)
		if encoded, err := json.Marshal(section[path[1]]); err == nil && section[path[1]] != nil {
			setAnnotation(obj, annotation, string(encoded))
		}
		delete(section, path[1])
	}
}

func autoscalerToV2(obj *unstructured.Unstructured) {
	spec, _ := obj.Object["spec"].(map[string]any)
	if percent, found := spec["targetCPUUtilizationPercentage"].(int64); found {
		delete(spec, "targetCPUUtilizationPercentage")
		spec["metrics"] = []any{contentOf(&autoscalingv2.MetricSpec{
			Type: autoscalingv2.ResourceMetricSourceType,
			Resource: &autoscalingv2.ResourceMetricSource{
				Name:   corev1.ResourceCPU,
				Target: autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: new(int32(percent))},
			},
		})}
	}
	unstructured.RemoveNestedField(obj.Object, "status", "currentCPUUtilizationPercentage")
	annotations := obj.GetAnnotations()
	for annotation, path := range autoscalerAnnotations {
		var value any
		section, ok := obj.Object[path[0]].(map[string]any)
		if ok && utiljson.Unmarshal([]byte(annotations[annotation]), &value) == nil {
			setOrDelete(section, path[1], value)
		}
		delete(annotations, annotation)
	}
	if len(annotations) == 0 {
		annotations = nil
	}
	obj.SetAnnotations(annotations)
}

func setAnnotation(obj *unstructured.Unstructured, name, value string) {
	annotations := obj.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[name] = value
	obj.SetAnnotations(annotations)
}
