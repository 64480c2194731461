package fleet_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/sourcetest"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd/fleet"
)

func TestOnlyABranchIsReplaced(t *testing.T) {
	w := newWorld(t, "", files{"a/c.yaml": configMap("a")})
	proposed := w.repo.Head()
	released := w.commit(files{"a/d.yaml": configMap("d")})
	w.repo.Tag("v1.0.0")
	w.repo.Tag("stable")
	w.repo.Branch("prod")
	w.config.Replace = fleet.Replacement{To: proposed}
	for named, want := range map[string]string{
		"v1.0.0 v1.0.0 main":                  "main",
		"stable stable main":                  "main",
		"1.x 1.x main":                        "main",
		released + " " + released + " main":   "main",
		"HEAD HEAD v1.0.0 prod":               "HEAD HEAD",
		"prod prod main":                      "prod prod",
		"prod prod main HEAD refs/heads/main": "main HEAD refs/heads/main",
	} {
		t.Run(named, func(t *testing.T) {
			revisions := strings.Fields(named)
			w.documents = ""
			for i, revision := range revisions {
				w.documents += application("a", "name: a,", fmt.Sprintf("name: a%d,", i), "main", "'"+revision+"'")
			}
			var replaced []string
			for i, app := range w.render().Apps {
				require.NoError(t, app.Err)
				if app.Rendered.Revision == proposed {
					replaced = append(replaced, revisions[i])
				}
			}
			assert.Equal(t, want, strings.Join(replaced, " "))
		})
	}

	w.documents = application("a", "main", "v1.0.0")
	_, err := w.fleet().Render(t.Context())
	assert.ErrorContains(t, err, "follow no Git branch")
}

func TestAForbiddenRepositoryIsNotAskedForItsBranches(t *testing.T) {
	w, server := newWorld(t, "", files{"a/c.yaml": configMap("a")}), sourcetest.New(t)
	url := server.Git("repo", w.repo)
	w.documents = strings.Replace(project("team", "shop"), "['*']", "['REPO']", 1) + inProject("team", application("a", "REPO", url))
	w.config.Replace = fleet.Replacement{To: "pr"}
	_, err := w.fleet().Render(t.Context())
	require.ErrorIs(t, err, sync.ErrNotPermitted)

	w.config.Replace = fleet.Replacement{Repository: url, From: "main", To: "pr"}
	require.ErrorIs(t, w.render().Apps[0].Err, sync.ErrNotPermitted)
	assert.Empty(t, server.Requests())
}

func TestABranchThatOnlyATemplateOrAChildNamesIsReplaced(t *testing.T) {
	w := newWorld(t, "", files{"a/c.yaml": configMap("a"), "root/a.yaml": application("a")})
	w.repo.Tag("v1")
	proposed := w.commit(files{"a/d.yaml": configMap("d")})
	w.commit(files{"a/e.yaml": configMap("e")})
	w.config.Replace = fleet.Replacement{To: proposed}
	for _, documents := range []string{application("root", "main", "v1"), `---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: set}
spec:
  generators: [{list: {elements: [{branch: main}]}}]
  template:
    metadata: {name: a}
    spec: {destination: {name: in-cluster, namespace: shop}, source: {repoURL: 'REPO', targetRevision: '{{branch}}', path: a}}
`} {
		w.documents = documents
		apps := w.render().Apps
		last := apps[len(apps)-1]
		require.NoError(t, last.Err)
		assert.Equal(t, []string{"a", proposed}, []string{last.Name, last.Rendered.Revision})
	}
}
