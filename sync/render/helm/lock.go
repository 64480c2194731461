package helm

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/Masterminds/semver/v3"
	"sigs.k8s.io/yaml"
)

// dependency is an entry of Chart.yaml or of a lock. A lock's digest is made of its JSON, so the fields, their order
// and their tags are dictated by Helm.
type dependency struct {
	Name         string   `json:"name"`
	Version      string   `json:"version,omitempty"`
	Repository   string   `json:"repository"`
	Condition    string   `json:"condition,omitempty"`
	Tags         []string `json:"tags,omitempty"`
	Enabled      bool     `json:"enabled,omitempty"`
	ImportValues []any    `json:"import-values,omitempty"`
	Alias        string   `json:"alias,omitempty"`

	// locked is set if Version comes from the chart's lock file.
	locked bool
}

func (d dependency) fits(version string) bool {
	if d.Version == "" || d.Version == version {
		return true
	}
	wanted, err := semver.NewConstraint(d.Version)
	if err != nil {
		return false
	}
	found, err := semver.NewVersion(version)
	return err == nil && wanted.Check(found)
}

// cleaned is the entry as Helm has it after loading.
func (d dependency) cleaned() dependency {
	d.Name, d.Version, d.Repository, d.Condition = printable(d.Name), printable(d.Version), printable(d.Repository), printable(d.Condition)
	d.Tags = slices.Clone(d.Tags)
	for i, tag := range d.Tags {
		d.Tags[i] = printable(tag)
	}
	return d
}

func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsSpace(r) {
			out.WriteByte(' ')
		} else if unicode.IsPrint(r) {
			out.WriteRune(r)
		}
	}
	return out.String()
}

type lockFile struct {
	Digest       string       `json:"digest"`
	Dependencies []dependency `json:"dependencies"`
}

// lockedDependencies returns the chart's dependencies, with the versions of its lock if it has one.
func (c *chart) lockedDependencies() ([]dependency, error) {
	listed := make([]dependency, len(c.Dependencies))
	for i, dep := range c.Dependencies {
		listed[i] = dep.cleaned()
	}
	name, described := "requirements.lock", "requirements.yaml"
	if c.file(name) == nil {
		name, described = "Chart.lock", "Chart.yaml"
	}
	if c.file(name) == nil {
		return listed, nil
	}
	var lock lockFile
	if err := yaml.Unmarshal(c.file(name), &lock); err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", name, err)
	}
	byHelm2 := (c.APIVersion == "" || c.APIVersion == "v1") && lock.Digest == digestOf(map[string]any{"dependencies": listed})
	sameName := func(a, b dependency) bool { return a.Name == b.Name }
	if !byHelm2 && lock.Digest != digestOf([]any{listed, lock.Dependencies}) || !slices.EqualFunc(listed, lock.Dependencies, sameName) {
		return nil, fmt.Errorf("%s is out of sync with the dependencies in %s: run `helm dependency update`, and commit %[1]s", name, described)
	}
	for i, entry := range lock.Dependencies {
		listed[i].Version, listed[i].locked = entry.Version, true
	}
	return listed, nil
}

func digestOf(value any) string {
	data, _ := json.Marshal(value) // It has been decoded from JSON.
	return fmt.Sprintf("sha256:%x", sha256.Sum256(data))
}
