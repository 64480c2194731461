package clustertest

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/sync/cluster"
)

func discoveryChecks() []check {
	return []check{
		{"built-in kinds are served in their preferred version", builtinKindsServed},
		{"a kind that is not served says so", unservedKind},
		{"a cancelled context fails every request", cancelledContext},
		{"every version of a kind serves the same objects", versionsShareObjects},
	}
}

func builtinKindsServed(s *scene) {
	discovery := s.discover()
	for _, want := range []struct {
		apiVersion, kind, plural string
		namespaced               bool
	}{
		{"v1", "ConfigMap", "configmaps", true},
		{"v1", "Endpoints", "endpoints", true},
		{"v1", "Namespace", "namespaces", false},
		{"apps/v1", "Deployment", "deployments", true},
		{"autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers", true},
		{"networking.k8s.io/v1", "Ingress", "ingresses", true},
		{"networking.k8s.io/v1", "NetworkPolicy", "networkpolicies", true},
		{"rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles", false},
		{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", false},
		{"apiregistration.k8s.io/v1", "APIService", "apiservices", false},
	} {
		gvk := schema.FromAPIVersionAndKind(want.apiVersion, want.kind)
		got, err := discovery.Find(gvk.GroupKind().WithVersion(""))
		s.succeeds(err)
		s.equal(want.kind, got, cluster.Resource{GVK: gvk, Plural: want.plural, Namespaced: want.namespaced})
	}
	for _, resource := range discovery.Resources {
		if resource.GVK.Kind == "Scale" {
			s.Errorf("the subresource %s is listed", resource.Plural)
		}
	}
}

// everyVerb makes each request about obj, and returns the errors.
func (s *scene) everyVerb(ctx context.Context, obj *object) map[string]error {
	gvk := obj.GroupVersionKind()
	errs := map[string]error{
		"get":    errorOf(s.cluster.Get(ctx, cluster.GetRequest{GVK: gvk, Namespace: s.namespace, Name: obj.GetName()})),
		"list":   errorOf(s.cluster.List(ctx, cluster.ListRequest{GVK: gvk, Namespace: s.namespace})),
		"update": errorOf(s.cluster.Update(ctx, cluster.UpdateRequest{Object: obj})),
		"patch":  errorOf(s.cluster.Patch(ctx, patchRequest(obj, types.MergePatchType, "{}"))),
		"delete": s.cluster.Delete(ctx, deleteRequest(obj, metav1.DeleteOptions{})),
		"create": errorOf(s.cluster.Create(ctx, cluster.CreateRequest{Object: obj})),
	}
	if watcher, ok := s.cluster.(cluster.Watcher); ok {
		stream, err := watcher.Watch(ctx, cluster.WatchRequest{GVK: gvk, Namespace: s.namespace})
		errs["watch"] = err
		if err == nil {
			stream.Stop()
		} else if errors.Is(err, errors.ErrUnsupported) {
			delete(errs, "watch")
		}
	}
	return errs
}

func unservedKind(s *scene) {
	for _, gvk := range []schema.GroupVersionKind{
		{Group: s.namespace + ".example.com", Version: "v1", Kind: "Widget"},
		{Group: "apps", Version: "v1", Kind: "Widget"},
		{Group: "apps", Version: "v99", Kind: "Deployment"},
	} {
		for verb, err := range s.everyVerb(s.Context(), manifest(gvk, s.namespace, "a", "{}")) {
			if !apierrors.IsNotFound(err) || !meta.IsNoMatchError(err) {
				s.Errorf("%s %s: got %v, want cluster.KindNotServed", verb, gvk, err)
			}
		}
	}
}

func cancelledContext(s *scene) {
	ctx, cancel := context.WithCancel(s.Context())
	cancel()
	obj := s.configMap("a", "{}")
	errs := s.everyVerb(ctx, obj)
	errs["discover"] = errorOf(s.cluster.Discover(ctx, cluster.DiscoverRequest{Refresh: true}))
	for verb, err := range errs {
		if !errors.Is(err, context.Canceled) {
			s.Errorf("%s: got %v, want context.Canceled", verb, err)
		}
	}
	s.refused("get afterwards", errorOf(s.get(obj)), metav1.StatusReasonNotFound)
}

func versionsShareObjects(s *scene) {
	v1 := s.create(manifest(schema.FromAPIVersionAndKind("autoscaling/v1", "HorizontalPodAutoscaler"), s.namespace, "web", `
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 3, targetCPUUtilizationPercentage: 60}`))
	v2 := s.must(s.get(with(v1, `{apiVersion: autoscaling/v2}`)))
	s.equal("UID", v2.GetUID(), v1.GetUID())
	s.has(v2, "apiVersion", "autoscaling/v2")
	s.has(v2, "spec.metrics", `[{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}]`)

	s.merge(v2, `{spec: {maxReplicas: 5}}`)
	v1 = s.must(s.get(v1))
	s.has(v1, "spec.maxReplicas", "5")
	s.has(v1, "spec.targetCPUUtilizationPercentage", "60")
}
