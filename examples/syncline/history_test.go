package main

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

type printedEntry struct {
	ID, RollbackTo int
	Revision       string
	Automated      bool
}

func (x *tool) entries() []printedEntry {
	x.t.Helper()
	var doc struct{ Entries []printedEntry }
	require.NoError(x.t, json.Unmarshal([]byte(x.must(0, "history -o json").stdout), &doc))
	return doc.Entries
}

func TestOnlyWholeSyncsThatSucceedEnterTheHistory(t *testing.T) {
	x := newTool(t).withVariables(map[string]string{"USER": "ada"})
	assert.Contains(t, x.must(0, "history").stderr, "has no history")
	x.expect(0, configMap("a"), "sync")
	x.expect(0, configMap("b"), "sync --dry-run")
	x.expect(0, configMap("b"), "sync --resource configmap/b")
	x.fake.Fail(migrateKey, "broken")
	x.expect(1, migrateHook, "sync")
	assert.Equal(t, []printedEntry{{ID: 1}}, x.entries())
	assert.Regexp(t, `\n1 +\S+Z +- +- +ada\nLast failure: the sync at \S+Z: hook: .*broken.*\n$`, x.must(0, "history").stdout)
	assert.Contains(t, x.must(2, "rollback 1").stderr, "error: history: entry 1: the source has no revisions")
	assert.Contains(t, x.must(2, "rollback 7").stderr, "no such entry")
}

func TestAFailureToRecordIsAWarning(t *testing.T) {
	repo, x := gittest.New(t), newTool(t)
	repo.Commit(map[string]string{"a.yaml": coloured("a", "red")})
	x.must(0, "sync --repo "+repo.URL())
	repo.Commit(map[string]string{"a.yaml": coloured("a", "blue")})
	for commandLine, colour := range map[string]string{"sync --repo " + repo.URL(): "blue", "rollback 1": "red"} {
		x.edit(configMapKey("a"), "painter", "grey", "data", "colour")
		remove := x.fake.Intercept(func(r fake.Request) error {
			if strings.Contains(r.Key.Name, "history") && r.Verb != fake.VerbGet && x.colour("a") != "grey" {
				return apierrors.NewForbidden(schema.GroupResource{Resource: "configmaps"}, r.Key.Name, errors.New("no role"))
			}
			return nil
		})
		doc := x.must(0, commandLine+" -o json").document(t)
		remove()
		assert.Equal(t, colour, x.colour("a"))
		require.Len(t, doc.Warnings, 1)
		assert.Contains(t, doc.Warnings[0].Message, "the history lacks this operation")
	}
}

func TestRollbackRestoresRevisionAndParametersAndAsksAsSyncDoes(t *testing.T) {
	repo, x := gittest.New(t), newTool(t)
	first := repo.Commit(overlays)
	from := " prod --repo " + repo.URL()
	x.must(0, "sync --common-annotation note=old"+from)
	second := repo.Commit(map[string]string{
		"base/web.yaml": web(2), "prod/kustomization.yaml": "resources: [../base, a.yaml]", "prod/a.yaml": configMap("a", "sync-options: Prune=confirm"),
	})
	x.must(0, "sync --common-annotation note=new"+from)
	broken := repo.Commit(map[string]string{"prod/kustomization.yaml": "resources: ["})

	x.fake.ResetRequests()
	assert.Contains(t, x.must(0, "rollback 1 --dry-run --prune --confirm").stdout, "dry run: 1 updated, 1 deleted")
	assert.Empty(t, x.fake.Writes())
	assert.Contains(t, x.must(1, "rollback 1 --prune").stderr, "--confirm")
	require.NotNil(t, x.fake.Object(configMapKey("a")))

	x.must(0, "rollback 1 --prune --confirm")
	assert.Nil(t, x.fake.Object(configMapKey("a")))
	x.must(0, "diff --common-annotation note=old --revision "+first+from)
	assert.Equal(t, []printedEntry{{ID: 1, Revision: first}, {ID: 2, Revision: second}, {ID: 3, Revision: first, RollbackTo: 1}}, x.entries())
	assert.Contains(t, x.must(0, "history").stdout, "until a revision other than "+broken)
}

func TestSecretParametersAreRestoredAndNeverShown(t *testing.T) {
	needs(t, "helm")
	repo, x := gittest.New(t), newTool(t)
	repo.Commit(merged(chart, map[string]string{"chart/templates/a.yaml": secret("{{ .Values.password }}")}))
	from := " chart -v --repo " + repo.URL()
	var shown strings.Builder
	for _, step := range []struct {
		code        int
		commandLine string
	}{
		{0, "sync --set password=hunter2-old" + from},
		{0, "sync -o json --inline-values " + ruleFile(t, "password: hunter2-new") + from},
		{1, "diff --set password=hunter2-old" + from},
		{0, "rollback 1 -v -o json"},
		{0, "diff --set password=hunter2-old" + from},
		{0, "history"},
		{0, "history -o json"},
	} {
		got := x.must(step.code, step.commandLine)
		shown.WriteString(got.stdout + got.stderr)
	}
	assert.NotContains(t, shown.String(), "hunter2")
}

func TestRollbackObeysTheProjectsRepositories(t *testing.T) {
	old, current, x := gittest.New(t), gittest.New(t), newTool(t)
	old.Commit(map[string]string{"a.yaml": coloured("a", "red")})
	current.Commit(map[string]string{"a.yaml": coloured("a", "blue")})
	x.must(0, "sync --repo "+old.URL())
	x.must(0, "sync --repo "+current.URL())
	narrow := documentFlags(t, "", strings.Replace(project(anywhere), "'*'", "'"+current.URL()+"'", 1))
	assert.Equal(t, []sync.Code{sync.ErrNotPermitted}, x.must(1, "rollback 1 -o json"+narrow).document(t).codes())
	assert.Equal(t, "blue", x.colour("a"))
	x.must(0, "rollback 2"+narrow)

	onlyOld := documentFlags(t, "", strings.Replace(project(anywhere), "'*'", "'"+old.URL()+"'", 1))
	for _, entry := range []string{"1", "2"} { // Either would ask the current repository for its latest revision.
		assert.Equal(t, []sync.Code{sync.ErrNotPermitted}, x.must(1, "rollback -o json "+entry+onlyOld).document(t).codes())
	}
}

func TestAPausedRollbackIsResumedWithItsOwnParameters(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(map[string]string{"old/a.yaml": migrateHook + coloured("a", "red"), "new/a.yaml": coloured("a", "blue")})
	synctest.Test(t, func(t *testing.T) {
		x, state := newTool(t), " --state "+filepath.Join(t.TempDir(), "state")
		x.must(0, "sync old --repo "+repo.URL())
		x.must(0, "sync new --repo "+repo.URL())
		x.must(2, "rollback 1 --state "+filepath.Join(t.TempDir(), "missing", "state"))
		assert.NotContains(t, x.must(0, "history").stdout, "Held")

		x.fake.Hold(migrateKey)
		x.signalled().must(1, "rollback 1"+state)
		assert.Contains(t, x.must(2, "sync new --repo "+repo.URL()+state).stderr, "unfinished rollback")
		assert.Contains(t, x.must(2, "rollback 2"+state).stderr, "rollback to 1, not to 2")
		x.fake.Release(migrateKey)
		doc := x.must(0, "rollback 1 -o json"+state).document(t)
		assert.True(t, doc.Resumed)
		assert.Empty(t, doc.Warnings)
		assert.Equal(t, "red", x.colour("a"))
		assert.Equal(t, 1, x.entries()[2].RollbackTo)
	})
}
