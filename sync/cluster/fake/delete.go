package fake

import (
	"context"
	"errors"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/syncline-io/syncline/sync/cluster"
)

// Delete implements [cluster.Cluster]. Before it returns, dependents are collected or orphaned, and the content
// of a namespace or the objects of a CRD are deleted.
func (c *Cluster) Delete(ctx context.Context, req cluster.DeleteRequest) error {
	_, err := c.deleteOne(ctx, req)
	return err
}

// deleteOne deletes an object, and returns it if it is still terminating afterwards.
func (c *Cluster) deleteOne(ctx context.Context, req cluster.DeleteRequest) (*unstructured.Unstructured, error) {
	logged := Request{Verb: VerbDelete, Key: keyFor(req.GVK, req.Namespace, req.Name), DryRun: len(req.Options.DryRun) > 0}
	return serve(ctx, c, logged, func() (*unstructured.Unstructured, error) {
		k, err := c.kinds.reach(req.GVK)
		if err != nil {
			return nil, err
		}
		if errs := metavalidation.ValidateDeleteOptions(&req.Options); len(errs) > 0 {
			return nil, invalidOptions("DeleteOptions", errs)
		}
		live, err := c.existing(k, req.Namespace, req.Name)
		if err != nil {
			return nil, err
		}
		if err := c.delete(live, req.Options); err != nil {
			return nil, err
		}
		if remaining := c.store.get(cluster.KeyOf(live)); remaining != nil && terminating(remaining) {
			return k.present(remaining), nil
		}
		return nil, nil
	})
}

// deleteAll deletes what a list selects, as one request, and returns that list.
func (c *Cluster) deleteAll(ctx context.Context, req cluster.ListRequest, options metav1.DeleteOptions) (*unstructured.UnstructuredList, error) {
	logged := Request{
		Verb:          VerbDeleteCollection,
		Key:           keyFor(req.GVK, req.Namespace, ""),
		DryRun:        len(options.DryRun) > 0,
		LabelSelector: req.Options.LabelSelector,
	}
	return serve(ctx, c, logged, func() (*unstructured.UnstructuredList, error) {
		if errs := metavalidation.ValidateDeleteOptions(&options); len(errs) > 0 {
			return nil, invalidOptions("DeleteOptions", errs)
		}
		list, err := c.list(req)
		if err != nil {
			return nil, err
		}
		for i := range list.Items {
			// The object may have been deleted with an owner that came earlier in the list.
			if live := c.lookup(cluster.KeyOf(&list.Items[i])); live != nil {
				if err := c.delete(live, options); err != nil {
					return nil, err
				}
			}
		}
		return list, nil
	})
}

func (c *Cluster) delete(live *unstructured.Unstructured, options metav1.DeleteOptions) error {
	k, key := c.kinds.of(live), cluster.KeyOf(live)
	permanent := []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic}
	if key.GroupKind() == namespaceKind && slices.Contains(permanent, key.Name) {
		return apierrors.NewForbidden(k.resource(), key.Name, errors.New("this namespace is permanent"))
	}
	wanted := ptr.Deref(options.Preconditions, metav1.Preconditions{})
	if wanted.UID != nil && *wanted.UID != live.GetUID() {
		return preconditionFailed(k, key.Name, "UID", string(*wanted.UID), string(live.GetUID()))
	}
	if wanted.ResourceVersion != nil && *wanted.ResourceVersion != live.GetResourceVersion() {
		return preconditionFailed(k, key.Name, "resourceVersion", *wanted.ResourceVersion, live.GetResourceVersion())
	}
	// Only the first request to delete a namespace chooses the policy. For other kinds, the last one does.
	if len(options.DryRun) == 0 && (key.GroupKind() != namespaceKind || !terminating(live)) {
		c.terminate(key, ptr.Deref(options.PropagationPolicy, defaultPropagation(live)))
	}
	return nil
}

// defaultPropagation returns the policy of a request that names none.
func defaultPropagation(live *unstructured.Unstructured) metav1.DeletionPropagation {
	if gk := live.GroupVersionKind().GroupKind().String(); gk == "Job.batch" || gk == "ReplicationController" {
		return propagationByFinalizer(live, metav1.DeletePropagationOrphan)
	}
	return propagationByFinalizer(live, metav1.DeletePropagationBackground)
}

// propagationByFinalizer returns the policy that an object's finalizers ask for, or fallback.
func propagationByFinalizer(live *unstructured.Unstructured, fallback metav1.DeletionPropagation) metav1.DeletionPropagation {
	switch finalizers := live.GetFinalizers(); {
	case slices.Contains(finalizers, metav1.FinalizerDeleteDependents):
		return metav1.DeletePropagationForeground
	case slices.Contains(finalizers, metav1.FinalizerOrphanDependents):
		return metav1.DeletePropagationOrphan
	}
	return fallback
}

// terminate starts an object's deletion, and takes it as far as finalizers allow.
func (c *Cluster) terminate(key cluster.Key, policy metav1.DeletionPropagation) {
	live := c.store.get(key)
	if live == nil {
		return
	}
	if policy == metav1.DeletePropagationOrphan {
		for _, dependent := range c.store.byOwner.sorted(live.GetUID()) {
			c.disown(dependent, live.GetUID())
		}
	}
	next := c.markedForDeletion(c.store.get(key), policy)
	contents := c.contents(next)
	if len(next.GetFinalizers()) == 0 && len(contents) == 0 {
		c.erase(next)
		return
	}
	if policy == metav1.DeletePropagationOrphan && len(next.GetFinalizers()) > 0 { // let a watch see the orphan finalizer
		orphaning := next.DeepCopy()
		setFinalizer(orphaning, metav1.FinalizerOrphanDependents, true)
		c.commit(orphaning)
	} else if sameObject(live, next) {
		return
	}
	c.commit(next)
	for _, inside := range slices.SortedFunc(maps.Keys(contents), cluster.Key.Compare) {
		c.collect(inside, metav1.DeletePropagationBackground)
	}
	if policy == metav1.DeletePropagationForeground {
		c.collectDependents(live.GetUID(), policy)
	}
	c.settle(key)
}

// collect deletes an object on behalf of a controller, which leaves alone a deletion that is under way.
func (c *Cluster) collect(key cluster.Key, policy metav1.DeletionPropagation) {
	if live := c.store.get(key); live != nil && !terminating(live) {
		c.terminate(key, policy)
	}
}

func (c *Cluster) markedForDeletion(live *unstructured.Unstructured, policy metav1.DeletionPropagation) *unstructured.Unstructured {
	next := live.DeepCopy()
	setFinalizer(next, metav1.FinalizerOrphanDependents, false)
	setFinalizer(next, metav1.FinalizerDeleteDependents, policy == metav1.DeletePropagationForeground)
	if terminating(live) {
		return next
	}
	next.SetDeletionTimestamp(new(c.now()))
	next.SetDeletionGracePeriodSeconds(new(int64(0)))
	if generation := next.GetGeneration(); generation > 0 {
		next.SetGeneration(generation + 1)
	}
	if gk := next.GroupVersionKind().GroupKind(); gk == namespaceKind || gk == crdKind {
		return c.reconcile(c.kinds.of(next), next)
	}
	return next
}

// contents returns the objects that cannot outlive a namespace or a CRD.
func (c *Cluster) contents(obj *unstructured.Unstructured) sets.Set[cluster.Key] {
	switch obj.GroupVersionKind().GroupKind() {
	case namespaceKind:
		return c.store.byNamespace[obj.GetName()]
	case crdKind:
		return c.store.byKind[definedKind(obj)]
	}
	return nil
}

// settle finishes an object's deletion, if one is under way and no finalizer, dependent or content blocks it any more.
func (c *Cluster) settle(key cluster.Key) {
	live := c.store.get(key)
	if live == nil || !terminating(live) {
		return
	}
	if awaitsDependents(live) && !c.blocked(live.GetUID()) {
		live = live.DeepCopy()
		setFinalizer(live, metav1.FinalizerDeleteDependents, false)
		c.commit(live)
	}
	if len(live.GetFinalizers()) == 0 && len(c.contents(live)) == 0 {
		c.erase(live)
	}
}

func (c *Cluster) settleOwners(obj *unstructured.Unstructured) {
	for _, owner := range obj.GetOwnerReferences() {
		c.settle(c.store.byUID[owner.UID])
	}
}

// erase removes an object from the store, and moves on the deletions that waited for it.
func (c *Cluster) erase(obj *unstructured.Unstructured) {
	key, definedBy := cluster.KeyOf(obj), crdKey(c.kinds.of(obj))
	c.store.remove(key)
	if twin := c.twinOf(obj); twin != nil {
		c.store.remove(cluster.KeyOf(twin))
	}
	if key.GroupKind() == crdKind {
		c.kinds.define(definedKind(obj), nil)
		c.endUnservedWatches()
	}
	c.collectDependents(obj.GetUID(), metav1.DeletePropagationBackground)
	c.settleOwners(obj)
	c.settle(namespaceKey(key.Namespace))
	c.settle(definedBy)
}

// collectDependents deletes the dependents of an owner that is being deleted. Those with another owner only lose the
// reference. As the garbage collector does, it passes the foreground policy on only to those that have dependents themselves.
func (c *Cluster) collectDependents(owner types.UID, policy metav1.DeletionPropagation) {
	isAnother := func(reference metav1.OwnerReference) bool { return reference.UID != owner && c.staying(reference) }
	for _, key := range c.store.byOwner.sorted(owner) {
		dependent := c.store.get(key)
		switch {
		case dependent == nil:
		case slices.ContainsFunc(dependent.GetOwnerReferences(), isAnother):
			c.disown(key, owner)
		case policy == metav1.DeletePropagationForeground && len(c.store.byOwner[dependent.GetUID()]) > 0:
			c.collect(key, policy)
		default:
			c.collect(key, propagationByFinalizer(dependent, metav1.DeletePropagationBackground))
		}
	}
}

func (c *Cluster) staying(reference metav1.OwnerReference) bool {
	owner := c.store.get(c.store.byUID[reference.UID])
	return owner != nil && !awaitsDependents(owner)
}

func (c *Cluster) blocked(owner types.UID) bool {
	for key := range c.store.byOwner[owner] {
		for _, reference := range c.store.get(key).GetOwnerReferences() {
			if reference.UID == owner && ptr.Deref(reference.BlockOwnerDeletion, false) {
				return true
			}
		}
	}
	return false
}

func (c *Cluster) disown(key cluster.Key, owner types.UID) {
	live := c.store.get(key)
	next := live.DeepCopy()
	next.SetOwnerReferences(nilIfEmpty(slices.DeleteFunc(next.GetOwnerReferences(), func(reference metav1.OwnerReference) bool {
		return reference.UID == owner
	})))
	c.commit(c.controllerWrite(c.kinds.of(live)).track(live, next))
}

func terminating(obj *unstructured.Unstructured) bool {
	return obj.GetDeletionTimestamp() != nil
}

func awaitsDependents(obj *unstructured.Unstructured) bool {
	return terminating(obj) && slices.Contains(obj.GetFinalizers(), metav1.FinalizerDeleteDependents)
}

func setFinalizer(obj *unstructured.Unstructured, name string, present bool) {
	finalizers := obj.GetFinalizers()
	if !present {
		finalizers = slices.DeleteFunc(finalizers, func(other string) bool { return other == name })
	} else if !slices.Contains(finalizers, name) {
		finalizers = append(finalizers, name)
	}
	obj.SetFinalizers(nilIfEmpty(finalizers))
}

func nilIfEmpty[T any](items []T) []T {
	if len(items) == 0 {
		return nil
	}
	return items
}

func namespaceKey(name string) cluster.Key {
	return cluster.Key{Kind: namespaceKind.Kind, Name: name}
}
