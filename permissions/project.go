// Package permissions answers whether a project may touch an object, a destination or a repository, and as whom.
//
// A [Project] has the fields of an Argo CD AppProject. [Compile] checks it and returns a [Policy], whose refusals are
// of type [Denial]. The package does no I/O.
package permissions

// Project is what a group of applications may do. The JSON names are those of an AppProject's spec.
//
// The zero Project permits nothing, since it has no destination and no repository.
type Project struct {
	// Name is shown in denials, and is compared with [Cluster.Project].
	Name string `json:"name,omitempty"`
	// SourceRepos are globs on a repository's URL. "*" stops at a slash unless it stands alone, and "**" does not.
	// A leading "!" forbids what matches and permits everything else.
	SourceRepos []string `json:"sourceRepos,omitempty"`
	// Destinations are where applications and their namespaced objects may go.
	Destinations []Destination `json:"destinations,omitempty"`
	// ClusterResourceWhitelist names the cluster-scoped objects that are permitted. Without entries none is.
	ClusterResourceWhitelist []ClusterResource `json:"clusterResourceWhitelist,omitempty"`
	// ClusterResourceBlacklist names cluster-scoped objects that are forbidden even if the whitelist has them.
	ClusterResourceBlacklist []ClusterResource `json:"clusterResourceBlacklist,omitempty"`
	// NamespaceResourceWhitelist names the namespaced kinds that are permitted: all if nil, none if empty.
	NamespaceResourceWhitelist []GroupKind `json:"namespaceResourceWhitelist,omitzero"`
	// NamespaceResourceBlacklist names namespaced kinds that are forbidden even if the whitelist has them.
	NamespaceResourceBlacklist []GroupKind `json:"namespaceResourceBlacklist,omitempty"`
	// PermitOnlyProjectScopedClusters also requires that the cluster is assigned to this project.
	PermitOnlyProjectScopedClusters bool `json:"permitOnlyProjectScopedClusters,omitempty"`
	// DestinationServiceAccounts say whom to impersonate. The first entry that matches decides.
	DestinationServiceAccounts []DestinationServiceAccount `json:"destinationServiceAccounts,omitempty"`
}

// Destination matches a cluster, by Server or by Name, and a namespace in it.
// Each field is a glob, which a leading "!" negates.
type Destination struct {
	Server    string `json:"server,omitempty"`
	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}

// GroupKind matches kinds by shell patterns, as in [path.Match]. An empty Group is the core group alone.
type GroupKind struct {
	Group string `json:"group"`
	Kind  string `json:"kind"`
}

// ClusterResource is a [GroupKind] that may be narrowed to the names that match a shell pattern.
type ClusterResource struct {
	Group string `json:"group"`
	Kind  string `json:"kind"`
	Name  string `json:"name,omitempty"`
}

// DestinationServiceAccount names the account for the destinations that match the globs Server and Namespace.
type DestinationServiceAccount struct {
	Server    string `json:"server"`
	Namespace string `json:"namespace,omitempty"`
	// DefaultServiceAccount is "namespace:name", or "name" for an account in the destination's namespace.
	DefaultServiceAccount string `json:"defaultServiceAccount"`
}

// Cluster identifies a cluster, for matching against a project's rules.
type Cluster struct {
	// Name is the cluster's name in Argo CD. It is optional.
	Name string
	// Server is the API server's URL. Without it, a rule that may restrict this cluster by server is taken to do so.
	Server string
	// Project is the project that the cluster is assigned to, if any.
	Project string
}

// Object identifies an object, for matching against a project's rules. An empty Namespace means that it is cluster-scoped.
type Object struct {
	Group     string
	Kind      string
	Namespace string
	Name      string
}
