package model_test

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/model"
	"github.com/syncline-io/syncline/internal/testkit/flaky"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/cache"
)

// A bubble's time stands still, so only further requests end a lag, and a broken watch stays so.
func TestHistoriesKeepTheRulesThroughACacheWithUnreliableWatches(t *testing.T) {
	count := max(1, *histories/10)
	if testing.Short() {
		count = max(1, count/10)
	}
	var faults flaky.Counts
	for seed := *firstSeed; seed < *firstSeed+uint64(count); seed++ {
		synctest.Test(t, func(t *testing.T) {
			var watches *flaky.Cluster
			world := model.Fake().Through(func(c cluster.Cluster) cluster.Cluster {
				watches = flaky.New(c, flaky.Rough(seed))
				cached := cache.New(watches, cache.Options{})
				t.Cleanup(cached.Close)
				return cached
			})
			report, err := model.Play(t.Context(), world, model.Generate(seed))
			require.NoError(t, err, "seed %d:\n%s", seed, report)
			assert.Empty(t, report.Violations, "seed %d:\n%s", seed, report)
			met := watches.Counts()
			faults = flaky.Counts{Lagged: faults.Lagged + met.Lagged, Dropped: faults.Dropped + met.Dropped, Expired: faults.Expired + met.Expired}
		})
	}
	t.Logf("%d histories: %+v", count, faults)
	if count >= enoughForEachGuard/10 {
		assert.Positive(t, min(faults.Lagged, faults.Dropped, faults.Expired))
	}
}
