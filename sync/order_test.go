package sync_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func priorityClass(annotations ...string) string {
	return manifest("scheduling.k8s.io/v1", "PriorityClass", "high", annotations, "value: 1")
}

func TestWhatAnObjectNeedsComesFirst(t *testing.T) {
	account := manifest("v1", "ServiceAccount", "robot", []string{wave(3)}, "")
	migration := strings.Replace(job("h", "v1", hook("PreSync")), "restartPolicy", "serviceAccountName: robot, restartPolicy", 1)
	for name, tt := range map[string]struct{ docs, created []string }{
		"a class in its wave":       {[]string{using("priorityClassName: high"), priorityClass(), stays}, []string{"stays", "high", "web"}},
		"a class of a later wave":   {[]string{using("priorityClassName: high"), priorityClass(wave(2)), next}, []string{"high", "web", "next"}},
		"the account of a hook":     {[]string{migration, account, stays}, []string{"robot", "h", "stays"}},
		"a class that nobody needs": {[]string{deployment("web", 1), priorityClass()}, []string{"web", "high"}},
		"but not what it only uses": {[]string{using(mounts("next")), next}, []string{"web", "next"}},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, tt.docs...)
			a.sync(prune)
			assert.Equal(t, "create "+strings.Join(tt.created, ",create "), strings.Join(a.writes(fake.VerbCreate), ","))
		})
	}
}

func TestAClassIsDeletedAfterWhatNeedsIt(t *testing.T) {
	a := newApp(t, using("priorityClassName: high"), priorityClass())
	a.sync(prune)
	a.sync(deletion)
	assert.Equal(t, []string{"delete web", "delete high"}, a.writes())
}

func TestAnOperationKeepsTheOrderThatItStartedWith(t *testing.T) {
	t.Run("from a State without one", func(t *testing.T) {
		a := newApp(t, using("priorityClassName: high"), priorityClass())
		state := a.start(prune)
		state.Cursor.Order, state.Cursor.Applied = "", 1 // it has counted the Deployment as done
		a.succeeded(a.advance(state))
		assert.Equal(t, []string{"create high"}, a.writes())
	})
	t.Run("or gives up", func(t *testing.T) {
		a := newApp(t, using("priorityClassName: high"), priorityClass())
		state := a.start(prune)
		a.failed(a.desire(deployment("web", 1), priorityClass()).advance(state), sync.ErrInputChanged)
	})
}

func TestCustomObjectsWithFinalizersGoBeforeWorkloads(t *testing.T) {
	for _, request := range []sync.Request{prune, deletion} {
		a := newApp(t, stays, deployment("operator", 1), widget("a", "{}"), widget("b", "{}"), manifest("v1", "ServiceAccount", "robot", nil, ""))
		a.add(widgetCRD("Namespaced"))
		a.cfg.Concurrency = 1
		a.sync(prune)
		a.pin(widgetKey("a"))
		state := a.advance(a.desire(stays).run(request))
		a.waiting(state, sync.WaitForDeletion, widgetKey("a"))
		assert.Equal(t, []string{"delete a", "delete b"}, a.writes())

		a.unpin(widgetKey("a"))
		a.succeeded(a.advance(state))
		assert.Equal(t, "delete operator", a.writes()[2])
		started := slices.DeleteFunc(a.events, func(e sync.Event) bool { return e.Type != sync.EventWaveStarted })
		assert.Len(t, started, 1)
	}
}

func TestAStuckFinalizerDoesNotHoldBackTheRepairOfItsController(t *testing.T) {
	a := newApp(t, deployment("operator", 1), deployment("other", 1), widget("a", "{}"))
	a.add(widgetCRD("Namespaced"))
	a.sync(prune)
	a.pin(widgetKey("a"))
	state := a.advance(a.desire(deployment("operator", 2)).run(prune))
	assert.Equal(t, []string{"delete a"}, a.writes())

	for range 2 {
		a.clock.Step(10 * time.Second)
		state = a.advance(state)
		a.waiting(state, sync.WaitForDeletion, widgetKey("a"))
		assert.Equal(t, []string{"delete a", "patch operator"}, a.writes())
	}
	a.unpin(widgetKey("a"))
	assert.Equal(t, 1, a.succeeded(a.advance(state)).Counts.Updated)
	assert.False(t, a.exists(deploymentKey("other")))
}

func TestWritesThatGoAheadOfAStuckFinalizerKeepTheirOtherRules(t *testing.T) {
	a := newApp(t, deployment("old", 1), widget("a", "{}"))
	a.add(widgetCRD("Namespaced"))
	a.sync(prune)
	a.pin(widgetKey("a"))
	once := strings.Replace(job("once", "v1"), "spec: {", "spec: {ttlSecondsAfterFinished: 0, ", 1)
	state := a.advance(a.desire(stays, deployment("new", 1), once).run(prune))
	for _, written := range [][]string{{"create stays"}, {"create stays"}, {"create stays", "create new"}} {
		a.clock.Step(10 * time.Second)
		state = a.advance(state)
		assert.Equal(t, written, a.writes(fake.VerbCreate))
	}
	a.unpin(widgetKey("a"))
	assert.Equal(t, 3, a.succeeded(a.advance(state)).Counts.Created)
}

func TestAPrunedObjectIsGoneBeforeANewOneOfItsKindIsCreated(t *testing.T) {
	a := newApp(t, deployment("old", 1))
	a.sync(prune)
	a.pin(deploymentKey("old"))
	state := a.advance(a.desire(stays, deployment("new", 1)).run(prune))
	a.waiting(state, sync.WaitForDeletion, deploymentKey("old"))
	assert.Equal(t, []string{"delete old", "create stays"}, a.writes())

	a.unpin(deploymentKey("old"))
	assert.Equal(t, sync.Counts{Created: 2, Deleted: 1}, a.succeeded(a.advance(state)).Counts)
}

func TestAPrunedObjectThatLingersHoldsOnlyWritesThatItIsInTheWayOf(t *testing.T) {
	taken := apierrors.NewInvalid(deploymentKey("").GroupKind(), "new", field.ErrorList{field.Invalid(field.NewPath("port"), 1, "already allocated")})
	lingering := func(t *testing.T, before, after []string) (*app, sync.State) {
		a := newApp(t, append(before, deployment("old", 1))...)
		a.sync(prune)
		a.pin(deploymentKey("old"))
		return a, a.desire(after...).start(prune)
	}
	t.Run("a creation is tried when patience ends", func(t *testing.T) {
		a, state := lingering(t, nil, []string{deployment("new", 1)})
		state = a.advance(state)
		a.clock.Step(30 * time.Second)
		a.succeeded(a.advance(state))
	})
	t.Run("an update that is refused waits", func(t *testing.T) {
		a, state := lingering(t, []string{deployment("new", 1)}, []string{deployment("new", 2)})
		free := a.fail(fake.VerbPatch, deploymentKey("new"), taken)
		state = a.advance(state)
		a.clock.Step(time.Hour)
		a.waiting(a.advance(state), sync.WaitForDeletion, deploymentKey("old"))
		free()
		a.unpin(deploymentKey("old"))
		a.succeeded(a.advance(state))
	})
}

func TestARecreationThatHasToWaitIsStillReportedAsOne(t *testing.T) {
	a := newApp(t, job("j", "v1"))
	a.sync(prune)
	a.pin(jobKey("j"))
	state := a.advance(a.desire(job("j", "v2")).run(force))
	a.unpin(jobKey("j"))
	assert.Equal(t, sync.Counts{Updated: 1}, a.succeeded(a.advance(state)).Counts)
}

func TestAPlanForeseesWhatItsEarlierTasksDoToAHook(t *testing.T) {
	a := newApp(t, stays, job("h", "v1", hook("PreSync,PostSync,PostDelete")), job("bye", "v1", hook("PreSync,PreDelete")))
	assert.Contains(t, a.plan(prune).Summary(), "PostSync wave 0: Recreate batch/Job shop/h")
	a.sync(prune)
	assert.Equal(t, []string{
		"PreDelete wave 0: Recreate batch/Job shop/bye", "Delete wave 0: Delete batch/Job shop/h", "Delete wave 0: Delete ConfigMap shop/stays",
		"PostDelete wave 0: Create batch/Job shop/h",
	}, a.plan(deletion).Summary())
}

func TestWhatOthersNeedIsRemovedAfterThemWhateverItsWave(t *testing.T) {
	account := manifest("v1", "ServiceAccount", "robot", []string{wave(1)}, "")
	for name, tt := range map[string]struct {
		docs    []string
		request sync.Request
		writes  []string
	}{
		"a Namespace": {[]string{namespace("team", wave(1)), configMap("team/x", "", opts("PruneLast=true"))}, prune, []string{"delete x", "delete team"}},
		"a CRD": {
			[]string{widgetCRD("Namespaced", opts("Prune=true")), widget("w", "{}", opts("PruneLast=true"))}, prune,
			[]string{"delete w", "delete widgets.example.com"},
		},
		"an account": {[]string{account, using("serviceAccountName: robot")}, deletion, []string{"delete web", "delete stays", "delete robot"}},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, append(tt.docs, stays)...)
			a.sync(prune)
			a.desire(stays).sync(tt.request)
			assert.Equal(t, tt.writes, a.writes())
		})
	}
}

func TestWhatGoesWithARecreatedNamespaceIsCreatedAgain(t *testing.T) {
	a := newApp(t, stays, namespace("extra", hook("PreSync"), policy("BeforeHookCreation")), job("extra/j", "v1", hook("PreSync")))
	a.sync(prune)
	assert.Equal(t, []string{"PreSync wave 0: Recreate Namespace extra", "PreSync wave 0: Create batch/Job extra/j"}, a.plan(prune).Summary())
	a.sync(sync.Request{DryRun: true})
	a.sync(prune)
	assert.Equal(t, []string{"delete extra", "create extra", "create j"}, a.writes(fake.VerbCreate, fake.VerbDelete))
}
