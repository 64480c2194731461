package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
)

var autosyncQuickly = autosync.Backoff{Duration: metav1.Duration{Duration: 100 * time.Millisecond}}

func (a *autosyncApp) commitAll(manifests ...string) string {
	return a.repo.Commit(map[string]string{"settings.yaml": strings.Join(manifests, "\n---\n")})
}

func (a *autosyncApp) awaitWait(what sync.WaitFor) sync.State {
	a.t.Helper()
	a.await(func(s autosync.Status) bool {
		return len(s.Operation.Waiting) > 0 && s.Operation.Waiting[0].For == what
	})
	return a.loop.Status().Operation
}

func TestAutosyncRollsBackOnFailureUnlessDataMayBeMigrated(t *testing.T) {
	a := newAutosyncApp(t, autosync.Policy{RollbackOnFailure: true, Retry: autosync.Retry{Limit: new(1), Backoff: autosyncQuickly}})
	good := a.commitAll(coreConfigMap("settings", 0, "one"))
	a.run()
	a.awaitSyncOf(good)
	smoke := hookJob("smoke", controlplane.PodFail, hookIn("PostSync"))
	bad := a.commitAll(coreConfigMap("settings", 0, "two"), smoke)
	a.loop.Refresh()
	a.awaitReason(autosync.ReasonRolledBack)
	assert.Equal(t, "one", a.value())
	ledger, err := autosync.NewLedger(a.cfg)
	require.NoError(t, err)
	history, err := ledger.History(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{bad, bad, good}, []string{history.Hold.Revision, history.LastFailure.Revision, history.Entries[1].Revision})

	a.commitAll(coreConfigMap("settings", 0, "three"), smoke, hookJob("migrate", controlplane.PodSucceed, hookIn("PreSync")))
	a.loop.Refresh()
	a.awaitReason(autosync.ReasonGaveUp)
	assert.Contains(t, a.loop.Status().Decision.Message, "may have migrated data")
	assert.Equal(t, "three", a.value())
}

func TestAutosyncHealsDuringAStuckRollout(t *testing.T) {
	a := newAutosyncApp(t, autosync.Policy{SelfHeal: true, HealBackoff: autosyncQuickly})
	service, early := a.key("Service", "web"), a.key("ConfigMap", "early")
	revision := a.commitAll(coreConfigMap("early", -1, "one"), coreObject("v1 Service", "web", "spec: {ports: [{port: 80}]}"),
		coreDeployment("web", 0, controlplane.PodUnready), coreConfigMap("settings", 1, "one"))
	a.run()
	id := a.awaitWait(sync.WaitForHealth).ID
	a.kubectl("", "delete", "service/web", "configmap/early")
	a.stop()
	a.run()
	a.await(func(autosync.Status) bool { return a.exists(service) && a.exists(early) })
	assert.False(t, a.exists(a.key("ConfigMap", "settings")))

	plane.SetPods(t, a.namespace, "app=web", controlplane.PodReady)
	a.awaitSyncOf(revision)
	assert.Equal(t, id, a.loop.Status().Operation.ID)
}

func TestAutosyncWakesForAnApplicationAndForADependency(t *testing.T) {
	a, base := newAutosyncApp(t, autosync.Policy{}), newApp(t, optAnchor())
	a.config.PollInterval, a.config.App.DependsOn = time.Hour, []sync.AppRef{{Namespace: base.namespace, Name: base.config.App.Name}}
	revision := a.commitAll(optConfigMap("settings", "value: one", dependingOn(a.key("Secret", "theirs"))))
	a.run()
	a.awaitWait(sync.WaitForApplication)
	base.sync(sync.Request{})
	a.awaitWait(sync.WaitForDependency)
	a.kubectl("", "create", "secret", "generic", "theirs")
	a.awaitSyncOf(revision)
}
