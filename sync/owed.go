package sync

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// This file is about hooks with the delete policy HookSucceeded that a failed operation has left. A later operation, in
// which the hook does not run, deletes them. The code calls such a clean-up owed.

// isSuccessOf reports whether the live hook obj was made from the very manifest of idle, a hook that this operation skips.
func isSuccessOf(idle *desired.Object, obj *unstructured.Unstructured) bool {
	digest := tracking.Annotation(obj, tracking.HookDigestAnnotation)
	return digest != "" && digest == idle.Occasion.Digest
}

// standsForIdleHook reports whether a live hook is the earlier successful run because of which this operation skips that hook.
func (p *pass) standsForIdleHook(obj *unstructured.Unstructured) bool {
	return p.set != nil && slices.ContainsFunc(p.set.Idle, func(o *desired.Object) bool { return isSuccessOf(o, obj) })
}

// owedCleanUps returns the hooks that a sync deletes once it has succeeded, without having run them.
func (p *pass) owedCleanUps(ctx context.Context, members []*unstructured.Unstructured) []*unstructured.Unstructured {
	return lists.Filter(members, func(obj *unstructured.Unstructured) bool {
		if p.request.Delete || !p.standsForIdleHook(obj) || object.IsTerminating(obj) || !object.HookSpec(obj).DeletesOn(hooks.HookSucceeded) {
			return false
		}
		runs := slices.ContainsFunc(p.set.Targets, func(o *desired.Object) bool { return o.Key == cluster.KeyOf(obj) && o.Phase != hooks.SyncFail })
		deletion := decide.Deletion{Purpose: decide.ToCleanUpHook, Live: obj, Policy: hooks.HookSucceeded}
		return !runs && p.newJudge(ctx).MayDelete(deletion).Permit() != nil
	})
}

func cleanUpOf(hook *unstructured.Unstructured) decide.Write {
	return decide.Write{Object: cluster.KeyOf(hook), Action: decide.Delete, Live: hook}
}

// idleReason says why a hook does not run, and which of its earlier runs, among owed, the operation deletes.
func idleReason(idle *desired.Object, owed []*unstructured.Unstructured) string {
	reason := idle.Occasion.Reason
	for _, obj := range owed {
		if isSuccessOf(idle, obj) {
			reason += fmt.Sprintf("; %s, which an earlier operation has left, is deleted by HookSucceeded if this one succeeds", cluster.KeyOf(obj))
		}
	}
	return reason
}

// unreviewedCleanUps refuses the deletions of hooks from earlier operations that the expected plan did not show.
func (p *pass) unreviewedCleanUps(ctx context.Context, members []*unstructured.Unstructured) (refusals []*fault.Error) {
	if p.request.ExpectPlan == "" {
		return nil
	}
	for _, obj := range p.owedCleanUps(ctx, members) {
		if denial := p.writer.App.Forbids(cleanUpOf(obj)); denial != nil && denial.Code == fault.PlanChanged {
			refusals = append(refusals, denial)
		}
	}
	return refusals
}
