// Package argocd turns Argo CD's Application and AppProject documents into a [sync.Config], without importing Argo CD.
//
// [ParseApplications] and [ParseProjects] read files, and [Configure] joins one of each. A field that is unknown or
// not supported is an error where ignoring it would be unsafe, and otherwise a warning. Errors come all at once, each
// a [*render.Error] that names file, line and field.
package argocd

import (
	"time"

	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/windows"
)

// MaxSize is the most bytes that a file may have.
const MaxSize = 16 << 20

// Application is what an Argo CD Application asks for.
type Application struct {
	// App has the name, the destination and the settings. [Configure] adds Repositories and ArgoCD.
	App sync.App
	// Namespace is where the Application itself lives. It is empty if the document does not say.
	Namespace string
	// Project is the project's name, "default" if the document gives none.
	Project string
	// Sources has spec.sources, or else spec.source.
	Sources []Source
	// Automated is nil unless automated sync is on.
	Automated *Automated
	// Retry is for manual syncs.
	Retry Retry
	// Origin is where the document starts.
	Origin render.Origin
	// Warnings name what was ignored, each with file, line and field.
	Warnings []string
}

// Source is where manifests come from.
type Source struct {
	RepoURL        string
	TargetRevision string
	// TagPrefix narrows the tags among which a TargetRevision that is a version range chooses.
	TagPrefix string
	// Path is the directory in the repository. It is empty for a chart, and for a source that is only a Ref.
	Path string
	// Ref is the name by which other sources refer to this one.
	Ref string
	// Directory says which files of Path are read.
	Directory render.DirOptions
	// Unsupported has an error for each field that asks for more than [render.Dir] does, such as a helm block.
	// [Configure] returns them, so that one such Application does not keep the others in a file from being used.
	Unsupported []error
}

// Automated is the policy for automated syncs.
type Automated struct {
	Prune      bool
	SelfHeal   bool
	AllowEmpty bool
	// Retry has a Limit of 5 if the document has no retry block.
	Retry Retry
}

// Retry says how a failed sync is repeated. Argo CD's defaults are filled in.
type Retry struct {
	// Limit is the number of retries. A negative one is no limit.
	Limit int
	// The wait starts at Duration and grows by Factor up to MaxDuration.
	Duration    time.Duration
	Factor      int
	MaxDuration time.Duration
	// Refresh retries with the latest revision rather than the one that failed.
	Refresh bool
}

// Project is what an Argo CD AppProject permits.
type Project struct {
	// Permissions has the project's name too.
	Permissions permissions.Project
	Windows     []windows.Window
	// SourceNamespaces are where Applications may live besides the control-plane namespace: globs, or "/regexp/".
	SourceNamespaces []string
	// Origin is where the document starts.
	Origin render.Origin
	// Warnings name what was ignored, each with file, line and field. Those about the rules themselves come from
	// [permissions.Policy.Warnings] and [windows.Set.Warnings], and are part of every plan.
	Warnings []string
}
