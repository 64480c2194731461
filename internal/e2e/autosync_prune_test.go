package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync/autosync"
)

// commitGenerated commits a Deployment with a ConfigMap whose name changes, as a generated one's does.
func (a *autosyncApp) commitGenerated(name string) string {
	return a.repo.Commit(map[string]string{"web.yaml": fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %[1]s}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web, config: %[1]s}}
    spec: {containers: [{name: web, image: web, envFrom: [{configMapRef: {name: %[1]s}}]}]}`, name)})
}

func TestAutosyncPrunesAConfigMapOnceTheRolloutHasEnded(t *testing.T) {
	a := newAutosyncApp(t, autosync.Policy{Prune: true, HealBackoff: autosync.Backoff{MaxDuration: metav1.Duration{Duration: time.Second}}})
	a.cfg.Interval = time.Second
	a.commit("one")
	first := a.commitGenerated("old")
	a.run()
	a.awaitSyncOf(first)
	a.await(func(s autosync.Status) bool { return s.Comparison.Health == health.Healthy })

	plane.SetPods(t, a.namespace, "config=new", controlplane.PodUnready)
	a.awaitSyncOf(a.commitGenerated("new"))
	require.Equal(t, 1, a.loop.Status().Operation.Counts.InUse)
	a.stop()
	require.True(t, a.exists(a.key("ConfigMap", "old")))

	a.edit(a.key("ConfigMap", "settings"), `{"data": {"value": "by hand"}}`)
	plane.SetPods(t, a.namespace, "config=new", controlplane.PodReady)
	a.run()
	a.await(func(s autosync.Status) bool {
		return s.Operation.Counts.Deleted == 1 && s.Decision.Reason == autosync.ReasonSelfHealOff
	})
	assert.False(t, a.exists(a.key("ConfigMap", "old")))
	assert.Equal(t, "by hand", a.value())
}
