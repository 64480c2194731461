package autosync

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/internal/message"
	"github.com/syncline-io/syncline/sync"
)

const (
	memoryVersion  = 1
	longestMessage = 512
)

// Memory is what [Decide] must remember between calls. It is versioned JSON of a few kilobytes at most, fit for a
// custom resource's status, and holds no manifest or Secret value. Begin with the zero Memory and store each one that
// is returned. Its fields are for Decide alone: show people the [Decision].
type Memory struct {
	Version int `json:"version,omitempty"`

	// Revision, Digest, Generation and ValidUntil identify the desired state that was last synced or attempted.
	Revision   string           `json:"revision,omitempty"`
	Digest     string           `json:"digest,omitempty"`
	Generation int64            `json:"generation,omitempty"`
	ValidUntil metav1.MicroTime `json:"validUntil,omitzero"`
	// Owed is set from the first attempt to sync that desired state until an attempt succeeds.
	Owed bool `json:"owed,omitempty"`
	// PruneOwed is set while objects remain that a prune had to leave, because workloads used them.
	PruneOwed bool `json:"pruneOwed,omitempty"`
	// SyncedAt is when the cluster was last brought to, or first found in, the desired state.
	SyncedAt metav1.MicroTime `json:"syncedAt,omitzero"`
	// Resyncs counts the syncs in a row for manifests that changed within one revision.
	Resyncs int `json:"resyncs,omitempty"`

	// Operation is the ID of the latest operation, and Awaited is set until its outcome has been counted.
	Operation string `json:"operation,omitempty"`
	Awaited   bool   `json:"awaited,omitempty"`
	// Starting is set from a decision to sync until its operation, or the lack of one, has been seen.
	Starting bool `json:"starting,omitempty"`
	// Progress is a digest of how far the running operation has come, and ProgressAt is when it last changed.
	Progress   string           `json:"progress,omitempty"`
	ProgressAt metav1.MicroTime `json:"progressAt,omitzero"`
	// EndedAt is when the latest attempt ended. Failures counts those that failed in a row, and Failure is the last
	// one's message. Stopped is set if someone terminated it.
	EndedAt  metav1.MicroTime `json:"endedAt,omitzero"`
	Failures int              `json:"failures,omitempty"`
	Failure  string           `json:"failure,omitempty"`
	Stopped  bool             `json:"stopped,omitempty"`

	// DriftSince is when the present drift was first seen, and Heals the level of the back-off.
	DriftSince metav1.MicroTime `json:"driftSince,omitzero"`
	Heals      int              `json:"heals,omitempty"`
	// HealedAt is when drift was last taken back.
	HealedAt metav1.MicroTime `json:"healedAt,omitzero"`
	// HealNext is the index among the compared objects at which the next heal starts, if too many have drifted for one.
	HealNext int `json:"healNext,omitempty"`
	// Contested has at most ten fields that were healed, whether or not often enough to be a fight.
	Contested []Fight `json:"contested,omitempty"`

	// UnknownSince is when comparisons began to fail. It is zero while they succeed.
	UnknownSince metav1.MicroTime `json:"unknownSince,omitzero"`
	// Partial is set if the latest attempt was made although some objects could not be compared.
	Partial bool `json:"partial,omitempty"`
	// Claim is the last that was seen of another operation's claim. It is zero until there has been one.
	Claim seenClaim `json:"claim,omitzero"`
	// Entry and Hold are the operations of the latest history entry and rollback that have been seen.
	Entry string `json:"entry,omitempty"`
	Hold  string `json:"hold,omitempty"`
	// Rollback is the latest rollback on failure that was asked for. It is zero until there has been one.
	Rollback rollbackAttempt `json:"rollback,omitzero"`
}

// DeepCopyInto copies m into out, so that a Memory can sit in a Kubernetes API type.
func (m Memory) DeepCopyInto(out *Memory) {
	*out = m
	out.Contested = slices.Clone(m.Contested)
	for i, fight := range m.Contested {
		fight.DeepCopyInto(&out.Contested[i])
	}
}

// DeepCopy returns a copy that shares nothing with m.
func (m Memory) DeepCopy() *Memory {
	out := &Memory{}
	m.DeepCopyInto(out)
	return out
}

// await notes the operation that a decision has started, so that its outcome is counted.
func (m *Memory) await(op sync.State) {
	m.Operation, m.Awaited = op.ID, true
	if isFull(op.Request) { // a source without revisions may have changed since the comparison
		m.Digest = op.Digest
	}
}

func (m *Memory) fail(at time.Time, failure string) {
	m.EndedAt, m.Failure, m.Stopped = stamp(at), message.ClipTo(failure, longestMessage), false
	m.Failures++
}

func (m *Memory) forgetFailures() { m.Failures, m.Failure, m.Stopped = 0, "", false }

func (m *Memory) forgetDrift() { m.DriftSince, m.HealNext = metav1.MicroTime{}, 0 }

// turnTo makes a desired state the current one, and marks it as not synced yet.
func (m *Memory) turnTo(revision, digest string, generation int64) {
	if revision != m.Revision || digest != m.Digest || generation != m.Generation {
		m.Heals = 0 // Contested stays, as a commit seldom ends a fight
	}
	if revision != m.Revision {
		m.Resyncs = 0
	}
	m.Revision, m.Digest, m.Generation, m.ValidUntil, m.Owed = revision, digest, generation, metav1.MicroTime{}, true
	m.forgetFailures()
	m.forgetDrift()
}

func (m *Memory) succeed(at time.Time) {
	m.Owed, m.SyncedAt = false, stamp(at)
	m.forgetFailures()
}

// stamp cuts a time to the precision of a stored one, so that a Memory means the same before and after it is stored.
func stamp(t time.Time) metav1.MicroTime {
	if t.IsZero() {
		return metav1.MicroTime{}
	}
	return metav1.NewMicroTime(t.Truncate(time.Microsecond))
}

// earliest returns the first of the times that are not zero.
func earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}

func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:8])
}
