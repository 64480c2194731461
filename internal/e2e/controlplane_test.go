package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/kube"
)

func TestPlaneStaysOnLoopback(t *testing.T) {
	t.Parallel()
	server, err := url.Parse(plane.Config().Host)
	require.NoError(t, err)
	assert.True(t, netip.MustParseAddr(server.Hostname()).IsLoopback(), server)

	ns := plane.Namespace(t)
	address := plane.Kubectl(t, "", "-n", ns, "create", "service", "clusterip", "web", "--tcp=80", "-o=jsonpath={.spec.clusterIP}")
	assert.True(t, netip.MustParseAddr(address).IsLoopback(), address)
}

func TestPlaneNamespaceIsFreshAndANamedOneGoes(t *testing.T) {
	t.Parallel()
	var named string
	t.Run("A name_that is Long, and has ünusual characters too!", func(t *testing.T) {
		first := plane.Namespace(t)
		assert.Empty(t, validation.IsDNS1123Label(first))
		named = plane.NamespaceName(t)
		assert.NotEqual(t, first, named)
		plane.Kubectl(t, "", "create", "namespace", named)
	})
	controlplane.Eventually(t, func(ctx context.Context) error {
		_, err := plane.Clientset().CoreV1().Namespaces().Get(ctx, named, metav1.GetOptions{})
		if !apierrors.IsNotFound(err) {
			return fmt.Errorf("the namespace %s has not gone", named)
		}
		return nil
	})
}

func TestPlaneServiceAccountIsLimited(t *testing.T) {
	t.Parallel()
	ns := plane.Namespace(t)
	account := plane.ServiceAccount(t, ns,
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"list", "create"}},
		rbacv1.PolicyRule{APIGroups: []string{"*"}, Resources: []string{"pods/status"}, Verbs: []string{"*"}, ResourceNames: []string{"a"}},
	)
	list := func(kind, namespace string) error {
		req := cluster.ListRequest{GVK: corev1.SchemeGroupVersion.WithKind(kind), Namespace: namespace}
		_, err := account.Cluster().List(t.Context(), req)
		return err
	}
	require.NoError(t, list("ConfigMap", ns))
	assert.True(t, apierrors.IsForbidden(list("Secret", ns)))
	assert.True(t, apierrors.IsForbidden(list("ConfigMap", "default")))
	assert.True(t, apierrors.IsForbidden(list("ConfigMap", "")))

	manifest := "{apiVersion: v1, kind: ConfigMap, metadata: {name: piped}}"
	assert.Equal(t, ns, account.Kubectl(t, "---\n"+manifest, "create", "-f", "-", "-o=jsonpath={.metadata.namespace}"))
	_, err := account.TryKubectl(t, "", "delete", "configmap", "piped")
	var exit *exec.ExitError
	require.ErrorAs(t, err, &exit)
	assert.ErrorContains(t, err, "system:serviceaccount:"+ns)
}

func TestPlaneRecorderTellsWritesFromReadsAndDryRuns(t *testing.T) {
	t.Parallel()
	ns := plane.Namespace(t)
	c, recorder := plane.RecordedCluster(t, kube.Options{})
	config := plane.Config()
	config.Wrap(recorder.Wrap)
	typed := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps(ns)
	_, err := c.Discover(t.Context(), cluster.DiscoverRequest{})
	require.NoError(t, err)
	recorder.Reset()

	dry := []string{metav1.DryRunAll}
	settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "settings"}}
	deletion := cluster.DeleteRequest{GVK: corev1.SchemeGroupVersion.WithKind("ConfigMap"), Namespace: ns, Name: "settings"}
	dryDeletion := deletion
	dryDeletion.Options.DryRun = dry
	_, err = typed.Create(t.Context(), settings, metav1.CreateOptions{DryRun: dry})
	require.NoError(t, err)
	_, err = typed.Create(t.Context(), settings, metav1.CreateOptions{})
	require.NoError(t, err)
	require.NoError(t, typed.Delete(t.Context(), "settings", dryDeletion.Options))
	require.NoError(t, c.Delete(t.Context(), dryDeletion))
	_, err = typed.Get(t.Context(), "settings", metav1.GetOptions{})
	require.NoError(t, err)
	require.NoError(t, c.Delete(t.Context(), deletion))

	all := "/api/v1/namespaces/" + ns + "/configmaps"
	one := all + "/settings"
	want := []controlplane.Request{
		{Method: http.MethodPost, Path: all, DryRun: true},
		{Method: http.MethodPost, Path: all},
		{Method: http.MethodDelete, Path: one, DryRun: true},
		{Method: http.MethodDelete, Path: one, DryRun: true},
		{Method: http.MethodGet, Path: one},
		{Method: http.MethodDelete, Path: one},
	}
	assert.Equal(t, want, recorder.Requests())
	assert.Equal(t, []controlplane.Request{want[1], want[5]}, recorder.Writes())
}

func TestPlaneFindsTheCorpus(t *testing.T) {
	t.Parallel()
	assert.DirExists(t, controlplane.Corpus(t, "apps", "guestbook"))
}
