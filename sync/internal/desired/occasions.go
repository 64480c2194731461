package desired

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/secret"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// This file is about the hooks that run only in some operations, and about Jobs with a time to live.

// Occasion says when a hook runs in one of its phases. It is zero for one that runs in every operation.
type Occasion struct {
	// ID names the hook and the phase in the inventory, and Digest stands for the manifest. Both are empty unless the
	// hook runs only when it has changed.
	ID, Digest string
	// OtherRelease is set for one of Helm's install hooks in an upgrade, and for an upgrade hook in an install.
	OtherRelease bool
	// Reason says why the hook runs or, if the hook is in [Set.Idle], why it does not.
	Reason string
}

// FollowsHelm reports whether HelmHooks=helm is set, so that an install and an upgrade run different hooks.
func (r *Request) FollowsHelm() bool { return r.Option(options.HelmHooks).Value == options.Helm }

// noteOccasion sets the Occasion of a hook's run. Call it once the run has its Phase, and before its Body is changed.
func (o *Object) noteOccasion(req *Request, ordinal int) {
	annotations := object.Annotations(o.Written)
	if o.Spec.WhenChanged {
		o.Occasion = Occasion{
			ID: runID(o, o.Phase, ordinal), Digest: o.Digest(req.SensitiveAnnotations...),
			Reason: "its manifest is new, or has changed since its last success",
		}
		if secret.Resembles(o.Body) {
			o.Occasion.Reason += ", or the Secret that its values are compared with is gone"
		}
		// The annotation lets a run be recorded with the manifest that it was made from, even if the
		// manifest changes meanwhile.
		annotations[tracking.HookDigestAnnotation] = o.Occasion.Digest
		o.Body.SetAnnotations(annotations)
	}
	if !req.FollowsHelm() {
		return
	}
	inInstall, inUpgrade := hooks.RunsInRelease(annotations, o.Phase)
	switch {
	case inInstall == inUpgrade:
	case req.Upgrade && inInstall:
		o.Occasion.OtherRelease, o.Occasion.Reason = true, "it runs only in an install, and the application has been installed (HelmHooks=helm)"
	case !req.Upgrade && inUpgrade:
		o.Occasion.OtherRelease, o.Occasion.Reason = true, "it runs only in an upgrade, and no sync has succeeded yet (HelmHooks=helm)"
	case req.Upgrade:
		o.Occasion.Reason = strings.TrimSuffix("this is an upgrade (HelmHooks=helm); "+o.Occasion.Reason, "; ")
	default:
		o.Occasion.Reason = strings.TrimSuffix("this is an install (HelmHooks=helm); "+o.Occasion.Reason, "; ")
	}
}

// runID names a hook and a phase in the inventory, such as "PreSync batch/Job shop/migrate-*". It is a stored format.
func runID(hook *Object, phase hooks.Phase, ordinal int) string {
	if ordinal > 1 {
		return fmt.Sprintf("%s %s %d", phase, hook.Key, ordinal)
	}
	return fmt.Sprintf("%s %s", phase, hook.Key)
}

// Digest returns a hash of the object's manifest. It is a stored format, and leaves out the values of a Secret.
func (o *Object) Digest(sensitiveAnnotations ...string) string {
	data, _ := json.Marshal(diff.Mask(o.Body, sensitiveAnnotations...).Object) // it is made of JSON's types
	return lists.Digest(string(data))
}

// SetAside returns the Set with the hooks that the request does not run moved from Targets to Idle.
func (s *Set) SetAside(req *Request) *Set {
	isIdle := func(o *Object) bool {
		_, unchanged := slices.BinarySearch(req.UnchangedHooks, o.Occasion.ID)
		return o.Occasion.OtherRelease || unchanged && o.Occasion.ID != ""
	}
	if !slices.ContainsFunc(s.Targets, isIdle) {
		return s
	}
	out := *s
	out.Targets, out.Idle = lists.Filter(s.Targets, func(o *Object) bool { return !isIdle(o) }), slices.Clone(s.Idle)
	for _, o := range lists.Filter(s.Targets, isIdle) {
		idle := *o
		if !o.Occasion.OtherRelease {
			idle.Occasion.Reason = "it does not run, as its manifest is that of its last success"
		}
		out.Idle = append(out.Idle, &idle)
	}
	return &out
}

// IsIdle reports whether a hook is in [Set.Idle] for a phase, and so does not run in that phase.
func (s *Set) IsIdle(key cluster.Key, phase hooks.Phase) bool {
	return slices.ContainsFunc(s.Idle, func(o *Object) bool { return o.Key == key && o.Phase == phase })
}

// HookIDs returns the ID of every hook and phase that runs only when it has changed, whatever the request.
func (s *Set) HookIDs() map[string]bool {
	ids := map[string]bool{}
	for o, ordinal := range numberHooks(s.Objects) {
		for _, phase := range o.Spec.Phases {
			if o.Spec.WhenChanged {
				ids[runID(o, phase, ordinal)] = true
			}
		}
	}
	return ids
}

// TimeToLive returns how long the cluster keeps an ordinary Job that has finished, if the manifest limits that.
func (o *Object) TimeToLive() (ttl time.Duration, limited bool) {
	if o.Key.GroupKind() != object.Job || !o.Ordinary() {
		return 0, false
	}
	switch seconds := object.Field[any](o.Body.Object, "spec", "ttlSecondsAfterFinished").(type) {
	case int64:
		return time.Duration(seconds) * time.Second, true
	case float64:
		return time.Duration(seconds) * time.Second, true
	default:
		return 0, false
	}
}
