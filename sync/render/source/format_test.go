package source

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/testkit/golden"
)

func TestEveryRecordedFieldIsInAGoldenFile(t *testing.T) {
	var blocks [][]byte
	for _, r := range golden.Check[record](t, golden.Read(t, "testdata/v1/record*.json")) {
		for _, spec := range r.Sources {
			if spec.Directory != nil && spec.Directory.Jsonnet != nil {
				blocks = append(blocks, spec.Directory.Jsonnet.Raw)
			}
		}
	}
	golden.Check[jsonnetBlock](t, blocks)
}

func TestRecordedSourcesAreRestoredWholeAndRecordedTheSame(t *testing.T) {
	shown, whole := golden.Read(t, "testdata/v1/record-shown.json")[0], golden.Read(t, "testdata/v1/record-whole.json")[0]
	specs, err := Restore(shown, whole)
	require.NoError(t, err)
	shownAgain, wholeAgain, err := Record(specs)
	require.NoError(t, err)
	assert.JSONEq(t, string(shown), string(shownAgain))
	assert.JSONEq(t, string(whole), string(wholeAgain))
}
