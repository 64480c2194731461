package sync_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

var leaseKey = keyIn("coordination.k8s.io", "Lease")("leader")

func lease(holder string, annotations ...string) string {
	return manifest("coordination.k8s.io/v1", "Lease", "leader", annotations, "spec: {holderIdentity: "+holder+"}")
}

func TestALeaseIsCreatedAndThenLeftToItsHolder(t *testing.T) {
	a := newApp(t, lease("nobody"), configMap("c", ""))
	assert.Equal(t, sync.OutOfSync, a.compare().Sync)
	a.sync(prune)
	a.set(leaseKey, "pod-1", "spec", "holderIdentity")

	assert.Equal(t, sync.Synced, a.desire(lease("other"), configMap("c", "")).compare().Sync)
	a.sync(sync.Request{Force: true})
	assert.Empty(t, a.cluster.Writes())

	a.desire(configMap("c", "")).sync(prune)
	assert.False(t, a.exists(leaseKey))
}

func TestALeaseGetsTheProtectionThatItsManifestGains(t *testing.T) {
	a := newApp(t, lease("nobody"), configMap("c", ""))
	a.sync(prune)
	a.desire(lease("other", opts("Prune=false")), configMap("c", "")).sync(prune)
	a.desire(configMap("c", "")).sync(prune)
	assert.Equal(t, "nobody", a.field(leaseKey, "spec", "holderIdentity"))

	a.desire(lease("other"), configMap("c", "")).sync(prune)
	a.desire(configMap("c", "")).sync(prune)
	assert.False(t, a.exists(leaseKey))
}

func TestALeaseThatItsHolderMadeIsNeitherMarkedNorPruned(t *testing.T) {
	a := newApp(t, lease("nobody"), configMap("c", ""))
	a.add(lease("pod-1"))
	a.sync(prune)
	assert.Equal(t, []string{"create c"}, a.writes())
	status, _ := a.compare().Object(leaseKey)
	assert.False(t, status.Unmarked)

	a.desire(configMap("c", "")).sync(prune)
	assert.True(t, a.exists(leaseKey))
}

func TestALeaseThatTheAccountMayNotCreateIsLeftOut(t *testing.T) {
	a := newApp(t, lease("nobody"), configMap("c", ""))
	restore := a.cluster.Forbid(fake.VerbCreate, leaseKey.GroupKind(), "shop")
	assert.Contains(t, a.plan(prune).String(), "left out: the account may not create Leases")
	a.sync(prune)
	require.False(t, a.exists(leaseKey))

	restore()
	a.sync(prune)
	a.cluster.Forbid(fake.VerbCreate, leaseKey.GroupKind(), "shop")
	a.sync(prune)
	assert.True(t, a.exists(leaseKey), "it is still desired")
}

func TestAnOperationWhoseDigestLacksLeasesGoesOn(t *testing.T) {
	a := newApp(t, configMap("c", ""))
	state := a.start(prune)
	a.succeeded(a.desire(configMap("c", ""), lease("nobody")).advance(state))
}
