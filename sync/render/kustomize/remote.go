package kustomize

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/syncline-io/syncline/internal/tree"
)

// Kustomize has no switch for the network, so whatever it would fetch or clone is refused before it sees it.
var (
	fetched = regexp.MustCompile(`(?i)^https?:`)
	cloned  = regexp.MustCompile(`(?i)^(git::|[a-z][a-z0-9+.-]*://|[a-z][a-z0-9-]*@.*[/:]|github\.com[/:])`)
	// urlSecrets are a URL's user and query.
	urlSecrets = regexp.MustCompile(`[^/]*@|\?.*`)
)

func remoteError(reference string) error {
	return fmt.Errorf("%q is remote, and nothing is fetched: copy it into the source, or make it a source of its own",
		urlSecrets.ReplaceAllString(reference, ""))
}

// isFetched also reads the "key=path" of a generator's files.
func isFetched(reference string) bool {
	_, afterKey, _ := strings.Cut(reference, "=")
	return fetched.MatchString(reference) || fetched.MatchString(afterKey) && !strings.Contains(reference, "\n")
}

func (b *build) checkReferences(dir string, k *types.Kustomization) error {
	if len(k.HelmCharts) > 0 {
		return errors.New("helmCharts is not supported: render the chart as a source of its own")
	}
	plugins := slices.Concat(k.Generators, k.Transformers, k.Validators)
	var errs []error
	for _, reference := range slices.Concat(k.Resources, k.Components, plugins) {
		if cloned.MatchString(reference) || fetched.MatchString(reference) {
			errs = append(errs, remoteError(reference))
		}
	}
	for _, reference := range fileReferences(k) {
		if isFetched(reference) {
			errs = append(errs, remoteError(reference))
		}
	}
	if b.pluginDirs[dir] {
		plugins = append(plugins, k.Resources...)
		if editsObjects(k) {
			errs = append(errs, errors.New("a kustomization that configures plugins must not edit them, since the result cannot be checked for URLs"))
		}
	}
	for _, reference := range plugins {
		if resolved, err := tree.Resolve(b.fsys, path.Join(dir, reference)); err == nil {
			b.pluginDirs[resolved] = true
		}
	}
	return errors.Join(errs...)
}

func editsObjects(k *types.Kustomization) bool {
	//nolint:staticcheck // deprecated fields still work
	return len(k.Patches)+len(k.PatchesJson6902)+len(k.PatchesStrategicMerge)+len(k.Replacements)+len(k.Vars)+
		len(k.Components)+len(k.Transformers)+len(k.Validators)+len(k.Configurations)+len(k.Crds) > 0 ||
		slices.ContainsFunc(k.Labels, func(label types.Label) bool { return len(label.FieldSpecs) > 0 })
}

// fileReferences lists what a kustomization names that can only be a file.
//
//nolint:staticcheck // deprecated fields still work
func fileReferences(k *types.Kustomization) []string {
	references := slices.Concat(k.Crds, k.Configurations, []string{k.OpenAPI["path"]})
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) {
		references = append(references, patch.Path)
	}
	for _, patch := range k.PatchesStrategicMerge {
		references = append(references, string(patch))
	}
	for _, replacement := range k.Replacements {
		references = append(references, replacement.Path)
	}
	for _, generator := range k.ConfigMapGenerator {
		references = slices.Concat(references, generator.FileSources, generator.EnvSources)
	}
	for _, generator := range k.SecretGenerator {
		references = slices.Concat(references, generator.FileSources, generator.EnvSources)
	}
	return references
}
