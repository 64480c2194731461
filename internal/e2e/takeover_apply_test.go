package e2e

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
)

// takeoverAwkward returns objects that the server rewrites. With extras they have fields that can be dropped.
func takeoverAwkward(extras bool) []string {
	extra := func(text string) string {
		if extras {
			return text
		}
		return ""
	}
	return []string{
		optConfigMap("settings", "a: one"+extra(", old: two")),
		coreObject("v1 Secret", "token", "stringData: {password: hunter2}"),
		coreObject("v1 Service", "dns", "spec: {ports: [{name: tcp, port: 53}, {name: udp, port: 53, protocol: UDP}"+extra(", {name: old, port: 80}")+"]}"),
		coreObject("rbac.authorization.k8s.io/v1 RoleBinding", "'shop:view'", "roleRef: {kind: Role, name: view}\nsubjects: [{kind: User, name: ann}]"),
		coreObject("apps/v1 StatefulSet", "db", `spec:
  replicas: 0
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers:
      - {name: main, image: "db:1", resources: {limits: {cpu: 0.5, memory: 1024Mi}}, env: [{name: A, value: ""}`+extra(", {name: OLD, value: x}")+`]}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`),
	}
}

func takeoverGuestbook(t *testing.T) (manifests []string) {
	for _, file := range []string{"guestbook-ui-deployment.yaml", "guestbook-ui-svc.yaml"} {
		text, err := os.ReadFile(controlplane.Corpus(t, "apps", "guestbook", file))
		require.NoError(t, err)
		manifests = append(manifests, string(text))
	}
	return manifests
}

// takeoverReplicaSets returns the names of the ReplicaSets, once the controller has seen the Deployment as it is now.
func takeoverReplicaSets(a *testApp, deployment string) (names []string) {
	apps := plane.Clientset().AppsV1()
	controlplane.Eventually(a.t, func(ctx context.Context) error {
		d, err := apps.Deployments(a.namespace).Get(ctx, deployment, metav1.GetOptions{})
		if err == nil && d.Status.ObservedGeneration != d.Generation {
			return fmt.Errorf("generation %d is not observed yet", d.Generation)
		}
		return err
	})
	sets, err := apps.ReplicaSets(a.namespace).List(a.t.Context(), metav1.ListOptions{})
	require.NoError(a.t, err)
	for _, set := range sets.Items {
		names = append(names, set.Name)
	}
	require.NotEmpty(a.t, names)
	return names
}

func TestApplicationOfArgoCDIsTakenOverWithoutARollout(t *testing.T) {
	t.Parallel()
	for name, argo := range map[string]takeoverArgo{
		"annotation": {instance: "shop", byID: true},
		"label":      {instance: "shop", byLabel: true},
		"both, with an installation id and a namespace": {instance: "team_shop", installation: "blue", byID: true, byLabel: true},
	} {
		for theirs, serverSide := range map[string]bool{"client-side": false, "server-side": true} {
			for _, ours := range []string{"ServerSideApply=false", "ServerSideApply=true", "Replace=true"} {
				argo := argo
				argo.serverSide = serverSide
				t.Run(name+"/"+theirs+"/"+ours, func(t *testing.T) {
					t.Parallel()
					takeoverAndDropFields(t, argo, ours)
				})
			}
		}
	}
}

func takeoverAndDropFields(t *testing.T, argo takeoverArgo, option string) {
	guestbook := takeoverGuestbook(t)
	manifests := slices.Concat(guestbook, takeoverAwkward(true))
	a := newApp(t, manifests...)
	a.setOptions(option, "FailOnSharedResource=true")
	argo.precede(a)
	argo.lay(a, manifests...)
	ui, db := a.key("apps/Deployment", "guestbook-ui"), a.key("apps/StatefulSet", "db")
	running := func() []any {
		return []any{takeoverReplicaSets(a, ui.Name), a.field(ui, "spec"), a.field(db, "spec"), a.field(a.key("Service", "guestbook-ui"), "spec")}
	}
	before := running()

	for _, a.config.App.ServerSideDiff = range []bool{true, false} {
		status := a.compare()
		require.Len(t, status.Objects, len(manifests))
		for _, object := range status.Objects {
			assert.Equal(t, sync.Synced, object.Sync, "ServerSideDiff=%t: %s: %s", a.config.App.ServerSideDiff, object.Object, object.Reason)
		}
	}
	assert.Empty(t, a.sync(sync.Request{Prune: true}).Warnings)
	assert.Equal(t, before, running())
	assert.Contains(t, a.live(ui).GetLabels(), corePartOf)

	a.setManifests(slices.Concat(guestbook, takeoverAwkward(false))...)
	assert.Equal(t, sync.OutOfSync, a.compare().Sync)
	a.sync(sync.Request{Prune: true})
	assert.Equal(t, map[string]any{"a": "one"}, a.field(a.key("ConfigMap", "settings"), "data"))
	assert.Len(t, a.field(a.key("Service", "dns"), "spec", "ports"), 2)
	assert.NotContains(t, fmt.Sprint(a.field(db, "spec", "template")), "OLD")
	if a.setOptions(option, "ApplyOutOfSyncOnly=true"); !t.Failed() {
		a.requireSettled()
	}
}
