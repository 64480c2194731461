package catalog

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestIndexIsSortedAndNamesEachGroupOnce(t *testing.T) {
	for i := 1; i < len(index); i++ {
		assert.Less(t, index[i-1].group, index[i].group)
	}
}

func TestEveryEntryHasKindsAndARule(t *testing.T) {
	for _, row := range index {
		entries := row.entries()
		assert.NotEmpty(t, entries, row.group)
		for _, e := range entries {
			assert.NotEmpty(t, e.kinds, row.group)
			assert.NotNil(t, e.rule, "%s: %v", row.group, e.kinds)
		}
	}
}
