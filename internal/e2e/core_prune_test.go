package e2e

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
)

func TestRemovedManifestIsPrunedOnlyOnRequest(t *testing.T) {
	t.Parallel()
	coreForEachAccount(t, func(t *testing.T, a *testApp) {
		a.setManifests(coreConfigMap("settings", 0, "x"), coreDeployment("web", 0, ""))
		web := a.key("apps/Deployment", "web")
		a.sync(sync.Request{Wait: true})
		a.kubectl(coreDeployment("strangers", 0, ""), "apply", "--filename=-")

		a.setManifests(coreConfigMap("settings", 0, "x"))
		a.recorder.Reset()
		assert.Equal(t, sync.Counts{Unchanged: 1, Kept: 1}, a.sync(sync.Request{}).State.Counts)
		assert.Empty(t, a.recorder.Writes())
		status := a.compare()
		assert.Equal(t, sync.OutOfSync, status.Sync)
		assert.True(t, coreStatusOf(t, status, web).Extraneous)
		assert.Equal(t, []string{"ConfigMap", "Deployment.apps"}, coreInventory(a))

		assert.Equal(t, sync.Counts{Unchanged: 1, Deleted: 1}, a.sync(sync.Request{Prune: true, Wait: true}).State.Counts)
		assert.False(t, a.exists(web))
		assert.Equal(t, []string{"ConfigMap"}, coreInventory(a))
		coreRequireIntact(a, a.key("apps/Deployment", "strangers"))
		a.requireSettled()
	})
}

func TestPruneGoesInReverseWavesAndAwaitsEach(t *testing.T) {
	t.Parallel()
	coreForEachAccount(t, func(_ *testing.T, a *testApp) {
		stays := coreConfigMap("stays", 0, "x")
		a.setManifests(stays, coreConfigMap("first", -1, "x"), coreConfigMap("second", 0, "x"), coreConfigMap("third", 5, "x"))
		first, second, third := a.key("ConfigMap", "first"), a.key("ConfigMap", "second"), a.key("ConfigMap", "third")
		a.sync(sync.Request{})
		a.edit(second, coreHold)
		a.edit(third, coreHold)

		a.setManifests(stays)
		state := a.step(a.stepUntilWaiting(a.start(sync.Request{Prune: true}), sync.WaitForDeletion, third))
		coreRequireIntact(a, first, second)
		a.edit(third, coreRelease)
		state = a.step(a.stepUntilWaiting(state, sync.WaitForDeletion, second))
		coreRequireIntact(a, first)
		a.edit(second, coreRelease)
		coreFinish(a, state)
		coreAwaitGone(a, first)
	})
}

func TestDeniedDeletionStaysInTheInventory(t *testing.T) {
	t.Parallel()
	stays := coreConfigMap("stays", 0, "x")
	for name, test := range map[string]struct {
		secretVerbs []string
		request     sync.Request
	}{
		"prune may not delete":    {[]string{"get", "list"}, sync.Request{Prune: true}},
		"prune may not list":      {[]string{"delete"}, sync.Request{Prune: true}},
		"deletion may not delete": {[]string{"get", "list"}, sync.Request{Delete: true}},
		"deletion may not list":   {[]string{"delete"}, sync.Request{Delete: true}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, stays, coreObject("v1 Secret", "old", ""))
			old := a.key("Secret", "old")
			a.sync(sync.Request{})

			a.setManifests(stays)
			a.actAs(plane.ServiceAccount(t, a.namespace,
				rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"*"}},
				rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: test.secretVerbs}))
			_, err := a.trySync(test.request)
			require.ErrorContains(t, err, "forbidden")
			assert.Contains(t, coreInventory(a), "Secret")
			status, _ := a.tryCompare()
			assert.NotEqual(t, sync.Synced, status.Sync)

			a.actAs(plane.User)
			a.sync(test.request)
			coreAwaitGone(a, old)
		})
	}
}

func TestFailedSyncLeavesNoOrphans(t *testing.T) {
	t.Parallel()
	stays, secret := coreConfigMap("stays", 0, "x"), coreObject("v1 Secret", "halfway", "")
	coreForEachAccount(t, func(t *testing.T, a *testApp) {
		a.setManifests(secret, coreObject("v1 Service", "invalid", "spec: {ports: [{port: 99999}]}"), coreConfigMap("next", 1, "x"))
		halfway := a.key("Secret", "halfway")
		a.before("create", halfway, func() { assert.Contains(t, coreInventory(a), "Secret") })
		result, err := a.trySync(sync.Request{})
		require.ErrorIs(t, err, sync.ErrRefused)
		assert.True(t, apierrors.IsInvalid(err))
		assert.Equal(t, sync.Failed, result.State.Phase)
		assert.False(t, a.exists(a.key("ConfigMap", "next")))

		a.setManifests(stays)
		assert.Equal(t, []string{"halfway"}, coreNamesDone(a.sync(sync.Request{Prune: true, Wait: true}), sync.ActionDelete))
		assert.Equal(t, []string{"ConfigMap"}, coreInventory(a))
	})
	t.Run("the inventory cannot be written", func(t *testing.T) {
		t.Parallel()
		a := newApp(t, secret)
		a.actAs(plane.ServiceAccount(t, a.namespace,
			rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get", "list"}},
			rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"*"}}))
		_, err := a.trySync(sync.Request{})
		require.ErrorIs(t, err, sync.ErrRefused)
		assert.Equal(t, sync.LayerInventory, sync.Errors(err)[0].Layer)
		assert.False(t, a.exists(a.key("Secret", "halfway")))
	})
	t.Run("a finalizer outlasts the prune", func(t *testing.T) {
		t.Parallel()
		a := newApp(t, stays, secret)
		a.sync(sync.Request{})
		a.edit(a.key("Secret", "halfway"), coreHold)
		a.setManifests(stays)
		a.sync(sync.Request{Prune: true})
		assert.Equal(t, []string{"ConfigMap", "Secret"}, coreInventory(a))

		a.edit(a.key("Secret", "halfway"), coreRelease)
		a.sync(sync.Request{Prune: true})
		assert.Equal(t, []string{"ConfigMap"}, coreInventory(a))
	})
}

func TestManagedTokenSecretIsPruned(t *testing.T) {
	t.Parallel()
	coreForEachAccount(t, func(t *testing.T, a *testApp) {
		account := coreObject("v1 ServiceAccount", "robot", "")
		a.setManifests(account, coreWithMetadata(coreObject("v1 Secret", "robot-token-abcde", "type: kubernetes.io/service-account-token"),
			"annotations: {kubernetes.io/service-account.name: robot}"))
		token := a.key("Secret", "robot-token-abcde")
		a.sync(sync.Request{})
		controlplane.Eventually(t, func(context.Context) error {
			if a.field(token, "data", "namespace") == nil {
				return errors.New("the token controller has not filled in the Secret")
			}
			return nil
		})
		a.requireSettled()

		a.setManifests(account)
		a.sync(sync.Request{Prune: true, Wait: true})
		assert.False(t, a.exists(token))
	})
}

func TestObjectsThatControllersDeriveAreNotPruned(t *testing.T) {
	t.Parallel()
	// A Service's labels, ours among them, are copied to its Endpoints, which has no owner.
	service := coreObject("v1 Service", "web", "spec: {selector: {app: web}, ports: [{port: 80}]}")
	manual := coreObject("v1 Endpoints", "manual", "")
	a := newApp(t, service, manual)
	derived := a.key("Endpoints", "web")
	a.sync(sync.Request{})
	controlplane.Eventually(t, func(ctx context.Context) error {
		_, err := readObject(ctx, derived)
		return err
	})
	require.Contains(t, a.live(derived).GetLabels(), corePartOf)
	a.requireSettled()

	a.setManifests(service)
	assert.Equal(t, []string{"manual"}, coreNamesDone(a.sync(sync.Request{Prune: true, Wait: true}), sync.ActionDelete))
	assert.Equal(t, []string{"Service"}, coreInventory(a))
}
