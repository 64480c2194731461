package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

// cliBuild builds the tool as a user does, in its own module.
func cliBuild(t *testing.T) string {
	binary := filepath.Join(t.TempDir(), "syncline")
	build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", binary, "./examples/syncline")
	build.Dir = filepath.Join("..", "..")
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return binary
}

// cliApp is the application shop in a namespace of its own, with its manifests in a directory.
type cliApp struct {
	t                                  *testing.T
	binary, kubeconfig, namespace, dir string
	stateFile                          string
}

func cliNewApp(t *testing.T, binary string) *cliApp {
	return &cliApp{
		t: t, binary: binary, kubeconfig: plane.Kubeconfig(), namespace: plane.Namespace(t),
		dir: t.TempDir(), stateFile: filepath.Join(t.TempDir(), "state.json"),
	}
}

func (a *cliApp) desire(manifests ...string) {
	require.NoError(a.t, os.WriteFile(filepath.Join(a.dir, "app.yaml"), []byte(strings.Join(manifests, "---\n")), 0o600))
}

func (a *cliApp) kubectl(args ...string) string {
	return plane.Kubectl(a.t, "", append([]string{"-n", a.namespace}, args...)...)
}

// cliProcess is a run of the tool.
type cliProcess struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr bytes.Buffer
}

// command prepares a verb with JSON output. Later flags win.
func (a *cliApp) command(verb string, flags ...string) *cliProcess {
	args := slices.Concat(strings.Fields(verb), []string{a.dir, "--app", "shop", "-n", a.namespace, "-o", "json", "--timeout", "3m"}, flags)
	p := &cliProcess{Cmd: exec.CommandContext(a.t.Context(), a.binary, args...), t: a.t}
	p.Env = []string{"KUBECONFIG=" + a.kubeconfig, "PATH=" + os.Getenv("PATH")}
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	return p
}

func (a *cliApp) start(verb string, flags ...string) *cliProcess {
	p := a.command(verb, flags...)
	require.NoError(a.t, p.Start())
	return p
}

func (a *cliApp) expect(code int, verb string, flags ...string) cliDocument {
	a.t.Helper()
	return a.start(verb, flags...).expect(code)
}

// expect waits for the process, which must print exactly one JSON document.
func (p *cliProcess) expect(code int) (doc cliDocument) {
	p.t.Helper()
	err := p.Wait()
	require.Equal(p.t, code, p.ProcessState.ExitCode(), "%s: %v\n%s", p.Args, err, &p.stderr)
	require.NoError(p.t, json.Unmarshal(p.stdout.Bytes(), &doc), p.stdout.String())
	return doc
}

type cliDocument struct {
	Sync, Health string
	State        sync.State
	Resumed      bool
	Objects      []struct {
		Object cluster.Key
		Diff   struct {
			Changes []struct{ Path string }
			Unified string
		}
	}
	Kept    []cliKept
	Entries []cliEntry
	Errors  []sync.Failure
}

type cliEntry struct {
	ID, RollbackTo int
	Revision       string
	Automated      bool
}

type cliKept struct {
	Object     cluster.Key
	NeedsPrune bool
}

func (d cliDocument) codes() (codes []sync.Code) {
	for _, failure := range d.Errors {
		codes = append(codes, failure.Code)
	}
	return codes
}

// cliKubeconfig writes the administrator's kubeconfig with changes.
func cliKubeconfig(t *testing.T, change func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo)) string {
	config, err := clientcmd.LoadFromFile(plane.Kubeconfig())
	require.NoError(t, err)
	current := config.Contexts[config.CurrentContext]
	change(config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo])
	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(*config, path))
	return path
}

// cliAnnotations takes annotations without their prefix, such as "sync-wave: '1'".
func cliAnnotations(short []string) string {
	full := make([]string, len(short))
	for i, annotation := range short {
		full[i] = "argocd.argoproj.io/" + annotation
	}
	return "{" + strings.Join(full, ", ") + "}"
}

func cliConfigMap(name, value string, annotations ...string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, annotations: %s}\ndata: {value: %s}\n",
		name, cliAnnotations(annotations), value)
}

func cliDeployment(image string, annotations ...string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: web, annotations: %s}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: %s}]}}
`, cliAnnotations(annotations), image)
}

// cliHook is a Job that, like its pod, has the label hook=role. A role that ends in "-" is a generateName.
func cliHook(role string, annotations ...string) string {
	nameField := "name"
	if strings.HasSuffix(role, "-") {
		nameField = "generateName"
	}
	return fmt.Sprintf(`apiVersion: batch/v1
kind: Job
metadata: {%s: %s, labels: {hook: %s}, annotations: %s}
spec:
  template: {metadata: {labels: {hook: %[3]s}}, spec: {restartPolicy: Never, containers: [{name: hook, image: hook}]}}
`, nameField, role, strings.TrimSuffix(role, "-"), cliAnnotations(annotations))
}
