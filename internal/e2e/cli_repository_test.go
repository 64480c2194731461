package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/internal/gittest"
)

var repositorySize = flag.Int("applications", 10, "how many applications the sets of the whole repository give")

const repositoryRoot = `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: root}
spec:
  destination: {name: in-cluster, namespace: argocd}
  source: {repoURL: "%s", targetRevision: main, path: root}
  syncPolicy: {automated: {prune: true}}
`

// repositorySets has a project, workloads on the first cluster, and then settings on every cluster with a label.
const repositorySets = `apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: team}
spec:
  sourceRepos: ["%[1]s"]
  destinations: [{name: "*", namespace: %[2]s}]
  clusterResourceWhitelist: [{group: "", kind: Namespace}]
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: services}
spec:
  goTemplate: true
  generators: [{git: {repoURL: "%[1]s", revision: main, directories: [{path: "services/*"}]}}]
  template:
    metadata: {name: "{{ .path.basename }}"}
    spec:
      project: team
      destination: {name: in-cluster, namespace: %[2]s}
      source: {repoURL: "%[1]s", targetRevision: main, path: "{{ .path.path }}"}
      syncPolicy: {automated: {prune: true, selfHeal: true}}
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: edge, annotations: {argocd.argoproj.io/sync-wave: "1"}}
spec:
  generators:
  - matrix:
      generators:
      - clusters: {selector: {matchLabels: {tier: edge}}}
      - git: {repoURL: "%[1]s", revision: main, directories: [{path: "edge/*"}]}
  template:
    metadata: {name: "{{name}}-{{path.basename}}"}
    spec:
      project: team
      destination: {server: "{{server}}", namespace: %[2]s}
      source: {repoURL: "%[1]s", targetRevision: main, path: "{{path}}"}
      syncPolicy: {automated: {prune: true}, syncOptions: [CreateNamespace=true]}
`

const repositoryCluster = `apiVersion: v1
kind: Secret
metadata: {name: east, labels: {argocd.argoproj.io/secret-type: cluster, tier: edge}}
stringData: {name: east, server: "%s"}
`

// kubeconfigWith writes the first control plane's kubeconfig with a context east for another.
func kubeconfigWith(t *testing.T, east *controlplane.User) string {
	config, err := clientcmd.LoadFromFile(plane.Kubeconfig())
	require.NoError(t, err)
	other, err := clientcmd.LoadFromFile(east.Kubeconfig())
	require.NoError(t, err)
	context := other.Contexts[other.CurrentContext]
	config.Clusters["east"], config.AuthInfos["east"] = other.Clusters[context.Cluster], other.AuthInfos[context.AuthInfo]
	context.Cluster, context.AuthInfo, config.Contexts["east"] = "east", "east", context
	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(*config, path))
	return path
}

// wholeRepository is a root application with two sets, whose applications are spread over two clusters.
type wholeRepository struct {
	t                                  *testing.T
	repo                               *gittest.Repo
	east                               *controlplane.User
	binary, dir, kubeconfig, namespace string
}

func newWholeRepository(t *testing.T) *wholeRepository {
	w := &wholeRepository{t: t, repo: gittest.New(t), binary: cliBuild(t), east: controlplane.Another(t), dir: t.TempDir(), namespace: plane.Namespace(t)}
	w.kubeconfig = kubeconfigWith(t, w.east)
	files := map[string]string{"root/sets.yaml": fmt.Sprintf(repositorySets, w.repo.URL(), w.namespace)}
	for i := range *repositorySize / 2 {
		name := fmt.Sprintf("service-%d", i)
		files["services/"+name+"/all.yaml"] = cliConfigMap(name, "red") + "---\n" + strings.ReplaceAll(cliDeployment("app"), "web", name)
		files[fmt.Sprintf("edge/site-%d/all.yaml", i)] = cliConfigMap(fmt.Sprintf("site-%d", i), "red")
	}
	w.repo.Commit(files)
	for name, text := range map[string]string{
		"root.yaml": fmt.Sprintf(repositoryRoot, w.repo.URL()), "clusters.yaml": fmt.Sprintf(repositoryCluster, w.east.Config().Host),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o600))
	}
	return w
}

func (w *wholeRepository) command(verb string) *cliProcess {
	args := append(strings.Fields(verb), "--application", "root.yaml", "--all", "--clusters", "clusters.yaml", "-o", "json", "--timeout", "3m")
	p := &cliProcess{Cmd: exec.CommandContext(w.t.Context(), w.binary, args...), t: w.t}
	p.Dir, p.Env, p.Stdout, p.Stderr = w.dir, []string{"KUBECONFIG=" + w.kubeconfig}, &p.stdout, &p.stderr
	return p
}

func (w *wholeRepository) expect(code int, verb string) []cliDocument {
	w.t.Helper()
	p, began := w.command(verb), time.Now()
	require.NoError(w.t, p.Start())
	p.expect(code)
	w.t.Logf("%s took %s, and %s of processor time", verb, time.Since(began), p.ProcessState.UserTime()+p.ProcessState.SystemTime())
	var doc struct{ Applications []cliDocument }
	require.NoError(w.t, json.Unmarshal(p.stdout.Bytes(), &doc))
	return doc.Applications
}

// versions lists the objects of the applications on a cluster, each with its resource version.
func (w *wholeRepository) versions(on *controlplane.User) []string {
	return strings.Fields(on.Kubectl(w.t, "", "get", "configmaps,deployments", "-n", w.namespace, "-l", "applyset.kubernetes.io/part-of",
		"-o", `jsonpath={range .items[*]}{.metadata.name}@{.metadata.resourceVersion} {end}`))
}

func TestWholeRepositorySyncsSettlesAndFollowsACommit(t *testing.T) {
	t.Parallel()
	w, half := newWholeRepository(t), *repositorySize/2
	synced := w.expect(0, "sync --prune")
	require.Len(t, synced, 1+2*half)
	for _, service := range synced[1 : 1+half] {
		for _, site := range synced[1+half:] {
			assert.False(t, site.State.StartedAt.Before(&service.State.FinishedAt), "%s began before %s had ended", site.State.App, service.State.App)
		}
	}
	for _, app := range w.expect(0, "status") {
		assert.Equal(t, "Synced Healthy", app.Sync+" "+app.Health)
	}
	home, east := w.versions(plane.User), w.versions(w.east)
	require.Len(t, home, 2*half)
	require.Len(t, east, half)

	loop := &cliLoop{w.command("run --interval 2s"), filepath.Join(t.TempDir(), "log")}
	log, err := os.Create(loop.logFile)
	require.NoError(t, err)
	defer log.Close()
	loop.Stdout = log
	require.NoError(t, loop.Start())
	settled := func(revision string, count int) {
		seen := map[string]bool{}
		loop.await(func(line cliLogLine) bool {
			if line.Type == "Compared" && line.Revision == revision && line.Sync == "Synced" {
				seen[line.Application] = true
			}
			return len(seen) == count
		})
	}
	settled(w.repo.Head(), 2*half)

	added := w.repo.Commit(map[string]string{"edge/new/all.yaml": cliConfigMap("new", "red")})
	settled(added, 2*half+1)
	w.repo.Remove("edge/new/all.yaml")
	loop.await(func(line cliLogLine) bool { return line.Type == "Gone" && line.Application == "east-new" })
	loop.stop()
	assert.Equal(t, home, w.versions(plane.User), "nothing is written again")
	assert.Subset(t, w.versions(w.east), east)
	assert.Len(t, w.versions(w.east), half+1, "the application that has gone keeps its object")
	assert.Len(t, w.expect(0, "manifests --revision "+added), 2+2*half)
}
