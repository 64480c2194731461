package argocd

import (
	"reflect"
	"slices"
)

// Merge returns p combined with the global projects that match it, as Argo CD does: with their resource lists, windows,
// repositories, destinations and service accounts after its own. An entry that is already there is not repeated. Of the
// rest of a global project, only its warnings are taken.
//
// Merging can permit more, and also less: a project without a namespaceResourceWhitelist permits every kind only until
// it is given entries.
func (p Project) Merge(global ...Project) Project {
	own := &p.Permissions
	for _, g := range global {
		more := g.Permissions
		extend(&own.SourceRepos, more.SourceRepos)
		extend(&own.Destinations, more.Destinations)
		extend(&own.ClusterResourceWhitelist, more.ClusterResourceWhitelist)
		extend(&own.ClusterResourceBlacklist, more.ClusterResourceBlacklist)
		extend(&own.NamespaceResourceWhitelist, more.NamespaceResourceWhitelist)
		extend(&own.NamespaceResourceBlacklist, more.NamespaceResourceBlacklist)
		extend(&own.DestinationServiceAccounts, more.DestinationServiceAccounts)
		extend(&p.Windows, g.Windows)
		extend(&p.Warnings, g.Warnings)
	}
	return p
}

// extend appends the entries of more that the list lacks. It never writes to the list's array, which the caller's Project
// shares.
func extend[T any](list *[]T, more []T) {
	*list = slices.Clip(*list)
	for _, entry := range more {
		if !slices.ContainsFunc(*list, func(old T) bool { return reflect.DeepEqual(old, entry) }) {
			*list = append(*list, entry)
		}
	}
}
