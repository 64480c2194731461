package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/testkit/flaky"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster/cache"
	"github.com/syncline-io/syncline/sync/cluster/kube"
	"github.com/syncline-io/syncline/sync/render"
)

const (
	appName = "shop"
	// patience is far beyond any operation that makes progress, so that a busy machine fails no run.
	patience = 10 * time.Minute
	// statesPerLoss is how many States are stored for each that is lost.
	statesPerLoss = 20
)

var errInjected = errors.New("injected")

// driver is the engine's caller. It repeats a call only where the manual says that a caller may.
type driver struct {
	t        *testing.T
	scenario scenario
	proxy    *proxy
	config   sync.Config
	// stored is the latest State that was stored, as JSON.
	stored []byte
	// started, if set, is called whenever a State has been stored.
	started func()
	// blind is set if the operation that is being started has warned of a kind that it cannot list.
	blind atomic.Bool
}

func newDriver(t *testing.T, s scenario, p *proxy) *driver {
	d := &driver{t: t, scenario: s, proxy: p}
	d.config = sync.Config{
		App:          sync.App{Name: appName, Namespace: s.namespace, Options: s.options()},
		PollInterval: 500 * time.Millisecond,
		SettleTime:   -1,
		Checkpoint:   d.store,
		OnEvent:      d.onEvent,
	}
	return d
}

func (d *driver) onEvent(event sync.Event) {
	d.proxy.note("event %s: %s", event.Type, event.Message)
	if event.Type == sync.EventWarning && strings.Contains(event.Message, "objects that cannot be listed") {
		d.blind.Store(true)
	}
}

// complete runs an operation to its end as a new process would, and returns an error unless it succeeded.
func (d *driver) complete(op operation) error {
	request := sync.Request{Prune: op == secondSync, Delete: op == deletion, Wait: true}
	state, err := d.run(d.scenario.revision(d.scenario.items, op), request)
	if err == nil && state.Phase != sync.Succeeded {
		return fmt.Errorf("it failed: %w\n%s", state.Err(), d.stored)
	}
	return err
}

// run returns the State in which an operation has ended, or an error if it does not end.
func (d *driver) run(manifests []byte, request sync.Request) (sync.State, error) {
	ctx, cancel := context.WithTimeout(d.t.Context(), patience)
	defer cancel()
	c, err := kube.New(d.proxy.config(), kube.Options{})
	require.NoError(d.t, err)
	d.config.Cluster, d.stored = c, []byte("{}")
	if d.cached() {
		cached := cache.New(flaky.New(c, flaky.Rough(d.scenario.seed)), cache.Options{})
		defer cached.Close()
		d.config.Cluster = cached
	}
	d.config.Renderer = render.Bytes("app.json", manifests)

	call := d.block
	if d.scenario.stepwise {
		call = d.step
	}
	for !d.load().Done() {
		sc, err := sync.NewSyncContext(d.config)
		require.NoError(d.t, err)
		if d.cached() && d.load().ID == "" {
			_, _ = sc.Compare(ctx) // it fills the cache, as a loop's does
		}
		pause, err := call(ctx, sc, request)
		if err != nil {
			d.proxy.note("the call returned: %v", err)
			if d.load().ID == "" && !isUnavailable(err) {
				return sync.State{}, fmt.Errorf("refused for good: %w", err)
			}
			pause = 50 * time.Millisecond
		}
		select {
		case <-ctx.Done():
			return sync.State{}, fmt.Errorf("it does not end: %s", d.stored)
		case <-time.After(pause):
		}
	}
	return d.load(), nil
}

// cached holds for a third of the runs, which read through a cache whose watches lag, drop and expire.
func (d *driver) cached() bool { return d.scenario.seed%3 == 1 }

func (d *driver) block(ctx context.Context, sc *sync.SyncContext, request sync.Request) (pause time.Duration, err error) {
	if state := d.load(); state.ID == "" {
		_, err = sc.Sync(ctx, request)
	} else {
		_, err = sc.Resume(ctx, state)
	}
	return 0, err
}

func (d *driver) step(ctx context.Context, sc *sync.SyncContext, request sync.Request) (pause time.Duration, err error) {
	state := d.load()
	if state.ID == "" {
		if state, err = sc.Start(ctx, request); err == nil {
			_ = d.store(ctx, state) // If that fails, the next pass starts again.
		}
		return 0, err
	}
	result, err := sc.Step(ctx, state)
	return result.RequeueAfter, errors.Join(d.store(ctx, result.State), err)
}

// store fails now and then, like a status that is written to the same server, so that steps are also replayed.
func (d *driver) store(_ context.Context, state sync.State) (err error) {
	// An operation that starts without seeing a kind ends with ErrIncomplete. It has written nothing yet, so begin anew.
	if d.blind.Swap(false) && d.load().ID == "" {
		d.proxy.note("the operation is dropped, because it cannot list a kind")
		return errInjected
	}
	if d.proxy.dice.intN(statesPerLoss) == 0 {
		d.proxy.note("FAULT the State is not stored")
		return errInjected
	}
	d.proxy.note("stored: %s, %s wave %d, %s", state.Phase, state.Cursor.Phase, state.Cursor.Wave, state.Cursor.Activity)
	if d.stored, err = json.Marshal(state); d.started != nil {
		d.started()
	}
	return err
}

func (d *driver) load() (state sync.State) {
	require.NoError(d.t, json.Unmarshal(d.stored, &state))
	return state
}

func isUnavailable(err error) bool {
	return !slices.ContainsFunc(sync.Errors(err), func(e *sync.Error) bool { return e.Code != sync.ErrUnavailable })
}
