// Package argocd turns Argo CD's Application and AppProject documents into a [sync.Config], without importing Argo CD.
//
// [ParseApplications] and [ParseProjects] read files, and [Configure] joins one of each. A field that is unknown or
// not supported is an error where ignoring it would be unsafe, and otherwise a warning. Errors come all at once, each
// a [*render.Error] that names file, line and field.
package argocd

import (
	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/source"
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
	Sources []source.Spec
	// Policy has syncPolicy's automated and retry. It is Paused unless automated sync is on.
	Policy autosync.Policy
	// HistoryLimit is revisionHistoryLimit, or zero for the default.
	HistoryLimit int
	// Origin is where the document starts.
	Origin render.Origin
	// Warnings name what was ignored, each with file, line and field.
	Warnings []string

	places sourcePlaces
}

// Project is what an Argo CD AppProject permits.
type Project struct {
	// Permissions are the project's rules, and include its name.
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
