package e2e

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/kustomize"
)

// agree applies a manifest to both clusters, which must answer alike, and as expected.
func (p *strictPair) agree(taken bool, manifest string, args ...any) {
	p.t.Helper()
	w := strictWrite{verb: "apply", manager: "test-a"}
	require.NoError(p.t, yaml.Unmarshal(fmt.Appendf(nil, manifest, args...), &w.manifest))
	differences, onServer, _ := p.compare(w)
	assert.Equal(p.t, taken, onServer, "%.200s", strictJSON(w.manifest))
	assert.Empty(p.t, differences, "%.200s", strictJSON(w.manifest))
}

// The generator makes one small object at a time, and binds no claim.
func TestStrictFakeAgreesBeyondTheGenerator(t *testing.T) {
	t.Parallel()
	p := newStrictPair(t)
	const service = `{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {type: NodePort, clusterIP: %s, ports: [{port: 80, nodePort: %d}]}}`
	p.agree(true, service, "first", "127.64.0.78", 30051)
	p.agree(false, service, "second", "127.64.0.78", 30052)
	p.agree(false, service, "second", "127.64.0.79", 30051)
	p.agree(true, service, "first", "127.64.0.78", 30053)
	p.agree(true, service, "second", "127.64.0.79", 30051)

	large := strings.Repeat("x", corev1.MaxSecretSize+1)
	p.agree(false, `{apiVersion: v1, kind: ConfigMap, metadata: {name: large}, data: {a: %s}}`, large)
	p.agree(false, `{apiVersion: v1, kind: Secret, metadata: {name: large}, stringData: {a: %s}}`, large)

	const class = `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: %s}, provisioner: example.com/disk,
  allowVolumeExpansion: true, reclaimPolicy: Delete, volumeBindingMode: Immediate}`
	const claim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
  spec: {storageClassName: %s, volumeName: %[1]s, accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}}`
	name := p.namespace
	coreRemoveAtEnd(t, cluster.Key{Group: "storage.k8s.io", Kind: "StorageClass", Name: name})
	plane.Kubectl(t, fmt.Sprintf("apiVersion: v1\nkind: PersistentVolume\nmetadata: {name: %s}\n"+
		"spec: {storageClassName: %[1]s, accessModes: [ReadWriteOnce], capacity: {storage: 2Gi}, hostPath: {path: /data}}", name), "create", "-f", "-")
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		assert.NoError(t, plane.Clientset().CoreV1().PersistentVolumes().Delete(ctx, name, metav1.DeleteOptions{}))
	})
	p.agree(true, claim, name, "2Gi")
	controlplane.Eventually(t, func(ctx context.Context) error {
		live, err := plane.Clientset().CoreV1().PersistentVolumeClaims(p.namespace).Get(ctx, "data", metav1.GetOptions{})
		if err == nil && live.Status.Phase != corev1.ClaimBound {
			err = fmt.Errorf("the claim is %s", live.Status.Phase)
		}
		return err
	})
	p.agree(false, claim, name, "1Gi")
	p.agree(false, claim, name, "3Gi")
	p.agree(true, class, name)
	controlplane.Eventually(t, func(context.Context) error { // Admission learns of the class through a cache.
		_, err := plane.TryKubectl(t, "", "-n", p.namespace, "patch", "pvc", "data", "--dry-run=server", "-p", `{"spec":{"resources":{"requests":{"storage":"3Gi"}}}}`)
		return err
	})
	p.agree(true, claim, name, "3Gi")
}

func TestPublishedApplicationsSettleOnTheStrictFake(t *testing.T) {
	t.Parallel()
	apps := os.DirFS(controlplane.Corpus(t, "apps"))
	dir := func(name string) render.Renderer {
		return render.Dir(os.DirFS(controlplane.Corpus(t, "apps", name)), render.DirOptions{Recurse: true})
	}
	for name, source := range map[string]render.Renderer{
		"guestbook": dir("guestbook"), "microservices-demo": dir("microservices-demo"), "ingress-nginx": dir("ingress-nginx"),
		"argo-cd": dir("argo-cd"), "kube-prometheus": dir("kube-prometheus"), "sock-shop": kustomize.New(apps, "sock-shop", kustomize.Options{}),
	} {
		for _, serverSide := range []bool{false, true} {
			if !serverSide && (name == "argo-cd" || name == "kube-prometheus") {
				continue // Their CRDs are too large for the last-applied annotation.
			}
			t.Run(fmt.Sprint(name, "/serverSide=", serverSide), func(t *testing.T) {
				c := fake.New(fake.Config{Strict: true, Namespaces: []string{"argocd"}})
				config := sync.Config{
					App:     sync.App{Name: "shop", Namespace: "argocd", Options: []string{fmt.Sprint("ServerSideApply=", serverSide)}},
					Cluster: c, Renderer: source,
				}
				for _, first := range []bool{true, false} {
					c.ResetRequests()
					sc, err := sync.NewSyncContext(config)
					require.NoError(t, err)
					_, err = sc.Sync(t.Context(), sync.Request{Prune: true})
					require.NoError(t, err)
					require.Equal(t, first, len(c.Writes()) > 0, "%.300v", c.Writes())
				}
			})
		}
	}
}
