package cluster

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Discovery is what a cluster serves. It may be shared between callers, so treat it as read-only.
type Discovery struct {
	// Resources has an entry for each served version of each kind, the preferred version first. Subresources
	// have none.
	Resources []Resource
	// Failed holds the group versions whose kinds could not be learned. They may still hold objects.
	Failed map[schema.GroupVersion]error
}

// Resource is one served version of a kind.
type Resource struct {
	GVK schema.GroupVersionKind
	// Plural is the name in URLs and RBAC rules, such as "deployments".
	Plural     string
	Namespaced bool
}

// Find returns the resource that serves gvk. An empty version asks for the preferred one.
//
// The error is ServiceUnavailable if a failed group version might serve the kind, and [KindNotServed] otherwise.
func (d *Discovery) Find(gvk schema.GroupVersionKind) (Resource, error) {
	for _, r := range d.Resources {
		if r.GVK.Kind == gvk.Kind && covers(gvk, r.GVK.GroupVersion()) {
			return r, nil
		}
	}
	var failures []string
	for gv, cause := range d.Failed {
		if covers(gvk, gv) {
			failures = append(failures, fmt.Sprintf("discovery of %s failed: %v", gv, cause))
		}
	}
	if len(failures) > 0 {
		slices.Sort(failures) // so that a status which quotes the error does not change with the map's order
		return Resource{}, apierrors.NewServiceUnavailable(strings.Join(failures, "\n"))
	}
	return Resource{}, KindNotServed(gvk)
}

func covers(wanted schema.GroupVersionKind, gv schema.GroupVersion) bool {
	return wanted.Group == gv.Group && (wanted.Version == "" || wanted.Version == gv.Version)
}

// KindNotServed returns the error for a request about a kind that the cluster does not have. It satisfies
// apierrors.IsNotFound, as the server's own answer would, and meta.IsNoMatchError, which tells it from a missing
// object.
func KindNotServed(gvk schema.GroupVersionKind) error {
	return notServedError{gvk}
}

type notServedError struct{ gvk schema.GroupVersionKind }

func (e notServedError) Error() string {
	if e.gvk.Version == "" {
		return "the cluster does not serve the kind " + qualify(e.gvk.Group, e.gvk.Kind)
	}
	return fmt.Sprintf("the cluster does not serve the kind %s in %s", e.gvk.Kind, e.gvk.GroupVersion())
}

func (e notServedError) Status() metav1.Status {
	return metav1.Status{
		Status:  metav1.StatusFailure,
		Code:    http.StatusNotFound,
		Reason:  metav1.StatusReasonNotFound,
		Message: e.Error(),
	}
}

func (e notServedError) Unwrap() error {
	return &meta.NoKindMatchError{GroupKind: e.gvk.GroupKind(), SearchedVersions: []string{e.gvk.Version}}
}
