package windows

import (
	"fmt"
	"slices"

	"github.com/gobwas/glob"
)

// Target is an application and its destination.
type Target struct {
	// Application is the application's name.
	Application string
	// Namespace is the destination namespace.
	Namespace string
	// ClusterName and ClusterServer identify the destination cluster. Give both
	// where they are known, since a window may name either.
	ClusterName, ClusterServer string
}

// selector decides which targets a window applies to.
type selector struct {
	applications, namespaces, clusters []*glob.Pattern
	needsAll                           bool
}

func compileSelector(w Window) (selector, []error) {
	var faults []error
	compile := func(field string, patterns []string) (globs []*glob.Pattern) {
		for _, pattern := range patterns {
			compiled, err := glob.Compile(pattern)
			if err != nil {
				faults = append(faults, fmt.Errorf("%s: %q is not a glob: %w", field, pattern, err))
				continue
			}
			globs = append(globs, compiled)
		}
		return globs
	}
	s := selector{
		applications: compile("applications", w.Applications),
		namespaces:   compile("namespaces", w.Namespaces),
		clusters:     compile("clusters", w.Clusters),
		needsAll:     w.AndOperator,
	}
	return s, faults
}

func (s selector) matches(t Target) bool {
	var hit, missed bool
	try := func(globs []*glob.Pattern, values ...string) {
		found := slices.ContainsFunc(globs, func(g *glob.Pattern) bool { return slices.ContainsFunc(values, g.Match) })
		hit = hit || found
		missed = missed || !found && len(globs) > 0
	}
	try(s.applications, t.Application)
	try(s.namespaces, t.Namespace)
	try(s.clusters, t.clusterNames()...)
	return hit && (!s.needsAll || !missed)
}

// clusterNames returns the cluster's name and server, as far as they are known. For a cluster that has neither it returns
// one empty name, so that "*" still matches.
func (t Target) clusterNames() []string {
	if t.ClusterName == "" || t.ClusterServer == "" {
		return []string{t.ClusterName + t.ClusterServer}
	}
	return []string{t.ClusterName, t.ClusterServer}
}
