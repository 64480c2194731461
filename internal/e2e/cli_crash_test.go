package e2e

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	gosync "sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
)

// cliCrashPoint is where the tool is killed: at its nth write, before the server sees it or before the tool sees the
// answer. Reads are not counted, as their number depends on timing. The zero value is never reached.
type cliCrashPoint struct {
	write     int
	performed bool
}

// cliKiller is a proxy to the API server that kills one process at a crash point.
type cliKiller struct {
	next  http.RoundTripper
	point cliCrashPoint

	mu     gosync.Mutex
	victim *cliProcess
	// writes counts those that succeeded.
	writes int
	killed bool
}

func (k *cliKiller) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method == http.MethodGet || req.URL.Query().Has("dryRun") {
		return k.next.RoundTrip(req)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.killAt(cliCrashPoint{write: k.writes + 1}) {
		return nil, context.Canceled
	}
	resp, err := k.next.RoundTrip(req)
	if err == nil && resp.StatusCode < http.StatusBadRequest {
		k.writes++
		k.killAt(cliCrashPoint{write: k.writes, performed: true})
	}
	return resp, err
}

// killAt reports whether the process is dead.
func (k *cliKiller) killAt(here cliCrashPoint) bool {
	if here == k.point && !k.killed {
		k.killed = k.victim.Process.Kill() == nil
	}
	return k.killed
}

// syncUntil syncs through a cliKiller, and returns it once the process and its requests have ended.
func (a *cliApp) syncUntil(point cliCrashPoint, flags ...string) *cliKiller {
	transport, err := rest.TransportFor(plane.Config())
	require.NoError(a.t, err)
	server, err := url.Parse(plane.Config().Host)
	require.NoError(a.t, err)
	killer := &cliKiller{next: transport, point: point}
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(server) },
		Transport: killer, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
	})
	defer proxy.Close()
	kubeconfig := cliKubeconfig(a.t, func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) {
		*c = clientcmdapi.Cluster{Server: proxy.URL}
	})

	victim := a.command("sync", append([]string{"--prune", "--state", a.stateFile, "--kubeconfig", kubeconfig}, flags...)...)
	killer.mu.Lock()
	killer.victim, err = victim, victim.Start()
	killer.mu.Unlock()
	require.NoError(a.t, err)
	if point.write == 0 {
		victim.expect(0)
	} else {
		require.EqualError(a.t, victim.Wait(), "signal: killed", victim.stderr.String())
	}
	return killer
}

// prepareUpgrade syncs one version, and leaves the next, which has hooks, waves and prunes, to be synced.
func (a *cliApp) prepareUpgrade() {
	a.desire(
		cliConfigMap("settings", "old"),
		cliConfigMap("retired", "old", "sync-wave: '1'"),
		"apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: retired}\n",
	)
	a.expect(0, "sync")
	a.desire(
		cliHook("migrate-", "hook: PreSync"),
		cliConfigMap("settings", "new"),
		cliDeployment("web:2", "sync-wave: '1'"),
		cliHook("warm", "hook: Sync", "sync-wave: '1'"),
		cliConfigMap("late", "new", "sync-wave: '2'"),
		cliHook("notify", "hook: PostSync", "hook-delete-policy: HookSucceeded"),
		cliHook("alarm", "hook: SyncFail"),
	)
}

// watchHooks returns a function that counts, by hook, the Jobs created since the call.
func (a *cliApp) watchHooks() func() map[string]int {
	jobs := plane.Clientset().BatchV1().Jobs(a.namespace)
	list, err := jobs.List(a.t.Context(), metav1.ListOptions{})
	require.NoError(a.t, err)
	events, err := jobs.Watch(a.t.Context(), metav1.ListOptions{ResourceVersion: list.ResourceVersion})
	require.NoError(a.t, err)
	a.t.Cleanup(events.Stop)
	return func() map[string]int {
		// Events come in order, so none is missing once this Job's has arrived.
		plane.Kubectl(a.t, cliHook("last"), "create", "-n", a.namespace, "-f", "-")
		created := map[string]int{}
		for event := range events.ResultChan() {
			job, ok := event.Object.(*batchv1.Job)
			require.True(a.t, ok, "the watch failed: %v", event.Object)
			if job.Name == "last" {
				return created
			}
			if event.Type == watch.Added { // once for each UID
				created[job.Labels["hook"]]++
			}
		}
		require.FailNow(a.t, "the watch ended early")
		return nil
	}
}

// contents describes every object of the kinds in use, with its finalizers, and the inventory's memory of kinds.
func (a *cliApp) contents() (described []string, err error) {
	var list unstructured.UnstructuredList
	if err := list.UnmarshalJSON([]byte(a.kubectl("get", "configmaps,serviceaccounts,deployments,jobs", "-o", "json"))); err != nil {
		return nil, err
	}
	for _, obj := range list.Items {
		name, labels := obj.GetName(), obj.GetLabels()
		value, _, _ := unstructured.NestedString(obj.Object, "data", "value")
		switch {
		case name == "default" || name == "kube-root-ca.crt":
			continue
		case strings.Contains(name, "history"):
			name = "history"
		case labels["applyset.kubernetes.io/id"] != "":
			name, value = "inventory", obj.GetAnnotations()["applyset.kubernetes.io/contains-group-kinds"]
		}
		fields := append([]string{obj.GetKind(), cmp.Or(labels["hook"], name), value}, obj.GetFinalizers()...)
		described = append(described, strings.TrimSpace(strings.Join(fields, " ")))
	}
	slices.Sort(described)
	return described, nil
}

func (a *cliApp) requireUpgraded(hookRuns func() map[string]int) {
	want := []string{
		"ConfigMap history", "ConfigMap inventory ConfigMap,Deployment.apps,Job.batch", "ConfigMap late new", "ConfigMap settings new",
		"Deployment web", "Job migrate", "Job warm",
	}
	// The garbage collector takes a moment over the hook that is deleted at the end.
	controlplane.Eventually(a.t, func(context.Context) error {
		got, err := a.contents()
		if err == nil && !slices.Equal(want, got) {
			err = fmt.Errorf("the namespace holds %q, not %q", got, want)
		}
		return err
	})
	assert.Equal(a.t, map[string]int{"migrate": 1, "warm": 1, "notify": 1}, hookRuns())
	assert.Equal(a.t, "Healthy", a.expect(0, "status").Health)
	assert.Len(a.t, a.expect(0, "history").Entries, 2)
}

func cliCrashes(t *testing.T, undisturbed *cliApp) {
	undisturbed.prepareUpgrade()
	hookRuns := undisturbed.watchHooks()
	writes := undisturbed.syncUntil(cliCrashPoint{}).writes
	undisturbed.requireUpgraded(hookRuns)

	// The second write is the first hook, the last but one cleans up, and the last is the history.
	points := []cliCrashPoint{{1, false}, {2, true}, {writes - 1, true}, {writes, false}, {writes, true}}
	for write := 3; write < writes-1; write += 2 {
		points = append(points, cliCrashPoint{write, write%3 != 0})
	}
	// The runs mostly wait, so they all go at once instead of queueing as parallel tests.
	var runs gosync.WaitGroup
	for _, point := range points {
		runs.Go(func() {
			t.Run(fmt.Sprintf("%+v", point), func(t *testing.T) {
				app := cliNewApp(t, undisturbed.binary)
				app.prepareUpgrade()
				hookRuns := app.watchHooks()
				app.syncUntil(point)
				left := app.storedState()

				resumed := app.expect(0, "sync", "--prune", "--state", app.stateFile)
				assert.True(t, resumed.Resumed)
				assert.Equal(t, left.ID, resumed.State.ID)
				assert.Equal(t, sync.Succeeded, app.storedState().Phase)
				app.requireUpgraded(hookRuns)
			})
		})
	}
	runs.Wait()
}
