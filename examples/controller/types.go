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

	"github.com/syncline-io/syncline/sync/operator"
)

// The finalizer and the annotations are named after the group too.
const (
	group      = "example.syncline.io"
	shardLabel = group + "/shard"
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
	Source         Source                  `json:"source"`
	Namespace      string                  `json:"namespace,omitempty"`
	Options        []string                `json:"options,omitempty"`
	Prune          bool                    `json:"prune,omitempty"`
	AllowEmpty     bool                    `json:"allowEmpty,omitempty"`
	TimeoutSeconds int32                   `json:"timeoutSeconds,omitempty"`
	Automated      *Automated              `json:"automated,omitempty"`
	DeletionPolicy operator.DeletionPolicy `json:"deletionPolicy,omitempty"`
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

// Status is all that the controller must remember.
type Status struct {
	operator.Status `json:",inline"`

	// Shard names the lease whose holder may step the operation.
	Shard string `json:"shard,omitempty"`
}

// GitAppList is a list of GitApps.
type GitAppList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []GitApp `json:"items"`
}

// DeepCopy returns a copy that shares nothing with a.
func (a *GitApp) DeepCopy() *GitApp {
	out := *a
	out.ObjectMeta = *a.ObjectMeta.DeepCopy()
	out.Spec.Options = slices.Clone(a.Spec.Options)
	if a.Spec.Automated != nil {
		out.Spec.Automated = new(*a.Spec.Automated)
	}
	a.Status.DeepCopyInto(&out.Status.Status)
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
