package fake

import (
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// selectableFields holds the fields that select objects of a kind, beside name and namespace.
var selectableFields = map[schema.GroupKind][]string{
	{Kind: "Event"}: {
		"involvedObject.apiVersion", "involvedObject.fieldPath", "involvedObject.kind", "involvedObject.name",
		"involvedObject.namespace", "involvedObject.resourceVersion", "involvedObject.uid",
		"reason", "reportingComponent", "type",
	},
	{Group: "events.k8s.io", Kind: "Event"}: {
		"regarding.apiVersion", "regarding.fieldPath", "regarding.kind", "regarding.name",
		"regarding.namespace", "regarding.resourceVersion", "regarding.uid",
		"reason", "reportingController", "type",
	},
	{Kind: "Pod"}: {"spec.nodeName", "spec.restartPolicy", "spec.serviceAccountName", "status.phase"},
	namespaceKind: {"status.phase"},
	secretKind:    {"type"},
}

// selection is the set of objects that a list or a watch asks for.
type selection struct {
	kind      *kind
	namespace string
	labels    labels.Selector
	fields    fields.Selector
}

func (c *Cluster) selection(gvk schema.GroupVersionKind, namespace string, options metav1.ListOptions) (selection, error) {
	k, err := c.kinds.reach(gvk)
	if err != nil {
		return selection{}, err
	}
	sel := selection{kind: k, namespace: k.key(namespace, "").Namespace}
	if sel.labels, err = labels.Parse(options.LabelSelector); err != nil {
		return selection{}, apierrors.NewBadRequest(err.Error())
	}
	if sel.fields, err = fields.ParseSelector(options.FieldSelector); err != nil {
		return selection{}, apierrors.NewBadRequest(err.Error())
	}
	supported := slices.Concat([]string{"metadata.name", "metadata.namespace"}, selectableFields[gvk.GroupKind()], k.selectable)
	for _, requirement := range sel.fields.Requirements() {
		if !slices.Contains(supported, requirement.Field) {
			return selection{}, apierrors.NewBadRequest("field label not supported: " + requirement.Field)
		}
	}
	return sel, nil
}

func (s selection) matches(r *record) bool {
	return r != nil &&
		r.key.GroupKind() == s.kind.gvk.GroupKind() &&
		(s.namespace == "" || s.namespace == r.key.Namespace) &&
		s.labels.Matches(r.labels) &&
		s.fields.Matches(objectFields(r.object.Object))
}

// objectFields shows an object to a field selector.
type objectFields map[string]any

func (f objectFields) Has(field string) bool { return f.Get(field) != "" }

func (f objectFields) Get(field string) string {
	switch value, _, _ := unstructured.NestedFieldNoCopy(f, strings.Split(field, ".")...); value := value.(type) {
	case string:
		return value
	case int64, bool:
		return fmt.Sprint(value)
	}
	return ""
}
