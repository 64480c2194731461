package fake

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync/cluster"
)

// denial is a right that every user lacks.
type denial struct {
	verb      Verb
	kind      schema.GroupKind
	namespace string
}

// Forbid takes from every user the right to use a verb on a kind in a namespace, until restore is called. Such a
// request fails with Forbidden, also as a dry run, and [Cluster.Authorize] says that it would.
//
// An empty namespace stands for all, and is the one to give for a cluster-scoped kind. As with RBAC, a request for
// all namespaces needs the right in each, and a server-side apply that creates its object needs [VerbCreate] too.
func (c *Cluster) Forbid(verb Verb, kind schema.GroupKind, namespace string) (restore func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.mustBePossible(cluster.Key{Group: kind.Group, Kind: kind.Kind, Namespace: "any"})
	added := &denial{verb: verb, kind: kind, namespace: namespace}
	c.denials = append(c.denials, added)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.denials = slices.DeleteFunc(c.denials, func(other *denial) bool { return other == added })
	}
}

// Authorize implements [cluster.Authorizer]: all is allowed that [Cluster.Forbid] has not taken away. The request is
// recorded, but no interceptor sees it and no broken group affects it.
func (c *Cluster) Authorize(ctx context.Context, req cluster.AuthorizeRequest) (bool, error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	c.record(ctx, Request{Verb: VerbAuthorize})
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.denies(Verb(req.Verb), schema.GroupResource{Group: req.Group, Resource: req.Resource}, req.Namespace), nil
}

func (c *Cluster) requireRight(verb Verb, key cluster.Key) error {
	resource := c.kinds.resourceOf(key.GroupKind())
	if !c.denies(verb, resource, key.Namespace) {
		return nil
	}
	place := "at the cluster scope"
	if key.Namespace != "" {
		place = fmt.Sprintf("in the namespace %q", key.Namespace)
	}
	return apierrors.NewForbidden(resource, key.Name, fmt.Errorf("the user cannot %s resource %q in API group %q %s", verb, resource.Resource, resource.Group, place))
}

func (c *Cluster) denies(verb Verb, resource schema.GroupResource, namespace string) bool {
	return slices.ContainsFunc(c.denials, func(d *denial) bool {
		denied := c.kinds.resourceOf(d.kind)
		return (d.verb == verb || verb == "*") && (denied.Group == resource.Group || resource.Group == "*") &&
			(denied.Resource == resource.Resource || resource.Resource == "*") && (d.namespace == namespace || d.namespace == "" || namespace == "")
	})
}
