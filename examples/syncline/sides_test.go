package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/internal/sourcetest"
)

// releases returns a repository whose directory m has a ConfigMap that is named after the tag or branch.
func releases(t *testing.T) *gittest.Repo {
	repo := gittest.New(t)
	for _, name := range []string{"v1", "v2", "staging", "main"} {
		repo.Commit(map[string]string{"m/c.yaml": configMap(name)})
		choose(repo.Branch, repo.Tag, name[0] == 'v')(name)
	}
	return repo
}

func TestEachSideKeepsAllButTheComparedBranch(t *testing.T) {
	for _, c := range []struct {
		name, old, new string
		elsewhere      bool
		// want has the ConfigMap of each side, and is empty if they are the same.
		want string
	}{
		{name: "a branch", old: "main", new: "main", want: "main pr"},
		{name: "a tag", old: "v1", new: "v1"},
		{name: "a promotion", old: "v1", new: "v2", want: "v1 v2"},
		{name: "a branch is pinned", old: "main", new: "v2", want: "main v2"},
		{name: "a tag is let go", old: "v1", new: "main", want: "v1 pr"},
		{name: "another branch", old: "staging", new: "main", want: "staging pr"},
		{name: "a tag of another repository", old: "v1", new: "v1", elsewhere: true},
		{name: "a promotion in another repository", old: "v1", new: "v2", elsewhere: true, want: "v1 v2"},
		{name: "a new file", new: "main", want: "- pr"},
		{name: "a new file with a tag", new: "v1", elsewhere: true, want: "- v1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			repo := releases(t)
			url := choose(repo, releases(t), c.elsewhere).URL()
			at := func(revision string) map[string]string {
				return map[string]string{"apps/a.yaml": applicationOf("a", fmt.Sprintf("{repoURL: %q, targetRevision: %s, path: m}", url, revision))}
			}
			if c.old != "" {
				repo.Commit(at(c.old))
			}
			repo.Branch("pr")
			repo.Switch("pr")
			repo.Commit(at(c.new))
			repo.Commit(map[string]string{"m/c.yaml": configMap("pr")})
			var want []string
			if before, after, differs := strings.Cut(c.want, " "); differs {
				want = append(choose([]string{"Delete ConfigMap shop/" + before}, nil, before == "-"), "Create ConfigMap shop/"+after)
			}
			dir := filepath.Join(repo.Dir(), "apps")
			for _, application := range []string{filepath.Join(dir, "a.yaml"), filepath.Join(dir, "a.yaml") + " --all", dir + " --all"} {
				got := newTool(t).run("", "diff --base main --revision pr --application "+application)
				assert.Equal(t, min(len(want), 1), got.code, "%s: %s", application, got.stderr)
				assert.ElementsMatch(t, want, configMapChanges(got), application)
			}
		})
	}
}

func TestTheBranchThatTheBaseNamesIsCompared(t *testing.T) {
	repo := releases(t)
	follow := func(name, revision string) string {
		return applicationOf(name, fmt.Sprintf("{repoURL: %q, targetRevision: %s, path: m}", repo.URL(), revision))
	}
	repo.Commit(map[string]string{"apps.yaml": follow("a", "staging") + follow("b", "staging") + follow("c", "main")})
	repo.Branch("pr")
	repo.Switch("pr")
	repo.Commit(map[string]string{"m/d.yaml": configMap("pr")})
	got := newTool(t).run("", "diff --all --base main --revision pr --application "+filepath.Join(repo.Dir(), "apps.yaml"))
	assert.Regexp(t, `(?s)^Application c .*2 without changes, 1 with changes`, got.stdout, got.stderr)
}

func TestARevisionThatWouldBeIgnoredIsRefused(t *testing.T) {
	repo := releases(t)
	pinned := applicationOf("a", fmt.Sprintf("{repoURL: %q, targetRevision: v1, path: m}", repo.URL()))
	repo.Commit(map[string]string{"apps.yaml": pinned})
	for _, flags := range []string{
		"--base main --application " + ruleFile(t, pinned),
		"--base unknown --application " + filepath.Join(repo.Dir(), "apps.yaml"),
	} {
		got := newTool(t).run("", "diff --all "+flags)
		assert.Equal(t, 2, got.code, flags)
		assert.Contains(t, got.stderr, "replaces nothing", flags)
	}
}

func TestDocumentsThatNameOnlyChartsAreCompared(t *testing.T) {
	needs(t, "helm")
	server, repo := sourcetest.New(t), gittest.New(t)
	for _, version := range []string{"1.0.0", "2.0.0"} {
		server.Chart("db", version, sourcetest.Archive(t, map[string]string{
			"db/Chart.yaml": "{apiVersion: v2, name: db, version: " + version + "}", "db/templates/c.yaml": configMap("v" + version),
		}))
		repo.Commit(map[string]string{"apps.yaml": applicationOf("a", fmt.Sprintf("{repoURL: %q, chart: db, targetRevision: %s}", server.URL, version))})
	}
	for _, flags := range []string{"", " --all", " --revision main", " --all --revision main"} {
		got := newTool(t).run("", "diff --base HEAD~ --application "+filepath.Join(repo.Dir(), "apps.yaml")+flags)
		assert.ElementsMatch(t, []string{"Delete ConfigMap shop/v1.0.0", "Create ConfigMap shop/v2.0.0"}, configMapChanges(got), "%s: %s", flags, got.stderr)
	}
	for _, all := range []string{"", " --all"} {
		got := newTool(t).ask(2, "diff --base HEAD --revision pull/7/head --application "+filepath.Join(repo.Dir(), "apps.yaml")+all)
		assert.Contains(t, got.stderr, "run git fetch")
	}
}

func TestAChangeMayRemoveEveryApplicationOrEditTheProject(t *testing.T) {
	repo := releases(t)
	project := "---\n{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: default}, spec: {sourceRepos: ['*'], description: %s, " +
		"destinations: [{server: '*', namespace: '*'}]}}\n"
	repo.Commit(map[string]string{"apps.yaml": fmt.Sprintf(project, "old") + applicationOf("a", fmt.Sprintf("{repoURL: %q, path: m}", repo.URL()))})
	repo.Branch("pr")
	repo.Switch("pr")
	repo.Commit(map[string]string{"apps.yaml": fmt.Sprintf(project, "new")})
	repo.Switch("main")
	file := filepath.Join(repo.Dir(), "apps.yaml")
	for _, flags := range []string{"", " --project " + file} {
		got := newTool(t).run("", "diff --all --base main --revision pr --application "+file+flags)
		assert.Equal(t, []string{"Delete ConfigMap shop/main"}, configMapChanges(got), got.stderr)
	}
}
