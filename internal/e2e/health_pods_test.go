package e2e

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
)

// healthTroublePods gives the namespace's pods a status until mend is called. The stand-in kubelet would overwrite
// one that the test wrote, so a webhook puts it in place of what the stand-in writes.
func healthTroublePods(a *testApp, status corev1.PodStatus) (mend func()) {
	var mended atomic.Bool
	sharingMutate(a, "pods/status", func(pod *corev1.Pod) {
		if !mended.Load() {
			pod.Status = corev1.PodStatus{
				Phase: corev1.PodPending, QOSClass: pod.Status.QOSClass,
				Conditions: status.Conditions, ContainerStatuses: status.ContainerStatuses,
			}
		}
	})
	return func() {
		mended.Store(true)
		plane.SetPods(a.t, a.namespace, "", controlplane.PodReady)
	}
}

func TestWorkloadsWaitNamesItsPodsTrouble(t *testing.T) {
	t.Parallel()
	for trouble, cause := range map[string]func(a *testApp) (mend func()){
		"CrashLoopBackOff: back-off restarting": func(a *testApp) func() {
			plane.SetPods(a.t, a.namespace, "", controlplane.PodCrash)
			return func() { plane.SetPods(a.t, a.namespace, "", controlplane.PodReady) }
		},
		"ImagePullBackOff: no such image": func(a *testApp) func() {
			waiting := &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff", Message: "no such image"}
			return healthTroublePods(a, corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{
				{Name: "main", Image: "shop:1", State: corev1.ContainerState{Waiting: waiting}},
			}})
		},
		"Unschedulable: too little memory": func(a *testApp) func() {
			return healthTroublePods(a, corev1.PodStatus{Conditions: []corev1.PodCondition{
				{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: "too little memory"},
			}})
		},
	} {
		for _, kind := range []string{"Deployment", "StatefulSet"} {
			reason, _, _ := strings.Cut(trouble, ":")
			t.Run(kind+" "+reason, func(t *testing.T) {
				t.Parallel()
				a := newApp(t, sharingWorkload(kind, "replicas: 1", `{name: main, image: "shop:1"}`), coreConfigMap("next", 1, "x"))
				mend := cause(a)
				state := healthRequireHeld(a, a.start(sync.Request{}), a.key("apps/"+kind, "web"), trouble, "x")
				require.Len(t, state.Waiting, 1)
				assert.Contains(t, state.Waiting[0].Reason, healthAwaitPod(a))
				waits := a.eventsOf(sync.EventWaiting)
				assert.Contains(t, waits[len(waits)-1].Message, trouble)
				mend()
				healthRequireReleased(a, state, "x")
			})
		}
	}
}

// healthAwaitPod returns the name of the namespace's one pod, once that has a status.
func healthAwaitPod(a *testApp) (name string) {
	controlplane.Eventually(a.t, func(ctx context.Context) error {
		pods, err := plane.Clientset().CoreV1().Pods(a.namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		if len(pods.Items) != 1 || len(pods.Items[0].Status.Conditions)+len(pods.Items[0].Status.ContainerStatuses) == 0 {
			return errors.New("no pod has a status")
		}
		name = pods.Items[0].Name
		return nil
	})
	return name
}

func TestWorkloadsWaitSaysNothingOfPodsThatMayNotBeRead(t *testing.T) {
	t.Parallel()
	a := newApp(t, coreDeployment("web", 0, controlplane.PodCrash), coreConfigMap("next", 1, "x"))
	a.actAs(plane.ServiceAccount(t, a.namespace, rbacv1.PolicyRule{
		APIGroups: []string{"", "apps"}, Resources: []string{"configmaps", "deployments"},
		Verbs: []string{"get", "list", "watch", "create", "update", "patch"},
	}))
	web := a.key("apps/Deployment", "web")
	state := a.stepUntilWaiting(a.start(sync.Request{}), sync.WaitForHealth, web)
	healthAwaitPod(a)
	state = a.stepUntil(state, func(state sync.State) bool {
		ownReason := health.Assess(a.live(web)).Message
		return len(state.Waiting) == 1 && state.Waiting[0].Reason == ownReason && strings.Contains(ownReason, "available")
	})
	assert.Empty(t, state.Failures)
	assert.Empty(t, a.eventsOf(sync.EventWarning))
	plane.SetPods(t, a.namespace, "", controlplane.PodReady)
	healthRequireReleased(a, state, "x")
}
