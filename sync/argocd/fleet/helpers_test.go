package fleet_test

import (
	"context"
	"fmt"
	"strings"
	gosync "sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/argocd/fleet"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render/source"
)

type files = map[string]string

// world is a repository and a cluster. REPO in any text stands for the repository's URL.
type world struct {
	t       *testing.T
	repo    *gittest.Repo
	cluster *fake.Cluster
	config  fleet.Config

	mu        gosync.Mutex
	documents string
}

func newWorld(t *testing.T, documents string, content files) *world {
	w := &world{t: t, repo: gittest.New(t), cluster: fake.New(fake.Config{Namespaces: []string{"shop", "other"}}), documents: documents}
	w.commit(content)
	w.config = fleet.Config{
		Documents: func(context.Context) ([]argocd.Document, error) {
			w.mu.Lock()
			defer w.mu.Unlock()
			return argocd.ParseDocuments("top.yaml", []byte(strings.ReplaceAll(w.documents, "REPO", w.repo.URL())))
		},
		Connect: fleet.Contexts{}.Connect(func(context.Context, string) (fleet.Destination, error) {
			return fleet.Destination{Cluster: w.cluster}, nil
		}),
		Options: argocd.Options{Source: source.Options{AllowLocal: true}},
	}
	return w
}

func (w *world) commit(content files) string {
	filled := files{}
	for name, text := range content {
		filled[name] = strings.ReplaceAll(text, "REPO", w.repo.URL())
	}
	return w.repo.Commit(filled)
}

func (w *world) fleet() *fleet.Fleet {
	f, err := fleet.New(w.config)
	require.NoError(w.t, err)
	return f
}

func (w *world) render() *fleet.Tree {
	w.t.Helper()
	tree, err := w.fleet().Render(w.t.Context())
	require.NoError(w.t, err)
	return tree
}

// sync returns the code of each application's first error, or "" for a success.
func (w *world) sync(request sync.Request) map[string]sync.Code {
	w.t.Helper()
	outcomes, err := w.render().Sync(w.t.Context(), fleet.SyncOptions{Request: request})
	require.NoError(w.t, err)
	codes := map[string]sync.Code{}
	for _, outcome := range outcomes {
		codes[outcome.App.Name] = codeOf(outcome.Err)
	}
	return codes
}

func codeOf(err error) sync.Code {
	if errs := sync.Errors(err); len(errs) > 0 {
		return errs[0].Code
	} else if err != nil {
		return "unclassified"
	}
	return ""
}

func (w *world) has(name string) bool {
	return w.cluster.Object(cluster.Key{Kind: "ConfigMap", Namespace: "shop", Name: name}) != nil
}

func configMap(name string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, annotations: {}}\n", name)
}

var deploymentKey = cluster.Key{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"}

const deployment = `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}
`

// application renders the directory of its name. Changes are pairs of old and new text.
func application(name string, changes ...string) string {
	return strings.NewReplacer(changes...).Replace(fmt.Sprintf(`---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %s, annotations: {}}
spec:
  project: default
  destination: {name: in-cluster, namespace: shop}
  source: {repoURL: 'REPO', targetRevision: main, path: %[1]s}
  syncPolicy: {automated: {prune: true}}
`, name))
}

func inWave(wave int, document string) string {
	return strings.Replace(document, "annotations: {}", fmt.Sprintf("annotations: {argocd.argoproj.io/sync-wave: '%d'}", wave), 1)
}

func inProject(project, document string) string {
	return strings.Replace(document, "project: default", "project: "+project, 1)
}

// set has an application for each directory below that of its name.
func set(name string) string {
	return fmt.Sprintf(`---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: %s, annotations: {}}
spec:
  generators: [{git: {repoURL: 'REPO', revision: main, directories: [{path: '%[1]s/*'}]}}]
  template:
    metadata: {name: '{{path.basename}}'}
    spec:
      project: default
      destination: {name: in-cluster, namespace: shop}
      source: {repoURL: 'REPO', targetRevision: main, path: '{{path}}'}
      syncPolicy: {automated: {prune: true}}
`, name)
}

// project permits every repository, and the namespaces of a pattern.
func project(name, namespaces string, more ...string) string {
	return fmt.Sprintf(`---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: %s}
spec:
  sourceRepos: ['*']
  destinations: [{server: '*', namespace: '%s'}]
  %s
`, name, namespaces, strings.Join(more, "\n  "))
}
