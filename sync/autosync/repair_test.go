package autosync_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

var errWebhook = apierrors.NewInternalError(errors.New(`failed calling webhook "dead.example.com": connection refused`))

func (w *world) image() string {
	containers, _, _ := unstructured.NestedSlice(w.cluster.Object(web).Object, "spec", "template", "spec", "containers")
	image, _, _ := unstructured.NestedString(containers[0].(map[string]any), "image")
	return image
}

func (w *world) breakWhere(matches func(fake.Request) bool) (repair func()) {
	return w.cluster.Intercept(func(req fake.Request) error {
		if matches(req) {
			return errWebhook
		}
		return nil
	})
}

func TestAKindThatCannotBeReadDoesNotHoldBackItsRepair(t *testing.T) {
	const widget = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: w}`
	inWorld(t, pruning, func(t *testing.T, w *world) {
		w.commit(deployment("broken"), widget)
		w.start()
		w.untilReason(autosync.ReasonSynced)
		repair := w.breakWhere(func(req fake.Request) bool { return req.Key.Kind == "Widget" })
		w.push(deployment("broken"), widget)
		w.pass(time.Minute)
		assert.Equal(t, autosync.ReasonUnknown, w.reason())
		assert.Len(t, w.attempts(), 1, "nothing that can be read differs")

		for _, image := range []string{"still-broken", "fixed"} {
			w.push(deployment(image), widget)
			assert.Less(t, w.until(func() bool { return w.image() == image }), time.Minute)
			w.pass(time.Minute)
		}
		repair()
		w.untilReason(autosync.ReasonSynced)
		assert.Equal(t, []string{"r1", "r4"}, w.revisions())
	})
}

func TestRefusalsWhileObjectsCannotBeComparedDoNotUseUpTheRetries(t *testing.T) {
	in := syncedAtNoon()
	in.Status, in.Policy.Retry.Limit = compared("r2", rewritten), new(0)
	in.Status.Sync, in.CompareErr = sync.Unknown, errWebhook
	decision := autosync.Decide(in)
	require.Equal(t, autosync.ActionSync, decision.Action)
	in.Memory = decision.Started(sync.State{}, errWebhook)
	decision = autosync.Decide(in)
	require.Equal(t, autosync.ReasonGaveUp, decision.Reason)
	assert.False(t, decision.At.IsZero(), "it goes on comparing")

	in.Memory, in.Status.Sync, in.CompareErr = decision.Memory, sync.OutOfSync, nil
	assert.Equal(t, autosync.ActionSync, autosync.Decide(in).Action)
}

func TestAWebhookThatBlocksHistoryAndInventoryDoesNotHoldBackItsRepair(t *testing.T) {
	inWorld(t, pruning, func(t *testing.T, w *world) {
		w.commit(deployment("broken"))
		w.start()
		repair := w.breakWhere(func(req fake.Request) bool { return req.Key.Kind == "ConfigMap" && isWrite(req) })
		for _, image := range []string{"still-broken", "fixed"} {
			w.push(deployment(image))
			w.pass(time.Minute)
			assert.Equal(t, image, w.image())
			require.ErrorContains(t, w.loop.Status().Err, "dead.example.com")
		}
		repair()
		w.until(func() bool { return w.loop.Status().Err == nil })
		assert.Equal(t, []string{"r1", "r2", "r3"}, w.revisions())
		assert.Len(t, w.attempts(), 3)
	})
}

func TestNoHookRunsWhileTheHistoryCannotBeWritten(t *testing.T) {
	for name, inventoryToo := range map[string]bool{"alone": false, "like the inventory": true} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, pruning, func(t *testing.T, w *world) {
				w.commit(deployment("one"))
				w.start()
				repair := w.breakWhere(func(req fake.Request) bool {
					return isWrite(req) && (req.Key == historyKey || inventoryToo && req.Key == inventoryKey)
				})
				w.push(deployment("two"), hook("PostSync"))
				w.pass(time.Minute)
				assert.Equal(t, inventoryToo, w.image() == "two")
				assert.Zero(t, w.hookRuns())
				repair()
				w.untilReason(autosync.ReasonSynced)
				assert.Equal(t, 1, w.hookRuns())
			})
		})
	}
}
