package clustertest

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func validationChecks() []check {
	return []check{
		{"bad metadata is invalid", badMetadata},
		{"annotations are limited in size", annotationLimit},
		{"a value of the wrong type is refused", wrongTypes},
		{"an unknown field is refused if strict and otherwise dropped", unknownFields},
		{"immutable fields stay", immutableFields},
		{"bad options are invalid", badOptions},
	}
}

func badMetadata(s *scene) {
	for _, metadata := range []string{
		`{name: null}`,
		`{name: Upper_Case}`,
		`{labels: {k: "not a value"}}`,
		`{labels: {"not a key": v}}`,
		`{annotations: {"not a key": v}}`,
		`{finalizers: [no-domain]}`,
		`{ownerReferences: [{name: owner}]}`,
	} {
		obj := with(s.configMap("a", "{}"), `{metadata: `+metadata+`}`)
		s.refused(metadata, errorOf(s.tryCreate(obj, metav1.CreateOptions{})), metav1.StatusReasonInvalid)
	}
	dotted := with(newNamespace(), `{metadata: {name: clustertest.dotted}}`)
	s.refused("a namespace with a dot", errorOf(s.tryCreate(dotted, metav1.CreateOptions{})), metav1.StatusReasonInvalid)
}

func annotationLimit(s *scene) {
	obj := s.configMap("a", "{}")
	obj.SetAnnotations(map[string]string{"k": strings.Repeat("x", validation.TotalAnnotationSizeLimitB-len("k"))})
	s.create(obj)
	s.refused("one byte more", errorOf(s.patch(obj, types.MergePatchType, `{metadata: {annotations: {l: ""}}}`)), metav1.StatusReasonInvalid)
}

// refusedByEveryWrite tries a change to a built-in kind in each way of writing. The reasons differ between them.
func (s *scene) refusedByEveryWrite(given *object, change, fieldValidation string) {
	s.Helper()
	changed := with(given, change)
	s.refused("create", errorOf(s.tryCreate(with(changed, `{metadata: {name: other}}`), metav1.CreateOptions{FieldValidation: fieldValidation})),
		metav1.StatusReasonBadRequest)
	s.refused("update", errorOf(s.update(changed, metav1.UpdateOptions{FieldValidation: fieldValidation})), metav1.StatusReasonBadRequest)
	options := metav1.PatchOptions{FieldManager: manager, FieldValidation: fieldValidation}
	for _, patchType := range []types.PatchType{types.MergePatchType, types.StrategicMergePatchType} {
		req := patchRequest(given, patchType, change)
		req.Options = options
		s.refused(string(patchType), errorOf(s.send(req)), metav1.StatusReasonInvalid)
	}
	s.refused("apply", errorOf(s.apply(changed, options)), metav1.StatusReasonInternalError)
}

func wrongTypes(s *scene) {
	given := s.configMap("a", "{}")
	s.create(given)
	s.refusedByEveryWrite(given, `{data: {k: 1}}`, metav1.FieldValidationIgnore)
}

func unknownFields(s *scene) {
	given := s.configMap("a", "{}")
	s.has(s.must(s.tryCreate(with(given, `{extra: 1}`), metav1.CreateOptions{FieldValidation: metav1.FieldValidationIgnore})), "extra", "null")
	s.has(s.merge(given, `{extra: 1}`), "extra", "null")
	s.refused("lenient apply", errorOf(s.apply(with(given, `{extra: 1}`), as("alice"))), metav1.StatusReasonInternalError)
	s.refusedByEveryWrite(given, `{extra: 1}`, metav1.FieldValidationStrict)
}

func immutableFields(s *scene) {
	sealed := s.create(s.configMap("a", `{immutable: true, data: {k: v}}`))
	s.refused("data", errorOf(s.patch(sealed, types.MergePatchType, `{data: {k: w}}`)), metav1.StatusReasonInvalid)
	s.has(s.merge(sealed, `{metadata: {labels: {k: v}}}`), "metadata.labels.k", "v")

	deployment := s.create(s.deployment())
	s.refused("selector", errorOf(s.patch(deployment, types.MergePatchType,
		`{spec: {selector: {matchLabels: {k: v}}, template: {metadata: {labels: {k: v}}}}}`)), metav1.StatusReasonInvalid)

	claims := func(size string) string {
		return `{spec: {replicas: 0, volumeClaimTemplates: [{metadata: {name: data},
			spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: ` + size + `}}}}]}}`
	}
	statefulSet := with(s.deployment(), claims("1Gi"))
	statefulSet.SetKind("StatefulSet")
	s.refused("claim templates", errorOf(s.patch(s.create(statefulSet), types.MergePatchType, claims("2Gi"))), metav1.StatusReasonInvalid)
}

func badOptions(s *scene) {
	obj := s.configMap("a", "{}")
	s.refused("dry run", errorOf(s.tryCreate(obj, metav1.CreateOptions{DryRun: []string{"Some"}})), metav1.StatusReasonInvalid)
	s.create(obj)
	s.refused("field validation", errorOf(s.update(obj, metav1.UpdateOptions{FieldValidation: "Harsh"})), metav1.StatusReasonInvalid)
	s.refused("apply without a manager", errorOf(s.apply(obj, metav1.PatchOptions{})), metav1.StatusReasonInvalid)
	s.refused("propagation", s.delete(obj, propagation("Sideways")), metav1.StatusReasonInvalid)
}
