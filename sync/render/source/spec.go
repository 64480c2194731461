package source

import "k8s.io/apimachinery/pkg/runtime"

// Spec says where manifests come from. It is plain data, with the JSON of a source in Argo CD's Application.
//
// At most one of Directory, Helm, Kustomize and Plugin is given, and even an empty one chooses its tool. With none,
// the files of each revision decide: a kustomization, else a Chart.yaml, else plain manifests.
type Spec struct {
	// RepoURL is a Git repository, or an artifact as oci://HOST/NAME. With Chart it is a Helm repository, or else a registry,
	// which needs no scheme.
	RepoURL string `json:"repoURL"`
	// TargetRevision is a branch, tag, commit or range of versions, by default HEAD; or a chart's version or range;
	// or a registry's tag, range or digest, by default "latest". It may also be a revision that a [Renderer] has returned.
	TargetRevision string `json:"targetRevision,omitempty"`
	// TagPrefix is put before a version or a range to name Git tags. It has no meaning with Chart.
	TagPrefix string `json:"tagPrefix,omitempty"`
	// Path is a directory of the Git repository or the artifact, "." for its root. A source with only a Ref has none.
	Path string `json:"path,omitempty"`
	// Chart is the name of a chart in the Helm repository. Path then has no meaning.
	Chart string `json:"chart,omitempty"`
	// Ref lets the application's Helm sources name a file of this repository, as "$ref/path".
	Ref string `json:"ref,omitempty"`
	// Name is for people only.
	Name string `json:"name,omitempty"`

	Directory *Directory `json:"directory,omitempty"`
	Helm      *Helm      `json:"helm,omitempty"`
	Kustomize *Kustomize `json:"kustomize,omitempty"`
	Plugin    *Plugin    `json:"plugin,omitempty"`
}

// Directory reads plain manifests and Jsonnet.
type Directory struct {
	// Recurse, Include and Exclude are as in [render.DirOptions].
	Recurse bool   `json:"recurse,omitempty"`
	Include string `json:"include,omitempty"`
	Exclude string `json:"exclude,omitempty"`
	// DisableExtensionFilter is not supported.
	DisableExtensionFilter bool `json:"disableExtensionFilter,omitempty"`
	// Jsonnet is a JSON object with the lists extVars and tlas, of name, value and code, and libs, as in
	// [jsonnet.Options]. Unless they are empty, it needs [Options.Isolate].
	Jsonnet *runtime.RawExtension `json:"jsonnet,omitempty"`
}

// Helm renders a chart. Of the values, the later wins: the chart's own, ValueFiles in order, ValuesFrom in order,
// Values or ValuesObject, those of ValuesFrom with a TargetPath, Parameters, FileParameters.
type Helm struct {
	// ValueFiles are paths or globs. They start at the chart; with a leading "/" at the repository's root; and with
	// "$ref/" at the root of the source that has that Ref. A chart from a Helm repository is its own root. A file
	// counts once, as for [helm.Options.AsArgoCD]. An https:// or http:// URL needs [Options.FetchDependencies].
	ValueFiles              []string `json:"valueFiles,omitempty"`
	IgnoreMissingValueFiles bool     `json:"ignoreMissingValueFiles,omitempty"`
	// ValuesFrom is not a field of Argo CD's. No file in the repository can change it.
	ValuesFrom []ValuesReference `json:"valuesFrom,omitempty"`
	// Values is a YAML document. ValuesObject, a JSON object, wholly replaces it.
	Values         string                `json:"values,omitempty"`
	ValuesObject   *runtime.RawExtension `json:"valuesObject,omitempty"`
	Parameters     []Parameter           `json:"parameters,omitempty"`
	FileParameters []FileParameter       `json:"fileParameters,omitempty"`

	// ReleaseName and Namespace are by default the application's, KubeVersion and APIVersions the cluster's.
	ReleaseName string   `json:"releaseName,omitempty"`
	Namespace   string   `json:"namespace,omitempty"`
	KubeVersion string   `json:"kubeVersion,omitempty"`
	APIVersions []string `json:"apiVersions,omitempty"`

	// SkipCRDs, SkipTests and SkipSchemaValidation are as in [helm.Options].
	SkipCRDs             bool `json:"skipCrds,omitempty"`
	SkipTests            bool `json:"skipTests,omitempty"`
	SkipSchemaValidation bool `json:"skipSchemaValidation,omitempty"`
	// PassCredentials is as in [helm.Repository].
	PassCredentials bool `json:"passCredentials,omitempty"`
	// Version is empty, "v3" or "v4". All mean [Options.HelmProgram].
	Version string `json:"version,omitempty"`
}

// Parameter sets one Helm value, as `helm --set` or `--set-string` does: a backslash escapes the next character, and
// braces make a list. Outside braces a comma is text, as in Argo CD.
type Parameter struct {
	Name        string `json:"name"`
	Value       string `json:"value,omitempty"`
	ForceString bool   `json:"forceString,omitempty"`
}

// FileParameter sets one Helm value to the text of a file.
type FileParameter struct {
	Name string `json:"name"`
	// Path is as in [Helm.ValueFiles], but no glob.
	Path string `json:"path"`
}

// Plugin runs one of [Options.Plugins].
type Plugin struct {
	Name       string            `json:"name,omitempty"`
	Env        []EnvVar          `json:"env,omitempty"`
	Parameters []PluginParameter `json:"parameters,omitempty"`
}

// EnvVar reaches a plugin as ARGOCD_ENV_<Name>, with the variables in its value expanded.
type EnvVar struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// PluginParameter reaches a plugin in the JSON of ARGOCD_APP_PARAMETERS, and as PARAM_<NAME>, PARAM_<NAME>_<KEY> or
// PARAM_<NAME>_<index>.
type PluginParameter struct {
	Name   string            `json:"name"`
	String *string           `json:"string,omitempty"`
	Map    map[string]string `json:"map,omitzero"`
	Array  []string          `json:"array,omitzero"`
}

// onlyRef reports whether the source renders nothing, and only offers its files to other sources as "$ref/path".
func (s Spec) onlyRef() bool { return s.Path == "" && s.Chart == "" && s.Ref != "" }

// tools returns which of the blocks directory, helm, kustomize and plugin the Spec has.
func (s Spec) tools() (names []string) {
	add := func(name string, given bool) {
		if given {
			names = append(names, name)
		}
	}
	add("directory", s.Directory != nil)
	add("helm", s.Helm != nil)
	add("kustomize", s.Kustomize != nil)
	add("plugin", s.Plugin != nil)
	return names
}
