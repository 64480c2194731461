package argocd

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
)

const (
	annotationPrefix   = "argocd.argoproj.io/"
	resourcesFinalizer = "resources-finalizer.argocd.argoproj.io"
	// deleteHooksFinalizer ends the names of Argo CD's finalizers for delete hooks, which begin with "pre" or "post".
	deleteHooksFinalizer = "-delete-finalizer.argocd.argoproj.io"
)

// harmlessAnnotations are ignored without a warning. They concern Argo CD's caches, or a parent application that deploys
// this one.
var harmlessAnnotations = []string{
	"refresh", "hydrate", "manifest-generate-paths", "application-set-refresh",
	"sync-wave", "hook", "hook-delete-policy", "tracking-id", "installation-id", "ignore-healthcheck",
}

func (d *document) readMetadata(metadata metav1.ObjectMeta, app *Application) {
	if metadata.DeletionTimestamp != nil {
		d.fail("metadata.deletionTimestamp", "is set: Argo CD is deleting this application, and may be deleting its objects")
	}
	if slices.ContainsFunc(metadata.Finalizers, func(f string) bool { return strings.HasPrefix(f, resourcesFinalizer) }) {
		d.warn("metadata.finalizers", "%s is ignored, but makes Argo CD delete the objects with the Application: remove it there first",
			resourcesFinalizer)
	}
	if slices.ContainsFunc(metadata.Finalizers, func(f string) bool { return strings.Contains(f, deleteHooksFinalizer) }) {
		d.warn("metadata.finalizers", "Argo CD runs the delete hooks when the Application is deleted, and restores these finalizers at "+
			"each refresh: annotate it there with %sskip-reconcile=true before you remove them", annotationPrefix)
	}
	for _, key := range slices.Sorted(maps.Keys(metadata.Annotations)) {
		if name, ok := strings.CutPrefix(key, annotationPrefix); ok && !slices.Contains(harmlessAnnotations, name) {
			d.readAnnotation(field("metadata.annotations").key(key), name, metadata.Annotations[key], app)
		}
	}
}

func (d *document) readAnnotation(at field, name, value string, app *Application) {
	switch name {
	case "compare-options":
		d.readCompareOptions(at, value, &app.App)
	case "sync-options":
		d.readOwnSyncOptions(at, value, &app.App)
	case "client-side-apply-migration-manager":
		app.App.MigrationManager = value
	case "deletion-approved":
		approved, err := time.Parse(time.RFC3339, value)
		if err != nil {
			d.warn(at, "approves nothing: it must be a time such as 2030-01-31T12:00:00Z")
		}
		app.App.DeletionApproved = approved
	case "skip-reconcile":
		d.readSkipReconcile(at, value, app)
	default:
		d.warn(at, "is unknown and ignored")
	}
}

func (d *document) readSkipReconcile(at field, value string, app *Application) {
	switch skip, err := strconv.ParseBool(value); {
	case err != nil:
		d.warn(at, `is neither "true" nor "false": Argo CD ignores it, but it may be meant to stop syncs, so it turns automated sync off`)
	case skip:
		d.warn(at, "turns automated sync off, but does not hold back a sync that is asked for")
	default:
		return
	}
	app.Policy = autosync.Policy{Paused: true, Retry: app.Policy.Retry}
}

func (d *document) readCompareOptions(at field, value string, app *sync.App) {
	items := splitList(value)
	app.ServerSideDiff = slices.Contains(items, "ServerSideDiff=true") && !slices.Contains(items, "ServerSideDiff=false")
	for _, item := range items {
		switch item {
		case "IncludeMutationWebhook=true":
			app.IncludeMutationWebhook = app.ServerSideDiff
			if !app.ServerSideDiff {
				d.warn(at, "%s does nothing without ServerSideDiff=true", item)
			}
		case "ServerSideDiff=true", "ServerSideDiff=false", "IncludeMutationWebhook=false":
		case string(options.IgnoreExtraneous): // meant for a parent application
		default:
			d.warn(at, "%q is ignored: the options are ServerSideDiff=true and IncludeMutationWebhook=true", item)
		}
	}
}

// readOwnSyncOptions reads the sync-options annotation of the Application itself. It honours only
// SkipDryRunOnMissingResource, which is harmless if it was meant for a parent application instead.
func (d *document) readOwnSyncOptions(at field, value string, app *sync.App) {
	const name = options.SkipDryRunOnMissingResource
	for _, item := range splitList(value) {
		if own, err := options.ParseApplication([]string{item}); err != nil || !sets(own, name) {
			d.warn(at, "%q does not apply to the application's objects: for that, put it in spec.syncPolicy.syncOptions", item)
		} else if inSpec, _ := options.ParseApplication(app.Options); !sets(inSpec, name) {
			app.Options = append(app.Options, item)
		}
	}
}

func sets(set options.Set, name options.Name) bool {
	return slices.ContainsFunc(set.Settings(), func(s options.Setting) bool { return s.Name == name })
}

func splitList(list string) []string {
	var items []string
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
