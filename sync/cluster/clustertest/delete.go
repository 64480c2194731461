package clustertest

import (
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const release = `{metadata: {finalizers: null}}`

func deleteChecks() []check {
	return []check{
		{"preconditions must hold", deletePreconditions},
		{"finalizers keep an object", finalizers},
		{"a namespace must exist", namespaceMustExist},
		{"a namespace takes its content along", namespaceDeletion},
	}
}

func propagation(policy metav1.DeletionPropagation) metav1.DeleteOptions {
	return metav1.DeleteOptions{PropagationPolicy: &policy}
}

func deletePreconditions(s *scene) {
	stale := s.create(s.configMap("a", "{}"))
	obj := s.merge(stale, `{data: {k: v}}`)
	s.refused("another UID", s.delete(obj, *metav1.NewPreconditionDeleteOptions("other")), metav1.StatusReasonConflict)
	s.refused("stale version", s.delete(obj, *metav1.NewRVDeletionPrecondition(stale.GetResourceVersion())), metav1.StatusReasonConflict)
	current := &metav1.Preconditions{UID: new(obj.GetUID()), ResourceVersion: new(obj.GetResourceVersion())}
	s.succeeds(s.delete(obj, metav1.DeleteOptions{Preconditions: current}))
	s.refused("get", errorOf(s.get(obj)), metav1.StatusReasonNotFound)
}

func finalizers(s *scene) {
	obj := s.create(s.held("a"))
	s.succeeds(s.delete(obj, metav1.DeleteOptions{}))
	terminating := s.must(s.get(obj))
	s.equal("has a deletion time", terminating.GetDeletionTimestamp() != nil, true)

	s.succeeds(s.delete(obj, metav1.DeleteOptions{}))
	s.equal("after a second delete", s.must(s.get(obj)), terminating)
	s.equal("after an attempt to revive it", s.merge(obj, `{metadata: {deletionTimestamp: null}}`).GetDeletionTimestamp(), terminating.GetDeletionTimestamp())
	s.refused("create", errorOf(s.tryCreate(s.held("a"), metav1.CreateOptions{})), metav1.StatusReasonAlreadyExists)
	s.refused("a new finalizer", errorOf(s.patch(obj, types.MergePatchType, `{metadata: {finalizers: [example.com/new]}}`)), metav1.StatusReasonInvalid)

	s.merge(obj, release)
	s.refused("get", errorOf(s.get(obj)), metav1.StatusReasonNotFound)
}

func namespaceMustExist(s *scene) {
	homeless := manifest(configMapKind, uniqueName(), "a", "{}")
	s.refused("create", errorOf(s.tryCreate(homeless, metav1.CreateOptions{})), metav1.StatusReasonNotFound)
	s.refused("dry run", errorOf(s.tryCreate(homeless, metav1.CreateOptions{DryRun: dryRun()})), metav1.StatusReasonNotFound)
	s.refused("apply", errorOf(s.apply(homeless, as("alice"))), metav1.StatusReasonNotFound)
	for _, name := range []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease} {
		s.has(s.must(s.get(with(newNamespace(), `{metadata: {name: `+name+`}}`))), "status.phase", "Active")
	}
}

func namespaceDeletion(s *scene) {
	namespace := with(newNamespace(), `{metadata: {name: `+s.namespace+`}}`)
	plain, held := s.create(s.configMap("plain", "{}")), s.create(s.held("held"))
	s.succeeds(s.delete(namespace, metav1.DeleteOptions{}))
	s.eventuallyGone(plain)
	s.eventuallyTerminating(held)
	s.has(s.must(s.get(namespace)), "status.phase", "Terminating")
	s.succeeds(s.delete(namespace, propagation(metav1.DeletePropagationForeground)))
	s.has(s.must(s.get(namespace)), "metadata.finalizers", "null")

	_, err := s.tryCreate(s.configMap("late", "{}"), metav1.CreateOptions{})
	s.refused("create", err, metav1.StatusReasonForbidden)
	s.equal("the refusal names its cause", apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause), true)
	s.merge(held, release)
	s.eventuallyGone(namespace)
}
