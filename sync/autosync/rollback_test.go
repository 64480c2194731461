package autosync_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
)

func (w *world) rollback(id int64) {
	w.t.Helper()
	_, err := w.ledger().Rollback(w.t.Context(), autosync.RollbackRequest{ID: id, InitiatedBy: "grace"})
	require.NoError(w.t, err)
}

// finish advances an operation as a reconciler would, with a new Ledger each time.
func (w *world) finish(state sync.State) sync.State {
	w.t.Helper()
	for steps := 0; !state.Done(); steps++ {
		require.Less(w.t, steps, 20, state.Message)
		sc, err := w.ledger().ContextFor(w.t.Context(), state)
		require.NoError(w.t, err)
		result, err := sc.Step(w.t.Context(), state)
		require.NoError(w.t, err)
		state = result.State
	}
	_, err := w.ledger().Record(w.t.Context(), autosync.RecordRequest{State: state})
	require.NoError(w.t, err)
	return state
}

func (w *world) syncEach(values ...string) {
	for _, value := range values {
		w.commit(setting(value))
		w.syncByHand(sync.Request{})
	}
}

func TestARollbackIsNotUndoneUntilANewRevisionComes(t *testing.T) {
	for _, next := range []string{"four", "one"} {
		t.Run("then "+next, func(t *testing.T) {
			inWorld(t, healing, func(t *testing.T, w *world) {
				w.commit(setting("one"))
				w.start()
				w.push(setting("two"))
				w.commit(setting("three")) // which the loop has not seen
				w.rollback(0)
				w.pass(7 * time.Minute)
				w.restart()
				w.pass(time.Minute)
				assert.Equal(t, "one", w.value(settings))
				assert.Equal(t, autosync.ReasonRolledBack, w.reason())
				entry := w.history().Entries[2]
				assert.Equal(t, []any{"r1", int64(1), "grace", false}, []any{entry.Revision, entry.RollbackTo, entry.InitiatedBy, entry.Automated})

				w.push(setting(next))
				assert.Equal(t, next, w.value(settings))
				assert.Equal(t, []string{"r1", "r2", "r1", "r4"}, w.revisions())
				assert.Zero(t, w.history().Hold)
				w.edit(settings, "by hand")
				w.untilValue(next)
			})
		})
	}
}

func TestTheLoopKeepsOutOfARunningRollback(t *testing.T) {
	inWorld(t, healing, func(t *testing.T, w *world) {
		w.commit(setting("one"), hook("PostSync"))
		w.start()
		w.push(setting("two"))
		state, err := w.ledger().StartRollback(t.Context(), autosync.RollbackRequest{ID: 1})
		require.NoError(t, err)
		w.cluster.Hold(migrate)
		result, err := w.syncContext().Step(t.Context(), state)
		require.NoError(t, err)
		w.pass(time.Minute)
		w.push(setting("three"))
		w.pass(time.Minute)
		assert.Equal(t, "one", w.value(settings))

		w.cluster.Release(migrate)
		assert.Equal(t, sync.Succeeded, w.finish(result.State).Phase)
		assert.LessOrEqual(t, w.untilValue("three"), 10*time.Second)
	})
}

func TestARollbackEndsTheLoopsOperation(t *testing.T) {
	inWorld(t, healing, func(t *testing.T, w *world) {
		w.commit(setting("one"))
		w.start()
		w.cluster.Hold(web)
		w.push(deployment("slow"), setting("two"))
		w.rollback(1)
		w.cluster.Release(web)
		w.pass(4 * time.Minute)
		assert.Equal(t, "one", w.value(settings))
		assert.ErrorIs(t, w.loop.Status().Operation.Err(), sync.ErrTerminated)
	})
}

func TestARollbackWhileTheLoopPlansStopsItBeforeItsFirstWrite(t *testing.T) {
	inWorld(t, healing, func(t *testing.T, w *world) {
		w.syncEach("one", "two")
		w.commit(setting("three"))
		w.once(func(req fake.Request) bool { return req.Verb == fake.VerbUpdate && req.Key == historyKey }, func() { w.rollback(1) })
		w.start()
		w.pass(time.Minute)
		assert.Len(t, w.attempts(), 1)
		assert.Equal(t, "one", w.value(settings))
		assert.Equal(t, []string{"r1", "r2", "r1"}, w.revisions())
	})
}

func TestWhatEndsAHold(t *testing.T) {
	for name, c := range map[string]struct {
		then func(*world)
		ends bool
	}{
		"a sync by hand":           {func(w *world) { w.syncByHand(sync.Request{}) }, true},
		"a rollback to the latest": {func(w *world) { w.rollback(2) }, true},
		"a dry run":                {func(w *world) { w.syncByHand(sync.Request{DryRun: true}) }, false},
		"a failed sync":            {func(w *world) { w.forbid(settings); w.syncByHand(sync.Request{}) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.syncEach("one", "two")
			w.rollback(1)
			c.then(w)
			assert.Equal(t, c.ends, w.history().Hold == autosync.Hold{})
		})
	}
}

func TestARollbackWithoutAnIDPassesOverRepeatsOfTheLatestEntry(t *testing.T) {
	w := newWorld(t)
	w.syncEach("one")
	w.syncByHand(sync.Request{})
	_, err := w.ledger().Rollback(t.Context(), autosync.RollbackRequest{})
	require.ErrorIs(t, err, autosync.ErrNoEntry)
	assert.Zero(t, w.history().Hold)

	w.syncEach("two")
	w.syncByHand(sync.Request{})
	w.rollback(0)
	assert.Equal(t, "one", w.value(settings))
}

func TestAFailedRollbackStillHolds(t *testing.T) {
	w := newWorld(t)
	w.syncEach("one", "two")
	w.forbid(settings)
	result, err := w.ledger().Rollback(t.Context(), autosync.RollbackRequest{})
	require.ErrorIs(t, err, sync.ErrRefused)
	assert.Equal(t, autosync.Hold{Revision: "r2", Entry: 1, Operation: result.State.ID, Since: noon}, w.history().Hold)
	assert.Equal(t, []string{"r1", "r2"}, w.revisions())
}

func TestARollbackThatIsRefusedOrDryWritesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		plain  bool
		source string
		req    autosync.RollbackRequest
		want   error
	}{
		"dry":                    {req: autosync.RollbackRequest{Request: sync.Request{DryRun: true}}},
		"no revisions":           {plain: true, want: autosync.ErrNoRevisions},
		"no such entry":          {req: autosync.RollbackRequest{ID: 7}, want: autosync.ErrNoEntry},
		"other parameters":       {source: `{"path":"new"}`, want: autosync.ErrSourceChanged},
		"a revision of its own":  {req: autosync.RollbackRequest{Request: sync.Request{Revision: "r1"}}, want: sync.ErrInvalidInput},
		"a request with a fault": {req: autosync.RollbackRequest{Request: sync.Request{Options: []string{"Validate=maybe"}}}, want: sync.ErrInvalidInput},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.plain = c.plain
			w.syncEach("one", "two")
			w.cfg.Source.Parameters = []byte(c.source)
			w.cluster.ResetRequests()
			_, err := w.ledger().Rollback(t.Context(), c.req)
			require.ErrorIs(t, err, c.want)
			assert.Empty(t, w.cluster.Writes())
		})
	}
}

func TestARollbackRendersWithTheEntrysParameters(t *testing.T) {
	w := newWorld(t)
	rendererFor := func(_ context.Context, source autosync.Source) (render.Renderer, error) {
		var shown, secret string
		require.NoError(t, json.Unmarshal(source.Parameters, &shown))
		require.NoError(t, json.Unmarshal(source.Secret, &secret))
		return &repository{commits: []string{setting(shown + "/" + secret)}}, nil
	}
	w.cfg.RendererFor = rendererFor
	for _, secret := range []string{"old", "new"} {
		w.cfg.Source = autosync.Source{Parameters: []byte(`"shown"`), Secret: fmt.Appendf(nil, "%q", secret)}
		w.cfg.Sync.Renderer, _ = rendererFor(t.Context(), w.cfg.Source)
		w.syncByHand(sync.Request{})
	}
	for _, c := range []struct {
		id   int64
		want string
	}{{0, "shown/old"}, {2, "shown/new"}, {3, "shown/old"}} {
		state, err := w.ledger().StartRollback(t.Context(), autosync.RollbackRequest{ID: c.id})
		require.NoError(t, err)
		w.finish(state)
		assert.Equal(t, c.want, w.value(settings))
		assert.Equal(t, c.id != 2, w.history().Hold.Revision == "r1", "today's parameters need no hold")
	}
}

func TestParametersThatAreOnlyWrittenDifferentlyAreTheSame(t *testing.T) {
	w := newWorld(t)
	w.cfg.Source.Parameters = []byte(`{"path": "a<b", "count": 1}`)
	w.syncEach("one", "two")
	w.cfg.Source.Parameters = []byte(`{"count":1,"path":"a<b"}`)
	w.rollback(1)
	assert.Equal(t, "one", w.value(settings))
}

func TestARendererThatIgnoresTheRevisionCannotRollBack(t *testing.T) {
	inWorld(t, autosync.Policy{}, func(t *testing.T, w *world) {
		w.commit(setting("one"))
		w.start()
		w.push(setting("two"))
		w.until(func() bool { return len(w.history().Entries) == 2 })
		w.stop()
		w.cfg.Sync.Renderer = render.Func(func(ctx context.Context, _ render.Request) (render.Result, error) {
			return w.Render(ctx, render.Request{})
		})
		_, err := w.ledger().Rollback(t.Context(), autosync.RollbackRequest{})
		require.ErrorIs(t, err, autosync.ErrNoRevisions)
		assert.Zero(t, w.history().Hold)
	})
}
