package fake

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/syncline-io/syncline/sync/cluster"
)

const generatedSuffixLength = 5

// insert stores a new, decoded object, and returns a copy of what it stored.
func (c *Cluster) insert(w write, next *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	k := w.kind
	if err := c.admit(k, next); err != nil {
		return nil, err
	}
	c.stampNew(w, next)
	statusGiven := w.separateStatus(k.empty(), next)
	if err := c.prepare(w, nil, next); err != nil {
		return nil, err
	}
	if err := c.validate(k, nil, next); err != nil {
		return nil, err
	}
	k.fillDefaults(next)
	_, uidTaken := c.store.byUID[next.GetUID()]
	if uidTaken || c.store.get(cluster.KeyOf(next)) != nil {
		return nil, apierrors.NewAlreadyExists(k.resource(), next.GetName())
	}
	if w.dryRun {
		return next, nil
	}
	if !statusGiven {
		next = c.reconcile(k, next)
	}
	c.commit(next)
	return next.DeepCopy(), nil
}

// admit refuses a new object whose namespace is missing or terminating, or whose CRD is terminating.
func (c *Cluster) admit(k *kind, next *unstructured.Unstructured) error {
	if crd := c.store.get(crdKey(k)); crd != nil && terminating(crd) {
		return apierrors.NewForbidden(k.resource(), next.GetName(), errors.New("its CustomResourceDefinition is terminating"))
	}
	if !k.is(namespaced) {
		return nil
	}
	name := next.GetNamespace()
	if err := k.requireNamespace(name); err != nil {
		return err
	}
	namespace := c.store.get(namespaceKey(name))
	if namespace == nil {
		return apierrors.NewNotFound(corev1.Resource("namespaces"), name)
	}
	if !terminating(namespace) {
		return nil
	}
	reason := fmt.Errorf("namespace %s is being terminated and takes no new objects", name)
	err := apierrors.NewForbidden(k.resource(), next.GetName(), reason)
	err.ErrStatus.Details.Causes = []metav1.StatusCause{
		{Type: corev1.NamespaceTerminatingCause, Message: reason.Error(), Field: "metadata.namespace"},
	}
	return err
}

// stampNew sets the metadata that belongs to the server, except what the test has given.
func (c *Cluster) stampNew(w write, next *unstructured.Unstructured) {
	if !w.control {
		for _, name := range []string{"uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"} {
			unstructured.RemoveNestedField(next.Object, "metadata", name)
		}
	}
	next.SetResourceVersion("")
	if next.GetUID() == "" {
		next.SetUID(uuid.NewUUID())
	}
	if next.GetCreationTimestamp().Time.IsZero() {
		next.SetCreationTimestamp(c.now())
	}
	if w.kind.is(hasGeneration) && (!w.control || next.GetGeneration() == 0) {
		next.SetGeneration(1)
	}
	if prefix := next.GetGenerateName(); prefix != "" {
		prefix = prefix[:min(len(prefix), validation.DNS1123LabelMaxLength-generatedSuffixLength)]
		for taken := next.GetName() == ""; taken; taken = c.store.get(cluster.KeyOf(next)) != nil {
			next.SetName(prefix + rand.String(generatedSuffixLength))
		}
	}
}

// replace stores a decoded object in the place of live, and returns a copy of what it stored.
func (c *Cluster) replace(w write, live, next *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	k := w.kind
	if err := requireKey(next, cluster.KeyOf(live)); err != nil {
		return nil, err
	}
	if version := next.GetResourceVersion(); version != "" && version != live.GetResourceVersion() {
		return nil, apierrors.NewConflict(k.resource(), live.GetName(),
			errors.New("the object has been modified; read it again and retry"))
	}
	if w.subresource == statusSubresource {
		next = onlyStatusChanged(live, next)
	}
	inheritMetadata(live, next)
	statusGiven := w.separateStatus(live, next)
	if err := c.prepare(w, live, next); err != nil {
		return nil, err
	}
	changed := specChanged(k, live, next)
	if changed && k.is(hasGeneration) {
		next.SetGeneration(live.GetGeneration() + 1)
	}
	if err := c.validate(k, live, next); err != nil {
		return nil, err
	}
	if sameObject(live, next) {
		return live.DeepCopy(), nil
	}
	if w.dryRun {
		return next, nil
	}
	if changed && !statusGiven {
		next = c.reconcile(k, next)
	}
	c.commit(next)
	c.settle(cluster.KeyOf(next))
	c.settleOwners(live)
	return next.DeepCopy(), nil
}

func requireKey(obj *unstructured.Unstructured, key cluster.Key) error {
	if got := cluster.KeyOf(obj); got != key {
		return apierrors.NewBadRequest(fmt.Sprintf("the object is %s, but the request is for %s", got, key))
	}
	return nil
}

func onlyStatusChanged(live, next *unstructured.Unstructured) *unstructured.Unstructured {
	result := live.DeepCopy()
	copyStatus(next, result)
	result.SetManagedFields(next.GetManagedFields())
	result.SetUID(next.GetUID())
	return result
}

// inheritMetadata restores what a client cannot change. A wrong UID or a new deletion time is left for validation.
func inheritMetadata(live, next *unstructured.Unstructured) {
	next.SetUID(cmp.Or(next.GetUID(), live.GetUID()))
	next.SetResourceVersion(live.GetResourceVersion())
	next.SetCreationTimestamp(live.GetCreationTimestamp())
	next.SetGeneration(live.GetGeneration())
	if terminating(live) {
		next.SetDeletionTimestamp(live.GetDeletionTimestamp())
		next.SetDeletionGracePeriodSeconds(live.GetDeletionGracePeriodSeconds())
	}
}

// separateStatus undoes a change of status that the write may not make, and reports whether one remains.
func (w write) separateStatus(live, next *unstructured.Unstructured) (given bool) {
	if reflect.DeepEqual(live.Object["status"], next.Object["status"]) {
		return false
	}
	if !w.kind.is(hasStatus) || w.subresource == statusSubresource {
		return true
	}
	status := next.Object["status"]
	copyStatus(live, next)
	if w.control {
		next.Object = w.withStatus(next, status).Object
	}
	return w.control
}

func copyStatus(from, to *unstructured.Unstructured) {
	setOrDelete(to.Object, "status", runtime.DeepCopyJSONValue(from.Object["status"]))
}

func setOrDelete(content map[string]any, name string, value any) {
	if value == nil {
		delete(content, name)
		return
	}
	content[name] = value
}

// specChanged reports whether a controller has something new to act on.
func specChanged(k *kind, live, next *unstructured.Unstructured) bool {
	// A Deployment hands its annotations down to its ReplicaSets, so the server counts a change to them as a new generation.
	if k.gvk.GroupKind() == deploymentKind && !maps.Equal(live.GetAnnotations(), next.GetAnnotations()) {
		return true
	}
	ignored := []string{"metadata"}
	if k.is(hasStatus) {
		ignored = append(ignored, "status")
	}
	return !reflect.DeepEqual(without(live.Object, ignored...), without(next.Object, ignored...))
}

// without returns a shallow copy that lacks the named fields.
func without(content map[string]any, names ...string) map[string]any {
	rest := maps.Clone(content)
	for _, name := range names {
		delete(rest, name)
	}
	return rest
}

// commit takes ownership of next and stores it.
func (c *Cluster) commit(next *unstructured.Unstructured) {
	before := c.store.get(cluster.KeyOf(next))
	c.store.put(next)
	if twin := c.twinOf(next); twin != nil {
		c.store.put(twin)
	}
	if next.GroupVersionKind().GroupKind() == crdKind {
		crd := readCRD(next)
		c.kinds.define(crd.groupKind(), crd.kinds())
		c.endUnservedWatches()
		if before != nil && !reflect.DeepEqual(before.Object["spec"], next.Object["spec"]) {
			c.endWatches(func(k *kind) bool { return k.gvk.GroupKind() == crd.groupKind() })
		}
	}
}
