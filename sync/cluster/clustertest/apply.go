package clustertest

import (
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func applyChecks() []check {
	return []check{
		{"a field goes when its last manager drops it", applyRemovesOwnFields},
		{"another manager's field conflicts unless forced", applyConflicts},
		{"a resourceVersion counts only if the object exists", applyWithResourceVersion},
		{"other writes take ownership too", writesTakeOwnership},
		{"managers share a list by key", applyMergesLists},
		{"managed fields can be rewritten", managedFieldsRewritten},
	}
}

func applyRemovesOwnFields(s *scene) {
	created := s.must(s.apply(s.configMap("a", `{data: {own: v, shared: v}}`), as("alice")))
	s.equal("managers", managersOf(created), []string{"alice Apply"})
	s.must(s.apply(s.configMap("a", `{data: {shared: v, foreign: v}}`), as("bob")))
	s.has(s.must(s.apply(s.configMap("a", "{}"), as("alice"))), "data", `{shared: v, foreign: v}`)
	s.has(s.must(s.apply(s.configMap("a", "{}"), as("bob"))), "data", "null")
}

func applyConflicts(s *scene) {
	s.must(s.apply(s.configMap("a", `{data: {k: v}}`), as("alice")))
	rival := s.configMap("a", `{data: {k: w}}`)
	_, err := s.apply(rival, as("bob"))
	s.refused("unforced", err, metav1.StatusReasonConflict)
	cause, _ := apierrors.StatusCause(err, metav1.CauseTypeFieldManagerConflict)
	s.equal("field in conflict", cause.Field, ".data.k")

	forced := s.must(s.apply(rival, metav1.PatchOptions{FieldManager: "bob", Force: new(true)}))
	s.has(forced, "data.k", "w")
	s.equal("managers", managersOf(forced), []string{"bob Apply"})
}

func applyWithResourceVersion(s *scene) {
	given := s.configMap("a", `{metadata: {resourceVersion: "9223372036854775807"}, data: {k: v}}`)
	s.has(s.must(s.apply(given, as("alice"))), "data.k", "v")
	s.refused("a second apply", errorOf(s.apply(given, as("alice"))), metav1.StatusReasonConflict)
}

func writesTakeOwnership(s *scene) {
	given := s.configMap("a", `{data: {patched: v, updated: v}}`)
	s.must(s.apply(given, as("alice")))
	patched := s.merge(given, `{data: {patched: w}}`)
	updated := s.must(s.update(with(patched, `{data: {updated: w}}`), metav1.UpdateOptions{FieldManager: "bob"}))
	s.equal("managers", managersOf(updated), []string{"bob Update", manager + " Update"})
	s.refused("apply", errorOf(s.apply(given, as("alice"))), metav1.StatusReasonConflict)
}

func applyMergesLists(s *scene) {
	s.must(s.apply(s.deployment(), as("alice")))
	sidecar := with(with(s.deployment(), `{spec: null}`), containers(`[{name: side, image: example.invalid/side}]`))
	s.must(s.apply(sidecar, as("bob")))
	s.equal("containers", containerNames(s.must(s.apply(s.deployment(), as("alice")))), []string{"main", "side"})
	s.equal("containers left", containerNames(s.must(s.apply(with(sidecar, `{spec: null}`), as("bob")))), []string{"main"})
}

func managedFieldsRewritten(s *scene) {
	obj := s.create(s.configMap("a", `{data: {k: v}}`))
	s.refused("apply with managed fields", errorOf(s.apply(obj, as("alice"))), metav1.StatusReasonBadRequest)

	handed := s.must(s.patch(obj, types.JSONPatchType, `[{op: replace, path: /metadata/managedFields/0/manager, value: alice}]`))
	s.equal("managers after renaming", managersOf(handed), []string{"alice Update"})
	s.has(s.merge(obj, `{metadata: {managedFields: [{}]}}`), "metadata.managedFields", "null")

	applied := s.must(s.apply(s.configMap("a", `{data: {l: v}}`), as("bob")))
	s.equal("managers after applying", managersOf(applied), []string{"before-first-apply Update", "bob Apply"})
}
