package operator

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
)

// Status is all that the operator reports and must remember. Embed it in your resource's status, with the tag
// `json:",inline"`. It has the markers that controller-gen needs.
type Status struct {
	// ObservedGeneration is the generation that the status is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Conditions are Ready, Reconciling, Stalled, OperationSucceeded and Contested.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Sync says whether the objects matched their manifests at the latest comparison.
	// +optional
	Sync sync.Verdict `json:"sync,omitempty"`
	// Health is the worst among the objects at the latest comparison.
	// +optional
	Health health.Status `json:"health,omitempty"`
	// Revision is that of the latest comparison, if the source has revisions.
	// +optional
	Revision string `json:"revision,omitempty"`
	// SyncedRevision is that of the latest sync that succeeded.
	// +optional
	SyncedRevision string `json:"syncedRevision,omitempty"`

	// Operation is the running or latest operation. It has no schema, which would prune the fields of a later release.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Operation sync.State `json:"operation,omitzero"`
	// Automation is what automated sync remembers.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Automation autosync.Memory `json:"automation,omitzero"`

	// Inputs identifies what the objects are made from.
	// +optional
	Inputs string `json:"inputs,omitempty"`
	// InputsGeneration grows when Inputs changes.
	// +optional
	InputsGeneration int64 `json:"inputsGeneration,omitempty"`
	// HandledSync is the latest value of the sync annotation that has been acted on.
	// +optional
	HandledSync string `json:"handledSync,omitempty"`
	// HandledRefresh is the latest value of the refresh annotation that has been acted on.
	// +optional
	HandledRefresh string `json:"handledRefresh,omitempty"`
	// DeleteHooks is set if the operator's function has returned hooks for the deletion, which then needs that function.
	// +optional
	DeleteHooks bool `json:"deleteHooks,omitempty"`
	// Orphaning is set once the resource has been deleted with the propagation policy Orphan.
	// +optional
	Orphaning bool `json:"orphaning,omitempty"`
}

// restore undoes what the user's code has done to the operator's part of the status, as by assigning the whole of it.
// Conditions of other types are the user's.
func (s *Status) restore(saved *Status) {
	conditions := s.Conditions
	for _, condition := range saved.Conditions {
		if isOperators(condition.Type) && meta.FindStatusCondition(conditions, condition.Type) == nil {
			conditions = append(conditions, condition)
		}
	}
	*s = *saved
	s.Conditions = conditions
}

// DeepCopyInto copies s into out.
func (s *Status) DeepCopyInto(out *Status) {
	*out = *s
	out.Conditions = slices.Clone(s.Conditions)
	s.Operation.DeepCopyInto(&out.Operation)
	s.Automation.DeepCopyInto(&out.Automation)
}

// DeepCopy returns a copy that shares nothing with s.
func (s *Status) DeepCopy() *Status {
	if s == nil {
		return nil
	}
	out := &Status{}
	s.DeepCopyInto(out)
	return out
}
