package desired

import (
	"slices"

	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
)

// Request is what an operation, or a call that only reads, is asked to do.
type Request struct {
	// Operation is the ID from which hooks get their generated names, and objects their operation annotation.
	Operation string
	// Namespace is the destination, and Inventory the application's inventory.
	Namespace string
	Inventory cluster.Key
	// NamespaceMetadata is nil unless the destination's labels and annotations are managed.
	NamespaceMetadata *NamespaceMetadata
	// Options are the application's sync options.
	Options options.Set
	// Resources, unless empty, are the only objects that are written or pruned.
	Resources []cluster.Key

	Prune, Delete, Force bool
	// Confirmed approves the deletions that ask for confirmation.
	Confirmed bool
	// AwaitsApps is set for an application that depends on others.
	AwaitsApps bool
	// Upgrade is set if the application has been installed before, and UnchangedHooks are the sorted IDs of the hooks whose
	// manifests are those of their last success. Both are found out when the manifests are first loaded.
	Upgrade        bool
	UnchangedHooks []string
	// SensitiveAnnotations are kept out of the digest of a Secret, like its values.
	SensitiveAnnotations []string
	// Adopt asks for a scan of every kind for objects that have Argo CD's marks, or that a lost inventory named. The
	// scan covers AdoptNamespaces, or else the namespaces of the manifests.
	Adopt           bool
	AdoptNamespaces []string
}

// NamespaceMetadata is the managed metadata of the destination namespace.
type NamespaceMetadata struct {
	Labels      map[string]string
	Annotations map[string]string
}

// Option returns the value of an option that only the application can set.
func (r *Request) Option(name options.Name) options.Value {
	return options.Effective{Application: r.Options}.Get(name)
}

// Selects reports whether the request covers an object.
func (r *Request) Selects(key cluster.Key) bool {
	return len(r.Resources) == 0 || slices.ContainsFunc(r.Resources, func(wanted cluster.Key) bool { return wanted.Selects(key) })
}
