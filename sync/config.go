package sync

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/clock"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/windows"
)

// App identifies an application and holds its own settings.
type App struct {
	// Name is a DNS subdomain of at most 180 characters, or 253 with an Owner. With Namespace, and the Owner's group and
	// kind, it is the application's identity.
	Name string
	// Namespace is the destination: it receives the namespaced objects that name none.
	Namespace string
	// Options are the application's sync options, such as "CreateNamespace=true".
	Options []string
	// NamespaceMetadata, with CreateNamespace=true, is kept up to date on the destination namespace.
	NamespaceMetadata *NamespaceMetadata
	// IgnoreDifferences hides fields from the comparison. A sync still writes them, unless the option
	// RespectIgnoreDifferences is set.
	IgnoreDifferences []diff.IgnoreRule
	// ServerSideDiff compares every existing object by a dry run, not only those that seem to differ. With
	// IncludeMutationWebhook, what webhooks would change in such a run is a difference too.
	ServerSideDiff, IncludeMutationWebhook bool
	// DeletionApproved confirms the deletions of every operation that started at or before it.
	DeletionApproved time.Time
	// MigrationManager is the field manager whose fields become the application's, and are removed if the manifests
	// lack them. Examples are "helm", "kustomize-controller" and "kubectl". The default is "kubectl-client-side-apply".
	// A client-side apply takes the fields over only when it first writes an object.
	MigrationManager string
	// InventoryNamespace holds the inventory. The default is Namespace.
	// To move it, sync with pruning so that nothing extraneous is left, change this field, sync again to relabel the
	// objects, and delete the old ConfigMap.
	InventoryNamespace string

	// DependsOn are applications whose last sync must have succeeded, and whose objects must be ready, before a sync of
	// this one writes anything. The account must be able to read their inventories and list their objects.
	DependsOn []AppRef

	// DestinationCluster names the cluster, and Repositories the sources, for a project and windows to match.
	DestinationCluster permissions.Cluster
	Repositories       []string

	ArgoCD ArgoCD
	// Adopt scans every kind for objects that have Argo CD's marks, or that a lost inventory named, and takes them for
	// the application's. It reads the metadata of the cluster-scoped objects and of all in AdoptNamespaces, by default
	// the destination and the namespaces of the manifests.
	Adopt           bool
	AdoptNamespaces []string

	// Owner, if set, is the object that the application belongs to. The default of TakeOver is then "unowned".
	Owner *Owner
}

// ArgoCD says how Argo CD knew the application, so that the objects it made are recognised. The zero value suits an
// application in Argo CD's own namespace, with any of its tracking methods.
type ArgoCD struct {
	// Instance is the name in tracking ids and labels: "<namespace>_<name>" for an Application outside Argo CD's
	// namespace. The default is the application's name.
	Instance string
	// InstallationID, if set, tells this Argo CD's objects from those of another in the same cluster.
	InstallationID string
	// TrackingLabel is the key of the tracking label. The default is "app.kubernetes.io/instance".
	TrackingLabel string
}

// NamespaceMetadata is the managed metadata of a destination namespace.
type NamespaceMetadata struct {
	Labels      map[string]string
	Annotations map[string]string
}

// Config configures a [SyncContext]. App, Cluster and Renderer are required.
type Config struct {
	App App
	// Cluster is the connection to the API server. Its optional interfaces are all in package cluster. Without Watcher
	// the engine polls. Without Describer it knows only the compiled-in schemas and the CRDs that it may read. Without
	// Authorizer it finds a missing right only at the write that needs it. Without Impersonator it refuses a project
	// that names service accounts.
	Cluster  cluster.Cluster
	Renderer render.Renderer

	// Project limits what the application may touch, and may name a service account for its writes. Nil permits all.
	Project *permissions.Project
	// Windows limit when the application may be synced.
	Windows []windows.Window
	// Check adds a rule of the caller's own to the project's.
	Check CheckFunc
	// Keep is asked before an object is pruned. If it gives a reason, which the plan shows, the object stays and does not
	// make the application OutOfSync. It is not asked when the application is deleted. Calls may overlap.
	Keep func(cluster.Key) string

	// Health judges live objects. The zero value has the built-in rules, and [health.Registry.With] adds your own.
	Health health.Registry
	// Clock is the source of time. The default is the system's.
	Clock clock.Clock
	// Logger receives progress at level 0 and detail at level 1. Every line has a "syncID".
	Logger logr.Logger
	// OnEvent receives progress. Calls do not overlap, and the engine waits for each.
	OnEvent func(Event)
	// Checkpoint is given the State by Sync and Resume, before the first write and after each step. An error from
	// it pauses the operation.
	Checkpoint CheckpointFunc

	// FieldManager is the name under which fields are written. The default is "syncline".
	FieldManager string
	// Holder names the caller in the application's claim. An operation waits for the operations of other holders, and takes
	// over at once from one of the same holder. The default is the host's name with a part that is random for each process.
	Holder string
	// Concurrency bounds the requests that one call has in flight. The default is 16.
	Concurrency int
	// PollInterval is how often a wait looks again when no watch wakes it. The default is 2 seconds.
	PollInterval time.Duration
	// SettleTime is how long after a change the status of a custom object is distrusted, if that status reports no
	// observed generation. The default is 10 seconds; a negative value means none.
	SettleTime time.Duration
	// GraceTime is how long a wave tolerates objects that are Degraded in a way that may pass, such as a certificate
	// that is not issued yet. The default is 30 seconds; a negative value means none.
	GraceTime time.Duration
	// KnownTypes name the fields of custom kinds that have a type of Kubernetes' own, such as a pod's spec.
	KnownTypes []diff.KnownType
	// SensitiveAnnotations are masked on Secrets, like their values.
	SensitiveAnnotations []string
}

func (c Config) withDefaults() Config {
	c.App.Options = slices.Clone(c.App.Options)
	c.App.InventoryNamespace = cmp.Or(c.App.InventoryNamespace, c.App.Namespace)
	if c.App.Owner != nil {
		c.App.Owner = new(*c.App.Owner)
	}
	c.App.ArgoCD.Instance = cmp.Or(c.App.ArgoCD.Instance, c.App.trackedName())
	c.App.ArgoCD.TrackingLabel = cmp.Or(c.App.ArgoCD.TrackingLabel, tracking.InstanceLabel)
	c.App.MigrationManager = cmp.Or(c.App.MigrationManager, "kubectl-client-side-apply")
	if metadata := c.App.NamespaceMetadata; metadata != nil {
		c.App.NamespaceMetadata = &NamespaceMetadata{maps.Clone(metadata.Labels), maps.Clone(metadata.Annotations)}
	}
	c.App.DependsOn = slices.Clone(c.App.DependsOn)
	for i, other := range c.App.DependsOn {
		c.App.DependsOn[i].Namespace = cmp.Or(other.Namespace, c.App.Namespace)
	}
	if c.Clock == nil {
		c.Clock = clock.RealClock{}
	}
	c.FieldManager = cmp.Or(c.FieldManager, "syncline")
	c.Holder = cmp.Or(c.Holder, thisProcess())
	c.Concurrency = cmp.Or(c.Concurrency, 16)
	c.PollInterval = cmp.Or(c.PollInterval, 2*time.Second)
	c.SettleTime = cmp.Or(c.SettleTime, 10*time.Second)
	c.GraceTime = cmp.Or(c.GraceTime, 30*time.Second)
	return c
}

func (c Config) check() error {
	// These leave room for the inventory's name and for the application's own field manager.
	longestName, longestManager := 180, 64
	if c.App.Owner != nil { // the inventory's name then has only the beginning of the application's
		longestName = validation.DNS1123SubdomainMaxLength
	}
	problems := c.App.Owner.problems()
	require := func(ok bool, format string, args ...any) {
		if !ok {
			problems = append(problems, fmt.Sprintf(format, args...))
		}
	}
	require(len(validation.IsDNS1123Subdomain(c.App.Name)) == 0 && len(c.App.Name) <= longestName,
		"the application's name %q must be at most %d lower-case letters, digits, '-' and '.'", c.App.Name, longestName)
	for _, namespace := range slices.Compact(append([]string{c.App.Namespace, c.App.InventoryNamespace}, c.App.AdoptNamespaces...)) {
		require(len(validation.IsDNS1123Label(namespace)) == 0,
			"the namespace %q must be 1 to 63 lower-case letters, digits and '-'", namespace)
	}
	for _, other := range c.App.DependsOn {
		require(isTrackedName(other.Name) && len(validation.IsDNS1123Label(other.Namespace)) == 0,
			"the dependency %q is not the namespace and name of an application", other)
		require(other.Name != c.App.trackedName() || other.Namespace != c.App.Namespace, "the application %s cannot depend on itself", other)
	}
	require(c.Cluster != nil, "a Cluster is required")
	require(c.Renderer != nil, "a Renderer is required")
	require(len(c.FieldManager) <= longestManager, "the field manager must be at most %d bytes", longestManager)
	require(c.Concurrency > 0 && c.PollInterval > 0, "Concurrency and PollInterval must not be negative")
	require(c.App.ServerSideDiff || !c.App.IncludeMutationWebhook, "IncludeMutationWebhook needs ServerSideDiff")
	for _, known := range c.KnownTypes {
		err := known.Validate()
		require(err == nil, "%v", err)
	}

	_, err := parseAppOptions(c.App.Options)
	if len(problems) > 0 {
		err = errors.Join(fault.New(fault.Operation, fault.InvalidInput, errors.New(strings.Join(problems, "; "))), err)
	}
	return err
}

func parseAppOptions(list []string) (options.Set, error) {
	set, err := options.ParseApplication(list)
	if err != nil {
		return set, fault.New(fault.Options, fault.InvalidInput, err)
	}
	return set, nil
}
