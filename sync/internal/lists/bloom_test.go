package lists_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/internal/lists"
)

func TestABloomHasItsItemsAndFewOthers(t *testing.T) {
	const strangers = 20_000
	for count, mostMistakes := range map[int]int{0: 0, 1: 0, 8: 0, 2000: 0, 5000: strangers / 400} {
		items := make([]string, count)
		for i := range items {
			items[i] = fmt.Sprint("item ", i)
		}
		text := lists.NewBloom(items).String()
		assert.Less(t, len(text), 11_000)
		filter, mistakes := lists.ParseBloom(text), 0
		for _, item := range items {
			require.True(t, filter.Has(item))
		}
		for i := range strangers {
			if filter.Has(fmt.Sprint("stranger ", i)) {
				mistakes++
			}
		}
		assert.LessOrEqual(t, mistakes, mostMistakes, "of %d items", count)
	}
}

func TestADamagedBloomIsEmpty(t *testing.T) {
	whole := lists.NewBloom([]string{"a"}).String()
	for _, text := range []string{"", "!", whole[:8], "AA" + whole[2:], "//" + whole[2:]} {
		assert.False(t, lists.ParseBloom(text).Has("a"), text)
	}
}
