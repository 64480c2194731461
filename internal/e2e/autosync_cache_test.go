package e2e

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync/autosync"
)

func TestALoopOnACacheNeedsOnlyTheRightsOfOneNamespace(t *testing.T) {
	t.Parallel()
	writing := []string{"get", "list", "create", "update", "patch", "delete"}
	for name, tt := range map[string]struct {
		rules []rbacv1.PolicyRule
		// heals is set if the application's objects can be watched, and idles if its records can too.
		heals, idles bool
	}{
		"it may watch":     {[]rbacv1.PolicyRule{policyRule("*", append(writing, "watch")...)}, true, true},
		"it may not watch": {[]rbacv1.PolicyRule{policyRule("*", writing...)}, false, false},
		"it may not list ConfigMaps": {
			[]rbacv1.PolicyRule{policyRule("secrets", append(writing, "watch")...), policyRule("configmaps", "get", "create", "update", "delete")}, true, false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAutosyncApp(t, autosync.Policy{Prune: true, SelfHeal: true, HealBackoff: autosyncQuickly})
			cached, recorder := cacheAs(t, plane.ServiceAccount(t, a.namespace, tt.rules...))
			a.config.Cluster = cached
			secret := func(name string) string { return coreObject("v1 Secret", name, "stringData: {key: value}") }
			first := a.commitAll(secret("kept"), secret("old"))
			a.run()
			a.awaitSyncOf(first)
			second := a.commitAll(secret("kept"), secret("new"))
			a.stop()
			a.run()
			a.awaitSyncOf(second)
			assert.False(t, a.exists(a.key("Secret", "old")))

			if a.kubectl("", "delete", "secret/kept"); !tt.heals {
				a.loop.Refresh()
			}
			a.await(func(s autosync.Status) bool {
				return len(s.Operation.Request.Resources) == 1 && s.Decision.Reason == autosync.ReasonSynced
			})
			assert.True(t, a.exists(a.key("Secret", "kept")))
			if tt.idles {
				a.awaitPollWithoutRequest(recorder)
			}
		})
	}
}

func (a *autosyncApp) awaitPollWithoutRequest(recorder *controlplane.Recorder) {
	controlplane.Eventually(a.t, func(context.Context) error {
		recorder.Reset()
		before := a.loop.Status().ComparedAt
		a.loop.Refresh()
		a.await(func(s autosync.Status) bool { return s.ComparedAt.After(before) })
		if requests := recorder.Requests(); len(requests) > 0 {
			return fmt.Errorf("a poll has sent %v", requests)
		}
		return nil
	})
}
