package autosync_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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

var oldPod = cluster.Key{Kind: "Pod", Namespace: "shop", Name: "web-old"}

// withOldPod has a loop that has synced a Deployment with the ConfigMap database, and a pod of it that uses that.
func withOldPod(w *world, first string) {
	w.commit(hook("PreSync"), setting("a"), configMap("database", "a"), first)
	w.start()
	w.untilValue("a")
	reference := corev1.EnvFromSource{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: database.Name}}}
	require.NoError(w.t, w.cluster.Add(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: oldPod.Namespace, Name: oldPod.Name, Labels: map[string]string{"app": "web"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "shop", EnvFrom: []corev1.EnvFromSource{reference}}}},
	}))
}

func TestALoopPrunesAnObjectOnceItsLastPodIsGone(t *testing.T) {
	using := strings.Replace(deployment("shop"), "image: shop", "image: shop, envFrom: [{configMapRef: {name: database}}]", 1)
	without := []string{hook("PreSync"), setting("a"), deployment("shop")}
	byTheLoop := func(w *world) { w.push(without...) }
	byHand := func(req sync.Request) func(*world) {
		return func(w *world) {
			w.stop()
			w.commit(without...)
			w.syncByHand(req)
		}
	}
	for name, tt := range map[string]struct {
		first             string
		drop              func(*world)
		selfHeal, restart bool
		stays             bool
	}{
		"after its own sync":             {first: using, drop: byTheLoop},
		"with self-heal":                 {first: using, drop: byTheLoop, selfHeal: true},
		"after a restart":                {first: using, drop: byTheLoop, restart: true},
		"after a commit without a sync":  {first: deployment("shop"), drop: byTheLoop, restart: true},
		"after a prune by hand":          {first: using, drop: byHand(sync.Request{Prune: true}), restart: true},
		"not after a sync without prune": {first: using, drop: byHand(sync.Request{}), restart: true, stays: true},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, autosync.Policy{Prune: true, SelfHeal: tt.selfHeal}, func(t *testing.T, w *world) {
				w.cfg.Interval = time.Minute
				withOldPod(w, tt.first)
				tt.drop(w)
				w.pass(time.Minute)
				syncs, hooks := len(w.attempts()), w.hookRuns()
				w.pass(2 * time.Minute)
				require.NotNil(t, w.cluster.Object(database))
				require.Equal(t, autosync.ReasonSynced, w.reason())
				require.Len(t, w.attempts(), syncs)

				w.edit(settings, "by hand")
				if tt.restart {
					w.stop()
				}
				require.NoError(t, w.cluster.Remove(oldPod))
				if tt.restart {
					w.start()
				}
				w.pass(3 * time.Minute)
				assert.Equal(t, tt.stays, w.cluster.Object(database) != nil)
				assert.Equal(t, tt.selfHeal, w.value(settings) == "a")
				assert.Equal(t, hooks, w.hookRuns())
				assert.LessOrEqual(t, len(w.attempts()), syncs+1)
			})
		})
	}
}
