package main

import (
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/cluster"
)

func TestEveryFlagIsInTheHelpOfSomeVerb(t *testing.T) {
	var all strings.Builder
	for _, v := range verbs {
		got := newTool(t).run("", v.name+" --help")
		require.Equal(t, 0, got.code)
		assert.Contains(t, got.stdout, "--output FORMAT", "add %s to concerns in help.go", v.name)
		all.WriteString(got.stdout)
	}
	registered := newCommand(&flags{}, nil).PersistentFlags()
	registered.VisitAll(func(f *pflag.Flag) {
		assert.True(t, strings.Contains(all.String(), "  --"+f.Name+" ") || strings.Contains(all.String(), ", --"+f.Name+" "), "add --%s to concerns in help.go", f.Name)
	})
	for _, c := range concerns {
		for name := range strings.FieldsSeq(c.flags) {
			assert.NotNil(t, registered.Lookup(name), "there is no --%s", name)
		}
		for name := range strings.FieldsSeq(c.verbs) {
			assert.True(t, slices.ContainsFunc(verbs, func(v verb) bool { return v.name == name }), "there is no verb %s", name)
		}
	}
	for row := range strings.Lines(all.String() + newTool(t).run("", "--help").stdout) {
		assert.LessOrEqual(t, columnsOf(strings.TrimSuffix(row, "\n")), 100, row)
	}
}

func TestHelpLacksTheFlagsOfOtherVerbs(t *testing.T) {
	for verb, flag := range map[string]string{"health": "--kubeconfig", "diff": "--prune", "sync": "--self-heal", "run": "--dry-run", "history": "--values", "plan": "--base"} {
		assert.NotContains(t, newTool(t).run("", verb+" --help").stdout, "  "+flag+" ")
	}
	assert.Contains(t, newTool(t).run("", "help plan").stdout, "text, json, markdown or mermaid")
}

func TestVersion(t *testing.T) {
	x := newTool(t)
	x.env.destination = nil
	got := x.run("", "version")
	assert.Regexp(t, `^syncline version \S+ \(go.*/`+runtime.GOARCH+`\)\n$`, got.stdout)
	assert.Equal(t, got, x.run("", "--version"))
	assert.Contains(t, x.run("", "version -o json").stdout, `"go": "`+runtime.Version())
}

func TestCompletion(t *testing.T) {
	x := newTool(t)
	x.expect(0, configMap("a"), "sync")
	file := ruleFile(t, memberApplication("https://git.example/a", "one", "east", 0)+memberApplication("https://git.example/a", "two", "east", 0))
	for typed, want := range map[string]string{
		"status --app=":                          "shop",
		"status -n default --app=":               "",
		"sync --application " + file + " --app=": "one two",
		"list -n default -A --app=":              "shop",
		"sync -n s":                              "shop",
		"sync --context=":                        "east test",
		"sync --option Prune=":                   "Prune=confirm Prune=false Prune=true",
		"sync --add-option Force=":               "",
		"plan -o m":                              "markdown mermaid",
		"sync --output=":                         "json text",
		"run --se":                               "--self-heal --sensitive-annotation --server-side-diff --set --set-file --set-string --settle-time",
		"history --se":                           "",
	} {
		var offered []string
		for row := range strings.Lines(x.run("", "__completeNoDesc "+typed).stdout) {
			offered = append(offered, strings.TrimSpace(row))
		}
		assert.Equal(t, strings.TrimSpace(want+" :4"), strings.Join(offered, " "), typed)
	}
}

// silentDestination is a cluster whose credentials never come.
type silentDestination struct {
	fixedDestination
	released chan struct{}
}

func (d silentDestination) cluster(func(string)) (cluster.Cluster, error) {
	<-d.released
	return nil, errNoConfiguration
}

func TestCompletionDoesNotWaitForASilentCluster(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x, began, silent := newTool(t), time.Now(), silentDestination{released: make(chan struct{})}
		defer close(silent.released)
		x.env.destination = func(string, string) destination { return silent }
		assert.Equal(t, ":4\n", x.run("", "__complete sync --namespace=").stdout)
		assert.Equal(t, completionTime, time.Since(began))
	})
}
