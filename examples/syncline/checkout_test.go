package main

import (
	"cmp"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
)

func TestALinkIsFollowedAsItWasAtTheBase(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(map[string]string{
		"v1/m/c.yaml": configMap("one"), "v2/m/c.yaml": configMap("two"), "v1/values.yaml": "name: one", "v2/values.yaml": "name: two",
		"built/kustomization.yaml": "resources: [../shared]", "shared/kustomization.yaml": "resources: [c.yaml]", "shared/c.yaml": configMap("one"),
		"chart/Chart.yaml": "{apiVersion: v2, name: a, version: 1.0.0}", "chart/templates/c.yaml": configMap(`"{{ .Values.name }}"`),
	})
	base := repo.Symlink(map[string]string{"dir": "v1/m", "parent": "v1", "file.yaml": "v1/m/c.yaml", "tool": "built"})
	repo.Remove("dir", "parent", "file.yaml", "tool")
	repo.Symlink(map[string]string{"dir": "v2/m", "parent": "v2", "file.yaml": "v2/m/c.yaml", "tool": "v2/m"})
	t.Chdir(filepath.Join(repo.Dir(), "v1"))
	for _, path := range []string{
		"../dir", "../dir/", "../parent/m", "../parent/m/c.yaml", "../file.yaml", "../tool", filepath.Join(repo.Dir(), "dir"),
		"../chart --values ../parent/values.yaml",
	} {
		t.Run(path, func(t *testing.T) {
			if strings.Contains(path, "--values") {
				needs(t, "helm")
			}
			got := newTool(t).run("", "diff --base "+base+" "+path)
			assert.ElementsMatch(t, []string{"Delete ConfigMap shop/one", "Create ConfigMap shop/two"}, configMapChanges(got), got.stderr)
		})
	}
}

func TestTheBaseReadsItsSubmodules(t *testing.T) {
	needs(t, "git")
	for _, c := range []struct {
		name, url, flags string
		// depth is the number of commits that the submodule's checkout has.
		depth   int
		failure string
	}{
		{name: "from the checkout", url: "../gone.git", depth: 2},
		{name: "from the URL", depth: 1},
		{name: "a relative URL", url: "../gone.git", depth: 1, failure: "run `git fetch` in it"},
		{name: "without fetching", flags: " --fetch-dependencies=false", depth: 1, failure: "dependencies are not fetched"},
	} {
		t.Run(c.name, func(t *testing.T) {
			module, repo := gittest.New(t), gittest.New(t)
			old := module.Commit(map[string]string{"kustomization.yaml": "resources: [c.yaml]", "c.yaml": configMap("one")})
			module.Commit(map[string]string{"c.yaml": configMap("two")})
			repo.Commit(map[string]string{"k/kustomization.yaml": "resources: [../lib]"})
			repo.SubmoduleAt("lib", cmp.Or(c.url, module.URL()), old)
			clone := exec.CommandContext(t.Context(), "git", "clone", "--depth", strconv.Itoa(c.depth), module.URL(), filepath.Join(repo.Dir(), "lib"))
			require.NoError(t, clone.Run())

			got := newTool(t).run("", "diff --base HEAD "+filepath.Join(repo.Dir(), "k")+c.flags)
			assert.Contains(t, got.stderr, c.failure)
			want := choose([]string{"Delete ConfigMap shop/one", "Create ConfigMap shop/two"}, nil, c.failure != "")
			assert.ElementsMatch(t, want, configMapChanges(got), got.stderr)
		})
	}
}
