package helm

import (
	"context"
	"io/fs"
	"net/http"
	"time"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
)

// Options says how a chart is rendered. Of the values, the later wins: the chart's own, ValueFiles in order, the
// documents of ValuesFrom in order, Values, those of ValuesFrom with a TargetPath, Parameters, FileParameters.
type Options struct {
	// ReleaseName is usually the application's name. The default is Helm's, "release-name".
	ReleaseName string
	// Namespace is the release's, usually the destination. The default is "default".
	Namespace string

	// ValueFiles are files of values. A Path may be a glob, whose matches count in lexical order. "**" stands for any
	// number of directories, and a directory's own files come before those below it.
	ValueFiles []File
	// IgnoreMissingValueFiles leaves out those of ValueFiles that do not exist.
	IgnoreMissingValueFiles bool
	// ValuesFrom are read from Cluster at every Render. What comes from a Secret is masked as for Lookup.
	ValuesFrom []ValuesReference
	// Values is a document of values, in YAML or JSON.
	Values string
	// Parameters set single values.
	Parameters []Parameter
	// FileParameters set single values to the text of files.
	FileParameters []FileParameter
	// AsArgoCD reads ValueFiles and Parameters as Argo CD does. A file counts once: where it is first named outright,
	// or else where a glob first matches it. A parameter's Value is read by the rules of `helm --set`, with or without
	// ForceString: a backslash escapes the next character, and braces make a list. Outside braces a comma is text.
	AsArgoCD bool

	// Cluster, unless nil, supplies whichever of KubeVersion and APIVersions is empty: the former only if it is a
	// [cluster.Versioner]. What nothing supplies is Helm's default.
	Cluster cluster.Cluster
	// Lookup lets the chart's lookup function read Cluster, and so lets its author read whatever the account may. Under
	// the engine that is the project's service account, within what the project permits. An object with a copy of a
	// Secret's value gets the annotation syncline.io/sensitive-fields, by which the engine masks it.
	//
	// Without it lookup finds nothing, and the random values of the chart's Secrets are [render.Result.Placeholders].
	//
	// With it, a render may make 100 different calls that find 4 MiB in all, and the first render runs Helm once for each.
	// Every render reads anew, except within one operation in one process. A hook with a copy of a Secret's value runs in
	// every sync, even with hook-when: changed.
	Lookup bool
	// KubeVersion is the version of Kubernetes that the chart sees, such as "1.34.3".
	KubeVersion string
	// APIVersions are the APIs that the chart sees, such as "monitoring.coreos.com/v1" and
	// "monitoring.coreos.com/v1/ServiceMonitor". Helm adds the built-in group versions that it knows.
	APIVersions []string

	// Fetch supplies the dependencies that are neither in a chart's charts directory nor at a file:// path, at any depth.
	// Without it they are an error. It is called on every Render, one call at a time, so it should keep what it
	// downloads, and it decides for how long a range means the same version.
	//
	// A chart may have 500 dependencies, 10 levels deep. A Chart.lock that does not fit Chart.yaml is an error, and so is
	// a repository alias such as @stable.
	Fetch func(ctx context.Context, dependency Dependency) (Archive, error)

	// SkipCRDs leaves out the crds directory.
	SkipCRDs bool
	// SkipTests leaves out test hooks.
	SkipTests bool
	// SkipSchemaValidation does not check the values against values.schema.json.
	SkipSchemaValidation bool

	// Program is the path or name of Helm 3 or 4. The default is "helm", from PATH.
	Program string
	// Timeout ends each run of the program, and each download. The default is 90 seconds.
	Timeout time.Duration
	// Cache keeps results by all their inputs. By default each renderer keeps its own last few: share one between
	// renderers that are made anew for the same chart, so that its random values stay the same.
	Cache *render.Cache
}

// Dependency names a chart that another one needs.
type Dependency struct {
	// Repository is as in Chart.yaml: an http://, https:// or oci:// URL, without the chart's name.
	Repository string
	// Name is the chart's name in the repository, never an alias.
	Name string
	// Version is the one in Chart.lock if there is a lock, and else the version or range in Chart.yaml.
	Version string
}

// ValuesReference names values in the cluster, as an entry of valuesFrom does in a HelmRelease of Flux.
type ValuesReference struct {
	// Kind is "Secret" or "ConfigMap".
	Kind string
	// Namespace is by default the release's.
	Namespace, Name string
	// ValuesKey is a key of the object's data, by default "values.yaml".
	ValuesKey string
	// TargetPath, unless empty, is the one value to set, named as in [Parameter]. The text is then read as for
	// [Options.AsArgoCD], and stays a string if it is in quotes. So does a Secret's number from seven digits on, or from
	// four within a list, which Helm would take only on its command line. Otherwise the text is a document of values.
	TargetPath string
	// Optional passes over an object or a key that does not exist.
	Optional bool
}

// File is a file that a chart is rendered with.
type File struct {
	// Path starts at the chart's directory and may lead out of it with "..". With a leading "/", or in another FS,
	// it starts at the root.
	Path string
	// FS, unless nil, holds the file in place of the chart's file system, as another repository does.
	FS fs.FS
	// Content, unless nil, is the file itself, and Path only names it in errors.
	Content []byte
}

// Parameter sets one value, as `helm --set` does.
//
// Only values that are given a type appear on Helm's command line.
type Parameter struct {
	// Name is a path in Helm's syntax, such as "image.tag", "hosts[0]" or `annotations.example\.com/team`.
	Name string
	// Value is text, commas and backslashes included. Only true, false, null, a whole number and a list such as
	// {a,b} are given those types.
	Value string
	// ForceString keeps Value as text even if it looks like a boolean, null, a number or a list.
	ForceString bool
}

// FileParameter sets one value to the text of a file, as `helm --set-file` does.
type FileParameter struct {
	// Name is as in [Parameter].
	Name string
	File File
}

// Repository names a chart in a Helm repository that is served over HTTP or HTTPS.
type Repository struct {
	// URL is the directory that holds index.yaml.
	URL string
	// Chart is the chart's name.
	Chart string
	// Version is what a request without a revision gets: a version, or the highest in a range such as "1.2.*". Empty
	// means the highest that is no pre-release.
	Version string
	// Username and Password go only to the scheme, host and port of URL.
	Username, Password string
	// PassCredentials sends Username and Password also to another host, if the index says that the chart is there. They
	// never follow a redirect elsewhere.
	PassCredentials bool
	// Transport, unless nil, makes the requests, as for a private certificate authority. It sees each redirect, and
	// each URL that the index gives, and may refuse it.
	Transport http.RoundTripper
	// Timeout ends each download. The default is [Options.Timeout], or else 90 seconds.
	Timeout time.Duration
}
