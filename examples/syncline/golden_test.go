package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
)

var update = flag.Bool("update", false, "rewrite testdata; what it held before may only grow")

// unstable matches the values that are not frozen: wording, and what is random.
var unstable = regexp.MustCompile(`"(message|reason|hint|unified|id|syncID|uid|uids|digest|revision|repoURL)": ?"(?:[^"\\]|\\.)+"`)

func assertGolden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	got = unstable.ReplaceAllString(got, `"$1": "*"`)
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(got), 0o600))
	}
	assert.Equal(t, strings.ReplaceAll(readFile(t, path), "\r\n", "\n"), got, "%s is frozen; after an addition, run the test with -update", path)
}

// withoutPlanDigest leaves out a field that is newer than the golden files.
func withoutPlanDigest(document string) string {
	return regexp.MustCompile(`(?m)^  "digest": "1-.*\n`).ReplaceAllString(document, "")
}

func TestVerbsAndFlagsAreFrozen(t *testing.T) {
	var listing strings.Builder
	root := newCommand(&flags{}, nil)
	for _, command := range root.Commands() {
		if command.Name() != "list" { // It is newer than the golden file.
			fmt.Fprintln(&listing, strings.Replace(command.Use, "status [PATH]", "status PATH", 1)) // PATH has become optional.
		}
	}
	var added strings.Builder
	later := []string{"add-option", "all", "all-namespaces", "clusters", "metrics-listen", "fetch-dependencies", "lookup", "plain-http", "preempt", "registry-config", "repo-token-for"}
	root.PersistentFlags().VisitAll(func(f *pflag.Flag) {
		into := choose(&listing, &added, slices.Contains(later, f.Name))
		fmt.Fprintf(into, "--%s%s %s %q\n", f.Name, choose("", " -"+f.Shorthand, f.Shorthand != ""), f.Value.Type(), f.DefValue)
	})
	assertGolden(t, "flags.txt", listing.String())
	assert.Equal(t, `--add-option stringArray "[]"
--all bool "false"
--all-namespaces -A bool "false"
--clusters string ""
--fetch-dependencies bool "true"
--lookup bool "false"
--metrics-listen string ""
--plain-http stringSlice "[]"
--preempt bool "false"
--registry-config string ""
--repo-token-for string ""
`, added.String())
}

// drifted has an application whose web was scaled and given a hidden change by hand, and which no longer desires two objects.
func drifted(t *testing.T) (x *tool, flags string) {
	x = newTool(t)
	x.expect(0, web(1)+configMap("a")+configMap("old", "sync-options: Prune=confirm")+configMap("stays", "sync-options: Prune=false"), "sync")
	x.edit(webKey, "scheduler", int64(0), "spec", "replicas")
	x.edit(configMapKey("a"), "painter", "blue", "data", "colour")
	return x, " -o json --ignore " + ruleFile(t, "- {kind: ConfigMap, jsonPointers: [/data]}")
}

func TestJSONOfVerbsThatReadIsFrozen(t *testing.T) {
	desired := migrateHook + web(1) + configMap("a", "sync-options: Bogus=true")
	for _, tt := range []struct {
		file, commandLine string
		code              int
	}{
		{"status.json", "status", 1},
		{"status.json", "diff", 1},
		{"wait.json", "wait --timeout 1m", 1},
		{"plan.json", "plan", 1},
		{"plan-prune.json", "plan --prune --option Prune=true", 1},
		{"manifests.json", "manifests --resource configmap/a", 0},
		{"error.json", "plan --resource web", 2},
	} {
		t.Run(tt.commandLine, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				x, flags := drifted(t)
				assertGolden(t, tt.file, withoutPlanDigest(x.expect(tt.code, desired, tt.commandLine+flags).stdout))
			})
		})
	}
}

func TestJSONOfVerbsWithoutAClusterIsFrozen(t *testing.T) {
	x := withoutCluster(t)
	assertGolden(t, "health.json", x.run(lostClaim+"\n"+configMap("a"), "health - -o json").stdout)
	assertGolden(t, "windows.json", x.run("", "windows --app shop -o json --at 2026-01-05T20:00:00Z"+nightly(t, "manualSync: true")).stdout)
}

func TestJSONOfOperationsIsFrozen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x, flags := drifted(t)
		path := filepath.Join(t.TempDir(), "state.json")
		flags += " --state " + path
		assertGolden(t, "sync-held.json", x.expect(1, migrateHook+web(1), "sync --prune --timeout 1h --wave-timeout 1m"+flags).stdout)
		addedLater := regexp.MustCompile(`  "turn": \{[^}]*\},\n`)
		assertGolden(t, "state-file.json", addedLater.ReplaceAllString(readFile(t, path), ""))
		assert.True(t, storedState(t, path).Turn.Begun)
		assertGolden(t, "terminate.json", x.expect(0, migrateHook+web(1), "terminate"+flags).stdout)
		assertGolden(t, "sync.json", x.expect(0, migrateHook+web(1), "sync --prune --confirm --wait"+flags).stdout)
		assertGolden(t, "delete.json", x.expect(0, web(1), "delete"+flags).stdout)
	})
}

func TestJSONOfHistoryAndRollbackIsFrozen(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(overlays)
	synctest.Test(t, func(t *testing.T) {
		x, from := newTool(t).withVariables(map[string]string{"USER": "ada"}), " prod --revision main --repo "+repo.URL()
		assertGolden(t, "plan-revision.json", withoutPlanDigest(x.must(1, "plan -o json"+from).stdout))
		x.must(0, "sync --automated --image web:2"+from)
		assertGolden(t, "status-revision.json", x.must(0, "status -o json --image web:2"+from).stdout)
		repo.Commit(map[string]string{"base/web.yaml": web(2)})
		x.must(0, "sync"+from)
		assertGolden(t, "rollback.json", x.must(0, "rollback 1 -o json").stdout)
		assertGolden(t, "history.json", x.must(0, "history -o json").stdout)
	})
}

// The order of the loop's lines is not frozen, so the file has the last line of each type.
func TestJSONOfRunIsFrozen(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(map[string]string{"a.yaml": configMap("a", "sync-options: Bogus=true")})
	synctest.Test(t, func(t *testing.T) {
		x := newTool(t)
		loop := x.start("-o json --self-heal --repo " + repo.URL())
		for range 4 {
			pass(time.Minute)
			x.edit(configMapKey("a"), "painter", "grey", "data", "colour")
		}
		pass(time.Minute)
		repo.Commit(map[string]string{"a.yaml": configMap("a", "sync-options: Bogus=true") + "---\nkind: ["})
		pass(4 * time.Minute)
		last := map[string]string{}
		for row := range strings.Lines(loop.stop()) {
			var parsed struct{ Type, Sync string }
			require.NoError(t, json.Unmarshal([]byte(row), &parsed), row)
			last[parsed.Type+parsed.Sync] = times.ReplaceAllString(row, "*")
		}
		assertGolden(t, "run.jsonl", strings.Join(slices.Sorted(maps.Values(last)), ""))
	})
}

var times = regexp.MustCompile(`2000-01-01T[\d:.]+Z`)
