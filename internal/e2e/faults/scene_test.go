package faults

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/render"
)

// scene is a run's namespace, reached without the proxy. It is left to end with the control plane, as deleting it
// would cost the server more than the run.
type scene struct {
	t        *testing.T
	scenario scenario
	client   dynamic.Interface
}

// snapshot has objects by kind and name.
type snapshot map[string]*unstructured.Unstructured

func newScene(t *testing.T, s scenario) scene {
	client, err := dynamic.NewForConfig(plane.Config())
	require.NoError(t, err)
	return scene{t, s, client}
}

// furnishings counts what furnish makes: a neighbour's three objects and inventory, and two objects of nobody's.
const furnishings = 6

func (s scene) furnish() {
	s.createNamespace()
	var theirs []item
	for _, kind := range []string{"ConfigMap", "Secret", "Role"} {
		theirs = append(theirs, ordinary("theirs", kind, "a", "a"))
	}
	s.install("neighbour", s.scenario.revision(theirs, firstSync), nil)
}

// createNamespace also makes the objects that are nobody's.
func (s scene) createNamespace() {
	serverUp.RLock()
	defer serverUp.RUnlock()
	ctx, namespace, core := s.t.Context(), s.scenario.namespace, plane.Clientset().CoreV1()
	_, err := core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, metav1.CreateOptions{})
	require.NoError(s.t, err)

	halfMarked := map[string]string{trackingAnnotation: fmt.Sprintf("%s:/ConfigMap:%s/half-marked", appName, namespace)}
	for _, meta := range []metav1.ObjectMeta{{Name: "unmarked"}, {Name: "half-marked", Annotations: halfMarked}} {
		_, err = core.ConfigMaps(namespace).Create(ctx, &corev1.ConfigMap{ObjectMeta: meta}, metav1.CreateOptions{})
		require.NoError(s.t, err)
	}
}

// install syncs an application into the namespace.
func (s scene) install(name string, manifests []byte, options []string) {
	serverUp.RLock()
	defer serverUp.RUnlock()
	sc, err := sync.NewSyncContext(sync.Config{
		App:     sync.App{Name: name, Namespace: s.scenario.namespace, Options: options},
		Cluster: plane.Cluster(), Renderer: render.Bytes(name+".json", manifests),
	})
	require.NoError(s.t, err)
	_, err = sc.Sync(s.t.Context(), sync.Request{})
	require.NoError(s.t, err)
}

// settled reads the namespace once the server's own controllers have finished the deletions that they hold.
func (s scene) settled() (objects snapshot) {
	controlplane.Eventually(s.t, func(ctx context.Context) (err error) {
		if objects, err = s.read(ctx); err != nil {
			return err
		}
		for name, obj := range objects {
			if obj.GetDeletionTimestamp() != nil && !slices.Contains(obj.GetFinalizers(), "argocd.argoproj.io/hook-finalizer") {
				return fmt.Errorf("%s is still being deleted, with the finalizers %v", name, obj.GetFinalizers())
			}
		}
		return nil
	})
	return objects
}

func (s scene) read(ctx context.Context) (snapshot, error) {
	serverUp.RLock()
	defer serverUp.RUnlock()
	objects := snapshot{}
	for name, k := range s.scenario.kinds() {
		namespace, options := s.scenario.namespace, metav1.ListOptions{FieldSelector: "metadata.name!=kube-root-ca.crt"}
		if name == "CustomResourceDefinition" {
			namespace, options.FieldSelector = "", "metadata.name="+s.scenario.crdName()
		}
		list, err := s.client.Resource(k.resource).Namespace(namespace).List(ctx, options)
		if name == "Widget" && apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		for _, obj := range list.Items {
			objects[name+" "+obj.GetName()] = &obj
		}
	}
	return objects, nil
}
