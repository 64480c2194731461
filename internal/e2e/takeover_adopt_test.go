package e2e

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

func takeoverAdopted(plan sync.Plan) (keys []cluster.Key) {
	for _, task := range plan.Adopted {
		keys = append(keys, task.Object)
	}
	return keys
}

// takeoverClusterRole returns the manifest and the key of a role that no other test has.
func takeoverClusterRole(t *testing.T) (string, cluster.Key) {
	key := objectKey("rbac.authorization.k8s.io/ClusterRole", "", controlplane.UniqueName(t))
	coreRemoveAtEnd(t, key)
	return coreObject("rbac.authorization.k8s.io/v1 ClusterRole", key.Name, ""), key
}

// takeoverParents returns workloads whose controllers copy the tracking label or id to objects of their own.
func takeoverParents(instance string) []string {
	return []string{
		coreDeployment("web", 0, ""),
		coreObject("v1 Service", "web", "spec: {selector: {app: web}, ports: [{port: 80}]}"),
		coreObject("apps/v1 StatefulSet", "db", fmt.Sprintf(`spec:
  selector: {matchLabels: &labels {app: db, %s: %s}}
  template:
    metadata: {labels: *labels}
    spec: {containers: [{name: main, image: "db:1"}]}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`, takeoverLabel, instance)),
	}
}

func takeoverAwaitChildren(a *testApp) []cluster.Key {
	children := []cluster.Key{a.key("Endpoints", "web"), a.key("PersistentVolumeClaim", "data-db-0")}
	controlplane.Eventually(a.t, func(ctx context.Context) error {
		for _, key := range children {
			if _, err := readObject(ctx, key); err != nil {
				return err
			}
		}
		return nil
	})
	return append(children, a.key("apps/ReplicaSet", takeoverReplicaSets(a, "web")[0]))
}

func TestAdoptionPrunesWhatArgoCDLeftAndNothingElse(t *testing.T) {
	t.Parallel()
	for name, argo := range map[string]takeoverArgo{
		"annotation": {byID: true},
		"label":      {byLabel: true, serverSide: true},
		"both":       {byID: true, byLabel: true, installation: "blue"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t)
			argo.instance = "team_" + a.namespace[max(0, len(a.namespace)-40):] // the scan sees other tests' cluster-scoped objects
			argo.precede(a)
			a.setManifests(takeoverParents(argo.instance)...)
			leftRole, leftKey := takeoverClusterRole(t)
			argo.lay(a, append(takeoverParents(argo.instance), leftRole, optObject("v1", "Secret", "left", ""))...)
			left := []cluster.Key{leftKey, a.key("Secret", "left")}
			others := append(takeoverAwaitChildren(a), takeoverLayNeighbours(a, argo)...)

			a.sync(sync.Request{Prune: true})
			coreRequireIntact(a, left...)

			a.config.App.Adopt = true
			assert.ElementsMatch(t, left, takeoverAdopted(a.plan(sync.Request{Prune: true})))
			result := a.sync(sync.Request{Prune: true})
			assert.ElementsMatch(t, []string{leftKey.Name, "left"}, coreNamesDone(result, sync.ActionDelete))
			for _, key := range left {
				coreAwaitGone(a, key)
			}
			coreRequireIntact(a, others...)
		})
	}
}

// takeoverLayNeighbours makes objects that resemble the application's and are someone else's.
func takeoverLayNeighbours(a *testApp, ours takeoverArgo) []cluster.Key {
	role, roleKey := takeoverClusterRole(a.t)
	label := fmt.Sprintf("labels: {%s: %s}", takeoverLabel, ours.instance)
	rival := takeoverArgo{instance: "blog", byID: true}
	rival.lay(a, role, coreWithMetadata(optConfigMap("rival", ""), label))
	a.kubectl(coreWithMetadata(optConfigMap("by-hand", ""), label), "create", "--filename=-")

	blog := newAppIn(a.t, a.namespace, optConfigMap("moved", ""))
	blog.config.App.Name = "blog"
	ours.lay(a, optConfigMap("moved", ""))
	blog.sync(sync.Request{})

	keys := []cluster.Key{roleKey, a.key("ConfigMap", "rival"), a.key("ConfigMap", "by-hand"), a.key("ConfigMap", "moved")}
	if ours.installation != "" {
		ours.installation = "green"
		ours.lay(a, optConfigMap("twin", ""))
		keys = append(keys, a.key("ConfigMap", "twin"))
	}
	return keys
}

func TestAdoptionWorksForAnAccountLimitedToOneNamespace(t *testing.T) {
	t.Parallel()
	a := newApp(t, optAnchor())
	role, roleKey := takeoverClusterRole(t)
	takeoverArgo{instance: "shop", byID: true}.lay(a, optAnchor(), role, optObject("v1", "Secret", "left", ""))
	a.actAs(coreLimitedAccount(t, a.namespace))
	a.config.App.Adopt = true

	result := a.sync(sync.Request{Prune: true})
	assert.Equal(t, []string{"left"}, coreNamesDone(result, sync.ActionDelete))
	assert.Contains(t, fmt.Sprint(result.Warnings), "may not list")
	coreAwaitGone(a, a.key("Secret", "left"))
	coreRequireIntact(a, roleKey)
	a.requireSettled()
}

func TestAdoptionIgnoresTheLabelWhereArgoCDTrackedByAnnotation(t *testing.T) {
	t.Parallel()
	a := newApp(t, optAnchor())
	argo := takeoverArgo{instance: "shop", byID: true}
	argo.precede(a)
	argo.lay(a, coreWithMetadata(optConfigMap("disowned", ""), "labels: {"+takeoverLabel+": shop}"))
	a.edit(a.key("ConfigMap", "disowned"), `{"metadata": {"annotations": {"`+coreTrackingID+`": null}}}`)

	a.config.App.Adopt = true
	assert.Empty(t, coreNamesDone(a.sync(sync.Request{Prune: true}), sync.ActionDelete))
}

func TestAdoptionSparesAnObjectThatWasOnlyPatched(t *testing.T) {
	t.Parallel()
	patch := optConfigMap("theirs", "added: ours", optSync("ServerSideApply=true,Validate=false"))
	a := newApp(t, optAnchor(), patch)
	a.kubectl(optConfigMap("theirs", "own: value"), "create", "--filename=-")
	takeoverArgo{instance: "shop", byID: true, serverSide: true}.lay(a, patch)
	a.config.App.Adopt = true
	a.sync(sync.Request{Prune: true})

	a.setManifests(optAnchor())
	require.Equal(t, []string{"theirs"}, coreNamesDone(a.sync(sync.Request{Prune: true}), sync.ActionRelease))
	assert.Empty(t, coreNamesDone(a.sync(sync.Request{Prune: true}), sync.ActionDelete))
}

func TestAdoptedNamespaceStaysWhileItHoldsAKeptObject(t *testing.T) {
	t.Parallel()
	a, extra := newApp(t, optAnchor()), plane.NamespaceName(t)
	argo := takeoverArgo{instance: "shop", byID: true}
	argo.lay(a, optNamespace(extra))
	argo.lay(newAppIn(t, extra), optConfigMap("data", "", optSync("Prune=false")))

	a.config.App.Adopt = true
	assert.Empty(t, coreNamesDone(a.sync(sync.Request{Prune: true}), sync.ActionDelete))
	coreRequireIntact(a, objectKey("Namespace", "", extra), objectKey("ConfigMap", extra, "data"))
}
