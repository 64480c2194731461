package model_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/syncline-io/syncline/internal/model"
)

var (
	histories = flag.Int("histories", enoughForEachGuard, "the number of histories to play; a tenth of that with -short")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first history")
	oneTheme  = flag.Bool("one-theme", false, "play only histories that have the theme of the first")
)

func stride() uint64 {
	if *oneTheme {
		return model.Themes()
	}
	return 1
}

func seedOf(i int) uint64 { return *firstSeed + uint64(i)*stride() }

// The more histories are played, the more is asked of what they exercise.
const (
	enoughForEachGuard         = 400
	enoughForEachGuardOnGround = 10000
)

func TestHistoriesKeepTheRulesAndThePlan(t *testing.T) {
	reports := make([]model.Report, *histories)
	if testing.Short() {
		reports = reports[:max(1, len(reports)/10)]
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range reports {
		group.Go(func() error {
			seed := seedOf(i)
			report, err := model.Play(t.Context(), model.Fake(), model.Generate(seed))
			if err != nil {
				return fmt.Errorf("seed %d: %w\n%s", seed, err, report)
			}
			reports[i] = report
			return nil
		})
	}
	require.NoError(t, group.Wait())
	if len(reports) == 1 {
		t.Logf("seed %d:\n%s", *firstSeed, reports[0])
	}
	reportViolations(t, reports)
	checkExercise(t, reports)
}

// reportViolations shows each broken rule once, by the shortest history that can be made of its first seed.
func reportViolations(t *testing.T, reports []model.Report) {
	broken := map[string][]uint64{}
	for i, report := range reports {
		if len(report.Violations) > 0 {
			rule := report.Violations[0].Rule
			broken[rule] = append(broken[rule], seedOf(i))
		}
	}
	for _, rule := range slices.Sorted(maps.Keys(broken)) {
		seeds := broken[rule]
		report, shrunk := model.Shrink(t.Context(), model.Generate(seeds[0]), rule)
		if !shrunk {
			report = reports[(seeds[0]-*firstSeed)/stride()]
		}
		t.Errorf("%d histories break a rule, those of the seeds %v first. To play one again, pass -seed=%d -histories=1. In short:\n%s",
			len(seeds), seeds[:min(5, len(seeds))], seeds[0], report)
	}
}

func checkExercise(t *testing.T, reports []model.Report) {
	// A guard has a rule for each ground that it stops, such as "a prune is stopped by Helm's keep".
	guardOf := func(rule string) string {
		_, guard, _ := strings.Cut(rule, " is stopped ")
		return cmp.Or(guard, rule)
	}
	// A history ends at its first violation, and then exercises less.
	cutShort := t.Failed()
	byRule, byGuard := map[string]int{}, map[string]int{}
	for _, report := range reports {
		for _, rule := range report.Exercised {
			byRule[rule]++
			byGuard[guardOf(rule)]++
		}
	}
	for _, rule := range model.Rules() {
		if testing.Verbose() {
			t.Logf("%6d %s", byRule[rule], rule)
		}
		switch {
		case cutShort || *oneTheme:
		case len(reports) >= enoughForEachGuardOnGround:
			assert.Positive(t, byRule[rule], "never exercised: %s", rule)
		case len(reports) >= enoughForEachGuard:
			assert.Positive(t, byGuard[guardOf(rule)], "never exercised: %s", rule)
		}
	}
}

func TestASeedAlwaysGivesTheSameHistory(t *testing.T) {
	for seed := range model.Themes() {
		assert.Equal(t, model.Generate(seed), model.Generate(seed))
	}
}

func ExamplePlay() {
	report, err := model.Play(context.Background(), model.Fake(), model.Generate(1))
	fmt.Println(report.Violations, err)
	// Output: [] <nil>
}
