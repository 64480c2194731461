package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	gosync "sync"
	"testing"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/sync"
)

const (
	controllerDir      = "../../examples/controller"
	controllerResource = "gitapps.example.syncline.io"
	controllerShardKey = "example.syncline.io/shard"
)

// controllerInstallation is the program, and a kubeconfig for the service account that its manifests make.
type controllerInstallation struct{ binary, kubeconfig string }

func controllerInstall(t *testing.T) controllerInstallation {
	at := controllerInstallation{filepath.Join(t.TempDir(), "controller"), filepath.Join(t.TempDir(), "kubeconfig")}
	// Warnings include those of the namespace's pod security level.
	plane.Kubectl(t, "", "apply", "--warnings-as-errors", "-k", controllerDir+"/deploy")
	output, err := exec.CommandContext(t.Context(), "go", "-C", controllerDir, "build", "-ldflags=-s -w", "-o", at.binary, ".").CombinedOutput()
	require.NoError(t, err, "%s", output)
	controlplane.Eventually(t, func(context.Context) error {
		_, err := plane.TryKubectl(t, "", "get", controllerResource)
		return err
	})

	token := plane.Kubectl(t, "", "create", "token", "-n", "syncline-system", "syncline-controller")
	config, err := clientcmd.LoadFromFile(plane.Kubeconfig())
	require.NoError(t, err)
	config.AuthInfos = map[string]*clientcmdapi.AuthInfo{config.Contexts[config.CurrentContext].AuthInfo: {Token: strings.TrimSpace(token)}}
	require.NoError(t, clientcmd.WriteToFile(*config, at.kubeconfig))
	return at
}

// controllerProcess is a running controller.
type controllerProcess struct {
	t                *testing.T
	metrics, logFile string
	// kill sends SIGKILL, and returns how the process ended.
	kill func() error
}

// start returns once the process is ready. It never polls within a test, so whatever it does, something woke it for.
func (at controllerInstallation) start(t *testing.T, shard string, flags ...string) *controllerProcess {
	p := &controllerProcess{t: t, metrics: controllerFreeAddress(t), logFile: filepath.Join(t.TempDir(), "log")}
	log, err := os.Create(p.logFile)
	require.NoError(t, err)
	defer log.Close()
	probes := controllerFreeAddress(t)
	cmd := exec.Command(at.binary, append([]string{
		"--kubeconfig", at.kubeconfig, "--selector", controllerShardKey + "=" + shard, "--allow-local", "--repositories=file://**",
		"--metrics-address", p.metrics, "--probe-address", probes, "--interval=1h", "--lease-duration=2m",
	}, flags...)...)
	cmd.Env, cmd.Stderr = []string{}, log
	require.NoError(t, cmd.Start())
	p.kill = gosync.OnceValue(func() error {
		_ = cmd.Process.Kill() // Wait tells if it had ended before
		return cmd.Wait()
	})
	t.Cleanup(func() {
		if _ = p.kill(); t.Failed() {
			t.Logf("the controller's log:\n%s", p.log())
		}
	})
	controlplane.Eventually(t, func(ctx context.Context) error {
		_, err := controllerFetch(ctx, probes+"/readyz")
		return err
	})
	return p
}

func (p *controllerProcess) log() string {
	text, err := os.ReadFile(p.logFile)
	require.NoError(p.t, err)
	return string(text)
}

// awaitSeries waits until the process has, or does not have, series of a namespace's applications.
func (p *controllerProcess) awaitSeries(namespace string, wanted bool) {
	p.t.Helper()
	controlplane.Eventually(p.t, func(ctx context.Context) error {
		text, err := controllerFetch(ctx, p.metrics+"/metrics")
		if err == nil && strings.Contains(text, fmt.Sprintf("namespace=%q", namespace)) != wanted {
			err = fmt.Errorf("series of %s: not yet %t", namespace, wanted)
		}
		return err
	})
}

func controllerFreeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func controllerFetch(ctx context.Context, address string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address, nil)
	if err != nil {
		return "", err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", address, resp.Status)
	}
	text, err := io.ReadAll(resp.Body)
	return string(text), err
}

// controllerApp is the shipped sample in a namespace of its own, with a local repository.
type controllerApp struct {
	*testApp
	repo *gittest.Repo
}

func controllerNewApp(t *testing.T, manifests ...string) controllerApp {
	a := controllerApp{newApp(t), gittest.New(t)}
	a.commit(manifests...)
	sample, err := os.ReadFile(controllerDir + "/sample.yaml")
	require.NoError(t, err)
	const placeholder = "https://git.example.com/retail/shop.git"
	require.Contains(t, string(sample), placeholder)
	a.kubectl(strings.Replace(string(sample), placeholder, a.repo.URL(), 1), "apply", "-f", "-")
	return a
}

func (a controllerApp) commit(manifests ...string) string {
	return a.repo.Commit(map[string]string{"deploy/app.yaml": strings.Join(manifests, "\n---\n")})
}

func (a controllerApp) moveTo(shard string) {
	a.change(fmt.Sprintf(`{"metadata": {"labels": {%q: %q}}}`, controllerShardKey, shard))
}

func (a controllerApp) change(patch string, subresource ...string) {
	a.t.Helper()
	a.edit(a.key("example.syncline.io/GitApp", "shop"), patch, subresource...)
}

type controllerStatus struct {
	Conditions []metav1.Condition
	Operation  sync.State
	Revision   string
}

// await waits until the condition Ready is of the present generation, and its "reason: message" has the text.
func (a controllerApp) await(text string) (status controllerStatus) {
	a.t.Helper()
	controlplane.Eventually(a.t, func(context.Context) error {
		app := a.live(a.key("example.syncline.io/GitApp", "shop"))
		encoded, err := json.Marshal(app.Object["status"])
		require.NoError(a.t, err)
		status = controllerStatus{}
		require.NoError(a.t, json.Unmarshal(encoded, &status))
		ready := meta.FindStatusCondition(status.Conditions, "Ready")
		if ready == nil || ready.ObservedGeneration != app.GetGeneration() || !strings.Contains(ready.Reason+": "+ready.Message, text) {
			return fmt.Errorf("waiting for %q: %s", text, encoded)
		}
		return nil
	})
	return status
}

func (a controllerApp) until(what string, reached func() bool) {
	a.t.Helper()
	controlplane.Eventually(a.t, func(context.Context) error {
		if !reached() {
			return fmt.Errorf("waiting until %s", what)
		}
		return nil
	})
}

func (a controllerApp) awaitGone() {
	a.t.Helper()
	a.until("the GitApp is gone", func() bool { return !a.exists(a.key("example.syncline.io/GitApp", "shop")) })
}

// watchHooks returns a function that counts, for each hook, the UIDs of the Jobs that there have been since the call.
func (a controllerApp) watchHooks() func() map[string]int {
	jobs := plane.Clientset().BatchV1().Jobs(a.namespace)
	list, err := jobs.List(a.t.Context(), metav1.ListOptions{})
	require.NoError(a.t, err)
	events, err := jobs.Watch(a.t.Context(), metav1.ListOptions{ResourceVersion: list.ResourceVersion})
	require.NoError(a.t, err)
	a.t.Cleanup(events.Stop)
	return func() map[string]int {
		a.kubectl(controllerHook("last", "Skip"), "create", "-f", "-") // whose event comes after all the others
		seen, runs := map[types.UID]bool{}, map[string]int{}
		for event := range events.ResultChan() {
			job, ok := event.Object.(*batchv1.Job)
			require.True(a.t, ok, "the watch failed: %v", event.Object)
			if job.Labels["hook"] == "last" {
				return runs
			}
			if !seen[job.UID] {
				seen[job.UID] = true
				runs[job.Labels["hook"]]++
			}
		}
		require.FailNow(a.t, "the watch ended early")
		return nil
	}
}

// controllerHook has a generated name, so that nothing but the controller's care keeps it from running twice.
func controllerHook(role, phase string) string {
	return fmt.Sprintf(`apiVersion: batch/v1
kind: Job
metadata:
  generateName: %[1]s-
  labels: {hook: %[1]s}
  annotations: {argocd.argoproj.io/hook: %[2]s, argocd.argoproj.io/hook-delete-policy: HookSucceeded}
spec:
  template: {metadata: {labels: {hook: %[1]s}}, spec: {restartPolicy: Never, containers: [{name: hook, image: hook}]}}`, role, phase)
}

func controllerConfigMap(name, value string, wave int) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, annotations: {argocd.argoproj.io/sync-wave: '%d'}}, data: {value: %s}}",
		name, wave, value)
}
