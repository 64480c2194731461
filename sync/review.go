package sync

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/live"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// This file holds an operation to the plan that [Request.ExpectPlan] names: when it starts, when it plans afresh, and
// while it runs.

// reviewRecord is what an operation keeps of the plan that it was expected to follow.
type reviewRecord struct {
	// Manifests is a digest of the manifests' content. If they have a Secret, its HMAC key is the UID of the live
	// object Anchor, which is read in the API version AnchorVersion. That UID is not stored.
	Manifests     string      `json:"manifests,omitempty"`
	Anchor        cluster.Key `json:"anchor,omitzero"`
	AnchorVersion string      `json:"anchorVersion,omitempty"`
	// Deletions is a Bloom filter of the UIDs that may be deleted.
	// It lets another UID pass less than once in a million times up to 2,000 deletions, and once in 500 at 5,000.
	Deletions string `json:"deletions,omitempty"`
}

// prepareAsExpected is [planner.prepare], and also refuses an operation that would not follow the expected plan.
// earlier is zero unless the operation has started before.
func (pl planner) prepareAsExpected(ctx context.Context, earlier reviewRecord) (prepared, error) {
	p := pl.pass
	if p.request.ExpectPlan == "" {
		return pl.prepare(ctx)
	}
	defer func(before bool) { p.confirmAll = before }(p.confirmAll)
	p.confirmAll = true // as in Plan, since a dry run may show that a difference is none
	op, err := pl.prepare(ctx)
	if err != nil {
		return prepared{}, err
	}
	var secret types.UID
	op.review = earlier
	if earlier == (reviewRecord{}) {
		anchor, unfound := pl.findAnchor(ctx, op)
		op.review.Anchor, op.review.AnchorVersion, secret, err = anchor.Key, anchor.Version, anchor.UID, unfound
	} else {
		secret, err = earlier.secret(ctx, p.reader)
	}
	if err != nil {
		return prepared{}, err
	}
	facts := pl.factsOf(op, secret)
	if digest := facts.digest(); digest != p.request.ExpectPlan {
		if err := op.unseen(); err != nil { // a failed read may be the only reason for the difference
			return prepared{}, err
		}
		return prepared{}, pl.mismatch(op, facts, differingParts(digest, p.request.ExpectPlan))
	}
	op.review.Manifests, op.review.Deletions = manifestsDigest(secret, p.set), lists.NewBloom(facts.deletions).String()
	return op, nil
}

// unseen returns why a part of the application could not be planned just now, or nil.
func (op prepared) unseen() error {
	for _, task := range op.tasks {
		if d := task.Decision; d != nil && d.Waits() {
			return d.Unknown
		}
	}
	return op.removals.TransientError()
}

// digestOf returns the digest of a plan. It returns "" if the plan has Secrets, and no live object can
// supply a key to hide them.
func (pl planner) digestOf(ctx context.Context, op prepared) string {
	anchor, err := pl.findAnchor(ctx, op)
	if err != nil {
		return ""
	}
	return pl.factsOf(op, anchor.UID).digest()
}

// mismatch says which parts of the plan differ, and what they are now. What they were cannot be read from a digest.
func (pl planner) mismatch(op prepared, now *planFacts, parts []int) *fault.Error {
	var written []cluster.Key
	for _, task := range op.tasks {
		if d := task.Decision; d != nil && d.Action != decide.Unchanged {
			written = append(written, d.Object.WrittenKey)
		}
	}
	phrases := [partCount]string{
		partActions:    "the actions or the sync options differ (it would now write " + someOrNothing(written) + ")",
		partContent:    "the content of the manifests to write differs",
		partLiveValues: "the live values to overwrite differ",
		partDeletions:  "the deletions, their UIDs or what they take along differ (it would now delete " + someOrNothing(now.doomed) + ")",
	}
	if anchor := op.review.Anchor; anchor != (cluster.Key{}) {
		phrases[partContent] += fmt.Sprintf(", or the plan was made without the present %s", anchor)
	}
	found := []string{"it is not the expected plan"}
	if revision := pl.pass.source.Revision; revision != "" {
		found[0] = fmt.Sprintf("at the revision %s %s", revision, found[0])
	}
	for _, part := range parts {
		found = append(found, phrases[part])
	}
	return fault.Newf(fault.Operation, fault.PlanChanged, "%s: plan again, and review that", strings.Join(found, "; "))
}

func someOrNothing(keys []cluster.Key) string {
	const mostNamed = 3
	if len(keys) == 0 {
		return "nothing"
	}
	return someOf(keys, mostNamed)
}

// secret returns the HMAC key of the record's digests, which is the UID of the live object Anchor, or ""
// if there is no Anchor.
func (r reviewRecord) secret(ctx context.Context, reader *live.Reader) (types.UID, error) {
	if r.Anchor == (cluster.Key{}) {
		return "", nil
	}
	switch obj, err := reader.GetOnce(ctx, r.Anchor, r.AnchorVersion); {
	case err != nil:
		return "", fault.OfRequest(fault.Observe, err).For(r.Anchor)
	case obj == nil:
		return "", fault.Newf(fault.Operation, fault.PlanChanged,
			"it is gone, and without it the manifests cannot be held to the expected plan: plan again, and review that").For(r.Anchor)
	default:
		return obj.GetUID(), nil
	}
}

// checkReviewedManifests keeps a step that has rendered anew from writing what the expected plan did not have.
func (c crew) checkReviewedManifests(ctx context.Context) error {
	p, review := c.pass, c.op.state.Review
	if p.request.ExpectPlan == "" || p.rendersOnce || p.groundwork.reviewed {
		return nil
	}
	secret, err := review.secret(ctx, p.reader)
	if err != nil {
		return err
	}
	if p.groundwork.reviewed = manifestsDigest(secret, p.set) == review.Manifests; p.groundwork.reviewed {
		return nil
	}
	cause := "a manifest has changed"
	if secret != "" {
		cause += fmt.Sprintf(", or %s was replaced,", review.Anchor)
	}
	return fault.Newf(fault.Render, fault.PlanChanged, "%s since the operation began with the expected plan: plan again, and review that", cause)
}

// limitDeletions has the pass refuse to delete, recreate or release an object unless the expected plan showed that. An
// object that the operation has made itself, or that is already being deleted, is exempt.
func (r reviewRecord) limitDeletions(p *pass) {
	shown, limited := lists.ParseBloom(r.Deletions), *p.sc.app
	limited.Forbids = func(w decide.Write) *fault.Error {
		removes := w.Action == decide.Delete || w.Action == decide.Recreate || w.Action == decide.Release
		if removes && !shown.Has(deletionName(w)) && !object.IsTerminating(w.Live) && !decide.StartedBy(p.asked, w.Live) {
			return fault.Newf(fault.Operation, fault.PlanChanged,
				"it is left as it is, because the expected plan did not show its removal: plan again, and review that").For(w.Object)
		}
		return p.sc.app.Forbids(w)
	}
	p.writer.App = &limited
}
