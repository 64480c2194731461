package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

// deploymentWith returns a Deployment without replicas whose pod spec and container have more fields.
func deploymentWith(name, pod, container string, annotations ...string) string {
	return optObject("apps/v1", "Deployment", name, fmt.Sprintf(`spec: {replicas: 0, selector: {matchLabels: {app: %s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: c, image: c, %s}], %s}}}`, name, container, pod), annotations...)
}

// unreleasedField is in the compiled-in types, and in none of the servers that the tests run on.
const unreleasedField = "schedulingGroup: {podGroupName: g}"

// Each version of Kubernetes refuses some of these fields, drops some and stores the rest. kubectl finds out which.
func TestTheServerAtHandJudgesEachField(t *testing.T) {
	t.Parallel()
	pod := func(fields, container string) func(*testing.T) string {
		return func(*testing.T) string { return deploymentWith("web", fields, container) }
	}
	definition := func(fields string) func(*testing.T) string {
		return func(t *testing.T) string { return newOptWidgets(t).crd("Namespaced", "") + "\n    " + fields }
	}
	for _, tt := range []struct {
		// field is what an error or a warning names, and stored what the server's answer has if it keeps that.
		field, stored string
		manifest      func(*testing.T) string
	}{
		{"schedulingGroup", "podGroupName", pod(unreleasedField, "")},
		{"hostUsers", "hostUsers", pod("hostUsers: false", "")},
		{"hostnameOverride", "hostnameOverride", pod("hostnameOverride: shop", "")},
		{"procMount", "Unmasked", pod("hostUsers: false", "securityContext: {procMount: Unmasked}")},
		{"resourceClaims", "resourceClaimName", pod("resourceClaims: [{name: a, source: {resourceClaimName: b}}]", "")},
		{"resourceClaims", "resourceClaimName", pod("resourceClaims: [{name: a, resourceClaimName: b}]", "")},
		{"selectableFields", "selectableFields", definition("selectableFields: [{jsonPath: .spec.size}]")},
		{"selektableFields", "selektableFields", definition("selektableFields: [{jsonPath: .spec.size}]")},
	} {
		for _, option := range []string{"ServerSideApply=false", "ServerSideApply=true"} {
			t.Run(tt.field+" "+option, func(t *testing.T) {
				t.Parallel()
				manifest := tt.manifest(t)
				a := newApp(t, optConfigMap("early", "", optWave(-1)), manifest)
				a.setOptions(option)
				answer, refusal := plane.TryKubectl(t, manifest, "--namespace", a.namespace, "create", "--dry-run=server", "-o", "json", "-f", "-")
				if refusal != nil {
					require.ErrorContains(t, refusal, "unknown field")
					requireUnknownField(a, tt.field)
					return
				}
				dropped := !strings.Contains(answer, tt.stored)
				warned := func(call string, warnings []sync.Warning) {
					naming := slices.DeleteFunc(warnings, func(w sync.Warning) bool { return !strings.Contains(w.Message, tt.field) })
					assert.Equal(t, dropped, len(naming) > 0, "%s: %v", call, naming)
					assert.LessOrEqual(t, len(naming), 1, call)
				}
				warned("the first plan", a.plan(sync.Request{}).Warnings)
				warned("a dry run", a.sync(sync.Request{DryRun: true}).Warnings)
				warned("the first sync", a.sync(sync.Request{}).Warnings)
				status := a.compare()
				assert.Equal(t, sync.Synced, status.Sync)
				warned("the comparison", status.Warnings)
				warned("the second plan", a.plan(sync.Request{}).Warnings)
				warned("the second sync", a.sync(sync.Request{}).Warnings)
			})
		}
	}
}

// requireUnknownField checks that a dry run and a sync are refused for a field, and that nothing is written.
func requireUnknownField(a *testApp, names ...string) {
	a.t.Helper()
	a.forget()
	for _, req := range []sync.Request{{DryRun: true}, {}} {
		_, err := a.trySync(req)
		require.ErrorIs(a.t, err, sync.ErrInvalidInput)
		for _, name := range names {
			assert.ErrorContains(a.t, err, name)
		}
	}
	require.Empty(a.t, a.recorder.Writes())
}

func TestAFieldThatTheServerLacksIsFoundBeforeTheFirstWrite(t *testing.T) {
	t.Parallel()
	first, web := optConfigMap("first", ""), deploymentWith("web", unreleasedField, "")
	for name, prepare := range map[string]func(*testing.T) *testApp{
		"beside another object that has it": func(t *testing.T) *testApp {
			return newApp(t, first, deploymentWith("api", unreleasedField, ""), web)
		},
		"after an object that is not validated": func(t *testing.T) *testApp {
			return newApp(t, first, deploymentWith("api", unreleasedField, "", optSync("Validate=false")), web)
		},
		"in a server-side apply that is not validated": func(t *testing.T) *testApp {
			return newApp(t, first, deploymentWith("web", unreleasedField, "", optSync("ServerSideApply=true,Validate=false")))
		},
		"in a hook": func(t *testing.T) *testApp {
			return newApp(t, first, deploymentWith("web", unreleasedField, "", hookIn("SyncFail")))
		},
		"in a new namespace": func(t *testing.T) *testApp {
			a := newAppIn(t, plane.NamespaceName(t), first, web)
			a.setOptions("CreateNamespace=true")
			return a
		},
		"in an update by an account that may not create": func(t *testing.T) *testApp {
			a := newApp(t, optAnchor(), deploymentWith("web", "", ""))
			a.sync(sync.Request{})
			a.actAs(plane.ServiceAccount(t, a.namespace,
				rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"*"}},
				rbacv1.PolicyRule{APIGroups: []string{"apps"}, Resources: []string{"deployments"}, Verbs: []string{"get", "list", "patch"}},
			))
			a.setManifests(optAnchor(), first, web)
			return a
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			requireUnknownField(prepare(t), "/web", "schedulingGroup")
		})
	}
}

// Kubernetes 1.30 serves this kind as v1beta3 too.
func TestAnObjectMovesThroughEveryVersionThatIsServed(t *testing.T) {
	t.Parallel()
	key := objectKey("flowcontrol.apiserver.k8s.io/PriorityLevelConfiguration", "", controlplane.UniqueName(t))
	optRemoveAtEnd(t, key)
	level := func(version string, shares int) string {
		return optObject(key.Group+"/"+version, key.Kind, key.Name,
			fmt.Sprintf("spec: {type: Limited, limited: {nominalConcurrencyShares: %d, lendablePercent: 0, limitResponse: {type: Reject}}}", shares))
	}
	discovery, err := plane.Cluster().Discover(t.Context(), cluster.DiscoverRequest{})
	require.NoError(t, err)
	a, shares := newApp(t), 0
	for _, option := range []string{"ServerSideApply=false", "ServerSideApply=true"} {
		a.setOptions(option)
		for _, version := range []string{"v1beta3", "v1", "v1beta3"} {
			shares++
			a.setManifests(optAnchor(), level(version, shares))
			if _, unserved := discovery.Find(key.GroupKind().WithVersion(version)); unserved != nil {
				_, err := a.trySync(sync.Request{})
				require.ErrorIs(t, err, sync.ErrKindNotServed)
				continue
			}
			result := a.sync(sync.Request{Prune: true})
			assert.Zero(t, result.State.Counts.Deleted)
			assert.Empty(t, optWarnings(result.Warnings, key))
			assert.Equal(t, int64(shares), a.field(key, "spec", "limited", "nominalConcurrencyShares"))
			a.requireSettled()
		}
		a.setManifests(optAnchor())
		assert.Equal(t, 1, a.sync(sync.Request{Prune: true}).State.Counts.Deleted)
	}
}
