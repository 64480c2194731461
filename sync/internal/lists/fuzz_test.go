package lists_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/internal/lists"
)

func FuzzAStoredBloomKeepsItsItems(f *testing.F) {
	f.Add("a,b,,c")
	f.Add(lists.NewBloom([]string{"a"}).String())
	f.Fuzz(func(t *testing.T, text string) {
		items := strings.Split(text, ",")
		stored, damaged := lists.ParseBloom(lists.NewBloom(items).String()), lists.ParseBloom(text)
		rewritten := lists.ParseBloom(damaged.String())
		for _, item := range items {
			require.True(t, stored.Has(item))
			require.Equal(t, damaged.Has(item), rewritten.Has(item))
		}
	})
}
