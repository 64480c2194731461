package helm

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/syncline-io/syncline/internal/tree"
	"github.com/syncline-io/syncline/sync/render"
)

// maxDependencies is the most dependencies that one render fetches or packages, at all depths.
const maxDependencies = 500

var (
	errCycle = errors.New("the chart depends on itself")

	remoteRepository = regexp.MustCompile(`^(?i:https?|oci)://`)
	chartName        = regexp.MustCompile(`^\w[\w.-]*(/\w[\w.-]*)*$`)
)

// supplies keeps track of the dependencies of one render.
type supplies struct {
	count int
	// libraries names the library charts found so far. Their definitions are global, so a subchart can use another's copy.
	libraries map[string]bool
	// unmet says why subcharts lack dependencies. Only Helm can tell if those are needed: a condition or a tag may switch
	// them off, or the whole subchart.
	unmet []error
	// stale has the warnings about locks and archives that do not fit their chart.
	stale []render.Warning
}

// complete adds the dependencies that a chart lacks, and with Options.Fetch those of its subcharts, and reports whether
// there were any. trail names the charts from the top down to c. whole is set for a chart that is given to Helm, which then
// demands all its dependencies. Of a subchart, Helm demands only those in use.
func (j *job) complete(ctx context.Context, c *chart, trail []string, whole bool) (changed bool, err error) {
	if len(trail) > maxArchiveDepth {
		return false, fmt.Errorf("limit exceeded: more than %d charts within each other", maxArchiveDepth)
	}
	if j.opts.Fetch == nil && len(c.Dependencies) == 0 {
		return false, nil
	}
	subs := j.subcharts(c)
	j.noteLibraries(subs)
	if slices.ContainsFunc(c.Dependencies, func(dep dependency) bool { return j.mustSupply(dep, subs, whole) }) {
		if subs, err = j.build(ctx, c, subs, trail, whole); err != nil {
			return false, err
		}
		changed = true
	}
	if whole {
		j.supplies.stale = append(j.supplies.stale, c.staleParts(subs)...)
	}
	if j.opts.Fetch == nil {
		return changed, nil
	}
	j.noteLibraries(subs)
	for _, sub := range subs {
		subChanged, err := j.completeSubchart(ctx, c, sub, trail)
		if err != nil {
			return false, fmt.Errorf("dependency %q: %w", sub.Name, err)
		}
		changed = changed || subChanged
	}
	return changed, nil
}

func (j *job) completeSubchart(ctx context.Context, parent, sub *chart, trail []string) (changed bool, err error) {
	identity := sub.Name + " " + sub.Version
	if sub.archive != "" && len(sub.Dependencies) > 0 && slices.Contains(trail, identity) {
		return false, errCycle
	}
	changed, err = j.complete(ctx, sub, append(slices.Clip(trail), identity), false)
	if changed && sub.archive != "" {
		parent.files[sub.archive] = tree.File{Data: pack(sub.files)}
	}
	return changed, err
}

func (j *job) noteLibraries(charts []*chart) {
	for _, c := range charts {
		if c.Type == "library" {
			j.supplies.libraries[c.Name] = true
		}
	}
}

// mustSupply reports whether a dependency is missing from subs and is to be fetched or packaged. It leaves it to Helm to
// report one that has no repository, or that there is no way to fetch.
func (j *job) mustSupply(dep dependency, subs []*chart, whole bool) bool {
	if dep.Repository == "" || j.opts.Fetch == nil && remoteRepository.MatchString(dep.Repository) || !whole && j.supplies.libraries[dep.Name] {
		return false
	}
	// Helm renders a subchart of any version, but gives an alias only to one that fits.
	return !slices.ContainsFunc(subs, func(sub *chart) bool { return sub.Name == dep.Name && (dep.Alias == "" || dep.fits(sub.Version)) })
}

// build returns c's subcharts, with those that it has fetched. As Helm does, it replaces archives of other versions.
func (j *job) build(ctx context.Context, c *chart, subs []*chart, trail []string, whole bool) ([]*chart, error) {
	wanted, err := c.wantedDependencies()
	if err != nil {
		return subs, j.lacks(c, whole, err)
	}
	if j.opts.Fetch != nil {
		subs = c.dropOutdated(subs, wanted)
	}
	var packaged []*chart
	for _, dep := range wanted {
		if !j.mustSupply(dep, slices.Concat(subs, packaged), whole) && !needsOwnVersion(dep, subs) {
			continue
		}
		sub, err := j.supply(ctx, c, dep, trail)
		switch {
		case err != nil:
			if err := j.lacks(c, whole, fmt.Errorf("dependency %q: %w", dep.Name, err)); err != nil {
				return nil, err
			}
		case sub.archive == "":
			packaged = append(packaged, sub)
		default:
			subs = append(slices.DeleteFunc(subs, func(other *chart) bool { return other.archive == sub.archive }), sub)
		}
	}
	return subs, nil
}

// lacks handles a dependency that could not be supplied. With whole it returns err. For a subchart, which may not need the
// dependency, it keeps err to report in case Helm fails.
func (j *job) lacks(c *chart, whole bool, err error) error {
	if whole {
		return err
	}
	j.supplies.unmet = append(j.supplies.unmet, fmt.Errorf("subchart %s: %w", c.Name, err))
	return nil
}

// wantedDependencies returns the chart's dependencies with their locked versions. If the lock does not fit and a repository
// is an alias such as @stable, it reports the alias, since no lock's digest can fit then.
func (c *chart) wantedDependencies() ([]dependency, error) {
	wanted, err := c.lockedDependencies()
	for _, dep := range c.Dependencies {
		if err != nil && isAlias(dep.Repository) {
			return nil, fmt.Errorf("dependency %q: %w", dep.Name, unusableRepository(dep.Repository))
		}
	}
	return wanted, err
}

// needsOwnVersion reports whether a dependency is to be fetched though another one has brought a chart of its name.
func needsOwnVersion(dep dependency, subs []*chart) bool {
	named := slices.DeleteFunc(slices.Clone(subs), func(sub *chart) bool { return sub.Name != dep.Name })
	return remoteRepository.MatchString(dep.Repository) && slices.ContainsFunc(named, func(sub *chart) bool { return sub.fetched }) &&
		!slices.ContainsFunc(named, func(sub *chart) bool { return !sub.fetched && dep.fits(sub.Version) })
}

// dropOutdated removes the outdated archives from the chart and from subs.
func (c *chart) dropOutdated(subs []*chart, wanted []dependency) []*chart {
	return slices.DeleteFunc(subs, func(sub *chart) bool {
		outdated := sub.isOutdated(wanted)
		if outdated {
			delete(c.files, sub.archive)
		}
		return outdated
	})
}

// isOutdated reports whether c is an archive that could be replaced, and whose version no dependency asks for.
func (c *chart) isOutdated(wanted []dependency) bool {
	named := slices.DeleteFunc(slices.Clone(wanted), func(dep dependency) bool { return dep.Name != c.Name })
	return c.archive != "" && len(named) > 0 &&
		!slices.ContainsFunc(named, func(dep dependency) bool { return dep.Repository == "" || dep.fits(c.Version) })
}

func (j *job) supply(ctx context.Context, c *chart, dep dependency, trail []string) (*chart, error) {
	j.supplies.count++
	if j.supplies.count > maxDependencies {
		return nil, fmt.Errorf("limit exceeded: more than %d dependencies", maxDependencies)
	}
	location, local := strings.CutPrefix(dep.Repository, "file://")
	switch {
	case local && c.source == "":
		return nil, errors.New("a packaged chart must bring its file:// dependencies, and this one lacks it: run `helm dependency build` before packaging")
	case local:
		return j.addLocal(ctx, c, dep, location, trail)
	case remoteRepository.MatchString(dep.Repository):
		return j.addFetched(ctx, c, dep)
	default:
		return nil, unusableRepository(dep.Repository)
	}
}

func isAlias(repository string) bool {
	return strings.HasPrefix(repository, "@") || strings.HasPrefix(repository, "alias:")
}

func unusableRepository(repository string) error {
	if isAlias(repository) {
		return fmt.Errorf("the repository %q is a name from `helm repo add`, which is not known here: "+
			"write its URL, or run `helm dependency build` and commit the charts directory", repository)
	}
	return errors.New("its repository must be an https://, http://, oci:// or file:// URL")
}

// addLocal has Helm package a chart of the source, which applies that chart's own .helmignore.
func (j *job) addLocal(ctx context.Context, c *chart, dep dependency, location string, trail []string) (*chart, error) {
	if !path.IsAbs(location) {
		location = path.Join(c.source, location)
	}
	copied := path.Join(dependencyDir, strconv.Itoa(j.supplies.count))
	sub, err := j.addChart(ctx, location, copied, trail)
	if err != nil {
		return nil, err
	}
	if dep.locked && !dep.fits(sub.Version) {
		return nil, fmt.Errorf("it has version %s, and the lock has %s: run `helm dependency update`, and commit the lock", sub.Version, dep.Version)
	}
	j.noteLibraries([]*chart{sub})
	j.packages = append(j.packages, []string{"package", "--destination=" + path.Join(c.dir, "charts"), "./" + copied})
	return sub, nil
}

func (j *job) addFetched(ctx context.Context, c *chart, dep dependency) (*chart, error) {
	if !chartName.MatchString(dep.Name) {
		return nil, errors.New("that is not the name of a chart: correct Chart.yaml")
	}
	archive, err := j.opts.Fetch(ctx, Dependency{Repository: dep.Repository, Name: dep.Name, Version: dep.Version})
	if err != nil {
		return nil, err
	}
	sub, err := j.open(archive.Data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", archive.describe(), err)
	}
	if sub.Name != dep.Name {
		return nil, fmt.Errorf("%s holds another chart, %q", archive.describe(), sub.Name)
	}
	sub.archive, sub.fetched = path.Join(c.dir, "charts", url.PathEscape(sub.Name+"-"+sub.Version)+".tgz"), true
	c.files[sub.archive] = tree.File{Data: archive.Data}
	return sub, nil
}

// locatedAt gives an error the chart's directory as its origin, unless it has an origin already.
func locatedAt(dir string, err error) error {
	if located, ok := errors.AsType[*render.Error](err); ok {
		return located
	}
	return errorAt(dir, err)
}
