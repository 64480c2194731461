package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/kube"
	"github.com/syncline-io/syncline/sync/render"
)

// mergeModes runs a test in parallel by client-side and by server-side apply.
func mergeModes(t *testing.T, test func(t *testing.T, app *mergeApp)) {
	t.Helper()
	for name, serverSide := range map[string]bool{"client side": false, "server side": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			app := &mergeApp{t: t, namespace: plane.Namespace(t), serverSide: serverSide}
			app.cluster, app.recorder = plane.RecordedCluster(t, kube.Options{})
			test(t, app)
		})
	}
}

// mergeApp is an application in a namespace of its own.
type mergeApp struct {
	t          *testing.T
	namespace  string
	serverSide bool
	source     render.Renderer
	cluster    cluster.Cluster
	recorder   *controlplane.Recorder
}

func (a *mergeApp) desire(manifests string) { a.source = render.Bytes("app.yaml", []byte(manifests)) }

// on returns a new context, which remembers no dry run.
func (a *mergeApp) on(c cluster.Cluster) *sync.SyncContext {
	a.t.Helper()
	sc, err := sync.NewSyncContext(sync.Config{
		App:     sync.App{Name: "app", Namespace: a.namespace, Options: []string{fmt.Sprintf("ServerSideApply=%t", a.serverSide)}},
		Cluster: c, Renderer: a.source, SettleTime: -1,
	})
	require.NoError(a.t, err)
	return sc
}

func (a *mergeApp) sync() {
	a.t.Helper()
	_, err := a.on(a.cluster).Sync(a.t.Context(), sync.Request{})
	require.NoError(a.t, err)
}

// differences returns a line for each change that Compare finds.
func (a *mergeApp) differences(c cluster.Cluster) (lines []string) {
	a.t.Helper()
	status, err := a.on(c).Compare(a.t.Context())
	require.NoError(a.t, err)
	for _, object := range status.Objects {
		for _, change := range object.Diff.Changes {
			lines = append(lines, fmt.Sprintf("%s %s", object.Object, change))
		}
	}
	require.Equal(a.t, len(lines) == 0, status.Sync == sync.Synced, "the verdict is %s with the changes %q", status.Sync, lines)
	return lines
}

func (a *mergeApp) assertSettled() {
	a.t.Helper()
	assert.Empty(a.t, a.differences(a.cluster), "a sync leaves no difference")
	a.recorder.Reset()
	a.sync()
	assert.Empty(a.t, a.recorder.Writes(), "a second sync writes nothing")
}

// reader may read the namespace, and so cannot ask for a dry run.
func (a *mergeApp) reader() cluster.Cluster {
	a.t.Helper()
	all := []string{"*"}
	return plane.ServiceAccount(a.t, a.namespace, rbacv1.PolicyRule{APIGroups: all, Resources: all, Verbs: []string{"get", "list"}}).Cluster()
}

// mergeDefine installs a CRD with defaults inside list items, and returns its group.
func mergeDefine(t *testing.T, app *mergeApp) string {
	t.Helper()
	group := controlplane.UniqueName(t) + ".example.com"
	app.desire(strings.ReplaceAll(mergeDefinition, "GROUP", group))
	app.sync()
	controlplane.Eventually(t, func(ctx context.Context) error {
		_, err := plane.Clientset().Discovery().RESTClient().Get().AbsPath("/apis", group, "v1", "fetchers").DoRaw(ctx)
		return err
	})
	return group
}
