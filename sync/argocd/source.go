package argocd

import (
	"github.com/gobwas/glob"

	"github.com/syncline-io/syncline/sync/render"
)

type sourceSpec struct {
	RepoURL        string `json:"repoURL"`
	TargetRevision string `json:"targetRevision"`
	TagPrefix      string `json:"tagPrefix"`
	Path           string `json:"path"`
	Chart          string `json:"chart"`
	Ref            string `json:"ref"`
	Name           string `json:"name"`
	Directory      struct {
		Recurse                bool   `json:"recurse"`
		Include                string `json:"include"`
		Exclude                string `json:"exclude"`
		DisableExtensionFilter bool   `json:"disableExtensionFilter"`
		Jsonnet                unread `json:"jsonnet"`
	} `json:"directory"`
	Helm      unread `json:"helm"`
	Kustomize unread `json:"kustomize"`
	Plugin    unread `json:"plugin"`
}

func (d *document) sources(spec applicationSpec) []Source {
	switch {
	case isGiven(spec.SourceHydrator):
		d.fail("spec.sourceHydrator", "is not supported: give the hydrated branch and path as spec.source")
		return nil
	case len(spec.Sources) == 0 && spec.Source == nil:
		d.fail("spec", "needs source or sources")
		return nil
	case len(spec.Sources) == 0:
		return []Source{d.source("spec.source", *spec.Source, false)}
	case spec.Source != nil:
		d.warn("spec.source", "is ignored, because sources is given too")
	}
	sources := make([]Source, len(spec.Sources))
	for i, s := range spec.Sources {
		sources[i] = d.source(field("spec.sources").index(i), s, true)
	}
	return sources
}

func (d *document) source(at field, s sourceSpec, amongOthers bool) Source {
	if s.RepoURL == "" {
		d.fail(at.key("repoURL"), "is required")
	}
	if onlyRef := amongOthers && s.Ref != ""; s.Path == "" && s.Chart == "" && !onlyRef {
		d.fail(at.key("path"), `is required: the repository's root is "."`)
	}
	dir := at.key("directory")
	d.checkGlob(dir.key("include"), s.Directory.Include)
	d.checkGlob(dir.key("exclude"), s.Directory.Exclude)
	source := Source{
		RepoURL: s.RepoURL, TargetRevision: s.TargetRevision, TagPrefix: s.TagPrefix, Path: s.Path, Ref: s.Ref,
		Directory: render.DirOptions{Recurse: s.Directory.Recurse, Include: s.Directory.Include, Exclude: s.Directory.Exclude},
	}
	refuse := func(asked bool, at field) {
		if asked {
			source.Unsupported = append(source.Unsupported,
				d.errorAt(at, "is not supported: only a directory of plain manifests is rendered"))
		}
	}
	refuse(s.Chart != "", at.key("chart"))
	// Even an empty block chooses its tool, but Argo CD writes an empty jsonnet into every directory block.
	refuse(isGiven(s.Helm), at.key("helm"))
	refuse(isGiven(s.Kustomize), at.key("kustomize"))
	refuse(isGiven(s.Plugin), at.key("plugin"))
	refuse(isSet(s.Directory.Jsonnet), dir.key("jsonnet"))
	refuse(s.Directory.DisableExtensionFilter, dir.key("disableExtensionFilter"))
	return source
}

func (d *document) checkGlob(at field, pattern string) {
	if _, err := glob.Compile(pattern); err != nil {
		d.fail(at, "%w", err)
	}
}
