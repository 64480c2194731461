package judge_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/model/judge"
	"github.com/syncline-io/syncline/sync/cluster"
)

// patching is a sync that succeeds with one patch, which turns live into stored.
func patching(manifest, live, stored *judge.Object) judge.Operation {
	return judge.Operation{
		App: "shop", Namespace: "shop", Ending: judge.Succeeded, Manifests: []*judge.Object{manifest},
		Before: []*judge.Object{live}, After: []*judge.Object{stored},
		Writes: []judge.Write{{Verb: judge.Patch, Key: cluster.KeyOf(live), Live: live, Stored: stored}},
	}
}

// after gives an operation the past of an application whose first sync was the earlier one.
func after(earlier, op judge.Operation) judge.Operation {
	earlier.Writes = append(earlier.Writes, judge.Write{Verb: judge.Create, Key: earlier.Inventory()})
	op.Past = earlier.Then()
	return op
}

// running is a sync in which a PreSync hook runs and succeeds.
func running(annotations []string, options ...string) judge.Operation {
	started := ours("Job", append([]string{"syncline.io/operation", "id/PreSync"}, annotations...)...)
	op := patching(object("Job", annotations...), ours("Job", annotations...), started)
	op.Options, op.SucceededRuns = options, []judge.HookRun{{Key: cluster.KeyOf(started), Phase: "PreSync"}}
	return op
}

func TestJudgeOfOptionsAndPast(t *testing.T) {
	const options, once = judge.SyncOptions, "CreateOnly=true"
	createdOnce := object("Secret", options, once+",Prune=false")
	whenChanged := []string{judge.Hook, "PreSync", judge.HookWhen, "changed"}
	install, upgrade := running([]string{judge.HelmHook, "pre-install"}, "HelmHooks=helm"), running([]string{judge.HelmHook, "pre-upgrade"}, "HelmHooks=helm")
	early := patching(object("Secret"), ours("Secret"), ours("Secret"))
	early.Awaited = &judge.Awaited{App: "database"}

	for name, c := range map[string]struct {
		op judge.Operation
		// broken is a part of the first rule that is broken, or empty.
		broken string
	}{
		"protections that follow":   {patching(createdOnce, ours("Secret", options, once), ours("Secret", options, once+",Prune=false")), ""},
		"protections that lag":      {patching(createdOnce, ours("Secret", options, once), ours("Secret", options, once)), "follow its manifest"},
		"an update of what is kept": {patching(createdOnce, ours("Secret"), ours("Secret", "note", "new")), "keeps its content"},
		"marks on another's":        {patching(createdOnce, object("Secret"), ours("Secret")), "someone else's object"},
		"a takeover of the unowned": {patching(object("Secret", options, "TakeOver=unowned"), object("Secret"), ours("Secret")), ""},
		"a forbidden takeover":      {patching(object("Secret", options, "TakeOver=never"), object("Secret"), ours("Secret")), "TakeOver refuses"},

		"a hook that has changed":     {after(running(whenChanged), running(append([]string{"note", "new"}, whenChanged...))), ""},
		"a hook that has not changed": {after(running(whenChanged), running(whenChanged)), "has not changed"},
		"an install, then an upgrade": {after(install, upgrade), ""},
		"an install hook twice":       {after(install, install), "does not run in an upgrade"},
		"an upgrade hook at first":    {upgrade, "does not run in an upgrade"},
		"a write before a dependency": {early, "nothing is written until"},
	} {
		t.Run(name, func(t *testing.T) {
			violations := judge.Judge(&c.op).Violations
			if c.broken == "" {
				require.Empty(t, violations)
				return
			}
			require.NotEmpty(t, violations)
			assert.Contains(t, violations[0].Rule, c.broken)
		})
	}
}
