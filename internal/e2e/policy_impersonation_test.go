package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

func policyRule(resource string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{"*"}, Resources: []string{resource}, Verbs: verbs}
}

// policyImpersonate has the project name a new account with these rules, and returns its user name. The engine's own
// identity stays the administrator's.
func policyImpersonate(a *testApp, rules ...rbacv1.PolicyRule) string {
	reviews := plane.ServiceAccount(a.t, a.namespace, rules...).Clientset().AuthenticationV1().SelfSubjectReviews()
	review, err := reviews.Create(a.t.Context(), &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	require.NoError(a.t, err)
	user := review.Status.UserInfo.Username
	policyProject(a).DestinationServiceAccounts = []permissions.DestinationServiceAccount{
		{Server: "*", Namespace: a.namespace, DefaultServiceAccount: strings.TrimPrefix(user, "system:serviceaccount:")},
	}
	return user
}

// policyUnasked is a cluster whose impersonated users are no Authorizer, so that the server itself refuses their writes.
type policyUnasked struct{ cluster.Cluster }

func (policyUnasked) Impersonate(req cluster.ImpersonateRequest) (cluster.Cluster, error) {
	user, err := plane.Cluster().Impersonate(req)
	return struct{ cluster.Cluster }{user}, err
}

func TestImpersonatedAccountSyncsTheKindsItIsAllowed(t *testing.T) {
	t.Parallel()
	a := newApp(t, coreDeployment("web", 0, ""), coreDeployment("old", 0, ""))
	policyImpersonate(a, policyRule("deployments", "create", "patch", "delete"), policyRule("pods", "create", "patch", "delete"))
	assert.Equal(t, sync.Counts{Created: 2}, a.sync(sync.Request{}).State.Counts)

	a.setManifests(coreDeployment("web", 1, ""), hookPod("check", controlplane.PodSucceed, hookIn("PreSync"), hookPolicy("HookSucceeded")))
	state := a.sync(sync.Request{Prune: true}).State
	assert.Equal(t, sync.Counts{Updated: 1, Deleted: 1}, state.Counts)
	assert.Equal(t, []string{"PreSync check Succeeded"}, hookOutcomes(state))
	coreAwaitGone(a, a.key("Pod", "check"))
	coreAwaitGone(a, a.key("apps/Deployment", "old"))
}

func TestImpersonatedAccountIsRefusedWhatTheAdministratorMayDo(t *testing.T) {
	t.Parallel()
	secret := func(value string, annotations ...string) string {
		return optObject("v1", "Secret", "token", "data: {value: "+value+"}", annotations...)
	}
	const old, changed, frozen = "b2xk", "bmV3", "\nimmutable: true"
	for name, tt := range map[string]struct {
		before, after string
		// granted are the account's verbs on Secrets, beside get.
		granted []string
		lacking string
	}{
		"a creation":          {after: secret(changed), lacking: "create"},
		"a client-side apply": {before: secret(old), after: secret(changed), lacking: "patch"},
		"a server-side apply": {before: secret(old), after: secret(changed, optSync("ServerSideApply=true")), lacking: "patch"},
		"a replacement":       {before: secret(old), after: secret(changed, optSync("Replace=true")), lacking: "update"},
		"a prune":             {before: secret(old), lacking: "delete"},
		"a hook":              {after: secret(changed, hookIn("PreSync")), lacking: "create"},
		"clearing a hook": {
			before: secret(old, hookIn("PreSync")), after: secret(changed, hookIn("PreSync")),
			granted: []string{"create", "patch"}, lacking: "delete",
		},
		"a recreation that could only delete": {
			before: secret(old) + frozen, after: secret(changed, optSync("Force=true")) + frozen,
			granted: []string{"patch", "delete"}, lacking: "create",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, optAnchor(), tt.before)
			token := a.key("Secret", "token")
			a.sync(sync.Request{})
			user := policyImpersonate(a, policyRule("configmaps", "*"), policyRule("secrets", append(tt.granted, "get")...))

			a.setManifests(optAnchor(), tt.after)
			_, err := a.trySync(sync.Request{Prune: true})
			require.ErrorIs(t, err, sync.ErrRefused)
			assert.Regexp(t, tt.lacking+` (resource ")?secrets`, err.Error())

			a.config.Cluster = policyUnasked{a.cluster}
			_, err = a.trySync(sync.Request{Prune: true})
			require.ErrorIs(t, err, sync.ErrRefused)
			assert.ErrorContains(t, err, `User "`+user+`" cannot `+tt.lacking+` resource "secrets"`)
			assert.Equal(t, token, sync.Errors(err)[0].Object)
			if tt.before == "" {
				assert.False(t, a.exists(token))
			} else {
				coreRequireIntact(a, token)
				assert.Equal(t, old, a.field(token, "data", "value"))
			}

			a.config.Project = nil
			a.sync(sync.Request{Prune: true})
		})
	}
}

func TestImpersonatedAccountIsRefusedAnAdoption(t *testing.T) {
	t.Parallel()
	a := newApp(t, optAnchor())
	takeoverArgo{instance: "shop", byID: true}.lay(a, optObject("v1", "Secret", "left", ""))
	user := policyImpersonate(a, policyRule("configmaps", "*"))
	a.config.App.Adopt, a.config.Cluster = true, policyUnasked{a.cluster}
	_, err := a.trySync(sync.Request{Prune: true})
	assert.ErrorContains(t, err, `User "`+user+`" cannot patch resource "secrets"`)
	assert.Empty(t, a.live(a.key("Secret", "left")).GetLabels())
}

func TestCleaningUpNeverFallsBackToTheCallersRights(t *testing.T) {
	t.Parallel()
	a := newApp(t, optAnchor(), hookJob("migrate", hookRuns, hookIn("PreSync")))
	policyImpersonate(a, policyRule("jobs", "create", "patch"), policyRule("configmaps", "create"))
	state := hookAwait(a, a.start(sync.Request{}), "migrate")

	a.config.Project.DestinationServiceAccounts[0].Namespace = "elsewhere"
	state = a.stepUntil(a.syncContext().Terminate(state), sync.State.Done)
	assert.ErrorIs(t, state.Err(), sync.ErrTerminated)
	coreRequireIntact(a, a.key("batch/Job", "migrate"))
}
