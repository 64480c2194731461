package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
)

func reviewSecret(value string) string {
	return optObject("v1", "Secret", "db", "stringData: {password: "+value+"}")
}

func reviewed(a *testApp) sync.Request {
	return sync.Request{Prune: true, ExpectPlan: a.plan(sync.Request{Prune: true}).Digest}
}

func reviewRequireRefused(a *testApp, req sync.Request, because string) {
	a.t.Helper()
	a.forget()
	_, err := a.trySync(req)
	require.ErrorIs(a.t, err, sync.ErrPlanChanged)
	require.ErrorContains(a.t, err, because)
	require.Empty(a.t, a.recorder.Writes())
}

func TestReviewedPlansHoldForEveryAccount(t *testing.T) {
	t.Parallel()
	coreForEachAccount(t, func(t *testing.T, a *testApp) {
		a.kubectl("", "wait", "--for=create", "configmap/kube-root-ca.crt")
		web := coreDeployment("web", 0, controlplane.PodUnready)
		a.setManifests(web, reviewSecret("one"), optConfigMap("old", "a: one"))
		first := reviewed(a)
		require.NotEmpty(t, first.ExpectPlan)
		a.sync(first)

		a.setManifests(web, reviewSecret("two"))
		second := reviewed(a)
		plane.SetPods(t, a.namespace, "app=web", controlplane.PodReady)
		a.edit(a.key("Secret", "db"), `{"metadata": {"labels": {"theirs": "x"}}}`)
		assert.Equal(t, second, reviewed(a))

		a.setManifests(web, reviewSecret("three"))
		reviewRequireRefused(a, second, "the content")
		a.setManifests(web, reviewSecret("two"))
		state := a.start(second)
		a.kubectl(a.kubectl("", "get", "configmap", "old", "-o", "yaml"), "replace", "--force", "-f", "-")
		reviewRequireRefused(a, second, "the deletions")
		assert.ErrorIs(t, a.stepUntil(state, sync.State.Done).Err(), sync.ErrPlanChanged)
		assert.True(t, a.exists(a.key("ConfigMap", "old")))

		coreFinish(a, a.start(reviewed(a)))
		assert.False(t, a.exists(a.key("ConfigMap", "old")))
	})
}

func TestReviewedPlansAgreeWhereOnlyADryRunShowsThatNothingChanges(t *testing.T) {
	t.Parallel()
	sharingBothWays(t, func(t *testing.T, a *testApp) {
		sharingMutate(a, "configmaps", func(c *corev1.ConfigMap) {
			if value, has := c.Data["a"]; has {
				c.Data["a"] = strings.ToLower(value)
			}
		})
		sharingSync(a, optConfigMap("rewritten", "a: one"))
		a.setManifests(optConfigMap("rewritten", "a: ONE"), optConfigMap("new", "b: two"))
		require.NotEqual(t, sync.ActionUpdate, optTask(t, a.plan(sync.Request{}), a.key("ConfigMap", "rewritten")).Action)
		coreFinish(a, a.start(reviewed(a)))
	})
}
