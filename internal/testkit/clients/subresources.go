package clients

import (
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	scaleapply "k8s.io/client-go/applyconfigurations/autoscaling/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func subresourceScenarios() []scenario {
	return []scenario{
		{"status is written apart from spec", statusWriter},
		{"a Deployment is scaled", scaleDeployment},
		{"applying a Scale shares the replicas with the object's managers", applyScale},
		{"a custom object is scaled", scaleWidget},
	}
}

func statusWriter(s *scene) {
	widget := s.widget("a")
	widget.Status.Replicas = 5
	s.create(widget)
	widget = s.widget("a")
	s.NoError(s.reread(widget))
	s.Zero(widget.Status)

	widget.Spec.Color, widget.Status.Replicas = "blue", 1
	s.NoError(s.client.Status().Update(s.ctx, widget))
	s.NoError(s.client.Status().Patch(s.ctx, widget, mergePatch(`{"status": {"replicas": 2}}`)))
	applied := client.RawPatch(types.ApplyPatchType, []byte(`{apiVersion: clients.example.com/v1, kind: Widget, status: {selector: a=b}}`))
	s.NoError(s.client.Status().Patch(s.ctx, widget, applied, client.FieldOwner("applier")))
	s.NoError(s.client.Patch(s.ctx, widget, mergePatch(`{"status": {"replicas": 9}}`)))
	s.Equal([]any{"red", WidgetStatus{Replicas: 2, Selector: "a=b"}, int64(1)}, []any{widget.Spec.Color, widget.Status, widget.Generation})
	s.ElementsMatch([]string{program + " Update ", program + " Update status", "applier Apply status"}, managers(widget))
}

func scaleDeployment(s *scene) {
	web, scale, writer := s.deployment("web"), &autoscalingv1.Scale{}, s.client.SubResource("scale")
	s.create(web)
	s.NoError(writer.Get(s.ctx, web, scale))
	s.Equal([]any{web.UID, int32(1), "app=web"}, []any{scale.UID, scale.Spec.Replicas, scale.Status.Selector})

	scaleTo := func(replicas int32, version string, options ...client.SubResourceUpdateOption) error {
		scale.Spec.Replicas, scale.ResourceVersion = replicas, version
		return writer.Update(s.ctx, web, append(options, client.WithSubResourceBody(scale))...)
	}
	s.NoError(scaleTo(3, "", client.FieldOwner("scaler")))
	s.refused(metav1.StatusReasonConflict, scaleTo(4, web.ResourceVersion))
	s.refused(metav1.StatusReasonInvalid, scaleTo(-1, ""))
	s.NoError(scaleTo(5, "", client.DryRunAll))
	s.NoError(s.reread(web))
	s.Equal([]any{int32(3), int64(2)}, []any{*web.Spec.Replicas, web.Generation})
	s.Contains(managers(web), "scaler Update scale")

	s.NoError(scaleTo(0, ""))
	s.NoError(s.reread(web))
	s.Zero(*web.Spec.Replicas)
}

func applyScale(s *scene) {
	web, api := s.deployment("web"), s.typed.AppsV1().Deployments(s.namespace)
	s.create(web)
	wanted := scaleapply.Scale().WithSpec(scaleapply.ScaleSpec().WithReplicas(2))
	s.refused(metav1.StatusReasonConflict, errorOf(api.ApplyScale(s.ctx, "web", wanted, metav1.ApplyOptions{FieldManager: "scaler"})))
	scale, err := api.ApplyScale(s.ctx, "web", wanted, metav1.ApplyOptions{FieldManager: "scaler", Force: true})
	s.NoError(err)
	s.Equal(int32(2), scale.Spec.Replicas)

	whole := client.RawPatch(types.ApplyPatchType, []byte(`{apiVersion: apps/v1, kind: Deployment, spec: {replicas: 1}}`))
	s.ErrorContains(s.client.Patch(s.ctx, web, whole, client.FieldOwner("owner")), `conflict with "scaler" with subresource "scale"`)
}

func scaleWidget(s *scene) {
	widget, scale, writer := s.widget("a"), &autoscalingv1.Scale{}, s.client.SubResource("scale")
	s.create(widget)
	s.NoError(s.client.Status().Patch(s.ctx, widget, mergePatch(`{"status": {"replicas": 1, "selector": "a=b"}}`)))
	s.NoError(writer.Patch(s.ctx, widget, mergePatch(`{"spec": {"replicas": 4}}`), client.WithSubResourceBody(scale)))
	s.Equal([]any{int32(4), autoscalingv1.ScaleStatus{Replicas: 1, Selector: "a=b"}}, []any{scale.Spec.Replicas, scale.Status})
	s.refused(metav1.StatusReasonInvalid, writer.Patch(s.ctx, widget, mergePatch(`{"spec": {"replicas": 11}}`), client.WithSubResourceBody(scale)))
	s.NoError(s.reread(widget))
	s.Equal(int32(4), widget.Spec.Replicas)
}
