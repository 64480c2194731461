package main

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
)

const (
	group      = "example.syncline.io"
	finalizer  = group + "/delete"
	shardLabel = group + "/shard"

	// Each new value of these annotations asks for one sync, or one hard refresh.
	syncAnnotation    = group + "/sync"
	refreshAnnotation = group + "/refresh"
	// confirmAnnotation holds the ID of the one operation whose deletions it approves.
	confirmAnnotation = group + "/confirm"
)

// GitApp keeps a namespace in sync with a directory of a Git repository. deploy/crd.yaml describes its fields.
type GitApp struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   Spec   `json:"spec"`
	Status Status `json:"status,omitzero"`
}

// Spec is what a GitApp's author writes.
type Spec struct {
	Source         Source         `json:"source"`
	Namespace      string         `json:"namespace,omitempty"`
	Options        []string       `json:"options,omitempty"`
	Prune          bool           `json:"prune,omitempty"`
	AllowEmpty     bool           `json:"allowEmpty,omitempty"`
	TimeoutSeconds int32          `json:"timeoutSeconds,omitempty"`
	Automated      *Automated     `json:"automated,omitempty"`
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
}

func (s Spec) timeout() time.Duration {
	return cmp.Or(time.Duration(s.TimeoutSeconds)*time.Second, 15*time.Minute)
}

// Source is a directory of a repository.
type Source struct {
	RepoURL    string `json:"repoURL"`
	Revision   string `json:"revision,omitempty"`
	Path       string `json:"path,omitempty"`
	SecretName string `json:"secretName,omitempty"`
}

// Automated has new revisions synced without being asked for.
type Automated struct {
	SelfHeal bool `json:"selfHeal,omitempty"`
}

// DeletionPolicy says what becomes of the objects when their GitApp is deleted.
type DeletionPolicy string

// The policies other than the default, which deletes the objects and runs the source's delete hooks.
const (
	DeleteWithoutHooks DeletionPolicy = "DeleteWithoutHooks"
	Orphan             DeletionPolicy = "Orphan"
)

// Status is all that the controller must remember. It is written whole, so its parts always agree.
type Status struct {
	ObservedGeneration int64              `json:"observedGeneration,omitempty"`
	Conditions         []metav1.Condition `json:"conditions,omitempty"`

	// Sync, Health and Revision are those of the latest comparison.
	Sync     sync.Verdict  `json:"sync,omitempty"`
	Health   health.Status `json:"health,omitempty"`
	Revision string        `json:"revision,omitempty"`
	// SyncedRevision is that of the latest sync that succeeded.
	SyncedRevision string `json:"syncedRevision,omitempty"`

	Operation  sync.State      `json:"operation,omitzero"`
	Automation autosync.Memory `json:"automation,omitzero"`

	// Inputs is a digest of what an operation depends on, and InputsGeneration the generation that last changed it.
	Inputs           string `json:"inputs,omitempty"`
	InputsGeneration int64  `json:"inputsGeneration,omitempty"`
	// Shard names the lease whose holder may step Operation.
	Shard string `json:"shard,omitempty"`
	// HandledSync and HandledRefresh are the latest values of the annotations that have been acted on.
	HandledSync    string `json:"handledSync,omitempty"`
	HandledRefresh string `json:"handledRefresh,omitempty"`
}

// GitAppList is a list of GitApps.
type GitAppList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []GitApp `json:"items"`
}

func (a *GitApp) deleting() bool { return a.DeletionTimestamp != nil }

// DeepCopy returns a copy that shares nothing with a.
func (a *GitApp) DeepCopy() *GitApp {
	out := *a
	out.ObjectMeta = *a.ObjectMeta.DeepCopy()
	out.Spec.Options = slices.Clone(a.Spec.Options)
	if a.Spec.Automated != nil {
		out.Spec.Automated = new(*a.Spec.Automated)
	}
	out.Status.Conditions = slices.Clone(a.Status.Conditions)
	a.Status.Operation.DeepCopyInto(&out.Status.Operation)
	a.Status.Automation.DeepCopyInto(&out.Status.Automation)
	return &out
}

// DeepCopyObject implements runtime.Object.
func (a *GitApp) DeepCopyObject() runtime.Object { return a.DeepCopy() }

// DeepCopyObject implements runtime.Object.
func (l *GitAppList) DeepCopyObject() runtime.Object {
	out := &GitAppList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for i := range l.Items {
		out.Items = append(out.Items, *l.Items[i].DeepCopy())
	}
	return out
}

func newScheme() *runtime.Scheme {
	scheme, version := runtime.NewScheme(), schema.GroupVersion{Group: group, Version: "v1alpha1"}
	utilruntime.Must(corev1.AddToScheme(scheme))
	scheme.AddKnownTypes(version, &GitApp{}, &GitAppList{})
	metav1.AddToGroupVersion(scheme, version)
	return scheme
}
