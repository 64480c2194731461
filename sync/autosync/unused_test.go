package autosync_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster"
)

var (
	inUse  = sync.ObjectStatus{Object: database, Sync: sync.OutOfSync, Extraneous: true, Kept: true, Tolerated: true}
	unused = sync.ObjectStatus{Object: database, Sync: sync.OutOfSync, Extraneous: true}
)

// releasedLater is the input ten minutes after r2 dropped an object that was in use, which it no longer is.
func releasedLater(t *testing.T, policy autosync.Policy, others ...sync.ObjectStatus) autosync.Input {
	t.Helper()
	in := syncedAtNoon()
	in.Policy, in.Status = policy, compared("r2", inUse)
	in.Status.Sync = sync.Synced
	decision := autosync.Decide(in)
	require.Equal(t, autosync.ReasonSynced, decision.Reason)
	in.Memory, in.Now, in.Status = decision.Memory, in.Now.Add(10*time.Minute), compared("r2", append(others, unused)...)
	return in
}

func TestAnUnusedObjectIsPrunedAloneAndHandEditsStay(t *testing.T) {
	appliedByHand := changed(settings, diff.CauseManifest, "kubectl-client-side-apply", noon.Add(5*time.Minute))
	in := releasedLater(t, autosync.Policy{Prune: true}, appliedByHand)
	decision := autosync.Decide(in)
	require.Equal(t, autosync.ActionSync, decision.Action)
	assert.Equal(t, autosync.ReasonUnused, decision.Reason)
	assert.Equal(t, sync.Request{Revision: "r2", Automated: true, Prune: true, Resources: []cluster.Key{database}}, decision.Request)

	attempt(&in, decision, sync.Succeeded)
	in.Status = compared("r2", appliedByHand)
	decision = autosync.Decide(in)
	assert.Equal(t, autosync.ReasonSelfHealOff, decision.Reason)

	in.Memory, in.Status = decision.Memory, compared("r2", unused)
	assert.Equal(t, autosync.ReasonSelfHealOff, autosync.Decide(in).Reason, "the prune was finished")
}

func TestAnUnusedObjectStaysUnlessPruningWasOnAndStillIs(t *testing.T) {
	for _, before := range []bool{false, true} {
		in := releasedLater(t, autosync.Policy{Prune: before})
		in.Policy.Prune = !before
		assert.Equal(t, autosync.ActionWait, autosync.Decide(in).Action)
	}
}

func TestThePruneOfAnUnusedObjectDoesNotRunInCircles(t *testing.T) {
	for phase, want := range map[sync.Phase][]time.Duration{
		sync.Failed:    seconds(5, 10, 20, 40, 80),
		sync.Succeeded: seconds(10, 20, 40, 80, 160, 300, 300), // but the object is back each time
	} {
		in := releasedLater(t, autosync.Policy{Prune: true})
		var pauses []time.Duration
		for len(pauses) < 7 {
			decision := autosync.Decide(in)
			if in.Memory = decision.Memory; decision.Action == autosync.ActionSync {
				attempt(&in, decision, phase)
				continue
			}
			if decision.Reason == autosync.ReasonGaveUp {
				break
			}
			pauses, in.Now = append(pauses, decision.At.Sub(in.Now)), decision.At
		}
		assert.Equal(t, want, pauses, phase)
	}
}
