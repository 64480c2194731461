package operator_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/internal/testkit/golden"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/operator"
)

func TestEveryStoredFieldOfAStatusIsInAGoldenFile(t *testing.T) {
	for _, status := range golden.Check[operator.Status](t, golden.Read(t, "testdata/v1/status*.json"), sync.State{}, autosync.Memory{}) {
		assert.Equal(t, status, *status.DeepCopy())
	}
}
