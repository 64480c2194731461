package write_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/fixture"
	"github.com/syncline-io/syncline/sync/internal/object"
	"github.com/syncline-io/syncline/sync/internal/write"
)

type texts = []string

func ExampleWriter_Apply() {
	e := fixture.Scene{Desired: texts{"ConfigMap settings"}}.Open()
	decision := e.Decide(e.Set.Targets[0])
	for _, e.Writer.Dry = range []bool{true, false} {
		e.Cluster.ResetRequests()
		outcome := e.Writer.Apply(context.Background(), decision, e.Decider())
		fmt.Println(e.Cluster.Requests(), "changed:", outcome.Changed)
	}
	// Output:
	// [create ConfigMap prod/settings (dry run)] changed: false
	// [create ConfigMap prod/settings] changed: true
}

func applyFirst(t *testing.T, e *fixture.Engine) write.Outcome {
	return e.Writer.Apply(t.Context(), e.Decide(e.Set.Targets[0]), e.Decider())
}

func succeeded(hook *unstructured.Unstructured) *decide.Deletion {
	return &decide.Deletion{Purpose: decide.ToCleanUpHook, Live: hook, Policy: hooks.HookSucceeded}
}

func TestADryWriterSendsWhatARealOneWouldAndStoresNothing(t *testing.T) {
	e := fixture.Scene{
		Desired: texts{
			"ConfigMap created", "ConfigMap patched; data.k: v", "ConfigMap replaced; data.k: v; options: Replace=true",
			"ConfigMap served; data.k: v; options: ServerSideApply=true", "Job recreated; hook: Sync",
		},
		Ours: texts{
			"ConfigMap patched", "ConfigMap replaced", "ConfigMap served", "Job recreated; hook: Sync",
			"Secret pruned; metadata.finalizers: [" + hooks.Finalizer + "]", "Job cleaned; hook: Sync; policy: HookSucceeded",
		},
		Request: desired.Request{Prune: true},
	}.Open()
	ctx, tasks := t.Context(), e.Tasks()
	e.Writer.Dry = true
	e.Cluster.ResetRequests()
	for _, task := range tasks {
		if task.Removal != nil {
			_, err := e.Writer.Remove(ctx, task.Removal, e.Judge())
			require.Nil(t, err)
			continue
		}
		outcome := e.Writer.Apply(ctx, task.Decision, e.Decider())
		require.Nil(t, outcome.Err)
		assert.False(t, outcome.Changed)
		assert.Equal(t, task.Decision.Object.Spec.Hook, outcome.Untried != "", "only a recreation cannot be tried")
	}
	require.Nil(t, e.Writer.CleanUpHook(ctx, write.RefOf(e.Cluster.Object(fixture.Key("Job cleaned"))), succeeded, e.Judge()))
	assert.Equal(t, texts{
		"delete Secret prod/pruned (dry run)", "create ConfigMap prod/created (dry run)", "patch ConfigMap prod/patched (dry run)",
		"update ConfigMap prod/replaced (dry run)", "patch ConfigMap prod/served (dry run)",
		"get batch/Job prod/cleaned", "delete batch/Job prod/cleaned (dry run)",
	}, fixture.Lines(e.Cluster.Requests()))
}

func TestAnObjectThatChangesAfterItsVerdictIsJudgedAgain(t *testing.T) {
	key := fixture.Key("Secret a")
	for change, keep := range map[string]string{
		"app: shop; metadata.labels.team: x":                        "",
		"app: shop; options: Prune=false":                           "its deletion is switched off",
		"app: shop; options: Prune=confirm":                         "its deletion now needs confirmation",
		"app: blog":                                                 "it no longer belongs to this application",
		"app: shop; metadata.finalizers: [" + hooks.Finalizer + "]": "",
	} {
		e := fixture.Scene{Ours: texts{"Secret a"}, Request: desired.Request{Prune: true}}.Open()
		judged := e.Tasks()[0].Removal
		require.NoError(t, e.Cluster.Edit(key, "someone", func(obj *unstructured.Unstructured) {
			changed := fixture.Object("Secret a; " + change)
			obj.SetLabels(changed.GetLabels())
			obj.SetAnnotations(changed.GetAnnotations())
			obj.SetFinalizers(changed.GetFinalizers())
		}))
		done, err := e.Writer.Remove(t.Context(), judged, e.Judge())
		require.Nil(t, err, change)
		assert.Equal(t, keep, done.Keep, change)
		assert.Equal(t, keep == "", e.Cluster.Object(key) == nil, change)
	}
}

func TestAVerdictDoesNotHoldForANewObjectOfTheSameName(t *testing.T) {
	e := fixture.Scene{Ours: texts{"Secret a"}, Request: desired.Request{Prune: true}}.Open()
	judged := e.Tasks()[0].Removal
	require.NoError(t, e.Cluster.Remove(judged.Key))
	require.NoError(t, e.Cluster.Add(fixture.Object("Secret a; app: shop; hook: Sync")))
	_, err := e.Writer.Remove(t.Context(), judged, e.Judge())
	assert.Nil(t, err)
	assert.Nil(t, e.Writer.CleanUpHook(t.Context(), write.RefOf(judged.Live), succeeded, e.Judge()))
	assert.NotNil(t, e.Cluster.Object(judged.Key))
}

func TestAnObjectThatAppearsAfterItsDecisionIsDecidedOnAgain(t *testing.T) {
	for text, wantWritten := range map[string]bool{"ConfigMap a; data.k: ours": true, "ConfigMap a; data.k: ours; hook: Sync": false} {
		e := fixture.Scene{Desired: texts{text}}.Open()
		d := e.Decide(e.Set.Targets[0])
		require.NoError(t, e.Cluster.Add(fixture.Object("ConfigMap a; data.k: theirs")))
		outcome := e.Writer.Apply(t.Context(), d, e.Decider())
		assert.Equal(t, wantWritten, outcome.Err == nil, text)
		assert.Equal(t, wantWritten, object.Field[string](e.Cluster.Object(d.Object.Key).Object, "data", "k") == "ours", text)
	}
}

func TestAnObjectThatKeepsChangingIsLeftForALaterStep(t *testing.T) {
	e := fixture.Scene{Desired: texts{"ConfigMap a; data.k: v"}, Ours: texts{"ConfigMap a"}}.Open()
	e.Cluster.Intercept(func(r fake.Request) error {
		if r.Verb == fake.VerbPatch {
			return apierrors.NewConflict(schema.GroupResource{}, "a", assert.AnError)
		}
		return nil
	})
	err := applyFirst(t, e).Err
	require.ErrorContains(t, err, "keeps changing")
	assert.True(t, err.Transient())
}

func TestARecreatedStatefulSetKeepsItsClaims(t *testing.T) {
	const (
		db       = "StatefulSet db; spec.persistentVolumeClaimRetentionPolicy.whenDeleted: Delete"
		owned    = "; metadata.ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: old, controller: true}]"
		selector = "; spec.selector.matchLabels.app: new; spec.template.metadata.labels.app: new"
	)
	for name, c := range map[string]struct {
		change              string
		forbidden           fake.Verb
		recreated, keepsPod bool
	}{
		"the selector still matches":   {change: "; spec.serviceName: new", recreated: true, keepsPod: true},
		"the selector has changed":     {change: selector, recreated: true},
		"claims may not be listed":     {change: selector, forbidden: fake.VerbList, keepsPod: true},
		"claims may not be patched":    {change: selector, forbidden: fake.VerbPatch, keepsPod: true},
		"the new one would be refused": {change: "; spec.serviceName: new; metadata.labels.k: not valid", keepsPod: true},
	} {
		t.Run(name, func(t *testing.T) {
			e := fixture.Scene{
				Desired: texts{db + c.change}, Others: texts{db + "; metadata.uid: old; app: shop", "PersistentVolumeClaim data" + owned, "Pod db-0" + owned},
				Request: desired.Request{Force: true},
			}.Open()
			if c.forbidden != "" {
				e.Cluster.Forbid(c.forbidden, object.Claim, "prod")
			}
			outcome := applyFirst(t, e)
			assert.Equal(t, c.recreated, outcome.Err == nil, outcome.Err)
			assert.Equal(t, c.recreated, e.Cluster.Object(fixture.Key(db)).GetUID() != "old")
			assert.Equal(t, c.keepsPod, e.Cluster.Object(fixture.Key("Pod db-0")) != nil)
			claim := e.Cluster.Object(fixture.Key("PersistentVolumeClaim data"))
			assert.True(t, claim != nil && !object.IsTerminating(claim))
		})
	}
}

func TestAWriteThatHasToWaitSendsNothing(t *testing.T) {
	e := fixture.Scene{Desired: texts{"Secret a"}, Ours: texts{"Secret a" + fixture.Terminating}}.Open()
	assert.Equal(t, "it is held by the finalizers example.com/hold", applyFirst(t, e).Blocked)
	assert.Empty(t, e.Cluster.Writes())

	e = fixture.Scene{Desired: texts{"Secret a; options: Replace=true"}, Ours: texts{"Secret a; options: Prune=confirm"}, Request: desired.Request{Force: true}}.Open()
	assert.True(t, applyFirst(t, e).Unconfirmed)
	assert.Empty(t, e.Cluster.Writes())
}

func TestTheServersErrorLosesASecretsValues(t *testing.T) {
	e := fixture.Scene{Desired: texts{"Secret a; stringData.password: correct-horse"}}.Open()
	d := e.Decide(e.Set.Targets[0])
	e.Cluster.Intercept(func(fake.Request) error { return apierrors.NewBadRequest("correct-horse is too weak") })
	err := e.Writer.Apply(t.Context(), d, e.Decider()).Err
	require.ErrorContains(t, err, "400 BadRequest")
	assert.NotContains(t, err.Error(), "correct-horse")
	assert.Equal(t, fault.Refused, err.Code)
}
