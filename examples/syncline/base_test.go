package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render/source"
)

func TestDiffComparesTwoRevisionsWithoutACluster(t *testing.T) {
	repo := gittest.New(t)
	first := repo.Commit(map[string]string{
		"plain/all.yaml":          web(1) + secret("hunter2") + configMap("old") + configMap("same"),
		"plain/kustomization.txt": "", "prod/kustomization.yaml": "resources: [../shared]", "shared/kustomization.yaml": "resources: [all.yaml]",
		"shared/all.yaml": web(1) + secret("hunter2") + configMap("old") + configMap("same"),
	})
	head := web(2) + secret("correct-horse") + configMap("new") + configMap("same")
	repo.Commit(map[string]string{"plain/all.yaml": head, "shared/all.yaml": head, "added/a.yaml": configMap("a")})
	x := newTool(t)
	for _, from := range []string{
		"plain --repo " + repo.URL(), "--application " + ruleFile(t, memberApplication(repo.URL(), "plain", "in-cluster", 0)),
		filepath.Join(repo.Dir(), "plain"), filepath.Join(repo.Dir(), "plain", "all.yaml"), filepath.Join(repo.Dir(), "prod"),
	} {
		got := x.run("", "diff --base HEAD~1 "+from)
		require.Equal(t, 1, got.code, "%s: %s", from, got.stderr)
		assert.Regexp(t, `(?s)Create ConfigMap shop/new.*! Delete ConfigMap shop/old.*-  password: \+{12}\n\+  password: \+{8}\n.*-  replicas: 1\n\+  replicas: 2\n`+
			`.*\nDiff: 1 to create, 2 to update, 1 to delete, 1 unchanged\n$`, got.stdout, from)
		assert.Equal(t, outcome{}, x.run("", "diff --base main "+from), from)
	}
	from := " --base " + first + " --repo " + repo.URL()
	doc := x.run("", "diff plain -o json --resource deployment/web"+from).document(t)
	require.Len(t, doc.Objects, 1)
	assert.Equal(t, []any{repo.Head(), sync.OutOfSync, "/spec/replicas"}, []any{doc.Revision, doc.Sync, doc.Objects[0].Diff.Changes[0].Path})
	assert.Equal(t, 0, x.run("", "diff plain --revision "+first+from).code)
	for _, added := range []string{"added" + from, filepath.Join(repo.Dir(), "added") + " --base " + first} {
		assert.Contains(t, x.run("", "diff "+added).stdout, "Diff: 1 to create\n")
	}
	require.NoError(t, os.WriteFile(filepath.Join(repo.Dir(), "added", "b.yaml"), []byte(configMap("uncommitted")), 0o600))
	assert.Contains(t, x.run("", "diff --base HEAD "+filepath.Join(repo.Dir(), "added")).stdout, "Diff: 1 to create, 1 unchanged\n")
	assert.Empty(t, x.fake.Requests())
}

func TestABaseThatCannotBeComparedIsBadInput(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(map[string]string{"a/a.yaml": configMap("a") + "---\nkind: [", "b/b.yaml": configMap("b")})
	repo.Commit(map[string]string{"a/a.yaml": configMap("a"), "b/b.yaml": configMap("b", "sync-wave: 1")})
	for commandLine, want := range map[string]string{
		"diff a --base HEAD~ --repo " + repo.URL():        "at --base HEAD~: a/a.yaml",
		"diff b --base HEAD~ --repo " + repo.URL():        "sync-wave",
		"diff a --base nope --repo " + repo.URL():         "no branch or tag",
		"diff a --base= --repo " + repo.URL():             "--base needs a value",
		"sync a --app a --base main --repo " + repo.URL(): "only for diff",
		"diff - --base main":                              "stdin is in no Git working tree",
	} {
		got := newTool(t).run(configMap("a"), commandLine)
		assert.Equal(t, 2, got.code, commandLine)
		assert.Contains(t, got.stderr, want)
		assert.Empty(t, got.stdout)
	}
}

func TestTheBaseOfSeveralSources(t *testing.T) {
	chart, values := source.Spec{RepoURL: "https://charts.example", Chart: "web", TargetRevision: "2"}, source.Spec{RepoURL: "https://git.example/a"}
	revisions := func(base string, specs ...source.Spec) (all []string) {
		specs, _ = specsAt(t.Context(), specs, base)
		for _, spec := range specs {
			all = append(all, spec.TargetRevision)
		}
		return all
	}
	assert.Equal(t, []string{"1"}, revisions("1", chart))
	assert.Equal(t, []string{"2", "old", "old"}, revisions("old", chart, values, values))
	assert.Equal(t, []string{"1", "old"}, revisions("1,old", chart, values))
	assert.Nil(t, revisions("1,", chart, values))
	assert.Nil(t, revisions("old", values, source.Spec{RepoURL: "https://git.example/b"}))
}

func TestMarkdownAndDetailedExitCodes(t *testing.T) {
	x := newTool(t)
	x.expect(0, web(1)+secret("hunter2"), "sync")
	for _, verb := range []string{"diff", "plan"} {
		got := x.expect(1, web(2)+secret("correct-horse"), verb+" -o markdown --detailed-exit-code").stdout
		assert.Regexp(t, "(?s)^### `shop`: 2 to update\n.*\\+  password: \\+{8}\n.*\\+  replicas: 2\n", got)
		assert.Contains(t, x.expect(0, web(1)+secret("hunter2"), verb+" -o markdown --detailed-exit-code").stdout, "no changes, 2 unchanged")
		assert.Regexp(t, "^### `shop`: could not compare\n\n```text\nrender: stdin", x.expect(2, "kind: [", verb+" -o markdown --detailed-exit-code").stdout)
	}
	x.fake.Intercept(func(r fake.Request) error {
		return choose[error](nil, apierrors.NewForbidden(schema.GroupResource{Resource: "secrets"}, "", errors.New("no role")), r.Key.Kind == "Secret")
	})
	for verb, code := range map[string]int{"diff": 3, "plan": 3, "status": 3, "sync": 1} {
		x.expect(1, web(2)+secret("hunter2"), verb)
		x.expect(code, web(2)+secret("hunter2"), verb+" --detailed-exit-code")
	}
	assert.Regexp(t, `(?s)Not everything could be compared.*no role`, x.expect(1, web(2)+secret("hunter2"), "diff -o markdown").stdout)
	x.fake.Intercept(func(fake.Request) error { return errors.New("connection refused") })
	x.expect(2, web(1), "diff")
	x.expect(3, web(1), "diff --detailed-exit-code")
}

func TestAllApplicationsAreComparedAtTwoRevisions(t *testing.T) {
	w := newWholeRepository(t)
	first := w.repo.Head()
	assert.Equal(t, outcome{}, w.all(0, "diff --base "+first))
	assert.Regexp(t, "^### 2 of 3 applications: 3 to create\n", w.all(1, "plan -o markdown").stdout)
	w.repo.Commit(map[string]string{
		"root/all.yaml": memberApplication(w.repo.URL(), "fresh", "in-cluster", 0) + fmt.Sprintf(clusterSet, w.repo.URL()),
		"fresh/c.yaml":  configMap("fresh"), "edge/c.yaml": configMap("edge") + secret("correct-horse"),
	})
	w.fake.Intercept(func(fake.Request) error { return errors.New("the cluster is asked") })
	got := w.all(1, "diff -o markdown --base HEAD~").stdout
	for _, row := range []string{"### 3 of 4 applications: ", "| `fresh` | 2 to create |", "| `base` | 2 to delete |", "| `edge-east` | Update | `Secret shop/login` |"} {
		assert.Contains(t, got, row)
	}
	assert.Contains(t, w.all(1, "diff --base "+first).stdout, "4 applications: 1 without changes, 3 with changes")
	w.all(0, "diff --base "+first+" --revision "+first)

	w.repo.Commit(map[string]string{"root/all.yaml": configMap("a") + "---\nkind: ["})
	got = w.all(2, "diff -o markdown --base "+first).stdout
	assert.Contains(t, got, "could not compare")
	assert.NotContains(t, got, "elete", "the members of a parent that has failed are not known to be gone")
	broken := w.repo.Head()
	assert.Contains(t, w.all(2, "diff --revision "+first+" --base "+broken).stderr, "at the base revision")
}

func TestOneApplicationIsReadAtTheBaseToo(t *testing.T) {
	repo := gittest.New(t)
	app := memberApplication(repo.URL(), "a", "in-cluster", 0)
	first := repo.Commit(map[string]string{"a/c.yaml": configMap("first"), "b/c.yaml": configMap("b")})
	repo.Commit(map[string]string{"a/c.yaml": configMap("second")})
	file := filepath.Join(repo.Dir(), "app.yaml")
	for _, c := range []struct{ old, new, want string }{
		{"path: a", "path: b", "Delete ConfigMap shop/b.*Create ConfigMap shop/second"},
		{"namespace: shop", "namespace: old", "Delete ConfigMap old/second.*Create ConfigMap shop/second"},
		{"targetRevision: main", "targetRevision: " + first, "Delete ConfigMap shop/first.*Create ConfigMap shop/second"},
		{"name: a,", "name: other,", "Diff: 1 to create\n"},
	} {
		repo.Commit(map[string]string{"app.yaml": strings.Replace(app, c.old, c.new, 1)})
		repo.Commit(map[string]string{"app.yaml": app})
		got := newTool(t).run("", "diff --base HEAD~ --application "+file)
		assert.Equal(t, 1, got.code, got.stderr)
		assert.Regexp(t, "(?s)"+c.want, got.stdout, c.new)
	}
}

func TestDocumentsInAWorkingTreeAreReadAtTheBaseToo(t *testing.T) {
	repo := gittest.New(t)
	of := func(name string) string { return memberApplication(repo.URL(), name, "in-cluster", 0) }
	repo.Commit(map[string]string{"apps/a.yaml": of("a"), "a/c.yaml": configMap("a")})
	repo.Commit(map[string]string{"apps/a.yaml": strings.Replace(of("a"), "automated: {}", "automated: {prune: true}", 1), "apps/b.yaml": of("b"), "b/c.yaml": configMap("b")})
	got := newTool(t).run("", "diff --all --base HEAD~ --application "+filepath.Join(repo.Dir(), "apps"))
	assert.Equal(t, 1, got.code, got.stderr)
	assert.Regexp(t, `(?s)Update argoproj.io/Application argocd/a.*\+ +prune: true.*Create ConfigMap shop/b`, got.stdout)
}

func TestDocumentsAreReadAtTheRevisionThatIsCompared(t *testing.T) {
	repo := gittest.New(t)
	app := memberApplication(repo.URL(), "a", "in-cluster", 0)
	first := repo.Commit(map[string]string{"app.yaml": app, "a/c.yaml": configMap("a")})
	moved := repo.Commit(map[string]string{"app.yaml": strings.Replace(app, "namespace: shop", "namespace: new", 1)})
	repo.Commit(map[string]string{"app.yaml": app})
	for _, all := range []string{"", " --all"} {
		got := newTool(t).run("", "diff --base "+first+" --revision "+moved+" --application "+filepath.Join(repo.Dir(), "app.yaml")+all)
		assert.Contains(t, got.stdout, "Create ConfigMap new/a", got.stderr)
	}
}

func TestASourcePathThatTheBaseLacksIsNew(t *testing.T) {
	repo := gittest.New(t)
	first := repo.Commit(map[string]string{"old/c.yaml": configMap("old")})
	repo.Commit(map[string]string{"new/c.yaml": configMap("new")})
	for _, c := range []struct{ name, sources string }{
		{"one source", "{repoURL: REPO, path: new}"},
		{"one of two", "{repoURL: REPO, path: old}, {repoURL: REPO, path: new}"},
	} {
		file := ruleFile(t, applicationOf("a", strings.ReplaceAll(c.sources, "REPO", fmt.Sprintf("%q", repo.URL()))))
		for _, all := range []string{"", " --all"} {
			got := newTool(t).run("", "diff --base "+first+" --application "+file+all)
			assert.Equal(t, []string{"Create ConfigMap shop/new"}, configMapChanges(got), "%s%s: %s", c.name, all, got.stderr)
			assert.Equal(t, 2, newTool(t).run("", "diff --base main --revision "+first+" --application "+file+all).code, "the new side must have it")
		}
	}
}

func applicationOf(name, sources string) string {
	return fmt.Sprintf("---\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: %s}\n"+
		"spec: {destination: {name: in-cluster, namespace: shop}, sources: [%s]}\n", name, sources)
}

func configMapChanges(got outcome) []string {
	return regexp.MustCompile(`(Create|Update|Delete) ConfigMap [^\s:]+`).FindAllString(got.stdout, -1)
}

func TestTheMarkdownOfAllHasTheWarningsOfTheWhole(t *testing.T) {
	w := newWholeRepository(t)
	w.withVariables(map[string]string{tokenVariable: "hunter2"})
	for _, verb := range []string{"diff --base main", "plan"} {
		assert.Regexp(t, `(?s)^### \d of 3 applications.*\nthe token is sent nowhere`, w.run("", verb+" -o markdown"+w.flags).stdout)
	}
}
