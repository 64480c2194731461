package e2e

import (
	"context"
	"fmt"
	gosync "sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/git"
)

// autosyncApp is a loop on a local Git repository. It polls once an hour, so that polling explains nothing.
type autosyncApp struct {
	*testApp
	repo *gittest.Repo
	cfg  autosync.Config
	loop *autosync.Loop
	stop func()
	// clock, if the loop has it, creeps on while the test waits, so that a step that fails is tried again.
	clock *clocktesting.FakeClock
}

func newAutosyncApp(t *testing.T, policy autosync.Policy) *autosyncApp {
	t.Parallel()
	a := &autosyncApp{testApp: newApp(t), repo: gittest.New(t)}
	repository, err := git.NewRepository(git.RepositoryOptions{URL: a.repo.URL()})
	require.NoError(t, err)
	a.config.Renderer = git.New(repository, git.Options{})
	a.cfg = autosync.Config{Policy: policy, Interval: time.Hour}
	return a
}

func (a *autosyncApp) commit(value string) string {
	return a.repo.Commit(map[string]string{"settings.yaml": fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {value: %s}", value)})
}

func (a *autosyncApp) run() {
	a.cfg.Sync = a.config
	loop, err := autosync.NewLoop(a.cfg)
	require.NoError(a.t, err)
	ctx, cancel := context.WithCancel(a.t.Context())
	var running gosync.WaitGroup
	running.Go(func() { assert.NoError(a.t, loop.Run(ctx)) })
	a.loop, a.stop = loop, func() { cancel(); running.Wait() }
	a.t.Cleanup(a.stop)
}

func (a *autosyncApp) await(reached func(autosync.Status) bool) {
	a.t.Helper()
	controlplane.Eventually(a.t, func(context.Context) error {
		if status := a.loop.Status(); !reached(status) {
			if a.clock != nil {
				a.clock.Step(50 * time.Millisecond)
			}
			return fmt.Errorf("the loop says %q, with the error %v", status.Decision.Message, status.Err) // It may be nil.
		}
		return nil
	})
}

func (a *autosyncApp) awaitReason(reason autosync.Reason) {
	a.t.Helper()
	a.await(func(s autosync.Status) bool { return s.Decision.Reason == reason })
}

func (a *autosyncApp) awaitSyncOf(revision string) {
	a.t.Helper()
	a.await(func(s autosync.Status) bool {
		return s.Operation.Revision == revision && s.Decision.Reason == autosync.ReasonSynced
	})
}

func (a *autosyncApp) push(value string) {
	a.t.Helper()
	revision := a.commit(value)
	a.loop.Refresh()
	a.awaitSyncOf(revision)
}

func (a *autosyncApp) value() any { return a.field(a.key("ConfigMap", "settings"), "data", "value") }

func TestAutosyncSyncsACommitAndHealsAnEditFiveSecondsLater(t *testing.T) {
	a := newAutosyncApp(t, autosync.Policy{SelfHeal: true})
	first := a.commit("one")
	a.run()
	a.awaitSyncOf(first)
	a.push("two")
	assert.Equal(t, "two", a.value())

	edited := time.Now()
	a.edit(a.key("ConfigMap", "settings"), `{"data": {"value": "by hand"}}`)
	a.await(func(s autosync.Status) bool { return len(s.Operation.Request.Resources) == 1 && s.Operation.Done() })
	assert.Equal(t, "two", a.value())
	assert.False(t, a.loop.Status().Operation.StartedAt.Time.Before(edited.Add(5*time.Second)))
}

func TestAutosyncLeavesEditsAloneWithoutSelfHeal(t *testing.T) {
	a := newAutosyncApp(t, autosync.Policy{})
	first := a.commit("one")
	a.run()
	a.awaitSyncOf(first)
	a.edit(a.key("ConfigMap", "settings"), `{"data": {"value": "edited"}}`)
	a.awaitReason(autosync.ReasonSelfHealOff)
	assert.Zero(t, a.loop.Status().Decision.At)

	a.stop()
	a.kubectl("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {value: applied}", "apply", "--filename", "-")
	a.run()
	a.awaitReason(autosync.ReasonSelfHealOff)
	assert.Equal(t, "applied", a.value())
}

func TestAutosyncDeletesNothingWhileTheRendererFails(t *testing.T) {
	a := newAutosyncApp(t, autosync.Policy{Prune: true, AllowEmpty: true, SelfHeal: true})
	first := a.commit("one")
	a.run()
	a.awaitSyncOf(first)
	a.commit("[unclosed")
	a.loop.Refresh()
	a.awaitReason(autosync.ReasonUnknown)
	assert.Equal(t, sync.Unknown, a.loop.Status().Comparison.Sync)
	require.ErrorContains(t, a.loop.Status().Err, "settings.yaml")
	assert.Equal(t, "one", a.value())
	a.push("two")
}

func TestAutosyncHoldsARollbackUntilANewRevision(t *testing.T) {
	a := newAutosyncApp(t, autosync.Policy{SelfHeal: true})
	a.cfg.Source.Secret = []byte(`{"password": "hunter2"}`)
	first := a.commit("one")
	a.run()
	a.awaitSyncOf(first)
	a.push("two")
	a.commit("[unclosed") // the latest revision need not render

	ledger, err := autosync.NewLedger(a.cfg)
	require.NoError(t, err)
	result, err := ledger.Rollback(a.context(), autosync.RollbackRequest{ID: 1})
	require.NoError(t, err)
	assert.Equal(t, first, result.State.Revision)
	a.push("three")

	_, err = ledger.Rollback(a.context(), autosync.RollbackRequest{ID: 1})
	require.NoError(t, err)
	a.awaitReason(autosync.ReasonRolledBack)
	a.stop()
	a.run()
	a.awaitReason(autosync.ReasonRolledBack)
	assert.Zero(t, a.loop.Status().Decision.At)
	assert.Equal(t, "one", a.value())
	a.push("four")
	assert.Equal(t, "four", a.value())

	a.stop()
	history, secret := a.key("ConfigMap", "syncline.history-shop"), a.key("Secret", "syncline.history-shop")
	assert.Len(t, a.field(secret, "data"), 6)
	a.sync(sync.Request{Delete: true})
	coreAwaitGone(a.testApp, history)
	coreAwaitGone(a.testApp, secret)
}

func TestAutosyncScalesToZeroAtTheClocksBoundary(t *testing.T) {
	a := newAutosyncApp(t, autosync.Policy{})
	a.clock = clocktesting.NewFakeClock(time.Now())
	a.config.Clock = a.clock
	dusk := a.clock.Now().Add(20 * time.Minute)
	a.config.Renderer = render.Transform(a.config.Renderer, func(_ context.Context, req render.Request, result *render.Result) error {
		replicas := int64(0)
		if req.Time.Before(dusk) {
			replicas, result.ValidUntil = 1, dusk
		}
		return unstructured.SetNestedField(result.Manifests[0].Object.Object, replicas, "spec", "replicas")
	})
	revision := a.repo.Commit(map[string]string{"web.yaml": coreDeployment("web", 0, controlplane.PodReady)})
	web := a.key("apps/Deployment", "web")
	a.run()
	a.awaitSyncOf(revision)
	assert.EqualValues(t, 1, a.field(web, "spec", "replicas"))

	a.clock.SetTime(dusk)
	a.await(func(s autosync.Status) bool {
		return s.Operation.Done() && s.Operation.StartedAt.After(dusk.Add(-time.Second))
	})
	assert.EqualValues(t, 0, a.field(web, "spec", "replicas"))
}

func TestAutosyncRetriesUntilItIsPermitted(t *testing.T) {
	pause := metav1.Duration{Duration: 300 * time.Millisecond}
	a := newAutosyncApp(t, autosync.Policy{SelfHeal: true, Retry: autosync.Retry{Limit: new(1), Backoff: autosync.Backoff{Duration: pause, Factor: 1}}})
	a.actAs(plane.ServiceAccount(t, a.namespace,
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"*"}},
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"serviceaccounts"}, Verbs: []string{"get", "list"}}))
	revision := a.repo.Commit(map[string]string{"robot.yaml": "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: robot}"})
	a.run()
	a.await(func(s autosync.Status) bool { return s.Decision.Memory.Failures > 2 })
	assert.Contains(t, a.loop.Status().Decision.Memory.Failure, "forbidden")

	a.kubectl("", "create", "role", "robots", "--verb=create", "--resource=serviceaccounts")
	a.kubectl("", "create", "rolebinding", "robots", "--role=robots", "--group=system:serviceaccounts:"+a.namespace)
	a.awaitSyncOf(revision)
	assert.True(t, a.exists(a.key("ServiceAccount", "robot")))
}
