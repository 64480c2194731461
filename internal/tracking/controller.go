package tracking

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/sync/cluster"
)

// Controller is the object that owns an application. Its methods accept a nil receiver, for an application without one.
type Controller struct {
	APIVersion, Kind string
	// Namespace is empty for a cluster-scoped object.
	Namespace string
	Name      string
	UID       types.UID
	// Remote is set if the controller is in another cluster than the application's objects.
	Remote bool
}

func (c *Controller) groupKind() schema.GroupKind {
	return schema.FromAPIVersionAndKind(c.APIVersion, c.Kind).GroupKind()
}

// Qualify returns the name under which an application is tracked, such as "Database.example.com/orders". It is a stored
// format. No application without a controller can have such a name.
func (c *Controller) Qualify(app string) string {
	if c == nil {
		return app
	}
	return c.groupKind().String() + "/" + app
}

// Reaches reports whether an object may name the controller as its owner. The garbage collector looks for a namespaced
// owner only in the object's own namespace, and for no owner in another cluster.
func (c *Controller) Reaches(key cluster.Key) bool {
	if c == nil || c.Remote {
		return false
	}
	itself := key.GroupKind() == c.groupKind() && key.Namespace == c.Namespace && key.Name == c.Name
	return !itself && (c.Namespace == "" || c.Namespace == key.Namespace)
}

// names reports whether an owner reference is to the controller, or to an earlier object of its kind and name. in is the key
// of the object that has the reference.
func (c *Controller) names(in cluster.Key, reference metav1.OwnerReference) bool {
	return c != nil && (reference.UID == c.UID || c.Reaches(in) && reference.Name == c.Name &&
		schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind).GroupKind() == c.groupKind())
}

// Is reports whether a reference is to the controller as it is now.
func (c *Controller) Is(reference metav1.OwnerReference) bool {
	return c != nil && reference.UID == c.UID
}

// Others returns the references of obj to other owners. A nil object has none.
func (c *Controller) Others(obj *unstructured.Unstructured) []metav1.OwnerReference {
	if obj == nil {
		return nil
	}
	return c.References(obj, false)
}

// References returns the owner references that obj should have: those to other owners and, if owned is set, one to the
// controller. An existing one to the controller stays as it is. None is added if obj has another controller.
//
// A new reference does not set blockOwnerDeletion, for which a cluster may demand the right to update the owner's finalizers.
func (c *Controller) References(obj *unstructured.Unstructured, owned bool) []metav1.OwnerReference {
	key := cluster.KeyOf(obj)
	owned = owned && c.Reaches(key)
	references := slices.DeleteFunc(obj.GetOwnerReferences(), func(reference metav1.OwnerReference) bool {
		return c.names(key, reference) && (!owned || !c.Is(reference))
	})
	if !owned || slices.ContainsFunc(references, c.Is) || slices.ContainsFunc(references, Controls) {
		return references
	}
	return append(references, metav1.OwnerReference{APIVersion: c.APIVersion, Kind: c.Kind, Name: c.Name, UID: c.UID, Controller: new(true)})
}

// Amend returns the result of References, or nil if that is empty, and whether it differs from what obj has.
func (c *Controller) Amend(obj *unstructured.Unstructured, owned bool) (references []metav1.OwnerReference, differs bool) {
	if references = c.References(obj, owned); len(references) == 0 {
		references = nil
	}
	return references, !slices.EqualFunc(references, obj.GetOwnerReferences(), func(a, b metav1.OwnerReference) bool { return a.UID == b.UID })
}

// Controls reports whether a reference is a controller reference.
func Controls(reference metav1.OwnerReference) bool {
	return reference.Controller != nil && *reference.Controller
}
