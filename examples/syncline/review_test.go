package main

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func planDigest(t *testing.T, x *tool, manifests, flags string) string {
	t.Helper()
	var plan struct{ Digest string }
	require.NoError(t, json.Unmarshal([]byte(x.expect(1, manifests, "plan -o json"+flags).stdout), &plan))
	require.NotEmpty(t, plan.Digest)
	return plan.Digest
}

func TestSyncExpectsAPlan(t *testing.T) {
	x := newTool(t)
	digest := planDigest(t, x, web(1), "")
	assert.Contains(t, x.expect(1, web(1), "plan").stderr, "--expect-plan: "+digest+"\n")

	assert.Contains(t, x.expect(1, web(2), "sync -o json --expect-plan "+digest).stdout, `"code": "PlanChanged"`)
	for _, commandLine := range []string{"sync --expect-plan=", "sync --expect-plan null", "run --expect-plan " + digest, "delete --expect-plan " + digest} {
		assert.Regexp(t, "expect(-|ed )plan", x.expect(2, web(1), commandLine).stderr)
	}
	assert.NotContains(t, x.expect(0, web(1), "sync -o json --expect-plan "+digest).stdout, `"review"`)
}

func TestAStoredOperationIsNotResumedUnderAnotherPlan(t *testing.T) {
	x, state := newTool(t), " --state "+filepath.Join(t.TempDir(), "state.json")
	x.expect(0, configMap("a")+configMap("old", "sync-options: Prune=confirm"), "sync")
	flags := " --prune --expect-plan " + planDigest(t, x, configMap("a"), " --prune")
	other := " --prune --expect-plan " + planDigest(t, x, configMap("a"), "")
	assert.Contains(t, x.expect(1, configMap("a"), "sync"+flags+state).stderr, "--confirm")
	assert.Contains(t, x.expect(2, configMap("a"), "sync --confirm"+other+state).stderr, "did not begin with this --expect-plan")
	x.expect(0, configMap("a"), "sync --confirm"+flags+state)
}
