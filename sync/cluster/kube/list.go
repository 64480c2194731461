package kube

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/syncline-io/syncline/sync/cluster"
)

// maxListRestarts is how often a complete list starts over because the server discarded its snapshot.
const maxListRestarts = 3

// List implements [cluster.Cluster]. A complete list is one consistent snapshot, read in pages. If the snapshot
// expires between two pages the list starts over, three times at most.
func (c *Cluster) List(ctx context.Context, req cluster.ListRequest) (*unstructured.UnstructuredList, error) {
	var list *unstructured.UnstructuredList
	t := target{gvk: req.GVK, namespace: req.Namespace, collection: true}
	err := c.route(ctx, t, func(at endpoint) (err error) {
		if req.Options.Limit > 0 {
			list, err = c.readPage(ctx, at, req)
		} else {
			list, err = c.readAll(ctx, at, req)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return list, nil
}

func (c *Cluster) readAll(ctx context.Context, at endpoint, req cluster.ListRequest) (*unstructured.UnstructuredList, error) {
	req.Options.Limit = c.pageSize
	for restarts := 0; ; restarts++ {
		list, err := c.readPage(ctx, at, req)
		if err != nil {
			return nil, err
		}
		err = c.appendRemainingPages(ctx, at, req, list)
		expired := apierrors.IsResourceExpired(err) || apierrors.IsGone(err)
		switch {
		case err == nil:
			return list, nil
		case !expired || req.Options.Continue != "": // The caller's own token has expired with ours.
			return nil, err
		case restarts == maxListRestarts:
			return nil, fmt.Errorf("the list of %s expired %d times before its last page; a larger page size may help: %w",
				at.gvr().GroupResource(), restarts+1, err)
		}
	}
}

func (c *Cluster) appendRemainingPages(
	ctx context.Context, at endpoint, req cluster.ListRequest, list *unstructured.UnstructuredList,
) error {
	// A continue token has its own resource version, and the server refuses a second one.
	req.Options.ResourceVersion, req.Options.ResourceVersionMatch = "", ""
	for req.Options.Continue = list.GetContinue(); req.Options.Continue != ""; {
		page, err := c.readPage(ctx, at, req)
		if err != nil {
			return err
		}
		if page.GetContinue() == req.Options.Continue {
			return fmt.Errorf("the list of %s would never end: the server repeats its continue token", at.gvr().GroupResource())
		}
		list.Items = append(list.Items, page.Items...)
		req.Options.Continue = page.GetContinue()
	}
	list.SetContinue("")
	list.SetRemainingItemCount(nil)
	return nil
}

// readPage reads one page of a list. It counts as in flight for that page only, so a long list takes turns with other requests.
func (c *Cluster) readPage(ctx context.Context, at endpoint, req cluster.ListRequest) (*unstructured.UnstructuredList, error) {
	var page *unstructured.UnstructuredList
	err := c.slots.doHarmless(ctx, func() (err error) {
		if req.MetadataOnly && c.metadata != nil {
			page, err = c.readMetadata(ctx, at, req)
		} else {
			page, err = at.on(c.objects).List(ctx, req.Options)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	gvk := at.resource.GVK
	page.SetGroupVersionKind(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
	for i := range page.Items {
		item := &page.Items[i]
		if req.MetadataOnly {
			item.Object = map[string]any{"metadata": item.Object["metadata"]}
		}
		item.SetGroupVersionKind(gvk)
	}
	return page, nil
}

func (c *Cluster) readMetadata(ctx context.Context, at endpoint, req cluster.ListRequest) (*unstructured.UnstructuredList, error) {
	partial, err := c.metadata.Resource(at.gvr()).Namespace(at.namespace).List(ctx, req.Options)
	if err != nil {
		return nil, err
	}
	page := &unstructured.UnstructuredList{Items: make([]unstructured.Unstructured, len(partial.Items))}
	page.SetResourceVersion(partial.ResourceVersion)
	page.SetContinue(partial.Continue)
	page.SetRemainingItemCount(partial.RemainingItemCount)
	for i := range partial.Items {
		if req.Brief {
			page.Items[i].Object = briefly(&partial.Items[i].ObjectMeta)
		} else if page.Items[i].Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(&partial.Items[i]); err != nil {
			return nil, fmt.Errorf("reading the metadata of %s %q: %w", at.resource.GVK.Kind, partial.Items[i].Name, err)
		}
	}
	return page, nil
}

func briefly(meta *metav1.ObjectMeta) map[string]any {
	fields := map[string]any{"name": meta.Name, "uid": string(meta.UID), "resourceVersion": meta.ResourceVersion}
	if meta.Namespace != "" {
		fields["namespace"] = meta.Namespace
	}
	return map[string]any{"metadata": fields}
}
