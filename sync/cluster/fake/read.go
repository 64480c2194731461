package fake

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync/cluster"
)

// Get implements [cluster.Cluster].
func (c *Cluster) Get(ctx context.Context, req cluster.GetRequest) (*unstructured.Unstructured, error) {
	logged := Request{Verb: VerbGet, Key: keyFor(req.GVK, req.Namespace, req.Name)}
	return serve(ctx, c, logged, func() (*unstructured.Unstructured, error) {
		k, err := c.kinds.reach(req.GVK)
		if err != nil {
			return nil, err
		}
		return c.existing(k, req.Namespace, req.Name)
	})
}

// existing returns a copy of an object as k serves it.
func (c *Cluster) existing(k *kind, namespace, name string) (*unstructured.Unstructured, error) {
	if name == "" {
		return nil, apierrors.NewBadRequest("a name is required")
	}
	if err := k.requireNamespace(namespace); err != nil {
		return nil, err
	}
	live := c.store.get(k.key(namespace, name))
	if live == nil {
		return nil, apierrors.NewNotFound(k.resource(), name)
	}
	return k.present(live), nil
}

func (k *kind) requireNamespace(namespace string) error {
	if k.is(namespaced) && namespace == "" {
		return apierrors.NewBadRequest(fmt.Sprintf("a namespace is required for %s", k.resource()))
	}
	return nil
}

// List implements [cluster.Cluster]. All pages of a list show the moment of its first.
//
// Field selectors work on name and namespace, on the usual fields of Events, Pods, Secrets and Namespaces, and on a
// CRD's selectableFields.
func (c *Cluster) List(ctx context.Context, req cluster.ListRequest) (*unstructured.UnstructuredList, error) {
	logged := Request{
		Verb:          VerbList,
		Key:           keyFor(req.GVK, req.Namespace, ""),
		LabelSelector: req.Options.LabelSelector,
		MetadataOnly:  req.MetadataOnly,
	}
	return serve(ctx, c, logged, func() (*unstructured.UnstructuredList, error) { return c.list(req) })
}

func (c *Cluster) list(req cluster.ListRequest) (*unstructured.UnstructuredList, error) {
	sel, err := c.selection(req.GVK, req.Namespace, req.Options)
	if err != nil {
		return nil, err
	}
	start, err := c.startOfPage(sel.kind, req.Options)
	if err != nil {
		return nil, err
	}
	records, err := c.store.snapshot(sel, start.revision)
	if err != nil {
		return nil, err
	}
	skip, _ := slices.BinarySearchFunc(records, start.first, func(r *record, key cluster.Key) int { return r.key.Compare(key) })
	records = records[skip:]

	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(sel.kind.gvk.GroupVersion().WithKind(sel.kind.gvk.Kind + "List"))
	list.SetResourceVersion(formatRevision(start.revision))
	if limit := req.Options.Limit; limit > 0 && limit < int64(len(records)) {
		list.SetContinue(position{revision: start.revision, first: records[limit].key}.token())
		records = records[:limit]
	}
	list.Items = make([]unstructured.Unstructured, len(records))
	for i, r := range records {
		obj := r.object
		if req.MetadataOnly {
			obj = metadataOf(inVersion(obj, sel.kind.gvk.GroupVersion()))
		}
		list.Items[i] = *sel.kind.present(obj)
		if req.MetadataOnly && req.Brief {
			maps.DeleteFunc(list.Items[i].Object["metadata"].(map[string]any), func(field string, _ any) bool {
				return field != "name" && field != "namespace" && field != "uid" && field != "resourceVersion"
			})
		}
	}
	return list, nil
}

func metadataOf(obj *unstructured.Unstructured) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": obj.GetAPIVersion(),
		"kind":       obj.GetKind(),
		"metadata":   obj.Object["metadata"],
	}}
}

// position is where a page starts.
type position struct {
	revision int64
	first    cluster.Key
}

func (p position) token() string {
	return strings.Join([]string{formatRevision(p.revision), p.first.Namespace, p.first.Name}, "/")
}

func (c *Cluster) startOfPage(k *kind, options metav1.ListOptions) (position, error) {
	if options.Continue != "" {
		parts := strings.Split(options.Continue, "/")
		if len(parts) != 3 {
			return position{}, apierrors.NewBadRequest(fmt.Sprintf("invalid continue token %q", options.Continue))
		}
		revision, err := parseRevision(parts[0])
		return position{revision: revision, first: k.key(parts[1], parts[2])}, err
	}
	if options.ResourceVersionMatch == metav1.ResourceVersionMatchExact {
		revision, err := parseRevision(options.ResourceVersion)
		return position{revision: revision}, err
	}
	return position{revision: c.store.revision}, nil
}
