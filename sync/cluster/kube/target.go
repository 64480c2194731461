package kube

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/syncline-io/syncline/sync/cluster"
)

// target is what a request is about, in the caller's terms.
type target struct {
	gvk                          schema.GroupVersionKind
	namespace, name, subresource string
	// collection marks a list or a watch, for which no namespace means all of them.
	collection bool
}

// endpoint is the resource and namespace that make up a target's URL.
type endpoint struct {
	resource cluster.Resource
	// namespace is empty for a cluster-scoped kind, and for all namespaces.
	namespace string
}

func (e endpoint) gvr() schema.GroupVersionResource {
	return e.resource.GVK.GroupVersion().WithResource(e.resource.Plural)
}

func (e endpoint) on(client dynamic.Interface) dynamic.ResourceInterface {
	return client.Resource(e.gvr()).Namespace(e.namespace)
}

// route runs request at the target's endpoint. If the server no longer knows that endpoint, the kind has gone, or
// has been defined anew with another plural or scope: discovery tells which.
func (c *Cluster) route(ctx context.Context, t target, request func(endpoint) error) error {
	if t.gvk.Kind == "" {
		return apierrors.NewBadRequest("the request names no kind")
	}
	remembered, err := c.kinds.find(ctx, t.gvk)
	if err != nil {
		return err
	}
	refusal := t.send(remembered, request)
	if !isUnknownPath(refusal) {
		return refusal
	}
	current, err := c.kinds.findAnew(ctx, t.gvk)
	if err != nil {
		return err
	}
	if current == remembered {
		return refusal
	}
	return t.send(current, request)
}

// isUnknownPath tells a 404 for a URL from a 404 for an object or a namespace, which names what is missing.
func isUnknownPath(err error) bool {
	var refusal apierrors.APIStatus
	if !apierrors.IsNotFound(err) || !errors.As(err, &refusal) {
		return false
	}
	details := refusal.Status().Details
	return details == nil || details.Name == ""
}

func (t target) send(resource cluster.Resource, request func(endpoint) error) error {
	if !resource.Namespaced {
		t.namespace = ""
	} else if t.namespace == "" && !t.collection {
		return apierrors.NewBadRequest(fmt.Sprintf("the kind %s is namespaced, but the request names no namespace", t.gvk.Kind))
	}
	if err := t.checkSegments(); err != nil {
		return err
	}
	return request(endpoint{resource: resource, namespace: t.namespace})
}

// checkSegments refuses text that would lead to another URL. client-go checks only some of these, in some clients.
func (t target) checkSegments() error {
	for _, segment := range [...]struct{ role, text string }{
		{"namespace", t.namespace}, {"name", t.name}, {"subresource", t.subresource},
	} {
		if problems := rest.IsValidPathSegmentName(segment.text); len(problems) > 0 {
			return apierrors.NewBadRequest(fmt.Sprintf("the %s %q in a request for the kind %s %s",
				segment.role, segment.text, t.gvk.Kind, strings.Join(problems, " and ")))
		}
	}
	return nil
}

func (t target) requireName() error {
	if t.name == "" {
		return apierrors.NewBadRequest(fmt.Sprintf("the request for an object of the kind %s has no name", t.gvk.Kind))
	}
	return nil
}

func (t target) subresources() []string {
	if t.subresource == "" {
		return nil
	}
	return []string{t.subresource}
}
