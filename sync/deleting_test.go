package sync_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

// These tests hold the rules of docs/pruning.md on who may delete what.

const (
	helmKeep     = "helm.sh/resource-policy: keep"
	everyPolicy  = "BeforeHookCreation,HookSucceeded,HookFailed"
	helmPreSync  = "helm.sh/hook: pre-install"
	noAnnotation = "a: b"
)

var (
	force          = sync.Request{Force: true}
	claimKey       = keyIn("", "PersistentVolumeClaim")
	secretKey      = keyIn("", "Secret")
	statefulSetKey = keyIn("apps", "StatefulSet")
	podKey         = keyIn("", "Pod")
	protections    = []string{opts("Prune=false"), opts("Delete=false"), helmKeep}
)

func claim(name string, annotations ...string) string {
	return manifest("v1", "PersistentVolumeClaim", name, annotations, "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}")
}

func (a *app) uid(key cluster.Key) string {
	a.t.Helper()
	uid, _ := a.field(key, "metadata", "uid").(string)
	return uid
}

// attempt runs a sync that may be refused, and returns why it did not succeed.
func (a *app) attempt(req sync.Request) error {
	a.t.Helper()
	a.cluster.ResetRequests()
	state, err := a.context().Start(a.t.Context(), req)
	if err != nil {
		return err
	}
	state = a.advance(state)
	require.True(a.t, state.Done(), state.Message)
	return state.Err()
}

func TestAHookLeavesOthersObjectsAloneWhateverItsPolicy(t *testing.T) {
	for name, occupy := range map[string]func(*app){
		"nobody's object":            func(a *app) { a.add(configMap("h", "theirs")) },
		"another application's":      func(a *app) { a.neighbour("b", "shop", configMap("h", "theirs")).sync(prune) },
		"another application's hook": func(a *app) { a.neighbour("b", "shop", configMap("h", "theirs", hook("PreSync")), stays).sync(prune) },
	} {
		for _, policies := range []string{"", "HookSucceeded", "HookFailed", everyPolicy} {
			t.Run(name+" "+policies, func(t *testing.T) {
				a := newApp(t, configMap("h", "ours", hook("PreSync"), policy(policies), opts("Force=true")), next)
				occupy(a)
				assert.ErrorIs(t, a.refusal(force), sync.ErrNotOwned)
			})
		}
	}
}

func TestAHookThatAppearsLateStillLeavesAStrangerAlone(t *testing.T) {
	a := newApp(t, configMap("h", "ours", hook("PostSync"), policy("HookSucceeded")), stays)
	a.before(fake.VerbCreate, configMapKey("h"), func() { a.add(configMap("h", "theirs")) })
	a.failed(a.run(prune), sync.ErrNotOwned)
	assert.Equal(t, "theirs", a.field(configMapKey("h"), "data", "value"))
}

func TestAHookTakesOthersNamespaceAsItIs(t *testing.T) {
	a := newApp(t, namespace("other", hook("PreSync"), policy(everyPolicy)), stays)
	assert.Contains(t, a.plan(prune).String(), "the hook leaves it as it is")
	assert.Empty(t, a.sync(prune).Hooks)
	assert.Equal(t, []string{"create stays"}, a.writes())
}

func TestAHookThatHelmHasLeftIsReplaced(t *testing.T) {
	a := newApp(t, job("h", "v2", helmPreSync), stays)
	a.add(job("h", "v1", helmPreSync))
	a.sync(prune)
	assert.Equal(t, []string{"delete h"}, a.writes(fake.VerbDelete))
}

func TestNoManifestWritesAnotherApplicationsRecords(t *testing.T) {
	for name, doc := range map[string]string{
		"its inventory":           configMap("syncline-b", ""),
		"by a patch":              configMap("syncline-b", "", patchOnly),
		"by a hook":               configMap("syncline-b", "", hook("PreSync"), policy("HookFailed")),
		"its history":             configMap("syncline.history-b", ""),
		"the secrets of that":     manifest("v1", "Secret", "syncline.history-b", nil, ""),
		"an inventory yet to be ": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: syncline-c, labels: {applyset.kubernetes.io/id: x}}",
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, doc, next)
			a.neighbour("b", "shop", stays).sync(prune)
			assert.ErrorIs(t, a.refusal(prune), sync.ErrNotOwned)
		})
	}
	t.Run("a name that only resembles one is free", func(t *testing.T) {
		newApp(t, configMap("syncline-settings", "")).sync(prune)
	})
	t.Run("one that already has our marks is not deleted", func(t *testing.T) {
		a := newApp(t, stays, configMap("syncline-b", ""))
		a.sync(prune)
		a.set(configMapKey("syncline-b"), "x", "metadata", "labels", "applyset.kubernetes.io/id")
		a.desire(stays).sync(prune)
		a.sync(deletion)
		assert.True(t, a.exists(configMapKey("syncline-b")))
	})
}

func TestProtectionHoldsAgainstForce(t *testing.T) {
	for _, protection := range protections {
		for name, tt := range map[string]struct{ before, after []string }{
			"on both":              {[]string{protection}, []string{protection}},
			"on the live object":   {before: []string{protection}},
			"in the manifest only": {after: []string{protection}},
		} {
			t.Run(protection+" "+name, func(t *testing.T) {
				a := newApp(t, job("j", "v1", tt.before...))
				a.sync(prune)
				err := a.desire(job("j", "v2", tt.after...)).attempt(force)
				require.ErrorIs(t, err, sync.ErrRefused)
				assert.ErrorContains(t, err, "only Force=true in its own sync options overrides")
				assert.Empty(t, a.writes(fake.VerbDelete))
			})
		}
	}
	for name, tt := range map[string]struct {
		app, resource string
		recreated     bool
	}{
		"the application's Delete=false": {app: "Delete=false"},
		"the application's Prune=false":  {app: "Prune=false"},
		"with Replace":                   {app: "Replace=true", resource: "Delete=false"},
		"overridden by the resource":     {app: "Delete=false", resource: "Delete=true", recreated: true},
		"beaten by its own Force":        {resource: "Delete=false,Prune=false,Force=true", recreated: true},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, job("j", "v1", opts(tt.resource))).options(tt.app)
			a.sync(prune)
			err := a.desire(job("j", "v2", opts(tt.resource))).attempt(force)
			assert.Equal(t, tt.recreated, err == nil, err)
			assert.Equal(t, tt.recreated, len(a.writes(fake.VerbDelete)) > 0)
		})
	}
}

func TestForceWaitsForAConfirmationThatTheObjectAsksFor(t *testing.T) {
	a := newApp(t, job("j", "v1", opts("Prune=confirm")))
	a.sync(prune)
	assert.True(t, a.desire(job("j", "v2", opts("Prune=confirm"))).plan(force).Changes()[0].NeedsConfirmation)
	state := a.run(force)
	a.waiting(state, sync.WaitForConfirmation, jobKey("j"))
	assert.Empty(t, a.writes())
	a.succeeded(a.advance(a.context().Confirm(state)))
	assert.Equal(t, []string{"delete j", "create j"}, a.writes())
}

func TestAProtectedBindingIsNotRecreated(t *testing.T) {
	protected := func(role string) string {
		return strings.Replace(binding(role), "annotations: {", "annotations: {"+helmKeep, 1)
	}
	a := newApp(t, protected("view"))
	a.sync(prune)
	assert.ErrorIs(t, a.desire(protected("edit")).attempt(prune), sync.ErrRefused)
	assert.Empty(t, a.writes(fake.VerbDelete))
}

func TestProtectionHoldsAgainstHookPolicies(t *testing.T) {
	for _, protection := range append(protections, opts("Prun=false")) {
		t.Run(protection, func(t *testing.T) {
			a := newApp(t, configMap("h", "", hook("PreSync"), policy(everyPolicy), protection), deployment("web", 1))
			a.sync(prune)
			before := a.uid(configMapKey("h"))
			assert.Contains(t, a.plan(prune).String(), "applied in place")
			a.sync(prune)
			a.cluster.Fail(deploymentKey("web"), "broken")
			a.failed(a.run(sync.Request{Wait: true}), sync.ErrDegraded)
			assert.Equal(t, before, a.uid(configMapKey("h")))
		})
	}
	for name, a := range map[string]*app{
		"its own Force beats it":            newApp(t, job("h", "v1", hook("PreSync"), opts("Prune=false,Force=true")), stays),
		"the application's options are not": newApp(t, job("h", "v1", hook("PreSync")), stays).options("Prune=false", "Delete=false"),
		"nor is a Job's unknown option":     newApp(t, job("h", "v1", hook("PreSync"), opts("Other=tool")), stays),
	} {
		t.Run(name, func(t *testing.T) {
			a.t = t
			a.sync(prune)
			a.sync(prune)
			assert.Equal(t, []string{"delete h"}, a.writes(fake.VerbDelete))
		})
	}
}

func TestAProtectedObjectIsNotTurnedIntoAHookThatDeletesItself(t *testing.T) {
	a := newApp(t, stays, configMap("data", "precious", opts("Prune=false")))
	a.sync(prune)
	assert.ErrorIs(t, a.desire(stays, configMap("data", "", hook("PreSync"), policy("HookSucceeded"))).refusal(prune), sync.ErrNotOwned)
}

func TestAnObjectThatAsksForConfirmationBecomesAHookOnlyWithOne(t *testing.T) {
	for _, option := range []string{"Prune=confirm", "Delete=confirm"} {
		for _, policies := range []string{"BeforeHookCreation", "HookSucceeded"} {
			t.Run(option+" "+policies, func(t *testing.T) {
				a := newApp(t, configMap("h", "", opts(option)), stays)
				a.sync(prune)
				a.desire(configMap("h", "", hook("PreSync"), policy(policies)), stays)
				assert.ErrorIs(t, a.refusal(prune), sync.ErrNeedsConfirmation)
				a.sync(sync.Request{Confirmed: true})
				assert.Equal(t, []string{"delete h"}, a.writes(fake.VerbDelete))
			})
		}
	}
}

func TestTheApplicationsReplaceDoesNotOverwriteWhatIsOnlyToBePatched(t *testing.T) {
	a := newApp(t, configMap("theirs", "patched", patchOnly)).options("Replace=true")
	a.add(configMap("theirs", "theirs"))
	assert.ErrorContains(t, a.refusal(force), "add Replace=false")

	a.desire(configMap("theirs", "patched", opts("ServerSideApply=true,Validate=false,Replace=false")), configMap("ours", "", patchOnly))
	a.sync(force)
	a.sync(prune)
	a.sync(deletion)
	assert.True(t, a.exists(configMapKey("theirs")))
	assert.False(t, a.exists(configMapKey("ours")))
}

func TestADeletionHeedsAProtectionThatOnlyTheManifestHas(t *testing.T) {
	for _, protection := range []string{opts("Delete=false"), helmKeep} {
		a := newApp(t, configMap("x", ""))
		a.sync(prune)
		a.desire(configMap("x", "", protection)).sync(deletion)
		assert.True(t, a.exists(configMapKey("x")), protection)
	}
}

func TestANamespaceIsNotRecreatedOrCleanedUpAroundWhatMustStay(t *testing.T) {
	for name, inside := range map[string]string{
		"a protected hook":        configMap("extra/x", "", hook("PreSync"), helmKeep),
		"a claim that is a hook":  claim("extra/x", hook("PreSync")),
		"an object left unpruned": configMap("extra/x", ""),
	} {
		t.Run(name, func(t *testing.T) {
			space := namespace("extra", hook("PreSync"), policy(everyPolicy))
			a := newApp(t, stays, space, inside)
			a.sync(sync.Request{})
			assert.Empty(t, a.writes(fake.VerbDelete))
			a.desire(stays, space).sync(sync.Request{})
			assert.Empty(t, a.writes(fake.VerbDelete))
		})
	}
}

func TestAHookThatHoldsDataGoesOnlyByItsOwnPolicy(t *testing.T) {
	volume := func(annotations ...string) string { return manifest("v1", "PersistentVolume", "data", annotations, "") }
	for kind, doc := range map[string]func(...string) string{
		"claim":     func(annotations ...string) string { return claim("data", annotations...) },
		"volume":    volume,
		"Namespace": func(annotations ...string) string { return namespace("data", annotations...) },
		"CRD":       func(annotations ...string) string { return widgetCRD("Namespaced", annotations...) },
	} {
		for stated, deleted := range map[string]bool{
			noAnnotation: false, opts("Force=true"): false, policy("HookFailed"): false,
			policy("BeforeHookCreation"): true, "helm.sh/hook-delete-policy: hook-succeeded": true,
		} {
			t.Run(kind+" "+stated, func(t *testing.T) {
				a := newApp(t, doc(helmPreSync, stated), stays)
				a.sync(prune)
				a.sync(sync.Request{Prune: true, Force: true})
				assert.Equal(t, deleted, len(a.writes(fake.VerbDelete)) > 0)
			})
		}
	}
	for annotation, deleted := range map[string]bool{noAnnotation: false, opts("Delete=true"): true} {
		t.Run("with the application, "+annotation, func(t *testing.T) {
			a := newApp(t, claim("data", helmPreSync, annotation), stays)
			a.sync(prune)
			a.sync(deletion)
			assert.Equal(t, deleted, !a.exists(claimKey("data")))
		})
	}
}

func TestArgoCDsDeletePolicyTakesThePlaceOfHelms(t *testing.T) {
	a := newApp(t, configMap("h", "", hook("PreSync"), policy("BeforeHookCreation"), "helm.sh/hook-delete-policy: hook-succeeded"), stays)
	a.sync(prune)
	assert.True(t, a.exists(configMapKey("h")))
}

func TestTerminationDeletesOnlyWhatWasRunningAndMayGo(t *testing.T) {
	a := newApp(t, stays,
		configMap("succeeded", "", hook("PreSync"), policy("HookFailed")), claim("pending", hook("PreSync")),
		job("protected", "v1", hook("PreSync"), helmKeep), job("running", "v1", hook("PreSync")))
	for _, key := range []cluster.Key{claimKey("pending"), jobKey("protected"), jobKey("running")} {
		a.cluster.Hold(key)
	}
	a.failed(a.advance(a.context().Terminate(a.run(prune))), sync.ErrTerminated)
	assert.Equal(t, []string{"delete running"}, a.writes(fake.VerbDelete))
}

func statefulSet(app, serviceName string) string {
	return manifest("apps/v1", "StatefulSet", "db", nil, fmt.Sprintf(`spec:
  serviceName: %[2]s
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {containers: [{name: db, image: db}]}`, app, serviceName))
}

// own makes one object the controller of another, as the cluster's controllers would.
func (a *app) own(owner, dependent cluster.Key) {
	a.set(dependent, []any{map[string]any{
		"apiVersion": a.cluster.Object(owner).GetAPIVersion(), "kind": owner.Kind, "name": owner.Name, "uid": a.uid(owner),
		"controller": true, "blockOwnerDeletion": true,
	}}, "metadata", "ownerReferences")
}

func TestARecreatedStatefulSetKeepsItsClaims(t *testing.T) {
	running := func(t *testing.T) *app {
		a := newApp(t, statefulSet("db", "one"))
		a.sync(prune)
		a.add(claim("data-db-0"), pod("db-0", "db", ""))
		a.own(statefulSetKey("db"), claimKey("data-db-0"))
		a.own(statefulSetKey("db"), podKey("db-0"))
		return a
	}
	for name, tt := range map[string]struct {
		doc, says string
		keepsPods bool
	}{
		"and its pods":                 {statefulSet("db", "two"), "its pods and PVCs stay", true},
		"but not pods that it cannot ": {statefulSet("renamed", "one"), "its PVCs stay, but its pods are deleted", false},
	} {
		t.Run(name, func(t *testing.T) {
			a := running(t).desire(tt.doc)
			before := a.uid(statefulSetKey("db"))
			assert.Contains(t, a.plan(force).Changes()[0].Reason, tt.says)
			a.sync(force)
			assert.NotEqual(t, before, a.uid(statefulSetKey("db")))
			assert.True(t, a.exists(claimKey("data-db-0")))
			assert.Equal(t, tt.keepsPods, a.exists(podKey("db-0")))
			assert.Equal(t, sync.Synced, a.compare().Sync)
		})
	}
	t.Run("or is not recreated", func(t *testing.T) {
		a := running(t).desire(statefulSet("renamed", "one"))
		a.cluster.Forbid(fake.VerbList, claimKey("").GroupKind(), "")
		assert.ErrorContains(t, a.attempt(force), `cannot list resource "persistentvolumeclaims"`)
		assert.Empty(t, a.writes())
	})
	t.Run("a pruned one does not, as the plan says", func(t *testing.T) {
		assert.Contains(t, running(t).desire(stays).plan(prune).String(), "its PVCs are deleted too")
	})
}

func TestAPlanSaysWhatADeletionTakesAlong(t *testing.T) {
	a := newApp(t, stays, widgetCRD("Namespaced", opts("Prune=true")), widget("ours", "{}"), namespace("team"), configMap("team/ours", ""))
	a.sync(prune)
	assert.NotContains(t, a.desire(stays).plan(prune).String(), "also deletes")

	a.add(widget("other/theirs", "{}"), widget("theirs", "{}"), configMap("team/theirs", ""))
	plan := a.plan(prune)
	definition, _ := plan.Task(widgetCRDKey)
	assert.Contains(t, definition.Reason, "not the application's: 2, such as example.com/Widget other/theirs")
	space, _ := plan.Task(namespaceKey("team"))
	assert.Contains(t, space.Reason, "also deletes ConfigMap team/theirs")
	assert.Len(t, plan.Warnings, 2)

	a.fail(fake.VerbList, cluster.Key{Group: "example.com", Kind: "Widget"}, errForbidden)
	definition, _ = a.plan(prune).Task(widgetCRDKey)
	assert.Contains(t, definition.Reason, "not all of which could be listed")
}

func TestANamespaceDoesNotTakeAlongAProtectedObjectThatTheInventoryHasLost(t *testing.T) {
	a := newApp(t, namespace("team"), claim("team/data", opts("Delete=false")))
	a.sync(prune)
	a.sync(deletion)
	a.desire(namespace("team")).sync(prune)
	assert.ErrorContains(t, a.refusal(deletion), "would delete PersistentVolumeClaim team/data")

	a.cfg.App.Adopt, a.cfg.App.AdoptNamespaces = true, []string{"team"}
	assert.Equal(t, 2, a.sync(deletion).Counts.Kept)
}

func TestAHookThatHasLeftTheManifestsIsNamed(t *testing.T) {
	a := newApp(t, stays, configMap("old", "", hook("PreSync")), job("gone-", "v1", hook("PreSync")), job("still-", "v1", hook("PreSync")))
	runs := a.sync(prune).Hooks
	a.desire(stays, job("still-", "v1", hook("PreSync")))
	left := []cluster.Key{configMapKey("old"), runs[1].Object}

	var kept, warned []cluster.Key
	for _, task := range a.plan(sync.Request{}).Kept {
		kept = append(kept, task.Object)
	}
	status := a.compare()
	for _, warning := range status.Warnings {
		warned = append(warned, warning.Object)
	}
	assert.Equal(t, left, kept)
	assert.Equal(t, left, warned)
	assert.Equal(t, sync.Synced, status.Sync)
}

func TestAStuckForegroundPruneFollowsALaterPolicy(t *testing.T) {
	for policy, childStays := range map[string]bool{"background": false, "orphan": true} {
		t.Run(policy, func(t *testing.T) {
			a := newApp(t, stays, configMap("parent", ""))
			a.sync(prune)
			a.add(configMap("child", ""))
			a.own(configMapKey("parent"), configMapKey("child"))
			a.pin(configMapKey("child"))
			waiting := sync.Request{Prune: true, Wait: true}
			a.waiting(a.desire(stays).run(waiting), sync.WaitForDeletion, configMapKey("parent"))
			a.waiting(a.run(waiting), sync.WaitForDeletion, configMapKey("parent"))
			assert.Empty(t, a.writes(), "the same policy is not sent again")

			a.options("PrunePropagationPolicy=" + policy).sync(waiting)
			assert.False(t, a.exists(configMapKey("parent")))
			assert.Equal(t, childStays, len(a.cluster.Object(configMapKey("child")).GetOwnerReferences()) == 0)
		})
	}
}
