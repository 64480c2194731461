package inventory

import (
	"fmt"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// outcomesKey is the key of the Outcomes. They are in binaryData, so that data stays the same from one operation to the
// next. A release that does not know the key leaves it alone.
const outcomesKey = "outcomes.json"

// Outcomes is what an inventory remembers of objects that run once, and may be gone afterwards.
type Outcomes struct {
	// Hooks has the hooks that run only when they have changed, by their phase and the name in their manifest.
	Hooks map[string]HookSuccess `json:"hooks,omitempty"`
	// Jobs has the ordinary Jobs with a time to live, by "namespace/name".
	Jobs map[string]JobRun `json:"jobs,omitempty"`
}

// HookSuccess is the last success of a hook in one phase.
type HookSuccess struct {
	// Digest is that of the manifest, without the values of a Secret.
	Digest string `json:"digest"`
	// Name is the name of the object that ran. It is empty for an upgrade hook that an install has skipped.
	Name string `json:"name,omitempty"`
}

// JobRun is the Job that was last written from a manifest.
type JobRun struct {
	Digest string    `json:"digest"`
	UID    types.UID `json:"uid"`
	// Operation is the ID of the operation that recorded the Job.
	Operation string `json:"operation"`
	// Attempt is the Digest in that operation's State, which a retry shares. It is cleared once a whole sync has succeeded.
	Attempt string `json:"attempt,omitempty"`
	JobSighting
}

// JobSighting is how far a Job is known to have come.
type JobSighting struct {
	// UnfinishedAt is the last time at which the Job was seen unfinished, by the clock of the process that looked.
	UnfinishedAt metav1.MicroTime `json:"unfinishedAt,omitzero"`
	End          JobEnd           `json:"end,omitempty"`
}

// JobEnd is how a Job has ended. It is empty while that is not known.
type JobEnd string

// The ends of a Job.
const (
	JobCompleted JobEnd = "Completed"
	JobFailed    JobEnd = "Failed"
	// JobDeleted is for a Job that someone deleted before its time to live could run out.
	JobDeleted JobEnd = "Deleted"
)

// Equal reports whether both hold the same.
func (o Outcomes) Equal(other Outcomes) bool {
	return maps.Equal(o.Hooks, other.Hooks) && maps.Equal(o.Jobs, other.Jobs)
}

// Amended returns a copy of o as amend has changed it. The copy's maps are not nil.
func (o Outcomes) Amended(amend func(Outcomes)) Outcomes {
	next := Outcomes{Hooks: map[string]HookSuccess{}, Jobs: map[string]JobRun{}}
	maps.Copy(next.Hooks, o.Hooks)
	maps.Copy(next.Jobs, o.Jobs)
	if amend != nil {
		amend(next)
	}
	return next
}

func decodeOutcomes(obj *unstructured.Unstructured) (outcomes Outcomes, err error) {
	if err := decodeBinary(obj, outcomesKey, &outcomes); err != nil {
		return Outcomes{}, fmt.Errorf("%w, and the hooks and Jobs that it names will run again", err)
	}
	return outcomes, nil
}

func encodeOutcomes(into *unstructured.Unstructured, outcomes Outcomes) error {
	if outcomes.Equal(Outcomes{}) {
		unstructured.RemoveNestedField(into.Object, "binaryData", outcomesKey)
		return nil
	}
	return encodeBinary(into, outcomesKey, outcomes)
}
