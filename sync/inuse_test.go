package sync_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

// using returns a Deployment whose pods have the given fields in their spec.
func using(podSpec string, annotations ...string) string {
	return strings.Replace(deployment("web", 1, annotations...), "spec: {containers", "spec: {"+podSpec+", containers", 1)
}

func mounts(configMap string) string {
	return "volumes: [{name: v, configMap: {name: " + configMap + "}}]"
}

func pod(name, app, podSpec string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Pod\nmetadata: {name: %s, labels: {app: %s}}\nspec: {containers: [{name: c, image: c}], %s}", name, app, podSpec)
}

// rolledOut is an application whose pod web-1 uses the ConfigMap old, and whose manifests have moved on to new.
func rolledOut(t *testing.T) *app {
	a := newApp(t, configMap("old", ""), configMap("unused", ""), using(mounts("old")))
	a.sync(prune)
	a.add(pod("web-1", "web", mounts("old")))
	return a.desire(configMap("new", ""), using(mounts("new")))
}

func TestAnObjectInUseIsPrunedAfterItsWorkloadsAreUpdated(t *testing.T) {
	a := rolledOut(t)
	require.NoError(t, a.cluster.Remove(podKey("web-1")))
	assert.Equal(t, []string{
		"Sync wave 0: Delete ConfigMap shop/unused", "Sync wave 0: Create ConfigMap shop/new", "Sync wave 0: Update apps/Deployment shop/web",
		"Sync wave 1: Delete ConfigMap shop/old",
	}, a.plan(prune).Summary())
	a.sync(prune)
	assert.Equal(t, []string{"delete unused", "create new", "patch web", "delete old"}, a.writes())
}

func TestAnObjectThatOldPodsUseIsLeftToALaterSync(t *testing.T) {
	a := rolledOut(t)
	result, err := a.context().Sync(t.Context(), prune)
	require.NoError(t, err)
	assert.Equal(t, sync.Counts{Created: 1, Updated: 1, Deleted: 1, Kept: 1, InUse: 1}, result.State.Counts)
	assert.Contains(t, fmt.Sprint(result.Warnings), "ConfigMap shop/old: not desired, but kept: Pod shop/web-1 still uses it")

	status := a.compare()
	old, _ := status.Object(configMapKey("old"))
	assert.True(t, status.Sync == sync.Synced && old.Extraneous && old.Kept && old.Tolerated)
	assert.Len(t, status.Warnings, 1)

	a.set(podKey("web-1"), "Succeeded", "status", "phase")
	assert.Equal(t, sync.OutOfSync, a.compare().Sync)
	a.sync(prune)
	assert.Equal(t, []string{"delete old"}, a.writes())
}

func TestEveryKindOfReferenceHoldsAPruneBack(t *testing.T) {
	for podSpec, doc := range map[string]string{
		mounts("x"): configMap("x", ""),
		"initContainers: [{name: i, image: i, envFrom: [{secretRef: {name: x}}]}]": manifest("v1", "Secret", "x", nil, ""),
		"imagePullSecrets: [{name: x}]":                                            manifest("v1", "Secret", "x", nil, ""),
		"volumes: [{name: v, persistentVolumeClaim: {claimName: x}}]":              claim("x"),
		"serviceAccountName: x":                                                    manifest("v1", "ServiceAccount", "x", nil, ""),
		"priorityClassName: x":                                                     manifest("scheduling.k8s.io/v1", "PriorityClass", "x", nil, "value: 1"),
	} {
		t.Run(podSpec, func(t *testing.T) {
			a := newApp(t, doc, using(podSpec))
			a.sync(prune)
			plan := a.desire(using(podSpec)).plan(prune)
			require.Len(t, plan.Kept, 1)
			assert.Contains(t, plan.Kept[0].Reason, "the manifest of apps/Deployment shop/web still refers to it")
			assert.Equal(t, 1, a.sync(prune).Counts.InUse)
			assert.Equal(t, sync.Synced, a.compare().Sync)

			a.desire(deployment("web", 1)).sync(prune)
			assert.Equal(t, []string{"patch web", "delete x"}, a.writes())
		})
	}
}

func TestASecretThatOnlyAHookUsesIsKept(t *testing.T) {
	migration := strings.Replace(job("h", "v1", hook("PostSync")), "restartPolicy", "imagePullSecrets: [{name: x}], restartPolicy", 1)
	a := newApp(t, stays, migration, manifest("v1", "Secret", "x", nil, ""))
	a.sync(prune)
	a.desire(stays, migration).sync(prune)
	assert.True(t, a.exists(secretKey("x")))
}

func TestWhatIsNoUse(t *testing.T) {
	optional := "volumes: [{name: v, configMap: {name: x, optional: true}}]"
	for name, tt := range map[string]struct{ before, after, live string }{
		"an optional reference":        {using(optional), using(optional), pod("web-1", "web", optional)},
		"someone else's pod":           {deployment("web", 1), deployment("web", 1), pod("theirs", "other", mounts("x"))},
		"a Job that has finished":      {strings.Replace(job("h", "v1", hook("PreSync")), "restartPolicy", mounts("x")+", restartPolicy", 1), next, stays},
		"a namesake in another place ": {strings.Replace(using(mounts("x")), "name: web,", "namespace: other, name: web,", 1), next, stays},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, configMap("x", ""), tt.before)
			a.sync(prune)
			a.add(tt.live)
			assert.Contains(t, a.desire(tt.after).plan(prune).Summary(), "Sync wave 0: Delete ConfigMap shop/x")
		})
	}
}

func TestAnOperationGivesStoppingPodsTime(t *testing.T) {
	stopping := func(t *testing.T, req sync.Request) (*app, sync.State) {
		a := rolledOut(t)
		a.pin(podKey("web-1"))
		require.NoError(t, a.cluster.Remove(podKey("web-1")))
		state := a.run(req)
		a.waiting(state, sync.WaitForDeletion, podKey("web-1"))
		return a, state
	}
	t.Run("and prunes when they are gone", func(t *testing.T) {
		a, state := stopping(t, sync.Request{Prune: true, Wait: true})
		a.clock.Step(time.Minute)
		state = a.advance(state)
		a.unpin(podKey("web-1"))
		assert.Equal(t, 2, a.succeeded(a.advance(state)).Counts.Deleted)
	})
	for after, req := range map[time.Duration]sync.Request{
		5 * time.Second:  {Prune: true},
		2 * time.Minute:  {Prune: true, Wait: true},
		10 * time.Second: {Prune: true, Wait: true, Timeout: 20 * time.Second},
	} {
		t.Run(fmt.Sprint("but only ", after), func(t *testing.T) {
			a, state := stopping(t, req)
			a.clock.Step(after)
			assert.Equal(t, 1, a.succeeded(a.advance(state)).Counts.InUse)
		})
	}
}

func TestPuttingOffAPruneDoesNotMakeASyncWaitForHealth(t *testing.T) {
	for name, canListPods := range map[string]bool{"with the right to list pods": true, "without it": false} {
		t.Run(name, func(t *testing.T) {
			a := rolledOut(t)
			if !canListPods {
				a.cluster.Forbid(fake.VerbList, podKey("").GroupKind(), "")
			}
			a.cluster.Hold(deploymentKey("web"))
			a.sync(prune)
			assert.True(t, a.exists(configMapKey("old")))

			a.cluster.Release(deploymentKey("web"))
			require.NoError(t, a.cluster.Remove(podKey("web-1")))
			a.sync(prune)
			assert.False(t, a.exists(configMapKey("old")))
		})
	}
}

func TestAnObjectInUseSurvivesAFailedUpdate(t *testing.T) {
	a := rolledOut(t)
	a.cluster.Fail(deploymentKey("web"), "broken")
	a.failed(a.run(sync.Request{Prune: true, Wait: true}), sync.ErrDegraded)
	assert.True(t, a.exists(configMapKey("old")))
}

func TestAWorkloadAndWhatItUsesGoInOneSync(t *testing.T) {
	for name, tt := range map[string]struct {
		docs   []string
		writes []string
	}{
		"against the mirrored waves":  {[]string{configMap("x", "", wave(1)), using(mounts("x"))}, []string{"delete web", "delete x"}},
		"when the workload goes last": {[]string{configMap("x", ""), using(mounts("x"), opts("PruneLast=true"))}, []string{"delete web", "delete x"}},
		"with their Namespace": {
			[]string{namespace("team", wave(1)), configMap("team/x", ""), strings.Replace(using(mounts("x")), "name: web,", "namespace: team, name: web,", 1)},
			[]string{"delete web", "delete x", "delete team"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, append(tt.docs, stays)...)
			a.sync(prune)
			a.desire(stays).sync(prune)
			assert.Equal(t, tt.writes, a.writes())
		})
	}
}

func TestAVolumeStaysAsLongAsItsClaim(t *testing.T) {
	volume := manifest("v1", "PersistentVolume", "disk", []string{wave(1)}, "")
	bound, user := strings.Replace(claim("data"), "spec: {", "spec: {volumeName: disk, ", 1), using("volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]")
	for name, tt := range map[string]struct{ before, after, deleted []string }{
		"that is desired": {[]string{bound}, []string{bound}, nil},
		"that is pruned":  {[]string{bound}, nil, []string{"delete data", "delete disk"}},
		"that is in use":  {[]string{bound, user}, nil, []string{"delete web", "delete data", "delete disk"}},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, append(tt.before, volume, stays)...)
			a.sync(prune)
			a.desire(append(tt.after, stays)...).sync(prune)
			assert.Equal(t, tt.deleted, a.writes())
		})
	}
}

func TestAVolumeStaysForTheClaimOfADesiredStatefulSet(t *testing.T) {
	database := statefulSet("db", "one") + "\n  volumeClaimTemplates: [{metadata: {name: data}}]"
	for name, tt := range map[string]struct {
		claim, phase string
		stays        bool
	}{
		"bound":         {"data-db-12", "Bound", true},
		"released":      {"data-db-0", "Released", false},
		"another claim": {"data-db-copy-0", "Bound", false},
	} {
		t.Run(name, func(t *testing.T) {
			key := cluster.Key{Kind: "PersistentVolume", Name: "disk"}
			a := newApp(t, database, manifest("v1", "PersistentVolume", "disk", nil, "spec: {claimRef: {namespace: shop, name: "+tt.claim+"}}"))
			a.sync(prune)
			a.set(key, tt.phase, "status", "phase")
			a.desire(database).sync(prune)
			assert.Equal(t, tt.stays, a.exists(key))
		})
	}
}

func TestThePodOfACronJobsJobUsesWhatItNames(t *testing.T) {
	cronJob := func(config string) string {
		return manifest("batch/v1", "CronJob", "c", nil,
			"spec: {schedule: '@daily', jobTemplate: {spec: {template: {spec: {containers: [{name: c, image: c}], "+mounts(config)+"}}}}}")
	}
	a := newApp(t, configMap("old", ""), cronJob("old"))
	a.sync(prune)
	a.add(job("manual", "v1"), pod("manual-1", "none", mounts("old")))
	a.own(jobKey("manual"), podKey("manual-1"))
	assert.Equal(t, 1, a.desire(configMap("new", ""), cronJob("new")).sync(prune).Counts.InUse)
}

func TestWhatAKeptWorkloadUsesIsKeptToo(t *testing.T) {
	a := newApp(t, stays, configMap("x", ""), using(mounts("x"), opts("Prune=false")))
	a.sync(prune)
	assert.Empty(t, a.desire(stays).plan(prune).Changes())
	a.sync(deletion)
	assert.False(t, a.exists(configMapKey("x")), "an application's deletion takes all")
}

func TestWhatAWorkloadThatCannotBeListedMayUseIsKept(t *testing.T) {
	a := newApp(t, stays, configMap("x", ""), using(mounts("x")))
	a.sync(prune)
	a.fail(fake.VerbList, deploymentKey(""), errForbidden)
	a.failed(a.desire(stays).run(prune), sync.ErrIncomplete)
	assert.True(t, a.exists(configMapKey("x")))
}

func TestManyObjectsInUseDoNotGrowTheState(t *testing.T) {
	var sources []string
	for i := range 50 {
		sources = append(sources, fmt.Sprintf("{configMap: {name: c%d}}", i))
	}
	a := newApp(t, append(configMaps(50), using("volumes: [{name: v, projected: {sources: ["+strings.Join(sources, ",")+"]}}]"))...)
	a.sync(prune)
	state := a.desire(deployment("web", 1)).start(prune)
	assert.Len(t, state.Cursor.InUse, 1)
	assert.Equal(t, 50, a.succeeded(a.advance(state)).Counts.Deleted)
	assert.Equal(t, "patch web", a.writes()[0])
}
