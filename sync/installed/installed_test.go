package installed_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/cache"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/installed"
	"github.com/syncline-io/syncline/sync/render"
)

const (
	settings = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}\n"
	login    = "---\n{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: 'hunter2/+x', pin: k3y9, pem: \"first-line\\nsecond-line\"}}\n"
	web      = `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: web}]}}
`
	smoke = `---
apiVersion: batch/v1
kind: Job
metadata: {name: smoke, annotations: {argocd.argoproj.io/hook: PostSync}}
spec:
  manualSelector: true
  selector: {matchLabels: {app: smoke}}
  template: {metadata: {labels: {app: smoke}}, spec: {restartPolicy: Never, containers: [{name: main, image: smoke}]}}
`
)

var (
	shop     = sync.AppRef{Namespace: "shop", Name: "shop"}
	webKey   = cluster.Key{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"}
	smokeKey = cluster.Key{Group: "batch", Kind: "Job", Namespace: "shop", Name: "smoke"}
	exited   = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 3, Reason: "Error", Message: "said hunter2/+x"}}
	crashing = corev1.ContainerStatus{Name: "main", LastTerminationState: exited, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}}
)

func newCluster() *fake.Cluster {
	return fake.New(fake.Config{Namespaces: []string{"shop", "records"}})
}

// install syncs an application, and records that unless it has an owner.
func install(t *testing.T, c *fake.Cluster, app sync.App, manifests string) sync.State {
	t.Helper()
	config := sync.Config{App: app, Cluster: c, GraceTime: -1, Renderer: render.Func(func(ctx context.Context, _ render.Request) (render.Result, error) {
		result, err := render.Bytes("app.yaml", []byte(manifests)).Render(ctx, render.Request{})
		result.Revision = fmt.Sprint("r", len(result.Manifests))
		return result, err
	})}
	engine, err := sync.NewSyncContext(config)
	require.NoError(t, err)
	result, err := engine.Sync(t.Context(), sync.Request{})
	require.True(t, result.State.Done(), err)
	if app.Owner == nil {
		ledger, err := autosync.NewLedger(autosync.Config{Sync: config})
		require.NoError(t, err)
		_, err = ledger.Record(t.Context(), autosync.RecordRequest{State: result.State, InitiatedBy: "ada"})
		require.NoError(t, err)
	}
	return result.State
}

func addPod(t *testing.T, c *fake.Cluster, app string, phase corev1.PodPhase, container corev1.ContainerStatus, log string) {
	t.Helper()
	require.NoError(t, c.Add(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: app + "-1", Labels: map[string]string{"app": app}},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: app, EnvFrom: []corev1.EnvFromSource{
			{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "outside"}}},
		}}}},
		Status: corev1.PodStatus{Phase: phase, ContainerStatuses: []corev1.ContainerStatus{container}},
	}))
	require.NoError(t, c.SetLog(cluster.LogRequest{Namespace: "shop", Pod: app + "-1", Previous: container.State.Terminated == nil}, log))
}

func podOf(status installed.Status, key cluster.Key) installed.Pod {
	for _, o := range status.Objects {
		if o.Object == key {
			return o.Pod
		}
	}
	return installed.Pod{}
}

func TestListFindsEveryApplication(t *testing.T) {
	c := newCluster()
	install(t, c, sync.App{Name: "shop", Namespace: "shop"}, settings)
	c.Fail(smokeKey, "no answer")
	install(t, c, sync.App{Name: "shop", Namespace: "shop"}, settings+smoke)
	install(t, c, sync.App{Name: "away", Namespace: "shop", InventoryNamespace: "records"}, login)
	install(t, c, sync.App{Name: "orders", Namespace: "shop", Owner: &sync.Owner{APIVersion: "example.com/v1", Kind: "Database", Namespace: "shop", Name: "orders", UID: "1"}}, web)
	install(t, c, sync.App{Name: "damaged", Namespace: "default"}, settings)
	require.NoError(t, c.Edit(cluster.Key{Kind: "ConfigMap", Namespace: "default", Name: "syncline-damaged"}, "test", func(obj *unstructured.Unstructured) {
		obj.Object["data"] = map[string]any{"inventory.json": "{"}
	}))
	require.NoError(t, c.Add(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "kubectl", Labels: map[string]string{"applyset.kubernetes.io/id": "x"}}}))
	c.ResetRequests()

	reader := installed.Reader{Cluster: c}
	apps, err := reader.List(t.Context(), "")
	require.ErrorContains(t, err, "syncline-damaged")
	var rows []string
	for _, app := range apps {
		rows = append(rows, fmt.Sprintf("%s|%s|%s|%s|%s", app.AppRef, app.InventoryNamespace, app.Revision, app.Operation.Result, app.Operation.InitiatedBy))
	}
	assert.Equal(t, []string{
		"default/damaged|default|||", "shop/Database.example.com/orders|shop||Succeeded|", "shop/away|records|r1|Succeeded|ada", "shop/shop|shop|r1|Failed|ada",
	}, rows)
	for _, app := range apps[1:] {
		status, err := reader.Inspect(t.Context(), app.AppRef)
		require.NoError(t, err)
		assert.Equal(t, app, status.Application)
		assert.NotEmpty(t, status.Objects)
	}
	apps, err = reader.List(t.Context(), "records")
	require.NoError(t, err)
	assert.Len(t, apps, 1)
	_, err = reader.Inspect(t.Context(), sync.AppRef{Namespace: "shop", Name: "away"})
	require.ErrorIs(t, err, installed.ErrNotInstalled)
	assert.Empty(t, c.Writes())
}

func TestAFailedHookNamesItsPodAndItsLogIsNeverStored(t *testing.T) {
	c := newCluster()
	c.Fail(smokeKey, "no answer")
	addPod(t, c, "smoke", corev1.PodFailed, corev1.ContainerStatus{Name: "main", State: exited}, strings.Repeat("early\n", 30)+"refused\n")
	state := install(t, c, sync.App{Name: "shop", Namespace: "shop"}, settings+smoke)
	assert.Contains(t, state.Message, "pod smoke-1: Error: the container main exited with 3")
	assert.NotRegexp(t, "refused|hunter2", fmt.Sprint(state))

	cached := cache.New(cluster.Wrapper{Cluster: c}, cache.Options{})
	defer cached.Close()
	status, err := installed.Reader{Cluster: cached}.Inspect(t.Context(), shop)
	require.NoError(t, err)
	pod := podOf(status, smokeKey)
	assert.Equal(t, "Error: the container main exited with 3", pod.Trouble)
	require.Len(t, pod.Log, 20)
	assert.Equal(t, "refused", pod.Log[19])
	assert.Equal(t, health.Healthy, status.Health, "a hook does not count")
}

func crashingWeb(t *testing.T, log string) *fake.Cluster {
	t.Helper()
	c := newCluster()
	install(t, c, sync.App{Name: "shop", Namespace: "shop"}, login+web)
	c.Fail(webKey, "deadline exceeded")
	require.NoError(t, c.Add(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "outside"}, Data: map[string][]byte{"token": []byte("foreign-token")}}))
	addPod(t, c, "web", corev1.PodRunning, crashing, log)
	return c
}

func TestLogsAreMasked(t *testing.T) {
	for log, want := range map[string]string{
		"login as ada:hunter2/+x failed":                      "login as ada:*** failed",
		"db://ada:hunter2%2F%2Bx@db":                          "db://ada:***@db",
		"encoded aHVudGVyMi8reA== here":                       "encoded *** here",
		"xk3y9x":                                              "x***x",
		"second-line\r\nnext":                                 "***|next",
		"uses foreign-token":                                  "uses ***",
		strings.Repeat("-", 495) + " hunter2/+x":              strings.Repeat("-", 495) + " ***",
		"ok\n" + strings.Repeat("-", 64<<10-8) + "hunter2/+x": "ok|(the rest is too long to show)",
	} {
		status, err := installed.Reader{Cluster: crashingWeb(t, log)}.Inspect(t.Context(), shop)
		require.NoError(t, err)
		assert.Equal(t, want, strings.Join(podOf(status, webKey).Log, "|"))
		assert.Equal(t, health.Degraded, status.Health)
	}
}

func TestWhatMayNotBeReadIsLeftOut(t *testing.T) {
	named := installed.Pod{Name: "web-1", Container: "main", Trouble: "CrashLoopBackOff"}
	inspect := func(c cluster.Cluster) (installed.Pod, error) {
		status, err := installed.Reader{Cluster: c}.Inspect(t.Context(), shop)
		return podOf(status, webKey), err
	}
	c := crashingWeb(t, "hunter2/+x")

	pod, err := inspect(struct{ cluster.Cluster }{c})
	require.NoError(t, err)
	assert.Equal(t, named, pod, "no LogReader")

	restore := c.Intercept(func(r fake.Request) error {
		if r.Subresource == "log" {
			return apierrors.NewForbidden(schema.GroupResource{Resource: "pods"}, r.Key.Name, errors.New("no role"))
		}
		return nil
	})
	pod, err = inspect(c)
	require.NoError(t, err)
	assert.Equal(t, named, pod, "no right to the log")
	restore()

	restore = c.Forbid(fake.VerbList, schema.GroupKind{Kind: "Secret"}, "shop")
	pod, err = inspect(c)
	require.ErrorContains(t, err, "Secret")
	assert.Equal(t, named, pod, "a log that cannot be masked")
	restore()

	c.Forbid(fake.VerbList, schema.GroupKind{Kind: "Pod"}, "shop")
	pod, err = inspect(c)
	require.NoError(t, err)
	assert.Zero(t, pod)
}

func TestABarePodsLastWordsAreMasked(t *testing.T) {
	c, key := newCluster(), cluster.Key{Kind: "Pod", Namespace: "shop", Name: "once"}
	install(t, c, sync.App{Name: "shop", Namespace: "shop"}, login+"---\n{apiVersion: v1, kind: Pod, metadata: {name: once}, spec: {restartPolicy: Never, containers: [{name: main, image: once}]}}")
	c.Fail(key, "said hunter2/+x")
	status, err := installed.Reader{Cluster: c}.Inspect(t.Context(), shop)
	require.NoError(t, err)
	assert.Equal(t, "once", podOf(status, key).Name)
	assert.Contains(t, fmt.Sprint(status.Objects), "said ***")
	assert.NotContains(t, fmt.Sprint(status.Objects), "hunter2")
}

func TestWhatANodeSaysOfAPodIsMasked(t *testing.T) {
	const bare = "---\n{apiVersion: v1, kind: Pod, metadata: {name: once}, spec: {restartPolicy: Never, containers: [{name: main, image: once}]}}"
	c := newCluster()
	install(t, c, sync.App{Name: "shop", Namespace: "shop"}, login+web+bare)
	c.Fail(cluster.Key{Kind: "Pod", Namespace: "shop", Name: "once"}, "said hunter2/+x")
	c.Fail(webKey, "deadline exceeded")
	waiting := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "RunContainerError", Message: "invalid variable P=hunter2/+x"}}
	addPod(t, c, "web", corev1.PodPending, corev1.ContainerStatus{Name: "main", State: waiting}, "")

	status, err := installed.Reader{Cluster: c}.Inspect(t.Context(), shop)
	require.NoError(t, err)
	assert.Equal(t, "RunContainerError: invalid variable P=***", podOf(status, webKey).Trouble)

	engine, err := sync.NewSyncContext(sync.Config{
		App: sync.App{Name: "shop", Namespace: "shop"}, Cluster: c, Renderer: render.Bytes("all.yaml", []byte(login+web+bare)), GraceTime: -1,
	})
	require.NoError(t, err)
	compared, err := engine.Compare(t.Context())
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(compared.Objects), "said ***")
	_, err = engine.Sync(t.Context(), sync.Request{Wait: true})
	require.ErrorContains(t, err, "said ***")
	require.ErrorContains(t, err, "P=***")
}

func ExampleReader() {
	ctx, c := context.Background(), fake.New(fake.Config{Namespaces: []string{"shop"}})
	engine, err := sync.NewSyncContext(sync.Config{App: sync.App{Name: "shop", Namespace: "shop"}, Cluster: c, Renderer: render.Bytes("web.yaml", []byte(web))})
	if err == nil {
		_, err = engine.Sync(ctx, sync.Request{})
	}
	reader := installed.Reader{Cluster: c}
	apps, listErr := reader.List(ctx, "")
	for _, app := range apps {
		status, inspectErr := reader.Inspect(ctx, app.AppRef)
		fmt.Println(app.Name, app.Operation.Result, status.Health, errors.Join(err, listErr, inspectErr))
	}
	// Output: shop Succeeded Healthy <nil>
}

func TestANodesMessageIsLeftOutIfItCannotBeMasked(t *testing.T) {
	c := newCluster()
	install(t, c, sync.App{Name: "shop", Namespace: "shop"}, login+web)
	c.Fail(webKey, "deadline exceeded")
	waiting := &corev1.ContainerStateWaiting{Reason: "CreateContainerError", Message: "bad variable hunter2/+x"}
	addPod(t, c, "web", corev1.PodPending, corev1.ContainerStatus{Name: "main", State: corev1.ContainerState{Waiting: waiting}}, "")
	trouble := func() string {
		status, _ := installed.Reader{Cluster: c}.Inspect(t.Context(), shop)
		return podOf(status, webKey).Trouble
	}
	assert.Equal(t, "CreateContainerError: bad variable ***", trouble())
	c.Forbid(fake.VerbList, schema.GroupKind{Kind: "Secret"}, "shop")
	assert.Equal(t, "CreateContainerError", trouble())
}
