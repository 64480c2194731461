package kustomize

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/resource"

	"github.com/syncline-io/syncline/sync/render"
)

// This file turns the random tokens in paths back into the repositories, URLs and charts that they stand for.

const (
	originAnnotation          = "config.kubernetes.io/origin"
	transformationsAnnotation = "alpha.config.kubernetes.io/transformations"
)

// tokenPath is a path up to and including its last token.
var tokenPath = regexp.MustCompile(`(?:[^\s'"\[=]*[/\\])?(` + tokenPattern + `)(?:[/\\]` + mountDir + `[/\\]?)?`)

// shown replaces the random tokens in a path or a message by the names that the user knows.
func (b *build) shown(text string) string {
	return tokenPath.ReplaceAllStringFunc(text, func(match string) string {
		key := tokenPath.FindStringSubmatch(match)[1]
		switch m, file := b.mounts[key], b.brought[key]; {
		case m != nil && m.referrer != nil:
			return withoutSecrets(m.base.URL) + "//"
		case m != nil:
			return ""
		case file != nil:
			return file.label
		}
		return match
	})
}

// shownFile is a file's name as an origin gives it. In a remote base, it has the form of a reference to one.
func (b *build) shownFile(name string) string {
	if file := b.brought[path.Base(name)]; file != nil {
		return file.label
	}
	m, inside := b.mountOf(name)
	if m.referrer == nil {
		return name
	}
	return remoteBase{Repository: m.base.Repository, dir: inside}.String()
}

// fileOf returns the file that an object comes from.
func (b *build) fileOf(origin resource.Origin) string {
	name := path.Join(b.root, filepath.ToSlash(origin.Path), filepath.ToSlash(origin.ConfiguredIn))
	if file := b.brought[path.Base(name)]; file != nil && file.chart != nil {
		return b.shownFile(path.Join(file.dir, file.chart.file))
	}
	if m, inside := b.lastMount(name); m != nil {
		name = path.Join(m.prefix, inside)
	}
	return b.shownFile(name)
}

// restoreOrigins makes the annotations that buildMetadata asks for say what those of `kustomize build` do. A token anywhere
// else would be a wrong value, and another at each render.
func (b *build) restoreOrigins(manifests []render.Manifest) error {
	if !slices.ContainsFunc(b.documents, func(d document) bool { return b.hasToken(string(d.YAML)) }) {
		return nil
	}
	for _, m := range manifests {
		metadata, _ := m.Object.Object["metadata"].(map[string]any)
		annotations, _ := metadata["annotations"].(map[string]any)
		var origin resource.Origin
		if text, _ := annotations[originAnnotation].(string); token.MatchString(text) && yaml.Unmarshal([]byte(text), &origin) == nil {
			b.restore(&origin)
			annotations[originAnnotation], _ = origin.String() // It has only strings, so it encodes.
		}
		var all resource.Transformations
		if text, _ := annotations[transformationsAnnotation].(string); token.MatchString(text) && yaml.Unmarshal([]byte(text), &all) == nil {
			for _, each := range all {
				b.restore(each)
			}
			annotations[transformationsAnnotation], _ = all.String()
		}
		if b.hasToken(fmt.Sprint(m.Object.Object)) {
			return errors.Join(errorAt(m.Origin.File, fmt.Errorf("%s/%s: it has a copy of a remote file's origin, or of a plugin's "+
				"configuration with a URL, which cannot be given as Kustomize would: copy that file into the source", m.Object.GetKind(), m.Object.GetName())))
		}
	}
	return nil
}

func (b *build) hasToken(text string) bool {
	return slices.ContainsFunc(token.FindAllString(text, -1), func(key string) bool { return b.mounts[key] != nil || b.brought[key] != nil })
}

func (b *build) restore(origin *resource.Origin) {
	if origin == nil {
		return
	}
	for _, field := range []*string{&origin.Path, &origin.ConfiguredIn} {
		if m, inside := b.lastMount(*field); m != nil {
			origin.Repo, origin.Ref, *field = withoutSecrets(m.base.URL), m.base.Ref, inside
			if m.base.dir == "." { // Kustomize's placeholder for a clone shows in this case.
				*field = path.Join("notCloned", inside)
			}
		}
		switch dir, file := path.Dir(filepath.ToSlash(*field)), b.brought[filepath.Base(*field)]; {
		case file == nil:
		case file.chart != nil:
			origin.Path, origin.ConfiguredIn = "", path.Join(strings.TrimSuffix(dir, chartComponent), file.chart.file)
			origin.ConfiguredBy.APIVersion, origin.ConfiguredBy.Kind = "builtin", chartGenerator
			origin.ConfiguredBy.Name, origin.ConfiguredBy.Namespace = file.chart.Metadata.Name, file.chart.Metadata.Namespace
		default:
			fetched := (&resource.Origin{Repo: origin.Repo, Ref: origin.Ref, Path: dir}).Append(file.label)
			origin.Repo, origin.Ref, *field = fetched.Repo, fetched.Ref, fetched.Path
		}
	}
}
