package kube

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync/cluster"
)

var accessReviews = schema.GroupVersionResource{Group: "authorization.k8s.io", Version: "v1", Resource: "selfsubjectaccessreviews"}

// Authorize implements [cluster.Authorizer] with a SelfSubjectAccessReview, which every account may create by default.
// The server never stores one. It is sent as a dry run, so that a proxy or an audit log does not count it as a write.
func (c *Cluster) Authorize(ctx context.Context, req cluster.AuthorizeRequest) (bool, error) {
	if c.detector.isFake(ctx) { // a fake client would store the review
		return false, errNoReviews
	}
	var answer *unstructured.Unstructured
	err := c.slots.doHarmless(ctx, func() (err error) {
		answer, err = c.objects.Resource(accessReviews).Create(ctx, accessReview(req), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	})
	if err != nil {
		return false, err
	}
	status, _ := answer.Object["status"].(map[string]any)
	allowed, answered := status["allowed"].(bool)
	resource := schema.GroupResource{Group: req.Group, Resource: req.Resource}
	if !answered {
		return false, fmt.Errorf("kube: the server did not say whether the account may %s %s", req.Verb, resource)
	}
	if cause, _ := status["evaluationError"].(string); cause != "" && !allowed && status["denied"] != true {
		return false, fmt.Errorf("kube: the server could not decide whether the account may %s %s: %s", req.Verb, resource, cause)
	}
	return allowed, nil
}

func accessReview(req cluster.AuthorizeRequest) *unstructured.Unstructured {
	if req.Group == "" && req.Resource == "namespaces" && req.Verb != "create" {
		// The server takes a request for a Namespace to be inside it, where a Role can allow it.
		req.Namespace = req.Name
	}
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": accessReviews.GroupVersion().String(),
		"kind":       "SelfSubjectAccessReview",
		"spec": map[string]any{"resourceAttributes": map[string]any{
			"verb": req.Verb, "group": req.Group, "resource": req.Resource, "namespace": req.Namespace, "name": req.Name,
		}},
	}}
}
