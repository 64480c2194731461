package e2e

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/sync/errgroup"

	"github.com/syncline-io/syncline/internal/model"
)

var (
	modelHistories = flag.Uint64("histories", model.Themes(), "the number of the model's histories to play")
	modelSeed      = flag.Uint64("seed", 1, "the seed of the first of the model's histories")
)

// The histories mostly wait for controllers, so many run at once whatever the number of processors.
func TestModelHistoriesKeepTheRules(t *testing.T) {
	t.Parallel()
	reports := make([]model.Report, *modelHistories)
	var group errgroup.Group
	group.SetLimit(20)
	for i := range reports {
		seed, world := *modelSeed+uint64(i), model.Real(plane.Cluster(), plane.Namespace(t))
		group.Go(func() (err error) {
			reports[i], err = model.Play(t.Context(), world, model.Generate(seed))
			assert.NoError(t, err, "seed %d:\n%s", seed, reports[i])
			assert.Zero(t, len(reports[i].Violations), "seed %d:\n%s", seed, reports[i])
			return nil
		})
	}
	assert.NoError(t, group.Wait())

	exercised := map[string]int{}
	for _, report := range reports {
		for _, rule := range report.Exercised {
			exercised[rule]++
		}
	}
	for _, rule := range model.Rules() {
		if exercised[rule] > 0 {
			t.Logf("%6d %s", exercised[rule], rule)
		}
	}
	if *modelHistories >= model.Themes() {
		for _, ground := range []string{"a prune", "the application's deletion", "the clean-up after a success"} {
			assert.Positive(t, exercised[ground], "never exercised: %s", ground)
		}
	}
}
