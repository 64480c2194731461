package clustertest

import (
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func patchChecks() []check {
	return []check{
		{"a JSON patch applies all operations or none", jsonPatch},
		{"a merge patch merges maps and replaces lists", mergePatch},
		{"a strategic patch merges lists by key", strategicPatch},
		{"a resource version or UID in a patch is a precondition", patchPreconditions},
		{"a malformed patch is refused", malformedPatches},
	}
}

func jsonPatch(s *scene) {
	obj := s.create(s.configMap("a", `{data: {k: v}}`))
	s.has(s.must(s.patch(obj, types.JSONPatchType, `[{op: test, path: /data/k, value: v}, {op: move, from: /data/k, path: /data/l}]`)), "data", `{l: v}`)
	for _, failing := range []string{`{op: test, path: /data/l, value: w}`, `{op: remove, path: /data/absent}`} {
		s.refused(failing, errorOf(s.patch(obj, types.JSONPatchType, `[{op: add, path: /data/m, value: v}, `+failing+`]`)), metav1.StatusReasonInvalid)
	}
	s.has(s.must(s.get(obj)), "data", `{l: v}`)
	s.has(s.must(s.patch(obj, types.JSONPatchType, `[{op: replace, path: /data/absent, value: v}]`)), "data.absent", "v")
}

func containerNames(deployment *object) []string {
	return slices.Sorted(maps.Keys(containersOf(deployment)))
}

func mergePatch(s *scene) {
	obj := s.create(s.configMap("a", `{data: {kept: v, dropped: v}}`))
	s.has(s.merge(obj, `{data: {dropped: null, added: v}}`), "data", `{kept: v, added: v}`)

	patched := s.merge(s.create(s.deployment()), containers(`[{name: side, image: example.invalid/side}]`))
	s.equal("containers", containerNames(patched), []string{"side"})
}

func strategicPatch(s *scene) {
	obj := s.create(s.deployment())
	patched := s.must(s.patch(obj, types.StrategicMergePatchType, containers(`[{name: side, image: example.invalid/side}]`)))
	s.equal("containers after adding", containerNames(patched), []string{"main", "side"})
	patched = s.must(s.patch(obj, types.StrategicMergePatchType, containers(`[{name: main, $patch: delete}]`)))
	s.equal("containers after deleting", containerNames(patched), []string{"side"})
}

func patchPreconditions(s *scene) {
	for i, patchType := range []types.PatchType{types.MergePatchType, types.StrategicMergePatchType, types.ApplyPatchType} {
		obj := s.create(s.configMap(fmt.Sprint("a", i), "{}"))
		conditional := func(field, value string) error {
			return errorOf(s.patch(obj, patchType,
				fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, %s: %q}, data: {k: v}}`, obj.GetName(), field, value)))
		}
		s.succeeds(conditional("resourceVersion", obj.GetResourceVersion()))
		s.refused(string(patchType)+" with a stale version", conditional("resourceVersion", obj.GetResourceVersion()), metav1.StatusReasonConflict)
		s.succeeds(conditional("uid", string(obj.GetUID())))
		s.refused(string(patchType)+" with another UID", conditional("uid", "other"), metav1.StatusReasonInvalid)
	}
	absent := s.configMap("absent", `{metadata: {uid: other}}`)
	s.refused("apply with a UID to no object", errorOf(s.apply(absent, as("alice"))), metav1.StatusReasonConflict)
}

func malformedPatches(s *scene) {
	obj := s.create(s.configMap("a", "{}"))
	for _, patchType := range []types.PatchType{types.JSONPatchType, types.MergePatchType, types.StrategicMergePatchType, types.ApplyPatchType} {
		req := patchRequest(obj, patchType, "{}")
		req.Patch = []byte("{")
		s.refused(string(patchType), errorOf(s.send(req)), metav1.StatusReasonBadRequest)
	}
	s.refused("renaming", errorOf(s.patch(obj, types.MergePatchType, `{metadata: {name: b}}`)), metav1.StatusReasonBadRequest)
	s.refused("unknown type", errorOf(s.patch(obj, "text/plain", "{}")), metav1.StatusReasonUnsupportedMediaType)

	req := patchRequest(obj, types.MergePatchType, "{}")
	req.Subresource = "status"
	s.refused("absent subresource", errorOf(s.send(req)), metav1.StatusReasonNotFound)
}
