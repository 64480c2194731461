// Package autosync keeps an application synced: it syncs new desired state, heals drift, retries failures, and keeps
// a history to roll back to.
//
// A [Loop] does all of that by itself. A reconciler instead calls [Decide], the pure function that the loop runs on,
// and stores its [Memory]. A [Ledger] records, lists and rolls back, with or without a loop.
package autosync

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	defaultRetries     = 5
	defaultFirstPause  = 5 * time.Second
	defaultFactor      = 2
	longestRetryPause  = 3 * time.Minute
	longestHealPause   = 5 * time.Minute
	defaultCalmAfter   = 10 * time.Minute
	defaultStuckAfter  = 10 * time.Second
	defaultPatience    = 10 * time.Minute
	defaultHealTimeout = 5 * time.Minute
)

// Policy says what is synced without being asked. The zero Policy syncs new desired state, deletes nothing, leaves
// drift alone, and retries a failed sync five times. In JSON, durations are strings such as "90s".
type Policy struct {
	// Paused starts no sync. An operation that is running goes on.
	Paused bool `json:"paused,omitempty"`
	// Prune deletes the objects that are no longer desired, and AllowEmpty permits that when none is desired.
	Prune      bool `json:"prune,omitempty"`
	AllowEmpty bool `json:"allowEmpty,omitempty"`
	// SelfHeal undoes changes made in the cluster, and goes on retrying past Retry.Limit while anything is OutOfSync.
	SelfHeal bool  `json:"selfHeal,omitempty"`
	Retry    Retry `json:"retry,omitzero"`
	// RollbackOnFailure follows the last retry of a revision with one rollback to the latest entry that became healthy,
	// where that is safe: see [RollbackRequest.Failed]. Set Wait too, or the last wave's health fails no sync.
	RollbackOnFailure bool `json:"rollbackOnFailure,omitempty"`

	// HealBackoff is the pause between seeing drift and healing it, which grows while drift returns. Its longest
	// pause is 5 minutes by default.
	HealBackoff Backoff `json:"healBackoff,omitzero"`
	// HealAtOnce limits HealBackoff to fights: other drift is healed without a pause.
	HealAtOnce bool `json:"healAtOnce,omitempty"`
	// CalmAfter is the time without drift that resets HealBackoff and ends fights. The default is 10 minutes.
	CalmAfter metav1.Duration `json:"calmAfter,omitzero"`

	// StuckAfter is how long an operation may go without writing an object, beginning a wave or ending a hook before
	// newer desired state replaces it. The default is 10 seconds.
	StuckAfter metav1.Duration `json:"stuckAfter,omitzero"`
	// Patience takes the place of StuckAfter while a hook runs, unless its pod cannot start or stay up. The default
	// is 10 minutes.
	Patience metav1.Duration `json:"patience,omitzero"`

	// Wait, Timeout and WaveTimeout are those of each sync's request. Without a Timeout, self-heal has 5 minutes.
	Wait        bool            `json:"wait,omitempty"`
	Timeout     metav1.Duration `json:"timeout,omitzero"`
	WaveTimeout metav1.Duration `json:"waveTimeout,omitzero"`
}

// Retry says how a sync that failed, or was refused, is tried again.
type Retry struct {
	// Limit is the most retries after the first attempt. Nil means 5, and a negative number no limit.
	Limit *int `json:"limit,omitempty"`
	// Backoff is the pause before each retry. Its longest pause is 3 minutes by default.
	Backoff Backoff `json:"backoff,omitzero"`
}

// Backoff is a pause that grows.
type Backoff struct {
	// Duration is the first pause. The default is 5 seconds.
	Duration metav1.Duration `json:"duration,omitzero"`
	// Factor multiplies each pause to give the next. The default is 2.
	Factor int `json:"factor,omitempty"`
	// MaxDuration is the longest pause.
	MaxDuration metav1.Duration `json:"maxDuration,omitzero"`
}

// Validate reports every negative duration and factor, which [Decide] would replace with the default. It also reports
// RollbackOnFailure with unlimited retries, which would never roll back.
func (p Policy) Validate() error {
	var errs []error
	for _, field := range []struct {
		name  string
		value int64
	}{
		{"retry.backoff.duration", int64(p.Retry.Backoff.Duration.Duration)},
		{"retry.backoff.factor", int64(p.Retry.Backoff.Factor)},
		{"retry.backoff.maxDuration", int64(p.Retry.Backoff.MaxDuration.Duration)},
		{"healBackoff.duration", int64(p.HealBackoff.Duration.Duration)},
		{"healBackoff.factor", int64(p.HealBackoff.Factor)},
		{"healBackoff.maxDuration", int64(p.HealBackoff.MaxDuration.Duration)},
		{"calmAfter", int64(p.CalmAfter.Duration)},
		{"stuckAfter", int64(p.StuckAfter.Duration)},
		{"patience", int64(p.Patience.Duration)},
		{"timeout", int64(p.Timeout.Duration)},
		{"waveTimeout", int64(p.WaveTimeout.Duration)},
	} {
		if field.value < 0 {
			errs = append(errs, invalid("the policy's %s must not be negative", field.name))
		}
	}
	if p.RollbackOnFailure && p.Retry.Limit != nil && *p.Retry.Limit < 0 {
		errs = append(errs, invalid("the policy's rollbackOnFailure follows the last retry, and a negative retry.limit has none: set a limit"))
	}
	return errors.Join(errs...)
}

// DeepCopyInto copies p into out, so that a Policy can sit in a Kubernetes API type.
func (p Policy) DeepCopyInto(out *Policy) {
	*out = p
	if p.Retry.Limit != nil {
		out.Retry.Limit = new(*p.Retry.Limit)
	}
}

// DeepCopy returns a copy that shares nothing with p.
func (p Policy) DeepCopy() *Policy {
	out := &Policy{}
	p.DeepCopyInto(out)
	return out
}

// allows reports whether another attempt may follow that many failed ones.
func (r Retry) allows(failures int) bool {
	if r.Limit == nil {
		return failures <= defaultRetries
	}
	return *r.Limit < 0 || failures <= *r.Limit
}

// pause returns the length of the next pause, given the number of earlier ones.
func (b Backoff) pause(earlier int, defaultLongest time.Duration) time.Duration {
	first := cmp.Or(max(b.Duration.Duration, 0), defaultFirstPause)
	longest := cmp.Or(max(b.MaxDuration.Duration, 0), max(defaultLongest, first))
	if grown := float64(first) * math.Pow(float64(cmp.Or(max(b.Factor, 0), defaultFactor)), float64(max(earlier, 0))); grown < float64(longest) {
		return time.Duration(grown)
	}
	return longest
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
