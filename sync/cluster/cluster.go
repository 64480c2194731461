// Package cluster defines what the engine needs from a Kubernetes cluster, and how objects are identified.
//
// Package kube implements [Cluster] for a real API server and package fake in memory. Package clustertest
// checks that an implementation, or a wrapper around one, keeps the contract written here.
package cluster

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apimachinery/pkg/watch"
)

// Cluster is a Kubernetes API. It will never gain a method: further abilities are optional interfaces such as
// [Watcher] and [Describer]. An optional method that returns [errors.ErrUnsupported] counts as absent.
//
// An implementation is safe for concurrent use. It never changes the objects it is given, and the objects it
// returns belong to the caller. A namespace given for a cluster-scoped kind is ignored.
//
// The server's refusals are errors that k8s.io/apimachinery/pkg/api/errors understands. A request for a kind
// that is not served fails with [KindNotServed]; one for a kind whose group failed discovery fails with
// ServiceUnavailable, never with NotFound.
type Cluster interface {
	// Discover reports the kinds that are served. A group that fails is listed in the result, and is no error.
	Discover(ctx context.Context, req DiscoverRequest) (*Discovery, error)
	// Get reads one object.
	Get(ctx context.Context, req GetRequest) (*unstructured.Unstructured, error)
	// List reads the objects of one kind. Every item has its apiVersion and kind set.
	List(ctx context.Context, req ListRequest) (*unstructured.UnstructuredList, error)
	// Create stores a new object and returns it as stored.
	Create(ctx context.Context, req CreateRequest) (*unstructured.Unstructured, error)
	// Update replaces an object and returns it as stored.
	Update(ctx context.Context, req UpdateRequest) (*unstructured.Unstructured, error)
	// Patch changes an object, or creates it by server-side apply, and returns it as stored.
	Patch(ctx context.Context, req PatchRequest) (*unstructured.Unstructured, error)
	// Delete asks for an object's deletion. Finalizers may keep the object for a while.
	Delete(ctx context.Context, req DeleteRequest) error
}

// Watcher is a [Cluster] that can stream changes. The engine uses it to wake early, and polls without it.
type Watcher interface {
	// Watch streams changes as *unstructured.Unstructured until it is stopped, ctx ends or the server closes it.
	Watch(ctx context.Context, req WatchRequest) (watch.Interface, error)
}

// Describer is a [Cluster] that publishes the schemas of its kinds. Without it the engine has only the compiled-in
// schemas, and leaves more to dry runs.
type Describer interface {
	// Describe returns the current schemas of a group version, or NotFound if it has none.
	Describe(ctx context.Context, req DescribeRequest) (Description, error)
}

// Versioner is a [Cluster] that knows its release of Kubernetes, which a Helm chart may depend on.
type Versioner interface {
	// Version returns the API server's version.
	Version(ctx context.Context, req VersionRequest) (version.Info, error)
}

// VersionRequest is the argument of Version.
type VersionRequest struct{}

// Impersonator is a [Cluster] that can act as another user. A project that names service accounts needs it.
type Impersonator interface {
	// Impersonate returns the same cluster as that user sees it. It makes no request.
	Impersonate(req ImpersonateRequest) (Cluster, error)
}

// ImpersonateRequest is the argument of Impersonate.
type ImpersonateRequest struct {
	// User is a name such as "system:serviceaccount:shop:deployer".
	User string
}

// Authorizer is a [Cluster] that can tell what its account may do, without doing it.
type Authorizer interface {
	// Authorize reports whether the account may make such a request. An error means that the server could not be
	// asked, or could not decide. Admission may still refuse a request that is authorized.
	Authorize(ctx context.Context, req AuthorizeRequest) (bool, error)
}

// Cacher is a [Cluster] that can answer Cached requests from memory. The engine sends Cached requests only to a Cacher.
type Cacher interface {
	// Caches reports whether there is a cache, as a wrapper around a Cluster may have none. The answer never changes.
	Caches() bool
}

// AuthorizeRequest is the argument of Authorize. It describes a request in the words of an RBAC rule, where
// "*" as a verb, group or resource asks for all of them.
type AuthorizeRequest struct {
	// Verb is one such as "create", "patch" or "delete". A server-side apply that creates its object needs both
	// "patch" and "create".
	Verb string
	// Group is empty for the core group.
	Group string
	// Resource is the plural name, such as "deployments". It need not be served yet.
	Resource string
	// Namespace is empty for a cluster-scoped resource, and for all namespaces.
	Namespace string
	// Name is empty for all objects. The server authorizes a Create without its name.
	Name string
}

// DescribeRequest is the argument of Describe.
type DescribeRequest struct {
	GroupVersion schema.GroupVersion
}

// Description holds the schemas of one group version.
type Description struct {
	// ID changes whenever the document does.
	ID string
	// OpenAPI is an OpenAPI v3 document in JSON. It may be shared between callers, so treat it as read-only.
	OpenAPI []byte
}

// DiscoverRequest is the argument of Discover.
type DiscoverRequest struct {
	// Refresh asks the server again instead of accepting a remembered answer.
	Refresh bool
}

// GetRequest is the argument of Get.
type GetRequest struct {
	GVK       schema.GroupVersionKind
	Namespace string
	Name      string
	// Cached permits an answer from a cache, as for a [ListRequest].
	Cached  bool
	Options metav1.GetOptions
}

// ListRequest is the argument of List.
type ListRequest struct {
	GVK schema.GroupVersionKind
	// Namespace is empty for all namespaces.
	Namespace string
	// MetadataOnly leaves each item only its apiVersion, kind and metadata.
	MetadataOnly bool
	// Brief, with MetadataOnly, permits leaving out all metadata but name, namespace, uid and resourceVersion.
	Brief bool
	// Cached permits an answer from a cache. That may be a moment old, but is never older than a write through the same
	// Cluster. Its objects may be shared with other callers, so treat them as read-only. It may ignore a Limit.
	Cached bool
	// Options with a Limit select one page, and the list's continue token leads to the next. Without a Limit the
	// list is complete, however many pages that takes.
	Options metav1.ListOptions
}

// CreateRequest is the argument of Create.
type CreateRequest struct {
	Object  *unstructured.Unstructured
	Options metav1.CreateOptions
}

// UpdateRequest is the argument of Update.
type UpdateRequest struct {
	Object *unstructured.Unstructured
	// Subresource is empty for the object itself, or a name such as "status".
	Subresource string
	Options     metav1.UpdateOptions
}

// PatchRequest is the argument of Patch.
type PatchRequest struct {
	GVK       schema.GroupVersionKind
	Namespace string
	Name      string
	// Subresource is empty for the object itself, or a name such as "status".
	Subresource string
	Type        types.PatchType
	Patch       []byte
	Options     metav1.PatchOptions
}

// DeleteRequest is the argument of Delete.
type DeleteRequest struct {
	GVK       schema.GroupVersionKind
	Namespace string
	Name      string
	Options   metav1.DeleteOptions
}

// WatchRequest is the argument of Watch.
type WatchRequest struct {
	GVK schema.GroupVersionKind
	// Namespace is empty for all namespaces.
	Namespace string
	// Options should carry the resourceVersion of a list: some servers refuse a watch without one.
	Options metav1.ListOptions
}
