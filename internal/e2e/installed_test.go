package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/installed"
)

// nodeWithLogs registers a Node whose kubelet, on loopback, answers every request for a log with what was asked for.
func nodeWithLogs(t *testing.T, namespace string) string {
	kubelet := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		fmt.Fprintf(w, "previous=%s tail=%s\nthe password hunter2 is wrong\n", query.Get("previous"), query.Get("tailLines"))
	}))
	t.Cleanup(kubelet.Close)
	address, client := kubelet.Listener.Addr().(*net.TCPAddr), plane.Clientset().CoreV1()
	node, err := client.Nodes().Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: namespace}, Status: corev1.NodeStatus{
		Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.IP.String()}},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(address.Port)}},
	}}, metav1.CreateOptions{})
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, client.Nodes().Delete(context.Background(), node.Name, metav1.DeleteOptions{}))
	})
	return node.Name
}

// It is not parallel: other tests' DaemonSets would get pods on its Node.
func TestInstalledShowsFailingPodsAndTheirLogs(t *testing.T) {
	app := newApp(t)
	onNode := "nodeName: " + nodeWithLogs(t, app.namespace)
	app.setManifests(
		coreObject("v1 Secret", "login", "stringData: {password: hunter2}"),
		coreDeployment("web", 0, controlplane.PodCrash)+"\n      "+onNode,
		strings.Replace(hookJob("smoke", controlplane.PodFail, hookIn("Sync")), "restartPolicy: Never", "restartPolicy: Never, "+onNode, 1),
	)
	result, err := app.trySync(sync.Request{})
	require.Error(t, err)
	assert.Regexp(t, `pod smoke-\w+: Error: the container main exited with 1`, result.State.Message)

	ref := sync.AppRef{Namespace: app.namespace, Name: "shop", InventoryNamespace: app.namespace}
	podsSeenBy := func(user *controlplane.User) (pods map[string]installed.Pod) {
		controlplane.Eventually(t, func(ctx context.Context) error {
			status, err := installed.Reader{Cluster: user.Cluster()}.Inspect(ctx, ref)
			pods = map[string]installed.Pod{}
			for _, o := range status.Objects {
				pods[o.Object.Name] = o.Pod
			}
			if err == nil && (pods["web"].Name == "" || pods["smoke"].Name == "") {
				err = fmt.Errorf("not every pod is named yet: %v", pods)
			}
			return err
		})
		return pods
	}
	pods := podsSeenBy(plane.User)
	assert.Contains(t, pods["web"].Trouble, "CrashLoopBackOff")
	assert.Equal(t, []string{"previous=true tail=20", "the password *** is wrong"}, pods["web"].Log)
	assert.Equal(t, []string{"previous= tail=20", "the password *** is wrong"}, pods["smoke"].Log)

	viewer := plane.ServiceAccount(t, app.namespace, rbacv1.PolicyRule{
		APIGroups: []string{"", "apps", "batch"}, Resources: []string{"configmaps", "secrets", "pods", "deployments", "jobs"}, Verbs: []string{"get", "list"},
	})
	for name, pod := range podsSeenBy(viewer) {
		assert.Empty(t, pod.Log, name)
	}
	apps, err := installed.Reader{Cluster: viewer.Cluster()}.List(t.Context(), app.namespace)
	require.NoError(t, err)
	require.Len(t, apps, 1)
	assert.Equal(t, []any{ref, result.State.ID, installed.Failed}, []any{apps[0].AppRef, apps[0].Operation.ID, apps[0].Operation.Result})
	_, err = installed.Reader{Cluster: viewer.Cluster()}.List(t.Context(), "")
	assert.ErrorIs(t, err, sync.ErrRefused)
}
