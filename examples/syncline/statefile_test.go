package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/testkit/golden"
	"github.com/syncline-io/syncline/sync"
)

// The pattern leaves out state-file.json, in which a star stands for each value that differs between runs.
func TestAStoredStateFileOpensWholeAndIsWrittenTheSame(t *testing.T) {
	documents := golden.Read(t, "testdata/state-file-*.json")
	golden.Check[stateDocument](t, documents, sync.State{})
	for _, document := range documents {
		file := newStateFile(filepath.Join(t.TempDir(), "state.json"))
		require.NoError(t, os.WriteFile(file.path, document, 0o600))
		state, err := file.load()
		require.NoError(t, err)
		require.NoError(t, os.Remove(file.path))
		require.NoError(t, file.store(t.Context(), state))
		assert.JSONEq(t, string(document), readFile(t, file.path))
	}
}
