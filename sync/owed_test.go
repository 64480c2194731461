package sync_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync"
)

// owingACleanUp returns an application whose failed sync has left the hook "tidy", which does not run again.
func owingACleanUp(t *testing.T, annotations ...string) *app {
	tidy := job("tidy", "v1", append(annotations, hook("PreSync"), whenChanged, policy("HookSucceeded"))...)
	a := newApp(t, tidy, job("check", "v1", hook("Sync")))
	a.cluster.Fail(jobKey("check"), "broken")
	require.Equal(t, sync.Failed, a.run(prune).Phase)
	return a.desire(tidy, configMap("settings", "1"))
}

func TestThePlanShowsAnOwedCleanUp(t *testing.T) {
	a := owingACleanUp(t)
	assert.Contains(t, a.plannedFor(jobKey("tidy")), "batch/Job shop/tidy, which an earlier operation has left, is deleted by HookSucceeded")
	a.sync(sync.Request{ExpectPlan: a.plan(sync.Request{}).Digest})
	assert.False(t, a.exists(jobKey("tidy")))
	assert.NotContains(t, a.plannedFor(jobKey("tidy")), "deleted")

	a = owingACleanUp(t, "helm.sh/resource-policy: keep")
	assert.NotContains(t, a.plannedFor(jobKey("tidy")), "deleted")
	a.sync(sync.Request{ExpectPlan: a.plan(sync.Request{}).Digest})
	assert.True(t, a.exists(jobKey("tidy")))
}

func TestAnOwedCleanUpThatTheExpectedPlanDidNotShowIsNotMade(t *testing.T) {
	a, key := owingACleanUp(t), jobKey("tidy")
	protect := func(policy string) { a.set(key, policy, "metadata", "annotations", "helm.sh/resource-policy") }
	protect("keep")
	req := sync.Request{ExpectPlan: a.plan(sync.Request{}).Digest}
	sc := a.context()
	state, err := sc.Start(t.Context(), req)
	require.NoError(t, err)

	protect("")
	_, err = sc.Start(t.Context(), req)
	require.ErrorIs(t, err, sync.ErrPlanChanged)
	for steps := 0; !state.Done() && steps < 10; steps++ {
		result, err := sc.Step(t.Context(), state)
		require.NoError(t, err)
		state = result.State
	}
	require.Len(t, state.Failures, 1)
	assert.Equal(t, sync.ErrPlanChanged, state.Failures[0].Code)
	assert.True(t, a.exists(key))
}
