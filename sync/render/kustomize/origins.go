package kustomize

import (
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/resource"

	"github.com/syncline-io/syncline/sync/render"
)

// This file turns tokens back into what they stand for.

const (
	originAnnotation          = "config.kubernetes.io/origin"
	transformationsAnnotation = "alpha.config.kubernetes.io/transformations"
)

// tokenPath is a path up to and including its last token.
var tokenPath = regexp.MustCompile(`(?:[^\s'"\[=]*[/\\])?(` + tokenPattern + `)(?:[/\\]` + mountDir + `[/\\]?)?`)

// shown replaces the tokens in a name or a message.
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
	if file := b.brought[path.Base(name)]; file != nil && file.configuredIn != "" {
		return b.shownFile(file.configuredIn)
	}
	if m, inside := b.lastMount(name); m != nil {
		name = path.Join(m.prefix, inside)
	}
	return b.shownFile(name)
}

// restoreOrigins makes the annotations that buildMetadata asks for say what the program's do.
func (b *build) restoreOrigins(manifests []render.Manifest) {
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
	}
}

func (b *build) restore(origin *resource.Origin) {
	if origin == nil {
		return
	}
	for _, field := range []*string{&origin.Path, &origin.ConfiguredIn} {
		if m, inside := b.lastMount(*field); m != nil {
			origin.Repo, origin.Ref, *field = withoutSecrets(m.base.URL), m.base.Ref, inside
		}
		switch dir, file := path.Dir(filepath.ToSlash(*field)), b.brought[filepath.Base(*field)]; {
		case file == nil:
		case file.configuredIn != "":
			origin.Path, origin.ConfiguredIn = "", path.Join(strings.TrimSuffix(dir, chartComponent), path.Base(file.configuredIn))
			origin.ConfiguredBy.APIVersion, origin.ConfiguredBy.Kind = "builtin", chartGenerator
		default:
			fetched := (&resource.Origin{Repo: origin.Repo, Ref: origin.Ref, Path: dir}).Append(file.label)
			origin.Repo, origin.Ref, *field = fetched.Repo, fetched.Ref, fetched.Path
		}
	}
}
