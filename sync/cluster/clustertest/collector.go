package clustertest

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func collectorChecks() []check {
	return []check{
		{"background deletion collects dependents", backgroundDeletion},
		{"foreground deletion waits for dependents", foregroundDeletion},
		{"orphaning keeps dependents", orphaning},
		{"only a blocking dependent holds up a foreground deletion", foregroundWithoutBlocking},
		{"foreground deletion waits for the dependents of dependents", foregroundChain},
		{"orphaning does not wait for the owner's finalizers", orphaningByHeldOwner},
		{"a dependent's orphan finalizer keeps its own dependents", orphanFinalizerOfDependent},
		{"a second delete without a policy keeps the first one's", secondDeleteWithoutPolicy},
		{"a second delete in the background stops the wait", secondDeleteInBackground},
		{"a second delete that orphans stops the wait", secondDeleteOrphans},
		{"a second delete in the foreground collects dependents", secondDeleteInForeground},
	}
}

func backgroundDeletion(s *scene) {
	owner, other := s.create(s.configMap("owner", "{}")), s.create(s.configMap("other", "{}"))
	child := s.create(ownedBy(s.configMap("child", "{}"), owner))
	grandchild := s.create(ownedBy(s.configMap("grandchild", "{}"), child))
	shared := s.create(ownedBy(s.configMap("shared", "{}"), owner, other))

	s.succeeds(s.delete(owner, propagation(metav1.DeletePropagationBackground)))
	s.refused("get the owner", errorOf(s.get(owner)), metav1.StatusReasonNotFound)
	s.eventuallyGone(child)
	s.eventuallyGone(grandchild)
	s.eventually("the shared dependent has one owner", func() bool { return len(s.must(s.get(shared)).GetOwnerReferences()) == 1 })
}

// awaitCollector returns once the garbage collector knows of the ConfigMaps created so far. It sees them in order.
func (s *scene) awaitCollector() {
	s.Helper()
	owner := s.create(s.configMap("probe-owner", "{}"))
	probe := s.create(ownedBy(s.configMap("probe", "{}"), owner))
	s.succeeds(s.delete(owner, metav1.DeleteOptions{}))
	s.eventuallyGone(probe)
}

func foregroundDeletion(s *scene) {
	owner := s.create(s.configMap("owner", "{}"))
	child := s.create(ownedBy(s.held("child"), owner))
	s.awaitCollector()

	s.succeeds(s.delete(owner, propagation(metav1.DeletePropagationForeground)))
	s.eventuallyTerminating(child)
	s.equal("finalizers of the owner", s.must(s.get(owner)).GetFinalizers(), []string{metav1.FinalizerDeleteDependents})
	s.merge(child, release)
	s.eventuallyGone(owner)
}

func orphaning(s *scene) {
	owner := s.create(s.configMap("owner", "{}"))
	child := s.create(ownedBy(s.configMap("child", "{}"), owner))
	s.awaitCollector()

	s.succeeds(s.delete(owner, propagation(metav1.DeletePropagationOrphan)))
	s.eventuallyGone(owner)
	s.has(s.must(s.get(child)), "metadata.ownerReferences", "null")
}

func foregroundWithoutBlocking(s *scene) {
	owner := s.create(s.configMap("owner", "{}"))
	child := ownedBy(s.held("child"), owner)
	references := child.GetOwnerReferences()
	references[0].BlockOwnerDeletion = nil
	child.SetOwnerReferences(references)
	s.create(child)
	s.awaitCollector()

	s.succeeds(s.delete(owner, propagation(metav1.DeletePropagationForeground)))
	s.eventuallyGone(owner)
	s.eventuallyTerminating(child)
}

func foregroundChain(s *scene) {
	owner := s.create(s.configMap("owner", "{}"))
	child := s.create(ownedBy(s.configMap("child", "{}"), owner))
	grandchild := s.create(ownedBy(s.held("grandchild"), child))
	s.awaitCollector()

	s.succeeds(s.delete(owner, propagation(metav1.DeletePropagationForeground)))
	s.eventuallyTerminating(grandchild)
	s.hasFinalizers(owner, metav1.FinalizerDeleteDependents)
	s.hasFinalizers(child, metav1.FinalizerDeleteDependents)
	s.hasFinalizers(grandchild, finalizer)
	s.merge(grandchild, release)
	s.eventuallyGone(owner)
}

func orphaningByHeldOwner(s *scene) {
	owner, other := s.create(s.held("owner")), s.create(s.configMap("other", "{}"))
	shared := s.create(ownedBy(s.configMap("shared", "{}"), owner, other))
	s.awaitCollector()

	s.succeeds(s.delete(owner, propagation(metav1.DeletePropagationOrphan)))
	s.eventually("the orphan finalizer is gone", func() bool {
		return slices.Equal(s.must(s.get(owner)).GetFinalizers(), []string{finalizer})
	})
	s.equal("owners left", s.must(s.get(shared)).GetOwnerReferences(), shared.GetOwnerReferences()[1:])
}

func orphanFinalizerOfDependent(s *scene) {
	owner := s.create(s.configMap("owner", "{}"))
	child := s.create(ownedBy(s.configMap("child", `{metadata: {finalizers: [orphan]}}`), owner))
	grandchild := s.create(ownedBy(s.configMap("grandchild", "{}"), child))
	s.awaitCollector()

	s.succeeds(s.delete(owner, propagation(metav1.DeletePropagationBackground)))
	s.eventuallyGone(child)
	s.has(s.must(s.get(grandchild)), "metadata.ownerReferences", "null")
}

// blockInForeground deletes a new owner in the foreground, and returns the dependent whose finalizer holds that up.
func (s *scene) blockInForeground(owner *object) (child *object) {
	s.Helper()
	owner = s.create(owner)
	child = s.create(ownedBy(s.held(owner.GetName()+"-child"), owner))
	s.awaitCollector()
	s.succeeds(s.delete(owner, propagation(metav1.DeletePropagationForeground)))
	s.eventuallyTerminating(child)
	return child
}

func (s *scene) hasFinalizers(obj *object, want ...string) {
	s.Helper()
	s.equal("finalizers of "+obj.GetName(), s.must(s.get(obj)).GetFinalizers(), want)
}

func secondDeleteWithoutPolicy(s *scene) {
	owner := s.configMap("owner", "{}")
	s.blockInForeground(owner)
	s.succeeds(s.delete(owner, metav1.DeleteOptions{}))
	s.hasFinalizers(owner, metav1.FinalizerDeleteDependents)
}

func secondDeleteInBackground(s *scene) {
	owner, heldOwner := s.configMap("owner", "{}"), s.held("held-owner")
	child := s.blockInForeground(owner)
	s.blockInForeground(heldOwner)

	s.succeeds(s.delete(owner, propagation(metav1.DeletePropagationBackground)))
	s.refused("get the owner", errorOf(s.get(owner)), metav1.StatusReasonNotFound)
	s.equal("owners of the dependent", s.must(s.get(child)).GetOwnerReferences(), child.GetOwnerReferences())

	s.succeeds(s.delete(heldOwner, propagation(metav1.DeletePropagationBackground)))
	s.hasFinalizers(heldOwner, finalizer)
}

func secondDeleteOrphans(s *scene) {
	owner := s.configMap("owner", "{}")
	child := s.blockInForeground(owner)

	s.succeeds(s.delete(owner, propagation(metav1.DeletePropagationOrphan)))
	s.eventuallyGone(owner)
	child = s.must(s.get(child))
	s.has(child, "metadata.ownerReferences", "null")
	s.equal("the dependent is still terminating", child.GetDeletionTimestamp() != nil, true)
}

func secondDeleteInForeground(s *scene) {
	owner := s.create(s.held("owner"))
	child := s.create(ownedBy(s.held("child"), owner))
	s.succeeds(s.delete(owner, propagation(metav1.DeletePropagationBackground)))
	s.awaitCollector()
	s.has(s.must(s.get(child)), "metadata.deletionTimestamp", "null")

	s.succeeds(s.delete(owner, propagation(metav1.DeletePropagationForeground)))
	s.eventuallyTerminating(child)
	s.hasFinalizers(owner, finalizer, metav1.FinalizerDeleteDependents)
}
