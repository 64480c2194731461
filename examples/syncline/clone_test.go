package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/internal/sourcetest"
)

// pullRequest is a served repository whose branch pr changes both an Application and its source, and a clone that was
// made before that branch.
type pullRequest struct {
	t          *testing.T
	repo       *gittest.Repo
	url, clone string
}

// newPullRequest gives the Application the sources in before, and then one in its own repository.
func newPullRequest(t *testing.T, before string) pullRequest {
	p := pullRequest{t: t, repo: gittest.New(t), clone: t.TempDir()}
	p.url = sourcetest.New(t).Git("own", p.repo)
	app := applicationOf("a", before+fmt.Sprintf("{repoURL: %q, targetRevision: main, path: old}", p.url))
	p.repo.Commit(map[string]string{"apps/a.yaml": app, "old/c.yaml": configMap("old"), "new/c.yaml": configMap("main")})
	p.git("clone", p.url, ".")
	p.repo.Branch("pr")
	p.repo.Switch("pr")
	p.repo.Commit(map[string]string{"apps/a.yaml": strings.Replace(app, "path: old", "path: new", 1), "new/c.yaml": configMap("pr")})
	p.repo.Switch("main")
	return p
}

func (p pullRequest) git(args ...string) {
	output, err := exec.CommandContext(p.t.Context(), "git", append([]string{"-C", p.clone}, args...)...).CombinedOutput()
	require.NoError(p.t, err, "%s", output)
}

func (p pullRequest) checkOut() {
	p.git("fetch")
	p.git("checkout", "--detach", "origin/pr")
}

// diff runs the command with and without --all.
func (p pullRequest) diff(flags string) (got []outcome) {
	for _, all := range []string{"", " --all"} {
		got = append(got, newTool(p.t).run("", "diff "+flags+" --application "+filepath.Join(p.clone, "apps")+all))
	}
	return got
}

func (p pullRequest) assertShown(flags string) {
	for _, got := range p.diff(flags) {
		assert.ElementsMatch(p.t, []string{"Delete ConfigMap shop/old", "Create ConfigMap shop/pr"}, configMapChanges(got), "%s: %s", flags, got.stderr)
	}
}

func (p pullRequest) assertRefused(flags, want string) {
	for _, got := range p.diff(flags) {
		assert.Equal(p.t, 2, got.code, flags)
		assert.Contains(p.t, got.stderr, want, flags)
	}
}

func TestARevisionThatTheCloneLacksIsReadFromItsRemote(t *testing.T) {
	p := newPullRequest(t, "")
	p.assertShown("--base main --revision pr")
	p.assertRefused("--base main --revision unknown", "run git fetch")
	p.git("remote", "remove", "origin")
	p.assertRefused("--base main --revision pr", "run git fetch")
}

func TestASideHasOneCommitForDocumentsAndSources(t *testing.T) {
	p := newPullRequest(t, "")
	p.checkOut()
	for _, base := range []string{"main", "origin/main", "HEAD~"} {
		p.assertShown("--revision HEAD --base " + base)
		p.assertShown("--base " + base)
	}
}

func TestTheRevisionsOfACloneAreNotForAnotherRepository(t *testing.T) {
	p := newPullRequest(t, fmt.Sprintf("{repoURL: %q, targetRevision: main, path: m}, ", sourcetest.New(t).Git("third", releases(t))))
	p.checkOut()
	p.assertShown("--base main --revision pr")
	p.assertShown("--base origin/main --revision HEAD")
}

func TestSourcesOfAnotherRepositoryStayUnderARevisionOfTheClone(t *testing.T) {
	repo, third := gittest.New(t), sourcetest.New(t).Git("third", releases(t))
	for _, branch := range []string{"staging", "main"} {
		repo.Commit(map[string]string{"apps/a.yaml": applicationOf("a", fmt.Sprintf("{repoURL: %q, targetRevision: %s, path: m}", third, branch))})
	}
	for _, got := range (pullRequest{t: t, clone: repo.Dir()}).diff("--base HEAD~ --revision HEAD") {
		assert.ElementsMatch(t, []string{"Delete ConfigMap shop/staging", "Create ConfigMap shop/main"}, configMapChanges(got), got.stderr)
		assert.Contains(t, got.stderr, "do not get the revision HEAD")
	}
}

func TestAChildInTheClonesRepositoryIsNotPassedOver(t *testing.T) {
	p, third := newPullRequest(t, ""), gittest.New(t)
	third.Commit(map[string]string{"root/a.yaml": memberApplication(p.url, "new", "in-cluster", 0)})
	p.repo.Switch("pr")
	p.repo.Commit(map[string]string{"apps/a.yaml": memberApplication(sourcetest.New(t).Git("third", third), "root", "in-cluster", 0)})
	p.repo.Switch("main")
	p.checkOut()
	commandLine := "diff --all --base origin/main --revision HEAD --application " + filepath.Join(p.clone, "apps")
	assert.Contains(t, newTool(t).ask(2, commandLine).stderr, "say by --repo")
	assert.Contains(t, newTool(t).ask(1, commandLine+" --repo "+p.url).stdout, "Create ConfigMap shop/pr")
}

func TestDocumentsThatTheNewSideLacksAreNotTakenFromDisk(t *testing.T) {
	p := newPullRequest(t, "")
	p.repo.Switch("pr")
	p.repo.Remove("apps/a.yaml")
	p.repo.Switch("main")
	p.git("fetch")
	p.assertRefused("--base main --revision pr", "at pr: that revision does not have it")
}
