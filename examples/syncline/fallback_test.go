package main

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

var (
	smokeHook = strings.NewReplacer("migrate", "smoke", "PreSync", "PostSync").Replace(migrateHook)
	smokeKey  = cluster.Key{Group: "batch", Kind: "Job", Namespace: "shop", Name: "smoke"}
)

func TestASyncThatFailsIsRolledBackAndStillFails(t *testing.T) {
	repo, x := gittest.New(t), newTool(t)
	from := " --repo " + repo.URL()
	good := repo.Commit(map[string]string{"a.yaml": coloured("a", "red")})
	x.must(0, "sync"+from) // it does not wait, so its health is found out later
	bad := repo.Commit(map[string]string{"a.yaml": smokeHook + coloured("a", "blue")})
	x.fake.Fail(smokeKey, "the shop is down")

	var doc struct {
		State    sync.State
		Rollback struct {
			State     sync.State
			HistoryID int
		}
	}
	require.NoError(t, json.Unmarshal([]byte(x.must(1, "sync -o json --rollback-on-failure"+from).stdout), &doc))
	assert.Equal(t, "red", x.colour("a"))
	assert.Equal(t, []sync.Phase{sync.Failed, sync.Succeeded}, []sync.Phase{doc.State.Phase, doc.Rollback.State.Phase})
	assert.Equal(t, 2, doc.Rollback.HistoryID)
	assert.Regexp(t, good+` +yes .*\n.*rollback to 1.*\nLast failure: the sync of revision `+bad+`.*the shop is down.*\nHeld .*`+bad, x.must(0, "history").stdout)

	repo.Commit(map[string]string{"a.yaml": migrateHook + smokeHook + coloured("a", "green")})
	assert.Regexp(t, "warning: not rolled back, because the PreSync hook .* may have migrated data", x.must(1, "sync --rollback-on-failure"+from).stderr)
	assert.Equal(t, "green", x.colour("a"))
}

// An interrupted sync whose state file is lost has recorded no end, just like one that was killed.
func TestASyncIsNotRolledBackPastTheMigrationOfOneThatNeverEnded(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(map[string]string{"old/a.yaml": coloured("a", "red"), "new/a.yaml": migrateHook + coloured("a", "blue")})
	for name, tt := range map[string]struct {
		resumed bool
		want    string
	}{
		"the next sync is another operation": {false, "may have migrated data"},
		"it is resumed, and its hook fails":  {true, "would change nothing"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				x := newTool(t)
				x.must(0, "sync old --wait --repo "+repo.URL())
				x.fake.Hold(migrateKey)
				command, state := "sync new --wait --rollback-on-failure --repo "+repo.URL(), " --state "+filepath.Join(t.TempDir(), "state")
				x.signalled().must(1, command+state)
				x.fake.Fail(migrateKey, "the column exists")
				assert.Contains(t, x.must(1, command+choose("", state, tt.resumed)).stderr, tt.want)
			})
		})
	}
}

func TestRollbackOnFailureWaitsForTheLastWaveUnlessToldNotTo(t *testing.T) {
	repo := gittest.New(t)
	job := strings.Replace(smokeHook, "argocd.argoproj.io/hook", "example.com/phase", 1)
	repo.Commit(map[string]string{"old/a.yaml": coloured("a", "red"), "new/a.yaml": job + coloured("a", "blue")})
	x, from := newTool(t), " --rollback-on-failure --repo "+repo.URL()
	x.must(0, "sync old"+from)
	assert.Contains(t, x.must(0, "history").stdout, " yes ")
	x.fake.Fail(smokeKey, "the shop is down")
	x.must(1, "sync new"+from)
	assert.Equal(t, "red", x.colour("a"))
	x.must(0, "sync new --wait=false"+from)
	assert.Equal(t, "blue", x.colour("a"))
}

func TestOtherParametersOfTheSameRevisionAreRolledBack(t *testing.T) {
	repo, x := gittest.New(t), newTool(t)
	repo.Commit(map[string]string{"old/a.yaml": coloured("a", "red"), "new/a.yaml": smokeHook + coloured("a", "blue")})
	x.fake.Fail(smokeKey, "the shop is down")
	x.must(0, "sync old --wait --repo "+repo.URL())
	assert.Contains(t, x.must(1, "sync new --rollback-on-failure --repo "+repo.URL()).stdout, "Rolled back to revision")
	assert.Equal(t, "red", x.colour("a"))
}

func TestTheSameCommandResumesARollbackOnFailure(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(map[string]string{"old/a.yaml": migrateHook + coloured("a", "red"), "new/a.yaml": smokeHook + coloured("a", "blue")})
	synctest.Test(t, func(t *testing.T) {
		x := newTool(t)
		x.must(0, "sync old --repo "+repo.URL())
		x.fake.Fail(smokeKey, "the shop is down")
		x.fake.Hold(migrateKey)
		command := "sync new --rollback-on-failure --repo " + repo.URL() + " --state " + filepath.Join(t.TempDir(), "state")
		x.signalled().must(1, command)
		assert.Equal(t, "blue", x.colour("a"))
		x.fake.Release(migrateKey)
		assert.Contains(t, x.must(1, command).stderr, "the shop is down")
		assert.Equal(t, "red", x.colour("a"))
		assert.Equal(t, 1, x.entries()[1].RollbackTo)
	})
}

func TestRollbackOnFailureSaysWhereItCannotWork(t *testing.T) {
	x := newTool(t)
	assert.Contains(t, x.expect(0, configMap("a"), "sync --rollback-on-failure").stderr, "has no revisions")
	for _, commandLine := range []string{"sync --dry-run", "sync --resource configmap/a", "delete", "run --retry-limit -1"} {
		assert.Regexp(t, "rollback-on-failure|rollbackOnFailure", x.expect(2, configMap("a"), commandLine+" --rollback-on-failure").stderr)
	}
}
