// Package clients holds scenarios in which client-go and controller-runtime use an API server. They run on the fake
// cluster with the oldest supported libraries, and on both the fake and a real server with the newest.
package clients

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"
)

const (
	patience = time.Minute
	poll     = 5 * time.Millisecond
	// program is the user agent, and so the field manager of a write that names none.
	program = "scenarios"
)

type scenario struct {
	name string
	run  func(*scene)
}

// Run installs the CRD of [Widget], and plays each scenario in a namespace of its own. It deletes neither.
func Run(t *testing.T, config *rest.Config) {
	log.SetLogger(logr.Discard())
	config = rest.CopyConfig(config)
	config.UserAgent, config.QPS = program+"/v1", -1
	installWidgets(t, config)
	for _, scenario := range slices.Concat(clientGoScenarios(), streamScenarios(), writeScenarios(), subresourceScenarios(), managerScenarios()) {
		t.Run(scenario.name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, config)
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "clients-"}}
			s.create(namespace)
			s.namespace = namespace.Name
			scenario.run(s)
		})
	}
}

func installWidgets(t *testing.T, config *rest.Config) {
	s, crd := newScene(t, config), &unstructured.Unstructured{}
	s.NoError(yaml.Unmarshal([]byte(WidgetCRD), crd))
	s.create(crd)
	s.eventually(func(c *assert.CollectT) { assert.NoError(c, s.client.List(s.ctx, &WidgetList{})) })
}

// scene is what a scenario works with.
type scene struct {
	*require.Assertions
	t         *testing.T
	ctx       context.Context
	config    *rest.Config
	namespace string
	client    client.WithWatch
	typed     kubernetes.Interface
}

func newScene(t *testing.T, config *rest.Config) *scene {
	s := &scene{Assertions: require.New(t), t: t, ctx: t.Context(), config: config}
	var err error
	s.client, err = client.NewWithWatch(config, client.Options{Scheme: Scheme()})
	s.NoError(err)
	s.typed = s.clientset(runtime.ContentTypeJSON)
	return s
}

func (s *scene) clientset(contentType string) kubernetes.Interface {
	config := rest.CopyConfig(s.config)
	config.ContentType = contentType
	return kubernetes.NewForConfigOrDie(config)
}

func (s *scene) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.namespace, Name: name, Labels: map[string]string{"name": name}}
}

func (s *scene) secret(name string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: s.meta(name), Data: map[string][]byte{"key": {0, 0xff}}}
}

func (s *scene) widget(name string) *Widget {
	return &Widget{ObjectMeta: s.meta(name), Spec: WidgetSpec{Replicas: 1, Color: "red"}}
}

// deployment is paused, so that it starts no Pod.
func (s *scene) deployment(name string) *appsv1.Deployment {
	labels := map[string]string{"app": name}
	return &appsv1.Deployment{ObjectMeta: s.meta(name), Spec: appsv1.DeploymentSpec{
		Paused:   true,
		Replicas: new(int32(1)),
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "main:1"}, {Name: "proxy", Image: "proxy:1"}}},
		},
	}}
}

func (s *scene) create(objs ...client.Object) {
	s.t.Helper()
	for _, obj := range objs {
		s.NoError(s.client.Create(s.ctx, obj))
	}
}

func (s *scene) reread(obj client.Object) error {
	return s.client.Get(s.ctx, client.ObjectKeyFromObject(obj), obj)
}

func (s *scene) refused(reason metav1.StatusReason, err error) {
	s.t.Helper()
	s.Equal(reason, apierrors.ReasonForError(err), "the error is: %v", err)
}

func (s *scene) eventually(check func(*assert.CollectT)) {
	s.t.Helper()
	s.EventuallyWithT(check, patience, poll)
}

// next returns a watch's next event, which must be of the given type.
func (s *scene) next(stream watch.Interface, want watch.EventType) runtime.Object {
	s.t.Helper()
	event := s.receive(stream)
	s.Equal(want, event.Type, "%v", event.Object)
	return event.Object
}

// receive returns the zero event once a watch has ended.
func (s *scene) receive(stream watch.Interface) (event watch.Event) {
	s.t.Helper()
	select {
	case event = <-stream.ResultChan():
	case <-time.After(patience):
		s.FailNow("the watch neither sent an event nor ended")
	}
	return event
}

// errorOf drops a call's value.
func errorOf[T any](_ T, err error) error { return err }

// managers returns the field managers of an object, each with its operation and subresource.
func managers(obj metav1.Object) (names []string) {
	for _, entry := range obj.GetManagedFields() {
		names = append(names, entry.Manager+" "+string(entry.Operation)+" "+entry.Subresource)
	}
	return names
}
