package main

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
)

func TestBadInputExitsWithTwoAndStillPrintsJSON(t *testing.T) {
	for _, tt := range []struct{ commandLine, stdin, want string }{
		{"", "", "a verb is needed"},
		{"snyc", "", "Did you mean this? sync"},
		{"sync --app shop", "", "needs a PATH"},
		{"sync a b --app shop", "", "takes one PATH"},
		{"sync -", "", "needs --app"},
		{"sync - --app shop --bogus", "", "unknown flag: --bogus"},
		{"sync - --app shop --timeout soon", "", "--timeout"},
		{"wait - --app shop --timeout -1s", "", "--timeout must not be negative"},
		{"sync - --app Shop", "", "lower-case"},
		{"sync - --app shop -n A_B --offline", "", `the namespace "A_B"`},
		{"sync - --app shop --option Prune=maybe", "", "bad value"},
		{"sync - --app shop --namespace-label team", "", "KEY=VALUE"},
		{"sync - --app shop --resource web", web(1), "KIND[.GROUP]"},
		{"sync - --app shop --resource deployment/api", web(1), "Deployment api"},
		{"diff - --app shop --resource deployment/api", web(1), "has no apps/Deployment api"},
		{"plan missing.yaml --app shop", "", "missing.yaml"},
		{"status - --app shop", "kind: [", "stdin"},
		{"manifests -", configMap("a", "sync-wave: 1"), "sync-wave"},
		{"terminate", "", "needs --state"},
		{"health", "", "needs a FILE"},
		{"health . --include [", "", "--include"},
		{"sync - --app shop --grace-time -1s", "", "--grace-time must not be negative"},
		{"diff - --app shop --known-type Cache:spec.memory", "", "GROUP/KIND:FIELD=TYPE"},
		{"diff - --app shop --known-type a.io/Cache:spec.memory=Size", "", `"Size"`},
		{"diff - --app shop --sensitive-annotation a,b", "", "one annotation"},
		{"diff - --app shop --option ServerSideDiff=yes", "", "true or false"},
		{"diff - --app shop --option ServerSideDiff=false --server-side-diff", "", "both on and off"},
		{"diff - --app shop --option ServerSideDiff=false --include-mutation-webhook", "", "needs ServerSideDiff"},
	} {
		t.Run(tt.commandLine, func(t *testing.T) {
			x := newTool(t)
			got := x.run(tt.stdin, tt.commandLine)
			assert.Equal(t, 2, got.code)
			assert.Empty(t, got.stdout)
			assert.Contains(t, got.stderr, tt.want)

			got = x.run(tt.stdin, tt.commandLine+" -o json")
			assert.Equal(t, 2, got.code)
			assert.Equal(t, []sync.Code{sync.ErrInvalidInput}, got.document(t).codes())
			assert.Empty(t, x.fake.Writes())
		})
	}
}

func TestEveryVerbTakesEveryFlagOfflineWithoutAKubeconfig(t *testing.T) {
	for verb, code := range map[string]int{"sync": 0, "plan": 1, "diff": 1, "status": 1, "wait": 1, "manifests": 0, "health": 0, "delete": 0, "terminate": 0, "windows": 0, "history": 0} {
		t.Run(verb, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				x := newTool(t)
				x.env.destination = nil
				flags := ` -n shop --prune --wait --timeout 1m -R --offline -o json -v --kubeconfig none --context none --dry-run --confirm
					--option CreateNamespace=true --option ServerSideApply=true --allow-empty --force --wave-timeout 1m --settle-time 0
					--include * --exclude x --inventory-namespace books --namespace-label a=b --namespace-annotation c=d,e
					--server-side-diff --include-mutation-webhook --known-type a.io/A:spec.size=core/Quantity --sensitive-annotation a
					--grace-time 0 --ignore ` + ruleFile(t, "[]") + ` --health-rules ` + ruleFile(t, "[]") + `
					--application ` + ruleFile(t, application("")) + ` --project ` + ruleFile(t, project(anywhere+", clusterResourceWhitelist: [{group: '', kind: '*'}]")) + `
					--automated --adopt --adopt-namespace shop --argocd-namespace argocd --installation-id one --tracking-label example.com/app
					--cluster-name in-cluster --cluster-server https://kubernetes.default.svc
					--hard-refresh --root . --repo-username me --repo-token-file none --ssh-key-file none --self-heal --interval 1m --retry-limit 1
					--migration-manager old --field-manager new --state ` + filepath.Join(t.TempDir(), "state")
				x.expect(0, web(1), "sync"+flags)
				x.expect(code, web(1), verb+flags).document(t)
			})
		})
	}
}

func TestAllErrorsArePrintedOnePerLineWithTheirOrigins(t *testing.T) {
	dir := writeFiles(t, map[string]string{"a.yaml": configMap("a") + "---\nkind: [", "b.yaml": "apiVersion: v1\nkind: Pod\nmetadata: {}\n"})
	got := newTool(t).run("", "plan --app shop -o json "+dir)
	errs := got.document(t).Errors
	require.Len(t, errs, 2)
	assert.Equal(t, filepath.Join(dir, "a.yaml"), errs[0].Origin.File)
	assert.Equal(t, render.Origin{File: filepath.Join(dir, "b.yaml"), Line: 3}, errs[1].Origin)
	assert.Equal(t, sync.LayerRender, errs[1].Layer)
	assert.Regexp(t, `^error: render: \S+a.yaml:\d+: .*\nerror: render: \S+b.yaml:3: .*\n$`, got.stderr)
}

func TestDirectoryFlagsChooseTheFiles(t *testing.T) {
	dir := writeFiles(t, map[string]string{"a.yaml": configMap("a"), "sub/b.yaml": configMap("b"), "values.yaml": "replicas: 2\n"})
	for flags, want := range map[string]string{
		"": "a", "-R": "ab", "-R --include sub/*": "b", "-R --exclude sub/*": "a", "-R --resource configmap/b": "b",
	} {
		names := ""
		for _, item := range newTool(t).run("", "manifests -o json "+dir+" "+flags).document(t).Items {
			names += item["metadata"].(map[string]any)["name"].(string)
		}
		assert.Equal(t, want, names, flags)
	}
	got := newTool(t).run("", "manifests "+dir)
	assert.Regexp(t, `^warning: \S+values.yaml: skipped: .*\n$`, got.stderr)
}

func TestLinksDoNotLeadOutOfADirectory(t *testing.T) {
	dir := writeFiles(t, map[string]string{"outside.yaml": configMap("outside"), "app/a.yaml": configMap("a")})
	require.NoError(t, os.Symlink("../outside.yaml", filepath.Join(dir, "app", "b.yaml")))
	got := newTool(t).run("", "manifests "+filepath.Join(dir, "app"))
	assert.Equal(t, 2, got.code)
	assert.Empty(t, got.stdout)
	assert.Contains(t, got.stderr, "b.yaml")
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, strings.Repeat("#\n", len(p)/2+1)), nil }

func TestEndlessInputIsRefused(t *testing.T) {
	got := newTool(t).runFrom(endless{}, "manifests -")
	assert.Equal(t, 2, got.code)
	assert.Contains(t, got.stderr, "limit")
}

func TestTimeoutBoundsInputThatNeverComes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		defer writer.Close()
		got := newTool(t).runFrom(reader, "manifests - --timeout 5s -o json")
		assert.Equal(t, 1, got.code)
		assert.Equal(t, []sync.Code{sync.ErrTimedOut}, got.document(t).codes())
	})
}

func TestAMissingClusterIsToldFromARefusal(t *testing.T) {
	refused := &url.Error{Op: "Get", URL: "https://127.0.0.1", Err: errors.New("connection refused")}
	forbidden := apierrors.NewForbidden(schema.GroupResource{Resource: "configmaps"}, "", errors.New("no role"))
	for _, tt := range []struct {
		name      string
		discovers bool
		err       error
		want      int
	}{
		{"unreachable", false, refused, 2},
		{"anonymous", false, forbidden, 2},
		{"gone after discovery", true, refused, 2},
		{"credentials expired after discovery", true, apierrors.NewUnauthorized("expired"), 2},
		{"forbidden", true, forbidden, 1},
		{"overloaded", true, apierrors.NewServiceUnavailable("busy"), 1},
	} {
		for _, verb := range []string{"sync", "plan", "diff", "status", "wait", "delete"} {
			t.Run(tt.name+"/"+verb, func(t *testing.T) {
				x := newTool(t)
				x.fake.Intercept(func(r fake.Request) error {
					if tt.discovers && r.Verb == fake.VerbDiscover {
						return nil
					}
					return tt.err
				})
				assert.NotEmpty(t, x.expect(tt.want, web(1), verb+" -o json").document(t).Errors)
			})
		}
	}
}

func TestOfflineNamespaceExistsUnlessTheSyncCreatesIt(t *testing.T) {
	const namespace = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: fresh}}\n"
	for _, tt := range []struct{ manifests, flags, want string }{
		{web(1), "", "Succeeded: 1 created\n"},
		{web(1), "--inventory-namespace books", "Succeeded: 1 created\n"},
		{web(1), "--option CreateNamespace=true", "Succeeded: 2 created\n"},
		{web(1) + namespace, "", "Succeeded: 2 created\n"},
	} {
		assert.Contains(t, newTool(t).expect(0, tt.manifests, "sync --offline -n fresh "+tt.flags).stdout, tt.want)
	}
}

func TestFlagsReachTheEngine(t *testing.T) {
	x := newTool(t)
	got := x.expect(0, web(1), `sync -o json -n fresh --option CreateNamespace=true --namespace-label team=a --namespace-annotation note=b,c=d
		--field-manager ci --inventory-namespace shop --force --wave-timeout 1h`)
	namespace := x.fake.Object(cluster.Key{Kind: "Namespace", Name: "fresh"})
	assert.Equal(t, "a", namespace.GetLabels()["team"])
	assert.Equal(t, "b,c=d", namespace.GetAnnotations()["note"])
	key := webKey
	key.Namespace = "fresh"
	var managers []string
	for _, entry := range x.fake.Object(key).GetManagedFields() {
		managers = append(managers, entry.Manager)
	}
	assert.Contains(t, managers, "ci")
	for _, write := range x.fake.Writes() {
		assert.False(t, write.Key.Kind == "ConfigMap" && write.Key.Namespace != "shop", write)
	}
	request := got.document(t).State.Request
	assert.True(t, request.Force)
	assert.Equal(t, "1h0m0s", request.WaveTimeout.String())
}

func TestVerboseLogsCarryTheSyncID(t *testing.T) {
	x := newTool(t)
	assert.Empty(t, x.expect(0, web(1), "sync").stderr)
	logs := x.expect(0, web(2), "sync -v").stderr
	assert.Contains(t, logs, `"level"=1`)
	for logged := range strings.Lines(logs) {
		assert.Contains(t, logged, `"syncID"=`)
	}
}

func TestAnEarlyFailurePrintsOnlyWarningsAndErrors(t *testing.T) {
	for _, line := range []string{"list", "plan", "status", "sync", "sync --all", "history", "diff --base main"} {
		var doc map[string][]any
		require.NoError(t, json.Unmarshal([]byte(newTool(t).run("", line+" -o json --application missing.yaml").stdout), &doc), line)
		assert.Equal(t, []string{"errors", "warnings"}, slices.Sorted(maps.Keys(doc)), line)
	}
}
