package kustomize

import (
	"context"
	"io/fs"
	"time"

	"github.com/syncline-io/syncline/sync/render"
)

// Fetch gets what a kustomization names outside the source. Kustomize itself contacts nothing and runs nothing. Where
// a function is nil, what needs it is refused.
//
// A render calls the functions one at a time, and once for each argument. Their errors are wrapped, and must show no
// credentials. An HTTP URL among resources may be a file or a repository, so after one has failed the other is tried.
//
// The file is tried first if the URL ends in .yaml, .yml or .json. A remote base reads only its own repository, and one
// from a server cannot name a file:// base. A cycle of bases, or more than 10 levels, is an error.
type Fetch struct {
	// Repository returns the files of a Git repository, from its root.
	Repository func(ctx context.Context, repository Repository) (fs.FS, error)
	// File returns the content at an http:// or https:// URL.
	File func(ctx context.Context, url string) ([]byte, error)
	// Chart returns the files of a chart in a repository, with Chart.yaml at the root.
	Chart func(ctx context.Context, chart Chart) (fs.FS, error)
}

// Repository is the Git repository of a remote base or component.
type Repository struct {
	// URL is what Kustomize would clone: it starts with https://, http://, ssh:// or file://, or is user@host:path.
	URL string
	// Ref is a branch, tag or commit, and never a range of versions. Empty means HEAD.
	Ref string
	// Submodules asks for the files of submodules too. It is set unless the reference says "submodules=false".
	Submodules bool
	// Timeout is zero unless the reference has one.
	Timeout time.Duration
}

// Chart is an entry of helmCharts that is not in the kustomization's chartHome.
type Chart struct {
	// Repository is the URL of a Helm repository, or starts with oci://. The chart is then at Repository/Name.
	Repository, Name string
	// Version is a version or a range. Empty means the highest, which with Devel may be a pre-release.
	Version string
	Devel   bool
}

// Release is an entry of helmCharts, ready for `helm template`.
type Release struct {
	// FS has the chart in the directory Dir. It is the source, or what [Fetch] has returned.
	FS  fs.FS
	Dir string
	// Name and Namespace are the release's. Empty means Helm's default.
	Name, Namespace string
	// Values come after the chart's own, and the later wins.
	Values []Values
	// KubeVersion and APIVersions are those of the entry, and may be empty.
	KubeVersion string
	APIVersions []string
	// IncludeCRDs adds the crds directory, and SkipTests leaves out test hooks.
	IncludeCRDs, SkipTests bool
}

// Values is a document of a chart's values.
type Values struct {
	// Name is for errors only.
	Name string
	// Content is never nil.
	Content []byte
}

// Helm renders an entry of helmCharts. A render calls it once for each.
//
// A chart in chartHome is used whatever its version, and any other is fetched. The fields configHome and debug have no
// effect, and lookup finds nothing.
type Helm func(ctx context.Context, release Release) (render.Result, error)
