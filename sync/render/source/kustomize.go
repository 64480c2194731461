package source

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/helm"
	"github.com/syncline-io/syncline/sync/render/kustomize"
)

// Kustomize builds a kustomization. Its fields mean what those of [kustomize.Options] do.
type Kustomize struct {
	NamePrefix              string    `json:"namePrefix,omitempty"`
	NameSuffix              string    `json:"nameSuffix,omitempty"`
	Namespace               string    `json:"namespace,omitempty"`
	Images                  []string  `json:"images,omitempty"`
	Replicas                []Replica `json:"replicas,omitempty"`
	Patches                 []Patch   `json:"patches,omitempty"`
	Components              []string  `json:"components,omitempty"`
	IgnoreMissingComponents bool      `json:"ignoreMissingComponents,omitempty"`

	CommonLabels          map[string]string `json:"commonLabels,omitempty"`
	ForceCommonLabels     bool              `json:"forceCommonLabels,omitempty"`
	LabelWithoutSelector  bool              `json:"labelWithoutSelector,omitempty"`
	LabelIncludeTemplates bool              `json:"labelIncludeTemplates,omitempty"`

	CommonAnnotations      map[string]string `json:"commonAnnotations,omitempty"`
	ForceCommonAnnotations bool              `json:"forceCommonAnnotations,omitempty"`
	// CommonAnnotationsEnvsubst expands variables in the values of CommonAnnotations.
	CommonAnnotationsEnvsubst bool `json:"commonAnnotationsEnvsubst,omitempty"`

	// Version is not supported: one release of Kustomize is compiled in.
	Version string `json:"version,omitempty"`
	// KubeVersion and APIVersions are for the entries of helmCharts that have none. They are by default the cluster's.
	KubeVersion string   `json:"kubeVersion,omitempty"`
	APIVersions []string `json:"apiVersions,omitempty"`
}

// Replica sets the number of replicas of the workload with a name.
type Replica struct {
	Name string `json:"name"`
	// Count may be in quotes, as templates write it.
	Count intstr.IntOrString `json:"count"`
}

// Patch is as [kustomize.Patch].
type Patch struct {
	Path    string       `json:"path,omitempty"`
	Patch   string       `json:"patch,omitempty"`
	Target  PatchTarget  `json:"target,omitzero"`
	Options PatchOptions `json:"options,omitzero"`
}

// PatchTarget is as [kustomize.Target].
type PatchTarget struct {
	Group              string `json:"group,omitempty"`
	Version            string `json:"version,omitempty"`
	Kind               string `json:"kind,omitempty"`
	Namespace          string `json:"namespace,omitempty"`
	Name               string `json:"name,omitempty"`
	LabelSelector      string `json:"labelSelector,omitempty"`
	AnnotationSelector string `json:"annotationSelector,omitempty"`
}

// PatchOptions lets a strategic merge patch change an object's identity.
type PatchOptions struct {
	AllowNameChange bool `json:"allowNameChange,omitempty"`
	AllowKindChange bool `json:"allowKindChange,omitempty"`
}

func (r Replica) count() (count int64, valid bool) {
	count, err := strconv.ParseInt(r.Count.String(), 10, 32)
	return count, err == nil && count >= 0
}

func (j *job) kustomize(req render.Request) render.Renderer {
	k, vars := j.spec.Kustomize, j.variables()
	vars.expandValues(k.CommonLabels)
	if k.CommonAnnotationsEnvsubst {
		vars.expandValues(k.CommonAnnotations)
	}
	opts := kustomize.Options{
		NamePrefix: k.NamePrefix, NameSuffix: k.NameSuffix, Namespace: k.Namespace,
		Components: k.Components, IgnoreMissingComponents: k.IgnoreMissingComponents,
		CommonLabels: k.CommonLabels, ForceCommonLabels: k.ForceCommonLabels,
		LabelWithoutSelector: k.LabelWithoutSelector, LabelIncludeTemplates: k.LabelIncludeTemplates,
		CommonAnnotations: k.CommonAnnotations, ForceCommonAnnotations: k.ForceCommonAnnotations,
		Fetch: j.gate.forKustomize(), LoadRestrictionsNone: j.opts.LoadRestrictionsNone, Isolate: j.opts.Isolate,
	}
	if j.opts.FetchDependencies {
		opts.Helm = func(ctx context.Context, release kustomize.Release) (render.Result, error) {
			return j.renderRelease(ctx, release, req.HardRefresh)
		}
	}
	for _, image := range k.Images {
		opts.Images = append(opts.Images, vars.expand(image))
	}
	for _, replica := range k.Replicas {
		count, _ := replica.count() // It has been validated.
		opts.Replicas = append(opts.Replicas, kustomize.Replica{Name: replica.Name, Count: count})
	}
	for _, patch := range k.Patches {
		opts.Patches = append(opts.Patches, kustomize.Patch{
			Path: patch.Path, Patch: patch.Patch, Target: kustomize.Target(patch.Target),
			AllowNameChange: patch.Options.AllowNameChange, AllowKindChange: patch.Options.AllowKindChange,
		})
	}
	return kustomize.New(j.files, j.dir(), opts)
}

// renderRelease renders an entry of helmCharts. Helm's lookup is always off, since a kustomization could copy a Secret's
// value to a field that is not masked.
func (j *job) renderRelease(ctx context.Context, r kustomize.Release, hardRefresh bool) (render.Result, error) {
	if !j.server.observed {
		if err := j.observe(ctx, hardRefresh); err != nil {
			return render.Result{}, err
		}
	}
	opts := helm.Options{
		ReleaseName: r.Name, Namespace: r.Namespace, SkipCRDs: !r.IncludeCRDs, SkipTests: r.SkipTests,
		KubeVersion: cmp.Or(r.KubeVersion, j.server.release), APIVersions: r.APIVersions, Cluster: &j.server,
		Program: j.opts.HelmProgram, Cache: &j.opts.Cache.ready().renders, Fetch: j.gate.forHelm(),
		// As for a Helm source, this keeps the chart's random values from other applications.
		ValueFiles: []helm.File{{Path: "owner", Content: fmt.Appendf(nil, "# %s\n", j.owner())}},
	}
	if len(r.APIVersions) == 0 {
		opts.APIVersions = j.spec.Kustomize.APIVersions
	}
	for _, values := range r.Values {
		opts.ValueFiles = append(opts.ValueFiles, helm.File{Path: values.Name, Content: values.Content})
	}
	return helm.New(r.FS, r.Dir, opts).Render(ctx, render.Request{HardRefresh: hardRefresh})
}
