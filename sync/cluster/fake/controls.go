package fake

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync/cluster"
)

// Add creates typed or unstructured objects, in order, under the field manager "someone-else". It stops at the
// first that is refused, also for an unknown field.
//
// Unlike Create, it keeps a given UID, generation, creation and deletion time, and status. The status stays until
// the object's spec or generation changes, or it is held, failed or released.
func (c *Cluster) Add(objs ...runtime.Object) error {
	for _, obj := range objs {
		seed, err := c.toUnstructured(obj)
		if err != nil {
			return err
		}
		if err := c.add(seed); err != nil {
			return fmt.Errorf("add %s: %w", cluster.KeyOf(seed), err)
		}
	}
	return nil
}

func (c *Cluster) add(seed *unstructured.Unstructured) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	k, err := c.kinds.find(seed.GroupVersionKind())
	if err != nil {
		return err
	}
	_, err = c.create(c.controlWrite(k, seedManager), seed)
	return err
}

func (c *Cluster) toUnstructured(obj runtime.Object) (*unstructured.Unstructured, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err != nil {
		return nil, fmt.Errorf("add %T: %w", obj, err)
	}
	gvk, err := c.kindOf(obj)
	if err != nil {
		return nil, fmt.Errorf("add %T: %w", obj, err)
	}
	converted := &unstructured.Unstructured{Object: content}
	if converted.GetKind() == "" {
		converted.SetGroupVersionKind(gvk)
	}
	return converted, nil
}

// Object returns a copy of an object, in the version in which it was last written, or nil if there is none.
func (c *Cluster) Object(key cluster.Key) *unstructured.Unstructured {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.mustBePossible(key)
	return c.lookup(key)
}

// mustBePossible panics for a key that lacks its group or namespace, so that a mistake in a test does not look like an
// object that is absent or healthy.
func (c *Cluster) mustBePossible(key cluster.Key) {
	versions := c.kinds.versions[key.GroupKind()]
	if len(versions) > 0 && key.Namespace == "" && versions[0].key("any", key.Name).Namespace != "" {
		panic(fmt.Sprintf("fake: the key %s needs a namespace", key))
	}
	for kind := range c.kinds.versions {
		if len(versions) == 0 && key.Group == "" && kind.Kind == key.Kind {
			panic(fmt.Sprintf("fake: the key %s needs its group, such as %q", key, kind.Group))
		}
	}
}

func (c *Cluster) lookup(key cluster.Key) *unstructured.Unstructured {
	stored := c.store.get(c.kinds.scope(key))
	if stored == nil {
		return nil
	}
	return c.kinds.of(stored).present(stored)
}

// Edit changes an object as the given field manager, who comes to own the fields that change. It may change
// finalizers and status too; a status so written stays as with [Cluster.Add].
//
// edit runs with no lock held, and runs again if the object changed meanwhile.
func (c *Cluster) Edit(key cluster.Key, manager string, edit func(*unstructured.Unstructured)) error {
	for {
		obj := c.Object(key)
		if obj == nil {
			return missing(key)
		}
		read := obj.GetResourceVersion()
		edit(obj)
		done, err := c.replaceIfUnchanged(key, read, obj, cmp.Or(manager, seedManager))
		if err != nil {
			return fmt.Errorf("edit %s: %w", key, err)
		}
		if done {
			return nil
		}
	}
}

func (c *Cluster) replaceIfUnchanged(key cluster.Key, read string, obj *unstructured.Unstructured, manager string) (bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	live := c.lookup(key)
	if live == nil || live.GetResourceVersion() != read {
		return false, nil
	}
	w := c.controlWrite(c.kinds.of(live), manager)
	next, err := w.kind.decode(obj.Object, w.strict)
	if err != nil {
		return false, apierrors.NewBadRequest(err.Error())
	}
	_, err = c.replace(w, live, w.track(live, next))
	return true, err
}

// Remove deletes an object as someone else would, with its dependents. Finalizers keep it until they are removed.
func (c *Cluster) Remove(key cluster.Key) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.mustBePossible(key)
	live := c.lookup(key)
	if live == nil {
		return missing(key)
	}
	return c.delete(live, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
}

func missing(key cluster.Key) error {
	return apierrors.NewNotFound(schema.GroupResource{Group: key.Group, Resource: key.Kind}, key.Name)
}

// Hold keeps an object Progressing until it is released: a workload is not ready, a PersistentVolumeClaim is Pending, a CRD
// is neither established nor served, and a custom object is Reconciling and not Ready.
//
// The object need not exist yet, and the hold outlasts its deletion. Kinds without health are not affected. A name
// such as "migrate-", or "migrate-*" as in a plan, stands for the objects with that generateName.
//
// For a custom object, Hold, Fail and Release write observedGeneration and the conditions Ready, Reconciling and
// Stalled, as far as the CRD's schema allows.
func (c *Cluster) Hold(key cluster.Key) {
	c.decide(key, outcome{state: held, message: "held by the test"})
}

// Fail is like [Cluster.Hold], but makes the object Degraded with the given message. A kind that cannot be
// Degraded (StatefulSet, DaemonSet, Service, Ingress, APIService) is held instead.
func (c *Cluster) Fail(key cluster.Key, message string) {
	c.decide(key, outcome{state: failed, message: message})
}

// Release makes an object healthy, whether it was held, failed or given a status by the test.
func (c *Cluster) Release(key cluster.Key) {
	c.decide(key, outcome{state: healthy})
}

func (c *Cluster) decide(key cluster.Key, o outcome) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.mustBePossible(key)
	if strings.HasSuffix(key.Name, "-") {
		key.Name += "*"
	}
	key = c.kinds.scope(key)
	c.outcomes[key] = o
	keys := []cluster.Key{key}
	if strings.HasSuffix(key.Name, "*") {
		for name, r := range c.store.records {
			if generatedKey(r.object) == key {
				delete(c.outcomes, name)
				keys = append(keys, name)
			}
		}
		slices.SortFunc(keys, cluster.Key.Compare)
	}
	for _, key := range keys {
		if live := c.lookup(key); live != nil {
			if next := c.reconcile(c.kinds.of(live), live); !sameObject(live, next) {
				c.commit(next)
			}
		}
	}
}

// BreakGroup makes an API group unavailable until restore is called, as when an aggregated server is down.
// Discovery lists it as failed with the given cause, requests for its kinds fail with ServiceUnavailable, and
// their watches end. Its objects stay. A group that the cluster does not have fails in version v1.
func (c *Cluster) BreakGroup(group string, cause error) (restore func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cause == nil {
		cause = errors.New("broken by the test")
	}
	c.kinds.setBroken(group, cause)
	c.endUnservedWatches()
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.kinds.setBroken(group, nil)
	}
}
