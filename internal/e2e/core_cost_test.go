package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/sync"
)

func TestManyWavesArePrunedInOrder(t *testing.T) {
	t.Parallel()
	const waves = 40
	stays := coreConfigMap("stays", 0, "x")
	manifests, names := []string{stays}, []string{}
	for wave := range waves {
		names = append(names, fmt.Sprint("c", wave))
		manifests = append(manifests, coreConfigMap(names[wave], wave, "x"))
	}
	a := newApp(t, manifests...)
	a.sync(sync.Request{})

	a.setManifests(stays)
	result := a.sync(sync.Request{Prune: true, Wait: true})
	slices.Reverse(names)
	assert.Equal(t, names, coreNamesDone(result, sync.ActionDelete))
	assert.False(t, a.exists(a.key("ConfigMap", "c0")))
	a.requireSettled()
}

func TestAWideObjectIsAppliedServerSideAsItIsPredicted(t *testing.T) {
	t.Parallel()
	keys := func(from, to int, value string) string {
		var entries []string
		for i := from; i < to; i++ {
			entries = append(entries, fmt.Sprintf("k%d: %s", i, value))
		}
		return coreObject("v1 ConfigMap", "wide", "data: {"+strings.Join(entries, ", ")+"}")
	}
	a := newApp(t, keys(0, 300, "old"))
	a.setOptions("ServerSideApply=true")
	a.sync(sync.Request{})
	a.kubectl(keys(0, 10, "old"), "apply", "--server-side", "--field-manager=them", "--filename=-")

	wide := a.key("ConfigMap", "wide")
	a.setManifests(keys(100, 400, "new"))
	assert.Len(t, coreChangedPaths(coreStatusOf(t, a.compare(), wide)), 390, "the keys that another manager shares stay")
	a.sync(sync.Request{})
	assert.Len(t, a.field(wide, "data"), 310)
	a.requireSettled()
}
