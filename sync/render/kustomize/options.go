package kustomize

import "github.com/syncline-io/syncline/sync/render/isolate"

// Options edits the kustomization before it is built, as `kustomize edit` and Argo CD do, but only in memory. The
// zero value changes nothing. An image, a count of replicas or a patch's Target that selects nothing draws a warning.
type Options struct {
	// NamePrefix, NameSuffix and Namespace, unless empty, replace the kustomization's own.
	NamePrefix, NameSuffix, Namespace string
	// Images are as for `kustomize edit set image`: "nginx:1.27", "nginx@sha256:...", "nginx=mirror/nginx:1.27".
	// Each replaces the entry for that image; "*" as the new name, tag or digest keeps that part of the entry.
	Images []string
	// Replicas replace the entries of the same name.
	Replicas []Replica
	// Patches come after the kustomization's own.
	Patches []Patch
	// Components are directories, from the kustomization's, that come after its own.
	Components []string
	// IgnoreMissingComponents leaves out those of Components that do not exist.
	IgnoreMissingComponents bool

	// CommonLabels are added to objects, their templates and their selectors.
	CommonLabels map[string]string
	// ForceCommonLabels lets CommonLabels replace a label that the kustomization sets, which is otherwise an error.
	ForceCommonLabels bool
	// LabelWithoutSelector keeps CommonLabels out of selectors and templates.
	LabelWithoutSelector bool
	// LabelIncludeTemplates puts CommonLabels in templates even with LabelWithoutSelector.
	LabelIncludeTemplates bool

	// CommonAnnotations are added to objects and their templates.
	CommonAnnotations map[string]string
	// ForceCommonAnnotations lets CommonAnnotations replace one that the kustomization sets.
	ForceCommonAnnotations bool

	// LoadRestrictionsNone lets a kustomization name files outside its directory, as Kustomize's flag of that value does.
	// They must still be in the source or, for a remote base, in its repository.
	LoadRestrictionsNone bool
	// Isolate, unless nil, has Kustomize run in a child process within these limits. It needs [isolate.Main].
	Isolate *isolate.Limits

	// Fetch gets remote bases, components, files and charts. By default they are errors.
	Fetch Fetch
	// Helm renders helmCharts. By default they are errors.
	Helm Helm
}

// Replica sets the number of replicas of the workload with a name.
type Replica struct {
	Name  string
	Count int64
}

// Patch is a strategic merge patch or a JSON patch.
type Patch struct {
	// Path is a file, from the kustomization's directory, and Patch is the text itself. Give one of them.
	Path, Patch string
	// Target selects the objects. A strategic merge patch without one names its object itself.
	Target Target
	// AllowNameChange and AllowKindChange let a strategic merge patch change the name and the kind.
	AllowNameChange, AllowKindChange bool
}

// Target selects objects. An empty field selects all.
type Target struct {
	// Group, Version, Kind, Namespace and Name are regular expressions for the whole value.
	Group, Version, Kind, Namespace, Name string
	// LabelSelector and AnnotationSelector have the syntax of Kubernetes' label selectors.
	LabelSelector, AnnotationSelector string
}
