package autosync_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/internal/testkit"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/windows"
)

func compared(revision string, objects ...sync.ObjectStatus) sync.Status {
	status := sync.Status{Sync: sync.Synced, Revision: revision, Digest: "digest of " + revision}
	if len(objects) > 0 {
		status.Sync = sync.OutOfSync
	}
	status.Objects = append([]sync.ObjectStatus{{Object: web, Sync: sync.Synced}}, objects...)
	return status
}

func changed(key cluster.Key, cause diff.Cause, manager string, at time.Time) sync.ObjectStatus {
	change := diff.Change{Path: "/data/value", Cause: cause, Owner: &diff.Owner{Manager: manager, Time: at}}
	return sync.ObjectStatus{Object: key, Sync: sync.OutOfSync, Diff: diff.Result{Changes: []diff.Change{change}}}
}

var (
	edited    = changed(settings, diff.CauseLive, "kubectl-edit", noon)
	rewritten = changed(settings, diff.CauseManifest, "syncline", noon)
	leftOver  = sync.ObjectStatus{Object: settings, Sync: sync.OutOfSync, Extraneous: true}
)

// syncedAtNoon is the input a minute after r1 was found to be synced, and valid for an hour.
func syncedAtNoon() autosync.Input {
	in := autosync.Input{Now: noon, Status: compared("r1")}
	in.Status.ValidUntil = noon.Add(time.Hour)
	return autosync.Input{Now: noon.Add(time.Minute), Status: compared("r1"), Memory: autosync.Decide(in).Memory}
}

// attempt starts the decision's operation, and leaves it in the given phase.
func attempt(in *autosync.Input, decision autosync.Decision, phase sync.Phase) {
	in.Operation = sync.State{
		ID: in.Operation.ID + "+", Request: decision.Request, Revision: in.Status.Revision, Digest: in.Status.Digest,
		Phase: phase, FinishedAt: metav1.NewMicroTime(in.Now),
	}
	in.Memory = decision.Started(in.Operation, nil)
}

func TestWhatIsSyncedAndWhy(t *testing.T) {
	const kubectlApply = "kubectl-client-side-apply"
	kept, tolerated := leftOver, leftOver
	kept.Kept, tolerated.Tolerated = true, true
	unknown := compared("r2", rewritten)
	unknown.Sync = sync.Unknown
	closed := windows.Decision{Reason: "the freeze", NextChange: noon.Add(time.Hour)}
	prune := autosync.Policy{Prune: true}
	for name, c := range map[string]struct {
		in     autosync.Input
		later  time.Duration
		syncs  bool
		reason autosync.Reason
		after  time.Duration
	}{
		"nothing":                 {in: autosync.Input{Status: compared("r1")}, reason: autosync.ReasonSynced},
		"a revision":              {in: autosync.Input{Status: compared("r2", edited)}, syncs: true, reason: autosync.ReasonNewRevision},
		"an equal revision":       {in: autosync.Input{Status: compared("r2")}, reason: autosync.ReasonSynced},
		"a manifest":              {in: autosync.Input{Status: compared("r1", rewritten)}, syncs: true, reason: autosync.ReasonManifestChanged},
		"a generation":            {in: autosync.Input{Status: compared("r1", edited), Generation: 1}, syncs: true, reason: autosync.ReasonManifestChanged},
		"the clock":               {in: autosync.Input{Status: compared("r1", edited)}, later: time.Hour, syncs: true, reason: autosync.ReasonExpired},
		"an edit":                 {in: autosync.Input{Status: compared("r1", edited)}, reason: autosync.ReasonSelfHealOff},
		"an edit, with self-heal": {in: autosync.Input{Status: compared("r1", edited), Policy: healing}, reason: autosync.ReasonSelfHeal, after: 5 * time.Second},
		"kubectl apply by hand": {
			in: autosync.Input{Status: compared("r1", changed(settings, diff.CauseManifest, kubectlApply, noon.Add(time.Second)))}, reason: autosync.ReasonSelfHealOff,
		},
		"a manifest once applied by kubectl": {
			in:    autosync.Input{Status: compared("r1", changed(settings, diff.CauseManifest, kubectlApply, noon.Add(-time.Hour)))},
			syncs: true, reason: autosync.ReasonManifestChanged,
		},
		"a removal":             {in: autosync.Input{Status: compared("r2", leftOver)}, reason: autosync.ReasonNotPruned},
		"a removal, with prune": {in: autosync.Input{Status: compared("r2", leftOver), Policy: prune}, syncs: true, reason: autosync.ReasonNewRevision},
		"what a prune keeps":    {in: autosync.Input{Status: compared("r2", kept, tolerated), Policy: prune}, reason: autosync.ReasonNotPruned},
		"a failed comparison":   {in: autosync.Input{Status: unknown, Policy: prune}, reason: autosync.ReasonUnknown, after: 5 * time.Second},
		"no comparison":         {reason: autosync.ReasonUnknown, after: 5 * time.Second},
		"a window":              {in: autosync.Input{Status: compared("r2", rewritten), Window: closed}, reason: autosync.ReasonWindow, after: 59 * time.Minute},
		"paused":                {in: autosync.Input{Status: compared("r2", rewritten), Policy: autosync.Policy{Paused: true}}, reason: autosync.ReasonPaused},
		"a hold that is newer than the comparison": {
			in:     autosync.Input{Status: compared("r2", rewritten), History: autosync.History{Hold: autosync.Hold{Operation: "x", Revision: "r3"}}},
			reason: autosync.ReasonRolledBack, after: time.Second,
		},
		"an edit after a sync by hand": {
			in:     autosync.Input{Status: compared("r2", edited), Operation: sync.State{ID: "x", Phase: sync.Succeeded, Revision: "r2", Digest: "digest of r2"}},
			reason: autosync.ReasonSelfHealOff,
		},
	} {
		t.Run(name, func(t *testing.T) {
			in, base := c.in, syncedAtNoon()
			in.Memory, in.Now = base.Memory, base.Now.Add(c.later)
			decision := autosync.Decide(in)
			assert.Equal(t, c.reason, decision.Reason, decision.Message)
			assert.Equal(t, c.syncs, decision.Action == autosync.ActionSync)
			assert.Equal(t, c.after, max(decision.At.Sub(in.Now), 0))
			if c.syncs {
				assert.Equal(t, sync.Request{Revision: in.Status.Revision, Automated: true, Prune: in.Policy.Prune}, decision.Request)
			}
		})
	}
}

func TestAnOperationThatSomeoneTerminatedIsNotRetriedAtOnce(t *testing.T) {
	in := autosync.Input{Now: noon, Status: compared("r1", rewritten)}
	attempt(&in, autosync.Decide(in), sync.Failed)
	in.Operation.Failures = []sync.Failure{{Code: sync.ErrTerminated}}
	assert.Equal(t, autosync.ReasonGaveUp, autosync.Decide(in).Reason)
	in.Policy = healing
	assert.Equal(t, noon.Add(3*time.Minute), autosync.Decide(in).At)
}

func TestFailuresBackOffWithoutStarted(t *testing.T) {
	for _, refused := range []bool{false, true} {
		in := autosync.Input{Now: noon, Status: compared("r1", rewritten)}
		var pauses []time.Duration
		for range 3 {
			decision := autosync.Decide(in)
			if !refused {
				attempt(&in, decision, sync.Failed)
			}
			in.Memory = decision.Memory
			next := autosync.Decide(in).At
			pauses, in.Now = append(pauses, next.Sub(in.Now)), next
		}
		assert.Equal(t, seconds(5, 10, 20), pauses)
	}
}

func TestASuccessIsRecognisedWithoutStarted(t *testing.T) {
	in := autosync.Input{Now: noon, Status: compared("r1", rewritten)}
	decision := autosync.Decide(in)
	attempt(&in, decision, sync.Succeeded)
	in.Memory, in.Status = decision.Memory, compared("r1")
	assert.Equal(t, autosync.ReasonSynced, autosync.Decide(in).Reason)
}

func TestADecisionNeedsTheTime(t *testing.T) {
	decision := autosync.Decide(autosync.Input{Status: compared("r1", rewritten)})
	assert.Equal(t, autosync.ReasonUnknown, decision.Reason)
	assert.Contains(t, decision.Message, "Input.Now")
}

func TestAnOperationThatWasLostIsStartedAgain(t *testing.T) {
	in := autosync.Input{Now: noon, Status: compared("r1", rewritten)}
	attempt(&in, autosync.Decide(in), sync.Running)
	in.Operation = sync.State{}
	assert.Equal(t, autosync.ActionSync, autosync.Decide(in).Action)
}

func TestManifestsThatNeverSettleAreSyncedWithBackoff(t *testing.T) {
	in := syncedAtNoon()
	in.Status = compared("r1", rewritten)
	var pauses []time.Duration
	for range 3 {
		attempt(&in, autosync.Decide(in), sync.Succeeded)
		next := autosync.Decide(in).At
		pauses, in.Now = append(pauses, next.Sub(in.Now)), next
	}
	assert.Equal(t, seconds(5, 10, 20), pauses)
}

func TestThousandsOfDriftingObjectsKeepStateSmallAndAllGetTheirTurn(t *testing.T) {
	var objects []sync.ObjectStatus
	for i := range 5000 {
		objects = append(objects, changed(configMapKey(fmt.Sprint("part-", i)), diff.CauseLive, "vandal", noon))
	}
	in := syncedAtNoon()
	in.Policy, in.Status = healing, compared("r1", objects...)
	healed := map[cluster.Key]int{}
	for range 3 * (1 + 25) {
		decision := autosync.Decide(in)
		if decision.Action == autosync.ActionWait {
			in.Memory, in.Now = decision.Memory, decision.At
			continue
		}
		for _, key := range decision.Request.Resources {
			healed[key]++
		}
		attempt(&in, decision, sync.Succeeded)
		stored, err := json.Marshal([]any{in.Memory, in.Operation})
		require.NoError(t, err)
		require.Less(t, len(stored), 20_000)
	}
	for _, o := range objects {
		require.Equal(t, 3, healed[o.Object])
	}
	assert.Len(t, autosync.Decide(in).Fights, 10)
}

func TestAMemoryOfANewerFormatIsLeftAlone(t *testing.T) {
	memory := autosync.Memory{Version: 2}
	decision := autosync.Decide(autosync.Input{Now: noon, Memory: memory, Status: compared("r1", rewritten)})
	assert.Equal(t, autosync.ActionWait, decision.Action)
	assert.Contains(t, decision.Message, "upgrade")
	assert.Equal(t, memory, decision.Memory)
}

func TestAPolicyReadsAsJSONAndCopiesDeeply(t *testing.T) {
	var policy autosync.Policy
	require.NoError(t, json.Unmarshal([]byte(`{"timeout": "1h", "retry": {"limit": -1, "backoff": {"duration": "2s", "factor": 3, "maxDuration": "30s"}}}`), &policy))
	*policy.DeepCopy().Retry.Limit = 0
	in := autosync.Input{Policy: policy, Now: noon, Status: compared("r1", rewritten)}
	assert.Equal(t, time.Hour, autosync.Decide(in).Request.Timeout)
	var pauses []time.Duration
	for range 2000 {
		in.Memory = autosync.Decide(in).Started(sync.State{}, errors.New(strings.Repeat("refused ", 1000)))
		next := autosync.Decide(in).At
		pauses, in.Now = append(pauses, next.Sub(in.Now)), next
	}
	assert.Equal(t, seconds(2, 6, 18, 30, 30), append(pauses[:4], pauses[1999]))
	assert.Less(t, len(in.Memory.Failure), 600)
}

func TestDecisionsKeepTheirPromisesWhateverHappens(t *testing.T) {
	text := func(t *rapid.T, value any) string {
		encoded, err := json.Marshal(value)
		require.NoError(t, err)
		return string(encoded)
	}
	testkit.Check(t, func(t *rapid.T) {
		in := autosync.Input{Now: noon, Policy: autosync.Policy{SelfHeal: rapid.Bool().Draw(t, "selfHeal"), Prune: rapid.Bool().Draw(t, "prune")}}
		for range 30 {
			in.Now = in.Now.Add(time.Duration(rapid.IntRange(0, 200).Draw(t, "seconds")) * time.Second)
			revision := rapid.SampledFrom([]string{"r1", "r1", "r1", "r2"}).Draw(t, "revision")
			in.Status = compared(revision, rapid.SliceOfN(rapid.SampledFrom([]sync.ObjectStatus{edited, rewritten, leftOver}), 0, 1).Draw(t, "objects")...)
			in.Status.Sync = rapid.SampledFrom([]sync.Verdict{in.Status.Sync, in.Status.Sync, sync.Unknown}).Draw(t, "verdict")
			in.History.Hold = rapid.SampledFrom([]autosync.Hold{{}, {}, {}, {Operation: "rollback", Revision: revision}}).Draw(t, "hold")
			if in.Operation.Phase == sync.Running {
				in.Operation.Phase = rapid.SampledFrom([]sync.Phase{sync.Running, sync.Succeeded, sync.Failed}).Draw(t, "phase")
				in.Operation.FinishedAt = metav1.NewMicroTime(in.Now)
			}
			before := text(t, in.Memory)
			decision := autosync.Decide(in)
			require.JSONEq(t, before, text(t, in.Memory), "the input is not changed")
			require.True(t, decision.At.IsZero() || decision.At.After(in.Now))

			again := in
			again.Memory = autosync.Memory{}
			require.NoError(t, json.Unmarshal([]byte(text(t, decision.Memory)), &again.Memory))
			if decision.Action == autosync.ActionWait {
				repeated := autosync.Decide(again)
				require.Equal(t, []any{decision.Action, decision.Message, decision.At.UTC()}, []any{repeated.Action, repeated.Message, repeated.At.UTC()})
			}
			if in.Memory = decision.Memory; decision.Action == autosync.ActionSync {
				require.NotEqual(t, sync.Unknown, in.Status.Sync)
				require.NotEqual(t, sync.Running, in.Operation.Phase)
				require.Zero(t, in.History.Hold)
				require.True(t, in.Policy.SelfHeal || len(decision.Request.Resources) == 0)
				attempt(&in, decision, sync.Running)
			}
		}
	})
}
