package main

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/internal/gittest"
)

func TestFieldsAddedByHandShowWhenVerbose(t *testing.T) {
	x := newTool(t)
	x.expect(0, configMap("a"), "sync")
	x.edit(configMapKey("a"), "kubectl-edit", "large", "data", "size")
	for _, verb := range []string{"diff", "status", "plan"} {
		assert.NotContains(t, x.expect(0, configMap("a"), verb).stdout, "size")
		assert.Regexp(t, `added by hand: /data/size: "large"\n +written by kubectl-edit`, x.expect(0, configMap("a"), verb+" -v").stdout)
		assert.Contains(t, x.expect(0, configMap("a"), verb+" -o json").stdout, `"manual": [`)
		assert.Contains(t, x.expect(1, configMap("a"), verb+" --option RevertManualChanges=true").stdout, `/data/size: "large" -> (none)`)
	}
}

func TestSelfHealRevertsManualChanges(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(map[string]string{"a.yaml": configMap("a", "sync-options: RevertManualChanges=true")})
	synctest.Test(t, func(t *testing.T) {
		x := newTool(t)
		loop := x.start("--self-heal --repo " + repo.URL())
		pass(time.Minute)
		x.edit(configMapKey("a"), "kubectl-edit", "large", "data", "size")
		pass(time.Minute)
		loop.stop()
		assert.NotContains(t, x.fake.Object(configMapKey("a")).Object["data"], "size")
	})
}
