package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/operator"
)

func TestDeletion(t *testing.T) {
	gitIsDown := func(w *world) { w.commits[0] = "" }
	tests := map[string]struct {
		policy  operator.DeletionPolicy
		before  func(*world)
		backups int
		kept    bool
	}{
		"runs the delete hooks":                    {before: func(*world) {}, backups: 1},
		"falls back on the last synced revision":   {before: func(w *world) { w.commit() }, backups: 1},
		"without hooks needs no source":            {policy: operator.DeleteWithoutHooks, before: gitIsDown},
		"orphaning leaves the objects as they are": {policy: operator.Orphan, before: gitIsDown, kept: true},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, hook("backup", "PreDelete"), configMap("one", ""))
			w.edit(func(s *Spec) { s.DeletionPolicy = tt.policy })
			backups := w.countCreations(backup)
			w.settle()
			tt.before(w)
			w.delete()
			assert.Zero(t, w.settle())

			assert.Nil(t, w.app())
			assert.Equal(t, tt.backups, *backups)
			assert.Equal(t, tt.kept, w.cluster.Object(config) != nil)
			assert.Equal(t, tt.kept, w.cluster.Object(inventory) != nil)
			w.requireForgotten()
			assert.Empty(t, w.series())
		})
	}
}

func TestDeletionEndsTheRunningSyncFirst(t *testing.T) {
	w := newWorld(t, configMap("one", ""), hook("migrate", "PostSync"))
	w.cluster.Hold(migrate)
	w.settle()
	require.NotNil(t, w.cluster.Object(migrate))
	w.delete()
	w.settle()
	assert.Nil(t, w.app())
	assert.Nil(t, w.cluster.Object(migrate))
	assert.Nil(t, w.cluster.Object(config))
}

func TestABlockedDeletionWaitsAndSaysHowToGoOn(t *testing.T) {
	for name, block := range map[string]func(*world){
		"no source":      func(w *world) { w.commits[0] = "" },
		"a failing hook": func(w *world) { w.cluster.Fail(backup, "disk full") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, hook("backup", "PreDelete"), configMap("one", ""))
			w.settle()
			block(w)
			w.delete()
			assert.Equal(t, deletionRetry, w.settle())
			assert.Contains(t, w.requireReady(reasonDeletionBlocked), "DeleteWithoutHooks")
			assert.NotNil(t, w.cluster.Object(config))

			w.edit(func(s *Spec) { s.DeletionPolicy = operator.DeleteWithoutHooks })
			w.settle()
			assert.Nil(t, w.app())
			assert.Nil(t, w.cluster.Object(config))
		})
	}
}

func TestAFailedDeletionIsTriedAgain(t *testing.T) {
	w := newWorld(t, hook("backup", "PreDelete"), configMap("one", ""))
	w.settle()
	w.cluster.Fail(backup, "disk full")
	w.delete()
	w.clock.Step(w.settle())
	w.cluster.Release(backup)
	w.settle()
	assert.Nil(t, w.app())
}

func TestAGitAppThatNeverWorkedGoesAtOnce(t *testing.T) {
	w := newWorld(t)
	w.settle()
	w.requireReady(reasonComparisonFailed)
	w.delete()
	assert.Nil(t, w.app())
	w.settle()
	assert.Empty(t, w.series())
}

func TestANamespaceThatIsBeingDeletedIsNotHeldUp(t *testing.T) {
	w := newWorld(t, hook("migrate", "PreSync"), configMap("one", ""))
	w.cluster.Hold(migrate)
	w.settle()
	w.cluster.Intercept(func(fake.Request) error { return apierrors.NewForbidden(schema.GroupResource{}, "", errBroke) })
	require.NoError(t, w.client.Delete(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team"}}))
	w.delete()
	w.settle()
	assert.Nil(t, w.app())
}

func TestANewGitAppOfTheSameNameTakesOverOrphans(t *testing.T) {
	w := newWorld(t, configMap("one", ""))
	w.settle()
	old, renderers := w.app(), w.renderers
	old.Finalizers = nil
	require.NoError(t, w.client.Update(t.Context(), old))
	w.delete()
	meta := metav1.ObjectMeta{Namespace: shop.Namespace, Name: shop.Name, UID: "second"}
	require.NoError(t, w.client.Create(t.Context(), &GitApp{ObjectMeta: meta, Spec: old.Spec}))
	w.settle()
	w.requireReady(reasonReady)
	assert.Greater(t, w.renderers, renderers)

	w.delete()
	w.settle()
	assert.Nil(t, w.cluster.Object(config))
}

// The digest is what earlier releases have stored. With another, an upgrade would start the deletion and its hooks again.
func TestARunningDeletionKeepsItsStoredInputs(t *testing.T) {
	w := newWorld(t, hook("backup", "PreDelete"), configMap("one", ""))
	w.settle()
	w.cluster.Hold(backup)
	backups := w.countCreations(backup)
	w.delete()
	w.settle()
	assert.Equal(t, "823c53398a9c3059", w.app().Status.Inputs)

	w.restart("")
	w.cluster.Release(backup)
	w.settle()
	assert.Nil(t, w.app())
	assert.Equal(t, 1, *backups)
}
