package helm

import (
	"fmt"
	"path"
	"slices"

	"github.com/syncline-io/syncline/sync/render"
)

// staleParts warns of a lock that does not fit the chart, and of the archives among subs that have another version than
// the chart asks for. They are not errors, because `helm template` renders such a chart.
func (c *chart) staleParts(subs []*chart) (warnings []render.Warning) {
	wanted, err := c.lockedDependencies()
	if err != nil {
		wanted = c.Dependencies
		// The digest of a lock has the URL of an alias such as @stable, which is not known here.
		if len(wanted) > 0 && !slices.ContainsFunc(wanted, func(dep dependency) bool { return isAlias(dep.Repository) }) {
			warnings = append(warnings, render.Warning{Origin: render.Origin{File: c.source}, Message: err.Error()})
		}
	}
	for _, sub := range subs {
		if sub.fetched || !sub.isOutdated(wanted) {
			continue
		}
		dep := wanted[slices.IndexFunc(wanted, func(dep dependency) bool { return dep.Name == sub.Name })]
		asker, remedy := "the chart", "update"
		if dep.locked {
			asker, remedy = "the lock", "build"
		}
		warnings = append(warnings, render.Warning{
			Origin: render.Origin{File: path.Join(c.source, "charts", path.Base(sub.archive))},
			Message: fmt.Sprintf("dependency %q: this archive of version %s is used, but %s asks for %s: run `helm dependency %s`, or delete the archive",
				dep.Name, sub.Version, asker, dep.Version, remedy),
		})
	}
	return warnings
}
