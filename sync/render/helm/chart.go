package helm

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/internal/tree"
)

// chartFile is what matters here of Chart.yaml and of requirements.yaml, where old charts list their dependencies.
type chartFile struct {
	APIVersion   string       `json:"apiVersion"`
	Name         string       `json:"name"`
	Version      string       `json:"version"`
	Type         string       `json:"type"`
	Dependencies []dependency `json:"dependencies"`
}

// chart is a chart in memory: among the job's files, or in an archive that has been unpacked.
type chart struct {
	chartFile
	files tree.Files
	dir   string
	// entries has the content of each directory named "charts" in files.
	entries map[string][]string
	// source is the chart's directory in the job's file system. It is empty for a chart from an archive.
	source string
	// archive is the path of the chart's archive among the files of its parent, if it has one.
	archive string
	fetched bool
}

// chartAt reads the chart in dir. It ignores errors, and leaves it to Helm to say what is wrong with the chart's files.
func chartAt(files tree.Files, dir string, entries map[string][]string) *chart {
	c := &chart{files: files, dir: dir, entries: entries}
	_ = yaml.Unmarshal(c.file("Chart.yaml"), &c.chartFile)
	var old chartFile
	_ = yaml.Unmarshal(c.file("requirements.yaml"), &old)
	if old.Dependencies != nil {
		c.Dependencies = old.Dependencies
	}
	return c
}

func (c *chart) file(name string) []byte { return c.files[path.Join(c.dir, name)].Data }

func chartsEntries(files tree.Files) map[string][]string {
	found := map[string]bool{}
	for name := range files {
		if path.Base(name) == "Chart.yaml" {
			name = path.Dir(name)
		} else if path.Ext(name) != ".tgz" {
			continue
		}
		if path.Base(path.Dir(name)) == "charts" {
			found[name] = true
		}
	}
	entries := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		entries[path.Dir(name)] = append(entries[path.Dir(name)], name)
	}
	return entries
}

// addChart copies the chart in dir, and gives it its dependencies as `helm dependency build` would.
func (j *job) addChart(ctx context.Context, dir, as string, dependents []string) (*chart, error) {
	resolved, err := tree.Resolve(j.fsys, dir)
	if err != nil {
		return nil, err
	}
	if slices.Contains(dependents, resolved) {
		return nil, errorAt(dir, errCycle)
	}
	if _, err := tree.Resolve(j.fsys, path.Join(resolved, "Chart.yaml")); errors.Is(err, fs.ErrNotExist) {
		return nil, errorAt(dir, errors.New("is not a chart: it has no Chart.yaml"))
	}
	copied := tree.Files{}
	if err := j.reader.ReadDir(ctx, j.fsys, resolved, copied, as); err != nil {
		return nil, err
	}
	j.notePartsOf(copied, dir, as)
	maps.Copy(j.files, copied)
	c := chartAt(j.files, as, chartsEntries(copied))
	c.source = resolved
	if _, err := j.complete(ctx, c, append(slices.Clip(dependents), resolved), true); err != nil {
		return nil, locatedAt(dir, err)
	}
	return c, nil
}

// archiveName matches the name that Helm gives a chart's archive.
var archiveName = regexp.MustCompile(`^(.*?)(?:-(v?\d+\.\d.*))?\.tgz$`)

// subcharts returns the charts in c's charts directory.
func (j *job) subcharts(c *chart) (found []*chart) {
	for _, name := range c.entries[path.Join(c.dir, "charts")] {
		base := path.Base(name)
		if base[0] == '.' || base[0] == '_' { // Helm ignores such names.
			continue
		}
		match := archiveName.FindStringSubmatch(base)
		if match == nil {
			sub := chartAt(c.files, name, c.entries)
			if c.source != "" {
				sub.source = path.Join(c.source, "charts", base)
			}
			found = append(found, sub)
			continue
		}
		sub, err := j.open(c.files[name].Data)
		if err != nil { // A later step reports it.
			sub = &chart{chartFile: chartFile{Name: match[1], Version: match[2]}}
		}
		sub.archive = name
		found = append(found, sub)
	}
	return found
}

func (j *job) open(archive []byte) (*chart, error) {
	files, err := unpack(archive, chartDir, j.unpacker)
	if err != nil {
		return nil, err
	}
	c := chartAt(files, chartDir, chartsEntries(files))
	if c.Name == "" {
		return nil, errors.New("it has no Chart.yaml with a name")
	}
	return c, nil
}
