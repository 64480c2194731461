package autosync_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/sync/autosync"
)

func TestALoopRollsAWorkloadForAnOutsideChangeOnlyBySelfHeal(t *testing.T) {
	for _, selfHeal := range []bool{true, false} {
		inWorld(t, autosync.Policy{SelfHeal: selfHeal}, func(t *testing.T, w *world) {
			rollouts := func() int64 { return w.cluster.Object(web).GetGeneration() }
			workload := strings.Replace(deployment("v1"), "name: web, image",
				"name: web, envFrom: [{configMapRef: {name: settings}}, {configMapRef: {name: outside}}], image", 1)
			require.NoError(t, w.cluster.Add(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "outside"}}))
			w.cfg.Sync.App.Options = []string{"RestartOnChange=true"}
			w.commit(setting("one"), workload, hook("PreSync"))
			w.start()
			w.edit(settings, "by hand")
			w.pass(10 * time.Minute)
			assert.Equal(t, int64(1), rollouts(), "an edit that a sync undoes is no reason to roll")

			w.edit(configMapKey("outside"), "rotated")
			w.pass(10 * time.Minute)
			assert.Equal(t, selfHeal, rollouts() == 2)
			assert.Equal(t, 1, w.hookRuns())

			before := rollouts()
			w.push(setting("two"), workload, hook("PreSync"))
			w.pass(10 * time.Minute)
			assert.Equal(t, before+1, rollouts())
			assert.Equal(t, autosync.ReasonSynced, w.reason())
		})
	}
}

func TestRollingForChangedConfigurationIsNoFight(t *testing.T) {
	inWorld(t, healing, func(t *testing.T, w *world) {
		workload := strings.Replace(deployment("v1"), "name: web, image",
			"name: web, envFrom: [{configMapRef: {name: settings}}, {configMapRef: {name: outside}}], image", 1)
		require.NoError(t, w.cluster.Add(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "outside"}}))
		w.cfg.Sync.App.Options = []string{"RestartOnChange=true"}
		w.commit(setting("zero"), workload)
		w.start()
		for _, value := range []string{"one", "two", "three"} {
			w.edit(configMapKey("outside"), value)
			w.pass(4 * time.Minute)
			w.push(setting(value), workload)
		}
		assert.Equal(t, int64(7), w.cluster.Object(web).GetGeneration())
		assert.Empty(t, w.eventsOf(autosync.EventFight))
	})
}
