package clustertest

import (
	"fmt"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

func objectChecks() []check {
	return []check{
		{"create sets the server's metadata", createSetsMetadata},
		{"a missing object is not found", missingObject},
		{"objects belong to the caller", objectsAreNotShared},
		{"the namespace of a cluster-scoped object is ignored", clusterScope},
		{"generated names differ", generatedNames},
		{"update needs the current resource version and UID", updatePreconditions},
		{"a write that changes nothing keeps the resource version", noOpWrites},
		{"generation counts changes to the spec", generation},
		{"a dry run stores nothing", dryRuns},
		{"built-in kinds are stored in canonical form", canonicalForm},
		{"concurrent writes are all kept", concurrentWrites},
	}
}

func createSetsMetadata(s *scene) {
	given := s.configMap("a", `{metadata: {uid: mine}, data: {k: v}}`)
	created := s.create(given)
	if uid := created.GetUID(); uid == "" || uid == "mine" || created.GetResourceVersion() == "" || created.GetCreationTimestamp().Time.IsZero() {
		s.Errorf("got metadata %v, want a new UID, a resource version and a creation time", created.Object["metadata"])
	}
	s.equal("managers", managersOf(created), []string{manager + " Update"})
	s.equal("object read back", s.must(s.get(given)), created)
	s.refused("second create", errorOf(s.tryCreate(given, metav1.CreateOptions{})), metav1.StatusReasonAlreadyExists)
	s.refused("create with a resource version", errorOf(s.tryCreate(with(created, `{metadata: {name: b}}`), metav1.CreateOptions{})),
		metav1.StatusReasonInternalError)

	s.succeeds(s.delete(given, metav1.DeleteOptions{}))
	if s.create(given).GetUID() == created.GetUID() {
		s.Error("a recreated object has the UID of its predecessor")
	}
}

func missingObject(s *scene) {
	obj := s.configMap("a", "{}")
	for verb, err := range map[string]error{
		"get":    errorOf(s.get(obj)),
		"update": errorOf(s.update(obj, metav1.UpdateOptions{})),
		"patch":  errorOf(s.patch(obj, types.MergePatchType, "{}")),
		"delete": s.delete(obj, metav1.DeleteOptions{}),
	} {
		s.refused(verb, err, metav1.StatusReasonNotFound)
		s.equal(verb+" reads as an unserved kind", meta.IsNoMatchError(err), false)
	}
}

func objectsAreNotShared(s *scene) {
	given := s.secret("a", `{metadata: {labels: {k: v}}}`)
	before := given.DeepCopy()
	for _, call := range []func() *object{
		func() *object { return s.create(given) },
		func() *object { return s.must(s.update(given, metav1.UpdateOptions{})) },
		func() *object { return s.merge(given, `{data: {k: dg==}}`) },
		func() *object { return s.must(s.get(given)) },
		func() *object { return &s.list(s.secrets(metav1.ListOptions{})).Items[0] },
	} {
		call().SetLabels(map[string]string{"k": "changed"})
		s.equal("the object given", given, before)
		s.has(s.must(s.get(given)), "metadata.labels", `{k: v}`)
	}
}

func clusterScope(s *scene) {
	role := manifest(schema.FromAPIVersionAndKind("rbac.authorization.k8s.io/v1", "ClusterRole"), s.namespace, uniqueName()+":Reader", "{}")
	for verb, got := range map[string]*object{
		"create": s.create(role),
		"get":    s.must(s.get(role)),
		"update": s.must(s.update(role, metav1.UpdateOptions{})),
		"apply":  s.must(s.apply(role, as("alice"))),
	} {
		s.equal("namespace after "+verb, got.GetNamespace(), "")
	}
	s.equal("namespace of the object given", role.GetNamespace(), s.namespace)
	req := s.secrets(metav1.ListOptions{FieldSelector: "metadata.name=" + role.GetName()})
	req.GVK = role.GroupVersionKind()
	s.equal("list", namesOf(s.list(req)), []string{role.GetName()})
	s.succeeds(s.delete(role, metav1.DeleteOptions{}))
}

func generatedNames(s *scene) {
	given := s.configMap("", `{metadata: {generateName: run-}}`)
	first, second := s.create(given).GetName(), s.create(given).GetName()
	if first == second || !strings.HasPrefix(first, "run-") {
		s.Errorf("got %q and %q, want two names that start with run-", first, second)
	}
	given.SetGenerateName(strings.Repeat("x", 100))
	s.equal("length of a name from a long prefix", len(s.create(given).GetName()), 63)
}

func updatePreconditions(s *scene) {
	var options metav1.UpdateOptions
	first := s.create(s.configMap("a", `{data: {old: v}}`))
	second := s.must(s.update(with(first, `{data: {old: null, new: v}}`), options))
	s.has(second, "data", `{new: v}`)
	s.refused("stale version", errorOf(s.update(first, options)), metav1.StatusReasonConflict)
	s.refused("another UID", errorOf(s.update(with(second, `{metadata: {uid: other}}`), options)), metav1.StatusReasonConflict)

	unconditional := s.must(s.update(s.configMap("a", `{data: {last: v}}`), options))
	s.has(unconditional, "data", `{last: v}`)
	s.equal("UID", unconditional.GetUID(), first.GetUID())
	s.equal("creation time", unconditional.GetCreationTimestamp(), first.GetCreationTimestamp())
}

func noOpWrites(s *scene) {
	given := s.configMap("a", `{data: {k: v}}`)
	stored := s.must(s.apply(given, as("alice")))
	for verb, got := range map[string]*object{
		"update":          s.must(s.update(stored, metav1.UpdateOptions{})),
		"merge patch":     s.merge(given, `{data: {k: v}, metadata: {labels: {}}}`),
		"strategic patch": s.must(s.patch(given, types.StrategicMergePatchType, `{data: {k: v}}`)),
		"apply":           s.must(s.apply(given, as("alice"))),
	} {
		s.equal("object after "+verb, got, stored)
	}
}

func generation(s *scene) {
	deployment := s.create(s.deployment())
	s.has(deployment, "metadata.generation", "1")
	s.has(s.merge(deployment, `{metadata: {labels: {k: v}, generation: 9}}`), "metadata.generation", "1")
	s.has(s.merge(deployment, `{spec: {minReadySeconds: 3}}`), "metadata.generation", "2")
	s.has(s.merge(deployment, `{metadata: {annotations: {k: v}}}`), "metadata.generation", "3")
	s.has(s.merge(deployment, `{status: {collisionCount: 7}}`), "status.collisionCount", "null")
	s.has(s.create(s.configMap("a", "{}")), "metadata.generation", "null")
}

func dryRuns(s *scene) {
	absent := s.configMap("absent", `{data: {k: v}}`)
	applyOptions := metav1.PatchOptions{FieldManager: manager, DryRun: dryRun()}
	s.has(s.must(s.tryCreate(absent, metav1.CreateOptions{DryRun: dryRun()})), "data.k", "v")
	s.has(s.must(s.apply(absent, applyOptions)), "data.k", "v")
	s.refused("get", errorOf(s.get(absent)), metav1.StatusReasonNotFound)

	given := s.configMap("a", "{}")
	stored := s.create(given)
	patch := patchRequest(given, types.MergePatchType, `{data: {k: v}}`)
	patch.Options.DryRun = dryRun()
	for _, got := range []*object{
		s.must(s.update(with(stored, `{data: {k: v}}`), metav1.UpdateOptions{DryRun: dryRun()})),
		s.must(s.send(patch)),
		s.must(s.apply(with(given, `{data: {k: v}}`), applyOptions)),
	} {
		s.has(got, "data.k", "v")
		s.equal("resource version", got.GetResourceVersion(), stored.GetResourceVersion())
	}
	s.succeeds(s.delete(given, metav1.DeleteOptions{DryRun: dryRun()}))
	s.refused("create", errorOf(s.tryCreate(given, metav1.CreateOptions{DryRun: dryRun()})), metav1.StatusReasonAlreadyExists)
	s.equal("stored object", s.must(s.get(given)), stored)
}

func canonicalForm(s *scene) {
	deployment := s.create(with(s.deployment(),
		containers(`[{name: main, image: example.invalid/main, args: [], resources: {limits: {cpu: 1000m, memory: 1000M}, requests: {cpu: 0.1}}}]`)))
	container := containersOf(deployment)["main"]
	s.has(container, "resources", `{limits: {cpu: "1", memory: 1G}, requests: {cpu: 100m}}`)
	s.has(container, "args", "null")

	secret := s.create(s.secret("a", `{data: {both: b2xk, kept: b2xk}, stringData: {both: new}}`))
	s.has(secret, "data", `{both: bmV3, kept: b2xk}`)
	s.has(secret, "stringData", "null")
	s.has(s.must(s.apply(s.secret("b", `{stringData: {k: new}}`), as("alice"))), "data", `{k: bmV3}`)
}

func concurrentWrites(s *scene) {
	const writers = 8
	obj := s.create(s.configMap("a", "{}"))
	var group sync.WaitGroup
	for i := range writers {
		group.Go(func() {
			if _, err := s.patch(obj, types.MergePatchType, fmt.Sprintf(`{metadata: {labels: {k%d: v}}}`, i)); err != nil {
				s.Error(err)
			}
		})
	}
	group.Wait()
	s.equal("labels", len(s.must(s.get(obj)).GetLabels()), writers)
}
