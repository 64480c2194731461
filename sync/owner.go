package sync

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/options"
)

// Owner is the object that an application belongs to, such as an operator's custom resource.
//
// Its group and kind are part of the application's identity, so applications of one name whose owners differ in kind share
// nothing. The inventory and the objects get a controller reference to it, except where its scope does not reach or an
// object is protected from deletion. An object with no other owner is pruned and deleted like any other.
//
// These objects get no reference, because the garbage collector ignores protections:
//
//   - those outside a namespaced owner's namespace, those with another controller, and those that are only patched;
//   - those that a deletion keeps or asks about, and a Namespace or CRD that holds one of them;
//   - PreDelete and PostDelete hooks, and the Namespace of CreateNamespace=true.
//
// The reference does not set blockOwnerDeletion, so it needs no right on the owner. If the owner is deleted in the
// foreground, the inventory is deleted first, and the remaining objects must be found through the manifests.
type Owner struct {
	APIVersion, Kind string
	// Namespace is empty for a cluster-scoped owner.
	Namespace string
	Name      string
	// UID is no part of the identity: an owner that is created anew takes over the objects that are left.
	UID types.UID
	// Remote says that the owner is in another cluster than the objects. It is still part of the identity, but nothing gets a
	// reference to it, as the garbage collector would delete an object whose owner it cannot find.
	Remote bool
}

// problems describes each field that is missing or malformed.
func (o *Owner) problems() (found []string) {
	if o == nil {
		return nil
	}
	gv, err := schema.ParseGroupVersion(o.APIVersion)
	if err != nil || gv.Version == "" || gv.Group != "" && len(validation.IsDNS1123Subdomain(gv.Group)) > 0 {
		found = append(found, fmt.Sprintf("the owner's APIVersion %q must be like example.com/v1", o.APIVersion))
	}
	if len(validation.IsDNS1035Label(strings.ToLower(o.Kind))) > 0 {
		found = append(found, fmt.Sprintf("the owner's Kind %q must be like Database", o.Kind))
	}
	if o.Namespace != "" && len(validation.IsDNS1123Label(o.Namespace)) > 0 {
		found = append(found, fmt.Sprintf("the owner's Namespace %q must be a namespace's name, or empty for a cluster-scoped owner", o.Namespace))
	}
	if o.Name == "" || o.UID == "" {
		found = append(found, "the owner needs a Name and a UID: take them from the object as the server has it")
	}
	return found
}

func (a App) controller() *tracking.Controller { return (*tracking.Controller)(a.Owner) }

// trackedName is the name in the application's marks and records.
func (a App) trackedName() string { return a.controller().Qualify(a.Name) }

// isTrackedName holds for "orders" and for "Database.example.com/orders".
func isTrackedName(name string) bool {
	if groupKind, rest, owned := strings.Cut(name, "/"); owned {
		return len(validation.IsDNS1123Subdomain(strings.ToLower(groupKind)))+len(validation.IsDNS1123Subdomain(rest)) == 0
	}
	return len(validation.IsDNS1123Subdomain(name)) == 0
}

// withOwnersDefaults adds TakeOver=unowned to the options of an application with an owner, unless they set TakeOver.
func (a App) withOwnersDefaults(list []string) []string {
	if a.Owner == nil {
		return list
	}
	if given, _ := options.ParseApplication(list); (options.Effective{Application: given}).Get(options.TakeOver).Level != options.Default {
		return list
	}
	return append(slices.Clip(list), string(options.TakeOver)+"="+options.Unowned)
}
