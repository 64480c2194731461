package model_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/model"
	"github.com/syncline-io/syncline/internal/model/judge"
)

func TestHistoriesKeepTheRulesWithAnOwner(t *testing.T) {
	t.Parallel()
	count := max(1, *histories/10)
	var exercised []string
	for i := range count {
		report, err := model.Play(t.Context(), model.Fake().Owned(), model.Generate(seedOf(i)))
		require.NoError(t, err, "seed %d:\n%s", seedOf(i), report)
		if len(report.Violations) > 0 {
			t.Errorf("seed %d:\n%s", seedOf(i), report)
		}
		exercised = append(exercised, report.Exercised...)
	}
	if count >= enoughForEachGuard/10 && !*oneTheme {
		require.Subset(t, exercised, []string{judge.RuleOwnerInScope, judge.RuleOutlives, judge.RuleGoesAlong})
	}
}
