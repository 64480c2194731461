package clients

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func writeScenarios() []scenario {
	return []scenario{
		{"patches of every kind", patches},
		{"server-side apply", serverSideApply},
		{"dry runs change nothing", dryRuns},
		{"DeleteAllOf", deleteAllOf},
		{"a deletion answers with the object that a finalizer holds", heldDeletion},
		{"custom objects are checked", customRefusals},
	}
}

func mergePatch(text string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(text)) }

func patches(s *scene) {
	web, widget := s.deployment("web"), s.widget("a")
	s.create(web, widget)
	strategic := client.RawPatch(types.StrategicMergePatchType, []byte(`{"spec": {"template": {"spec": {"containers": [{"name": "proxy", "image": "proxy:2"}]}}}}`))
	s.NoError(s.client.Patch(s.ctx, web, strategic))
	containers := web.Spec.Template.Spec.Containers
	s.Equal([]string{"main:1", "proxy:2"}, []string{containers[0].Image, containers[1].Image})
	s.refused(metav1.StatusReasonUnsupportedMediaType, s.client.Patch(s.ctx, widget, strategic))

	stale := widget.DeepCopyObject().(*Widget)
	widget.Spec.Color = "blue"
	s.NoError(s.client.Patch(s.ctx, widget, client.MergeFrom(stale)))
	s.refused(metav1.StatusReasonConflict, s.client.Patch(s.ctx, widget, client.MergeFromWithOptions(stale, client.MergeFromWithOptimisticLock{})))

	guarded := client.RawPatch(types.JSONPatchType, []byte(`[{"op": "test", "path": "/spec/replicas", "value": 1}, {"op": "add", "path": "/spec/replicas", "value": 2}]`))
	s.NoError(s.client.Patch(s.ctx, widget, guarded))
	s.refused(metav1.StatusReasonInvalid, s.client.Patch(s.ctx, widget, guarded))
	s.Equal([]any{WidgetSpec{Replicas: 2, Color: "blue"}, int64(3)}, []any{widget.Spec, widget.Generation})
}

func serverSideApply(s *scene) {
	apply := func(manager string, data map[string]string, options ...client.ApplyOption) error {
		return s.client.Apply(s.ctx, coreapply.ConfigMap("a", s.namespace).WithData(data), append(options, client.FieldOwner(manager))...)
	}
	s.NoError(apply("one", map[string]string{"shared": "1", "dropped": "1"}))
	s.refused(metav1.StatusReasonConflict, apply("two", map[string]string{"shared": "2"}))
	s.NoError(apply("two", map[string]string{"shared": "2"}, client.ForceOwnership))
	s.NoError(apply("one", map[string]string{"kept": "1"}))
	got := &corev1.ConfigMap{ObjectMeta: s.meta("a")}
	s.NoError(s.reread(got))
	s.Equal(map[string]string{"shared": "2", "kept": "1"}, got.Data)
	s.ElementsMatch([]string{"one Apply ", "two Apply "}, managers(got))
}

func dryRuns(s *scene) {
	secret, dry := s.secret("a"), client.NewDryRunClient(s.client)
	s.NoError(dry.Create(s.ctx, s.secret("a")))
	s.create(secret)
	changed := secret.DeepCopy()
	changed.Labels["name"] = "b"
	s.NoError(dry.Update(s.ctx, changed))
	s.NoError(dry.Patch(s.ctx, changed, mergePatch(`{"metadata": {"labels": {"name": "c"}}}`)))
	s.Equal("c", changed.Labels["name"])
	s.NoError(dry.Delete(s.ctx, changed))
	s.NoError(dry.DeleteAllOf(s.ctx, &corev1.Secret{}, client.InNamespace(s.namespace)))
	s.NoError(s.reread(changed))
	s.Equal(secret, changed)
}

func deleteAllOf(s *scene) {
	s.create(s.secret("a"), s.secret("b"), s.secret("c"), s.widget("a"), s.widget("b"), s.widget("c"))
	for obj, list := range map[client.Object]client.ObjectList{&corev1.Secret{}: &corev1.SecretList{}, &Widget{}: &WidgetList{}} {
		for _, step := range []struct {
			selector client.MatchingLabels
			left     int
		}{{client.MatchingLabels{"name": "b"}, 2}, {nil, 0}} {
			s.NoError(s.client.DeleteAllOf(s.ctx, obj, client.InNamespace(s.namespace), step.selector))
			s.NoError(s.client.List(s.ctx, list, client.InNamespace(s.namespace)))
			s.Equal(step.left, meta.LenList(list))
		}
	}
}

func heldDeletion(s *scene) {
	held := s.secret("held")
	held.Finalizers = []string{"example.com/hold"}
	s.create(held, s.secret("free"))
	deleted := func(name string) any {
		answer, err := s.typed.CoreV1().RESTClient().Delete().Namespace(s.namespace).Resource("secrets").Name(name).Do(s.ctx).Get()
		s.NoError(err)
		return answer
	}
	s.IsType(&metav1.Status{}, deleted("free"))
	s.NotNil(deleted("held").(*corev1.Secret).DeletionTimestamp)
	s.NoError(s.client.Patch(s.ctx, held, mergePatch(`{"metadata": {"finalizers": null}}`)))
	s.refused(metav1.StatusReasonNotFound, s.reread(held))
}

func customRefusals(s *scene) {
	large := s.widget("a")
	large.Spec.Replicas = 11
	s.refused(metav1.StatusReasonInvalid, s.client.Create(s.ctx, large))

	odd := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"color": "red", "shape": "round"}}}
	odd.SetGroupVersionKind(widgetVersion.WithKind("Widget"))
	odd.SetNamespace(s.namespace)
	odd.SetName("a")
	s.refused(metav1.StatusReasonBadRequest, s.client.Create(s.ctx, odd, client.FieldValidation(metav1.FieldValidationStrict)))
	s.create(odd)
	s.Equal(map[string]any{"color": "red"}, odd.Object["spec"])

	odd.SetKind("Gadget")
	s.True(meta.IsNoMatchError(s.reread(odd)))
}
