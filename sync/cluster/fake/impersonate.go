package fake

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync/cluster"
)

// Impersonate implements [cluster.Impersonator]. Every user has the same rights, which [Cluster.Forbid] takes away. The
// user appears in [Request.User], where an interceptor can refuse it.
func (c *Cluster) Impersonate(req cluster.ImpersonateRequest) (cluster.Cluster, error) {
	return impersonated{c: c, user: req.User}, nil
}

type impersonated struct {
	c    *Cluster
	user string
}

type userKey struct{}

func (i impersonated) as(ctx context.Context) context.Context {
	return context.WithValue(ctx, userKey{}, i.user)
}

func (i impersonated) Discover(ctx context.Context, req cluster.DiscoverRequest) (*cluster.Discovery, error) {
	return i.c.Discover(i.as(ctx), req)
}

func (i impersonated) Get(ctx context.Context, req cluster.GetRequest) (*unstructured.Unstructured, error) {
	return i.c.Get(i.as(ctx), req)
}

func (i impersonated) List(ctx context.Context, req cluster.ListRequest) (*unstructured.UnstructuredList, error) {
	return i.c.List(i.as(ctx), req)
}

func (i impersonated) Create(ctx context.Context, req cluster.CreateRequest) (*unstructured.Unstructured, error) {
	return i.c.Create(i.as(ctx), req)
}

func (i impersonated) Update(ctx context.Context, req cluster.UpdateRequest) (*unstructured.Unstructured, error) {
	return i.c.Update(i.as(ctx), req)
}

func (i impersonated) Patch(ctx context.Context, req cluster.PatchRequest) (*unstructured.Unstructured, error) {
	return i.c.Patch(i.as(ctx), req)
}

func (i impersonated) Delete(ctx context.Context, req cluster.DeleteRequest) error {
	return i.c.Delete(i.as(ctx), req)
}

func (i impersonated) Authorize(ctx context.Context, req cluster.AuthorizeRequest) (bool, error) {
	return i.c.Authorize(i.as(ctx), req)
}

func (i impersonated) ReadLog(ctx context.Context, req cluster.LogRequest) (string, error) {
	return i.c.ReadLog(i.as(ctx), req)
}
