package sync_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func TestHowAnObjectIsWritten(t *testing.T) {
	for name, tt := range map[string]struct {
		app, resource, image string
		force                bool
		action               sync.Action
		writes               []string
	}{
		"nothing changed":             {image: "v1", action: sync.ActionUnchanged},
		"Replace":                     {app: "Replace=true", image: "v1", action: sync.ActionReplace, writes: []string{"update j"}},
		"the resource says no":        {app: "Replace=true", resource: "Replace=false", image: "v1", action: sync.ActionUnchanged},
		"Replace over ServerSide":     {app: "ServerSideApply=true", resource: "Replace=true", image: "v1", action: sync.ActionReplace, writes: []string{"update j"}},
		"Replace and Force":           {resource: "Replace=true,Force=true", image: "v1", action: sync.ActionRecreate, writes: []string{"delete j", "create j"}},
		"but only when out of sync":   {app: "ApplyOutOfSyncOnly=true", resource: "Replace=true,Force=true", image: "v1"},
		"Force with nothing to force": {resource: "Force=true", image: "v1", action: sync.ActionUnchanged},
		"Force":                       {resource: "Force=true", image: "v2", action: sync.ActionRecreate, writes: []string{"delete j", "create j"}},
		"the operation's force":       {force: true, image: "v2", action: sync.ActionRecreate, writes: []string{"delete j", "create j"}},
		"Force with ServerSide":       {resource: "Force=true,ServerSideApply=true", image: "v2", action: sync.ActionRecreate, writes: []string{"delete j", "patch j"}},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, job("j", "v1", opts(tt.resource))).options(tt.app)
			a.sync(prune)
			request := sync.Request{Force: tt.force}
			task, _ := a.desire(job("j", tt.image, opts(tt.resource))).plan(request).Task(jobKey("j"))
			assert.Equal(t, tt.action, task.Action)
			a.sync(request)
			assert.Equal(t, tt.writes, a.writes())
			assert.Equal(t, sync.Synced, a.compare().Sync)
		})
	}
}

func TestWithoutForceAnImmutableChangeIsDriftAndFails(t *testing.T) {
	a := newApp(t, job("j", "v1", opts("Force=false")))
	a.sync(prune)
	assert.Equal(t, sync.OutOfSync, a.desire(job("j", "v2", opts("Force=false"))).compare().Sync)
	a.failed(a.run(sync.Request{Force: true}), sync.ErrRefused)
	assert.Empty(t, a.writes(fake.VerbDelete))
}

func TestForceNeverDeletesWhatCannotBeReplaced(t *testing.T) {
	a := newApp(t, job("j", "v1", opts("Force=true")))
	a.sync(prune)
	a.fail(fake.VerbCreate, jobKey("j"), errForbidden)
	state := a.desire(job("j", "v2", opts("Force=true"))).run(prune)
	a.failed(state, sync.ErrRefused)
	assert.Contains(t, state.Message, "not deleted")
	assert.Empty(t, a.writes())
}

func TestWhatHoldsDataIsNotRecreatedImplicitly(t *testing.T) {
	claim := manifest("v1", "PersistentVolumeClaim", "data", nil, "")
	a := newApp(t, namespace("team", opts("Force=true")), widgetCRD("Namespaced", opts("Force=true")), claim).
		options("Replace=true", "CreateNamespace=true")
	a.sync(prune)
	a.sync(sync.Request{Force: true})
	assert.Equal(t, []string{"update team", "update data", "update widgets.example.com"}, a.writes())
}

func TestLargeObjects(t *testing.T) {
	large := strings.Repeat("x", 270_000)
	for _, option := range []string{"ServerSideApply=true", "Replace=true"} {
		t.Run(option, func(t *testing.T) {
			a := newApp(t, configMap("big", large)).options(option)
			a.sync(prune)
			a.desire(configMap("big", large+"y")).sync(prune)
			assert.Equal(t, sync.Synced, a.compare().Sync)
		})
	}
}

func TestWithForcingOffAConflictNamesFieldAndManager(t *testing.T) {
	a := newApp(t, deployment("web", 3)).options("ServerSideApply=true", "ForceConflicts=false")
	a.sync(prune)
	a.set(deploymentKey("web"), int64(5), "spec", "replicas")
	assert.Equal(t, sync.OutOfSync, a.compare().Sync)
	conflict, ok := errors.AsType[*sync.ConflictError](a.refusal(prune))
	require.True(t, ok)
	assert.Equal(t, []sync.FieldConflict{{Field: ".spec.replicas", Manager: "editor"}}, conflict.Conflicts)
}

func TestAFieldIsRemovedAcrossAChangeOfMethod(t *testing.T) {
	two := manifest("v1", "ConfigMap", "c", nil, "data: {value: a, old: b}")
	for _, methods := range [][2]string{{"false", "true"}, {"true", "false"}, {"true", "true"}} {
		t.Run(strings.Join(methods[:], " to "), func(t *testing.T) {
			a := newApp(t, two).options("ServerSideApply=" + methods[0])
			a.sync(prune)
			a.set(configMapKey("c"), "theirs", "data", "foreign")
			assert.Equal(t, sync.OutOfSync, a.options("ServerSideApply="+methods[1]).desire(configMap("c", "a")).compare().Sync)
			a.sync(prune)
			assert.Equal(t, map[string]any{"value": "a", "foreign": "theirs"}, a.field(configMapKey("c"), "data"))
			assert.Empty(t, a.plan(prune).Changes())
		})
	}
}

func TestMigrationTakesOverOnlyTheNamedManager(t *testing.T) {
	for option, remains := range map[string]any{"ClientSideApplyMigration=true": nil, "ClientSideApplyMigration=false": "b"} {
		a := newApp(t, configMap("c", "a")).options("ServerSideApply=true", option)
		a.cfg.App.MigrationManager = "someone-else"
		a.add(manifest("v1", "ConfigMap", "c", nil, "data: {value: a, old: b}"))
		a.set(configMapKey("c"), "theirs", "data", "foreign")
		a.sync(prune)
		assert.Equal(t, remains, a.field(configMapKey("c"), "data", "old"), option)
		assert.Equal(t, "theirs", a.field(configMapKey("c"), "data", "foreign"))
	}
}

func TestSomeoneElsesObjectIsOnlyPatched(t *testing.T) {
	partial := manifest("apps/v1", "Deployment", "web", []string{opts("ServerSideApply=true,Validate=false")}, "spec: {replicas: 7}")
	for _, request := range []sync.Request{prune, deletion} {
		a := newApp(t, stays, partial)
		a.add(deployment("web", 1))
		a.sync(prune)
		assert.EqualValues(t, 7, a.field(deploymentKey("web"), "spec", "replicas"))
		assert.Empty(t, a.cluster.Object(deploymentKey("web")).GetLabels())
		assert.Empty(t, a.plan(prune).Changes())

		assert.Equal(t, sync.OutOfSync, a.desire(stays).compare().Sync)
		a.sync(request)
		assert.Nil(t, a.field(deploymentKey("web"), "spec", "replicas"))
		assert.NotNil(t, a.field(deploymentKey("web"), "spec", "template"))
		if request.Prune {
			assert.NotContains(t, a.inventory(), "Deployment")
		}
	}
}

func TestFieldsThatAPatchedObjectNeedsAreReleasedButStay(t *testing.T) {
	a := newApp(t, stays, configMap("c", "ours", opts("ServerSideApply=true,Validate=false")))
	a.add(manifest("v1", "ConfigMap", "c", nil, "data: {value: ours}"))
	a.sync(prune)
	a.cluster.Intercept(func(r fake.Request) error {
		if r.PatchType == "application/apply-patch+yaml" {
			return apierrors.NewInvalid(configMapKey("c").GroupKind(), "c", nil)
		}
		return nil
	})
	a.desire(stays).sync(prune)
	assert.Equal(t, "ours", a.field(configMapKey("c"), "data", "value"))
	assert.Equal(t, sync.Synced, a.compare().Sync)
}

func TestWithoutValidationAnUnknownFieldIsDropped(t *testing.T) {
	a := newApp(t, manifest("v1", "ConfigMap", "c", []string{opts("Validate=false")}, "dta: {a: b}"))
	a.sync(prune)
	assert.Equal(t, sync.Synced, a.compare().Sync)
}

func TestAKindThatAnEarlierWaveInstalls(t *testing.T) {
	held := func(t *testing.T) (*app, sync.State) {
		a := newApp(t, stays, widget("w", "{}", wave(1), opts("SkipDryRunOnMissingResource=true")))
		state := a.run(prune)
		a.waiting(state, sync.WaitForKind, widgetKey("w"))
		return a, state
	}
	a, state := held(t)
	a.add(widgetCRD("Cluster"))
	a.succeeded(a.advance(state))
	assert.Equal(t, sync.Synced, a.compare().Sync)
	assert.Contains(t, a.inventory(), `{"group":"example.com","kind":"Widget"}`)

	a, state = held(t)
	a.clock.Step(time.Minute)
	a.failed(a.advance(state), sync.ErrKindNotServed)
}

func TestManagedNamespaceMetadata(t *testing.T) {
	a := newApp(t, stays).options("CreateNamespace=true")
	a.cfg.App.Namespace = "fresh"
	a.cfg.App.NamespaceMetadata = &sync.NamespaceMetadata{Labels: map[string]string{"team": "a", "tier": "gold"}}
	a.sync(prune)
	a.set(namespaceKey("fresh"), "yes", "metadata", "labels", "foreign")
	assert.Empty(t, a.plan(prune).Changes())

	delete(a.cfg.App.NamespaceMetadata.Labels, "tier")
	assert.Equal(t, sync.OutOfSync, a.compare().Sync)
	a.sync(prune)
	labels := a.cluster.Object(namespaceKey("fresh")).GetLabels()
	delete(labels, "kubernetes.io/metadata.name")
	assert.Equal(t, map[string]string{"team": "a", "foreign": "yes"}, labels)
}

func TestCreateNamespaceWorksForAnAccountThatCannotSeeNamespaces(t *testing.T) {
	a := newApp(t, stays).options("CreateNamespace=true")
	a.fail(fake.VerbGet, namespaceKey("shop"), errForbidden)
	a.sync(prune)
	assert.Equal(t, []string{"create stays"}, a.writes())
}

func TestApplyOutOfSyncOnlyStillGatesOnWhatIsUnchanged(t *testing.T) {
	a := newApp(t, deployment("web", 1)).options("ApplyOutOfSyncOnly=true")
	a.cluster.Hold(deploymentKey("web"))
	a.sync(prune)
	state := a.desire(deployment("web", 1), next).run(prune)
	a.waiting(state, sync.WaitForHealth, deploymentKey("web"))
	a.cluster.Release(deploymentKey("web"))
	assert.Equal(t, sync.Counts{Created: 1}, a.succeeded(a.advance(state)).Counts)
}

func TestASharedObject(t *testing.T) {
	a := newApp(t, configMap("x", ""))
	a.neighbour("rival", "shop", configMap("x", "")).sync(prune)
	assert.Contains(t, a.plan(prune).String(), "belongs to the application rival")
	assert.ErrorIs(t, a.options("FailOnSharedResource=true").refusal(prune), sync.ErrNotOwned)
	assert.ErrorIs(t, a.options().desire(configMap("x", "", opts("Replace=true,Force=true"))).refusal(prune), sync.ErrNotOwned)
}

func TestIgnoreExtraneousSparesOnlyTheApplicationsStatus(t *testing.T) {
	a := newApp(t, stays, configMap("x", "", "argocd.argoproj.io/compare-options: IgnoreExtraneous"))
	a.sync(prune)
	status := a.desire(stays).compare()
	assert.Equal(t, []sync.Verdict{sync.Synced, sync.OutOfSync}, []sync.Verdict{status.Sync, status.Objects[1].Sync})
	assert.Equal(t, 1, a.sync(prune).Counts.Deleted)
}

func binding(role string) string {
	return manifest("rbac.authorization.k8s.io/v1", "RoleBinding", "b", nil,
		"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "+role+"}")
}

func TestABindingToAnotherRoleIsRecreated(t *testing.T) {
	a := newApp(t, binding("view"))
	a.sync(prune)
	assert.Equal(t, sync.Counts{Updated: 1}, a.desire(binding("edit")).sync(prune).Counts)
	assert.Equal(t, []string{"delete b", "create b"}, a.writes())
}

func TestADryRunWritesNothingAndSaysWhatItCouldNotTry(t *testing.T) {
	a := newApp(t, configMap("changed", "1"), configMap("old", "", opts("Prune=confirm")), binding("view"), job("h", "v1", hook("PostSync")))
	a.sync(prune)
	a.desire(configMap("changed", "2"), binding("edit"), job("h", "v1", hook("PostSync")), job("pre", "v1", hook("PreSync")),
		namespace("new"), configMap("new/inside", ""), widgetCRD("Namespaced"), widget("w", "{}"))
	a.cluster.ResetRequests()
	result, err := a.context().Sync(t.Context(), sync.Request{Prune: true, DryRun: true})
	require.NoError(t, err)
	outcomes := map[sync.Outcome][]string{}
	for _, o := range result.Objects {
		outcomes[o.Outcome] = append(outcomes[o.Outcome], o.Object.Name)
	}
	assert.Equal(t, map[sync.Outcome][]string{
		sync.OutcomeDone:       {"pre", "old", "new", "changed", "widgets.example.com"},
		sync.OutcomeUnverified: {"inside", "b", "w", "h"},
	}, outcomes)

	a.fail(fake.VerbPatch, configMapKey("changed"), errForbidden)
	_, err = a.context().Sync(t.Context(), sync.Request{DryRun: true})
	require.ErrorIs(t, err, sync.ErrRefused)
	_, err = a.context().Sync(t.Context(), sync.Request{Delete: true, DryRun: true})
	require.NoError(t, err)
	assert.Empty(t, a.cluster.Writes())
}

func TestTheApplicationsOwnObjectsAreNotTakenForPatchedOnes(t *testing.T) {
	a := newApp(t, namespace("shop"), stays).options("ServerSideApply=true", "Validate=false")
	a.sync(prune) // the Namespace was there before
	a.cfg.App.InventoryNamespace = "other"
	a.sync(prune)
	a.sync(deletion)
	assert.Equal(t, []string{"delete stays"}, a.writes(fake.VerbDelete))
}

func TestAReplaceThatMetAnErrorIsStillSent(t *testing.T) {
	a := newApp(t, stays).options("Replace=true")
	a.sync(prune)
	a.set(configMapKey("stays"), "x", "data", "foreign")
	stop := a.fail(fake.VerbUpdate, configMapKey("stays"), errDown)
	result, err := a.context().Step(t.Context(), a.start(prune))
	require.Error(t, err)
	stop()
	a.succeeded(a.advance(result.State))
	assert.Nil(t, a.field(configMapKey("stays"), "data", "foreign"))
}
