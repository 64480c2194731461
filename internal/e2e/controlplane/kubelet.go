package controlplane

import (
	"context"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
)

// PodModeAnnotation holds a [PodMode], on a pod or in a pod template.
const PodModeAnnotation = "e2e.syncline.io/pod"

// PodMode is what becomes of a pod. A pod that has succeeded or failed stays so. One that a controller owns and
// that always restarts cannot end: told to, it crashes. With an unknown mode a pod stays Pending, and says why.
type PodMode string

const (
	// PodDefault is PodReady for a pod that always restarts, and PodSucceed for any other.
	PodDefault PodMode = ""
	// PodReady runs and is ready.
	PodReady PodMode = "ready"
	// PodUnready runs and is not ready.
	PodUnready PodMode = "unready"
	// PodSucceed ends with exit code 0.
	PodSucceed PodMode = "succeed"
	// PodFail ends with exit code 1.
	PodFail PodMode = "fail"
	// PodCrash has restarted once, and waits in CrashLoopBackOff.
	PodCrash PodMode = "crash"
)

// SetPods sets the mode of the present and future pods of a namespace that match a label selector, such as
// "app=web" or "" for all. It overrides their annotation and earlier calls, and does not wait for the effect.
func (p *Plane) SetPods(t testing.TB, namespace, selector string, mode PodMode) {
	t.Helper()
	parsed, err := labels.Parse(selector)
	require.NoError(t, err)
	p.kubelet.override(namespace, podOverride{selector: parsed, mode: mode})
}

// kubelet stands in for the scheduler and the kubelets. It binds no pod to a node and gives none an address, so
// the control plane has nothing to dial.
type kubelet struct {
	client kubernetes.Interface
	pods   *reconciler[*corev1.Pod]

	mu        sync.Mutex
	overrides map[string][]podOverride // by namespace, oldest first
}

type podOverride struct {
	selector labels.Selector
	mode     PodMode
}

func newKubelet(client kubernetes.Interface) *kubelet {
	k := &kubelet{client: client, overrides: map[string][]podOverride{}}
	k.pods = newReconciler(client, "pods", &corev1.Pod{}, k.reconcile)
	return k
}

func (k *kubelet) override(namespace string, o podOverride) {
	k.mu.Lock()
	k.overrides[namespace] = append(k.overrides[namespace], o)
	k.mu.Unlock()
	k.pods.revisit(namespace)
}

func (k *kubelet) reconcile(ctx context.Context, pod *corev1.Pod) error {
	pods := k.client.CoreV1().Pods(pod.Namespace)
	if pod.DeletionGracePeriodSeconds != nil && *pod.DeletionGracePeriodSeconds > 0 {
		return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)),
			Preconditions:      &metav1.Preconditions{UID: &pod.UID},
		})
	}
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return nil
	}
	status := statusIn(k.modeOf(pod), pod)
	if equality.Semantic.DeepEqual(status, pod.Status) {
		return nil
	}
	pod.Status = status
	_, err := pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{FieldManager: standInManager})
	return err
}

func (k *kubelet) modeOf(pod *corev1.Pod) PodMode {
	mode := k.requestedMode(pod)
	restarts := pod.Spec.RestartPolicy == corev1.RestartPolicyAlways
	switch {
	case pod.DeletionTimestamp != nil:
		return PodFail // A Job keeps its finalizer on a deleted pod until that has ended.
	case mode == PodDefault && restarts:
		return PodReady
	case mode == PodDefault:
		return PodSucceed
	case (mode == PodSucceed || mode == PodFail) && restarts && metav1.GetControllerOf(pod) != nil:
		return PodCrash // The controller would replace ended pods without pause.
	default:
		return mode
	}
}

func (k *kubelet) requestedMode(pod *corev1.Pod) PodMode {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, o := range slices.Backward(k.overrides[pod.Namespace]) {
		if o.selector.Matches(labels.Set(pod.Labels)) {
			return o.mode
		}
	}
	return PodMode(pod.Annotations[PodModeAnnotation])
}
