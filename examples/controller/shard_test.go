package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func Example_leases() {
	one, _ := parseShard("tier=web,zone=a")
	same, _ := parseShard("zone=a, tier=web")
	other, _ := parseShard("tier=web,zone=b")
	fmt.Println(one.lease == same.lease, one.lease == other.lease)
	// Output: true false
}

func TestMovingToAnotherShardUnderAnOperation(t *testing.T) {
	for name, handOver := range map[string]func(*world){
		"the old shard lets go": func(w *world) {
			w.restart(shardLabel + "=a")
			w.settle()
			w.restart(shardLabel + "=b")
		},
		"the old shard is dead": func(w *world) { w.clock.Step(longestStep + time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, hook("migrate", "PreSync"), configMap("one", ""))
			runs := w.countCreations(migrate)
			w.cluster.Hold(migrate)
			w.moveTo("a")
			w.restart(shardLabel + "=a")
			w.settle()

			w.moveTo("b")
			w.cluster.Release(migrate)
			w.restart(shardLabel + "=b")
			assert.Equal(t, handoverPoll, w.settle())
			assert.Nil(t, w.cluster.Object(config), "the new shard stepped before the handover")

			handOver(w)
			w.settle()
			w.requireReady(reasonReady)
			assert.Equal(t, 1, *runs)
		})
	}
}

func TestAGitAppThatLeavesTheShardIsLetGo(t *testing.T) {
	w := newWorld(t, configMap("one", ""))
	w.restart("!" + shardLabel)
	w.settle()
	require.NotEmpty(t, w.series())
	w.moveTo("b")
	w.delete()
	assert.Zero(t, w.settle())
	assert.Equal(t, []string{finalizer}, w.app().Finalizers)
	assert.NotNil(t, w.cluster.Object(config))
	w.requireForgotten()
	assert.Empty(t, w.series())
}
