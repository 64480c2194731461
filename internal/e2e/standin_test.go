package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
)

// standIn makes and observes workloads in one namespace. Each one's pods have the label app=NAME.
type standIn struct {
	t         *testing.T
	namespace string
}

func newStandIn(t *testing.T) standIn { return standIn{t: t, namespace: plane.Namespace(t)} }

func (standIn) template(name string, restart corev1.RestartPolicy, mode controlplane.PodMode) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{
			Labels:      labels.Set{"app": name},
			Annotations: map[string]string{controlplane.PodModeAnnotation: string(mode)},
		},
		Spec: corev1.PodSpec{
			RestartPolicy: restart,
			InitContainers: []corev1.Container{
				{Name: "setup", Image: "setup"},
				{Name: "sidecar", Image: "sidecar", RestartPolicy: new(corev1.ContainerRestartPolicyAlways)},
			},
			Containers: []corev1.Container{{Name: "main", Image: "main"}},
		},
	}
}

func (s standIn) createPod(name string, template corev1.PodTemplateSpec) {
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Name = name
	_, err := plane.Clientset().CoreV1().Pods(s.namespace).Create(s.t.Context(), pod, metav1.CreateOptions{})
	require.NoError(s.t, err)
}

func (s standIn) createDeployment(name string, mode controlplane.PodMode) {
	template := s.template(name, corev1.RestartPolicyAlways, mode)
	_, err := plane.Clientset().AppsV1().Deployments(s.namespace).Create(s.t.Context(), &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       appsv1.DeploymentSpec{Replicas: new(int32(2)), Selector: metav1.SetAsLabelSelector(template.Labels), Template: template},
	}, metav1.CreateOptions{})
	require.NoError(s.t, err)
}

func (s standIn) await(want string, observe func(context.Context) (string, error)) {
	s.t.Helper()
	controlplane.Eventually(s.t, func(ctx context.Context) error {
		got, err := observe(ctx)
		if err == nil && got != want {
			err = fmt.Errorf("got %q, want %q", got, want)
		}
		return err
	})
}

// awaitPods waits until the pods of an app, each told as phase/state of its container, are those wanted.
func (s standIn) awaitPods(app string, want ...string) {
	s.t.Helper()
	s.await(strings.Join(want, " "), func(ctx context.Context) (string, error) {
		pods, err := plane.Clientset().CoreV1().Pods(s.namespace).List(ctx, metav1.ListOptions{LabelSelector: "app=" + app})
		var got []string
		for _, pod := range pods.Items {
			assert.Empty(s.t, pod.Status.PodIPs)
			assert.Empty(s.t, pod.Status.HostIPs)
			got = append(got, string(pod.Status.Phase)+"/"+s.containerState(pod.Status.ContainerStatuses))
		}
		return strings.Join(got, " "), err
	})
}

func (standIn) containerState(containers []corev1.ContainerStatus) string {
	switch {
	case len(containers) == 0:
		return "none"
	case containers[0].State.Waiting != nil:
		return containers[0].State.Waiting.Reason
	case containers[0].State.Terminated != nil:
		return fmt.Sprint("exit=", containers[0].State.Terminated.ExitCode)
	default:
		return fmt.Sprint("ready=", containers[0].Ready)
	}
}

func (s standIn) awaitDeployment(name, want string) {
	s.t.Helper()
	s.await(want, func(ctx context.Context) (string, error) {
		d, err := plane.Clientset().AppsV1().Deployments(s.namespace).Get(ctx, name, metav1.GetOptions{})
		return fmt.Sprintf("generation %d: %d of %d available, %d updated",
			d.Status.ObservedGeneration, d.Status.AvailableReplicas, d.Status.Replicas, d.Status.UpdatedReplicas), err
	})
}

func TestStandInPodModes(t *testing.T) {
	t.Parallel()
	ns := plane.Namespace(t)
	for _, tc := range []struct {
		name    string
		restart corev1.RestartPolicy
		mode    controlplane.PodMode
		want    string
	}{
		{"default-always", corev1.RestartPolicyAlways, controlplane.PodDefault, "Running/ready=true"},
		{"default-on-failure", corev1.RestartPolicyOnFailure, controlplane.PodDefault, "Succeeded/exit=0"},
		{"default-never", corev1.RestartPolicyNever, controlplane.PodDefault, "Succeeded/exit=0"},
		{"ready", corev1.RestartPolicyNever, controlplane.PodReady, "Running/ready=true"},
		{"unready", corev1.RestartPolicyAlways, controlplane.PodUnready, "Running/ready=false"},
		{"succeed", corev1.RestartPolicyAlways, controlplane.PodSucceed, "Succeeded/exit=0"},
		{"fail", corev1.RestartPolicyNever, controlplane.PodFail, "Failed/exit=1"},
		{"crash", corev1.RestartPolicyAlways, controlplane.PodCrash, "Running/CrashLoopBackOff"},
		{"unknown", corev1.RestartPolicyAlways, "explode", "Pending/UnknownPodMode"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := standIn{t: t, namespace: ns}
			s.createPod(tc.name, s.template(tc.name, tc.restart, tc.mode))
			s.awaitPods(tc.name, tc.want)
		})
	}
}

func TestStandInRemovesDeletedPods(t *testing.T) {
	t.Parallel()
	s := newStandIn(t)
	for name, node := range map[string]string{"unbound": "", "bound": "absent-node"} {
		template := s.template(name, corev1.RestartPolicyAlways, controlplane.PodDefault)
		template.Spec.NodeName = node
		s.createPod(name, template)
		s.awaitPods(name, "Running/ready=true")
		require.NoError(t, plane.Clientset().CoreV1().Pods(s.namespace).Delete(t.Context(), name, metav1.DeleteOptions{}))
		s.awaitPods(name)
	}
}

func TestStandInHoldsAndReleasesADeployment(t *testing.T) {
	t.Parallel()
	s := newStandIn(t)
	s.createDeployment("web", controlplane.PodUnready)
	s.createDeployment("other", controlplane.PodFail)
	s.awaitPods("web", "Running/ready=false", "Running/ready=false")
	s.awaitDeployment("web", "generation 1: 0 of 2 available, 2 updated")

	plane.SetPods(t, s.namespace, "app=web", controlplane.PodCrash)
	s.awaitPods("web", "Running/CrashLoopBackOff", "Running/CrashLoopBackOff")
	plane.SetPods(t, s.namespace, "app=web", controlplane.PodDefault)
	s.awaitDeployment("web", "generation 1: 2 of 2 available, 2 updated")

	plane.Kubectl(t, "", "-n", s.namespace, "set", "image", "deployment/web", "main=next")
	s.awaitDeployment("web", "generation 2: 2 of 2 available, 2 updated")
	s.awaitPods("web", "Running/ready=true", "Running/ready=true")
	s.awaitPods("other", "Running/CrashLoopBackOff", "Running/CrashLoopBackOff")
}

func TestStandInRollsOutAStatefulSet(t *testing.T) {
	t.Parallel()
	s := newStandIn(t)
	sets := plane.Clientset().AppsV1().StatefulSets(s.namespace)
	template := s.template("db", corev1.RestartPolicyAlways, controlplane.PodDefault)
	_, err := sets.Create(t.Context(), &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Name: "db"},
		Spec:       appsv1.StatefulSetSpec{Replicas: new(int32(3)), Selector: metav1.SetAsLabelSelector(template.Labels), Template: template},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	observe := func(ctx context.Context) (string, error) {
		set, err := sets.Get(ctx, "db", metav1.GetOptions{})
		return fmt.Sprintf("generation %d: %d available, rolled out %t", set.Status.ObservedGeneration,
			set.Status.AvailableReplicas, set.Status.CurrentRevision == set.Status.UpdateRevision), err
	}
	s.await("generation 1: 3 available, rolled out true", observe)
	plane.Kubectl(t, "", "-n", s.namespace, "set", "image", "statefulset/db", "main=next")
	s.await("generation 2: 3 available, rolled out true", observe)
}

func TestStandInEndsJobs(t *testing.T) {
	t.Parallel()
	ns := plane.Namespace(t)
	for _, tc := range []struct {
		name string
		mode controlplane.PodMode
		// meanwhile, if set, acts once the pod runs.
		meanwhile func(s standIn)
		want      batchv1.JobConditionType
	}{
		{name: "default", want: batchv1.JobComplete},
		{name: "fail", mode: controlplane.PodFail, want: batchv1.JobFailed},
		{name: "released", mode: controlplane.PodReady, want: batchv1.JobComplete, meanwhile: func(s standIn) {
			plane.SetPods(s.t, ns, "app=released", controlplane.PodSucceed)
		}},
		{name: "deleted", mode: controlplane.PodReady, want: batchv1.JobFailed, meanwhile: func(s standIn) {
			plane.Kubectl(s.t, "", "-n", ns, "delete", "pods", "-l", "app=deleted", "--wait=false")
			s.awaitPods("deleted")
		}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			s := standIn{t: t, namespace: ns}
			jobs := plane.Clientset().BatchV1().Jobs(ns)
			_, err := jobs.Create(t.Context(), &batchv1.Job{
				ObjectMeta: metav1.ObjectMeta{Name: tc.name},
				Spec:       batchv1.JobSpec{BackoffLimit: new(int32(0)), Template: s.template(tc.name, corev1.RestartPolicyNever, tc.mode)},
			}, metav1.CreateOptions{})
			require.NoError(t, err)
			if tc.meanwhile != nil {
				s.awaitPods(tc.name, "Running/ready=true")
				tc.meanwhile(s)
			}
			s.await(string(tc.want), func(ctx context.Context) (latest string, err error) {
				job, err := jobs.Get(ctx, tc.name, metav1.GetOptions{})
				for _, condition := range job.Status.Conditions {
					latest = string(condition.Type)
				}
				return latest, err
			})
		})
	}
}

func TestStandInServesLoadBalancersOnRequest(t *testing.T) {
	t.Parallel()
	served, unserved := newStandIn(t), newStandIn(t)
	create := func(s standIn, name string) {
		plane.Kubectl(t, "", "-n", s.namespace, "create", "service", "loadbalancer", name, "--tcp=80")
	}
	awaitIngress := func(s standIn, name, want string) {
		s.await(want, func(ctx context.Context) (addresses string, err error) {
			service, err := plane.Clientset().CoreV1().Services(s.namespace).Get(ctx, name, metav1.GetOptions{})
			for _, ingress := range service.Status.LoadBalancer.Ingress {
				addresses += ingress.IP + ingress.Hostname
			}
			return addresses, err
		})
	}
	create(unserved, "earlier")
	create(served, "earlier")
	plane.ServeLoadBalancers(served.namespace)
	create(served, "later")
	awaitIngress(served, "earlier", "127.0.0.1")
	awaitIngress(served, "later", "127.0.0.1")
	// Services are handled in order, so the stand-in has passed this one over by now.
	awaitIngress(unserved, "earlier", "")
}
