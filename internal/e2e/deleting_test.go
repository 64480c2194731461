package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

// awaitOwner waits until a controller has made the object, and has given it an owner.
func awaitOwner(a *testApp, key cluster.Key) {
	a.t.Helper()
	controlplane.Eventually(a.t, func(ctx context.Context) error {
		obj, err := readObject(ctx, key)
		if err == nil && len(obj.GetOwnerReferences()) == 0 {
			err = errors.New("it has no owner")
		}
		return err
	})
}

func TestForceKeepsAStatefulSetsClaims(t *testing.T) {
	t.Parallel()
	database := func(label, size string) string {
		return optObject("apps/v1", "StatefulSet", "db", fmt.Sprintf(`spec:
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
  selector: {matchLabels: {app: %[1]s}}
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: db, image: "db:1"}]}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: %[2]s}}}}]`, label, size))
	}
	for name, tt := range map[string]struct {
		changed  string
		keepsPod bool
	}{
		"a larger claim":   {database("db", "2Gi"), true},
		"another selector": {database("renamed", "1Gi"), false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, database("db", "1Gi"))
			a.actAs(coreLimitedAccount(t, a.namespace))
			a.sync(sync.Request{Wait: true})
			claim, pod := a.key("PersistentVolumeClaim", "data-db-0"), a.key("Pod", "db-0")
			awaitOwner(a, claim)
			claimUID, podUID := a.live(claim).GetUID(), a.live(pod).GetUID()

			a.setManifests(tt.changed)
			a.sync(sync.Request{Force: true, Wait: true})
			assert.Equal(t, claimUID, a.live(claim).GetUID())
			assert.True(t, optIntact(a, claim))
			assert.Equal(t, tt.keepsPod, a.live(pod).GetUID() == podUID)
		})
	}
}

// The test shows both halves: that Syncline keeps the leader, and that the cluster would otherwise delete the follower.
func TestAnObjectStaysForADesiredOneThatTheClusterWouldDeleteWithIt(t *testing.T) {
	t.Parallel()
	const claimSpec = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
	for _, tt := range []struct{ leaderKind, leader, followerKind, followerName, follower string }{
		{
			"apps/StatefulSet", optObject("apps/v1", "StatefulSet", "db", `spec:
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: "db:1"}]}}
  volumeClaimTemplates: [{metadata: {name: data}, `+claimSpec+`}]`),
			"PersistentVolumeClaim", "data-db-0", optObject("v1", "PersistentVolumeClaim", "data-db-0", claimSpec),
		},
		{
			"Service", optObject("v1", "Service", "db", "spec: {ports: [{port: 80}]}"),
			"Endpoints", "db", optObject("v1", "Endpoints", "db", ""),
		},
		{
			"ServiceAccount", optObject("v1", "ServiceAccount", "db", ""),
			"Secret", "token", "{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, " +
				"metadata: {name: token, annotations: {kubernetes.io/service-account.name: db}}}",
		},
	} {
		t.Run(tt.leaderKind, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, tt.leader, tt.follower)
			a.sync(sync.Request{})
			leader, follower := a.key(tt.leaderKind, "db"), a.key(tt.followerKind, tt.followerName)
			if follower.Kind == "PersistentVolumeClaim" {
				awaitOwner(a, follower)
			}
			a.setManifests(tt.follower)
			assert.Contains(t, optWarnings(a.sync(sync.Request{Prune: true}).Warnings, leader), "deleting it would delete "+follower.String())
			assert.True(t, optIntact(a, leader) && optIntact(a, follower))

			a.kubectl("", "delete", "--wait=false", strings.ToLower(leader.Kind), "db")
			controlplane.Eventually(t, func(ctx context.Context) error {
				if obj, err := readObject(ctx, follower); err == nil && obj.GetDeletionTimestamp() == nil {
					return errors.New("it is still there")
				}
				return nil
			})
		})
	}
}

func TestAConfigMapStaysUntilTheOldPodsAreGone(t *testing.T) {
	t.Parallel()
	release := func(config string, mode controlplane.PodMode) []string {
		return []string{
			optConfigMap(config, "a: b"),
			strings.Replace(coreDeployment("web", 0, mode), "name: main,", "name: main, envFrom: [{configMapRef: {name: "+config+"}}],", 1),
		}
	}
	for name, podRules := range map[string][]string{"with the right to list pods": {"pods"}, "without it": {"services"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, release("one", controlplane.PodReady)...)
			a.actAs(plane.ServiceAccount(t, a.namespace, rbacv1.PolicyRule{
				APIGroups: []string{"", "apps"}, Resources: append(podRules, "configmaps", "deployments"),
				Verbs: []string{"get", "list", "watch", "create", "update", "patch", "delete"},
			}))
			a.sync(sync.Request{Wait: true})

			a.setManifests(release("two", controlplane.PodUnready)...)
			result := a.sync(sync.Request{Prune: true})
			assert.Contains(t, optWarnings(result.Warnings, a.key("ConfigMap", "one")), "a later sync prunes it")
			assert.True(t, optIntact(a, a.key("ConfigMap", "one")))
			assert.Equal(t, sync.Synced, a.compare().Sync)

			a.setManifests(release("three", controlplane.PodReady)...)
			assert.Equal(t, 2, a.sync(sync.Request{Prune: true, Wait: true}).State.Counts.Deleted)
		})
	}
}

func TestAStuckForegroundPruneFollowsALaterPolicy(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"background", "orphan"} {
		t.Run(policy, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, optAnchor(), strings.Replace(coreDeployment("web", 0, controlplane.PodReady), "labels: {app: web}, ann", "finalizers: [example.com/pin], labels: {app: web}, ann", 1))
			a.sync(sync.Request{Wait: true})
			pod := a.key("Pod", a.kubectl("", "get", "pods", "-o", "jsonpath={.items[0].metadata.name}"))
			defer a.edit(pod, `{"metadata": {"finalizers": null}}`)

			a.setManifests(optAnchor())
			web, request := a.key("apps/Deployment", "web"), sync.Request{Prune: true, Wait: true}
			a.stepUntilWaiting(a.start(request), sync.WaitForDeletion, web)
			a.setOptions("PrunePropagationPolicy=" + policy)
			a.sync(request)
			assert.False(t, a.exists(web))
		})
	}
}

func TestARenamedServiceKeepsItsNodePort(t *testing.T) {
	t.Parallel()
	service := func(name string, port any) string {
		return optObject("v1", "Service", name, fmt.Sprintf("spec: {type: NodePort, ports: [{port: 80, nodePort: %v}]}", port))
	}
	a := newApp(t, service("old", 0))
	a.sync(sync.Request{})
	port := a.field(a.key("Service", "old"), "spec", "ports").([]any)[0].(map[string]any)["nodePort"]
	a.setManifests(service("new", port))
	assert.Equal(t, sync.Counts{Created: 1, Deleted: 1}, a.sync(sync.Request{Prune: true}).State.Counts)
}

func TestAPodIsCreatedAfterItsClassAndAccount(t *testing.T) {
	t.Parallel()
	class := controlplane.UniqueName(t)
	optRemoveAtEnd(t, objectKey("scheduling.k8s.io/PriorityClass", "", class))
	a := newApp(t,
		optObject("v1", "Pod", "p", "spec: {priorityClassName: "+class+", serviceAccountName: robot, containers: [{name: c, image: c}]}"),
		optObject("scheduling.k8s.io/v1", "PriorityClass", class, "value: 1", optWave(1)), optObject("v1", "ServiceAccount", "robot", "", optWave(2)),
	)
	a.sync(sync.Request{DryRun: true})
	assert.Equal(t, 3, a.sync(sync.Request{}).State.Counts.Created)
}

// The engine refuses these manifests by itself, so the server must draw each line just where the engine does.
func TestTheLimitsThatAreCheckedFirstAreTheServers(t *testing.T) {
	t.Parallel()
	const mebibyte = 1 << 20
	x := func(n int) string { return strings.Repeat("x", n) }
	pods := func(container string) string {
		return "template: {metadata: {labels: {a: b}}, spec: {restartPolicy: Never, containers: [{image: c, " + container + "}]}}"
	}
	job := func(name, container string) string {
		return optObject("batch/v1", "Job", name, "spec: {"+pods(container)+"}")
	}
	cronJob := func(name string) string {
		return optObject("batch/v1", "CronJob", name, "spec: {schedule: '@daily', jobTemplate: {spec: {"+pods("name: c")+"}}}")
	}
	statefulSet := func(name string) string {
		return optObject("apps/v1", "StatefulSet", name, "spec: {selector: {matchLabels: {a: b}}, "+strings.Replace(pods("name: c"), "Never", "Always", 1)+"}")
	}
	service := func(name string) string { return optObject("v1", "Service", name, "spec: {ports: [{port: 80}]}") }
	labelled := func(label string) string { return coreWithMetadata(optAnchor(), "labels: {"+label+"}") }
	secret := func(bytes int) string {
		return optObject("v1", "Secret", "s", "stringData: {a: "+x(bytes-3)+"}\ndata: {b: eHh4}")
	}
	a := newApp(t)
	a.setOptions("ServerSideApply=true")
	for name, pair := range map[string][2]string{
		"a name":               {optConfigMap("a.b-c", ""), optConfigMap("a_b", "")},
		"a long name":          {optConfigMap(x(253), ""), optConfigMap(x(254), "")},
		"a role's name":        {optObject("rbac.authorization.k8s.io/v1", "Role", "A:b", ""), optObject("rbac.authorization.k8s.io/v1", "Role", "a%b", "")},
		"a Service's name":     {service(x(63)), service("a.b")},
		"a StatefulSet's name": {statefulSet(x(63)), statefulSet("a.b")},
		"a Job's name":         {job(x(63), "name: c"), job(x(64), "name: c")},
		"a CronJob's name":     {cronJob(x(52)), cronJob(x(53))},
		"a container's name":   {job("j", "name: a-b"), job("j", "name: a.b")},
		"a port's name":        {job("j", "name: c, ports: [{containerPort: 1, name: "+x(15)+"}]"), job("j", "name: c, ports: [{containerPort: 1, name: "+x(16)+"}]")},
		"a label's value":      {labelled("a: " + x(63)), labelled("a: " + x(64))},
		"a label's key":        {labelled("a.b/C: d"), labelled("A.b/c: d")},
		"an annotation's key":  {optConfigMap("c", "", "A.b/c: d"), optConfigMap("c", "", "a/b/c: d")},
		"a key":                {optConfigMap("c", "._A-1: b"), optConfigMap("c", "'a b': c")},
		"a ConfigMap's size":   {optConfigMap("c", "a: "+x(mebibyte)), optConfigMap("c", "a: "+x(mebibyte+1))},
		"a Secret's size":      {secret(mebibyte), secret(mebibyte + 1)},
	} {
		for i, manifest := range pair {
			a.setManifests(manifest)
			_, ours := a.tryPlan(sync.Request{})
			_, theirs := plane.TryKubectl(t, manifest, "--namespace", a.namespace, "create", "--dry-run=server", "-f", "-")
			assert.Equal(t, i == 1, errors.Is(ours, sync.ErrInvalidInput) || errors.Is(ours, sync.ErrRefused), "%s: the engine says %.200v", name, ours)
			assert.Equal(t, i == 1, theirs != nil, "%s: the server says %.200v", name, theirs)
		}
	}
}

func TestADoomedWriteIsFoundBeforeAnythingIsPruned(t *testing.T) {
	t.Parallel()
	for says, doomed := range map[string]string{
		"field is immutable":           optImmutable("frozen", "a: two"),
		"spec.replicas":                optDeployment("replicas: -1"),
		"a DNS-1035 label":             optObject("v1", "Service", "1st", "spec: {ports: [{port: 80}]}"),
		"this cluster's version":       strings.Replace(optDeployment(""), "spec: {containers", "spec: {schedulingGroup: {podGroupName: g}, containers", 1),
		`cannot create resource "jobs`: hookJob("h", controlplane.PodSucceed, hookIn("PostSync")),
	} {
		t.Run(says, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, optAnchor(), optImmutable("frozen", "a: one"))
			a.actAs(plane.ServiceAccount(t, a.namespace, rbacv1.PolicyRule{
				APIGroups: []string{"", "apps"}, Resources: []string{"configmaps", "services", "deployments"}, Verbs: []string{"*"},
			}, rbacv1.PolicyRule{APIGroups: []string{"batch"}, Resources: []string{"jobs"}, Verbs: []string{"get", "list"}}))
			a.sync(sync.Request{})
			a.setManifests(doomed)
			a.forget()
			_, err := a.trySync(sync.Request{Prune: true, AllowEmpty: true})
			require.ErrorContains(t, err, says)
			assert.Empty(t, a.recorder.Writes())
		})
	}
}

func TestARightOnOneObjectIsEnoughForThatObject(t *testing.T) {
	t.Parallel()
	a := newApp(t, optAnchor(), optConfigMap("old", ""))
	a.sync(sync.Request{})
	a.actAs(plane.ServiceAccount(t, a.namespace,
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get", "list"}},
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"delete"}, ResourceNames: []string{"old"}},
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"update"}, ResourceNames: []string{optInventory(a).Name}},
	))
	a.setManifests(optAnchor())
	assert.Equal(t, 1, a.sync(sync.Request{Prune: true}).State.Counts.Deleted)
}
