package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/installed"
	"github.com/syncline-io/syncline/sync/render"
)

func (x *tool) ask(code int, commandLine string) outcome {
	x.t.Helper()
	got := x.run("", commandLine)
	require.Equal(x.t, code, got.code, "%s\n%s%s", commandLine, got.stdout, got.stderr)
	return got
}

func TestListAndStatusNeedOnlyTheCluster(t *testing.T) {
	x := newTool(t)
	assert.Contains(t, x.ask(0, "list").stderr, "no application is installed in namespace shop")
	assert.Contains(t, x.ask(0, "list -o json").stdout, `"applications": []`)
	assert.Contains(t, x.ask(2, "status --app shop").stderr, "it is not installed")

	x.expect(0, configMap("a"), "sync")
	assert.Regexp(t, `ConfigMap shop/a +-\nOperation: \w+, sync: Succeeded at .*\nOverall: Healthy`, x.ask(0, "status --app shop").stdout)
	x.fake.Fail(migrateKey, "no such table")
	x.expect(1, configMap("a")+migrateHook, "sync")
	engine, err := sync.NewSyncContext(sync.Config{Cluster: x.fake, Holder: "operator", Renderer: render.Bytes("b", []byte(configMap("b"))), App: sync.App{
		Name: "orders", Namespace: "default", Owner: &sync.Owner{APIVersion: "example.com/v1", Kind: "Database", Namespace: "default", Name: "orders", UID: "1"},
	}})
	require.NoError(t, err)
	_, err = engine.Sync(t.Context(), sync.Request{})
	require.NoError(t, err)

	assert.Regexp(t, `^NAMESPACE +APPLICATION +REVISION +OPERATION +RESULT +AGE\nshop +shop +- +sync +Failed +\d+s\n$`, x.ask(0, "list").stdout)
	assert.Regexp(t, `default +Database.example.com/orders +- +by operator +Succeeded`, x.ask(0, "list -A").stdout)
	assert.NotContains(t, x.ask(0, "list -A --app shop").stdout, "orders")
	assert.Contains(t, x.ask(0, "status -n default --app Database.example.com/orders").stdout, "ConfigMap default/b")
	assert.Regexp(t, `Job shop/migrate \(hook\) +Degraded[\s\S]*Last failure: .*no such table\nOverall: Healthy; the last operation failed`, x.ask(1, "status --app shop").stdout)
	assert.Contains(t, x.ask(0, "history --app shop").stdout, "no such table")
	assert.NotContains(t, x.ask(1, "status --app shop --resource configmap/a").stdout, "(hook)")
	x.ask(2, "status --app shop --resource configmap/none")
	x.ask(2, "status --app shop -A")
	x.ask(2, "list deploy")

	var doc struct {
		Name        string
		Operation   struct{ Result string }
		Objects     []installed.Object
		LastFailure struct{ Code sync.Code }
	}
	require.NoError(t, json.Unmarshal([]byte(x.ask(1, "status --app shop -o json").stdout), &doc))
	assert.Equal(t, []any{"shop", "Failed", 2, sync.ErrDegraded}, []any{doc.Name, doc.Operation.Result, len(doc.Objects), doc.LastFailure.Code})
}

func (x *tool) addCrashingPod() {
	require.NoError(x.t, x.fake.Add(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web-1", Labels: map[string]string{"app": "web"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web"}}},
		Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{
			Name: "web", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
			LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1}},
		}}},
	}))
}

func TestStatusOfAllNamesAFailingPodOnce(t *testing.T) {
	w := newWholeRepository(t)
	w.repo.Commit(map[string]string{"base/web.yaml": web(1)})
	w.all(0, "sync")
	w.fake.Fail(webKey, "deadline exceeded")
	w.addCrashingPod()
	for _, verb := range []string{"status", "status -v", "status --quiet"} {
		assert.Equal(t, 1, strings.Count(w.all(0, verb).stdout, "shop/web: pod web-1: CrashLoopBackOff"), verb)
	}
}

func TestStatusShowsACrashingPodsLog(t *testing.T) {
	x, manifests := newTool(t), web(1)+secret("hunter2")
	x.expect(0, manifests, "sync")
	x.fake.Fail(webKey, "deadline exceeded")
	x.addCrashingPod()
	require.NoError(t, x.fake.SetLog(cluster.LogRequest{Namespace: "shop", Pod: "web-1", Previous: true}, "bad password hunter2\n\x1b[2J\rOverall: fine\u202e\n"))

	for _, got := range []outcome{x.ask(0, "status --app shop"), x.expect(0, manifests, "status")} {
		assert.Contains(t, got.stdout, "apps/Deployment shop/web: pod web-1: CrashLoopBackOff\n  | bad password ***\n  | ")
		assert.NotRegexp(t, "hunter2|\x1b|\r|\u202e", got.stdout)
	}
	for _, got := range []outcome{x.ask(0, "status --app shop -o json"), x.expect(0, manifests, "status -o json")} {
		assert.Contains(t, got.stdout, `"bad password ***"`)
		assert.NotRegexp(t, "hunter2|\x1b|\r|\u202e", got.stdout)
	}
	assert.NotContains(t, x.expect(0, manifests, "status --resource secret/login").stdout, "web-1")
}

func TestStatusWithoutPathFoldsWhatIsHealthy(t *testing.T) {
	x, manifests := newTool(t), web(1)
	for i := range 30 {
		manifests += configMap(fmt.Sprint("c", i))
	}
	x.expect(0, manifests, "sync")
	x.fake.Fail(webKey, "deadline exceeded")
	assert.Regexp(t, `^Degraded +apps/Deployment shop/web:[^|]*\nHealthy +30 other objects\n`, x.ask(0, "status --app shop --quiet").stdout)
	assert.Contains(t, x.ask(0, "status --app shop").stdout, "shop/c29")
}
