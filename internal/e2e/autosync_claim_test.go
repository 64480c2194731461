package e2e

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster"
)

func TestAutosyncSyncsTheRepairOfAWebhookThatBlocksItsHistory(t *testing.T) {
	a := newAutosyncApp(t, autosync.Policy{})
	commit := func(failurePolicy string) string {
		return a.repo.Commit(map[string]string{"webhook.yaml": fmt.Sprintf(`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: %[1]s}
webhooks:
- name: dead.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: %[2]s
  clientConfig: {url: "https://127.0.0.1:1/"}
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [configmaps]}]
`, a.namespace, failurePolicy)})
	}
	first := commit("Ignore")
	a.run()
	a.awaitSyncOf(first)
	defer a.kubectl("", "delete", "validatingwebhookconfiguration", a.namespace)
	a.kubectl("", "patch", "validatingwebhookconfiguration", a.namespace, "--type=json", "-p", `[{"op": "replace", "path": "/webhooks/0/failurePolicy", "value": "Fail"}]`)
	inventory := a.syncContext().Inventory()
	controlplane.Eventually(t, func(ctx context.Context) error {
		dryRun := cluster.UpdateRequest{Object: a.live(inventory), Options: metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}}}
		if _, err := a.config.Cluster.Update(ctx, dryRun); err == nil {
			return fmt.Errorf("the webhook does not yet block %s", inventory)
		}
		return nil
	})

	repair := a.repo.Commit(map[string]string{"README": "a revision in which the policy is Ignore"})
	a.loop.Refresh()
	a.awaitSyncOf(repair)
	a.await(func(s autosync.Status) bool { return s.Err == nil })
	ledger, err := autosync.NewLedger(a.cfg)
	require.NoError(t, err)
	history, err := ledger.History(a.context())
	require.NoError(t, err)
	require.Len(t, history.Entries, 2)
	assert.Equal(t, repair, history.Entries[1].Revision)
}

func TestAutosyncWaitsForAnotherHolder(t *testing.T) {
	a := newAutosyncApp(t, autosync.Policy{})
	a.repo.Commit(map[string]string{"migrate.yaml": `apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {argocd.argoproj.io/hook: PreSync}}
spec: {suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: migrate, image: migrate}]}}}`})
	a.commit("one")
	job := a.key("batch/Job", "migrate")
	a.config.Holder = "pipeline"
	state := a.stepUntilWaiting(a.start(sync.Request{}), sync.WaitForHook, job)
	other, uid := a.syncContext(), a.live(job).GetUID()

	a.config.Holder = "loop"
	a.run()
	a.awaitReason(autosync.ReasonOtherOperation)
	assert.Contains(t, a.loop.Status().Decision.Message, state.ID+" of pipeline")
	assert.Equal(t, uid, a.live(job).GetUID())

	_, err := other.Pause(a.context(), state)
	require.NoError(t, err)
	a.await(func(s autosync.Status) bool { return s.Operation.Turn.Begun })
	a.stop()
	assert.Equal(t, "loop", a.compare().Claim.Holder)
	assert.True(t, a.compare().Claim.Paused)
}
