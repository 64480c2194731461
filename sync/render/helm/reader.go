package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/renderscope"
	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
)

// query asks for one object or, without a name, for a list.
type query struct{ apiVersion, kind, namespace, name string }

func (q query) String() string {
	if q.name == "" {
		return "the objects of kind " + q.kind
	}
	return q.kind + " " + path.Join(q.namespace, q.name)
}

// clusterReader is the only way in which a chart gets at live objects. Under the engine it reads as the project's
// service account, and only what the project permits.
type clusterReader struct {
	cluster cluster.Cluster
	// namespace is the release's.
	namespace string
}

// read returns the object or the list that q asks for. Like Helm's lookup, it returns an empty map for an object or a kind
// that does not exist.
func (r clusterReader) read(ctx context.Context, q query) (map[string]any, error) {
	if r.cluster == nil {
		return nil, fmt.Errorf("reading %s: the renderer has no Cluster", q)
	}
	found, err := r.ask(ctx, q)
	switch {
	case err == nil:
		return found, nil
	case apierrors.IsNotFound(err):
		return map[string]any{}, nil
	case apierrors.IsTooManyRequests(err) || apierrors.IsInternalError(err) || apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err):
		return nil, fmt.Errorf("reading %s: %w: %w", q, render.ErrUnreachable, err)
	default:
		return nil, fmt.Errorf("reading %s: %w", q, err)
	}
}

func (r clusterReader) ask(ctx context.Context, q query) (map[string]any, error) {
	discovery, err := r.cluster.Discover(ctx, cluster.DiscoverRequest{})
	if err != nil {
		return nil, err
	}
	resource, err := discovery.Find(schema.FromAPIVersionAndKind(q.apiVersion, q.kind))
	if err != nil {
		return nil, err
	}
	judged := cmp.Or(q.namespace, r.namespace)
	if !resource.Namespaced {
		q.namespace, judged = "", ""
	} else if q.namespace == "" && q.name != "" {
		return map[string]any{}, nil
	}
	if err := denial(ctx, resource.GVK, judged, q.name); err != nil {
		return nil, err
	}
	account, err := r.account(ctx)
	if err != nil {
		return nil, err
	}
	if q.name == "" {
		return list(ctx, account, resource.GVK, q.namespace)
	}
	obj, err := account.Get(ctx, cluster.GetRequest{GVK: resource.GVK, Namespace: q.namespace, Name: q.name})
	if err != nil {
		return nil, err
	}
	return contentOf(obj), nil
}

func (r clusterReader) account(ctx context.Context) (cluster.Cluster, error) {
	user, err := renderscope.Of(ctx).Account()
	if user == "" || err != nil {
		return r.cluster, err
	}
	impersonator, ok := r.cluster.(cluster.Impersonator)
	if !ok {
		return nil, errors.New("the project has a service account, and the renderer's Cluster is no cluster.Impersonator")
	}
	return impersonator.Impersonate(cluster.ImpersonateRequest{User: user})
}

func denial(ctx context.Context, gvk schema.GroupVersionKind, namespace, name string) error {
	return renderscope.Of(ctx).Check(permissions.Object{Group: gvk.Group, Kind: gvk.Kind, Namespace: namespace, Name: name})
}

// list returns the objects of a kind that the project permits. It leaves out the list's resourceVersion, which changes with
// every write to the cluster.
func list(ctx context.Context, account cluster.Cluster, gvk schema.GroupVersionKind, namespace string) (map[string]any, error) {
	found, err := account.List(ctx, cluster.ListRequest{GVK: gvk, Namespace: namespace})
	if err != nil {
		return nil, err
	}
	items := []any{}
	for _, item := range found.Items {
		if denial(ctx, gvk, item.GetNamespace(), item.GetName()) == nil {
			items = append(items, contentOf(&item))
		}
	}
	return map[string]any{"apiVersion": gvk.GroupVersion().String(), "kind": gvk.Kind + "List", "metadata": map[string]any{}, "items": items}, nil
}

func contentOf(obj *unstructured.Unstructured) map[string]any {
	obj.SetManagedFields(nil)
	return obj.Object
}
