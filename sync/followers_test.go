package sync_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

// These tests are about objects that the cluster's controllers delete when another object is gone.

func token(annotations ...string) string {
	return manifest("v1", "Secret", "token", append(annotations, "kubernetes.io/service-account.name: robot"), "type: kubernetes.io/service-account-token")
}

func TestAnObjectStaysForOneThatWouldFollowIt(t *testing.T) {
	for name, pair := range map[string]struct {
		leader   string
		key      cluster.Key
		follower func(...string) string
		link     func(*app)
	}{
		"a StatefulSet and its PVC": {
			statefulSet("db", "one"), statefulSetKey("db"), func(annotations ...string) string { return claim("data-db-0", annotations...) },
			func(a *app) { a.own(statefulSetKey("db"), claimKey("data-db-0")) },
		},
		"an owner at a remove": {
			configMap("top", ""), configMapKey("top"), func(annotations ...string) string { return configMap("bottom", "", annotations...) },
			func(a *app) {
				a.own(configMapKey("top"), configMapKey("between"))
				a.own(configMapKey("between"), configMapKey("bottom"))
			},
		},
		"a ServiceAccount and its token": {manifest("v1", "ServiceAccount", "robot", nil, ""), keyIn("", "ServiceAccount")("robot"), token, func(*app) {}},
		"a Service and its Endpoints": {
			manifest("v1", "Service", "db", nil, "spec: {ports: [{port: 80}]}"), keyIn("", "Service")("db"),
			func(annotations ...string) string { return manifest("v1", "Endpoints", "db", annotations, "") }, func(*app) {},
		},
	} {
		for why, tt := range map[string]struct {
			annotation     string
			request        sync.Request
			desired, stays bool
		}{
			"desired":           {noAnnotation, prune, true, true},
			"not to be pruned":  {opts("Prune=false"), prune, false, true},
			"not to be deleted": {opts("Delete=false"), deletion, true, true},
			"kept by Helm":      {helmKeep, deletion, true, true},
			"pruned as well":    {opts("Delete=false"), prune, false, false},
			"deleted as well":   {opts("Prune=false"), deletion, true, false},
		} {
			t.Run(name+", which is "+why, func(t *testing.T) {
				a := newApp(t, stays, pair.leader, configMap("between", ""), pair.follower(tt.annotation))
				a.sync(prune)
				pair.link(a)
				if a.desire(stays); tt.desired {
					a.desire(stays, pair.follower(tt.annotation))
				}
				task, _ := a.plan(tt.request).Task(pair.key)
				assert.Equal(t, tt.stays, strings.Contains(task.Reason, "deleting it would delete"), task.Reason)
				a.sync(tt.request)
				assert.Equal(t, tt.stays, a.exists(pair.key))
			})
		}
	}
}

func TestAManifestThatTakesOverWhatAControllerHasMadeKeepsItsOwner(t *testing.T) {
	moved := func(t *testing.T) *app {
		a := newApp(t, widget("sealed", "{}"))
		a.add(widgetCRD("Namespaced"), configMap("made", ""))
		a.sync(prune)
		a.own(widgetKey("sealed"), configMapKey("made"))
		return a.desire(configMap("made", ""))
	}
	for name, tt := range map[string]struct {
		prepare func(*app)
		stays   bool
	}{
		"while it is the owner":      {func(*app) {}, true},
		"until the reference is off": {func(a *app) { a.set(configMapKey("made"), []any{}, "metadata", "ownerReferences") }, false},
		"unless it orphans":          {func(a *app) { a.options("PrunePropagationPolicy=orphan") }, false},
	} {
		t.Run(name, func(t *testing.T) {
			a := moved(t)
			before := a.uid(configMapKey("made"))
			tt.prepare(a)
			a.sync(prune)
			assert.Equal(t, tt.stays, a.exists(widgetKey("sealed")))
			assert.Equal(t, before, a.uid(configMapKey("made")))
		})
	}
}

func TestARecreationDoesNotTakeAlongWhatMustStay(t *testing.T) {
	for name, tt := range map[string]struct {
		leader, follower string
		recreated        bool
	}{
		"a desired object":            {noAnnotation, noAnnotation, false},
		"unless it has its own Force": {opts("Force=true"), noAnnotation, true},
		"but never a protected one":   {opts("Force=true"), helmKeep, false},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, job("j", "v1", tt.leader), configMap("made", "", tt.follower))
			a.sync(prune)
			a.own(jobKey("j"), configMapKey("made"))
			err := a.desire(job("j", "v2", tt.leader), configMap("made", "", tt.follower)).attempt(force)
			assert.Equal(t, tt.recreated, err == nil, err)
			assert.Equal(t, tt.recreated, len(a.writes(fake.VerbDelete)) > 0)
		})
	}
}

func TestAHookDoesNotTakeAlongADesiredObject(t *testing.T) {
	a := newApp(t, manifest("v1", "ServiceAccount", "robot", []string{hook("PreSync")}, ""), token())
	a.sync(prune)
	account := keyIn("", "ServiceAccount")("robot")
	before := a.uid(account)
	a.sync(prune)
	assert.Equal(t, before, a.uid(account))
}

func TestAFollowerThatAsksForConfirmationHoldsItsLeader(t *testing.T) {
	a := newApp(t, stays, configMap("top", ""), configMap("bottom", "", opts("Prune=confirm")))
	a.sync(prune)
	a.own(configMapKey("top"), configMapKey("bottom"))
	state := a.desire(stays).run(prune)
	a.waiting(state, sync.WaitForConfirmation, configMapKey("top"))
	a.succeeded(a.advance(a.context().Confirm(state)))
	assert.False(t, a.exists(configMapKey("bottom")))
}

func TestALeaderGoesInTheSyncThatSetsItsFollowerFree(t *testing.T) {
	account := func(name string) string { return manifest("v1", "ServiceAccount", name, nil, "") }
	t.Run("a token that moves to another account", func(t *testing.T) {
		a := newApp(t, account("robot"), token())
		a.sync(prune)
		a.desire(account("droid"), strings.Replace(token(), "robot", "droid", 1)).sync(prune)
		assert.Equal(t, []string{"create droid", "patch token", "delete robot"}, a.writes())
	})
	t.Run("an owner reference that leaves the manifest", func(t *testing.T) {
		a := newApp(t, configMap("top", ""))
		a.sync(prune)
		owned := "ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: top, uid: " + a.uid(configMapKey("top")) + "}], annotations"
		a.desire(configMap("top", ""), strings.Replace(configMap("bottom", ""), "annotations", owned, 1)).sync(prune)
		a.desire(configMap("bottom", "")).sync(prune)
		assert.Equal(t, []string{"patch bottom", "delete top"}, a.writes())
	})
}

func TestALeaderStaysForAFollowerThatIsInUse(t *testing.T) {
	workload := using("volumes: [{name: v, secret: {secretName: token}}]")
	a := newApp(t, manifest("v1", "ServiceAccount", "robot", nil, ""), token(), workload)
	a.sync(prune)
	a.desire(workload).sync(prune)
	assert.Empty(t, a.writes())
	a.desire(deployment("web", 1)).sync(prune)
	assert.ElementsMatch(t, []string{"delete token", "delete robot"}, a.writes(fake.VerbDelete))
}

func TestOnlyADesiredWorkloadsUseOfAFollowerKeepsItsOwner(t *testing.T) {
	user := using(mounts("used"))
	for name, desired := range map[string]bool{"desired": true, "owned as well": false} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, stays, job("owner", "v1"), configMap("used", ""), user)
			a.sync(prune)
			a.own(jobKey("owner"), configMapKey("used"))
			if a.desire(stays, user); !desired {
				a.desire(stays).own(jobKey("owner"), deploymentKey("web"))
			}
			a.sync(prune)
			assert.Equal(t, desired, a.exists(jobKey("owner")))
			assert.Equal(t, desired, a.exists(configMapKey("used")))
		})
	}
}
