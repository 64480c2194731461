package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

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
