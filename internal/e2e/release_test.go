package e2e

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/sync"
)

func TestTodaysToolCarriesOnFromTheRelease(t *testing.T) {
	released := os.Getenv("SYNCLINE_RELEASED_TOOL")
	if released == "" {
		t.Skip("SYNCLINE_RELEASED_TOOL is not set: `make compat` builds that program and runs this test")
	}
	t.Parallel()
	today := cliBuild(t)
	for _, option := range []string{"ServerSideApply=false", "ServerSideApply=true"} {
		t.Run(option, func(t *testing.T) {
			t.Parallel()
			app := newUpgradedApp(t, released, option)
			app.syncTwice()
			paused := app.pauseAtTheHook()

			app.binary = today
			app.resume(paused)
			app.prune()
			app.rollBack()
			app.delete()
		})
	}
}

// upgradedApp is a chart in Git that one tool begins to sync, and another goes on with. Its methods are the steps of
// that story, in order.
type upgradedApp struct {
	*cliApp
	repo   *gittest.Repo
	option string
	// manifests are those of the next commit, by the object's name.
	manifests map[string]string
	// history is what the syncs so far must have recorded.
	history []cliEntry
	// uids are those of the namespace's objects after the last step, by name.
	uids map[string]string
}

// newUpgradedApp also creates two objects that no step may touch: one of nobody's, and one of another application's.
func newUpgradedApp(t *testing.T, binary, option string) *upgradedApp {
	a := &upgradedApp{cliApp: cliNewApp(t, binary), repo: gittest.New(t), option: option}
	a.kubeconfig = plane.ServiceAccount(t, a.namespace, rbacv1.PolicyRule{
		APIGroups: []string{"", "apps", "batch"}, Resources: []string{"configmaps", "secrets", "deployments", "jobs"},
		Verbs: []string{"get", "list", "create", "update", "patch", "delete"},
	}).Kubeconfig()
	a.kubectl("create", "configmap", "bystander")
	a.desire(cliConfigMap("neighbour", "red"))
	a.expect(0, "sync", "--app", "other")

	a.dir = "chart"
	a.manifests = map[string]string{
		"settings": cliConfigMap("settings", "{{ .Values.colour }} "),
		"web":      cliDeployment("web:1"),
		"spare":    cliConfigMap("spare", "red"),
		"precious": cliConfigMap("precious", "red", "sync-options: 'Prune=false,Delete=false'"),
		"migrate":  cliHook("migrate", "hook: Sync", "sync-wave: '1'"),
		"old":      cliConfigMap("old", "red", "sync-options: PruneLast=true"),
	}
	return a
}

// commit pushes the manifests, and notes the entry that their sync must add to the history.
func (a *upgradedApp) commit() {
	revision := a.repo.Commit(map[string]string{
		"chart/Chart.yaml":         "{apiVersion: v2, name: shop, version: 1.0.0}",
		"chart/templates/app.yaml": strings.Join(slices.Sorted(maps.Values(a.manifests)), "---\n"),
	})
	a.history = append(a.history, cliEntry{ID: len(a.history) + 1, Revision: revision})
}

// flags give the colour by --set, so that the history keeps it in its Secret.
func (a *upgradedApp) flags(colour string, more ...string) []string {
	return append([]string{"--repo", a.repo.URL(), "--set", "colour=" + colour, "--option", a.option, "--prune"}, more...)
}

func (a *upgradedApp) liveUIDs() map[string]string {
	uids := map[string]string{}
	listing := a.kubectl("get", "configmaps,secrets,deployments,jobs", "-o", `jsonpath={range .items[*]}{.kind}/{.metadata.name} {.metadata.uid}{"\n"}{end}`)
	for line := range strings.Lines(listing) {
		name, uid, _ := strings.Cut(strings.TrimSpace(line), " ")
		uids[name] = uid
	}
	return uids
}

// expectChanges waits until these objects have been created (+) and deleted (-) since the last step, and no others. One
// that has a new UID is both.
func (a *upgradedApp) expectChanges(want ...string) {
	a.t.Helper()
	before := a.uids
	slices.Sort(want)
	controlplane.Eventually(a.t, func(context.Context) error { // The garbage collector takes the history.
		a.uids = a.liveUIDs()
		got := slices.Concat(notIn("+", a.uids, before), notIn("-", before, a.uids))
		if slices.Sort(got); !slices.Equal(want, got) {
			return fmt.Errorf("the changes are %v, and should be %v", got, want)
		}
		return nil
	})
}

func notIn(sign string, uids, others map[string]string) (names []string) {
	for name, uid := range uids {
		if others[name] != uid {
			names = append(names, sign+name)
		}
	}
	return names
}

func (a *upgradedApp) syncTwice() {
	a.commit()
	a.expect(0, "sync", a.flags("red")...)
	a.manifests["web"] = strings.Replace(cliDeployment("web:2"), "replicas: 1", "replicas: 1\n  minReadySeconds: 1", 1)
	a.commit()
	a.expect(0, "sync", a.flags("blue")...)
}

// pauseAtTheHook leaves an operation that has applied its first wave, and has yet to apply the last and to prune.
func (a *upgradedApp) pauseAtTheHook() sync.State {
	delete(a.manifests, "old")
	a.manifests["late"] = cliConfigMap("late", "green", "sync-wave: '2'")
	a.commit()
	plane.SetPods(a.t, a.namespace, "hook=migrate", controlplane.PodUnready)
	running := a.start("sync", a.flags("green", "--state", a.stateFile)...)
	controlplane.Eventually(a.t, func(context.Context) error {
		if data, _ := os.ReadFile(a.stateFile); !strings.Contains(string(data), `"for": "completion"`) {
			return fmt.Errorf("the operation does not wait for its hook yet: %s", data)
		}
		return nil
	})
	require.NoError(a.t, running.Process.Signal(syscall.SIGTERM))
	require.Equal(a.t, sync.Running, running.expect(1).State.Phase)
	a.uids = a.liveUIDs()
	return a.storedState()
}

func (a *upgradedApp) resume(paused sync.State) {
	plane.SetPods(a.t, a.namespace, "hook=migrate", controlplane.PodSucceed)
	resumed := a.expect(0, "sync", a.flags("green", "--state", a.stateFile)...)
	assert.True(a.t, resumed.Resumed)
	assert.Equal(a.t, paused.ID, resumed.State.ID)
	a.expectChanges("+ConfigMap/late", "-ConfigMap/old")
	assert.Equal(a.t, "green", a.setting())
	assert.Empty(a.t, a.kubectl("get", "job", "migrate", "-o", "jsonpath={.metadata.finalizers}"))
	assert.Equal(a.t, a.history, a.expect(0, "history").Entries)
}

func (a *upgradedApp) prune() {
	delete(a.manifests, "spare")
	delete(a.manifests, "precious")
	a.commit()
	counts := a.expect(0, "sync", a.flags("green")...).State.Counts
	assert.Equal(a.t, sync.Counts{Unchanged: 3, Deleted: 1, Kept: 1}, counts, "what the release applied needs no update")
	a.expectChanges("-ConfigMap/spare", "-Job/migrate", "+Job/migrate")
}

func (a *upgradedApp) rollBack() {
	a.expect(0, "rollback 1", "--prune", "--option", a.option)
	a.expectChanges("+ConfigMap/old", "+ConfigMap/spare", "-ConfigMap/late", "-Job/migrate", "+Job/migrate")
	assert.Equal(a.t, "red", a.setting())
	web := a.kubectl("get", "deployment", "web", "-o", "jsonpath={.spec.template.spec.containers[0].image}{.spec.minReadySeconds}")
	assert.Equal(a.t, "web:1", web, "the field that the release added is removed")
	a.history = append(a.history, cliEntry{ID: 5, Revision: a.history[0].Revision, RollbackTo: 1})
	assert.Equal(a.t, a.history, a.expect(0, "history").Entries)
}

func (a *upgradedApp) delete() {
	a.expect(0, "delete", "--repo", a.repo.URL(), "--set", "colour=red")
	a.expectChanges("-ConfigMap/settings", "-ConfigMap/old", "-ConfigMap/spare", "-Deployment/web", "-Job/migrate",
		"-ConfigMap/syncline-shop", "-ConfigMap/syncline.history-shop", "-Secret/syncline.history-shop")
}
