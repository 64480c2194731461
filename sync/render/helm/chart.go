package helm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/internal/tree"
)

// chartFile is what matters here of Chart.yaml and of requirements.yaml, where old charts list their dependencies.
type chartFile struct {
	Name         string       `json:"name"`
	Dependencies []dependency `json:"dependencies"`
}

type dependency struct {
	Name       string `json:"name"`
	Version    string `json:"version"`
	Repository string `json:"repository"`
}

// addChart copies the chart in dir, and has its file:// dependencies packaged into it as `helm dependency build` would.
func (j *job) addChart(ctx context.Context, dir, as string, dependents []string) error {
	resolved, err := tree.Resolve(j.fsys, dir)
	if err != nil {
		return err
	}
	if slices.Contains(dependents, resolved) {
		return errorAt(dir, errors.New("the chart depends on itself"))
	}
	if _, err := tree.Resolve(j.fsys, path.Join(resolved, "Chart.yaml")); errors.Is(err, fs.ErrNotExist) {
		return errorAt(dir, errors.New("is not a chart: it has no Chart.yaml"))
	}
	if err := j.reader.ReadDir(ctx, j.fsys, resolved, j.files, as); err != nil {
		return err
	}
	j.notePartsOf(dir, as)
	for _, dep := range j.missingDependencies(as) {
		location, local := strings.CutPrefix(dep.Repository, "file://")
		if !local {
			if err := j.addFetched(ctx, as, dep); err != nil {
				return errorAt(dir, fmt.Errorf("dependency %q: %w", dep.Name, err))
			}
			continue
		}
		if !path.IsAbs(location) {
			location = path.Join(resolved, location)
		}
		copied := path.Join(dependencyDir, strconv.Itoa(len(j.files)))
		if err := j.addChart(ctx, location, copied, append(dependents, resolved)); err != nil {
			if _, ok := errors.AsType[*fs.PathError](err); ok {
				return errorAt(dir, fmt.Errorf("dependency %q: %w", dep.Name, err))
			}
			return err
		}
		j.packages = append(j.packages, []string{"package", "--destination=" + path.Join(as, "charts"), "./" + copied})
	}
	return nil
}

// addFetched leaves it to Helm to report what cannot be fetched: it may find that in an archive of another name.
func (j *job) addFetched(ctx context.Context, chart string, dep dependency) error {
	if j.opts.Fetch == nil || !strings.Contains(dep.Repository, "://") {
		return nil
	}
	archive, err := j.opts.Fetch(ctx, Dependency{Repository: dep.Repository, Name: dep.Name, Version: dep.Version})
	if err == nil {
		j.files[path.Join(chart, "charts", fmt.Sprintf("fetched-%d.tgz", len(j.files)))] = tree.File{Data: archive.Data}
	}
	return err
}

func (j *job) missingDependencies(chart string) []dependency {
	listed := slices.Concat(j.describe(path.Join(chart, "Chart.yaml")).Dependencies,
		j.describe(path.Join(chart, "requirements.yaml")).Dependencies)
	var missing []dependency
	for _, dep := range listed {
		if !slices.Contains(missing, dep) && !j.isVendored(chart, dep.Name) {
			missing = append(missing, dep)
		}
	}
	return missing
}

func (j *job) isVendored(chart, name string) bool {
	archive := regexp.MustCompile(`^` + regexp.QuoteMeta(name) + `(-v?\d.*)?\.tgz$`)
	for file := range j.files {
		if path.Dir(file) != path.Join(chart, "charts") {
			continue
		}
		if archive.MatchString(path.Base(file)) || j.describe(path.Join(file, "Chart.yaml")).Name == name {
			return true
		}
	}
	return false
}

// describe leaves it to Helm to say what is wrong with a file.
func (j *job) describe(file string) (described chartFile) {
	_ = yaml.Unmarshal(j.files[file].Data, &described)
	return described
}
