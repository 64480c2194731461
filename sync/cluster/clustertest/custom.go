package clustertest

import (
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/sync/cluster"
)

const widgetSpec = `
spec:
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v1beta1, served: true, storage: false, subresources: {status: {}}, schema: &schema {openAPIV3Schema: {
      type: object,
      properties: {
        status: {type: object, x-kubernetes-preserve-unknown-fields: true},
        spec: {type: object, properties: {
          size: {type: integer, minimum: 0},
          port: {x-kubernetes-int-or-string: true},
          free: {type: object, x-kubernetes-preserve-unknown-fields: true},
          tags: {type: array, items: {type: string}},
          parts: {
            type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name],
            items: {type: object, required: [name], properties: {name: {type: string}}}}}}}}}}
  - {name: v1, served: true, storage: true, subresources: {status: {}}, schema: *schema}
  - {name: v2, served: false, storage: false, schema: *schema}`

const dropTags = `[{op: remove, path: /spec/versions/1/schema/openAPIV3Schema/properties/spec/properties/tags}]`

func hasTags(widget *object) bool {
	_, found, _ := unstructured.NestedSlice(widget.Object, "spec", "tags")
	return found
}

func customChecks() []check {
	return []check{
		{"a CRD's served versions share their objects", customVersions},
		{"a malformed CRD is invalid", malformedCRD},
		{"the schema prunes and validates", customSchema},
		{"a changed schema applies to existing objects", changedSchema},
		{"the schema guides server-side apply", customApply},
		{"an apply does not drop null fields", customApplyOfNull},
		{"an apply needs every version that managed fields name", applyAfterDroppedVersion},
		{"status has its own subresource", statusSubresource},
		{"writes are stricter than for built-in kinds", customWrites},
		{"a CRD takes its objects along", crdDeletion},
	}
}

func (s *scene) group() string { return s.namespace + ".example.com" }

func (s *scene) crd() *object {
	gvk := schema.FromAPIVersionAndKind("apiextensions.k8s.io/v1", "CustomResourceDefinition")
	return with(manifest(gvk, "", "widgets."+s.group(), widgetSpec), `{spec: {group: `+s.group()+`}}`)
}

func (s *scene) widget(name, content string) *object {
	return manifest(schema.GroupVersionKind{Group: s.group(), Version: "v1", Kind: "Widget"}, s.namespace, name, content)
}

// defineWidgets does not refresh discovery: a Cluster has to find a new kind by itself.
func (s *scene) defineWidgets() *object {
	s.Helper()
	crd := s.create(s.crd())
	s.eventually("the CRD is established", func() bool { return established(s.must(s.get(crd))) })
	for _, version := range []string{"v1", "v1beta1"} {
		gvk := schema.GroupVersionKind{Group: s.group(), Version: version, Kind: "Widget"}
		s.eventually("widgets are served in "+version, func() bool {
			return errorOf(s.cluster.List(s.Context(), cluster.ListRequest{GVK: gvk, Namespace: s.namespace})) == nil
		})
	}
	return crd
}

func established(crd *object) bool {
	conditions, _, _ := unstructured.NestedSlice(crd.Object, "status", "conditions")
	for _, item := range conditions {
		if condition, _ := item.(map[string]any); condition["type"] == "Established" {
			return condition["status"] == "True"
		}
	}
	return false
}

func customVersions(s *scene) {
	crd := s.defineWidgets()
	var served []string
	for _, resource := range s.discover().Resources {
		if resource.GVK.Group == s.group() {
			served = append(served, fmt.Sprint(resource.GVK.Version, " ", resource.Plural, " ", resource.Namespaced))
		}
	}
	s.equal("served", served, []string{"v1 widgets true", "v1beta1 widgets true"})

	old := `{apiVersion: ` + s.group() + `/v1beta1}`
	created := s.must(s.apply(s.widget("a", `{spec: {size: 1}}`), as("alice")))
	s.equal("in the old version", s.must(s.get(with(created, old))), with(created, old))
	s.refused("a rival in the old version", errorOf(s.apply(with(s.widget("a", `{spec: {size: 2}}`), old), as("bob"))), metav1.StatusReasonConflict)

	patched := s.must(s.patch(crd, types.StrategicMergePatchType, `{spec: {names: {shortNames: [`+s.namespace+`]}}}`))
	s.has(patched, "spec.names.plural", "widgets")
	s.has(patched, "metadata.generation", "2")
}

func malformedCRD(s *scene) {
	for _, change := range []string{`{spec: {names: {plural: gadgets}}}`, `{spec: {scope: Global}}`, `{spec: {versions: []}}`, `{spec: {names: {kind: null}}}`} {
		s.refused(change, errorOf(s.tryCreate(with(s.crd(), change), metav1.CreateOptions{})), metav1.StatusReasonInvalid)
	}
}

func customSchema(s *scene) {
	s.defineWidgets()
	given := s.widget("a", `{spec: {extra: 1, size: null, port: http, free: {any: [1]}, parts: [{name: a, extra: 1}]}}`)
	strict := metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict}
	s.refused("strict create", errorOf(s.tryCreate(given, strict)), metav1.StatusReasonBadRequest)
	s.has(s.create(given), "spec", `{port: http, free: {any: [1]}, parts: [{name: a}]}`)

	req := patchRequest(given, types.MergePatchType, `{spec: {extra: 1}}`)
	req.Options.FieldValidation = metav1.FieldValidationStrict
	s.refused("strict patch", errorOf(s.send(req)), metav1.StatusReasonInvalid)
	s.refused("apply", errorOf(s.apply(s.widget("b", `{spec: {extra: 1}}`), as("alice"))), metav1.StatusReasonInternalError)
	for _, bad := range []string{`{spec: {size: big}}`, `{spec: {size: -1}}`, `{spec: {parts: [{}]}}`} {
		s.refused("create with "+bad, errorOf(s.tryCreate(s.widget("b", bad), metav1.CreateOptions{})), metav1.StatusReasonInvalid)
		s.refused("patch with "+bad, errorOf(s.patch(given, types.MergePatchType, bad)), metav1.StatusReasonInvalid)
	}
}

func changedSchema(s *scene) {
	crd := s.defineWidgets()
	obj := s.create(s.widget("a", `{spec: {size: 1, tags: [a]}}`))
	const properties = "/spec/versions/1/schema/openAPIV3Schema/properties/spec/properties"
	s.must(s.patch(crd, types.JSONPatchType,
		`[{op: remove, path: `+properties+`/tags}, {op: replace, path: `+properties+`/size/minimum, value: 5}]`))
	s.eventually("the dropped field is not served", func() bool { return !hasTags(s.must(s.get(obj))) })
	s.has(s.must(s.apply(s.widget("a", `{spec: {port: 80}}`), as("alice"))), "spec", `{size: 1, port: 80}`)
	s.refused("another value below the minimum", errorOf(s.patch(obj, types.MergePatchType, `{spec: {size: 2}}`)), metav1.StatusReasonInvalid)
}

func customApply(s *scene) {
	s.defineWidgets()
	s.removeAtEnd(s.must(s.apply(s.widget("a", `{metadata: {finalizers: [example.com/a]}, spec: {parts: [{name: a}], tags: [a]}}`), as("alice"))))
	merged := s.must(s.apply(s.widget("a", `{metadata: {finalizers: [example.com/b]}, spec: {parts: [{name: b}]}}`), as("bob")))
	s.has(merged, "spec.parts", `[{name: a}, {name: b}]`)
	s.has(merged, "metadata.finalizers", `[example.com/a, example.com/b]`)
	s.refused("an atomic list", errorOf(s.apply(s.widget("a", `{spec: {tags: [b]}}`), as("bob"))), metav1.StatusReasonConflict)
}

func customApplyOfNull(s *scene) {
	s.defineWidgets()
	s.refused("a null list", errorOf(s.apply(s.widget("a", `{spec: {size: 1, tags: null}}`), as("alice"))), metav1.StatusReasonInvalid)
	s.has(s.must(s.apply(s.widget("a", `{spec: {free: {kept: null}}}`), as("alice"))), "spec.free", `{kept: null}`)
}

func applyAfterDroppedVersion(s *scene) {
	crd, obj := s.defineWidgets(), s.widget("a", `{spec: {size: 1}}`)
	s.must(s.apply(with(obj, `{apiVersion: `+s.group()+`/v1beta1}`), as("alice")))
	s.must(s.patch(crd, types.JSONPatchType, `[{op: remove, path: /spec/versions/0}]`))
	dryRun := metav1.PatchOptions{FieldManager: "bob", DryRun: []string{metav1.DryRunAll}}
	s.eventually("an apply fails", func() bool { return apierrors.IsInternalError(errorOf(s.apply(obj, dryRun))) })

	s.must(s.patch(obj, types.JSONPatchType, `[{op: replace, path: /metadata/managedFields/0/apiVersion, value: `+s.group()+`/v1}]`))
	s.equal("managers", managersOf(s.must(s.apply(obj, as("bob")))), []string{"alice Apply", "bob Apply"})
}

func statusSubresource(s *scene) {
	s.defineWidgets()
	obj := s.create(s.widget("a", `{spec: {size: 1}, status: {phase: Given}}`))
	s.has(obj, "status", "null")

	obj = s.must(s.cluster.Update(s.Context(), cluster.UpdateRequest{
		Object:      with(obj, `{spec: {size: 2}, status: {phase: Updated}}`),
		Subresource: "status",
		Options:     metav1.UpdateOptions{FieldManager: "operator"},
	}))
	s.has(obj, "spec.size", "1")
	s.has(obj, "status.phase", "Updated")
	s.has(obj, "metadata.generation", "1")
	s.equal("managers", managersOf(obj), []string{manager + " Update", "operator Update status"})

	req := patchRequest(obj, types.MergePatchType, `{status: {phase: Patched}}`)
	req.Subresource = "status"
	s.must(s.send(req))
	obj = s.merge(obj, `{spec: {size: 3}, status: {phase: Ignored}}`)
	s.has(obj, "status.phase", "Patched")
	s.has(obj, "metadata.generation", "2")
}

func customWrites(s *scene) {
	s.defineWidgets()
	given := s.widget("a", "{}")
	s.create(given)
	s.refused("strategic patch", errorOf(s.patch(given, types.StrategicMergePatchType, "{}")), metav1.StatusReasonUnsupportedMediaType)
	s.refused("update without a resource version", errorOf(s.update(given, metav1.UpdateOptions{})), metav1.StatusReasonInvalid)
}

func crdDeletion(s *scene) {
	crd := s.defineWidgets()
	plain, held := s.create(s.widget("plain", "{}")), s.create(s.widget("held", `{metadata: {finalizers: [`+finalizer+`]}}`))
	s.succeeds(s.delete(crd, metav1.DeleteOptions{}))
	s.eventuallyGone(plain)
	s.eventuallyTerminating(held)
	s.eventuallyTerminating(crd)
	if _, err := s.tryCreate(s.widget("late", "{}"), metav1.CreateOptions{}); !apierrors.IsMethodNotSupported(err) { // as Kubernetes 1.30 answers
		s.refused("create", err, metav1.StatusReasonForbidden)
	}

	s.merge(held, release)
	s.eventuallyGone(crd)
	s.eventually("widgets are no longer served", func() bool {
		return meta.IsNoMatchError(errorOf(s.discover().Find(held.GroupVersionKind())))
	})
	s.equal("get says that the kind is not served", meta.IsNoMatchError(errorOf(s.get(held))), true)
}
