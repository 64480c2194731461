package autosync_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	gosync "sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func (w *world) document() string {
	text, _, _ := unstructured.NestedString(w.cluster.Object(historyKey).Object, "data", "history.json")
	return text
}

func TestTheStoredFormat(t *testing.T) {
	w := newWorld(t)
	w.cfg.Source = autosync.Source{Parameters: []byte(`{"path": "shop"}`), Secret: []byte(`"hunter2"`)}
	w.commit(setting("one"))
	state, _ := w.syncByHand(sync.Request{})
	assert.JSONEq(t, fmt.Sprintf(`{"version": 1, "entries": [{"id": 1, "operation": %q, "revision": "r1", "digest": %q,
		"startedAt": "2030-03-04T12:00:00Z", "finishedAt": "2030-03-04T12:00:00Z", "initiatedBy": "ada",
		"source": {"parameters": {"path": "shop"}}, "hasSecret": true}]}`, state.ID, state.Digest), w.document())
	assert.Equal(t, map[string]any{state.ID: "Imh1bnRlcjIi"}, w.cluster.Object(secretKey).Object["data"])
}

func TestOnlyAWholeSyncThatSucceededLeavesAnEntryAndOnlyOne(t *testing.T) {
	w := newWorld(t)
	w.commit(setting("one"))
	state, entry := w.syncByHand(sync.Request{})
	again, err := w.ledger().Record(t.Context(), autosync.RecordRequest{State: state})
	require.NoError(t, err)
	assert.Equal(t, entry, again)

	w.commit(setting("two"))
	w.syncByHand(sync.Request{DryRun: true})
	w.syncByHand(sync.Request{Resources: []cluster.Key{settings}})
	w.commit(setting("three"))
	w.forbid(settings)
	failed, none := w.syncByHand(sync.Request{})
	assert.Equal(t, sync.Failed, failed.Phase)
	assert.Zero(t, none)
	assert.Equal(t, []autosync.Entry{entry}, w.history().Entries)
	for _, req := range w.cluster.Requests() {
		assert.NotEqual(t, "Secret", req.Key.Kind, "without secret parameters, no right to Secrets is needed")
	}

	state.App = "shop/blog"
	_, err = w.ledger().Record(t.Context(), autosync.RecordRequest{State: state})
	assert.ErrorIs(t, err, sync.ErrInvalidInput)
}

func TestOldEntriesGoWithTheirSecrets(t *testing.T) {
	w := newWorld(t)
	w.cfg.Source.Secret = []byte(`"hunter2"`)
	for i := range 12 {
		w.syncEach(fmt.Sprint(i))
	}
	entries := w.history().Entries
	require.Len(t, entries, 10)
	assert.Equal(t, []int64{3, 12}, []int64{entries[0].ID, entries[9].ID})
	assert.Len(t, w.cluster.Object(secretKey).Object["data"], 10)

	w.cfg.Source.Secret, w.cfg.HistoryLimit = nil, 1
	w.syncEach("last")
	assert.Equal(t, []string{"r13"}, w.revisions())
	assert.Nil(t, w.cluster.Object(secretKey))
}

func TestConcurrentWritersLoseNothing(t *testing.T) {
	w := newWorld(t)
	w.cfg.Source.Secret = []byte(`"hunter2"`)
	w.commit(setting("one"))
	state, _ := w.syncByHand(sync.Request{})
	var writers gosync.WaitGroup
	for i := range 4 {
		other, ledger := state, w.ledger()
		other.ID = fmt.Sprint("other-", i)
		writers.Go(func() {
			_, err := ledger.Record(t.Context(), autosync.RecordRequest{State: other})
			assert.NoError(t, err)
		})
	}
	writers.Wait()
	w.once(func(req fake.Request) bool { return req.Verb == fake.VerbUpdate && req.Key == historyKey }, func() { w.syncByHand(sync.Request{}) })
	_, last := w.syncByHand(sync.Request{})
	assert.Equal(t, int64(7), last.ID)
	assert.Len(t, w.history().Entries, 7)
	assert.Len(t, w.cluster.Object(secretKey).Object["data"], 7)
}

func TestTheHistoryGoesWithTheApplication(t *testing.T) {
	w := newWorld(t)
	w.cfg.Source.Secret = []byte(`"hunter2"`)
	w.syncEach("one", "two")
	w.syncByHand(sync.Request{Prune: true})
	assert.Len(t, w.revisions(), 3, "a prune leaves it")
	w.syncByHand(sync.Request{Delete: true})
	assert.Nil(t, w.cluster.Object(historyKey))
	assert.Nil(t, w.cluster.Object(secretKey))
}

func TestAHistoryThatAwaitsTheGarbageCollectorIsEmpty(t *testing.T) {
	w := newWorld(t)
	w.syncEach("one")
	require.NoError(t, w.cluster.Edit(historyKey, "someone", func(obj *unstructured.Unstructured) {
		obj.SetFinalizers([]string{"example.com/slow"})
	}))
	w.syncByHand(sync.Request{Delete: true})
	require.NotNil(t, w.cluster.Object(historyKey))
	assert.Empty(t, w.revisions())
}

func TestTheLongestNamesHaveHistoriesOfTheirOwn(t *testing.T) {
	w := newWorld(t)
	w.commit(setting("one"))
	for _, last := range []string{"a", "b"} {
		w.cfg.Sync.App = sync.App{
			Name: strings.Repeat("x", 180), Namespace: strings.Repeat("n", 62) + last, InventoryNamespace: "shop", Options: []string{"CreateNamespace=true"},
		}
		_, entry := w.syncByHand(sync.Request{})
		assert.Equal(t, int64(1), entry.ID)
	}
}

func TestAnUnusableHistoryIsLeftAlone(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "damaged",
		"{":                                  "damaged",
		"{}":                                 "no version",
		`{"version":1,"entries":[{"id":0}]}`: "out of order",
		`{"version":2,"entries":"reshaped"}`: "format 2 and this release reads 1; upgrade",
	} {
		t.Run(text, func(t *testing.T) {
			w := newWorld(t)
			w.commit(setting("one"))
			state, _ := w.syncByHand(sync.Request{})
			w.set(historyKey, "someone", text, "data", "history.json")
			_, err := w.ledger().Record(t.Context(), autosync.RecordRequest{State: state})
			require.ErrorIs(t, err, autosync.ErrUnusableHistory)
			require.ErrorContains(t, err, "ConfigMap shop/syncline.history-shop")
			require.ErrorContains(t, err, want)
			assert.Equal(t, text, w.document())
		})
	}
}

func TestSomeoneElsesSecretIsLeftAlone(t *testing.T) {
	w := newWorld(t)
	require.NoError(t, w.cluster.Add(&unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": secretKey.Name, "namespace": "shop"},
	}}))
	before := w.cluster.Object(secretKey)
	w.cfg.Source.Secret = []byte(`"hunter2"`)
	w.commit(setting("one"))
	result, err := w.syncContext().Sync(t.Context(), sync.Request{})
	require.NoError(t, err)
	_, err = w.ledger().Record(t.Context(), autosync.RecordRequest{State: result.State})
	require.ErrorIs(t, err, autosync.ErrUnusableHistory)
	assert.Equal(t, before, w.cluster.Object(secretKey))
}

func TestARollbackNeedsTheEntrysSecret(t *testing.T) {
	w := newWorld(t)
	w.cfg.Source.Secret = []byte(`"hunter2"`)
	w.syncEach("one", "two")
	require.NoError(t, w.cluster.Remove(secretKey))
	_, err := w.ledger().Rollback(t.Context(), autosync.RollbackRequest{})
	assert.ErrorContains(t, err, "secret source parameters of entry 1")
}

func TestSecretParametersAreNeverShown(t *testing.T) {
	w := newWorld(t)
	w.cfg.Source.Secret = []byte(`"hunter2"`)
	entry := autosync.Entry{Source: w.cfg.Source}
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d"} {
		assert.Contains(t, fmt.Sprintf(verb, entry), "(withheld)")
	}
	encoded, err := json.Marshal([]any{entry.Source, entry.Source.Secret})
	require.NoError(t, err)
	assert.JSONEq(t, `[{}, "(withheld)"]`, string(encoded))

	w.commit(setting("one"))
	result, err := w.syncContext().Sync(t.Context(), sync.Request{})
	require.NoError(t, err)
	w.cluster.Intercept(func(req fake.Request) error {
		if req.Key == secretKey && req.Verb == fake.VerbCreate {
			return apierrors.NewForbidden(schema.GroupResource{}, req.Key.Name, errors.New("the webhook dislikes hunter2"))
		}
		return nil
	})
	_, err = w.ledger().Record(t.Context(), autosync.RecordRequest{State: result.State})
	require.True(t, apierrors.IsForbidden(err))
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestABadConfigIsRefused(t *testing.T) {
	for want, spoil := range map[string]func(*autosync.Config){
		"a Renderer is required":            func(c *autosync.Config) { c.Sync.Renderer = nil },
		"Interval must not be negative":     func(c *autosync.Config) { c.Interval = -1 },
		"stuckAfter must not be negative":   func(c *autosync.Config) { c.Policy.StuckAfter = metav1.Duration{Duration: -1} },
		"Source.Secret is not JSON":         func(c *autosync.Config) { c.Source.Secret = []byte("hunter2") },
		"Source.Parameters has 98305 bytes": func(c *autosync.Config) { c.Source.Parameters = make([]byte, 96<<10+1) },
	} {
		t.Run(want, func(t *testing.T) {
			cfg := newWorld(t).cfg
			spoil(&cfg)
			_, err := autosync.NewLoop(cfg)
			require.ErrorIs(t, err, sync.ErrInvalidInput)
			assert.ErrorContains(t, err, want)
		})
	}
}
