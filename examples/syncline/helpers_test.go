package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/utils/clock"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

var (
	webKey     = cluster.Key{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"}
	migrateKey = cluster.Key{Group: "batch", Kind: "Job", Namespace: "shop", Name: "migrate"}
)

const migrateHook = `---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {argocd.argoproj.io/hook: PreSync}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: migrate, image: migrate}]}}}
`

func configMapKey(name string) cluster.Key {
	return cluster.Key{Kind: "ConfigMap", Namespace: "shop", Name: name}
}

// configMap takes annotations without their prefix, such as "sync-wave: '1'".
func configMap(name string, annotations ...string) string {
	var full []string
	for _, annotation := range annotations {
		full = append(full, "argocd.argoproj.io/"+annotation)
	}
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, annotations: {%s}}\ndata: {colour: red}\n",
		name, strings.Join(full, ", "))
}

func web(replicas int) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: %d
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}
`, replicas)
}

func secret(value string) string {
	return "---\napiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData: {password: " + value + "}\n"
}

// tool runs command lines in process. Its kubeconfig leads to the namespace shop of a fake cluster.
type tool struct {
	t    *testing.T
	fake *fake.Cluster
	ctx  context.Context
	env  environment
}

func newTool(t *testing.T) *tool {
	target := fake.New(fake.Config{Namespaces: []string{"shop"}})
	return &tool{t: t, fake: target, ctx: t.Context(), env: environment{
		getenv:      func(string) string { return "" },
		clock:       clock.RealClock{},
		destination: func(string, string) destination { return fixedDestination{target: target} },
	}}
}

type fixedDestination struct {
	target cluster.Cluster
	server string
}

func (fixedDestination) namespace() (string, error) { return "shop", nil }

func (d fixedDestination) identity() (permissions.Cluster, error) {
	return permissions.Cluster{Name: "test", Server: cmp.Or(d.server, "https://test.example")}, nil
}

func (fixedDestination) known() ([]permissions.Cluster, error) { return nil, nil }

func (d fixedDestination) cluster(func(string)) (cluster.Cluster, error) { return d.target, nil }

func (x *tool) onTerminal(columns, rows int) *tool {
	x.env.stdout.size = func() (int, int) { return columns, rows }
	return x
}

type outcome struct {
	code           int
	stdout, stderr string
}

// run splits the command line at spaces.
func (x *tool) run(stdin, commandLine string) outcome {
	return x.runFrom(strings.NewReader(stdin), commandLine)
}

func (x *tool) runFrom(stdin io.Reader, commandLine string) outcome {
	var stdout, stderr bytes.Buffer
	env := x.env
	env.stdin, env.stdout.Writer, env.stderr.Writer = stdin, &stdout, &stderr
	code := run(x.ctx, strings.Fields(commandLine), env)
	return outcome{code, stdout.String(), stderr.String()}
}

// expect runs a verb on the manifests as the application shop.
func (x *tool) expect(code int, manifests, verbAndFlags string) outcome {
	x.t.Helper()
	got := x.run(manifests, verbAndFlags+" - --app shop")
	require.Equal(x.t, code, got.code, "%s\n%s%s", verbAndFlags, got.stdout, got.stderr)
	return got
}

// printed has the fields of every JSON document, spelled out apart from the tool's own types.
type printed struct {
	Revision string
	Sync     sync.Verdict
	Health   health.Status
	State    sync.State
	Resumed  bool
	Objects  []struct {
		Object  cluster.Key
		Outcome sync.Outcome
		Diff    printedDiff
	}
	Stages []struct {
		Tasks []struct {
			Action sync.Action
			Diff   printedDiff
		}
	}
	Adopted  []struct{ Object cluster.Key }
	Kept     []printedKept
	Kind     string
	Items    []map[string]any
	Warnings []sync.Warning
	Errors   []sync.Failure
}

type printedKept struct {
	Object     cluster.Key
	NeedsPrune bool
}

type printedDiff struct {
	Changes, Ignored []diff.Change
	Advice           []diff.Advice
	Unified          string
}

func (o outcome) document(t *testing.T) (doc printed) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(o.stdout), &doc), o.stdout)
	return doc
}

func (p printed) codes() (codes []sync.Code) {
	for _, failure := range p.Errors {
		codes = append(codes, failure.Code)
	}
	return codes
}

func writeFiles(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
	return dir
}

func readFile(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}
