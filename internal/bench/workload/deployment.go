package workload

import (
	"context"
	_ "embed"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"
)

//go:embed deployment.yaml
var realistic string

// Realistic returns a Deployment of two containers with probes, volumes and settings. If changed, it has another image.
func (s Scope) Realistic(changed bool) (Object, error) {
	text := realistic
	if changed {
		text = strings.Replace(text, "checkout:1.4.2", "checkout:1.5.0", 1)
	}
	obj := &unstructured.Unstructured{}
	err := yaml.Unmarshal([]byte(text), obj)
	obj.SetNamespace(s.Namespace)
	return obj, err
}

// RollOut writes what Kubernetes' controller would for a live Deployment whose pods are all ready.
func RollOut(ctx context.Context, client dynamic.Interface, live Object) (Object, error) {
	replicas, _, err := unstructured.NestedInt64(live.Object, "spec", "replicas")
	if err != nil {
		return nil, err
	}
	now := time.Now().UTC().Format(time.RFC3339)
	condition := func(kind, reason, message string) fields {
		return fields{"type": kind, "status": "True", "reason": reason, "message": message, "lastUpdateTime": now, "lastTransitionTime": now}
	}
	live = live.DeepCopy()
	live.Object["status"] = fields{
		"observedGeneration": live.GetGeneration(),
		"replicas":           replicas, "updatedReplicas": replicas, "readyReplicas": replicas, "availableReplicas": replicas,
		"conditions": list{
			condition("Available", "MinimumReplicasAvailable", "Deployment has minimum availability."),
			condition("Progressing", "NewReplicaSetAvailable", `ReplicaSet "`+live.GetName()+`-7c9d8b6f54" has successfully progressed.`),
		},
	}
	if err := unstructured.SetNestedField(live.Object, "1", "metadata", "annotations", "deployment.kubernetes.io/revision"); err != nil {
		return nil, err
	}
	return Resource(client, live).UpdateStatus(ctx, live, metav1.UpdateOptions{FieldManager: "kube-controller-manager"})
}
